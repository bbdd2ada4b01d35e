//! Who may call, and how often. Keys are held in memory, so a request costs no query.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::RwLock;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use uuid::Uuid;

use super::{Caller, Error, Result, Service, validate_name};
use crate::config::Config;
use crate::domain::Invalid;
use crate::store::{KeyHash, KeysVersion, NewKey, Store};

/// Starts every stored key.
const MARK: &str = "alk_";
const PREFIX_LENGTH: usize = MARK.len() + 8;
/// However many unknown keys arrive, the table is read no more often than this.
const PAUSE_BETWEEN_READS: Duration = Duration::from_millis(50);
/// A key may use this many seconds' worth of requests at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(2).unwrap();

pub(super) struct Access {
    stored: RwLock<HashMap<KeyHash, Arc<Holder>>>,
    /// What was read last, and when that read began.
    last_read: tokio::sync::Mutex<Option<(KeysVersion, Instant)>>,
    owner: Arc<Holder>,
    owner_key: Option<KeyHash>,
    metrics_key: Option<KeyHash>,
    is_on_loopback: bool,
    is_keyless: AtomicBool,
}

struct Holder {
    caller: Caller,
    requests: DefaultDirectRateLimiter,
}

impl Holder {
    fn new(caller: Caller, config: &Config) -> Arc<Self> {
        let quota = Quota::per_second(config.rate_limit);
        let quota = quota.allow_burst(config.rate_limit.saturating_mul(BURST_SECONDS));
        Arc::new(Self { caller, requests: RateLimiter::direct(quota) })
    }
}

impl Access {
    /// It admits nobody without a key until the stored keys have been read.
    pub fn new(config: &Config, is_on_loopback: bool) -> Self {
        let hash = |key: &SecretString| hash_of(key.expose_secret());
        Self {
            stored: RwLock::default(),
            last_read: tokio::sync::Mutex::default(),
            owner: Holder::new(Caller::OWNER, config),
            owner_key: config.api_key.as_ref().map(hash),
            metrics_key: config.metrics_key.as_ref().map(hash),
            is_on_loopback,
            is_keyless: AtomicBool::new(false),
        }
    }

    fn find(&self, hash: &KeyHash) -> Option<Arc<Holder>> {
        let stored = self.stored.read().get(hash).cloned();
        stored.or_else(|| (self.owner_key.as_ref() == Some(hash)).then(|| self.owner.clone()))
    }
}

impl Service {
    /// True while the service is bound to loopback and no key has been set or created.
    pub fn is_keyless(&self) -> bool {
        self.access.is_keyless.load(Ordering::Relaxed)
    }

    /// Whom `key` stands for, or `None` if that is nobody. Counts one request against the key's rate.
    pub async fn authenticate(&self, key: Option<&str>) -> Result<Option<Caller>> {
        let hash = key.map(hash_of);
        let find = || hash.as_ref().and_then(|hash| self.access.find(hash));
        let holder = match find() {
            // It may have been created a moment ago.
            None if key.is_some_and(|key| key.starts_with(MARK)) => {
                Box::pin(self.read_keys()).await?;
                find()
            }
            // SDKs insist on sending some key, so a keyless service ignores one that is not ours.
            None if self.is_keyless() => Some(self.access.owner.clone()),
            found => found,
        };
        holder.map(|holder| self.count_request(&holder)).transpose()
    }

    /// As [`Service::authenticate`], for a key of which only the hash is at hand.
    pub(super) async fn authenticate_hash(&self, hash: KeyHash) -> Result<Option<Caller>> {
        if self.access.find(&hash).is_none() {
            self.read_keys().await?;
        }
        self.access.find(&hash).map(|holder| self.count_request(&holder)).transpose()
    }

    fn count_request(&self, holder: &Holder) -> Result<Caller> {
        holder.requests.check().map_err(|refusal| Error::TooMany {
            code: "rate_limited",
            detail: format!(
                "This key is over the limit of {} requests a second (AGENT_LOOPS_RATE_LIMIT).",
                self.config.rate_limit
            ),
            retry_after: refusal.wait_time_from(holder.requests.clock().now()),
        })?;
        Ok(holder.caller)
    }

    pub fn is_metrics_key(&self, key: &str) -> bool {
        self.access.metrics_key == Some(hash_of(key))
    }

    /// Catches up with the stored keys, and says whether any key is set or stored.
    pub async fn read_keys(&self) -> Result<bool> {
        let (access, asked_at) = (&self.access, Instant::now());
        let has_keys = |version: KeysVersion| version.count > 0 || access.owner_key.is_some();
        let mut last_read = access.last_read.lock().await;
        match *last_read {
            Some((version, began)) if began > asked_at => return Ok(has_keys(version)),
            Some((_, began)) => tokio::time::sleep_until(began + PAUSE_BETWEEN_READS).await,
            None => {}
        }

        let began = Instant::now();
        let version = self.store.keys_version().await?;
        let is_keyless = access.is_on_loopback && !has_keys(version);
        access.is_keyless.store(is_keyless, Ordering::Relaxed);
        // A temporary service has a key, but its one caller is the local user who started it.
        self.world.outbound.allow_loopback(is_keyless || self.config.own_work_only);
        if last_read.is_none_or(|(known, _)| known != version) {
            let live = self.store.live_keys().await?;
            let mut stored = access.stored.write();
            let mut before = std::mem::take(&mut *stored);
            stored.extend(live.into_iter().map(|(hash, project, is_admin)| {
                let new = || Holder::new(Caller { project, is_admin }, &self.config);
                (hash, before.remove(&hash).unwrap_or_else(new))
            }));
        }
        *last_read = Some((version, began));
        Ok(has_keys(version))
    }
}

/// Stores a new key, and its project if that is new. Returns its id and, this once, the key.
pub async fn create_key(store: &Store, project: &str, name: &str, is_admin: bool) -> Result<(Uuid, String)> {
    validate_name(project)?;
    if name.len() > 200 || name.contains(char::is_control) {
        return Err(Invalid::field("name", "A key's name has at most 200 printable characters.").into());
    }
    let digits = crate::outbound::random_key().map(|byte| format!("{byte:02x}"));
    let key = format!("{MARK}{}", digits.concat());
    let stored = NewKey { project, name, hash: hash_of(&key), prefix: &key[..PREFIX_LENGTH], is_admin };
    Ok((store.insert_key(&stored).await?, key))
}

/// Hashes are compared, never keys, so the time that a comparison takes tells nothing.
pub(super) fn hash_of(key: &str) -> KeyHash {
    Sha256::digest(key).into()
}
