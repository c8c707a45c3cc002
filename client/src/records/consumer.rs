//! Reads topics from one position to another, alone or in a group. It commits only what its user has dealt with.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::{Jump, ReadOptions, Reader, Record};
use crate::groups::{Membership, Offsets, is_rebalance};
use crate::{Client, Error, Isolation, Position, Result, TopicPartition};

const COMMIT_PAUSE: Duration = Duration::from_secs(1);
/// Between two looks for new partitions.
const LOOK_PAUSE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug)]
pub struct ConsumeOptions {
    pub topics: Vec<String>,
    pub share: Share,
    /// In a group, it counts only where there is no committed offset.
    pub from: Position,
    /// Without one, the consumer follows the topics for ever.
    pub until: Option<Position>,
    pub isolation: Isolation,
}

/// Which of the topics' partitions a consumer reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Share {
    All,
    Partitions(Vec<i32>),
    /// Those that this group assigns.
    Group(String),
}

pub struct Consumer {
    client: Client,
    options: ConsumeOptions,
    /// Both as they were when the consumer began. A partition that came later is read from its start.
    starts: Offsets,
    ends: Option<Offsets>,
    reader: Reader,
    /// `None` until a group has said.
    assigned: Option<Vec<TopicPartition>>,
    /// Whether `assigned` is all that it gets.
    has_whole_share: bool,
    /// Handed out, and not yet acknowledged.
    pending: VecDeque<Record>,
    membership: Option<Membership>,
    committed: Offsets,
    /// When to commit, or without a group to look for new partitions.
    next_chore: Instant,
}

impl Client {
    pub async fn consumer(&self, options: ConsumeOptions) -> Result<Consumer> {
        let partitions = self.partitions_of(&options).await?;
        let starts = self.resolve(&partitions, options.from, options.isolation).await?;
        let ends = match options.until {
            Some(until) => Some(self.resolve(&partitions, until, options.isolation).await?),
            None => None,
        };
        let mut consumer = Consumer {
            client: self.clone(),
            reader: self.reader(read_options(&options)),
            starts,
            ends,
            assigned: None,
            has_whole_share: !matches!(options.share, Share::Group(_)),
            options,
            pending: VecDeque::new(),
            membership: None,
            committed: Offsets::new(),
            next_chore: Instant::now() + LOOK_PAUSE,
        };
        match consumer.options.share.clone() {
            Share::Group(group) => {
                consumer.membership =
                    Some(Membership::new(self.clone(), group, consumer.options.topics.clone()));
            }
            _ => consumer.take_on(partitions),
        }
        Ok(consumer)
    }

    async fn partitions_of(&self, options: &ConsumeOptions) -> Result<Vec<TopicPartition>> {
        let mut partitions = Vec::new();
        for topic in self.topics_named(&options.topics).await?.into_values() {
            match (topic?, &options.share) {
                (topic, Share::Partitions(some)) => {
                    partitions.extend(some.iter().map(|&index| TopicPartition::new(&topic.name, index)));
                }
                (topic, _) => partitions.extend(topic.topic_partitions()),
            }
        }
        Ok(partitions)
    }
}

impl Consumer {
    /// Waits a moment for records, unless there are some. As with [`Reader::poll`], the call may be dropped or repeated.
    pub async fn poll(&mut self) -> Result<()> {
        match self.membership.as_ref().map(Membership::is_current) {
            Some(is_current) if !is_current || self.assigned.is_none() => self.rejoin().await?,
            Some(_) if self.is_due(COMMIT_PAUSE) => self.commit_unless_replaced().await?,
            None if self.is_due(LOOK_PAUSE) => self.take_on_new_partitions().await?,
            _ => {}
        }
        if let Some(membership) = self.membership.as_ref().filter(|_| self.awaits_share()) {
            self.has_whole_share = !membership.may_get_more().await;
        }
        if !self.pending.is_empty() || self.is_done() {
            return Ok(());
        }
        if self.reader.is_done() {
            // The group has no partition for this member, or none yet.
            tokio::time::sleep(COMMIT_PAUSE).await;
        }
        self.pending = self.reader.poll().await?.into();
        Ok(())
    }

    /// Those that have arrived and are not acknowledged.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.pending.iter()
    }

    /// Says that the first of [`Self::records`] are dealt with, and may be committed.
    pub fn acknowledge(&mut self, count: usize) {
        self.pending.drain(..count);
    }

    /// Whether all of its partitions are acknowledged up to `until`.
    pub fn is_done(&self) -> bool {
        self.ends.is_some() && self.has_whole_share && self.pending.is_empty() && self.reader.is_done()
    }

    /// Whether silence means that there are no records, and not that a leader or the group has yet to answer.
    pub fn is_caught_up(&self) -> bool {
        self.has_whole_share && self.pending.is_empty() && self.reader.is_caught_up()
    }

    /// Each partition's latest since the last call.
    pub fn take_jumps(&mut self) -> BTreeMap<TopicPartition, Jump> {
        self.reader.take_jumps()
    }

    /// Commits, and leaves the group.
    pub async fn close(mut self) -> Result<()> {
        let committed = self.commit().await;
        if let Some(membership) = &mut self.membership {
            membership.leave().await;
        }
        committed.map_err(|error| match is_rebalance(&error) {
            true => Error::Invalid(
                "the group rebalanced before the last commit, so some records will come again".into(),
            ),
            false => error,
        })
    }

    /// Whether only partitions that are yet to come can keep it from being caught up.
    fn awaits_share(&self) -> bool {
        !self.has_whole_share && self.pending.is_empty() && self.reader.is_caught_up()
    }

    fn is_due(&mut self, pause: Duration) -> bool {
        let is_due = Instant::now() >= self.next_chore;
        if is_due {
            self.next_chore = Instant::now() + pause;
        }
        is_due
    }

    fn take_on(&mut self, partitions: Vec<TopicPartition>) {
        for id in &partitions {
            let from = self.committed.get(id).or(self.starts.get(id)).copied().unwrap_or(0);
            let until = self.ends.as_ref().map(|ends| ends.get(id).copied().unwrap_or(0));
            self.reader.assign(id.clone(), from, until);
        }
        self.assigned.get_or_insert_default().extend(partitions);
    }

    async fn take_on_new_partitions(&mut self) -> Result<()> {
        if self.ends.is_none() && self.options.share == Share::All {
            let mut partitions = self.client.partitions_of(&self.options).await?;
            partitions.retain(|id| self.reader.position(id).is_none());
            self.take_on(partitions);
        }
        Ok(())
    }

    async fn rejoin(&mut self) -> Result<()> {
        self.commit_unless_replaced().await?;
        self.reader = self.client.reader(read_options(&self.options));
        (self.assigned, self.has_whole_share, self.pending) = (None, false, VecDeque::new());
        let Some(membership) = &mut self.membership else { return Ok(()) };
        let partitions = membership.join().await?;
        self.committed = membership.committed().await?;
        self.take_on(partitions);
        self.next_chore = Instant::now() + COMMIT_PAUSE;
        Ok(())
    }

    /// The partitions' next owner then reads some records again.
    async fn commit_unless_replaced(&mut self) -> Result<()> {
        self.commit().await.or_else(|error| if is_rebalance(&error) { Ok(()) } else { Err(error) })
    }

    async fn commit(&mut self) -> Result<()> {
        let Some(membership) = &self.membership else { return Ok(()) };
        let mut progress = self.progress();
        progress.retain(|id, offset| self.committed.get(id) != Some(offset));
        if !progress.is_empty() {
            membership.commit(&progress).await?;
            self.committed.extend(progress);
        }
        Ok(())
    }

    /// For each partition, the first offset that is not dealt with.
    fn progress(&self) -> Offsets {
        let assigned = self.assigned.iter().flatten();
        let mut progress: Offsets =
            assigned.filter_map(|id| Some((id.clone(), self.reader.position(id)?))).collect();
        let pending = self.pending.iter().rev();
        progress.extend(
            pending.map(|record| (TopicPartition::new(&*record.topic, record.partition), record.offset)),
        );
        progress
    }
}

fn read_options(options: &ConsumeOptions) -> ReadOptions {
    ReadOptions { isolation: options.isolation, ..ReadOptions::default() }
}
