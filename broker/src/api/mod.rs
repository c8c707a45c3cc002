//! One file or folder for each API, and what they all share. `list.rs` names them.

mod access;
mod acls;
mod act_as;
mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod alter_configs;
mod alter_replica_log_dirs;
mod alter_share_group_offsets;
mod alter_user_scram_credentials;
mod api_versions;
mod broker_call;
mod changes;
mod client_quotas;
mod consumer_group_describe;
mod consumer_group_heartbeat;
mod controller;
mod dead_letter_setup;
mod delete_groups;
mod delete_records;
mod delete_share_group_offsets;
mod describe_cluster;
mod describe_configs;
mod describe_groups;
mod describe_log_dirs;
mod describe_producers;
mod describe_quorum;
mod describe_share_group_offsets;
mod describe_topic_partitions;
mod describe_transactions;
mod describe_user_scram_credentials;
mod dispatch;
mod elect_leaders;
mod end_txn;
mod fetch;
mod find_coordinator;
mod heartbeat;
mod init_producer_id;
mod join_group;
mod leader_hints;
mod leave_group;
mod list;
mod list_config_resources;
mod list_groups;
mod list_offsets;
mod list_partition_reassignments;
mod list_transactions;
mod metadata;
mod offset_commit;
mod offset_delete;
mod offset_fetch;
mod offset_for_leader_epoch;
mod produce;
mod quorum;
mod sasl;
mod share_acknowledge;
mod share_fetch;
mod share_group_describe;
mod share_group_heartbeat;
mod share_session;
mod sync_group;
mod topic_admin;
mod transactional;
mod txn_offset_commit;
mod undecided;
mod write_txn_markers;

use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_coordinator::{Caller, GroupShard, Step};

pub(crate) use self::access::Access;
use self::dispatch::{Answer, AnswerPeer, Serve};
pub(crate) use self::list::serve;
use self::list::{APIS, Listed};
pub(crate) use self::produce::{Gaps, PendingProduce};
use crate::network::{Link, Peer};
use crate::node::Node;

/// The circumstances of one request.
pub(crate) struct Call<'a> {
    pub node: &'a Arc<Node>,
    pub peer: &'a Peer,
    pub link: &'a Link,
    pub api_key: i16,
    pub to: ReplyTo,
}

/// What a reply needs of its request's header.
#[derive(Clone, Copy)]
pub(crate) struct ReplyTo {
    pub correlation_id: i32,
    pub version: i16,
    /// `None` unless its time is measured.
    pub arrived: Option<Instant>,
}

impl Call<'_> {
    fn version(&self) -> i16 {
        self.to.version
    }

    fn is_for_brokers(&self) -> bool {
        *self.peer.listener == self.node.settings.inter_broker_listener
    }

    fn caller(&self) -> Caller<'_> {
        Caller { client_id: &self.peer.client_id, host: self.peer.address.ip(), version: self.version() }
    }

    /// Has a group's coordinator take a step, if that is this node.
    async fn ask_coordinator<T>(
        &self,
        group_id: &str,
        decide: impl FnOnce(&mut GroupShard, &mut Step) -> T,
    ) -> Result<T, ResponseError> {
        let shard = self.node.view().groups.of(group_id)?;
        shard.ask(self.node, decide).await
    }

    /// The same, for a step that is there to write.
    async fn write_at_coordinator<T>(
        &self,
        group_id: &str,
        decide: impl FnOnce(&mut GroupShard, &mut Step) -> T,
    ) -> Result<T, ResponseError> {
        let shard = self.node.view().groups.of(group_id)?;
        shard.write(self.node, decide).await
    }
}

fn error_code<T>(outcome: &Result<T, ResponseError>) -> i16 {
    outcome.as_ref().map_or_else(|error| error.code(), |_| 0)
}

/// Takes the items that fail a check out of a request, each with its error.
fn take_refused<T>(
    items: &mut Vec<T>,
    mut check: impl FnMut(&T) -> Result<(), ResponseError>,
) -> Vec<(T, ResponseError)> {
    let mut errors = Vec::new();
    let refused: Vec<_> =
        items.extract_if(.., |item| check(item).map_err(|error| errors.push(error)).is_err()).collect();
    refused.into_iter().zip(errors).collect()
}

/// Keeps the first of the items with each key, so that a short request cannot ask for one large answer many times.
fn distinct<T, K: Ord>(mut items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.retain(|item| seen.insert(key(item)));
    items
}
