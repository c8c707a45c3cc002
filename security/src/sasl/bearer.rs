//! OAUTHBEARER's one message (RFC 7628).

use super::{Login, Mechanism, Refusal, split_header};
use crate::Secret;
use crate::tokens::TokenCheck;

const SEPARATOR: char = '\x01';

pub(super) fn check_message(tokens: &TokenCheck, message: &str, now: i64) -> Result<Login, Refusal> {
    let (acts_as, token) = parse(message).ok_or_else(|| Refusal::malformed(Mechanism::Bearer))?;
    tokens.check(token, now)?.acting_as(&acts_as)
}

/// Extensions are passed over, since only a class of the user's could act on them.
fn parse(message: &str) -> Option<(String, &str)> {
    let (acts_as, pairs) = split_header(message)?;
    let (scheme, token) =
        pairs.split(SEPARATOR).find_map(|pair| pair.strip_prefix("auth="))?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then_some((acts_as, token.trim()))
}

pub(super) fn message(token: &Secret) -> String {
    format!("n,,{SEPARATOR}auth=Bearer {}{SEPARATOR}{SEPARATOR}", token.expose())
}
