//! Hosts and ports, as users write them.

use std::fmt;

use crate::{Error, Result};

const DEFAULT_PORT: u16 = 9092;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// Reads `bootstrap.servers`, which names at least one.
    pub(crate) fn list(text: &str) -> Result<Vec<Self>> {
        let refuse = |text| {
            Error::Invalid(format!(
                "{text:?} is not a broker's address. Write HOST:PORT, as in localhost:9092"
            ))
        };
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        let list: Vec<_> =
            items.map(|item| Self::parse(item).ok_or_else(|| refuse(item))).collect::<Result<_>>()?;
        if list.is_empty() { Err(refuse(text)) } else { Ok(list) }
    }

    /// As Kafka's clients do, it ignores a listener's name in front, and takes no host for this one.
    fn parse(text: &str) -> Option<Self> {
        let text = text.split_once("://").map_or(text, |(_, rest)| rest);
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().ok().filter(|&port| port > 0)?),
            _ => (text, DEFAULT_PORT),
        };
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let is_valid = host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:%".contains(c));
        is_valid.then(|| Self { host: if host.is_empty() { "localhost" } else { host }.to_owned(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_kafkas_clients_read_them() {
        let list = Address::list("a:1, b,:2,[::1]:3,[::1],SSL://c:4,").unwrap();
        let shown: Vec<_> = list.iter().map(Address::to_string).collect();
        assert_eq!(shown, ["a:1", "b:9092", "localhost:2", "[::1]:3", "[::1]:9092", "c:4"]);
    }

    #[test]
    fn what_is_no_address_is_refused() {
        for text in ["", ",", "a:", "a:0", "a:65536", "a:b", "a b:1", "http://a:1/path"] {
            assert!(Address::list(text).is_err(), "{text}");
        }
    }
}
