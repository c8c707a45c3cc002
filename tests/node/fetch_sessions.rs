//! Incremental fetch sessions, in which requests and answers name only the partitions that changed.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::fetch_request::ForgottenTopic;
use kafka_protocol::messages::{FetchRequest, FetchResponse};

use crate::client::*;
use crate::fixture::Node;

const NO_SESSION: i32 = 0;
const OPENING_EPOCH: i32 = 0;
const CLOSING_EPOCH: i32 = -1;

struct Session {
    client: Client,
    id: i32,
    epoch: i32,
}

impl Session {
    /// Opens a session on partitions that have no records yet.
    fn open(node: &Node, partitions: &[Partition]) -> Self {
        let mut client = node.client();
        let positions: Vec<_> = partitions.iter().map(|partition| (partition, 0)).collect();
        let response = client.call(&fetch_request(&positions).with_session_epoch(OPENING_EPOCH));
        assert_eq!(response.partitions().len(), partitions.len(), "the first answer is a full one");
        assert_ne!(response.session_id, NO_SESSION);
        Self { client, id: response.session_id, epoch: OPENING_EPOCH }
    }

    fn next(&mut self, request: FetchRequest) -> FetchRequest {
        self.epoch += 1;
        request.with_session_id(self.id).with_session_epoch(self.epoch)
    }

    fn call(&mut self, request: FetchRequest) -> FetchResponse {
        let request = self.next(request);
        self.client.call(&request)
    }

    fn fetch(&mut self, changed: &[(&Partition, i64)]) -> FetchResponse {
        self.call(fetch_request(changed))
    }
}

/// A producer, the three partitions of a new topic, and a session on them.
fn session_of_three() -> (Client, [Partition; 3], Session) {
    let mut producer = Node::shared().client();
    let topic = producer.new_topic(3, &[]);
    let partitions = [0, 1, 2].map(|index| topic.partition(index));
    let session = Session::open(Node::shared(), &partitions);
    (producer, partitions, session)
}

#[test]
fn a_fetch_that_asks_for_no_session_gets_none() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    assert_eq!(client.fetch(&partition, 0).session_id, NO_SESSION);
}

#[test]
fn an_answer_names_only_the_partitions_that_changed() {
    let (mut producer, [_, busy, _], mut session) = session_of_three();
    assert!(session.fetch(&[]).responses.is_empty());

    producer.write(&busy, &["a"]);
    let response = session.fetch(&[]);

    assert_eq!((response.session_id, response.responses[0].topic_id), (session.id, busy.topic.id));
    assert_eq!((response.partition().partition_index, response.values()), (busy.index, vec!["a".to_owned()]));
    assert!(session.fetch(&[(&busy, 1)]).responses.is_empty());
}

#[test]
fn records_come_again_until_the_consumer_moves_on_and_again_when_it_seeks_back() {
    let (mut producer, [partition, ..], mut session) = session_of_three();
    producer.write(&partition, &["a"]);

    assert_eq!(session.fetch(&[]).values(), ["a"]);
    assert_eq!(session.fetch(&[]).values(), ["a"]);
    assert!(session.fetch(&[(&partition, 1)]).responses.is_empty());
    assert_eq!(session.fetch(&[(&partition, 0)]).values(), ["a"]);
}

#[test]
fn an_incremental_fetch_waits_and_a_produce_wakes_it() {
    let (mut producer, [.., last], mut session) = session_of_three();

    let request = session.next(long_poll(&[]));
    let polling = session.client.send(&request);
    assert!(session.client.is_kept_waiting());
    producer.write(&last, &["a"]);

    assert_eq!(session.client.receive(polling).values(), ["a"]);
}

#[test]
fn no_wake_up_is_lost_when_a_produce_races_with_an_incremental_fetch() {
    let (mut producer, partitions, mut session) = session_of_three();
    let mut moved = Vec::new();

    for turn in 0..300 {
        let partition = &partitions[turn % 3];
        let request = session.next(long_poll(&moved));
        let polling = session.client.send(&request);
        let offset = producer.write(partition, &[&turn.to_string()]);

        assert_eq!(session.client.receive(polling).values(), [turn.to_string()]);
        moved = vec![(partition, offset + 1)];
    }
}

#[test]
fn min_bytes_adds_up_over_the_partitions_of_a_session() {
    let (mut producer, [first, second, _], mut session) = session_of_three();
    let batch_bytes = Batch::of(&["a"]).encode().len() as i32;

    let request = session.next(long_poll(&[]).with_min_bytes(2 * batch_bytes));
    let polling = session.client.send(&request);
    producer.write(&first, &["a"]);
    assert!(session.client.is_kept_waiting());
    producer.write(&second, &["a"]);

    assert_eq!(session.client.receive(polling).values(), ["a", "a"]);
}

#[test]
fn an_added_partition_is_answered_at_first_and_followed_from_then_on() {
    let (mut producer, _, mut session) = session_of_three();
    let added = producer.new_partition(&[]);

    assert_eq!(session.fetch(&[(&added, 0)]).partition().high_watermark, 0);
    producer.write(&added, &["a"]);

    assert_eq!(session.fetch(&[]).values(), ["a"]);
}

#[test]
fn a_forgotten_partition_is_no_longer_answered() {
    let (mut producer, [forgotten, kept, _], mut session) = session_of_three();
    producer.write(&forgotten, &["before"]);
    let forget =
        ForgottenTopic::default().with_topic_id(forgotten.topic.id).with_partitions(vec![forgotten.index]);

    assert!(session.call(fetch_request(&[]).with_forgotten_topics_data(vec![forget])).responses.is_empty());
    producer.write(&forgotten, &["after"]);
    producer.write(&kept, &["kept"]);

    assert_eq!(session.fetch(&[]).values(), ["kept"]);
}

#[test]
fn a_moved_log_start_is_a_change() {
    let (mut producer, [partition, ..], mut session) = session_of_three();
    producer.write(&partition, &["a", "b"]);
    session.fetch(&[(&partition, 2)]);

    producer.delete_records(&partition, 1).unwrap();

    assert_eq!(session.fetch(&[]).partition().log_start_offset, 1);
    assert!(session.fetch(&[]).responses.is_empty());
}

#[test]
fn partitions_take_turns_when_the_byte_limit_admits_only_one() {
    let (mut producer, partitions, mut session) = session_of_three();
    for (partition, value) in partitions.iter().zip(["a", "b", "c"]) {
        producer.write(partition, &[value]);
    }

    let mut values: Vec<_> =
        (0..3).map(|_| only(session.call(fetch_request(&[]).with_max_bytes(1)).values())).collect();

    values.sort();
    assert_eq!(values, ["a", "b", "c"]);
}

#[test]
fn a_partitions_error_is_repeated_until_it_is_mended() {
    let (_, [partition, ..], mut session) = session_of_three();

    assert_eq!(session.call(long_poll(&[(&partition, 5)])).batches(), Err(OffsetOutOfRange));
    assert_eq!(session.call(long_poll(&[])).batches(), Err(OffsetOutOfRange));
    assert_eq!(session.fetch(&[(&partition, 0)]).batches(), Ok(vec![]));
}

#[test]
fn a_session_outlives_its_connection() {
    let (mut producer, [partition, ..], mut session) = session_of_three();

    session.client = Node::shared().client();
    producer.write(&partition, &["a"]);

    assert_eq!(session.fetch(&[]).values(), ["a"]);
}

#[test]
fn a_wrong_epoch_is_refused_and_leaves_the_session_as_it_was() {
    let (_, _, mut session) = session_of_three();
    session.fetch(&[]);

    for epoch in [session.epoch, session.epoch + 2] {
        let response =
            session.client.call(&long_poll(&[]).with_session_id(session.id).with_session_epoch(epoch));
        assert_eq!(outcome(response.error_code), Err(InvalidFetchSessionEpoch));
    }
    assert_eq!(outcome(session.fetch(&[]).error_code), Ok(()));
}

#[test]
fn a_full_fetch_ends_the_session_that_it_names() {
    for epoch in [CLOSING_EPOCH, OPENING_EPOCH] {
        let (_, [partition, ..], mut session) = session_of_three();

        let full = fetch_request(&[(&partition, 0)]).with_session_id(session.id).with_session_epoch(epoch);
        let response = session.client.call(&full);

        assert_eq!(response.partitions().len(), 1);
        assert_eq!(response.session_id == NO_SESSION, epoch == CLOSING_EPOCH);
        assert_eq!(outcome(session.fetch(&[]).error_code), Err(FetchSessionIdNotFound));
    }
}

#[test]
fn a_session_of_topic_ids_cannot_go_on_with_names() {
    let (_, _, mut session) = session_of_three();

    let request = session.next(fetch_request(&[]));

    assert_eq!(outcome(session.client.call_at(12, &request).error_code), Err(FetchSessionTopicIdError));
}

#[test]
fn a_session_of_names_finds_a_topic_that_is_created_later() {
    let mut client = Node::shared().client();
    let name = unique_name("late");
    let early = Topic { name: text(&name), ..Topic::missing() }.partition(0);
    let opened = client.call_at(12, &fetch_request(&[(&early, 0)]).with_session_epoch(OPENING_EPOCH));
    assert_eq!(opened.batches(), Err(UnknownTopicOrPartition));

    let partition = client.create_topic(creatable(&name, 1, &[])).unwrap().partition(0);
    client.write(&partition, &["a"]);

    let next = fetch_request(&[]).with_session_id(opened.session_id).with_session_epoch(1);
    assert_eq!(client.call_at(12, &next).values(), ["a"]);
}

#[test]
fn a_session_on_a_deleted_topic_never_reads_its_namesake() {
    let mut admin = Node::shared().client();
    let old = admin.new_partition(&[]);
    let mut session = Session::open(Node::shared(), std::slice::from_ref(&old));
    let request = session.next(long_poll(&[]));
    let polling = session.client.send(&request);
    assert!(session.client.is_kept_waiting());

    admin.delete_topic(&old.topic).unwrap();
    assert!(session.client.receive(polling).batches().is_err());
    let new = admin.create_topic(creatable(&old.topic.name, 1, &[])).unwrap().partition(0);
    admin.write(&new, &["not for the old session"]);

    let error = session.fetch(&[]).batches().unwrap_err();
    assert!(matches!(error, UnknownTopicId | InconsistentTopicId), "{error}");
}

#[test]
fn with_no_room_for_a_session_a_fetch_is_served_without_one() {
    let node = Node::running(&[("max.incremental.fetch.session.cache.slots", "0")]);
    let mut client = node.client();
    let partition = client.new_partition(&[]);
    client.write(&partition, &["a"]);

    let response = client.call(&fetch_request(&[(&partition, 0)]).with_session_epoch(OPENING_EPOCH));

    assert_eq!(response.session_id, NO_SESSION);
    assert_eq!(response.values(), ["a"]);
}
