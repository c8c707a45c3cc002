//! A shard with clients, a clock and a log around it, and a transcript of what passes between them.
//!
//! Whatever the test, the stage checks that each response encodes in its request's version, that no token
//! is answered twice, and that each batch fits.

mod client;
mod consumers;
mod narration;
mod requests;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::mem;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use kafka_protocol::messages::{JoinGroupRequest, SyncGroupRequest};
use ottla_cluster::image::Image;
use ottla_cluster::settings::GroupSettings;
use ottla_protocol::batch::{BatchBuilder, Outcome};
use ottla_protocol::wire::{self, Api};
use ottla_protocol::{Now, ProducerId, Timestamp};

pub(super) use self::client::{Client, Name};
use self::narration::Narrator;
use crate::{GroupShard, Parked, StateRecord, Step, Token};

pub(super) const MINUTE: u64 = 60;
pub(super) const DAY: u64 = 24 * 60 * MINUTE;

const START: Timestamp = Timestamp(1_700_000_000_000);

pub(super) struct Stage {
    pub shard: GroupShard,
    pub image: Image,
    pub settings: GroupSettings,
    pub max_batch_bytes: usize,
    pub log: Vec<Vec<StateRecord>>,
    /// The producers of the transactional batches, by their place in the log.
    transactional: BTreeMap<usize, ProducerId>,
    /// Each with the number of batches before it.
    markers: Vec<(usize, ProducerId, Outcome)>,
    now: Now,
    clients: BTreeMap<Name, Client>,
    /// Each with its request's version.
    parked: BTreeMap<Token, (Name, i16)>,
    /// Numbers tokens and seeds.
    counter: u64,
    narrator: Narrator,
}

impl Stage {
    /// With Kafka's default settings, and the topics `orders` and `refunds` of four partitions each.
    pub(super) fn new() -> Self {
        #[allow(
            clippy::disallowed_methods,
            reason = "an `Instant` has no other source; only differences count"
        )]
        let instant = Instant::now();
        Self {
            shard: GroupShard::new(0),
            image: Image::default().with_topic("orders", 4).with_topic("refunds", 4),
            settings: GroupSettings::default(),
            max_batch_bytes: 1 << 20,
            log: Vec::new(),
            transactional: BTreeMap::new(),
            markers: Vec::new(),
            now: Now { instant, wall: START },
            clients: BTreeMap::new(),
            parked: BTreeMap::new(),
            counter: 0,
            narrator: Narrator::default(),
        }
    }

    pub(super) fn client(&mut self, name: Name) -> &mut Client {
        self.clients.entry(name).or_insert_with(|| Client::new(name))
    }

    /// Takes clients through generation 1, off the record. The first leads, and the nth is assigned "p<n>".
    pub(super) fn settle(&mut self, names: &[Name]) {
        for name in names {
            self.arrive(name);
        }
        while self.has_parked_requests() {
            self.wait(1);
        }
        let shares: Vec<_> = (0..names.len()).map(|index| format!("p{index}")).collect();
        self.assign(
            names[0],
            &names.iter().copied().zip(shares.iter().map(String::as_str)).collect::<Vec<_>>(),
        );
        for name in &names[1..] {
            self.sync(name);
        }
        self.transcript();
        self.note(format!("generation 1 is stable with {}", names.join(", ")));
    }

    pub(super) fn wait(&mut self, seconds: u64) {
        let end = self.now + Duration::from_secs(seconds);
        while let Some(deadline) = self.shard.next_deadline().filter(|&deadline| deadline <= end.instant) {
            self.now = self.now + (deadline - self.now.instant);
            self.step(GroupShard::on_deadline);
            assert!(self.shard.next_deadline().is_none_or(|next| next > deadline), "a deadline stays due");
        }
        self.now = end;
    }

    /// Waits while some members keep up their heartbeats, off the record.
    pub(super) fn wait_alive(&mut self, seconds: u64, names: &[Name]) {
        let mut left = seconds;
        while left > 0 {
            for name in names {
                let request = self.client(name).heartbeat_request();
                self.step(|shard, step| shard.heartbeat(step, &request));
            }
            let round = names.iter().map(|name| self.client(name).session_secs / 2).fold(left, u64::min);
            self.wait(round);
            left -= round;
        }
    }

    /// Parked requests are lost with their connections.
    pub(super) fn restart(&mut self) {
        self.note("the coordinator restarts");
        self.parked.clear();
        self.shard = self.replayed();
        self.step(GroupShard::finish_loading);
    }

    /// Leaves only the last record of each key.
    pub(super) fn compact(&mut self) {
        let mut seen = BTreeSet::new();
        let records = self.log.concat().into_iter().rev();
        self.log =
            records.filter(|record| seen.insert(record.key.clone())).map(|record| vec![record]).collect();
        self.log.reverse();
    }

    /// A shard that has read the log, and done nothing else.
    pub(super) fn replayed(&mut self) -> GroupShard {
        let mut shard = GroupShard::new(self.count());
        for (place, batch) in self.log.iter().enumerate() {
            for StateRecord { key, value } in batch {
                match self.transactional.get(&place) {
                    Some(&producer) => shard.replay_pending(producer, key, value.as_deref()).unwrap(),
                    None => shard.replay(key, value.as_deref()).unwrap(),
                }
            }
            for &(_, producer, outcome) in self.markers.iter().filter(|(before, ..)| *before == place + 1) {
                shard.replay_marker(producer, outcome);
            }
        }
        shard
    }

    /// Changes the image. The shard is not told.
    pub(super) fn recreate_topic(&mut self, name: &str) {
        self.note(format!("{name} is deleted and created again"));
        self.image = mem::take(&mut self.image).without_topic(name).with_topic(name, 4);
    }

    pub(super) fn has_parked_requests(&self) -> bool {
        !self.parked.is_empty()
    }

    pub(super) fn note(&mut self, text: impl Display) {
        self.narrator.note(text);
    }

    /// What has happened since the last call.
    pub(super) fn transcript(&mut self) -> String {
        self.narrator.take()
    }

    pub(super) fn new_step(&self) -> Step<'_> {
        Step::new(self.now, &self.image, &self.settings, self.max_batch_bytes)
    }

    /// Plays the broker: appends the step's batches, then delivers its replies.
    pub(super) fn step<T>(&mut self, act: impl FnOnce(&mut GroupShard, &mut Step) -> T) -> T {
        let mut step = Step::new(self.now, &self.image, &self.settings, self.max_batch_bytes);
        let result = act(&mut self.shard, &mut step);
        let Step { batches, transaction, replies, .. } = step;
        for batch in batches {
            self.transactional.extend(transaction.map(|producer| (self.log.len(), producer.id)));
            self.append(batch);
        }
        for (token, reply) in replies {
            self.deliver(token, &reply);
        }
        result
    }

    fn append(&mut self, batch: Vec<StateRecord>) {
        assert!(!batch.is_empty());
        let mut builder = BatchBuilder::new();
        for record in &batch {
            builder.push(self.now.wall, Some(&record.key), record.value.as_deref());
            self.say("log", narration::record(&self.image, record));
        }
        assert!(builder.size() <= self.max_batch_bytes, "a batch of {} bytes", builder.size());
        self.log.push(batch);
    }

    fn deliver(&mut self, token: Token, reply: &Parked) {
        let (name, version) = self.parked.remove(&token).expect("a token is answered once");
        match reply {
            Parked::Join(response) => {
                assert_encodes::<JoinGroupRequest>(version, response);
                assert!(version >= 7 || response.protocol_name.is_some(), "older clients cannot read null");
                self.client(name).learn(response);
                self.say(name, narration::joined(response));
            }
            Parked::Sync(response) => {
                assert_encodes::<SyncGroupRequest>(version, response);
                self.say(name, narration::synced(response));
            }
        }
    }

    fn park(&mut self, name: Name, version: i16) -> Token {
        let token = Token(self.count());
        self.parked.insert(token, (name, version));
        token
    }

    fn count(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn say(&mut self, who: &str, what: impl Display) {
        self.narrator.say(self.now.wall.since(START), who, what);
    }
}

fn assert_encodes<R: Api>(version: i16, response: &R::Response) {
    wire::encode::<R>(&mut BytesMut::new(), 0, version, response).unwrap();
}
