//! The guard against DNS rebinding, by which a web page points its own host name at a node that its visitor can reach.
//!
//! The browser still sends that name in `Host`. So a name is served only if no stranger can own it.

use std::net::{Ipv4Addr, Ipv6Addr};

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

use crate::refusal::Refusal;

/// Nobody can register a name under these. Container networks and clouds use them.
const PRIVATE: [&str; 5] = ["*.localhost", "*.local", "*.internal", "*.home.arpa", "*.svc"];

/// Names, and patterns that begin with `*`.
pub(super) struct Hosts(Vec<String>);

impl Hosts {
    pub(super) fn new<'a>(own: impl Iterator<Item = &'a str>) -> Self {
        Self(own.chain(PRIVATE).map(normal).collect())
    }

    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let name = match headers.get_all(header::HOST).iter().collect::<Vec<_>>()[..] {
            [host] => Authority::try_from(host.as_bytes()).map(|it| normal(it.host())).ok(),
            _ => None,
        };
        let name = name.ok_or(Refusal::NoHost)?;
        if self.knows(&name) { Ok(()) } else { Err(Refusal::UnknownHost(name)) }
    }

    fn knows(&self, name: &str) -> bool {
        let is_address =
            name.parse::<Ipv4Addr>().is_ok() || name.trim_matches(['[', ']']).parse::<Ipv6Addr>().is_ok();
        let matches =
            |known: &String| known.strip_prefix('*').map_or(name == known, |end| name.ends_with(end));
        is_address || !name.contains('.') || self.0.iter().any(matches)
    }
}

fn normal(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(own: &[&str], host: &str) -> Result<(), Refusal> {
        Hosts::new(own.iter().copied()).check(&HeaderMap::from_iter([(header::HOST, host.parse().unwrap())]))
    }

    #[test]
    fn addresses_and_names_that_nobody_can_register_are_served() {
        let hosts = "127.0.0.1:8080 [::1]:8080 [::ffff:127.0.0.1] localhost LocalHost.:1 schema-registry:8081 a.localhost \
                     host.docker.internal ottla-0.ottla.shop.svc.cluster.local ottla.shop.svc";
        for host in hosts.split(' ') {
            assert_eq!(check(&[], host), Ok(()), "{host}");
        }
    }

    #[test]
    fn a_public_name_is_served_only_if_it_is_the_nodes_own() {
        let own = ["", "Node1.example.org", "*.shop.example"];
        for host in ["node1.example.org:8080", "NODE1.example.org.", "a.b.shop.example"] {
            assert_eq!(check(&own, host), Ok(()), "{host}");
        }
        let others = "other.example localhost.other.example 127.0.0.1.other.example node1.example.org.other.example \
                      myshop.example shop.example other.notlocal localhost@other.example other.example..";
        for host in others.split(' ') {
            assert!(matches!(check(&own, host), Err(Refusal::UnknownHost(_))), "{host}");
            assert_eq!(check(&["*"], host), Ok(()));
        }
    }

    #[test]
    fn a_request_must_name_a_host() {
        assert_eq!(Hosts::new(["*"].into_iter()).check(&HeaderMap::new()), Err(Refusal::NoHost));
        assert_eq!(check(&[], "a b"), Err(Refusal::NoHost));
    }
}
