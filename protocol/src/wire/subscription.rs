//! The one payload within a request that the broker looks into: a consumer's subscription.

use super::read;

/// An empty name takes 2 bytes in the payload and 24 in memory, so the count needs a bound of its own.
/// This is more topics than a cluster holds.
const MAX_TOPICS: usize = 1 << 20;

/// The topics in a consumer's JoinGroup metadata, or `None` if that does not parse. Every version of a
/// subscription starts as version 0 does, so later ones need not be known.
pub fn subscribed_topics(mut metadata: &[u8]) -> Option<Vec<String>> {
    let rest = &mut metadata;
    let version = i16::from_be_bytes(read::fixed(rest).ok()?);
    let count = read::length(rest).ok()??;
    if version < 0 || count > MAX_TOPICS {
        return None;
    }
    let topics = (0..count).map(|_| Some(str::from_utf8(read::string(rest).ok()??).ok()?.to_owned()));
    let topics = topics.collect::<Option<_>>()?;
    let user_data_len = read::length(rest).ok()?.unwrap_or(0);
    (user_data_len <= rest.len()).then_some(topics)
}
