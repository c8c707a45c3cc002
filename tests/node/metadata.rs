//! Describing the cluster and its topics, and creating a topic by asking for it.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::describe_topic_partitions_request::{Cursor, TopicRequest};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    DescribeClusterRequest, DescribeTopicPartitionsRequest, FindCoordinatorRequest, MetadataRequest,
};

use crate::client::*;
use crate::fixture::{CLUSTER_ID, NODE_ID, Node, Port, skip_on_kafka, wait_for};

fn listed_names(client: &mut Client, version: i16, topics: Option<Vec<MetadataRequestTopic>>) -> Vec<String> {
    let response = client.call_at(version, &MetadataRequest::default().with_topics(topics));
    response.topics.into_iter().map(|topic| topic.name.unwrap().to_string()).collect()
}

fn describe_partitions_request(topics: &[&Topic]) -> DescribeTopicPartitionsRequest {
    let topics = topics.iter().map(|topic| TopicRequest::default().with_name(topic.name.clone()));
    DescribeTopicPartitionsRequest::default().with_topics(topics.collect())
}

#[test]
fn the_cluster_is_this_node_and_has_its_id_verbatim() {
    let node = Node::shared();
    let port = i32::from(node.address().port());

    let metadata = node.client().call(&MetadataRequest::default());
    let cluster = node.client().call(&DescribeClusterRequest::default());

    assert_eq!((metadata.cluster_id.as_deref(), metadata.controller_id.0), (Some(CLUSTER_ID), NODE_ID));
    assert_eq!((cluster.cluster_id.as_str(), cluster.controller_id.0), (CLUSTER_ID, NODE_ID));
    let broker = only(metadata.brokers);
    assert_eq!(
        (broker.node_id.0, broker.host.as_str(), broker.port, broker.rack),
        (NODE_ID, "127.0.0.1", port, None)
    );
    let broker = only(cluster.brokers);
    assert_eq!((broker.broker_id.0, broker.host.as_str(), broker.port), (NODE_ID, "127.0.0.1", port));
}

#[test]
fn a_client_listener_does_not_describe_the_controllers() {
    let response = Node::shared().client().call(&DescribeClusterRequest::default().with_endpoint_type(2));

    assert_eq!(outcome(response.error_code), Err(MismatchedEndpointType));
}

#[test]
fn every_partition_is_led_by_its_one_replica() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(3, &[]);

    let mut described = client.describe_topic(&topic.name).unwrap();

    assert_eq!((described.topic_id, described.is_internal, described.partitions.len()), (topic.id, false, 3));
    described.partitions.sort_by_key(|partition| partition.partition_index);
    for (index, partition) in (0..).zip(described.partitions) {
        assert_eq!(
            (partition.partition_index, partition.error_code, partition.leader_id.0),
            (index, 0, NODE_ID)
        );
        assert_eq!(partition.replica_nodes, [NODE_ID]);
        assert_eq!(partition.isr_nodes, [NODE_ID]);
        assert!(partition.offline_replicas.is_empty());
    }
}

#[test]
fn an_empty_list_means_all_topics_in_version_0_and_none_later() {
    let mut client = Node::shared().client();
    let name = client.new_topic(1, &[]).name.to_string();

    assert!(listed_names(&mut client, 0, Some(vec![])).contains(&name));
    assert!(listed_names(&mut client, 1, Some(vec![])).is_empty());
    assert!(listed_names(&mut client, 1, None).contains(&name));
}

#[test]
fn a_topic_is_found_by_its_id() {
    let mut client = Node::shared().client();
    let topic = client.new_topic(1, &[]);
    let mut by_id = |id| {
        let wanted = MetadataRequestTopic::default().with_name(None).with_topic_id(id);
        let found = only(client.call(&MetadataRequest::default().with_topics(Some(vec![wanted]))).topics);
        (outcome(found.error_code), found.topic_id, found.name)
    };

    assert_eq!(by_id(topic.id), (Ok(()), topic.id, Some(topic.name)));
    assert_eq!(by_id(Topic::missing().id), (Err(UnknownTopicId), Topic::missing().id, None));
}

#[test]
fn asking_for_a_topic_creates_it_only_if_the_client_allows_that() {
    let mut client = Node::shared().client();
    let (forbidden, allowed) = (unique_name("auto"), unique_name("auto"));

    assert_eq!(client.describe_topic(&forbidden), Err(UnknownTopicOrPartition));
    client.call(&metadata_request(&allowed));

    assert_eq!(wait_for("the topic", || client.describe_topic(&allowed).ok()).partitions.len(), 1);
    assert_eq!(client.describe_topic(&forbidden), Err(UnknownTopicOrPartition));
}

#[test]
fn the_first_answer_for_an_auto_created_topic_has_its_leaders_for_every_client_that_asks() {
    skip_on_kafka!("Kafka's first answer is an error");
    let request = metadata_request(&unique_name("auto"));
    let mut clients: Vec<_> = (0..4).map(|_| Node::shared().client()).collect();

    let sent: Vec<_> = clients.iter_mut().map(|client| client.send(&request)).collect();

    for (client, pending) in clients.iter_mut().zip(sent) {
        let created = only(client.receive(pending).topics);
        assert_eq!(outcome(created.error_code), Ok(()));
        assert_eq!(only(created.partitions).leader_id, NODE_ID);
        client.write(&Topic { name: created.name.unwrap(), id: created.topic_id }.partition(0), &["a"]);
    }
}

#[test]
fn an_illegal_name_is_not_auto_created() {
    let response = Node::shared().client().call(&metadata_request("../escape"));

    assert_eq!(outcome(only(response.topics).error_code), Err(InvalidTopicException));
}

#[test]
fn the_offsets_topic_is_internal_and_compacted() {
    let mut client = Node::shared().client();
    client.new_group();

    let described = client.describe_topic("__consumer_offsets").unwrap();

    assert!(described.is_internal);
    let topic = Topic { name: described.name.unwrap(), id: described.topic_id };
    assert_eq!(client.setting(&Resource::topic(&topic), "cleanup.policy").0, "compact");
}

#[test]
fn partitions_are_described_in_pages_in_the_order_of_their_names() {
    let mut client = Node::shared().client();
    let (first, second) = (client.new_topic(3, &[]), client.new_topic(2, &[]));
    let mut request = describe_partitions_request(&[&second, &first]).with_response_partition_limit(2);
    let mut pages = Vec::new();

    loop {
        let response = client.call(&request);
        let page = response.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|partition| (topic.topic_id, partition.partition_index))
        });
        pages.push(page.collect::<Vec<_>>());
        let Some(next) = response.next_cursor else { break };
        request.cursor = Some(
            Cursor::default().with_topic_name(next.topic_name).with_partition_index(next.partition_index),
        );
    }

    let (a, b) = (first.id, second.id);
    assert_eq!(pages, [vec![(a, 0), (a, 1)], vec![(a, 2), (b, 0)], vec![(b, 1)]]);
}

#[test]
fn describing_the_partitions_of_an_unknown_topic_is_an_error() {
    let response = Node::shared().client().call(&describe_partitions_request(&[&Topic::missing()]));

    assert_eq!(outcome(only(response.topics).error_code), Err(UnknownTopicOrPartition));
}

#[test]
fn authorized_operations_are_listed_only_on_request() {
    const NOT_ASKED: i32 = i32::MIN;
    const READ_AND_WRITE: i32 = 1 << 3 | 1 << 4;
    let mut client = Node::shared().client();
    let request = metadata_request(&client.new_topic(1, &[]).name);

    assert_eq!(only(client.call(&request).topics).topic_authorized_operations, NOT_ASKED);
    let asked = only(client.call(&request.with_include_topic_authorized_operations(true)).topics);
    assert_eq!(asked.topic_authorized_operations & READ_AND_WRITE, READ_AND_WRITE);
}

#[test]
fn each_listener_names_its_own_advertised_address() {
    let (mut node, second) = (Node::unformatted(), Port::reserve());
    let (inside, controller) = (node.address(), node.controller_address());
    let others = format!("PLAINTEXT://{inside},CONTROLLER://{controller}");
    node.set(&[
        ("listeners", &format!("{others},OUTSIDE://{}", second.address())),
        ("advertised.listeners", &format!("{others},OUTSIDE://localhost:{}", second.address().port())),
        ("listener.security.protocol.map", "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,OUTSIDE:PLAINTEXT"),
        ("broker.rack", "east"),
    ]);
    node.format();
    node.start();

    for (address, host) in [(inside, "127.0.0.1"), (second.address(), "localhost")] {
        let mut client = Client::connect(address).unwrap();
        let find = FindCoordinatorRequest::default().with_coordinator_keys(vec![client.new_group().0]);
        let broker = only(client.call(&MetadataRequest::default()).brokers);
        let coordinator = only(client.call(&find).coordinators);

        assert_eq!((broker.host.as_str(), broker.port), (host, address.port().into()));
        assert_eq!(broker.rack.as_deref(), Some("east"));
        assert_eq!((coordinator.host, coordinator.port), (broker.host, broker.port));
    }
}
