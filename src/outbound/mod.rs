//! The HTTP client for callers' URLs: address policy, size bounds and signing.

mod policy;
mod post;
mod signing;

use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::domain::Invalid;
use policy::{Policy, Reach};
pub use post::{Reply, SendError, SignedPost};
pub use signing::SigningSecret;

const MAX_URL_BYTES: usize = 2048;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Shorter than any common server's keep-alive: a request that crosses the server's closing of
/// the connection would have an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Outbound {
    policy: Arc<Policy>,
    loopback_allowed: AtomicBool,
    /// One for each reach, so that no request gets a pooled connection that it could not have
    /// opened. Built at first use, since reading the system's certificates is slow.
    clients: [OnceLock<reqwest::Result<reqwest::Client>>; 3],
}

impl Outbound {
    pub fn new(allowed_hosts: &[String]) -> anyhow::Result<Self> {
        // Fails only when a provider is installed already.
        install_crypto();
        Ok(Self {
            policy: Arc::new(Policy::parse(allowed_hosts)?),
            loopback_allowed: AtomicBool::new(false),
            clients: Default::default(),
        })
    }

    /// True only while the service has no key and is bound to loopback.
    pub fn allow_loopback(&self, allowed: bool) {
        self.loopback_allowed.store(allowed, Ordering::Relaxed);
    }

    /// Refuses what can be refused without a DNS look-up. A name is judged when it is connected to.
    pub fn check_url(&self, url: &Url) -> Result<(), Invalid> {
        self.reach(url).map(drop)
    }

    /// A client that keeps to the policy, for requests to `url` alone.
    pub fn client_for(&self, url: &Url) -> Result<&reqwest::Client, SendError> {
        let reach = self.reach(url).map_err(|invalid| SendError::Refused(invalid.detail))?;
        let client = self.clients[reach as usize].get_or_init(|| {
            reqwest::Client::builder()
                .dns_resolver(GuardedResolver { policy: self.policy.clone(), reach })
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT)
                .pool_idle_timeout(IDLE_TIMEOUT)
                .user_agent(concat!("agent-loops/", env!("CARGO_PKG_VERSION")))
                .build()
        });
        client.as_ref().map_err(|error| SendError::NotSent(SendError::from(error).to_string()))
    }

    fn reach(&self, url: &Url) -> Result<Reach, Invalid> {
        let invalid = |detail: &str| Err(Invalid::field("", detail));
        let (Some(host), "http" | "https") = (url.host(), url.scheme()) else {
            return invalid("The URL must start with `http://` or `https://`.");
        };
        if url.as_str().len() > MAX_URL_BYTES {
            return invalid(&format!("The URL is longer than {MAX_URL_BYTES} bytes."));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return invalid(
                "The URL holds a user name or password, which the API would show. Verify the request's \
                 signature instead, or give a tool an `Authorization` header.",
            );
        }
        let address: Option<IpAddr> = match host {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain("localhost") => Some(Ipv4Addr::LOCALHOST.into()),
            Host::Domain(_) => None,
        };
        let reach = self.policy.reach(url, self.loopback_allowed.load(Ordering::Relaxed));
        if address.is_some_and(|address| !self.policy.admits(address, reach)) {
            let refusal = Refusal(url.authority().to_owned());
            return Err(Invalid::field("", refusal.to_string()).with_code("address_not_allowed"));
        }
        Ok(reach)
    }
}

/// Call it before building any HTTP client.
pub fn install_crypto() {
    let _already_set = crypto().install_default();
}

/// 256 bits that nobody can guess.
pub fn random_key() -> [u8; 32] {
    let mut key = [0; 32];
    crypto().secure_random.fill(&mut key).expect("the system has a source of randomness");
    key
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but sqlx already links it")]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a public address. To allow it, add it to AGENT_LOOPS_ALLOWED_HOSTS on the service.")]
struct Refusal(String);

/// Hands the connector only admitted addresses, so the address judged is the one connected to.
struct GuardedResolver {
    policy: Arc<Policy>,
    reach: Reach,
}

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (policy, reach) = (self.policy.clone(), self.reach);
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let admitted: Vec<_> = found.filter(|address| policy.admits(address.ip(), reach)).collect();
            if admitted.is_empty() {
                return Err(Refusal(name.as_str().to_owned()).into());
            }
            Ok(Box::new(admitted.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(outbound: &Outbound, url: &str) -> Option<&'static str> {
        outbound.check_url(&url.parse().unwrap()).err().map(|invalid| invalid.code)
    }

    #[test]
    fn every_spelling_of_loopback_follows_the_switch() {
        let outbound = Outbound::new(&[]).unwrap();
        for host in ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.1", "[::1]", "[::ffff:127.0.0.1]"]
        {
            let url = format!("http://{host}/");
            outbound.allow_loopback(false);
            assert_eq!(refusal(&outbound, &url), Some("address_not_allowed"), "{host}");
            outbound.allow_loopback(true);
            assert_eq!(refusal(&outbound, &url), None, "{host}");
        }
    }

    #[test]
    fn other_schemes_and_credentials_are_refused() {
        let outbound = Outbound::new(&[]).unwrap();
        for url in ["ftp://shop.example/", "app:8000/tools", "https://user:secret@shop.example/"] {
            assert_eq!(refusal(&outbound, url), Some("invalid_field"), "{url}");
        }
    }

    #[tokio::test]
    async fn a_name_is_judged_by_what_it_resolves_to() {
        let resolve =
            |reach| GuardedResolver { policy: Arc::default(), reach }.resolve("localhost".parse().unwrap());
        assert!(resolve(Reach::Public).await.err().unwrap().is::<Refusal>());
        assert!(resolve(Reach::PublicAndLoopback).await.unwrap().next().unwrap().ip().is_loopback());
    }
}
