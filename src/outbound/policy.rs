//! Which addresses a caller's URL may reach.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use ipnet::IpNet;
use url::{Host, Url};

/// How far a request may go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Public,
    PublicAndLoopback,
    /// The operator listed the host, so it may resolve to anything.
    Anywhere,
}

/// The operator's exceptions, from `AGENT_LOOPS_ALLOWED_HOSTS`.
#[derive(Debug, Default)]
pub struct Policy {
    hosts: Vec<ListedHost>,
    networks: Vec<IpNet>,
}

#[derive(Debug)]
struct ListedHost {
    host: Host,
    port: Option<u16>,
}

impl ListedHost {
    fn parse(entry: &str) -> Option<Self> {
        if let Ok(address) = entry.parse() {
            return Some(Self { host: Host::Ipv6(address), port: None });
        }
        let (host, port) = match entry.rsplit_once(':') {
            Some((host, port)) if !entry.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (entry, None),
        };
        let has_stray_wildcard = host.strip_prefix("*.").unwrap_or(host).contains('*');
        Some(Self { host: Host::parse(host).ok().filter(|_| !has_stray_wildcard)?, port })
    }

    fn covers(&self, url: &Url) -> bool {
        let is_same_host = match (&self.host, url.host()) {
            (Host::Domain(listed), Some(Host::Domain(name))) => {
                listed.strip_prefix('*').map_or(listed == name, |suffix| name.ends_with(suffix))
            }
            (listed, host) => host.is_some_and(|host| *listed == host),
        };
        is_same_host && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

impl Policy {
    pub fn parse(entries: &[String]) -> Result<Self> {
        let mut policy = Self::default();
        for entry in entries {
            match entry.parse() {
                Ok(network) => policy.networks.push(network),
                Err(_) => policy.hosts.push(ListedHost::parse(entry).with_context(|| {
                    format!(
                        "AGENT_LOOPS_ALLOWED_HOSTS has `{entry}`; write entries such as `app`, `app:8000`, \
                         `*.svc.cluster.local` or `10.0.0.0/8`"
                    )
                })?),
            }
        }
        Ok(policy)
    }

    pub fn reach(&self, url: &Url, loopback_allowed: bool) -> Reach {
        if self.hosts.iter().any(|listed| listed.covers(url)) {
            Reach::Anywhere
        } else if loopback_allowed {
            Reach::PublicAndLoopback
        } else {
            Reach::Public
        }
    }

    pub fn admits(&self, address: IpAddr, reach: Reach) -> bool {
        let address = address.to_canonical();
        reach == Reach::Anywhere
            || (reach == Reach::PublicAndLoopback && address.is_loopback())
            || is_public(address)
            || self.networks.iter().any(|network| network.contains(&address))
    }
}

/// The ranges in IANA's special-purpose registries that the internet does not route, and the
/// IPv6 tunnels that lead to an IPv4 address of the sender's choice.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
     192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
     ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split_whitespace()
        .map(|network| network.parse().expect("a network"))
        .collect()
});

fn is_public(address: IpAddr) -> bool {
    match address {
        // NAT64 stands for the IPv4 address in its last four bytes.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        _ => !NOT_PUBLIC.iter().any(|network| network.contains(&address)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(entries: &str) -> Result<Policy> {
        Policy::parse(&entries.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn only_public_addresses_are_admitted_by_default() {
        let admits = |address: &str| Policy::default().admits(address.parse().unwrap(), Reach::Public);
        let refused = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.255.255 192.168.0.1 224.0.0.1 \
                       255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: fe80::1 fd00::1";
        for address in refused.split_whitespace() {
            assert!(!admits(address), "{address}");
        }
        for address in ["11.0.0.1", "172.32.0.1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1", "2600::1"] {
            assert!(admits(address), "{address}");
        }
    }

    #[test]
    fn allowing_loopback_opens_nothing_else() {
        let admits =
            |address: &str| Policy::default().admits(address.parse().unwrap(), Reach::PublicAndLoopback);
        assert!(admits("127.0.0.1") && admits("::1"));
        assert!(!admits("10.0.0.1") && !admits("169.254.1.1"));
    }

    #[test]
    fn a_listed_host_is_matched_by_name_and_port() {
        let policy = policy("App:8000 db *.svc.test web:80 10.0.0.5:81 [fd00::1]:82 fd00::2").unwrap();
        let is_listed =
            |host: &str| policy.reach(&format!("http://{host}/").parse().unwrap(), false) == Reach::Anywhere;
        for host in ["app:8000", "db:1", "a.svc.test", "web", "10.0.0.5:81", "[fd00::1]:82", "[fd00::2]:9"] {
            assert!(is_listed(host), "{host}");
        }
        for host in ["app", "app:8001", "app.test:8000", "xsvc.test", "web:81", "10.0.0.5", "[fd00::1]"] {
            assert!(!is_listed(host), "{host}");
        }
    }

    #[test]
    fn a_listed_network_admits_its_addresses() {
        let policy = policy("10.1.0.0/16").unwrap();
        assert!(policy.admits("10.1.2.3".parse().unwrap(), Reach::Public));
        assert!(!policy.admits("10.2.0.1".parse().unwrap(), Reach::Public));
    }

    #[test]
    fn a_malformed_entry_is_named() {
        for entry in ["http://app:8000", "app:http", "*", "app/tools"] {
            assert!(policy(entry).unwrap_err().to_string().contains(&format!("`{entry}`")), "{entry}");
        }
    }
}
