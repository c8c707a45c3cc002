//! De-duplication on several replicas.

use kafka_protocol::ResponseError::{NotEnoughReplicas, RequestTimedOut};

use super::*;
use crate::cluster::replicated::*;
use crate::fixture::{Signal, skip_on_kafka, wait_until};

/// A follower that is paused stays in sync, and so holds the high watermark back.
const PATIENT: [(&str, &str); 2] =
    [("broker.session.timeout.ms", "60000"), ("replica.lag.time.max.ms", "60000")];

#[test]
fn a_duplicate_is_acknowledged_only_once_its_original_is_committed_with_any_acks() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut cluster = three_brokers(&PATIENT);
    let partition = partition_on(&cluster, &[1, 2], &[BY_KEY]);
    let (mut first, mut second) = (cluster[1].client(), cluster[1].client());
    let request = |ids, acks| produce_request(&partition, &events(ids)).with_acks(acks);
    first.produce(&partition, &events("committed")).unwrap();

    for (acks, original, copies) in [(1, "a", "a"), (-1, "b", "b"), (1, "c", "c d")] {
        cluster[2].signal(Signal::STOP);
        first.call(&request(original, 1)).base_offset().unwrap();
        assert_eq!(second.call(&request("committed", acks)).base_offset(), Ok(-1));
        let waiting = second.send(&request(copies, acks));
        assert!(second.is_kept_waiting());

        cluster[2].signal(Signal::CONT);
        assert_eq!(second.receive(waiting).base_offset(), Ok(-1));
    }
    assert_eq!(read(&mut first, &partition), "committed a b c d");
}

/// librdkafka would take the earlier batch for stored, though it may yet be truncated.
#[test]
fn an_idempotent_producers_duplicates_are_not_acknowledged_ahead_of_its_earlier_batch() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut cluster = three_brokers(&PATIENT);
    let partition = partition_on(&cluster, &[1, 2], &[BY_KEY]);
    let mut client = cluster[1].client();
    let producer = client.new_producer();
    let request = |ids, sequence| produce_request(&partition, &events(ids).sent_by(producer, sequence));
    client.produce(&partition, &events("committed")).unwrap();

    cluster[2].signal(Signal::STOP);
    assert_eq!(client.call(&request("new", 0).with_timeout_ms(1)).base_offset(), Err(RequestTimedOut));
    let waiting = client.send(&request("committed", 1));
    assert!(client.is_kept_waiting());

    cluster[2].signal(Signal::CONT);
    assert_eq!(client.receive(waiting).base_offset(), Ok(-1));
}

/// The batch may have lain in the socket, behind one that was truncated meanwhile.
#[test]
fn a_batch_that_follows_one_of_an_earlier_leadership_has_its_producer_retry_from_its_oldest() {
    skip_on_kafka!("Kafka has no de-duplication");
    let cluster = three_brokers(&PATIENT);
    let partition = partition_on(&cluster, &[1], &[BY_KEY]);
    let mut client = cluster[1].client();
    let producer = client.new_producer();
    client.produce(&partition, &events("a").sent_by(producer, 0)).unwrap();

    reassign(&cluster, &partition, &[2]);
    reassign(&cluster, &partition, &[1]);
    once_leader(&cluster[1], &partition);

    let next = events("b").sent_by(producer, 1);
    assert_eq!(client.produce(&partition, &next), Err(NotEnoughReplicas));
    assert_eq!(client.produce(&partition, &next), Ok(1));
}

#[test]
fn a_new_leader_absorbs_retries_and_a_truncated_original_suppresses_nothing() {
    skip_on_kafka!("Kafka has no de-duplication");
    let mut cluster = three_brokers(&PATIENT);
    let partition = partition_on(&cluster, &[1, 2], &[BY_KEY]);
    let mut client = cluster[1].client();
    let producer = client.new_producer();
    let retried = events("a b").compressed(Codec::Zstd).sent_by(producer, 0);
    client.produce(&partition, &retried).unwrap();
    cluster[2].signal(Signal::STOP);
    // The first may be the answer to a fetch that is waiting.
    for id in ["c", "lost"] {
        client.call(&produce_request(&partition, &events(id)).with_acks(1)).base_offset().unwrap();
        client.pause();
    }

    cluster[1].kill();
    cluster[2].signal(Signal::CONT);
    let mut client = once_leader(&cluster[2], &partition);
    assert_eq!(client.produce(&partition, &retried), Ok(-1));
    client.produce(&partition, &events("c d").sent_by(producer, 2)).unwrap();
    cluster[1].start();
    wait_for_in_sync(&cluster[2], &partition, &[1, 2]);
    cluster[2].stop();
    let mut client = once_leader(&cluster[1], &partition);
    client.produce(&partition, &events("a lost d").sent_by(producer, 4)).unwrap();

    assert_eq!(read(&mut client, &partition), "a b c d lost");
}

#[test]
fn a_new_replica_does_not_remember_ids_that_had_left_its_leaders_window() {
    skip_on_kafka!("Kafka has no de-duplication");
    let cluster = three_brokers(&PATIENT);
    let partition = partition_on(&cluster, &[1], &[BY_KEY, ("ottla.dedup.window.ms", "2000")]);
    let mut client = cluster[1].client();
    client.produce(&partition, &events("a b")).unwrap();
    wait_until("the ids to expire", || client.produce(&partition, &events("b")) == Ok(2));

    reassign(&cluster, &partition, &[2]);

    assert_eq!(once_leader(&cluster[2], &partition).produce(&partition, &events("a")), Ok(3));
}
