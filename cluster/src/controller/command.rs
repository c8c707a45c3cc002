//! What makes a request a command for the controller.

use std::collections::BTreeMap;
use std::time::Instant;

use kafka_protocol::protocol::Request;

use super::Controller;
use crate::commands::*;

/// A request that the controller decides on: one of Kafka's, or one of [`crate::commands`].
#[expect(private_bounds, reason = "this seals the trait")]
pub trait Command: Answered + Decide + Send + 'static {}

impl<C: Answered + Decide + Send + 'static> Command for C {}

/// Pairs a request with its response.
pub trait Answered {
    type Response: Send + 'static;
}

impl<R: Request<Response: Send + 'static>> Answered for R {
    type Response = R::Response;
}

macro_rules! answered {
    ($($command:ty => $response:ty,)*) => {
        $(impl Answered for $command {
            type Response = $response;
        })*
    };
}

answered! {
    Register => Registered,
    Heartbeat => Standing,
    AllocateProducerIds => ProducerIdBlock,
    ChangeInSync => InSyncAnswers,
    ReportLogEnds => Noted,
    ReportOfflineReplicas => Noted,
}

pub(super) trait Decide: Answered {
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
