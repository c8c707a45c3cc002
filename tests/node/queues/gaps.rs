//! Offsets that hold nothing to deliver never hold a group up.

use super::*;
use crate::fixture::{skip_on_kafka, wait_until};

#[test]
fn records_that_retention_took_are_passed_over() {
    let mut queue = Queue::on(Node::shared(), 6, &[]);
    let mut ann = queue.worker();
    ann.take(2);
    ann.say(&[(0, RELEASE)]).unwrap();

    queue.client.delete_records(&queue.partition, 4).unwrap();

    assert_eq!(ann.take(9), [(4, 1), (5, 1)]);
    assert_eq!(ann.say(&[(1, RELEASE), (4, ACCEPT), (5, ACCEPT)]), Ok(()));
    assert_eq!(ann.try_take(9), Ok(vec![]));
    skip_on_kafka!("Kafka stores the start only with a later write");
    queue.client.wait_for_standing(&queue.group, 6, 0);
}

#[test]
fn only_what_compaction_left_is_handed_out() {
    skip_on_kafka!("Kafka hands out the gaps too, for the client to report");
    let mut client = Node::shared().client();
    let partition = client.new_partition(&EAGERLY_COMPACTED);
    for words in ["a=1", "a=2 b=1 c=1 d=1 e=1", "a=3 c=2 e=2", "end=1"] {
        client.put(&partition, Batch::keyed(words).compressed(Codec::Lz4));
    }
    client.wait_for_table(&partition, "2:b=1 4:d=1 6:a=3 7:c=2 8:e=2 9:end=1");
    let group = client.new_queue(&partition, &[]);
    let mut ann = Worker::new(Node::shared(), &group, &partition);

    assert_eq!(ann.accept_until(9), [2, 4, 6, 7, 8, 9]);
    assert_eq!(client.standing(&group), Ok(Some((10, 0))));
}

#[test]
fn markers_are_passed_over_and_under_read_committed_so_is_what_was_aborted() {
    skip_on_kafka!("Kafka hands out the markers too, for the client to report");
    let mut committed = Queue::on(Node::shared(), 0, &[("share.isolation.level", "read_committed")]);
    let uncommitted = committed.client.new_queue(&committed.partition, &[]);
    let (mut ann, mut bob) =
        (committed.worker(), Worker::new(committed.node, &uncommitted, &committed.partition));
    let Queue { client, partition, group, .. } = &mut committed;
    let mut producer = Transactor::start(client, Protocol::Bumping);

    producer.write(client, partition, &["aborted", "aborted too"]);
    client.write(partition, &["plain"]);
    assert_eq!(ann.try_take(9), Ok(vec![]));
    assert_eq!(bob.accept_until(2), [0, 1, 2]);
    producer.end(client, ABORT).unwrap();
    producer.write(client, partition, &["committed"]);
    producer.end(client, COMMIT).unwrap();

    assert_eq!((ann.accept_until(4), bob.accept_until(4)), (vec![2, 4], vec![4]));
    wait_until("the last marker to be passed", || {
        ann.try_take(9) == Ok(vec![]) && client.standing(group) == Ok(Some((6, 0)))
    });
}

impl Worker {
    /// Returns the offsets that it was given.
    fn accept_until(&mut self, last: i64) -> Vec<i64> {
        let mut accepted = Vec::new();
        while accepted.last() < Some(&last) {
            let held = self.take(2);
            self.say(&all(&held, ACCEPT)).unwrap();
            accepted.extend(offsets(&held));
        }
        accepted
    }
}
