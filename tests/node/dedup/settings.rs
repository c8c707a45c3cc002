//! Turning de-duplication on and off, and the settings that do not go with it.

use kafka_protocol::ResponseError::InvalidConfig;

use super::*;
use crate::client::Change::{Delete, Set};
use crate::fixture::{Node, skip_on_kafka, wait_until};

const CONFLICTS: [(&str, &str, &str); 6] = [
    ("cleanup.policy", "compact", "would be compacted"),
    ("cleanup.policy", "compact,delete", "would be compacted"),
    ("retention.ms", "599999", "retained for 599999 ms, less than its window of 600000 ms"),
    ("ottla.dedup.window.ms", "604800001", "retained for 604800000 ms"),
    ("errors.deadletterqueue.group.enable", "true", "would take dead letters"),
    ("ottla.dedup.id", "header:", "Use key or header:NAME"),
];

#[test]
fn a_conflict_is_refused_with_its_reason_whichever_setting_comes_first() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut client = Node::shared().client();
    let deduplicated = Resource::topic(&client.new_topic(1, &[BY_KEY, ("retention.bytes", "1")]));
    for (name, value, reason) in CONFLICTS {
        let created = client.ask_to_create(creatable(&unique_name("topic"), 1, &[BY_KEY, (name, value)]));
        assert_eq!(outcome(created.error_code), Err(InvalidConfig), "{name}");
        assert!(created.error_message.as_ref().unwrap().contains(reason), "{created:?}");
        assert_eq!(client.alter(&deduplicated, &[Set(name, value)]), Err(InvalidConfig), "{name}");
    }
    let compacted = Resource::topic(&client.new_topic(1, &[("cleanup.policy", "compact")]));
    assert_eq!(client.alter(&compacted, &[Set(BY_KEY.0, BY_KEY.1)]), Err(InvalidConfig));
    client.alter(&compacted, &[Set(BY_KEY.0, BY_KEY.1), Delete("cleanup.policy")]).unwrap();
}

#[test]
fn a_brokers_defaults_count_and_cannot_be_changed_into_a_conflict() {
    skip_on_kafka!("Kafka has no de-duplication");
    let node = Node::running(&[("log.retention.minutes", "5")]);
    let mut client = node.client();
    assert_eq!(client.create_topic(creatable("short", 1, &[BY_KEY])).err(), Some(InvalidConfig));
    client.new_topic(1, &[BY_KEY, ("ottla.dedup.window.ms", "300000")]);

    for brokers in [Resource::cluster(), Resource::broker()] {
        assert_eq!(client.alter(&brokers, &[Set("log.retention.ms", "299999")]), Err(InvalidConfig));
        assert_eq!(client.alter(&brokers, &[Set("log.cleanup.policy", "compact")]), Err(InvalidConfig));
        client.alter(&brokers, &[Set("log.retention.ms", "300000")]).unwrap();
    }
}

#[test]
fn a_kill_after_it_is_turned_off_brings_back_no_sequence_from_before() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut node = Node::running(&[]);
    let mut client = node.client();
    let (partition, producer) = (client.new_partition(&[]), client.new_producer());
    let topic = Resource::topic(&partition.topic);
    client.produce(&partition, &events("a").sent_by(producer, 0)).unwrap();
    client.alter(&topic, &[Set(BY_KEY.0, BY_KEY.1)]).unwrap();
    client.produce(&partition, &events("b").sent_by(producer, 1)).unwrap();
    client.alter(&topic, &[Delete(BY_KEY.0)]).unwrap();
    wait_until("the snapshot", || !node.files(&partition, "state").is_empty());

    node.kill_and_restart();

    assert_eq!(node.client().produce(&partition, &events("c").sent_by(producer, 2)), Ok(2));
}

#[test]
fn one_producer_writes_on_while_it_is_turned_on_and_off() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut client = Node::shared().client();
    let (partition, producer) = (client.new_partition(&[]), client.new_producer());
    let topic = Resource::topic(&partition.topic);
    client.produce(&partition, &events("a a").sent_by(producer, 0)).unwrap();

    client.alter(&topic, &[Set(BY_KEY.0, BY_KEY.1)]).unwrap();
    assert_eq!(client.produce(&partition, &events("a b").sent_by(producer, 2)), Ok(-1));
    client.alter(&topic, &[Delete(BY_KEY.0)]).unwrap();
    assert_eq!(client.produce(&partition, &events("b c").sent_by(producer, 4)), Ok(3));
    client.alter(&topic, &[Set(BY_KEY.0, BY_KEY.1)]).unwrap();
    assert_eq!(client.produce(&partition, &events("c d").sent_by(producer, 6)), Ok(-1));

    assert_eq!(read(&mut client, &partition), "a a b b c d");
}
