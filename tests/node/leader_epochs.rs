//! Leader epochs: in metadata, in batches, in OffsetForLeaderEpoch, and as a fence.

use kafka_protocol::ResponseError::*;

use crate::client::*;
use crate::fixture::Node;

/// What Fetch, ListOffsets and OffsetForLeaderEpoch say to a client that believes in this epoch.
fn outcomes_under_epoch(client: &mut Client, partition: &Partition, current: i32) -> [Outcome; 3] {
    let mut fetch = fetch_request(&[(partition, 0)]);
    fetch.topics[0].partitions[0].current_leader_epoch = current;
    let mut list = list_offsets_request(partition, LATEST);
    list.topics[0].partitions[0].current_leader_epoch = current;
    let mut end = partition.end_of_epoch_request(0);
    end.topics[0].partitions[0].current_leader_epoch = current;
    [
        outcome(client.call(&fetch).partition().error_code),
        outcome(only(only(client.call(&list).topics).partitions).error_code),
        outcome(only(only(client.call(&end).topics).partitions).error_code),
    ]
}

#[test]
fn the_current_epoch_ends_at_the_logs_end_and_a_later_one_is_unknown() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    assert_eq!(client.leader_epoch(&partition), 0);
    assert_eq!(client.end_of_epoch(&partition, 0), Ok((0, 0)));

    client.write(&partition, &["a", "b"]);

    assert_eq!(client.end_of_epoch(&partition, 0), Ok((0, 2)));
    assert_eq!(client.end_of_epoch(&partition, 1), Ok((-1, -1)));
    assert_eq!(client.end_of_epoch(&partition, -1), Ok((-1, -1)));
    assert_eq!(client.end_of_epoch(&partition.topic.partition(1), 0), Err(UnknownTopicOrPartition));
}

#[test]
fn a_look_up_that_finds_no_record_has_an_unknown_epoch() {
    let mut client = Node::shared().client();
    let (partition, t) = (client.new_partition(&[]), now_ms());
    client.produce(&partition, &Batch::at_times(&[t])).unwrap();

    let epochs = [t, t + 1].map(|time| client.list_offset(&partition, time).unwrap().leader_epoch);

    assert_eq!(epochs, [0, -1]);
}

#[test]
fn a_client_ahead_of_the_leaders_epoch_is_told_so() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    assert_eq!(outcomes_under_epoch(&mut client, &partition, -1), [Ok(()); 3]);
    assert_eq!(outcomes_under_epoch(&mut client, &partition, 0), [Ok(()); 3]);
    assert_eq!(outcomes_under_epoch(&mut client, &partition, 1), [Err(UnknownLeaderEpoch); 3]);
}

#[test]
fn a_fetch_from_beyond_the_end_of_its_last_epoch_is_told_where_the_logs_diverge() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a", "b"]);
    let mut request = long_poll(&[(&partition, 5)]);
    request.topics[0].partitions[0].last_fetched_epoch = 0;

    let response = client.call(&request);

    assert_eq!(response.batches(), Ok(vec![]));
    let diverging = &response.partition().diverging_epoch;
    assert_eq!((diverging.epoch, diverging.end_offset), (0, 2));
}

#[test]
fn each_restart_begins_a_higher_epoch_and_the_log_remembers_them_all() {
    let mut node = Node::running(&[]);
    let partition = node.client().new_partition(&[]);
    let t = now_ms();
    let write_under_this_epoch = |node: &Node, time| {
        node.client().produce(&partition, &Batch::at_times(&[time])).unwrap();
        node.client().leader_epoch(&partition)
    };

    let first = write_under_this_epoch(&node, t);
    node.restart();
    let second = write_under_this_epoch(&node, t + 1);
    node.kill_and_restart();
    let third = write_under_this_epoch(&node, t + 2);

    let mut client = node.client();
    assert!(first < second && second < third, "{first}, {second}, {third}");
    let batches = client.fetch(&partition, 0).batches().unwrap();
    for (offset, epoch) in (0..).zip([first, second, third]) {
        assert_eq!(batches[offset as usize].leader_epoch, epoch);
        assert_eq!(client.end_of_epoch(&partition, epoch), Ok((epoch, offset + 1)));
        assert_eq!(client.list_offset(&partition, t + offset).unwrap().leader_epoch, epoch);
    }
    assert_eq!(client.list_offset(&partition, EARLIEST).unwrap().leader_epoch, first);
    assert_eq!(client.list_offset(&partition, LATEST).unwrap().leader_epoch, third);
    assert_eq!(outcomes_under_epoch(&mut client, &partition, second), [Err(FencedLeaderEpoch); 3]);
}
