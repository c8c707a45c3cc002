//! The list of APIs, and the way from a frame to the file that handles it.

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
mod elect_leaders;
mod end_txn;
mod feed;
mod fetch;
mod find_coordinator;
mod heartbeat;
mod init_producer_id;
mod join_group;
mod leader_hints;
mod leave_group;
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
mod produce_admission;
mod quorum;
mod sasl;
mod share_acknowledge;
mod share_fetch;
mod share_group_describe;
mod share_group_heartbeat;
mod sync_group;
mod topic_admin;
mod transactional;
mod txn_offset_commit;
mod undecided;
mod write_txn_markers;

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use ottla_cluster::acl::{Operation, ResourceType};
use ottla_cluster::peer::PeerApi;
use ottla_cluster::quorum::{Forward, Pull, RaftBatch};
use ottla_coordinator::{Caller, GroupShard, Step};
use ottla_protocol::wire::{self, Api, RequestHeader};

pub(crate) use self::access::Access;
pub(crate) use self::produce::PendingProduce;
use crate::calls::Envelope;
use crate::handle::ActAs;
use crate::metrics::Fallible;
use crate::network::Audience::{Clients, Controllers};
use crate::network::{Audience, Hangup, Link, Peer, Replies};
use crate::node::Node;
use crate::quota;
use crate::replication::{OpenFeed, WakeFeed};

/// Makes the table of what is advertised, and the dispatch, from one list.
///
/// Each of Kafka's APIs states every permission that its handler checks, and a debug build panics at any other check.
/// The APIs of peers all need `ClusterAction` on the cluster.
macro_rules! apis {
    (
        kafka { $($request:ty => [$($audience:ident),+] needs [$($operation:ident $resource:ident),*],)+ }
        peers { $($peer_request:ty => [$($peer_audience:ident),+],)* }
    ) => {
        const APIS: &[Listed] = &[$(Listed {
            key: <$request>::KEY,
            versions: <$request>::VERSIONS,
            audiences: &[$($audience),+],
            needs: &[$((Operation::$operation, ResourceType::$resource)),*],
        }),+];

        $(impl Throttled for $request {
            fn throttled(response: Self::Response, time_ms: i32) -> Self::Response {
                response.with_throttle_time_ms(time_ms)
            }
        })+

        /// Handles one request, and queues its reply.
        pub(crate) async fn serve(
            call: &Call<'_>,
            header: RequestHeader,
            rest: Bytes,
            replies: &mut Replies<'_>,
        ) -> Result<(), Hangup> {
            call.wait_for_acls().await?;
            $(if header.api_key == <$request>::KEY as i16 && matches!(call.peer.audience, $($audience)|+) {
                return serve_as::<$request>(call, header, rest, replies).await;
            })+
            $(if header.api_key == <$peer_request as PeerApi>::KEY
                && matches!(call.peer.audience, $($peer_audience)|+)
            {
                return serve_peer::<$peer_request>(call, rest, replies).await;
            })*
            Err(Hangup::UnknownApi(header.api_key))
        }
    };
}

apis! {
    kafka {
        ProduceRequest => [Clients] needs [Write Topic, Write TransactionalId],
        FetchRequest => [Clients] needs [Read Topic, ClusterAction Cluster],
        ListOffsetsRequest => [Clients] needs [Describe Topic],
        MetadataRequest => [Clients] needs [Describe Topic, Create Topic, Create Cluster],
        OffsetCommitRequest => [Clients] needs [Read Group, Read Topic],
        OffsetFetchRequest => [Clients] needs [Describe Group, Describe Topic],
        FindCoordinatorRequest => [Clients]
            needs [Describe Group, Describe TransactionalId, ClusterAction Cluster],
        JoinGroupRequest => [Clients] needs [Read Group],
        HeartbeatRequest => [Clients] needs [Read Group],
        LeaveGroupRequest => [Clients] needs [Read Group],
        SyncGroupRequest => [Clients] needs [Read Group],
        DescribeGroupsRequest => [Clients] needs [Describe Group],
        ListGroupsRequest => [Clients] needs [Describe Group, Describe Cluster],
        SaslHandshakeRequest => [Clients, Controllers] needs [],
        ApiVersionsRequest => [Clients, Controllers] needs [],
        CreateTopicsRequest => [Clients, Controllers]
            needs [Create Topic, Create Cluster, DescribeConfigs Topic, Describe Topic],
        DeleteTopicsRequest => [Clients, Controllers] needs [Delete Topic, Describe Topic, Delete Cluster],
        DeleteRecordsRequest => [Clients] needs [Delete Topic],
        InitProducerIdRequest => [Clients] needs [IdempotentWrite Cluster, Write Topic, Write TransactionalId],
        OffsetForLeaderEpochRequest => [Clients] needs [Describe Topic, ClusterAction Cluster],
        AddPartitionsToTxnRequest => [Clients] needs [Write TransactionalId, Write Topic],
        AddOffsetsToTxnRequest => [Clients] needs [Write TransactionalId, Read Group],
        EndTxnRequest => [Clients] needs [Write TransactionalId],
        WriteTxnMarkersRequest => [Clients] needs [Alter Cluster, ClusterAction Cluster],
        TxnOffsetCommitRequest => [Clients] needs [Write TransactionalId, Read Group, Read Topic],
        DescribeAclsRequest => [Clients, Controllers] needs [Describe Cluster],
        CreateAclsRequest => [Clients, Controllers] needs [Alter Cluster],
        DeleteAclsRequest => [Clients, Controllers] needs [Alter Cluster],
        DescribeConfigsRequest => [Clients, Controllers]
            needs [DescribeConfigs Topic, DescribeConfigs Group, DescribeConfigs Cluster],
        AlterConfigsRequest => [Clients, Controllers]
            needs [AlterConfigs Topic, AlterConfigs Group, AlterConfigs Cluster, Write Topic],
        AlterReplicaLogDirsRequest => [Clients] needs [Alter Cluster],
        DescribeLogDirsRequest => [Clients] needs [Describe Cluster],
        SaslAuthenticateRequest => [Clients, Controllers] needs [],
        CreatePartitionsRequest => [Clients, Controllers] needs [Alter Topic],
        DeleteGroupsRequest => [Clients] needs [Delete Group],
        ElectLeadersRequest => [Clients, Controllers] needs [Alter Cluster],
        IncrementalAlterConfigsRequest => [Clients, Controllers]
            needs [AlterConfigs Topic, AlterConfigs Group, AlterConfigs Cluster, Write Topic],
        AlterPartitionReassignmentsRequest => [Clients, Controllers] needs [Alter Cluster],
        ListPartitionReassignmentsRequest => [Clients, Controllers] needs [Describe Cluster],
        OffsetDeleteRequest => [Clients] needs [Delete Group, Read Topic],
        DescribeClientQuotasRequest => [Clients] needs [DescribeConfigs Cluster],
        AlterClientQuotasRequest => [Clients, Controllers] needs [AlterConfigs Cluster],
        DescribeUserScramCredentialsRequest => [Clients, Controllers] needs [Describe Cluster],
        AlterUserScramCredentialsRequest => [Clients, Controllers] needs [Alter Cluster],
        DescribeQuorumRequest => [Clients, Controllers] needs [Describe Cluster],
        UpdateFeaturesRequest => [Clients, Controllers] needs [Alter Cluster],
        DescribeClusterRequest => [Clients, Controllers] needs [Alter Cluster],
        DescribeProducersRequest => [Clients] needs [Read Topic],
        UnregisterBrokerRequest => [Clients, Controllers] needs [Alter Cluster],
        DescribeTransactionsRequest => [Clients] needs [Describe TransactionalId, Describe Topic],
        ListTransactionsRequest => [Clients] needs [Describe TransactionalId],
        ConsumerGroupHeartbeatRequest => [Clients] needs [Read Group, Describe Topic],
        ConsumerGroupDescribeRequest => [Clients] needs [Describe Group, Describe Topic],
        ListConfigResourcesRequest => [Clients] needs [DescribeConfigs Cluster],
        DescribeTopicPartitionsRequest => [Clients] needs [Describe Topic],
        ShareGroupHeartbeatRequest => [Clients] needs [Read Group, Describe Topic],
        ShareGroupDescribeRequest => [Clients] needs [Describe Group, Describe Topic],
        ShareFetchRequest => [Clients] needs [Read Group, Read Topic],
        ShareAcknowledgeRequest => [Clients] needs [Read Group, Read Topic],
        AddRaftVoterRequest => [Clients, Controllers] needs [Alter Cluster],
        RemoveRaftVoterRequest => [Clients, Controllers] needs [Alter Cluster],
        DescribeShareGroupOffsetsRequest => [Clients] needs [Describe Group, Describe Topic],
        AlterShareGroupOffsetsRequest => [Clients] needs [Read Group, Read Topic],
        DeleteShareGroupOffsetsRequest => [Clients] needs [Delete Group, Read Topic],
    }
    peers {
        OpenFeed => [Clients],
        WakeFeed => [Clients],
        Envelope => [Clients],
        ActAs => [Clients],
        RaftBatch => [Controllers],
        Pull => [Controllers],
        Forward => [Controllers],
    }
}

struct Listed {
    key: ApiKey,
    versions: RangeInclusive<i16>,
    audiences: &'static [Audience],
    needs: &'static [(Operation, ResourceType)],
}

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

/// An API that queues its own reply.
trait Serve: Api {
    async fn serve(self, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup>;
}

/// An API that starts when the requests before it are answered, and returns a response.
trait Answer: Api {
    async fn answer(self, call: &Call<'_>) -> Result<Self::Response, Hangup>;
}

trait Throttled: Api {
    fn throttled(response: Self::Response, time_ms: i32) -> Self::Response;
}

/// Stands in where a response has no such field, and so no such method of its own.
trait WithoutThrottleTime: Sized {
    fn with_throttle_time_ms(self, _: i32) -> Self {
        self
    }
}

impl<T> WithoutThrottleTime for T {}

impl<R: Answer + Throttled + Fallible> Serve for R {
    async fn serve(self, call: &Call<'_>, replies: &mut Replies<'_>) -> Result<(), Hangup> {
        replies.finish().await?;
        // Boxed, or every connection's task would be as large as the largest handler.
        let response = Box::pin(self.answer(call)).await?;
        replies.push::<R>(call.to, &R::throttled(response, quota::throttle_time_ms(call)))
    }
}

/// An API that only nodes speak. Like an [`Answer`], it starts when the requests before it are answered.
trait AnswerPeer: PeerApi {
    async fn answer(self, call: &Call<'_>) -> Result<Self::Response, Hangup>;
}

async fn serve_peer<P: AnswerPeer>(
    call: &Call<'_>,
    body: Bytes,
    replies: &mut Replies<'_>,
) -> Result<(), Hangup> {
    call.authorize_node()?;
    let refused = |cause| Hangup::NotAPeer { key: P::KEY, cause };
    if body.len() > P::MAX_BYTES {
        return Err(refused(format!("it has {} bytes, and may have {}", body.len(), P::MAX_BYTES)));
    }
    let request = P::decode(body).map_err(|error| refused(error.to_string()))?;
    replies.finish().await?;
    let response = Box::pin(request.answer(call)).await?;
    replies.push_peer(call.to, &response)
}

async fn serve_as<R: Serve>(
    call: &Call<'_>,
    header: RequestHeader,
    rest: Bytes,
    replies: &mut Replies<'_>,
) -> Result<(), Hangup> {
    let (version, (oldest, newest)) = (header.version, R::VERSIONS.into_inner());
    if !R::VERSIONS.contains(&version) {
        return match R::KEY {
            ApiKey::ApiVersions => api_versions::refuse_version(call, replies).await,
            ApiKey::Produce if version < oldest => Err(Hangup::OldProduce(version)),
            api => Err(Hangup::UnknownVersion { api, version, oldest, newest }),
        };
    }
    let request = wire::decode::<R>(&header, rest, call.node.view().settings.max_decoded_bytes)?;
    // It is a slice of the frame, whose memory should be free as soon as the handler is done with the request.
    drop(header);
    request.serve(call, replies).await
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
