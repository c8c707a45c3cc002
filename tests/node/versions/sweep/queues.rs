//! Exercises of the APIs by which share groups get their records. [`Worker`] speaks the versions that the codec lacks.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::GroupId;

use crate::client::*;
use crate::fixture::Node;

fn queue_of_two(client: &mut Client) -> (GroupId, Partition) {
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b"]);
    (client.new_queue(&partition, &[]), partition)
}

pub(super) fn share_fetch_acquires(client: &mut Client, version: i16) {
    let (group, partition) = queue_of_two(client);
    let mut worker = Worker::new(Node::shared(), &group, &partition);
    assert_eq!(worker.take(1), [(0, 1)]);

    let request = worker.fetch_request(1, &[(0, ACCEPT)]).with_max_wait_ms(FOREVER_MS);

    assert_eq!(worker.client.call_at(version, &request).held(), Ok(vec![(1, 1)]));
    assert_eq!(worker.client.call_at(version, &request).held(), Err(InvalidShareSessionEpoch));
}

pub(super) fn share_acknowledge_settles(client: &mut Client, _: i16) {
    let (group, partition) = queue_of_two(client);
    let mut worker = Worker::new(Node::shared(), &group, &partition);
    worker.take(2);

    assert_eq!(worker.renew(1), Ok(30_000));
    assert_eq!(worker.say(&[(1, ACCEPT)]), Ok(()));
    assert_eq!(worker.say(&[(1, ACCEPT)]), Err(InvalidRecordState));
    assert_eq!(worker.renew(1), Err(InvalidRecordState));
}

pub(super) fn describe_share_group_offsets_finds_the_start(client: &mut Client, version: i16) {
    let (group, partition) = queue_of_two(client);

    let topic = only(only(client.call_at(version, &describe_queue_request(&group)).groups).topics);

    assert_eq!((topic.topic_name, topic.topic_id), (partition.topic.name, partition.topic.id));
    assert_eq!(only(topic.partitions).start_offset, 0);
    assert_eq!(client.standing(&group), Ok(Some((0, 2))));
}

pub(super) fn alter_share_group_offsets_moves_the_start(client: &mut Client, _: i16) {
    let (group, partition) = queue_of_two(client);

    assert_eq!(client.reset_queue(&group, &partition.topic.partition(9), 1), Err(UnknownTopicOrPartition));
    assert_eq!(client.reset_queue(&group, &partition, 1), Ok(()));
    assert_eq!(client.standing(&group), Ok(Some((1, 1))));
}

pub(super) fn delete_share_group_offsets_deletes(client: &mut Client, _: i16) {
    let (group, partition) = queue_of_two(client);

    assert_eq!(client.forget_topic(&group, &Topic::missing()), Err(UnknownTopicOrPartition));
    assert_eq!(client.forget_topic(&group, &partition.topic), Ok(()));
    assert_eq!(client.standing(&group), Ok(None));
}
