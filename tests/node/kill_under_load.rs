//! Repeated `kill -9` while idempotent producers write, retry and roll segments.

use std::collections::VecDeque;
use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{env, thread};

use kafka_protocol::messages::ProduceRequest;

use crate::client::*;
use crate::fixture::{Node, is_kafka, wait_until};

const DEFAULT_ROUNDS: usize = 4;
const PARTITIONS: i32 = 2;
const PRODUCERS: i32 = 4;
const RECORDS_PER_BATCH: usize = 3;
const RECORD_BYTES: usize = 4000;

#[derive(Default)]
struct Progress {
    acknowledged_batches: AtomicUsize,
    finishing: AtomicBool,
}

/// An idempotent producer that sends every batch until it is acknowledged.
struct Load {
    producer: Producer,
    partition: Partition,
    /// How many batches have been sent at least once.
    sent: usize,
    /// The first offset that each batch was acknowledged with, in order.
    acknowledged: Vec<i64>,
}

impl Load {
    fn run(mut self, address: SocketAddr, progress: &Progress) -> Self {
        while !self.is_done(progress) {
            let before = self.acknowledged.len();
            wait_until("the node to take records again", || {
                self.produce_until_failure(address, progress).is_ok() || self.acknowledged.len() > before
            });
        }
        self
    }

    fn produce_until_failure(
        &mut self,
        address: SocketAddr,
        progress: &Progress,
    ) -> Result<(), Box<dyn Error>> {
        // After a kill, Kafka knows only a producer's last batch as a duplicate.
        let max_in_flight = if is_kafka() { 1 } else { 5 };
        let mut client = Client::connect(address)?;
        let mut in_flight = VecDeque::new();
        while !self.is_done(progress) {
            let next = self.acknowledged.len() + in_flight.len();
            let has_more = next < self.sent || !progress.finishing.load(Ordering::Relaxed);
            if has_more && in_flight.len() < max_in_flight {
                self.sent = self.sent.max(next + 1);
                in_flight.push_back(client.try_send_at(12, &self.request(next))?);
            } else if let Some(oldest) = in_flight.pop_front() {
                let offset = client.try_receive(oldest)?.base_offset();
                self.acknowledged.push(offset.inspect_err(|error| assert!(error.is_retriable(), "{error}"))?);
                progress.acknowledged_batches.fetch_add(1, Ordering::Relaxed);
            }
        }
        Ok(())
    }

    fn is_done(&self, progress: &Progress) -> bool {
        progress.finishing.load(Ordering::Relaxed) && self.acknowledged.len() == self.sent
    }

    fn request(&self, batch: usize) -> ProduceRequest {
        let first = batch * RECORDS_PER_BATCH;
        let values: Vec<_> =
            (first..first + RECORDS_PER_BATCH).map(|sequence| self.value(sequence)).collect();
        produce_request(&self.partition, &Batch::of(&values).sent_by(self.producer, first as i32))
    }

    fn value(&self, sequence: usize) -> String {
        let label = format!("{}:{sequence}", self.producer.id);
        label.clone() + &" ".repeat(RECORD_BYTES - label.len())
    }

    #[track_caller]
    fn assert_is_in(&self, log: &[String]) {
        assert!(self.acknowledged.is_sorted(), "producer {} was reordered", self.producer.id);
        let offsets =
            self.acknowledged.iter().flat_map(|&base| base as usize..base as usize + RECORDS_PER_BATCH);
        for (sequence, offset) in offsets.enumerate() {
            let found = log.get(offset).map(|value| value.trim_end());
            assert_eq!(
                found,
                Some(self.value(sequence).trim_end()),
                "at offset {offset} of {}",
                self.partition
            );
        }
    }
}

fn rounds() -> usize {
    env::var("OTTLA_TEST_KILL_ROUNDS")
        .map_or(DEFAULT_ROUNDS, |rounds| rounds.parse().expect("a number of rounds"))
}

fn assert_outages_cost_nothing(
    outage: fn(&mut Node),
    node_settings: &[(&str, &str)],
    topic_settings: &[(&str, &str)],
) {
    let mut node = Node::running(node_settings);
    let mut client = node.client();
    let topic = client.new_topic(PARTITIONS, &[topic_settings, &[("segment.bytes", "1048576")]].concat());
    let progress = Arc::new(Progress::default());
    let start_load = |n| {
        let (producer, partition) = (client.new_producer(), topic.partition(n % PARTITIONS));
        let (address, progress) = (node.address(), progress.clone());
        thread::spawn(move || {
            Load { producer, partition, sent: 0, acknowledged: Vec::new() }.run(address, &progress)
        })
    };
    let running: Vec<_> = (0..PRODUCERS).map(start_load).collect();

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..rounds() {
        // About a segment for each partition.
        let goal = progress.acknowledged_batches.load(Ordering::Relaxed) + random.usize(100..300);
        wait_until("more acknowledgements", || {
            assert!(!running.iter().any(|load| load.is_finished()), "a producer has failed");
            progress.acknowledged_batches.load(Ordering::Relaxed) >= goal
        });
        outage(&mut node);
    }
    progress.finishing.store(true, Ordering::Relaxed);
    let loads: Vec<_> = running.into_iter().map(|load| load.join().unwrap()).collect();

    for partition in (0..PARTITIONS).map(|index| topic.partition(index)) {
        let log = node.client().read_values(&partition);
        let loads = loads.iter().filter(|load| load.partition.index == partition.index);
        loads.clone().for_each(|load| load.assert_is_in(&log));
        let acknowledged_records: usize = loads.map(|load| load.acknowledged.len() * RECORDS_PER_BATCH).sum();
        assert_eq!(log.len(), acknowledged_records, "{partition} has duplicates");
    }
}

#[test]
fn no_acknowledged_record_is_lost_duplicated_or_reordered_by_kills() {
    assert_outages_cost_nothing(Node::kill_and_restart, &[], &[]);
}

#[test]
fn no_acknowledged_record_is_lost_duplicated_or_reordered_by_kills_amid_syncs_and_checkpoints() {
    assert_outages_cost_nothing(
        Node::kill_and_restart,
        &[("log.flush.offset.checkpoint.interval.ms", "20")],
        &[("flush.messages", "1")],
    );
}

#[test]
fn no_acknowledged_record_is_lost_duplicated_or_reordered_by_clean_stops() {
    assert_outages_cost_nothing(Node::restart, &[], &[]);
}
