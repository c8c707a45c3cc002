//! Every advertised version of every API does its job, and can report an error.

mod access;
mod admin;
mod assigned_groups;
mod groups;
mod queues;
mod quorum;
mod records;
mod sasl;
mod transactions;

use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Message, Request};

use super::{advertised, old};
use crate::client::{Client, api_versions_request};
use crate::fixture::{Node, is_kafka, skip_on_kafka};

/// Makes one test of each exercise, and the list of the APIs that have one.
macro_rules! sweep {
    ($($request:ty => $module:ident::$exercise:ident,)*) => {
        const SWEPT: &[i16] = &[$(<$request>::KEY),*];
        $(
            #[test]
            fn $exercise() {
                in_every_version::<$request>($module::$exercise);
            }
        )*
    };
}

sweep! {
    ProduceRequest => records::produce_appends,
    FetchRequest => records::fetch_reads,
    ListOffsetsRequest => records::list_offsets_finds_a_time,
    DeleteRecordsRequest => records::delete_records_moves_the_start,
    InitProducerIdRequest => records::init_producer_id_gives_a_usable_id,
    DescribeProducersRequest => records::describe_producers_shows_the_last_sequence,
    OffsetForLeaderEpochRequest => records::offset_for_leader_epoch_finds_the_end,
    FindCoordinatorRequest => groups::find_coordinator_names_this_node,
    JoinGroupRequest => groups::join_group_admits,
    SyncGroupRequest => groups::sync_group_assigns,
    HeartbeatRequest => groups::heartbeat_checks_the_generation,
    LeaveGroupRequest => groups::leave_group_removes,
    DescribeGroupsRequest => groups::describe_groups_shows_the_members,
    ListGroupsRequest => groups::list_groups_lists,
    DeleteGroupsRequest => groups::delete_groups_deletes,
    OffsetCommitRequest => groups::offset_commit_commits,
    OffsetFetchRequest => groups::offset_fetch_finds_the_commit,
    OffsetDeleteRequest => groups::offset_delete_deletes,
    ConsumerGroupHeartbeatRequest => assigned_groups::consumer_group_heartbeat_assigns,
    ConsumerGroupDescribeRequest => assigned_groups::consumer_group_describe_shows_the_members,
    ShareGroupHeartbeatRequest => assigned_groups::share_group_heartbeat_assigns,
    ShareGroupDescribeRequest => assigned_groups::share_group_describe_shows_the_members,
    AddPartitionsToTxnRequest => transactions::add_partitions_to_txn_lets_the_producer_write,
    AddOffsetsToTxnRequest => transactions::add_offsets_to_txn_adds_the_groups_partition,
    EndTxnRequest => transactions::end_txn_commits,
    TxnOffsetCommitRequest => transactions::txn_offset_commit_commits_with_the_transaction,
    WriteTxnMarkersRequest => transactions::write_txn_markers_aborts,
    DescribeTransactionsRequest => transactions::describe_transactions_shows_the_partitions,
    ListTransactionsRequest => transactions::list_transactions_filters,
    ShareFetchRequest => queues::share_fetch_acquires,
    ShareAcknowledgeRequest => queues::share_acknowledge_settles,
    DescribeShareGroupOffsetsRequest => queues::describe_share_group_offsets_finds_the_start,
    AlterShareGroupOffsetsRequest => queues::alter_share_group_offsets_moves_the_start,
    DeleteShareGroupOffsetsRequest => queues::delete_share_group_offsets_deletes,
    DescribeQuorumRequest => quorum::describe_quorum_names_the_leader,
    AddRaftVoterRequest => quorum::add_raft_voter_knows_the_voters,
    RemoveRaftVoterRequest => quorum::remove_raft_voter_knows_the_voters,
    DescribeAclsRequest => access::describe_acls_finds_one,
    CreateAclsRequest => access::create_acls_creates,
    DeleteAclsRequest => access::delete_acls_tells_what_it_deleted,
    DescribeClientQuotasRequest => access::describe_client_quotas_finds_one,
    AlterClientQuotasRequest => access::alter_client_quotas_sets_one,
    SaslHandshakeRequest => sasl::sasl_handshake_knows_that_no_login_is_due,
    SaslAuthenticateRequest => sasl::sasl_authenticate_knows_that_no_login_is_due,
    DescribeUserScramCredentialsRequest => sasl::describe_user_scram_credentials_finds_a_user,
    AlterUserScramCredentialsRequest => sasl::alter_user_scram_credentials_sets_and_deletes,
    ApiVersionsRequest => admin::api_versions_lists_the_same_apis,
    MetadataRequest => admin::metadata_names_the_leader,
    DescribeClusterRequest => admin::describe_cluster_names_this_node,
    DescribeTopicPartitionsRequest => admin::describe_topic_partitions_names_the_leader,
    CreateTopicsRequest => admin::create_topics_creates,
    DeleteTopicsRequest => admin::delete_topics_deletes,
    CreatePartitionsRequest => admin::create_partitions_adds,
    DescribeConfigsRequest => admin::describe_configs_shows_an_override,
    AlterConfigsRequest => admin::alter_configs_alters,
    IncrementalAlterConfigsRequest => admin::incremental_alter_configs_alters,
    ListConfigResourcesRequest => admin::list_config_resources_lists,
    AlterReplicaLogDirsRequest => admin::alter_replica_log_dirs_refuses_an_unknown_directory,
    DescribeLogDirsRequest => admin::describe_log_dirs_finds_a_partition,
    ListPartitionReassignmentsRequest => admin::list_partition_reassignments_finds_none,
    AlterPartitionReassignmentsRequest => admin::alter_partition_reassignments_checks_the_brokers,
    ElectLeadersRequest => admin::elect_leaders_finds_the_preferred_one_leading,
    UnregisterBrokerRequest => admin::unregister_broker_refuses_an_unknown_one,
    UpdateFeaturesRequest => admin::update_features_takes_only_a_supported_level,
}

/// The exercises of these also speak one version more than the codec knows.
const AHEAD_OF_CODEC: [ApiKey; 3] =
    [ApiKey::ShareFetch, ApiKey::ShareAcknowledge, ApiKey::DescribeShareGroupOffsets];

/// The codec's versions are those that Kafka 4.1 serves, so all of them must be advertised.
fn in_every_version<R: Request>(exercise: fn(&mut Client, i16)) {
    let mut client = Node::shared().client();
    let api = ApiKey::try_from(R::KEY).unwrap();
    let (advertised, mut known) = (advertised(&mut client, api), <R as Message>::VERSIONS);
    // Its later versions are only for Kafka's brokers.
    if api == ApiKey::AddPartitionsToTxn {
        known.max = 3;
    }
    assert!(advertised.contains(&known.min) && advertised.contains(&known.max), "{advertised:?}");
    if !is_kafka() {
        assert_eq!(
            advertised,
            lowest_tested(api).unwrap_or(known.min)..=known.max + i16::from(AHEAD_OF_CODEC.contains(&api)),
            "some versions have no test"
        );
    }

    for version in known.min..=known.max {
        eprintln!("version {version}");
        exercise(&mut client, version);
    }
}

/// For the APIs whose lowest versions have tests of their own.
fn lowest_tested(api: ApiKey) -> Option<i16> {
    let mut lowest = old::LOWEST.into_iter().chain([(ApiKey::Produce, 0)]);
    lowest.find_map(|(found, version)| (found == api).then_some(version))
}

#[test]
fn no_other_api_is_advertised() {
    skip_on_kafka!("Kafka serves more APIs");

    let apis = Node::shared().client().call(&api_versions_request()).api_keys;

    let unswept: Vec<_> = apis.iter().filter(|api| !SWEPT.contains(&api.api_key)).collect();
    assert!(unswept.is_empty(), "{unswept:?}");
}
