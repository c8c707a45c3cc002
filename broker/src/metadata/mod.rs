//! The node's side of the cluster's metadata: asking the controller, and acting on what it has committed.

mod applier;
mod assignments;
mod lease;
pub(crate) mod membership;
mod placement;
mod producer_ids;
pub(crate) mod topics;
mod view;

pub(crate) use applier::Applier;
pub(crate) use lease::Lease;
pub(crate) use producer_ids::ProducerIds;
pub(crate) use view::{HostedTopic, TopicKey, View};
