//! Exercises of the APIs that describe and change the cluster.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::describe_log_dirs_request::DescribableLogDirTopic;
use kafka_protocol::messages::describe_topic_partitions_request::TopicRequest;
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::update_features_request::FeatureUpdateKey;
use kafka_protocol::messages::*;

use crate::client::Change::Set;
use crate::client::*;
use crate::fixture::{CLUSTER_ID, NODE_ID};

pub(super) fn api_versions_lists_the_same_apis(client: &mut Client, version: i16) {
    let newest = client.call(&api_versions_request());

    assert_eq!(client.call_at(version, &api_versions_request()).api_keys, newest.api_keys);
}

pub(super) fn metadata_names_the_leader(client: &mut Client, version: i16) {
    let topic = client.new_topic(1, &[]);

    let response = client.call_at(version, &metadata_request(&topic.name));
    let refused = client.call_at(version, &metadata_request("not legal"));

    assert_eq!(only(response.brokers).node_id, NODE_ID);
    assert_eq!(only(only(response.topics).partitions).leader_id, NODE_ID);
    assert_eq!(outcome(only(refused.topics).error_code), Err(InvalidTopicException));
}

pub(super) fn describe_cluster_names_this_node(client: &mut Client, version: i16) {
    let cluster = client.call_at(version, &DescribeClusterRequest::default());

    assert_eq!((cluster.cluster_id.as_str(), only(cluster.brokers).broker_id.0), (CLUSTER_ID, NODE_ID));
}

pub(super) fn describe_topic_partitions_names_the_leader(client: &mut Client, version: i16) {
    let wanted = TopicRequest::default().with_name(client.new_topic(1, &[]).name);

    let response =
        client.call_at(version, &DescribeTopicPartitionsRequest::default().with_topics(vec![wanted]));

    assert_eq!(only(only(response.topics).partitions).leader_id, NODE_ID);
}

pub(super) fn create_topics_creates(client: &mut Client, version: i16) {
    let name = unique_name("topic");
    let request = CreateTopicsRequest::default()
        .with_topics(vec![creatable(&name, 2, &[])])
        .with_timeout_ms(TIMEOUT_MS);
    let mut create = || outcome(only(client.call_at(version, &request).topics).error_code);

    assert_eq!(create(), Ok(()));
    assert_eq!(create(), Err(TopicAlreadyExists));

    client.let_kafka_catch_up();
    assert_eq!(client.describe_topic(&name).unwrap().partitions.len(), 2);
}

pub(super) fn delete_topics_deletes(client: &mut Client, version: i16) {
    let name = client.new_topic(1, &[]).name;
    let mut request = DeleteTopicsRequest::default().with_timeout_ms(TIMEOUT_MS);
    if version < 6 {
        request.topic_names.push(name);
    } else {
        request.topics.push(DeleteTopicState::default().with_name(Some(name)));
    }
    let mut delete = || outcome(only(client.call_at(version, &request).responses).error_code);

    assert_eq!(delete(), Ok(()));
    assert_eq!(delete(), Err(UnknownTopicOrPartition));
}

pub(super) fn create_partitions_adds(client: &mut Client, version: i16) {
    let request = client.new_topic(1, &[]).growth_request(2);
    let mut grow = || outcome(only(client.call_at(version, &request).results).error_code);

    assert_eq!(grow(), Ok(()));
    assert_eq!(grow(), Err(InvalidPartitions));
}

pub(super) fn describe_configs_shows_an_override(client: &mut Client, version: i16) {
    let topic = Resource::topic(&client.new_topic(1, &[("retention.ms", "1234567")]));

    let settings = only(client.call_at(version, &topic.describe_request()).results).configs;

    let own = only(settings.iter().filter(|setting| setting.config_source == source::TOPIC));
    assert_eq!((own.name.as_str(), own.value.as_deref()), ("retention.ms", Some("1234567")));
}

pub(super) fn alter_configs_alters(client: &mut Client, version: i16) {
    let topic = client.new_topic(1, &[]);
    let mut alter = |value| {
        let request = Resource::topic(&topic).replace_request(&[("retention.ms", value)]);
        outcome(only(client.call_at(version, &request).responses).error_code)
    };

    assert_eq!(alter("1234567"), Ok(()));
    assert_eq!(alter("soon"), Err(InvalidConfig));

    client.let_kafka_catch_up();
    assert_eq!(client.overrides(&topic), ["retention.ms=1234567"]);
}

pub(super) fn incremental_alter_configs_alters(client: &mut Client, version: i16) {
    let topic = client.new_topic(1, &[]);
    let mut alter = |value| {
        let request = Resource::topic(&topic).alter_request(&[Set("retention.ms", value)]);
        outcome(only(client.call_at(version, &request).responses).error_code)
    };

    assert_eq!(alter("1234567"), Ok(()));
    assert_eq!(alter("soon"), Err(InvalidConfig));

    client.let_kafka_catch_up();
    assert_eq!(client.overrides(&topic), ["retention.ms=1234567"]);
}

pub(super) fn list_config_resources_lists(client: &mut Client, version: i16) {
    let name = client.new_topic(1, &[]).name.0;

    let response = client.call_at(version, &ListConfigResourcesRequest::default());

    assert_eq!(outcome(response.error_code), Ok(()));
    // Version 0 lists only subscriptions to client metrics.
    assert_eq!(response.config_resources.iter().any(|resource| resource.resource_name == name), version > 0);
}

pub(super) fn alter_replica_log_dirs_refuses_an_unknown_directory(client: &mut Client, version: i16) {
    let request = client.new_partition(&[]).move_request("/unknown".as_ref());

    let response = client.call_at(version, &request);

    assert_eq!(outcome(only(only(response.results).partitions).error_code), Err(LogDirNotFound));
}

pub(super) fn describe_log_dirs_finds_a_partition(client: &mut Client, version: i16) {
    let name = client.new_topic(1, &[]).name;
    let wanted = DescribableLogDirTopic::default().with_topic(name.clone()).with_partitions(vec![0]);

    let response =
        client.call_at(version, &DescribeLogDirsRequest::default().with_topics(Some(vec![wanted])));

    assert_eq!(only(only(response.results).topics).name, name);
}

pub(super) fn list_partition_reassignments_finds_none(client: &mut Client, version: i16) {
    let response = client.call_at(version, &ListPartitionReassignmentsRequest::default());

    assert_eq!((outcome(response.error_code), response.topics.len()), (Ok(()), 0));
}

pub(super) fn alter_partition_reassignments_checks_the_brokers(client: &mut Client, version: i16) {
    let name = client.new_topic(1, &[]).name;
    let mut move_to = |brokers: &[i32]| {
        let response = client.call_at(version, &reassignment_request(&name, 0, Some(brokers)));
        outcome(only(only(response.responses).partitions).error_code)
    };

    assert_eq!(move_to(&[NODE_ID]), Ok(()));
    assert_eq!(move_to(&[NODE_ID + 1]), Err(InvalidReplicaAssignment));
}

pub(super) fn elect_leaders_finds_the_preferred_one_leading(client: &mut Client, version: i16) {
    let wanted =
        TopicPartitions::default().with_topic(client.new_topic(1, &[]).name).with_partitions(vec![0]);

    let response =
        client.call_at(version, &ElectLeadersRequest::default().with_topic_partitions(Some(vec![wanted])));

    let result = only(only(response.replica_election_results).partition_result);
    assert_eq!(outcome(result.error_code), Err(ElectionNotNeeded));
}

pub(super) fn unregister_broker_refuses_an_unknown_one(client: &mut Client, version: i16) {
    let response = client.call_at(version, &UnregisterBrokerRequest::default().with_broker_id(99.into()));

    assert_eq!(outcome(response.error_code), Err(BrokerIdNotRegistered));
}

pub(super) fn update_features_takes_only_a_supported_level(client: &mut Client, version: i16) {
    let mut set = |level| {
        let update =
            FeatureUpdateKey::default().with_feature(text("metadata.version")).with_max_version_level(level);
        let request = UpdateFeaturesRequest::default().with_feature_updates(vec![update]);
        outcome(client.call_at(version, &request).error_code)
    };

    assert_eq!(set(30), Ok(()));
    assert_eq!(set(999), Err(InvalidUpdateVersion));
}
