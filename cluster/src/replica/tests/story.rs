//! A leader that writes down what happens to it.

use std::fmt::Write;
use std::time::{Duration, Instant};

use ottla_protocol::{LeaderEpoch, NodeId, Offset};

use crate::fixture::some_time;
use crate::image::Partition;
use crate::replica::{Brokers, Fetch, Leadership, Standing};

const LEADER: NodeId = NodeId(1);
const MAX_LAG: Duration = Duration::from_secs(30);

pub(super) struct Story {
    pub leadership: Leadership,
    state: Partition,
    brokers: Brokers,
    min_in_sync: usize,
    end: Offset,
    high_watermark: Offset,
    now: Instant,
    pub transcript: String,
}

fn nodes(ids: &[i32]) -> Vec<NodeId> {
    ids.iter().copied().map(NodeId).collect()
}

impl Story {
    /// Broker 1 begins to lead a partition on brokers 1 to 3, with a log that ends at `end`.
    pub(super) fn elected(in_sync: &[i32], min_in_sync: usize, high_watermark: i64, end: i64) -> Self {
        let (replicas, epoch) = (nodes(&[1, 2, 3]), LeaderEpoch(1));
        let mut story = Self {
            leadership: Leadership::new(LEADER, epoch, Offset(end)),
            brokers: replicas.iter().map(|&id| (id, Standing { epoch: 1, is_live: true })).collect(),
            state: Partition { replicas, in_sync: nodes(in_sync), ..Partition::default() },
            min_in_sync,
            end: Offset(end),
            high_watermark: Offset(high_watermark),
            now: some_time().instant,
            transcript: String::new(),
        };
        story.update(format!("elected at {end}, with {in_sync:?} in sync and a minimum of {min_in_sync}"));
        story
    }

    pub(super) fn append(&mut self, records: i64) {
        self.end = self.end + records;
        self.tell(format!("the log grows to {}", self.end));
    }

    pub(super) fn fetch(&mut self, follower: i32, offset: i64) {
        self.fetch_in_epoch(follower, self.brokers[&NodeId(follower)].epoch, offset);
    }

    pub(super) fn fetch_in_epoch(&mut self, follower: i32, broker_epoch: i64, offset: i64) {
        let fetch = Fetch {
            follower: NodeId(follower),
            broker_epoch,
            start: Offset(0),
            end: Offset(offset),
            cleaned: Offset(0),
        };
        let refusal = self.leadership.note_fetch(fetch, self.high_watermark, self.end, self.now).err();
        let refusal = refusal.map(|error| format!(" and gets {error:?}")).unwrap_or_default();
        self.tell(format!("{follower} fetches at {offset}{refusal}"));
    }

    pub(super) fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.tell(format!("{seconds} s pass"));
    }

    /// The controller has committed this set under the next partition epoch.
    pub(super) fn commit(&mut self, in_sync: &[i32]) {
        self.state.in_sync = nodes(in_sync);
        self.state.partition_epoch += 1;
        self.update(format!("the controller commits {in_sync:?}"));
    }

    /// The same for a set below the minimum, outside which some replicas keep a standing.
    pub(super) fn commit_too_few(&mut self, in_sync: &[i32], eligible: &[i32], last_known: &[i32]) {
        (self.state.eligible, self.state.last_known) = (nodes(eligible), nodes(last_known));
        writeln!(self.transcript, "{eligible:?} become eligible, and {last_known:?} last known").unwrap();
        self.commit(in_sync);
    }

    pub(super) fn register(&mut self, broker: i32, epoch: i64, is_live: bool) {
        self.brokers.insert(NodeId(broker), Standing { epoch, is_live });
        self.update(format!(
            "broker {broker} is {} in epoch {epoch}",
            if is_live { "live" } else { "fenced" }
        ));
    }

    fn update(&mut self, event: String) {
        self.leadership.update(&self.state, self.min_in_sync, &self.brokers);
        self.tell(event);
    }

    fn tell(&mut self, event: String) {
        self.high_watermark = self.leadership.high_watermark(self.high_watermark, self.end);
        let proposal = self.leadership.propose(self.high_watermark, self.end, MAX_LAG, self.now);
        self.high_watermark = self.leadership.high_watermark(self.high_watermark, self.end);
        write!(self.transcript, "{event:<58} high watermark {}", self.high_watermark).unwrap();
        if !self.leadership.has_settled(self.high_watermark) {
            self.transcript.push_str(", not settled");
        }
        if let Some(proposal) = proposal {
            let in_sync: Vec<_> = proposal.in_sync.iter().map(|(id, _)| id.0).collect();
            write!(self.transcript, ", proposing {in_sync:?} on epoch {}", proposal.partition_epoch).unwrap();
        }
        self.transcript.push('\n');
    }
}
