//! Records that are given up go to a dead-letter topic first.

use kafka_protocol::ResponseError::*;

use super::*;
use crate::fixture::{AUTHORIZER, skip_on_kafka, wait_for};

pub(super) const TOPIC: &str = "errors.deadletterqueue.topic.name";
pub(super) const COPY: (&str, &str) = ("errors.deadletterqueue.copy.record.enable", "true");
const SOURCES: &str = "ottla.deadletterqueue.source.topics";
pub(super) const ENABLED: (&str, &str) = ("errors.deadletterqueue.group.enable", "true");

fn dead_letter_topic(client: &mut Client, settings: &[(&str, &str)]) -> Partition {
    client.create_topic(creatable(&unique_name("dlq.jobs"), 1, settings)).unwrap().partition(0)
}

pub(super) fn letters(client: &mut Client, partition: &Partition, count: usize) -> Vec<Record> {
    wait_for("dead letters", || Some(client.read_records(partition)).filter(|letters| letters.len() >= count))
}

fn headers(letter: &Record) -> Vec<String> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    letter
        .headers
        .iter()
        .map(|(key, value)| format!("{}={}", text(key), text(value.as_ref().unwrap())))
        .collect()
}

#[test]
fn a_letter_says_which_record_was_given_up_and_why() {
    skip_on_kafka!("Kafka 4.3 has no dead letters");
    let dead = dead_letter_topic(&mut Node::shared().client(), &[ENABLED]);
    let mut queue =
        Queue::on(Node::shared(), 3, &[(TOPIC, &dead.topic.name), ("share.delivery.count.limit", "2")]);
    let mut ann = queue.worker();
    ann.take(3);

    ann.say(&[(0, ACCEPT), (1, REJECT), (2, RELEASE)]).unwrap();
    assert_eq!(ann.take(3), [(2, 2)]);
    drop(ann);

    queue.client.wait_for_standing(&queue.group, 3, 0);
    let expected = |offset, deliveries, message| {
        [
            format!("__dlq.errors.topic={}", queue.partition.topic.name.as_str()),
            "__dlq.errors.partition=0".to_owned(),
            format!("__dlq.errors.offset={offset}"),
            format!("__dlq.errors.group={}", queue.group.as_str()),
            format!("__dlq.errors.delivery.count={deliveries}"),
            format!("__dlq.errors.message={message}"),
        ]
    };
    let letters = queue.client.read_records(&dead);
    assert_eq!(
        letters.iter().map(headers).collect::<Vec<_>>(),
        [
            expected(1, 1, "Offset rejected by client."),
            expected(2, 2, "Offset delivery count exceeded the threshold.")
        ]
    );
    assert!(letters.iter().all(|letter| letter.key.is_none() && letter.value.is_none()));
}

#[test]
fn key_and_value_are_copied_on_request_if_they_fit() {
    skip_on_kafka!("Kafka 4.3 has no dead letters");
    let dead = dead_letter_topic(&mut Node::shared().client(), &[ENABLED, ("max.message.bytes", "1000")]);
    let mut queue = Queue::on(Node::shared(), 0, &[(TOPIC, &dead.topic.name), COPY]);
    let values =
        ["first".to_owned(), "accepted".to_owned(), "large".repeat(200), "m".repeat(500), "n".repeat(500)];
    let mut batch = Batch::of(&values).compressed(Codec::Gzip);
    batch.records[0].key = Some("key".into());
    queue.client.produce(&queue.partition, &batch).unwrap();
    let mut ann = queue.worker();
    ann.take(5);

    ann.say(&[(0, REJECT), (1, ACCEPT), (2, REJECT), (3, REJECT), (4, REJECT)]).unwrap();

    let letters = letters(&mut queue.client, &dead, 4);
    let copied = |index: usize| Some(values[index].clone().into());
    assert_eq!(
        letters.iter().map(|it| it.value.clone()).collect::<Vec<_>>(),
        [copied(0), None, copied(3), copied(4)]
    );
    assert_eq!(letters[0].key, Some("key".into()));
}

#[test]
fn a_record_waits_for_its_letter_across_a_crash_and_is_not_delivered_again() {
    skip_on_kafka!("Kafka 4.3 has no dead letters");
    let mut node = Node::running(&[]);
    let dead = dead_letter_topic(&mut node.client(), &[]);
    let Queue { partition, group, .. } = Queue::on(&node, 2, &[(TOPIC, &dead.topic.name), COPY]);
    let mut ann = Worker::new(&node, &group, &partition);
    ann.take(1);
    ann.say(&[(0, REJECT)]).unwrap();
    node.wait_for_log("Set errors.deadletterqueue.group.enable=true");

    node.kill_and_restart();
    let (mut client, mut bob) = (node.client(), Worker::new(&node, &group, &partition));
    assert_eq!(bob.take(2), [(1, 1)]);
    bob.say(&[(1, ACCEPT)]).unwrap();
    assert_eq!((client.standing(&group), client.offsets(&dead)), (Ok(Some((0, 1))), 0..0));
    client.alter(&Resource::topic(&dead.topic), &[Change::Set(ENABLED.0, ENABLED.1)]).unwrap();

    client.wait_for_standing(&group, 2, 0);
    assert_eq!(client.read_values(&dead), ["job 0"]);
}

#[test]
fn the_topic_needs_the_prefix_and_is_created_where_the_brokers_allow() {
    skip_on_kafka!("Kafka 4.3 has no dead letters");
    let node = Node::running(&[
        ("errors.deadletterqueue.auto.create.topics.enable", "true"),
        ("errors.deadletterqueue.topic.name.prefix", "_"),
    ]);
    let mut queue = Queue::on(&node, 1, &[(TOPIC, "_failed"), COPY]);
    for name in ["failed", "__consumer_offsets", "_with space"] {
        assert_eq!(queue.client.set_up_queue(&queue.group, &[(TOPIC, name)]), Err(InvalidConfig), "{name}");
    }
    let mut ann = queue.worker();
    ann.take(1);

    ann.say(&[(0, REJECT)]).unwrap();

    queue.client.wait_for_standing(&queue.group, 1, 0);
    let dead = Topic { name: text("_failed"), id: queue.client.describe_topic("_failed").unwrap().topic_id };
    assert_eq!(queue.client.read_values(&dead.partition(0)), ["job 0"]);
}

#[test]
fn letters_are_written_only_with_the_rights_of_whoever_set_them_up() {
    skip_on_kafka!("Kafka 4.3 has no dead letters");
    let node = Node::running(&[
        AUTHORIZER,
        ("allow.everyone.if.no.acl.found", "true"),
        ("super.users", "User:root"),
    ]);
    let dead = dead_letter_topic(&mut node.client(), &[]);
    let mut queue = Queue::on(&node, 1, &[]);
    let no_writing = deny("ANONYMOUS", May::Write, On::Topic(&dead.topic.name));
    let no_reading = deny("ANONYMOUS", May::Read, On::Topic(&queue.partition.topic.name));
    let in_roots_name = [
        (TOPIC, dead.topic.name.as_str()),
        COPY,
        ("ottla.deadletterqueue.set.by", "User:root from 127.0.0.1"),
    ];

    queue.client.create_acls(std::slice::from_ref(&no_writing));
    assert_eq!(queue.client.set_up_queue(&queue.group, &in_roots_name), Err(TopicAuthorizationFailed));
    queue.client.delete_acls(exactly(&no_writing));
    queue.client.set_up_queue(&queue.group, &in_roots_name).unwrap();
    let mut ann = queue.worker();
    ann.take(1);
    ann.say(&[(0, REJECT)]).unwrap();

    queue.client.create_acls(std::slice::from_ref(&no_reading));
    queue.client.alter(&Resource::topic(&dead.topic), &[Change::Set(ENABLED.0, ENABLED.1)]).unwrap();
    node.wait_for_log(r#"("User:ANONYMOUS from 127.0.0.1") may not read"#);
    assert_eq!(queue.client.offsets(&dead), 0..0);
    queue.client.create_acls(std::slice::from_ref(&no_writing));
    queue.client.delete_acls(exactly(&no_reading));
    node.wait_for_log("may not write");
    assert_eq!(queue.client.standing(&queue.group), Ok(Some((0, 1))));

    queue.client.delete_acls(exactly(&no_writing));
    assert_eq!(only(letters(&mut queue.client, &dead, 1)).text(), "job 0");
}

#[test]
fn only_the_listed_topics_get_letters_and_never_the_letters_themselves() {
    skip_on_kafka!("Kafka 4.3 has no dead letters");
    let node = Node::running(&[]);
    let dead = dead_letter_topic(&mut node.client(), &[ENABLED]);
    let mut queue = Queue::on(&node, 2, &[(TOPIC, &dead.topic.name), COPY, (SOURCES, "another")]);
    let mut ann = queue.worker();
    ann.take(2);

    ann.say(&[(0, REJECT)]).unwrap();
    queue.client.wait_for_standing(&queue.group, 1, 1);
    let sources = format!("{},{}", queue.partition.topic.name.as_str(), dead.topic.name.as_str());
    queue.client.set_up_queue(&queue.group, &[(SOURCES, &sources)]).unwrap();
    ann.say(&[(1, REJECT)]).unwrap();
    assert_eq!(only(letters(&mut queue.client, &dead, 1)).text(), "job 1");

    let undertakers = queue.client.new_queue(&dead, &[(TOPIC, &dead.topic.name)]);
    let mut bob = Worker::new(&node, &undertakers, &dead);
    bob.take(1);
    bob.say(&[(0, REJECT)]).unwrap();
    queue.client.wait_for_standing(&undertakers, 1, 0);
    assert_eq!(queue.client.offsets(&dead), 0..1);
}
