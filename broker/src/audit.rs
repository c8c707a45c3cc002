//! The audit trail: a log line for each refused login, denied request and admin change.
//!
//! A line is `audit` and then `key=value` fields. Whatever a client chose is in quotes, and escaped, so it can end
//! neither its field nor its line.

use std::fmt::{self, Display, Write};

use kafka_protocol::messages::ApiKey;
use ottla_cluster::acl::{Operation, Resource};

use crate::network::Peer;
use crate::throttle::LogThrottle;

/// A longer value is cut, and ends in an ellipsis.
const MAX_VALUE_BYTES: usize = 1024;

/// Stands for the API key of a request that came by HTTP.
pub(crate) const HTTP: i16 = -1;

/// Each kind of line has its own ration, so that a flood of one cannot hide another.
#[derive(Default)]
pub(crate) struct Audit {
    logins: LogThrottle<100, 50>,
    denials: LogThrottle<100, 50>,
    /// Tools create topics and ACLs by the thousand.
    changes: LogThrottle<10_000, 10>,
}

impl Audit {
    /// `user` is the name that was claimed, if the login got that far.
    pub(crate) fn refused_login(
        &self,
        peer: &Peer,
        mechanism: &str,
        user: Option<&str>,
        reason: &dyn Display,
    ) {
        let Some(left_out) = self.logins.admit() else { return };
        let principal = user.map_or_else(String::new, |user| format!("User:{user}"));
        let (mechanism, reason) = (Quoted(mechanism), Quoted(reason));
        let fields = format_args!("mechanism={mechanism} reason={reason}");
        write("login_refused", &principal, peer, fields, left_out);
    }

    pub(crate) fn denied(&self, peer: &Peer, api_key: i16, operation: Operation, resource: Resource<'_>) {
        let Some(left_out) = self.denials.admit() else { return };
        let target = Target { api_key, resource };
        let fields = format_args!("{target} operation={operation:?}");
        write("denied", peer.principal().as_str(), peer, fields, left_out);
    }

    pub(crate) fn changed(&self, peer: &Peer, api_key: i16, resource: Resource<'_>, change: &dyn Display) {
        let Some(left_out) = self.changes.admit() else { return };
        let (target, change) = (Target { api_key, resource }, Quoted(change));
        write("changed", peer.principal().as_str(), peer, format_args!("{target} change={change}"), left_out);
    }
}

fn write(event: &str, principal: &str, peer: &Peer, fields: fmt::Arguments<'_>, left_out: u64) {
    let left_out = if left_out == 0 { String::new() } else { format!(" left_out={left_out}") };
    tracing::info!(
        "audit event={event} principal={} address={} listener={} client_id={} {fields}{left_out}",
        Quoted(principal),
        peer.address,
        Quoted(&peer.listener),
        Quoted(&peer.client_id),
    );
}

struct Target<'a> {
    api_key: i16,
    resource: Resource<'a>,
}

impl Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ApiKey::try_from(self.api_key) {
            Ok(api) => write!(f, "api={api:?}")?,
            Err(_) if self.api_key == HTTP => write!(f, "api=HTTP")?,
            Err(_) => write!(f, "api={}", self.api_key)?,
        }
        let (kind, name) = (self.resource.kind(), self.resource.name());
        write!(f, " resource={}", Quoted(format_args!("{kind:?}:{name}")))
    }
}

struct Quoted<T>(T);

impl<T: Display> Display for Quoted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Bounded(String::new());
        if write!(text, "{}", self.0).is_err() {
            text.0.push('…');
        }
        write!(f, "{:?}", text.0)
    }
}

/// Takes text until it is full, and then fails.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = text.floor_char_boundary(MAX_VALUE_BYTES - self.0.len());
        self.0.push_str(&text[..fitting]);
        if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_ends_neither_its_field_nor_its_line() {
        let quoted = Quoted("a\" b=\"c\\\r\n\u{1b}[2J\u{2028}\u{202e}é").to_string();

        assert_eq!(quoted, r#""a\" b=\"c\\\r\n\u{1b}[2J\u{2028}\u{202e}é""#);
    }

    #[test]
    fn a_long_value_is_cut_between_characters() {
        let quoted = Quoted(format_args!("x{}", "é".repeat(MAX_VALUE_BYTES))).to_string();

        assert_eq!(quoted, format!("\"x{}…\"", "é".repeat(MAX_VALUE_BYTES / 2 - 1)));
    }
}
