//! Clients that speak Kafka's protocol to the nodes, and the board on which they write down what they see.

mod client;
mod committer;
mod connection;
mod consumer;
mod feed;
mod member;
mod operator;
mod producer;
mod survey;
mod transactions;
mod voters;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use self::client::Client;
pub(crate) use self::operator::Chore;
pub(crate) use self::survey::{PartitionState, Survey};
pub(crate) use self::voters::Voters;
use crate::checker::History;
use crate::cluster::shape::{MERGED_TOPIC, Shape, TOPIC};
use crate::world::{Process, Time};

const PRODUCERS_PER_PARTITION: usize = 2;
const FEEDS: usize = 2;
const GROUPS: usize = 2;
const WORKERS_PER_PARTITION: i32 = 2;
/// No more than the fewest partitions, so that each must get one.
const MEMBERS: usize = 2;

pub(crate) struct Board {
    pub shape: Shape,
    history: Mutex<History>,
    notes: Mutex<Notes>,
}

/// What the clients and the run tell each other. The checker reads none of it.
#[derive(Default)]
pub(crate) struct Notes {
    /// Nothing new is written, so that replicas can be compared.
    pub is_resting: bool,
    /// The share group has its settings and its dead-letter topic.
    pub has_queue: bool,
    pub wanted_voters: Voters,
    pub active_controller: Option<i32>,
    /// The latest from each broker.
    pub surveys: BTreeMap<i32, Survey>,
    /// For each client that must make progress, when the newest work that it has finished was begun.
    pub progress: BTreeMap<String, Time>,
    /// Each client's latest.
    pub troubles: BTreeMap<String, String>,
}

impl Board {
    pub(crate) fn new(shape: Shape) -> Self {
        Self { shape, history: Mutex::default(), notes: Mutex::default() }
    }

    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    pub(crate) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock()
    }
}

impl Notes {
    fn note_progress(&mut self, client: &str, begun: Time) {
        if let Some(newest) = self.progress.get_mut(client) {
            *newest = begun.max(*newest);
        }
    }
}

pub(crate) fn start(process: &Process, board: &Arc<Board>) {
    let worker = |name: String| {
        board.notes().progress.insert(name.clone(), Time::default());
        Client::new(name, board)
    };
    process.spawn(operator::create_topic(operator(board), TOPIC));
    process.spawn(voters::keep_voters(worker("voter keeper".to_owned())));
    for &node in &board.shape.brokers {
        process.spawn(survey::survey(Client::new("survey".to_owned(), board), node));
    }
    for partition in 0..board.shape.partitions {
        for number in 0..PRODUCERS_PER_PARTITION {
            process.spawn(producer::produce(worker(format!("producer {partition}.{number}")), partition));
        }
        process.spawn(consumer::consume(worker(format!("consumer {partition}")), partition));
    }
    process.spawn(operator::create_topic(operator(board), MERGED_TOPIC));
    for number in 0..FEEDS {
        process.spawn(feed::feed(worker(format!("feed {number}"))));
    }
    if board.shape.has_transactions {
        transactions::start(process, board);
    }
    if board.shape.has_queue() {
        process.spawn(worker::oversee(Client::new("overseer".to_owned(), board)));
        for number in 0..board.shape.partitions * WORKERS_PER_PARTITION {
            process.spawn(worker::work(worker(format!("worker {number}")), number / WORKERS_PER_PARTITION));
        }
    }
    for number in 0..MEMBERS {
        process.spawn(member::take_part(worker(format!("member {number}"))));
    }
    for number in 0..GROUPS {
        process.spawn(committer::commit(worker(format!("group {number}"))));
    }
}

pub(crate) fn order(process: &Process, board: &Arc<Board>, chore: Chore) {
    process.spawn(operator::carry_out(operator(board), chore));
}

fn operator(board: &Arc<Board>) -> Client {
    let mut client = Client::new("operator".to_owned(), board);
    client.patience = Duration::from_secs(6);
    client
}
