//! The list of served APIs. To add one, add its line and run `scripts/generate-shapes`.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, Request};

use super::error::CodecError;
use super::shape::{Shape, Shaped};
use super::{new_versions, old_versions};

/// A request that can be decoded safely, and answered, in each of its `VERSIONS`.
pub trait Api: Sized + Send + 'static {
    const KEY: ApiKey;
    const VERSIONS: RangeInclusive<i16>;
    type Response: Send + 'static;

    #[doc(hidden)]
    const CODEC: Codec<Self>;
}

/// Something that a test or the fuzzer does for each API in the list.
pub trait Visitor {
    fn visit<R>(&mut self)
    where
        R: Api<Response: Default> + Request + Default + PartialEq + Debug;
}

/// How one API's bodies are read and written. Its fields are private, so nothing goes round the guard.
pub struct Codec<R: Api> {
    pub(super) shape: Shape,
    pub(super) decode: fn(&mut Bytes, i16) -> Result<R, CodecError>,
    pub(super) encode: fn(&R::Response, &mut BytesMut, i16) -> Result<(), CodecError>,
}

/// The bodies of an API whose versions the codec has all.
mod current {
    use super::*;

    pub(super) fn decode<R: Decodable>(body: &mut Bytes, version: i16) -> Result<R, CodecError> {
        Ok(R::decode(body, version)?)
    }

    pub(super) fn encode<R: Request>(
        response: &R::Response,
        out: &mut BytesMut,
        version: i16,
    ) -> Result<(), CodecError> {
        Ok(response.encode(out, version)?)
    }
}

macro_rules! apis {
    ($($key:ident($request:ident): $versions:expr $(, with $adapter:ident)?;)*) => {
        $(apis!(@one $key, $request, $versions, $($adapter)? current);)*

        pub fn for_each_api(visitor: &mut impl Visitor) {
            $(visitor.visit::<$request>();)*
        }
    };
    (@one $key:ident, $request:ident, $versions:expr, $bodies:ident $($_default:ident)?) => {
        impl Api for $request {
            const KEY: ApiKey = ApiKey::$key;
            const VERSIONS: RangeInclusive<i16> = $versions;
            type Response = <Self as Request>::Response;
            const CODEC: Codec<Self> =
                Codec { shape: Self::SHAPE, decode: $bodies::decode::<Self>, encode: $bodies::encode::<Self> };
        }
    };
}

apis! {
    Produce(ProduceRequest): 3..=13;
    Fetch(FetchRequest): 4..=18;
    ListOffsets(ListOffsetsRequest): 1..=10;
    Metadata(MetadataRequest): 0..=13;
    OffsetCommit(OffsetCommitRequest): 1..=9, with old_versions;
    OffsetFetch(OffsetFetchRequest): 1..=9;
    FindCoordinator(FindCoordinatorRequest): 0..=6;
    JoinGroup(JoinGroupRequest): 0..=9;
    Heartbeat(HeartbeatRequest): 0..=4;
    LeaveGroup(LeaveGroupRequest): 0..=5;
    SyncGroup(SyncGroupRequest): 0..=5;
    DescribeGroups(DescribeGroupsRequest): 0..=6;
    ListGroups(ListGroupsRequest): 0..=5;
    SaslHandshake(SaslHandshakeRequest): 0..=1;
    ApiVersions(ApiVersionsRequest): 0..=4;
    CreateTopics(CreateTopicsRequest): 0..=7, with old_versions;
    DeleteTopics(DeleteTopicsRequest): 0..=6, with old_versions;
    DeleteRecords(DeleteRecordsRequest): 0..=2;
    InitProducerId(InitProducerIdRequest): 0..=5;
    OffsetForLeaderEpoch(OffsetForLeaderEpochRequest): 2..=4;
    AddPartitionsToTxn(AddPartitionsToTxnRequest): 0..=3;
    AddOffsetsToTxn(AddOffsetsToTxnRequest): 0..=4;
    EndTxn(EndTxnRequest): 0..=5;
    WriteTxnMarkers(WriteTxnMarkersRequest): 1..=1;
    TxnOffsetCommit(TxnOffsetCommitRequest): 0..=5;
    DescribeAcls(DescribeAclsRequest): 0..=3, with old_versions;
    CreateAcls(CreateAclsRequest): 0..=3, with old_versions;
    DeleteAcls(DeleteAclsRequest): 0..=3, with old_versions;
    DescribeConfigs(DescribeConfigsRequest): 0..=4, with old_versions;
    AlterConfigs(AlterConfigsRequest): 0..=2;
    AlterReplicaLogDirs(AlterReplicaLogDirsRequest): 1..=2;
    DescribeLogDirs(DescribeLogDirsRequest): 0..=4, with old_versions;
    SaslAuthenticate(SaslAuthenticateRequest): 0..=2;
    CreatePartitions(CreatePartitionsRequest): 0..=3;
    DeleteGroups(DeleteGroupsRequest): 0..=2;
    ElectLeaders(ElectLeadersRequest): 0..=2;
    IncrementalAlterConfigs(IncrementalAlterConfigsRequest): 0..=1;
    AlterPartitionReassignments(AlterPartitionReassignmentsRequest): 0..=1;
    ListPartitionReassignments(ListPartitionReassignmentsRequest): 0..=0;
    OffsetDelete(OffsetDeleteRequest): 0..=0;
    DescribeClientQuotas(DescribeClientQuotasRequest): 0..=1;
    AlterClientQuotas(AlterClientQuotasRequest): 0..=1;
    DescribeUserScramCredentials(DescribeUserScramCredentialsRequest): 0..=0;
    AlterUserScramCredentials(AlterUserScramCredentialsRequest): 0..=0;
    DescribeQuorum(DescribeQuorumRequest): 0..=2;
    UpdateFeatures(UpdateFeaturesRequest): 0..=2;
    DescribeCluster(DescribeClusterRequest): 0..=2;
    DescribeProducers(DescribeProducersRequest): 0..=0;
    UnregisterBroker(UnregisterBrokerRequest): 0..=0;
    DescribeTransactions(DescribeTransactionsRequest): 0..=0;
    ListTransactions(ListTransactionsRequest): 0..=2;
    ConsumerGroupHeartbeat(ConsumerGroupHeartbeatRequest): 0..=1;
    ConsumerGroupDescribe(ConsumerGroupDescribeRequest): 0..=1;
    ListConfigResources(ListConfigResourcesRequest): 0..=1;
    DescribeTopicPartitions(DescribeTopicPartitionsRequest): 0..=0;
    ShareGroupHeartbeat(ShareGroupHeartbeatRequest): 1..=1;
    ShareGroupDescribe(ShareGroupDescribeRequest): 1..=1;
    ShareFetch(ShareFetchRequest): 1..=2, with new_versions;
    ShareAcknowledge(ShareAcknowledgeRequest): 1..=2, with new_versions;
    AddRaftVoter(AddRaftVoterRequest): 0..=0;
    RemoveRaftVoter(RemoveRaftVoterRequest): 0..=0;
    DescribeShareGroupOffsets(DescribeShareGroupOffsetsRequest): 0..=1, with new_versions;
    AlterShareGroupOffsets(AlterShareGroupOffsetsRequest): 0..=0;
    DeleteShareGroupOffsets(DeleteShareGroupOffsetsRequest): 0..=0;
}
