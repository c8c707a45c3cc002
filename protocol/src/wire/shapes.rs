//! The shape of each served request. `scripts/generate-shapes` writes this file: do not edit it.

use kafka_protocol::messages::*;

use super::shape::Kind::{Array, Data, Fixed, NullableStruct, Struct, Text};
use super::shape::{Shape, Shaped, field, structs};

impl Shaped for ProduceRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(9), fields: &[
        field("TransactionalId", 3..=13, Text),
        field("Acks", 3..=13, Fixed(2)),
        field("TimeoutMs", 3..=13, Fixed(4)),
        field("TopicData", 3..=13, Array(&structs::<produce_request::TopicProduceData>(&[
            field("Name", 3..=12, Text),
            field("TopicId", 13..=13, Fixed(16)),
            field("PartitionData", 3..=13, Array(&structs::<produce_request::PartitionProduceData>(&[
                field("Index", 3..=13, Fixed(4)),
                field("Records", 3..=13, Data),
            ]))),
        ]))),
    ] };
}

impl Shaped for FetchRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(12), fields: &[
        field("ClusterId", 12..=18, Text).tagged(0),
        field("ReplicaId", 4..=14, Fixed(4)),
        field("ReplicaState", 15..=18, Struct(&[
            field("ReplicaId", 15..=18, Fixed(4)),
            field("ReplicaEpoch", 15..=18, Fixed(8)),
        ])).tagged(1),
        field("MaxWaitMs", 4..=18, Fixed(4)),
        field("MinBytes", 4..=18, Fixed(4)),
        field("MaxBytes", 4..=18, Fixed(4)),
        field("IsolationLevel", 4..=18, Fixed(1)),
        field("SessionId", 7..=18, Fixed(4)),
        field("SessionEpoch", 7..=18, Fixed(4)),
        field("Topics", 4..=18, Array(&structs::<fetch_request::FetchTopic>(&[
            field("Topic", 4..=12, Text),
            field("TopicId", 13..=18, Fixed(16)),
            field("Partitions", 4..=18, Array(&structs::<fetch_request::FetchPartition>(&[
                field("Partition", 4..=18, Fixed(4)),
                field("CurrentLeaderEpoch", 9..=18, Fixed(4)),
                field("FetchOffset", 4..=18, Fixed(8)),
                field("LastFetchedEpoch", 12..=18, Fixed(4)),
                field("LogStartOffset", 5..=18, Fixed(8)),
                field("PartitionMaxBytes", 4..=18, Fixed(4)),
                field("ReplicaDirectoryId", 17..=18, Fixed(16)).tagged(0),
                field("HighWatermark", 18..=18, Fixed(8)).tagged(1),
            ]))),
        ]))),
        field("ForgottenTopicsData", 7..=18, Array(&structs::<fetch_request::ForgottenTopic>(&[
            field("Topic", 7..=12, Text),
            field("TopicId", 13..=18, Fixed(16)),
            field("Partitions", 7..=18, Array(&Fixed(4))),
        ]))),
        field("RackId", 11..=18, Text),
    ] };
}

impl Shaped for ListOffsetsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(6), fields: &[
        field("ReplicaId", 1..=10, Fixed(4)),
        field("IsolationLevel", 2..=10, Fixed(1)),
        field("Topics", 1..=10, Array(&structs::<list_offsets_request::ListOffsetsTopic>(&[
            field("Name", 1..=10, Text),
            field("Partitions", 1..=10, Array(&structs::<list_offsets_request::ListOffsetsPartition>(&[
                field("PartitionIndex", 1..=10, Fixed(4)),
                field("CurrentLeaderEpoch", 4..=10, Fixed(4)),
                field("Timestamp", 1..=10, Fixed(8)),
            ]))),
        ]))),
        field("TimeoutMs", 10..=10, Fixed(4)),
    ] };
}

impl Shaped for MetadataRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(9), fields: &[
        field("Topics", 0..=13, Array(&structs::<metadata_request::MetadataRequestTopic>(&[
            field("TopicId", 10..=13, Fixed(16)),
            field("Name", 0..=13, Text),
        ]))),
        field("AllowAutoTopicCreation", 4..=13, Fixed(1)),
        field("IncludeClusterAuthorizedOperations", 8..=10, Fixed(1)),
        field("IncludeTopicAuthorizedOperations", 8..=13, Fixed(1)),
    ] };
}

impl Shaped for OffsetCommitRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(8), fields: &[
        field("GroupId", 1..=9, Text),
        field("GenerationIdOrMemberEpoch", 1..=9, Fixed(4)),
        field("MemberId", 1..=9, Text),
        field("GroupInstanceId", 7..=9, Text),
        field("RetentionTimeMs", 2..=4, Fixed(8)),
        field("Topics", 1..=9, Array(&structs::<offset_commit_request::OffsetCommitRequestTopic>(&[
            field("Name", 1..=9, Text),
            field("Partitions", 1..=9, Array(&structs::<offset_commit_request::OffsetCommitRequestPartition>(&[
                field("PartitionIndex", 1..=9, Fixed(4)),
                field("CommittedOffset", 1..=9, Fixed(8)),
                field("CommitTimestamp", 1..=1, Fixed(8)),
                field("CommittedLeaderEpoch", 6..=9, Fixed(4)),
                field("CommittedMetadata", 1..=9, Text),
            ]))),
        ]))),
    ] };
}

impl Shaped for OffsetFetchRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(6), fields: &[
        field("GroupId", 1..=7, Text),
        field("Topics", 1..=7, Array(&structs::<offset_fetch_request::OffsetFetchRequestTopic>(&[
            field("Name", 1..=7, Text),
            field("PartitionIndexes", 1..=7, Array(&Fixed(4))),
        ]))),
        field("Groups", 8..=9, Array(&structs::<offset_fetch_request::OffsetFetchRequestGroup>(&[
            field("GroupId", 8..=9, Text),
            field("MemberId", 9..=9, Text),
            field("MemberEpoch", 9..=9, Fixed(4)),
            field("Topics", 8..=9, Array(&structs::<offset_fetch_request::OffsetFetchRequestTopics>(&[
                field("Name", 8..=9, Text),
                field("PartitionIndexes", 8..=9, Array(&Fixed(4))),
            ]))),
        ]))),
        field("RequireStable", 7..=9, Fixed(1)),
    ] };
}

impl Shaped for FindCoordinatorRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(3), fields: &[
        field("Key", 0..=3, Text),
        field("KeyType", 1..=6, Fixed(1)),
        field("CoordinatorKeys", 4..=6, Array(&Text)),
    ] };
}

impl Shaped for JoinGroupRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(6), fields: &[
        field("GroupId", 0..=9, Text),
        field("SessionTimeoutMs", 0..=9, Fixed(4)),
        field("RebalanceTimeoutMs", 1..=9, Fixed(4)),
        field("MemberId", 0..=9, Text),
        field("GroupInstanceId", 5..=9, Text),
        field("ProtocolType", 0..=9, Text),
        field("Protocols", 0..=9, Array(&structs::<join_group_request::JoinGroupRequestProtocol>(&[
            field("Name", 0..=9, Text),
            field("Metadata", 0..=9, Data),
        ]))),
        field("Reason", 8..=9, Text),
    ] };
}

impl Shaped for HeartbeatRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(4), fields: &[
        field("GroupId", 0..=4, Text),
        field("GenerationId", 0..=4, Fixed(4)),
        field("MemberId", 0..=4, Text),
        field("GroupInstanceId", 3..=4, Text),
    ] };
}

impl Shaped for LeaveGroupRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(4), fields: &[
        field("GroupId", 0..=5, Text),
        field("MemberId", 0..=2, Text),
        field("Members", 3..=5, Array(&structs::<leave_group_request::MemberIdentity>(&[
            field("MemberId", 3..=5, Text),
            field("GroupInstanceId", 3..=5, Text),
            field("Reason", 5..=5, Text),
        ]))),
    ] };
}

impl Shaped for SyncGroupRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(4), fields: &[
        field("GroupId", 0..=5, Text),
        field("GenerationId", 0..=5, Fixed(4)),
        field("MemberId", 0..=5, Text),
        field("GroupInstanceId", 3..=5, Text),
        field("ProtocolType", 5..=5, Text),
        field("ProtocolName", 5..=5, Text),
        field("Assignments", 0..=5, Array(&structs::<sync_group_request::SyncGroupRequestAssignment>(&[
            field("MemberId", 0..=5, Text),
            field("Assignment", 0..=5, Data),
        ]))),
    ] };
}

impl Shaped for DescribeGroupsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(5), fields: &[
        field("Groups", 0..=6, Array(&Text)),
        field("IncludeAuthorizedOperations", 3..=6, Fixed(1)),
    ] };
}

impl Shaped for ListGroupsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(3), fields: &[
        field("StatesFilter", 4..=5, Array(&Text)),
        field("TypesFilter", 5..=5, Array(&Text)),
    ] };
}

impl Shaped for SaslHandshakeRequest {
    const SHAPE: Shape = Shape { flexible_since: None, fields: &[
        field("Mechanism", 0..=1, Text),
    ] };
}

impl Shaped for ApiVersionsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(3), fields: &[
        field("ClientSoftwareName", 3..=4, Text),
        field("ClientSoftwareVersion", 3..=4, Text),
    ] };
}

impl Shaped for CreateTopicsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(5), fields: &[
        field("Topics", 0..=7, Array(&structs::<create_topics_request::CreatableTopic>(&[
            field("Name", 0..=7, Text),
            field("NumPartitions", 0..=7, Fixed(4)),
            field("ReplicationFactor", 0..=7, Fixed(2)),
            field("Assignments", 0..=7, Array(&structs::<create_topics_request::CreatableReplicaAssignment>(&[
                field("PartitionIndex", 0..=7, Fixed(4)),
                field("BrokerIds", 0..=7, Array(&Fixed(4))),
            ]))),
            field("Configs", 0..=7, Array(&structs::<create_topics_request::CreatableTopicConfig>(&[
                field("Name", 0..=7, Text),
                field("Value", 0..=7, Text),
            ]))),
        ]))),
        field("timeoutMs", 0..=7, Fixed(4)),
        field("validateOnly", 1..=7, Fixed(1)),
    ] };
}

impl Shaped for DeleteTopicsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(4), fields: &[
        field("Topics", 6..=6, Array(&structs::<delete_topics_request::DeleteTopicState>(&[
            field("Name", 6..=6, Text),
            field("TopicId", 6..=6, Fixed(16)),
        ]))),
        field("TopicNames", 0..=5, Array(&Text)),
        field("TimeoutMs", 0..=6, Fixed(4)),
    ] };
}

impl Shaped for DeleteRecordsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("Topics", 0..=2, Array(&structs::<delete_records_request::DeleteRecordsTopic>(&[
            field("Name", 0..=2, Text),
            field("Partitions", 0..=2, Array(&structs::<delete_records_request::DeleteRecordsPartition>(&[
                field("PartitionIndex", 0..=2, Fixed(4)),
                field("Offset", 0..=2, Fixed(8)),
            ]))),
        ]))),
        field("TimeoutMs", 0..=2, Fixed(4)),
    ] };
}

impl Shaped for InitProducerIdRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("TransactionalId", 0..=5, Text),
        field("TransactionTimeoutMs", 0..=5, Fixed(4)),
        field("ProducerId", 3..=5, Fixed(8)),
        field("ProducerEpoch", 3..=5, Fixed(2)),
    ] };
}

impl Shaped for OffsetForLeaderEpochRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(4), fields: &[
        field("ReplicaId", 3..=4, Fixed(4)),
        field("Topics", 2..=4, Array(&structs::<offset_for_leader_epoch_request::OffsetForLeaderTopic>(&[
            field("Topic", 2..=4, Text),
            field("Partitions", 2..=4, Array(&structs::<offset_for_leader_epoch_request::OffsetForLeaderPartition>(&[
                field("Partition", 2..=4, Fixed(4)),
                field("CurrentLeaderEpoch", 2..=4, Fixed(4)),
                field("LeaderEpoch", 2..=4, Fixed(4)),
            ]))),
        ]))),
    ] };
}

impl Shaped for AddPartitionsToTxnRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(3), fields: &[
        field("V3AndBelowTransactionalId", 0..=3, Text),
        field("V3AndBelowProducerId", 0..=3, Fixed(8)),
        field("V3AndBelowProducerEpoch", 0..=3, Fixed(2)),
        field("V3AndBelowTopics", 0..=3, Array(&structs::<add_partitions_to_txn_request::AddPartitionsToTxnTopic>(&[
            field("Name", 0..=3, Text),
            field("Partitions", 0..=3, Array(&Fixed(4))),
        ]))),
    ] };
}

impl Shaped for AddOffsetsToTxnRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(3), fields: &[
        field("TransactionalId", 0..=4, Text),
        field("ProducerId", 0..=4, Fixed(8)),
        field("ProducerEpoch", 0..=4, Fixed(2)),
        field("GroupId", 0..=4, Text),
    ] };
}

impl Shaped for EndTxnRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(3), fields: &[
        field("TransactionalId", 0..=5, Text),
        field("ProducerId", 0..=5, Fixed(8)),
        field("ProducerEpoch", 0..=5, Fixed(2)),
        field("Committed", 0..=5, Fixed(1)),
    ] };
}

impl Shaped for WriteTxnMarkersRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(1), fields: &[
        field("Markers", 1..=1, Array(&structs::<write_txn_markers_request::WritableTxnMarker>(&[
            field("ProducerId", 1..=1, Fixed(8)),
            field("ProducerEpoch", 1..=1, Fixed(2)),
            field("TransactionResult", 1..=1, Fixed(1)),
            field("Topics", 1..=1, Array(&structs::<write_txn_markers_request::WritableTxnMarkerTopic>(&[
                field("Name", 1..=1, Text),
                field("PartitionIndexes", 1..=1, Array(&Fixed(4))),
            ]))),
            field("CoordinatorEpoch", 1..=1, Fixed(4)),
        ]))),
    ] };
}

impl Shaped for TxnOffsetCommitRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(3), fields: &[
        field("TransactionalId", 0..=5, Text),
        field("GroupId", 0..=5, Text),
        field("ProducerId", 0..=5, Fixed(8)),
        field("ProducerEpoch", 0..=5, Fixed(2)),
        field("GenerationId", 3..=5, Fixed(4)),
        field("MemberId", 3..=5, Text),
        field("GroupInstanceId", 3..=5, Text),
        field("Topics", 0..=5, Array(&structs::<txn_offset_commit_request::TxnOffsetCommitRequestTopic>(&[
            field("Name", 0..=5, Text),
            field("Partitions", 0..=5, Array(&structs::<txn_offset_commit_request::TxnOffsetCommitRequestPartition>(&[
                field("PartitionIndex", 0..=5, Fixed(4)),
                field("CommittedOffset", 0..=5, Fixed(8)),
                field("CommittedLeaderEpoch", 2..=5, Fixed(4)),
                field("CommittedMetadata", 0..=5, Text),
            ]))),
        ]))),
    ] };
}

impl Shaped for DescribeAclsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("ResourceTypeFilter", 0..=3, Fixed(1)),
        field("ResourceNameFilter", 0..=3, Text),
        field("PatternTypeFilter", 1..=3, Fixed(1)),
        field("PrincipalFilter", 0..=3, Text),
        field("HostFilter", 0..=3, Text),
        field("Operation", 0..=3, Fixed(1)),
        field("PermissionType", 0..=3, Fixed(1)),
    ] };
}

impl Shaped for CreateAclsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("Creations", 0..=3, Array(&structs::<create_acls_request::AclCreation>(&[
            field("ResourceType", 0..=3, Fixed(1)),
            field("ResourceName", 0..=3, Text),
            field("ResourcePatternType", 1..=3, Fixed(1)),
            field("Principal", 0..=3, Text),
            field("Host", 0..=3, Text),
            field("Operation", 0..=3, Fixed(1)),
            field("PermissionType", 0..=3, Fixed(1)),
        ]))),
    ] };
}

impl Shaped for DeleteAclsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("Filters", 0..=3, Array(&structs::<delete_acls_request::DeleteAclsFilter>(&[
            field("ResourceTypeFilter", 0..=3, Fixed(1)),
            field("ResourceNameFilter", 0..=3, Text),
            field("PatternTypeFilter", 1..=3, Fixed(1)),
            field("PrincipalFilter", 0..=3, Text),
            field("HostFilter", 0..=3, Text),
            field("Operation", 0..=3, Fixed(1)),
            field("PermissionType", 0..=3, Fixed(1)),
        ]))),
    ] };
}

impl Shaped for DescribeConfigsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(4), fields: &[
        field("Resources", 0..=4, Array(&structs::<describe_configs_request::DescribeConfigsResource>(&[
            field("ResourceType", 0..=4, Fixed(1)),
            field("ResourceName", 0..=4, Text),
            field("ConfigurationKeys", 0..=4, Array(&Text)),
        ]))),
        field("IncludeSynonyms", 1..=4, Fixed(1)),
        field("IncludeDocumentation", 3..=4, Fixed(1)),
    ] };
}

impl Shaped for AlterConfigsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("Resources", 0..=2, Array(&structs::<alter_configs_request::AlterConfigsResource>(&[
            field("ResourceType", 0..=2, Fixed(1)),
            field("ResourceName", 0..=2, Text),
            field("Configs", 0..=2, Array(&structs::<alter_configs_request::AlterableConfig>(&[
                field("Name", 0..=2, Text),
                field("Value", 0..=2, Text),
            ]))),
        ]))),
        field("ValidateOnly", 0..=2, Fixed(1)),
    ] };
}

impl Shaped for AlterReplicaLogDirsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("Dirs", 1..=2, Array(&structs::<alter_replica_log_dirs_request::AlterReplicaLogDir>(&[
            field("Path", 1..=2, Text),
            field("Topics", 1..=2, Array(&structs::<alter_replica_log_dirs_request::AlterReplicaLogDirTopic>(&[
                field("Name", 1..=2, Text),
                field("Partitions", 1..=2, Array(&Fixed(4))),
            ]))),
        ]))),
    ] };
}

impl Shaped for DescribeLogDirsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("Topics", 0..=4, Array(&structs::<describe_log_dirs_request::DescribableLogDirTopic>(&[
            field("Topic", 0..=4, Text),
            field("Partitions", 0..=4, Array(&Fixed(4))),
        ]))),
    ] };
}

impl Shaped for SaslAuthenticateRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("AuthBytes", 0..=2, Data),
    ] };
}

impl Shaped for CreatePartitionsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("Topics", 0..=3, Array(&structs::<create_partitions_request::CreatePartitionsTopic>(&[
            field("Name", 0..=3, Text),
            field("Count", 0..=3, Fixed(4)),
            field("Assignments", 0..=3, Array(&structs::<create_partitions_request::CreatePartitionsAssignment>(&[
                field("BrokerIds", 0..=3, Array(&Fixed(4))),
            ]))),
        ]))),
        field("TimeoutMs", 0..=3, Fixed(4)),
        field("ValidateOnly", 0..=3, Fixed(1)),
    ] };
}

impl Shaped for DeleteGroupsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("GroupsNames", 0..=2, Array(&Text)),
    ] };
}

impl Shaped for ElectLeadersRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(2), fields: &[
        field("ElectionType", 1..=2, Fixed(1)),
        field("TopicPartitions", 0..=2, Array(&structs::<elect_leaders_request::TopicPartitions>(&[
            field("Topic", 0..=2, Text),
            field("Partitions", 0..=2, Array(&Fixed(4))),
        ]))),
        field("TimeoutMs", 0..=2, Fixed(4)),
    ] };
}

impl Shaped for IncrementalAlterConfigsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(1), fields: &[
        field("Resources", 0..=1, Array(&structs::<incremental_alter_configs_request::AlterConfigsResource>(&[
            field("ResourceType", 0..=1, Fixed(1)),
            field("ResourceName", 0..=1, Text),
            field("Configs", 0..=1, Array(&structs::<incremental_alter_configs_request::AlterableConfig>(&[
                field("Name", 0..=1, Text),
                field("ConfigOperation", 0..=1, Fixed(1)),
                field("Value", 0..=1, Text),
            ]))),
        ]))),
        field("ValidateOnly", 0..=1, Fixed(1)),
    ] };
}

impl Shaped for AlterPartitionReassignmentsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("TimeoutMs", 0..=1, Fixed(4)),
        field("AllowReplicationFactorChange", 1..=1, Fixed(1)),
        field("Topics", 0..=1, Array(&structs::<alter_partition_reassignments_request::ReassignableTopic>(&[
            field("Name", 0..=1, Text),
            field("Partitions", 0..=1, Array(&structs::<alter_partition_reassignments_request::ReassignablePartition>(&[
                field("PartitionIndex", 0..=1, Fixed(4)),
                field("Replicas", 0..=1, Array(&Fixed(4))),
            ]))),
        ]))),
    ] };
}

impl Shaped for ListPartitionReassignmentsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("TimeoutMs", 0..=0, Fixed(4)),
        field("Topics", 0..=0, Array(&structs::<list_partition_reassignments_request::ListPartitionReassignmentsTopics>(&[
            field("Name", 0..=0, Text),
            field("PartitionIndexes", 0..=0, Array(&Fixed(4))),
        ]))),
    ] };
}

impl Shaped for OffsetDeleteRequest {
    const SHAPE: Shape = Shape { flexible_since: None, fields: &[
        field("GroupId", 0..=0, Text),
        field("Topics", 0..=0, Array(&structs::<offset_delete_request::OffsetDeleteRequestTopic>(&[
            field("Name", 0..=0, Text),
            field("Partitions", 0..=0, Array(&structs::<offset_delete_request::OffsetDeleteRequestPartition>(&[
                field("PartitionIndex", 0..=0, Fixed(4)),
            ]))),
        ]))),
    ] };
}

impl Shaped for DescribeClientQuotasRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(1), fields: &[
        field("Components", 0..=1, Array(&structs::<describe_client_quotas_request::ComponentData>(&[
            field("EntityType", 0..=1, Text),
            field("MatchType", 0..=1, Fixed(1)),
            field("Match", 0..=1, Text),
        ]))),
        field("Strict", 0..=1, Fixed(1)),
    ] };
}

impl Shaped for AlterClientQuotasRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(1), fields: &[
        field("Entries", 0..=1, Array(&structs::<alter_client_quotas_request::EntryData>(&[
            field("Entity", 0..=1, Array(&structs::<alter_client_quotas_request::EntityData>(&[
                field("EntityType", 0..=1, Text),
                field("EntityName", 0..=1, Text),
            ]))),
            field("Ops", 0..=1, Array(&structs::<alter_client_quotas_request::OpData>(&[
                field("Key", 0..=1, Text),
                field("Value", 0..=1, Fixed(8)),
                field("Remove", 0..=1, Fixed(1)),
            ]))),
        ]))),
        field("ValidateOnly", 0..=1, Fixed(1)),
    ] };
}

impl Shaped for DescribeUserScramCredentialsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("Users", 0..=0, Array(&structs::<describe_user_scram_credentials_request::UserName>(&[
            field("Name", 0..=0, Text),
        ]))),
    ] };
}

impl Shaped for AlterUserScramCredentialsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("Deletions", 0..=0, Array(&structs::<alter_user_scram_credentials_request::ScramCredentialDeletion>(&[
            field("Name", 0..=0, Text),
            field("Mechanism", 0..=0, Fixed(1)),
        ]))),
        field("Upsertions", 0..=0, Array(&structs::<alter_user_scram_credentials_request::ScramCredentialUpsertion>(&[
            field("Name", 0..=0, Text),
            field("Mechanism", 0..=0, Fixed(1)),
            field("Iterations", 0..=0, Fixed(4)),
            field("Salt", 0..=0, Data),
            field("SaltedPassword", 0..=0, Data),
        ]))),
    ] };
}

impl Shaped for DescribeQuorumRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("Topics", 0..=2, Array(&structs::<describe_quorum_request::TopicData>(&[
            field("TopicName", 0..=2, Text),
            field("Partitions", 0..=2, Array(&structs::<describe_quorum_request::PartitionData>(&[
                field("PartitionIndex", 0..=2, Fixed(4)),
            ]))),
        ]))),
    ] };
}

impl Shaped for UpdateFeaturesRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("timeoutMs", 0..=2, Fixed(4)),
        field("FeatureUpdates", 0..=2, Array(&structs::<update_features_request::FeatureUpdateKey>(&[
            field("Feature", 0..=2, Text),
            field("MaxVersionLevel", 0..=2, Fixed(2)),
            field("AllowDowngrade", 0..=0, Fixed(1)),
            field("UpgradeType", 1..=2, Fixed(1)),
        ]))),
        field("ValidateOnly", 1..=2, Fixed(1)),
    ] };
}

impl Shaped for DescribeClusterRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("IncludeClusterAuthorizedOperations", 0..=2, Fixed(1)),
        field("EndpointType", 1..=2, Fixed(1)),
        field("IncludeFencedBrokers", 2..=2, Fixed(1)),
    ] };
}

impl Shaped for DescribeProducersRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("Topics", 0..=0, Array(&structs::<describe_producers_request::TopicRequest>(&[
            field("Name", 0..=0, Text),
            field("PartitionIndexes", 0..=0, Array(&Fixed(4))),
        ]))),
    ] };
}

impl Shaped for UnregisterBrokerRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("BrokerId", 0..=0, Fixed(4)),
    ] };
}

impl Shaped for DescribeTransactionsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("TransactionalIds", 0..=0, Array(&Text)),
    ] };
}

impl Shaped for ListTransactionsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("StateFilters", 0..=2, Array(&Text)),
        field("ProducerIdFilters", 0..=2, Array(&Fixed(8))),
        field("DurationFilter", 1..=2, Fixed(8)),
        field("TransactionalIdPattern", 2..=2, Text),
    ] };
}

impl Shaped for ConsumerGroupHeartbeatRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("GroupId", 0..=1, Text),
        field("MemberId", 0..=1, Text),
        field("MemberEpoch", 0..=1, Fixed(4)),
        field("InstanceId", 0..=1, Text),
        field("RackId", 0..=1, Text),
        field("RebalanceTimeoutMs", 0..=1, Fixed(4)),
        field("SubscribedTopicNames", 0..=1, Array(&Text)),
        field("SubscribedTopicRegex", 1..=1, Text),
        field("ServerAssignor", 0..=1, Text),
        field("TopicPartitions", 0..=1, Array(&structs::<consumer_group_heartbeat_request::TopicPartitions>(&[
            field("TopicId", 0..=1, Fixed(16)),
            field("Partitions", 0..=1, Array(&Fixed(4))),
        ]))),
    ] };
}

impl Shaped for ConsumerGroupDescribeRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("GroupIds", 0..=1, Array(&Text)),
        field("IncludeAuthorizedOperations", 0..=1, Fixed(1)),
    ] };
}

impl Shaped for ListConfigResourcesRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("ResourceTypes", 1..=1, Array(&Fixed(1))),
    ] };
}

impl Shaped for DescribeTopicPartitionsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("Topics", 0..=0, Array(&structs::<describe_topic_partitions_request::TopicRequest>(&[
            field("Name", 0..=0, Text),
        ]))),
        field("ResponsePartitionLimit", 0..=0, Fixed(4)),
        field("Cursor", 0..=0, NullableStruct(&[
            field("TopicName", 0..=0, Text),
            field("PartitionIndex", 0..=0, Fixed(4)),
        ])),
    ] };
}

impl Shaped for ShareGroupHeartbeatRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("GroupId", 1..=1, Text),
        field("MemberId", 1..=1, Text),
        field("MemberEpoch", 1..=1, Fixed(4)),
        field("RackId", 1..=1, Text),
        field("SubscribedTopicNames", 1..=1, Array(&Text)),
    ] };
}

impl Shaped for ShareGroupDescribeRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("GroupIds", 1..=1, Array(&Text)),
        field("IncludeAuthorizedOperations", 1..=1, Fixed(1)),
    ] };
}

impl Shaped for ShareFetchRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("GroupId", 1..=2, Text),
        field("MemberId", 1..=2, Text),
        field("ShareSessionEpoch", 1..=2, Fixed(4)),
        field("MaxWaitMs", 1..=2, Fixed(4)),
        field("MinBytes", 1..=2, Fixed(4)),
        field("MaxBytes", 1..=2, Fixed(4)),
        field("MaxRecords", 1..=2, Fixed(4)),
        field("BatchSize", 1..=2, Fixed(4)),
        field("ShareAcquireMode", 2..=2, Fixed(1)),
        field("IsRenewAck", 2..=2, Fixed(1)),
        field("Topics", 1..=2, Array(&structs::<share_fetch_request::FetchTopic>(&[
            field("TopicId", 1..=2, Fixed(16)),
            field("Partitions", 1..=2, Array(&structs::<share_fetch_request::FetchPartition>(&[
                field("PartitionIndex", 1..=2, Fixed(4)),
                field("AcknowledgementBatches", 1..=2, Array(&structs::<share_fetch_request::AcknowledgementBatch>(&[
                    field("FirstOffset", 1..=2, Fixed(8)),
                    field("LastOffset", 1..=2, Fixed(8)),
                    field("AcknowledgeTypes", 1..=2, Array(&Fixed(1))),
                ]))),
            ]))),
        ]))),
        field("ForgottenTopicsData", 1..=2, Array(&structs::<share_fetch_request::ForgottenTopic>(&[
            field("TopicId", 1..=2, Fixed(16)),
            field("Partitions", 1..=2, Array(&Fixed(4))),
        ]))),
    ] };
}

impl Shaped for ShareAcknowledgeRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("GroupId", 1..=2, Text),
        field("MemberId", 1..=2, Text),
        field("ShareSessionEpoch", 1..=2, Fixed(4)),
        field("IsRenewAck", 2..=2, Fixed(1)),
        field("Topics", 1..=2, Array(&structs::<share_acknowledge_request::AcknowledgeTopic>(&[
            field("TopicId", 1..=2, Fixed(16)),
            field("Partitions", 1..=2, Array(&structs::<share_acknowledge_request::AcknowledgePartition>(&[
                field("PartitionIndex", 1..=2, Fixed(4)),
                field("AcknowledgementBatches", 1..=2, Array(&structs::<share_acknowledge_request::AcknowledgementBatch>(&[
                    field("FirstOffset", 1..=2, Fixed(8)),
                    field("LastOffset", 1..=2, Fixed(8)),
                    field("AcknowledgeTypes", 1..=2, Array(&Fixed(1))),
                ]))),
            ]))),
        ]))),
    ] };
}

impl Shaped for AddRaftVoterRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("ClusterId", 0..=0, Text),
        field("TimeoutMs", 0..=0, Fixed(4)),
        field("VoterId", 0..=0, Fixed(4)),
        field("VoterDirectoryId", 0..=0, Fixed(16)),
        field("Listeners", 0..=0, Array(&structs::<add_raft_voter_request::Listener>(&[
            field("Name", 0..=0, Text),
            field("Host", 0..=0, Text),
            field("Port", 0..=0, Fixed(2)),
        ]))),
    ] };
}

impl Shaped for RemoveRaftVoterRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("ClusterId", 0..=0, Text),
        field("VoterId", 0..=0, Fixed(4)),
        field("VoterDirectoryId", 0..=0, Fixed(16)),
    ] };
}

impl Shaped for DescribeShareGroupOffsetsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("Groups", 0..=1, Array(&structs::<describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup>(&[
            field("GroupId", 0..=1, Text),
            field("Topics", 0..=1, Array(&structs::<describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestTopic>(&[
                field("TopicName", 0..=1, Text),
                field("Partitions", 0..=1, Array(&Fixed(4))),
            ]))),
        ]))),
    ] };
}

impl Shaped for AlterShareGroupOffsetsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("GroupId", 0..=0, Text),
        field("Topics", 0..=0, Array(&structs::<alter_share_group_offsets_request::AlterShareGroupOffsetsRequestTopic>(&[
            field("TopicName", 0..=0, Text),
            field("Partitions", 0..=0, Array(&structs::<alter_share_group_offsets_request::AlterShareGroupOffsetsRequestPartition>(&[
                field("PartitionIndex", 0..=0, Fixed(4)),
                field("StartOffset", 0..=0, Fixed(8)),
            ]))),
        ]))),
    ] };
}

impl Shaped for DeleteShareGroupOffsetsRequest {
    const SHAPE: Shape = Shape { flexible_since: Some(0), fields: &[
        field("GroupId", 0..=0, Text),
        field("Topics", 0..=0, Array(&structs::<delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic>(&[
            field("TopicName", 0..=0, Text),
        ]))),
    ] };
}
