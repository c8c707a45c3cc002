//! What makes a request a command for the controller. `quorum/command.rs` lists them.

use std::collections::BTreeMap;
use std::time::Instant;

use kafka_protocol::protocol::Request;

use super::Controller;

/// Pairs a request with its response.
pub trait Answered {
    type Response: Send + 'static;
}

impl<R: Request<Response: Send + 'static>> Answered for R {
    type Response = R::Response;
}

pub(crate) trait Decide: Answered {
    fn decide(&self, controller: &mut Controller, now: Instant) -> Self::Response;

    /// Whether the request asks only what would happen.
    fn is_dry_run(&self) -> bool {
        false
    }
}

/// The items with different keys, in the order of the request, each with whether its key came again.
pub(super) fn distinct<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(T, bool)> {
    let mut positions = BTreeMap::new();
    let mut firsts = Vec::new();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(firsts.len());
        match firsts.get_mut(position) {
            Some((_, is_repeated)) => *is_repeated = true,
            None => firsts.push((item, false)),
        }
    }
    firsts
}
