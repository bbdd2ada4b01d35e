//! A session stands for an API key, and lasts no longer than the key does.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

use super::access::hash_of;
use super::{Caller, Result, Service};
use crate::store::KeyHash;

pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

impl Service {
    /// A new session's token, or `None` if `key` stands for nobody.
    pub async fn open_session(&self, key: &str) -> Result<Option<String>> {
        if self.authenticate(Some(key)).await?.is_none() {
            return Ok(None);
        }
        let token = BASE64_URL_SAFE_NO_PAD.encode(crate::outbound::random_key());
        self.store.insert_session(hash_of(&token), masked(hash_of(key), &token), SESSION_LIFETIME).await?;
        Ok(Some(token))
    }

    /// Whom a browser with this session's token, or with none, acts for.
    pub async fn authenticate_session(&self, token: Option<&str>) -> Result<Option<Caller>> {
        let Some(token) = token.filter(|_| !self.is_keyless()) else { return self.authenticate(None).await };
        match self.store.session(hash_of(token)).await? {
            Some(key) => self.authenticate_hash(masked(key, token)).await,
            None => Ok(None),
        }
    }

    pub async fn close_session(&self, token: &str) -> Result<()> {
        Ok(self.store.delete_session(hash_of(token)).await?)
    }
}

/// Its own inverse. `AGENT_LOOPS_API_KEY` may be guessable, so not even its hash is stored in the open.
fn masked(key: KeyHash, token: &str) -> KeyHash {
    let mask = Sha256::new().chain_update("mask:").chain_update(token).finalize();
    std::array::from_fn(|index| key[index] ^ mask[index])
}
