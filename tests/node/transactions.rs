//! Transactions on one node, in both protocols.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::update_features_request::FeatureUpdateKey;
use kafka_protocol::messages::{FindCoordinatorRequest, ListTransactionsRequest, UpdateFeaturesRequest};

use crate::client::Protocol::{Bumping, Original};
use crate::client::*;
use crate::fixture::{CLUSTER_ID, NODE_ID, Node, skip_on_kafka, wait_for, wait_until};

/// Tells the story once for each protocol, with a new producer and a new partition.
fn in_both_protocols(story: impl Fn(&mut Client, Transactor, Partition)) {
    for protocol in [Original, Bumping] {
        eprintln!("{protocol:?}");
        let mut client = Node::shared().client();
        let (transactor, partition) = (Transactor::start(&mut client, protocol), client.new_partition(&[]));
        story(&mut client, transactor, partition);
    }
}

#[test]
fn the_first_find_coordinator_for_a_transactional_id_succeeds() {
    const TRANSACTION_KEY: i8 = 1;
    skip_on_kafka!("Kafka's first answer is an error");
    let node = Node::running(&[]);
    let request = FindCoordinatorRequest::default()
        .with_key_type(TRANSACTION_KEY)
        .with_coordinator_keys(vec![text("t")]);

    let found = only(node.client().call(&request).coordinators);

    assert_eq!((outcome(found.error_code), found.node_id.0), (Ok(()), NODE_ID));
}

#[test]
fn a_consumer_reads_all_of_a_committed_transaction_and_none_of_an_aborted_one() {
    in_both_protocols(|client, mut transactor, first| {
        let second = client.new_partition(&[]);
        for (value, outcome) in [("a", COMMIT), ("b", ABORT), ("c", COMMIT)] {
            transactor.write(client, &first, &[value]);
            transactor.write(client, &second, &[value]);
            transactor.write(client, &second, &[value]);
            assert_eq!(transactor.end(client, outcome), Ok(()));
        }

        assert_eq!(client.read_committed(&first), ["a", "c"]);
        assert_eq!(client.read_committed(&second), ["a", "a", "c", "c"]);
    });
}

#[test]
fn an_open_transaction_hides_the_log_from_its_start_and_an_abort_takes_one_offset() {
    in_both_protocols(|client, mut transactor, partition| {
        transactor.write(client, &partition, &["a", "b", "c"]);
        let mut look_up = |time| {
            let request = list_offsets_request(&partition, time).with_isolation_level(READ_COMMITTED);
            only(only(client.call(&request).topics).partitions).offset
        };
        assert_eq!((look_up(LATEST), look_up(0)), (0, -1));
        assert_eq!(client.fetch_committed(&partition, 0).batches(), Ok(Vec::new()));

        transactor.end(client, ABORT).unwrap();

        assert!(client.read_committed(&partition).is_empty());
        assert_eq!(client.offsets(&partition), 0..4);
        let fetched = client.fetch_committed(&partition, 0);
        let aborted = only(fetched.partition().aborted_transactions.clone().unwrap());
        assert_eq!((aborted.producer_id.0, aborted.first_offset), (transactor.producer.id, 0));
        let batches = fetched.batches().unwrap();
        let sent: Vec<_> = batches.iter().map(|it| (it.records.len(), it.flags & Batch::CONTROL)).collect();
        assert_eq!(sent, [(3, 0), (1, Batch::CONTROL)]);
    });
}

#[test]
fn a_commit_can_be_repeated_from_a_new_connection_but_not_taken_back() {
    in_both_protocols(|client, mut transactor, partition| {
        transactor.write(client, &partition, &["a"]);
        transactor.clone().end(client, COMMIT).unwrap();
        let restored = &mut Node::shared().client();

        assert_eq!(transactor.clone().end(restored, COMMIT), Ok(()));
        assert_eq!(transactor.end(restored, ABORT), Err(InvalidTxnState));
        assert_eq!(client.read_committed(&partition), ["a"]);
    });
}

#[test]
fn a_new_producer_aborts_and_fences_the_one_before() {
    in_both_protocols(|client, mut old, partition| {
        old.write(client, &partition, &["old"]);

        let mut new = old.successor(client);

        assert_eq!(old.produce(client, &partition, &["late"]), Err(InvalidProducerEpoch));
        assert_eq!(old.end(client, COMMIT), Err(ProducerFenced));
        new.write(client, &partition, &["new"]);
        new.end(client, COMMIT).unwrap();
        assert_eq!(client.read_committed(&partition), ["new"]);
    });
}

#[test]
fn a_batch_that_arrives_after_its_transaction_has_ended_opens_no_other() {
    for (protocol, refusal) in [(Original, TransactionAbortable), (Bumping, InvalidProducerEpoch)] {
        let client = &mut Node::shared().client();
        let (mut transactor, topic) = (Transactor::start(client, protocol), client.new_topic(2, &[]));
        transactor.write(client, &topic.partition(0), &["a"]);
        transactor.clone().end(client, ABORT).unwrap();
        transactor.wait_for_state(client, "CompleteAbort");

        assert_eq!(transactor.produce(client, &topic.partition(0), &["late"]), Err(refusal));
        assert_eq!(transactor.produce(client, &topic.partition(1), &["late"]), Err(refusal));
        assert_eq!((client.offsets(&topic.partition(0)), client.offsets(&topic.partition(1))), (0..2, 0..0));
    }
}

#[test]
fn a_transaction_that_follows_at_once_is_never_told_to_back_off() {
    skip_on_kafka!("Kafka answers CONCURRENT_TRANSACTIONS");
    in_both_protocols(|client, mut transactor, _| {
        // Each marker then waits for the disk.
        let partition = client.new_partition(&[("flush.messages", "1")]);
        for round in 0..20 {
            assert_eq!(transactor.add(client, &partition), Ok(()));
            assert_eq!(transactor.produce(client, &partition, &["a"]), Ok(2 * round));
            transactor.end(client, COMMIT).unwrap();
        }
    });
}

#[test]
fn a_transaction_that_takes_too_long_is_aborted() {
    let client = &mut Node::shared().client();
    let partition = client.new_partition(&[]);
    let id = text(&unique_name("slow"));
    assert_eq!(Transactor::start_as(client, &id, Bumping, 900_001).err(), Some(InvalidTransactionTimeout));
    // On a busy machine, the time may run out before the batch is in.
    let mut transactor = wait_for("a batch in the transaction", || {
        let mut transactor = Transactor::start_as(client, &id, Bumping, 200).unwrap();
        transactor.produce(client, &partition, &["a"]).ok().map(|_| transactor)
    });

    assert!(client.read_committed(&partition).is_empty());
    assert_eq!(transactor.end(client, COMMIT), Err(InvalidTxnState));
    assert_eq!(transactor.end(client, ABORT), Ok(()));
}

#[test]
fn a_deleted_topic_does_not_keep_a_transaction_from_ending() {
    in_both_protocols(|client, mut transactor, kept| {
        let deleted = client.new_partition(&[]);
        transactor.write(client, &kept, &["a"]);
        transactor.write(client, &deleted, &["a"]);
        client.delete_topic(&deleted.topic).unwrap();

        transactor.end(client, COMMIT).unwrap();

        transactor.wait_for_state(client, "CompleteCommit");
        assert_eq!(client.read_committed(&kept), ["a"]);
    });
}

#[test]
fn partitions_are_added_all_or_none_and_never_internal_ones() {
    let client = &mut Node::shared().client();
    let (transactor, partition) = (Transactor::start(client, Original), client.new_partition(&[]));
    let mut request = transactor.add_request(&partition);
    let topics = &mut request.v3_and_below_topics;
    topics.push(topics[0].clone().with_name(text("__transaction_state")));
    topics[0].partitions.push(1);

    let results = client.call_at(3, &request).results_by_topic_v3_and_below;

    let codes = results.iter().flat_map(|it| &it.results_by_partition).map(|it| it.partition_error_code);
    let mut codes: Vec<_> = codes.collect();
    codes.sort_unstable();
    assert_eq!(
        codes,
        [UnknownTopicOrPartition, TopicAuthorizationFailed, OperationNotAttempted].map(|it| it.code())
    );
    transactor.wait_for_state(client, "Empty");
}

#[test]
fn an_offset_counts_with_its_metadata_once_its_transaction_commits() {
    in_both_protocols(|client, mut transactor, partition| {
        let group = client.new_group();
        for (offset, outcome, before, after) in [(5, COMMIT, -1, 5), (9, ABORT, 5, 5)] {
            let mut request = transactor.offset_request(&group, &partition, offset);
            request.topics[0].partitions[0].committed_metadata = Some(text(&format!("state {offset}")));
            assert_eq!(transactor.send_offset(client, &request), Ok(()));
            assert_eq!(client.stable_offset(&group, &partition), Err(UnstableOffsetCommit));
            assert_eq!(client.committed_offset(&group, &partition), before);

            transactor.end(client, outcome).unwrap();

            assert_eq!(wait_for("the marker", || client.stable_offset(&group, &partition).ok()), after);
        }
        assert_eq!(client.committed(&group, &partition).metadata.as_deref(), Some("state 5"));
    });
}

#[test]
fn an_offset_is_refused_outside_a_transaction_and_from_a_fenced_producer() {
    let client = &mut Node::shared().client();
    let (old, partition, group) =
        (Transactor::start(client, Original), client.new_partition(&[]), client.new_group());
    let request = old.offset_request(&group, &partition, 1);

    assert_eq!(client.commit_in_transaction(3, &request), Err(InvalidTxnState));
    assert_eq!(client.commit_in_transaction(4, &request), Err(TransactionAbortable));
    old.successor(client);
    assert_eq!(client.commit_in_transaction(5, &request), Err(InvalidProducerEpoch));
    assert_eq!(client.stable_offset(&group, &partition), Ok(-1));
}

#[test]
fn an_offset_of_a_member_of_a_consumer_group_is_held_to_its_epoch() {
    in_both_protocols(|client, mut transactor, partition| {
        let group = client.new_group();
        let mut consumer = Consumer::new(Node::shared(), &group, &partition.topic);
        consumer.wait_to_own(1);
        let (member, epoch) = (consumer.heartbeat.member_id.as_str(), consumer.heartbeat.member_epoch);
        let mut send = |member: &str, epoch, offset| {
            let request = transactor.offset_request(&group, &partition, offset);
            transactor.send_offset(client, &request.with_member_id(text(member)).with_generation_id(epoch))
        };

        assert_eq!(send("", -1, 1), Ok(()));
        assert_eq!(send(member, epoch, 2), Ok(()));
        assert_eq!(send(member, epoch + 1, 3), Err(IllegalGeneration));
        assert_eq!(send(member, epoch - 1, 4), Err(IllegalGeneration));
        assert_eq!(send("stranger", epoch, 5), Err(UnknownMemberId));

        assert_eq!(client.stable_offset(&group, &partition), Err(UnstableOffsetCommit));
        transactor.end(client, COMMIT).unwrap();
        assert_eq!(wait_for("the marker", || client.stable_offset(&group, &partition).ok()), 2);
    });
}

#[test]
fn open_transactions_and_their_offsets_outlive_a_kill() {
    let mut node = Node::running(&[]);
    let client = &mut node.client();
    let (partition, groups) = (client.new_partition(&[]), [client.new_group(), client.new_group()]);
    let mut transactors = [Original, Bumping].map(|protocol| Transactor::start(client, protocol));
    for (transactor, group) in transactors.iter_mut().zip(&groups) {
        transactor.send_offset(client, &transactor.offset_request(group, &partition, 1)).unwrap();
        transactor.end(client, COMMIT).unwrap();
        transactor.write(client, &partition, &[group.as_str()]);
        transactor.send_offset(client, &transactor.offset_request(group, &partition, 2)).unwrap();
    }

    node.kill_and_restart();

    let client = &mut node.client();
    for ((transactor, group), (outcome, offset)) in
        transactors.iter_mut().zip(&groups).zip([(COMMIT, 2), (ABORT, 1)])
    {
        assert_eq!(patiently(|| client.stable_offset(group, &partition)), Err(UnstableOffsetCommit));
        transactor.end(client, outcome).unwrap();
        assert_eq!(wait_for("the marker", || client.stable_offset(group, &partition).ok()), offset);
    }
    assert_eq!(client.read_committed(&partition), [groups[0].as_str()]);
}

#[test]
fn a_client_cannot_commit_or_fence_with_a_marker() {
    skip_on_kafka!("Kafka takes any client for a coordinator");
    in_both_protocols(|client, mut transactor, partition| {
        transactor.write(client, &partition, &["a"]);
        let abort = transactor.marker(&partition);

        assert_eq!(
            client.write_marker(abort.clone().with_transaction_result(COMMIT)),
            Err(ClusterAuthorizationFailed)
        );
        assert_eq!(client.write_marker(abort.clone().with_producer_epoch(100)), Err(InvalidProducerEpoch));
        assert_eq!(client.offsets(&partition), 0..1);
        assert_eq!(client.write_marker(abort.with_coordinator_epoch(i32::MAX)), Ok(()));

        transactor.end(client, ABORT).unwrap();
        transactor.wait_for_state(client, "CompleteAbort");
    });
}

#[test]
fn a_client_cannot_make_the_calls_of_a_broker() {
    skip_on_kafka!("Kafka's brokers use its public APIs");
    let client = &mut Node::shared().client();
    let from_node_1_with_a_guessed_token = [&[0x0a, 20, 0x08, 1, 0x1a, 16][..], &[0; 16]].concat();

    for kind in [1, 2] {
        let call = [&from_node_1_with_a_guessed_token[..], &[0x18, kind]].concat();
        assert_eq!(client.call_as_node(BROKER_CALL, &call), b""[..], "a call that is taken has a response");
    }
}

#[test]
fn a_pattern_lists_the_ids_that_it_matches_whole() {
    let client = &mut Node::shared().client();
    let id = Transactor::start(client, Original).id;
    let mut list = |pattern: &str| {
        let request = ListTransactionsRequest::default().with_transactional_id_pattern(Some(text(pattern)));
        let listed = client.call(&request);
        outcome(listed.error_code)
            .map(|()| listed.transaction_states.iter().any(|it| it.transactional_id == id))
    };

    assert_eq!(patiently(|| list(r"transactor-\d+")), Ok(true));
    assert_eq!(list(&format!(r"\Q{}\E", id.as_str())), Ok(true));
    assert_eq!(list("transactor"), Ok(false));
    assert_eq!(list("a)|(b"), Err(InvalidRegularExpression));
}

#[test]
fn ids_past_the_limit_are_refused_until_others_expire() {
    skip_on_kafka!("Kafka has no limit");
    let mut node = Node::running(&[
        ("transaction.state.log.num.partitions", "1"),
        ("ottla.max.transactional.ids.per.partition", "1"),
    ]);
    let first = Transactor::start(&mut node.client(), Bumping);

    let refused = Transactor::start_as(&mut node.client(), &text("second"), Bumping, TIMEOUT_MS);

    assert_eq!(refused.err(), Some(PolicyViolation));
    node.wait_for_log("ottla.max.transactional.ids.per.partition");
    node.set(&[("transactional.id.expiration.ms", "1")]);
    node.restart();
    let client = &mut node.client();
    wait_until("the id to expire", || {
        client.describe_transaction(&first.id).err() == Some(TransactionalIdNotFound)
    });
    assert!(Transactor::start_as(client, &text("second"), Bumping, TIMEOUT_MS).is_ok());
}

#[test]
fn the_transaction_version_is_chosen_at_format_and_can_be_raised() {
    const FEATURE: &str = "transaction.version";
    let level = |client: &mut Client| {
        let finalized = client.call(&api_versions_request()).finalized_features;
        finalized.iter().find(|feature| feature.name == *FEATURE).map(|feature| feature.max_version_level)
    };
    assert_eq!(level(&mut Node::shared().client()), Some(2));
    let mut node = Node::unformatted();
    node.format_with(&["-t", CLUSTER_ID, "--standalone", "--feature", "transaction.version=0"]);
    node.start();
    let client = &mut node.client();
    assert_eq!(level(client), None);

    let update = FeatureUpdateKey::default().with_feature(text(FEATURE)).with_max_version_level(2);
    let raised = client.call(&UpdateFeaturesRequest::default().with_feature_updates(vec![update]));

    assert_eq!(outcome(raised.error_code), Ok(()));
    wait_until("the new level", || level(client) == Some(2));
}
