//! A shard with a clock, a log and a broker around it, and a transcript of what passes between them.

use std::fmt::{Display, Write};
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use ottla_cluster::features::TRANSACTION_VERSION;
use ottla_cluster::image::Image;
use ottla_cluster::settings::TransactionSettings;
use ottla_protocol::batch::Outcome;
use ottla_protocol::{Now, ProducerId, Timestamp};

use crate::transactions::*;

pub(super) const ID: &str = "payments";
pub(super) const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Story {
    pub shard: TransactionShard,
    pub settings: TransactionSettings,
    pub max_batch_bytes: usize,
    pub now: Now,
    pub log: Vec<StateRecord>,
    pub transcript: String,
    /// Under way until [`Self::finish_calls`].
    calls: Vec<TransactionCall>,
    protocol: TransactionProtocol,
    image: Image,
    next_producer_id: i64,
}

pub(super) fn producer(id: i64, epoch: i16) -> Producer {
    Producer { id: ProducerId(id), epoch }
}

pub(super) fn orders(indexes: &[i32]) -> Partitions {
    indexes.iter().map(|&index| ("orders".into(), index)).collect()
}

fn name(producer: Producer) -> String {
    format!("{}/{}", producer.id, producer.epoch)
}

fn names(partitions: &Partitions) -> String {
    partitions.iter().map(|(topic, index)| format!(" {topic}-{index}")).collect()
}

impl Story {
    /// The cluster and its clients both speak `protocol`. Producer ids begin at 7.
    pub(super) fn new(protocol: TransactionProtocol) -> Self {
        #[allow(
            clippy::disallowed_methods,
            reason = "an `Instant` has no other source; only differences count"
        )]
        let instant = Instant::now();
        let level = if protocol == TransactionProtocol::Bumping { 2 } else { 1 };
        Self {
            shard: TransactionShard::default(),
            settings: TransactionSettings::default(),
            max_batch_bytes: 1 << 20,
            now: Now { instant, wall: Timestamp(1_700_000_000_000) },
            log: Vec::new(),
            transcript: String::new(),
            calls: Vec::new(),
            protocol,
            image: Image::default().with_feature(TRANSACTION_VERSION, level),
            next_producer_id: 7,
        }
    }

    /// Off the record, gives [`ID`] a producer in this epoch.
    pub(super) fn starting_at(protocol: TransactionProtocol, epoch: i16) -> (Self, Producer) {
        let mut story = Self::new(protocol);
        let producer = Producer { epoch, ..story.start(ID).unwrap() };
        let transaction = Transaction { producer, ..story.shard.transactions[ID].clone() };
        story.step(|shard, step| shard.store(step, ID, &transaction));
        story.transcript = format!("-- the producer is {}\n", name(producer));
        (story, producer)
    }

    /// A new producer takes up an id, and waits as the broker would.
    pub(super) fn start(&mut self, id: &str) -> Result<Producer, ResponseError> {
        loop {
            match self.init_with(id, TIMEOUT, None) {
                Err(ResponseError::ConcurrentTransactions) => self.finish_calls(),
                answer => return answer,
            }
        }
    }

    pub(super) fn init(&mut self, claims: Producer) {
        _ = self.init_with(ID, TIMEOUT, Some(claims));
    }

    pub(super) fn init_with(
        &mut self,
        id: &str,
        timeout: Duration,
        claims: Option<Producer>,
    ) -> Result<Producer, ResponseError> {
        self.say(format_args!("> {} inits {id:?}", claims.map_or("a new producer".to_owned(), name)));
        let answer = self.step(|shard, step| shard.init(step, id, timeout, claims));
        self.answer(answer.map(name));
        answer
    }

    pub(super) fn add(&mut self, producer: Producer, indexes: &[i32]) {
        let (partitions, protocol) = (orders(indexes), self.protocol);
        self.say(format_args!("> {} adds{}", name(producer), names(&partitions)));
        let answer = self.step(|shard, step| shard.add(step, ID, producer, &partitions, protocol));
        self.answer(answer.map(|()| "ok"));
    }

    pub(super) fn verify(&mut self, producer: Producer) {
        self.say(format_args!("> where may {} write?", name(producer)));
        self.answer(self.shard.partitions_of(ID, producer).map(|it| format!("[{}]", names(it).trim())));
    }

    pub(super) fn end(&mut self, producer: Producer, outcome: Outcome) {
        let protocol = self.protocol;
        self.say(format_args!("> {} ends with {outcome:?}", name(producer)));
        let answer = self.step(|shard, step| shard.end(step, ID, producer, outcome, protocol));
        self.answer(answer.map(name));
    }

    pub(super) fn finish_calls(&mut self) {
        assert!(!self.calls.is_empty(), "no call is under way");
        for call in std::mem::take(&mut self.calls) {
            match call {
                TransactionCall::AllocateProducerId => {
                    self.note("a producer id arrives");
                    self.shard.on_producer_id(ProducerId(self.next_producer_id));
                    self.next_producer_id += 1;
                }
                TransactionCall::WriteMarkers(ending) => {
                    self.note("the markers are committed");
                    self.step(|shard, step| shard.on_markers_written(step, &ending.transactional_id));
                }
            }
        }
    }

    pub(super) fn wait(&mut self, seconds: u64) {
        self.note(format_args!("{seconds} s pass"));
        self.now = self.now + Duration::from_secs(seconds);
        while self.shard.next_deadline().is_some_and(|due| due <= self.now.instant) {
            self.step(TransactionShard::on_deadline);
        }
    }

    /// The calls under way are lost.
    pub(super) fn fail_over(&mut self) {
        self.note("another node loads the log");
        let earlier = std::mem::take(&mut self.shard);
        self.calls.clear();
        self.log.iter().for_each(|record| self.shard.replay(&record.key, record.value.as_deref()).unwrap());
        assert_eq!(self.shard.transactions, earlier.transactions);
        self.step(TransactionShard::finish_loading);
    }

    pub(super) fn note(&mut self, text: impl Display) {
        self.say(format_args!("-- {text}"));
    }

    fn step<T>(&mut self, act: impl FnOnce(&mut TransactionShard, &mut TransactionStep) -> T) -> T {
        let mut step = Step::new(self.now, &self.image, &self.settings, self.max_batch_bytes);
        let answer = act(&mut self.shard, &mut step);
        let Step { batches, calls, .. } = step;
        for record in batches.into_iter().flatten() {
            self.say(match record::decode(&record.key, record.value.as_deref()).unwrap() {
                (_, Some(it)) => format!(
                    "  log: {} {}{}",
                    name(it.producer),
                    it.state.name(),
                    names(it.state.partitions())
                ),
                (id, None) => format!("  log: {id:?} is forgotten"),
            });
            self.log.push(record);
        }
        for call in calls {
            self.say(match &call {
                TransactionCall::AllocateProducerId => "  call: a producer id".to_owned(),
                TransactionCall::WriteMarkers(Ending { producer, outcome, protocol, partitions, .. }) => {
                    format!(
                        "  call: {outcome:?} markers of {}, {protocol:?}{}",
                        name(*producer),
                        names(partitions)
                    )
                }
            });
            self.calls.push(call);
        }
        answer
    }

    fn answer(&mut self, answer: Result<impl Display, ResponseError>) {
        let is_busy = matches!(answer, Err(ResponseError::ConcurrentTransactions));
        assert!(!is_busy || !self.calls.is_empty(), "a request waits for nothing");
        self.say(format_args!(
            "  < {}",
            answer.map_or_else(|error| format!("{error:?}"), |it| it.to_string())
        ));
    }

    fn say(&mut self, line: impl Display) {
        writeln!(self.transcript, "{line}").unwrap();
    }
}
