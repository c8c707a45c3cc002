//! Who gets which record, and how often.

use kafka_protocol::ResponseError::*;

use super::*;
use crate::fixture::{skip_on_kafka, wait_for};

#[test]
fn members_of_one_partition_get_different_records_and_each_settles_its_own() {
    let mut queue = Queue::on(Node::shared(), 5, &[]);
    let (mut ann, mut bob) = (queue.worker(), queue.worker());
    assert_eq!(ann.take(3), [(0, 1), (1, 1), (2, 1)]);
    assert_eq!(bob.take(3), [(3, 1), (4, 1)]);

    assert_eq!(bob.say(&[(2, ACCEPT), (3, ACCEPT)]), Err(InvalidRecordState));
    assert_eq!(ann.say(&[(0, ACCEPT), (1, RELEASE), (2, REJECT)]), Ok(()));
    assert_eq!(bob.say(&[(3, ACCEPT)]), Ok(()));

    assert_eq!(queue.client.standing(&queue.group).unwrap().unwrap().1, 2);
    assert_eq!(bob.take(9), [(1, 2)]);
    assert_eq!(bob.say(&[(1, ACCEPT), (4, ACCEPT)]), Ok(()));
    assert_eq!(ann.try_take(9), Ok(vec![]));
}

#[test]
fn the_default_mode_finishes_its_last_batch_and_sends_no_other() {
    let mut queue = Queue::on(Node::shared(), 3, &[]);
    (0..3)
        .for_each(|_| _ = queue.client.produce(&queue.partition, &jobs(3).compressed(Codec::Zstd)).unwrap());
    let mut ann = queue.worker();

    let response = wait_for("records", || {
        let request = ann.fetch_request(4, &[]);
        Some(ann.client.call(&request)).filter(|response| response.held() != Ok(vec![]))
    });

    assert_eq!(offsets(&response.held().unwrap()), [0, 1, 2, 3, 4, 5]);
    assert_eq!(response.acquisition_lock_timeout_ms, 30_000);
    let batches = Batch::decode_all(response.partition().unwrap().records.unwrap());
    assert_eq!(batches.iter().map(|batch| batch.base_offset).collect::<Vec<_>>(), [0, 3]);
}

#[test]
fn a_waiting_fetch_wakes_for_a_new_record_and_for_a_released_one() {
    let mut queue = Queue::on(Node::shared(), 0, &[]);
    let (mut ann, mut bob) = (queue.worker(), queue.worker());

    let request = ann.fetch_request(1, &[]).with_max_wait_ms(FOREVER_MS);
    let waiting = ann.client.send(&request);
    assert!(ann.client.is_kept_waiting());
    queue.client.write(&queue.partition, &["job"]);
    assert_eq!(ann.client.receive(waiting).held(), Ok(vec![(0, 1)]));

    skip_on_kafka!("Kafka does not always wake a fetch for a released record");
    let request = bob.fetch_request(1, &[]).with_max_wait_ms(FOREVER_MS);
    let waiting = bob.client.send(&request);
    assert!(bob.client.is_kept_waiting());
    ann.say(&[(0, RELEASE)]).unwrap();
    assert_eq!(bob.client.receive(waiting).held(), Ok(vec![(0, 2)]));
}

#[test]
fn a_fetch_waits_for_its_least_bytes() {
    let mut queue = Queue::on(Node::shared(), 1, &[]);
    let mut ann = queue.worker();

    let request = ann.fetch_request(9, &[]).with_min_bytes(1000).with_max_wait_ms(FOREVER_MS);
    let waiting = ann.client.send(&request);
    assert!(ann.client.is_kept_waiting());
    queue.client.produce(&queue.partition, &Batch::of_noise(1000, 1)).unwrap();

    assert_eq!(ann.client.receive(waiting).held(), Ok(vec![(0, 1), (1, 1)]));
}

#[test]
fn no_more_is_handed_out_while_the_locks_are_used_up() {
    let queue = Queue::on(Node::shared(), 100, &[("share.partition.max.record.locks", "100")]);
    let (mut ann, mut bob) = (queue.worker(), queue.worker());
    let held = ann.take(100);
    ann.client.write(&queue.partition, &["one more"]);

    let request = bob.fetch_request(9, &[]).with_max_wait_ms(FOREVER_MS);
    let waiting = bob.client.send(&request);
    assert!(bob.client.is_kept_waiting());
    let request = ann.fetch_request(0, &all(&held, ACCEPT));
    assert_eq!(ann.client.call(&request).held(), Ok(vec![]));

    assert_eq!(bob.client.receive(waiting).held(), Ok(vec![(100, 1)]));
}

#[test]
fn a_record_is_given_up_at_its_delivery_limit() {
    let mut queue = Queue::on(Node::shared(), 1, &[("share.delivery.count.limit", "3")]);
    let mut ann = queue.worker();

    for delivery in 1..=3 {
        assert_eq!(ann.take(1), [(0, delivery)]);
        ann.say(&[(0, RELEASE)]).unwrap();
    }

    assert_eq!(ann.try_take(1), Ok(vec![]));
    assert_eq!(queue.client.standing(&queue.group).unwrap().unwrap().1, 0);
}

#[test]
fn a_record_on_its_last_chance_goes_without_those_of_other_partitions() {
    skip_on_kafka!("Kafka keeps such records apart only within a partition");
    let mut queue = Queue::on(Node::shared(), 2, &[("share.delivery.count.limit", "3")]);
    let other = queue.client.new_partition(&[]);
    queue.client.reset_queue(&queue.group, &other, 0).unwrap();
    let (mut ann, mut bob) = (queue.worker(), Worker::new(queue.node, &queue.group, &other));
    assert_eq!(bob.try_take(1), Ok(vec![]));
    let other_topic = only(bob.fetch_request(1, &[]).topics);
    for _ in 0..2 {
        let held = ann.take(2);
        ann.say(&all(&held, RELEASE)).unwrap();
    }

    // Fetches begin with each partition in turn, so these two try both orders.
    for _ in 0..2 {
        queue.client.write(&other, &["harmless"]);
        let mut request = ann.fetch_request(9, &[]);
        request.topics.push(other_topic.clone());
        let partitions = ann.client.call(&request).responses.into_iter().flat_map(|topic| topic.partitions);
        let counts: Vec<_> =
            partitions.flat_map(|it| it.acquired_records).map(|it| it.delivery_count).collect();

        assert!(counts == [1] || counts == [3], "{counts:?}");
    }
}

#[test]
fn a_lock_times_out_and_its_holder_may_then_say_nothing() {
    let node = Node::running(&[("group.share.min.record.lock.duration.ms", "1000")]);
    let queue = Queue::on(&node, 1, &[("share.record.lock.duration.ms", "1000")]);
    let (mut ann, mut bob) = (queue.worker(), queue.worker());
    assert_eq!(ann.take(1), [(0, 1)]);

    let request = bob.fetch_request(1, &[]).with_max_wait_ms(FOREVER_MS);

    assert_eq!(bob.client.call(&request).held(), Ok(vec![(0, 2)]));
    assert_eq!(ann.say(&[(0, ACCEPT)]), Err(InvalidRecordState));
}

#[test]
fn a_lock_is_renewed_only_in_version_2_and_where_the_group_allows() {
    let mut queue = Queue::on(Node::shared(), 1, &[("share.record.lock.duration.ms", "45000")]);
    let mut ann = queue.worker();
    ann.take(1);

    assert_eq!(ann.renew(0), Ok(45_000));
    assert_eq!(ann.say(&[(0, RENEW)]), Err(InvalidRequest));
    queue.client.set_up_queue(&queue.group, &[("share.renew.acknowledge.enable", "false")]).unwrap();
    assert_eq!(ann.renew(0), Err(InvalidRecordState));
    assert_eq!(ann.say(&[(0, ACCEPT)]), Ok(()));
}

#[test]
fn one_slow_record_holds_up_no_others() {
    skip_on_kafka!("Kafka stops a window's length after the first record that is not settled");
    let queue = Queue::on(Node::shared(), 301, &[("share.partition.max.record.locks", "100")]);
    let (mut slow, mut quick) = (queue.worker(), queue.worker());
    slow.take(1);

    for _ in 0..6 {
        let held = quick.take(50);
        assert_eq!((held.len(), quick.say(&all(&held, ACCEPT))), (50, Ok(())));
    }

    assert_eq!(slow.client.standing(&queue.group), Ok(Some((0, 1))));
}
