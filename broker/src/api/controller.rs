//! The APIs that the controller decides. Each is answered once this node's own view shows the result.

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::*;
use ottla_cluster::acl::{Operation, Resource};
use ottla_protocol::wire::Api;

use super::changes::Audited;
use super::undecided::{Cause, Undecided};
use super::{Answer, Call};
use crate::network::Hangup;
use crate::quorum::{MAX_ENTRIES, PATIENCE};
use crate::world::clock;

/// Some clients send a time-out of 0 and still expect a decision.
const MIN_PATIENCE: Duration = Duration::from_secs(2);
/// Clients give up after 30 s by default, and should be told why before that.
const MAX_PATIENCE: Duration = Duration::from_secs(25);

pub(super) async fn decide<R: Undecided + Audited>(request: R, call: &Call<'_>) -> R::Response {
    if request.entries() > MAX_ENTRIES {
        return request.undecided(&Cause::too_large());
    }
    let asked = request.timeout_ms().map(clock::millis);
    let patience = asked.map_or(PATIENCE, |asked| asked.clamp(MIN_PATIENCE, MAX_PATIENCE));
    let request = Arc::new(request);
    let decided = call.node.decide_within(patience, request.clone()).await;
    let response = decided.unwrap_or_else(|| request.undecided(&Cause::timed_out(R::TIMED_OUT)));
    request.audit(&response, call);
    response
}

/// For a request that needs one operation on the cluster.
pub(super) async fn decide_if_allowed<R: Undecided + Audited>(
    operation: Operation,
    request: R,
    call: &Call<'_>,
) -> R::Response {
    match call.authorize(operation, Resource::Cluster) {
        Ok(()) => decide(request, call).await,
        Err(denial) => request.undecided(&Cause::denied(denial)),
    }
}

macro_rules! decided_by_controller {
    ($($request:ty: $operation:ident),+) => {$(
        impl Answer for $request {
            async fn answer(self, call: &Call<'_>) -> Result<<Self as Api>::Response, Hangup> {
                Ok(decide_if_allowed(Operation::$operation, self, call).await)
            }
        }
    )+};
}

decided_by_controller!(
    AddRaftVoterRequest: Alter,
    RemoveRaftVoterRequest: Alter,
    AlterClientQuotasRequest: AlterConfigs,
    AlterPartitionReassignmentsRequest: Alter,
    UpdateFeaturesRequest: Alter,
    UnregisterBrokerRequest: Alter
);
