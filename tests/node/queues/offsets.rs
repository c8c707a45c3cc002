//! Where a group starts, and how an operator moves it or makes it forget.

use kafka_protocol::ResponseError::*;

use super::*;
use crate::fixture::{skip_on_kafka, wait_until};

const HOUR_MS: i64 = 3_600_000;

#[test]
fn a_new_group_starts_where_its_setting_says() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.produce(&partition, &Batch::at_times(&[now_ms() - 5 * HOUR_MS, now_ms() - 3 * HOUR_MS])).unwrap();
    client.produce(&partition, &Batch::at_times(&[now_ms() - HOUR_MS])).unwrap();

    for (reset, start) in [("earliest", 0), ("by_duration:PT2H", 2), ("latest", 3)] {
        let group = client.new_group();
        client.set_up_queue(&group, &[("share.auto.offset.reset", reset)]).unwrap();
        ShareConsumer::new(Node::shared(), &group, &partition.topic).wait_for_partitions(1);
        let mut ann = Worker::new(Node::shared(), &group, &partition);
        let mut held = Held::new();
        for _ in 0..5 {
            held.extend(ann.try_take(9).unwrap());
        }
        if reset == "latest" {
            client.write(&partition, &["new"]);
        }

        assert_eq!(held.first().copied().unwrap_or_else(|| ann.take(1)[0]), (start, 1), "{reset}");
    }
}

#[test]
fn settings_outside_the_brokers_bounds_are_refused() {
    let mut client = Node::shared().client();
    let group = client.new_group();

    for setting in [
        ("share.auto.offset.reset", "by_duration:yesterday"),
        ("share.isolation.level", "serializable"),
        ("share.delivery.count.limit", "11"),
        ("share.record.lock.duration.ms", "1000"),
        ("share.partition.max.record.locks", "4001"),
    ] {
        assert_eq!(client.set_up_queue(&group, &[setting]), Err(InvalidConfig), "{setting:?}");
    }
}

#[test]
fn only_a_group_without_members_is_reset_or_deleted() {
    let mut queue = Queue::on(Node::shared(), 3, &[]);
    let mut ann = ShareConsumer::new(queue.node, &queue.group, &queue.partition.topic);
    ann.wait_for_partitions(1);

    assert_eq!(queue.client.reset_queue(&queue.group, &queue.partition, 2), Err(NonEmptyGroup));
    assert_eq!(queue.client.forget_topic(&queue.group, &queue.partition.topic), Err(NonEmptyGroup));
    assert_eq!(queue.client.delete_group(&queue.group), Err(NonEmptyGroup));
    assert_eq!(queue.client.standing(&queue.group), Ok(Some((0, 3))));
    ann.leave().unwrap();

    assert_eq!(queue.client.reset_queue(&queue.group, &queue.partition, 2), Ok(()));
    assert_eq!(queue.client.standing(&queue.group), Ok(Some((2, 1))));
    assert_eq!(queue.client.delete_group(&queue.group), Ok(()));
    assert_eq!(queue.client.standing(&queue.group), Ok(None));
}

#[test]
fn a_reset_of_more_partitions_than_one_step_takes_reaches_them_all() {
    const PARTITIONS: i32 = 130;
    let mut queue = Queue::on(Node::shared(), 0, &[]);
    let topic = queue.client.create_topic(creatable(&unique_name("wide"), PARTITIONS, &[])).unwrap();
    let mut request = reset_queue_request(&queue.group, &topic.partition(0), 0);
    let first = request.topics[0].partitions[0].clone();
    request.topics[0].partitions =
        (0..PARTITIONS).map(|index| first.clone().with_partition_index(index)).collect();

    assert_eq!(queue.client.call(&request).error_code, 0);

    let described = only(queue.client.call_at(0, &describe_queue_request(&queue.group)).groups);
    let wide = described.topics.iter().find(|it| it.topic_id == topic.id).unwrap();
    assert_eq!(wide.partitions.iter().filter(|it| it.start_offset == 0).count(), PARTITIONS as usize);
}

#[test]
fn a_reset_brings_settled_records_back_though_an_old_session_lingers() {
    skip_on_kafka!("Kafka's leader learns of a reset only when it next writes");
    let mut queue = Queue::on(Node::shared(), 3, &[]);
    let mut lingering = queue.worker();
    let held = lingering.take(3);
    lingering.say(&all(&held, ACCEPT)).unwrap();

    queue.client.reset_queue(&queue.group, &queue.partition, 1).unwrap();

    assert_eq!(queue.worker().take(3), [(1, 1), (2, 1)]);
}

#[test]
fn a_group_forgets_a_topic_on_request_and_when_it_is_deleted() {
    let mut queue = Queue::on(Node::shared(), 1, &[]);
    let (topic, stranger) = (queue.partition.topic.clone(), queue.client.new_group());

    assert_eq!(queue.client.forget_topic(&stranger, &topic), Err(GroupIdNotFound));
    assert_eq!(queue.client.forget_topic(&queue.group, &topic), Ok(()));
    assert_eq!(queue.client.standing(&queue.group), Ok(None));
    assert_eq!(queue.client.forget_topic(&queue.group, &topic), Err(UnknownTopicOrPartition));

    queue.client.reset_queue(&queue.group, &queue.partition, 1).unwrap();
    queue.client.delete_topic(&topic).unwrap();
    wait_until("a topic of the same name", || {
        queue.client.create_topic(creatable(&topic.name, 1, &[])).is_ok()
    });
    assert_eq!(queue.client.standing(&queue.group), Ok(None));
}
