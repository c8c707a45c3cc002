//! The list of APIs: which are advertised on which listeners, and the permissions that each checks.

use std::ops::RangeInclusive;

use bytes::Bytes;
use kafka_protocol::messages::*;
use ottla_cluster::acl::{Operation, ResourceType};
use ottla_cluster::peer::PeerApi;
use ottla_cluster::quorum::{Forward, Pull, RaftBatch};
use ottla_protocol::wire::{Api, RequestHeader};

use super::Call;
use super::dispatch::{Throttled, WithoutThrottleTime, serve_as, serve_peer};
use crate::calls::Envelope;
use crate::handle::ActAs;
use crate::network::Audience::{Clients, Controllers};
use crate::network::{Audience, Hangup, Replies};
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
        pub(super) const APIS: &[Listed] = &[$(Listed {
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

pub(super) struct Listed {
    pub key: ApiKey,
    pub versions: RangeInclusive<i16>,
    pub audiences: &'static [Audience],
    pub needs: &'static [(Operation, ResourceType)],
}
