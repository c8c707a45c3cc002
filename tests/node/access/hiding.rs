//! A caller learns nothing of a topic that it may not describe, and reads nothing once it may not.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    DeleteTopicsRequest, DescribeTopicPartitionsRequest, FetchRequest, MetadataRequest,
};

use crate::client::May::*;
use crate::client::*;
use crate::fixture::{Guarded, skip_on_kafka, wait_until};

#[test]
fn listings_leave_it_out() {
    let guarded = Guarded::shared();
    let mut admin = guarded.admin();
    let (shown, hidden, group) = (admin.new_topic(2, &[]), admin.new_topic(1, &[]), admin.new_group());
    [&shown, &hidden].iter().for_each(|topic| admin.commit(&group, &topic.partition(0), 7).unwrap());
    let mut client = guarded.client_who(&[(Describe, On::Topic(&shown.name)), (Describe, On::Group(&group))]);

    let all = client.call(&MetadataRequest::default().with_topics(None));
    let page = client.call(&DescribeTopicPartitionsRequest::default().with_response_partition_limit(2));

    assert_eq!(only(all.topics).name.as_ref(), Some(&shown.name));
    assert_eq!((only(page.topics).name.as_ref(), page.next_cursor), (Some(&shown.name), None));
    assert_eq!(client.all_committed(&group), Ok(vec![(shown.partition(0).to_string(), 7)]));
}

#[test]
fn by_name_it_is_answered_like_one_that_does_not_exist() {
    let guarded = Guarded::shared();
    let (hidden, mut client) = (guarded.admin().new_topic(1, &[]), guarded.client_who(&[]));

    for topic in [hidden, Topic::missing(), Topic { name: text("not legal"), ..Topic::missing() }] {
        let partition = topic.partition(5);
        let described = only(client.call(&metadata_request(&topic.name)).topics);
        let outcomes = [
            outcome(described.error_code),
            client
                .call_at(12, &produce_request(&partition, &Batch::of(&["a"])).with_acks(9))
                .base_offset()
                .map(drop),
            client.call_at(12, &fetch_request(&[(&partition, 0)])).batches().map(drop),
            client.list_offset(&partition, LATEST).map(drop),
            client.delete_records(&partition, 0).map(drop),
            client.settings(&Resource::topic(&topic)).map(drop),
            client.create_topic(creatable(&topic.name, -7, &[])).map(drop),
            client.grow_topic(&topic, 0),
            client.delete_topic(&topic),
        ];
        assert_eq!(outcomes, [Err(TopicAuthorizationFailed); 9], "{topic:?}");
        assert!(described.topic_id.is_nil() && described.partitions.is_empty());
    }
}

#[test]
fn its_id_does_not_give_away_its_name() {
    let guarded = Guarded::shared();
    let topic = guarded.admin().new_topic(1, &[]);
    let by_id = MetadataRequestTopic::default().with_name(None).with_topic_id(topic.id);
    let delete = DeleteTopicsRequest::default()
        .with_topics(vec![DeleteTopicState::default().with_topic_id(topic.id)])
        .with_timeout_ms(TIMEOUT_MS);
    let mut stranger = guarded.client_who(&[]);

    let described = only(stranger.call(&MetadataRequest::default().with_topics(Some(vec![by_id]))).topics);
    let deleted = only(stranger.call(&delete).responses);
    let by_reader = only(guarded.client_who(&[(Read, On::Topic(&topic.name))]).call(&delete).responses);

    assert_eq!((outcome(described.error_code), described.name), (Err(TopicAuthorizationFailed), None));
    assert_eq!((outcome(deleted.error_code), deleted.name), (Err(TopicAuthorizationFailed), None));
    assert_eq!(
        (outcome(by_reader.error_code), by_reader.name),
        (Err(TopicAuthorizationFailed), Some(topic.name))
    );
}

#[test]
fn asking_after_a_topic_creates_it_only_for_one_who_may() {
    let guarded = Guarded::shared();
    let name = unique_name("topic");
    let ask = |permissions: &[(May, On)]| {
        outcome(only(guarded.client_who(permissions).call(&metadata_request(&name)).topics).error_code)
    };

    assert_eq!(ask(&[(Write, On::Topic(&name))]), Err(TopicAuthorizationFailed));
    assert_eq!(ask(&[(Create, On::Cluster)]), Err(TopicAuthorizationFailed), "it may not describe it");
    guarded.admin().let_kafka_catch_up();
    assert_eq!(guarded.admin().describe_topic(&name).map(drop), Err(UnknownTopicOrPartition));

    assert_ne!(ask(&[(Write, On::Topic(&name)), (Create, On::Topic(&name))]), Err(TopicAuthorizationFailed));
    wait_until("the topic", || guarded.admin().describe_topic(&name).is_ok());
}

#[test]
fn its_creator_sees_its_settings_only_with_that_permission() {
    let name = unique_name("topic");

    let created =
        Guarded::shared().client_who(&[(Create, On::Topic(&name))]).ask_to_create(creatable(&name, 1, &[]));

    assert_eq!(outcome(created.error_code), Ok(()));
    assert_eq!(outcome(created.topic_config_error_code), Err(TopicAuthorizationFailed));
    assert_eq!((created.num_partitions, created.configs.unwrap_or_default()), (-1, vec![]));
}

#[test]
fn a_collision_does_not_name_it() {
    skip_on_kafka!("Kafka names it");
    let (guarded, stem) = (Guarded::shared(), unique_name("topic"));
    let (hidden, wanted) = (format!("{stem}.a"), format!("{stem}_a"));
    guarded.admin().create_topic(creatable(&hidden, 1, &[])).unwrap();

    let refused =
        guarded.client_who(&[(Create, On::Topic(&wanted))]).ask_to_create(creatable(&wanted, 1, &[]));

    assert_eq!(outcome(refused.error_code), Err(InvalidTopicException));
    assert!(!refused.error_message.unwrap().contains(&hidden));
}

#[test]
fn a_fetch_session_notices_that_a_permission_has_gone_and_come_back() {
    let guarded = Guarded::shared();
    let (mut admin, partition) = (guarded.admin(), guarded.admin().new_partition(&[]));
    let user = guarded.new_user(&[(Read, On::Topic(&partition.topic.name))]);
    let mut client = guarded.client_of(&user);
    let id = client.call(&fetch_request(&[(&partition, 0)]).with_session_epoch(0)).session_id;
    let mut fetch =
        |epoch| client.call(&FetchRequest::default().with_session_id(id).with_session_epoch(epoch));
    assert!(fetch(1).partitions().is_empty());

    admin.delete_acls(acls_of(&user));
    assert_eq!(fetch(2).batches(), Err(TopicAuthorizationFailed), "though the partition has no news");
    admin.write(&partition, &["a"]);
    assert_eq!(fetch(3).batches(), Err(TopicAuthorizationFailed));

    admin.create_acls(&[allow(&user, Read, On::Topic(&partition.topic.name))]);
    assert_eq!(fetch(4).values(), ["a"]);
}

#[test]
fn a_waiting_fetch_gets_no_record_that_came_after_its_permission_went() {
    skip_on_kafka!("Kafka checks only when the fetch arrives");
    let guarded = Guarded::shared();
    let (mut admin, partition) = (guarded.admin(), guarded.admin().new_partition(&[]));
    let user = guarded.new_user(&[(Read, On::Topic(&partition.topic.name))]);
    let mut client = guarded.client_of(&user);
    let waiting = client.send(&long_poll(&[(&partition, 0)]));
    assert!(client.is_kept_waiting());

    admin.delete_acls(acls_of(&user));
    admin.write(&partition, &["a"]);

    assert_eq!(client.receive(waiting).batches(), Err(TopicAuthorizationFailed));
}

#[test]
fn another_user_can_neither_use_a_fetch_session_nor_close_it() {
    skip_on_kafka!("Kafka's sessions have no owner");
    let guarded = Guarded::shared();
    let partition = guarded.admin().new_partition(&[]);
    let (owner, mut other) =
        (guarded.new_user(&[(Read, On::Topic(&partition.topic.name))]), guarded.client_who(&[]));
    let id =
        guarded.client_of(&owner).call(&fetch_request(&[(&partition, 0)]).with_session_epoch(0)).session_id;
    let at_epoch = |epoch| FetchRequest::default().with_session_id(id).with_session_epoch(epoch);

    assert_eq!(outcome(other.call(&at_epoch(1)).error_code), Err(FetchSessionIdNotFound));
    other.call(&at_epoch(-1));

    assert_eq!(guarded.client_of(&owner).call(&at_epoch(1)).session_id, id);
}
