//! What makes a request of Kafka's protocol a command for the controller.

use std::collections::BTreeMap;
use std::time::Instant;

use kafka_protocol::protocol::Request;

use super::Controller;

/// A request that the controller decides on. Its response encodes in every version.
#[expect(private_bounds, reason = "this seals the trait")]
pub trait Command: Request<Response: Send + 'static> + Decide + Send + 'static {}

impl<C: Request<Response: Send + 'static> + Decide + Send + 'static> Command for C {}

pub(super) trait Decide: Request {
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
