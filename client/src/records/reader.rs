//! Reads a set of partitions, with one fetch under way at each of their leaders.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use tokio::time::Instant;

use super::fetched::{Fetched, Harvest, Span};
use super::{LAST_VERSION_WITH_NAMES, Record};
use crate::client::Delivery;
use crate::partition::by_topic;
use crate::{Client, Error, Isolation, Result, TopicPartition};

/// A poll ends with the record that takes it past this much memory.
const POLL_BYTES: usize = 16 << 20;
/// Between two searches for leaders.
const SEARCH_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    pub isolation: Isolation,
    /// How long a broker waits for records.
    pub max_wait: Duration,
    /// Of one fetch. Its first batch comes whole, whatever the limits.
    pub max_bytes: i32,
    pub partition_max_bytes: i32,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            isolation: Isolation::default(),
            max_wait: Duration::from_millis(500),
            max_bytes: 8 << 20,
            partition_max_bytes: 1 << 20,
        }
    }
}

pub struct Reader {
    client: Client,
    options: ReadOptions,
    cursors: BTreeMap<TopicPartition, Cursor>,
    fetches: FuturesUnordered<BoxFuture<'static, Reply>>,
    /// The brokers that `fetches` went to.
    busy: BTreeSet<i32>,
    fetched: VecDeque<Fetched>,
    next_search: Instant,
    /// Chooses the partition that comes first in a fetch, so that none starves.
    turn: usize,
    jumps: BTreeMap<TopicPartition, Jump>,
}

/// A reader wanted an offset that its partition no longer has, and went on from the partition's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump {
    pub from: i64,
    pub to: i64,
}

struct Cursor {
    span: Span,
    leader: Option<i32>,
    is_out_of_range: bool,
    /// Whether the last fetch found that there was nothing to read.
    is_caught_up: bool,
    failing_since: Option<Instant>,
}

struct Reply {
    node: i32,
    asked: BTreeMap<TopicPartition, i64>,
    response: Result<FetchResponse>,
}

impl Client {
    pub fn reader(&self, options: ReadOptions) -> Reader {
        Reader {
            client: self.clone(),
            options,
            cursors: BTreeMap::new(),
            fetches: FuturesUnordered::new(),
            busy: BTreeSet::new(),
            fetched: VecDeque::new(),
            next_search: Instant::now(),
            turn: 0,
            jumps: BTreeMap::new(),
        }
    }
}

impl Reader {
    /// Reads from an offset up to the one before `until`, or else for ever. If the log no longer has the offset, it
    /// goes on from the log's start.
    pub fn assign(&mut self, partition: TopicPartition, from: i64, until: Option<i64>) {
        self.fetched.retain(|fetched| fetched.partition != partition);
        let span = Span { next: from, until: until.unwrap_or(i64::MAX) };
        self.cursors.insert(
            partition,
            Cursor { span, leader: None, is_out_of_range: false, is_caught_up: false, failing_since: None },
        );
    }

    /// Whether every partition has been read to its `until`.
    pub fn is_done(&self) -> bool {
        self.cursors.values().all(|cursor| cursor.span.is_empty())
    }

    /// Whether every partition is done, or its leader has said that it has no more.
    pub(super) fn is_caught_up(&self) -> bool {
        self.cursors.values().all(|cursor| cursor.is_caught_up || cursor.span.is_empty())
    }

    /// Each partition's latest since the last call.
    pub(super) fn take_jumps(&mut self) -> BTreeMap<TopicPartition, Jump> {
        std::mem::take(&mut self.jumps)
    }

    /// The offset after all that has been returned or passed over.
    pub fn position(&self, partition: &TopicPartition) -> Option<i64> {
        self.cursors.get(partition).map(|cursor| cursor.span.next)
    }

    /// The next records, in order within each partition. There may be none after about `max_wait`.
    ///
    /// Nothing is lost if the call is dropped, or repeated after an error. An error that may pass is returned only
    /// once a partition has been failing for all of the client's patience.
    pub async fn poll(&mut self) -> Result<Vec<Record>> {
        if self.fetched.is_empty() && !self.is_done() {
            self.return_to_range().await?;
            self.find_leaders().await?;
            self.start_fetches();
            match self.fetches.next().await {
                Some(reply) => self.absorb(reply)?,
                None => tokio::time::sleep_until(self.next_search).await,
            }
        }
        self.decode()
    }

    fn decode(&mut self) -> Result<Vec<Record>> {
        let mut harvest = Harvest { records: Vec::new(), room: POLL_BYTES };
        while let Some(fetched) = self.fetched.front_mut() {
            let cursor =
                self.cursors.get_mut(&fetched.partition).expect("only assigned partitions are fetched");
            match fetched.decode(&mut cursor.span, &mut harvest) {
                Err(error) if harvest.records.is_empty() => return Err(error),
                Ok(()) if harvest.room > 0 => self.fetched.pop_front(),
                // The next poll meets the error again.
                _ => break,
            };
        }
        Ok(harvest.records)
    }

    fn unfinished(&self, is_wanted: impl Fn(&Cursor) -> bool) -> Vec<TopicPartition> {
        let wanted = self.cursors.iter().filter(|(_, cursor)| !cursor.span.is_empty() && is_wanted(cursor));
        wanted.map(|(id, _)| id.clone()).collect()
    }

    async fn return_to_range(&mut self) -> Result<()> {
        let astray = self.unfinished(|cursor| cursor.is_out_of_range);
        for (id, bounds) in self.client.bounds(&astray, Isolation::Uncommitted).await? {
            let (bounds, cursor) = (bounds?, self.cursor(&id));
            cursor.is_out_of_range = false;
            if bounds.clamp(cursor.span.next) != cursor.span.next {
                let until =
                    if cursor.span.until == i64::MAX { i64::MAX } else { cursor.span.until.min(bounds.end) };
                let jump = Jump { from: cursor.span.next, to: bounds.start };
                cursor.span = Span { next: jump.to, until };
                self.jumps.insert(id, jump);
            }
        }
        Ok(())
    }

    async fn find_leaders(&mut self) -> Result<()> {
        let leaderless = self.unfinished(|cursor| cursor.leader.is_none());
        if leaderless.is_empty() || Instant::now() < self.next_search {
            return Ok(());
        }
        let found = self.client.leaders(&leaderless).await;
        self.next_search = Instant::now() + SEARCH_PAUSE;
        let leaders = match found {
            Ok(leaders) => leaders,
            Err(error) => leaderless.into_iter().map(|id| (id, Err(error.clone()))).collect(),
        };
        let mut outcome = Ok(());
        for (id, leader) in leaders {
            match leader {
                Ok(node) => self.cursor(&id).leader = Some(node),
                Err(error) => outcome = outcome.and(self.suffer(&id, error.is_retriable(), error)),
            }
        }
        outcome
    }

    fn start_fetches(&mut self) {
        let mut shares = BTreeMap::<_, Vec<_>>::new();
        for (id, cursor) in self.cursors.iter().filter(|(_, cursor)| !cursor.span.is_empty()) {
            if let Some(node) = cursor.leader.filter(|node| !self.busy.contains(node)) {
                shares.entry(node).or_default().push((id.clone(), cursor.span.next));
            }
        }
        for (node, mut asked) in shares {
            self.turn = self.turn.wrapping_add(1);
            // Multiplying by a large prime spreads the turns over the whole list.
            let first = self.turn.wrapping_mul(1_000_003) % asked.len();
            asked.rotate_left(first);
            self.busy.insert(node);
            self.fetches.push(Box::pin(fetch(self.client.clone(), node, asked, self.options)));
        }
    }

    fn absorb(&mut self, Reply { node, asked, response }: Reply) -> Result<()> {
        self.busy.remove(&node);
        let mut answers = response.map(by_partition);
        let mut outcome = Ok(());
        for (id, offset) in asked {
            let answer = answers.as_mut().map(|all| all.remove(&id)).map_err(|error| error.clone());
            // A throttled fetch is answered with no partitions.
            if let Some(answer) = answer.transpose().filter(|_| self.position(&id) == Some(offset)) {
                outcome = outcome.and(self.absorb_partition(id, answer));
            }
        }
        outcome
    }

    fn absorb_partition(&mut self, id: TopicPartition, answer: Result<PartitionData>) -> Result<()> {
        let answer = answer.and_then(|data| id.check(data.error_code, None).map(|()| data));
        self.cursor(&id).is_caught_up =
            answer.as_ref().is_ok_and(|data| data.records.as_ref().is_none_or(|it| it.is_empty()));
        match answer {
            Ok(data) => {
                self.cursor(&id).failing_since = None;
                if let Some(batches) = data.records.filter(|batches| !batches.is_empty()) {
                    self.fetched.push_back(Fetched::new(
                        id,
                        batches,
                        &data.aborted_transactions.unwrap_or_default(),
                    ));
                }
            }
            Err(error) if error.code() == Some(ResponseError::OffsetOutOfRange) => {
                self.cursor(&id).is_out_of_range = true;
            }
            // Whether the topic is gone is for the metadata to say.
            Err(error) => self.suffer(&id, error.is_retriable() || error.is_missing(), error)?,
        }
        Ok(())
    }

    /// Has the partition's leader looked for again. Fails if it is no use waiting.
    fn suffer(&mut self, id: &TopicPartition, may_pass: bool, error: Error) -> Result<()> {
        let patience = self.client.patience;
        let cursor = self.cursor(id);
        cursor.leader = None;
        if may_pass && cursor.failing_since.get_or_insert_with(Instant::now).elapsed() < patience {
            return Ok(());
        }
        cursor.failing_since = None;
        Err(error)
    }

    fn cursor(&mut self, id: &TopicPartition) -> &mut Cursor {
        self.cursors.get_mut(id).expect("no partition is ever taken from a reader")
    }
}

async fn fetch(client: Client, node: i32, asked: Vec<(TopicPartition, i64)>, options: ReadOptions) -> Reply {
    let how = Delivery { node: Some(node), newest: LAST_VERSION_WITH_NAMES, wait: options.max_wait };
    let request = request(asked.clone(), options);
    let response = client.deliver(how, |_| request).await.and_then(|answer| {
        let response: FetchResponse = answer.decode()?;
        Error::check(response.error_code, None, format_args!("a fetch from broker {node}")).map(|()| response)
    });
    Reply { node, asked: asked.into_iter().collect(), response }
}

fn request(asked: Vec<(TopicPartition, i64)>, options: ReadOptions) -> FetchRequest {
    let partition = |(index, offset)| {
        FetchPartition::default()
            .with_partition(index)
            .with_fetch_offset(offset)
            .with_partition_max_bytes(options.partition_max_bytes)
    };
    let topics = by_topic(asked).into_iter().map(|(name, partitions)| {
        FetchTopic::default()
            .with_topic(name)
            .with_partitions(partitions.into_iter().map(partition).collect())
    });
    FetchRequest::default()
        .with_max_wait_ms(options.max_wait.as_millis().try_into().unwrap_or(i32::MAX))
        .with_min_bytes(1)
        .with_max_bytes(options.max_bytes)
        .with_isolation_level(options.isolation as i8)
        .with_topics(topics.collect())
}

fn by_partition(response: FetchResponse) -> BTreeMap<TopicPartition, PartitionData> {
    let partitions = response.responses.into_iter().flat_map(|topic| {
        let id = move |data: &PartitionData| TopicPartition::new(topic.topic.as_str(), data.partition_index);
        topic.partitions.into_iter().map(move |data| (id(&data), data))
    });
    partitions.collect()
}
