//! The partitions that a consumer or a follower fetches, and which of them may have news.
//!
//! A partition with no news is not looked at again until it marks itself or the consumer moves in it, so a fetch
//! costs by what changed. A fetch without a session gets one that lasts for that request.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_cluster::replica::Position;
use ottla_protocol::Offset;
use ottla_storage::{AbortedTransaction, ReadPlan};

use crate::metadata::{TopicKey, View};
use crate::network::Records;
use crate::partition::{Consumer, Follower, Interest, Look, Partition, Redirect, Watcher, Watermarks};
use crate::replication::Replication;

/// About what one partition of a session takes, beside its topic's name.
const ENTRY_BYTES: usize = 320;

/// Asked at every look, so that no session outlives a permission.
pub(crate) type MayRead<'a> = dyn Fn(&View, &TopicKey) -> Result<(), ResponseError> + Sync + 'a;

/// Whom a session is surveyed for.
#[derive(Clone, Copy)]
pub(crate) enum Reader<'a> {
    Consumer(&'a Consumer, &'a MayRead<'a>),
    Follower { follower: Follower, replication: &'a Replication, now: Instant },
}

/// What a fetch says of one partition.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub position: Position,
    /// Where a follower's own log starts.
    pub start: Offset,
    /// How far a follower has compacted.
    pub cleaned: Offset,
    pub max_bytes: usize,
}

#[derive(Default)]
pub(crate) struct Session {
    watcher: Arc<Watcher>,
    marks: HashMap<(TopicKey, i32), u64>,
    entries: BTreeMap<u64, Entry>,
    /// The entries to look at, those that have waited longest for records first.
    due: Vec<u64>,
    next_mark: u64,
    size_bytes: usize,
    /// The index of the metadata by which all entries were last looked at.
    reviewed_at: u64,
}

struct Entry {
    topic: TopicKey,
    index: i32,
    wanted: Wanted,
    interest: Arc<Interest>,
    is_due: bool,
    /// What the consumer last heard.
    reported: Option<Watermarks>,
}

/// A partition with news.
pub(crate) struct Sighting {
    mark: u64,
    pub max_bytes: usize,
    pub watermarks: Result<Watermarks, ResponseError>,
    /// What the reader last heard.
    pub reported: Option<Watermarks>,
    pub redirect: Option<Redirect>,
    pub is_throttled: bool,
    pub unread: Option<(Arc<Partition>, ReadPlan)>,
    /// Those among the records, once they are read.
    pub aborted: Vec<AbortedTransaction>,
}

/// One partition of a reply.
pub(crate) struct Report {
    pub topic: TopicKey,
    pub index: i32,
    pub watermarks: Result<Watermarks, ResponseError>,
    pub redirect: Option<Redirect>,
    pub records: Records,
    pub aborted: Vec<AbortedTransaction>,
}

impl Session {
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    pub(crate) fn follow(&mut self, topic: &TopicKey, index: i32, wanted: Wanted) {
        let mark = *self.marks.entry((topic.clone(), index)).or_insert(self.next_mark);
        let entry = self.entries.entry(mark).or_insert_with(|| {
            self.next_mark += 1;
            self.size_bytes += entry_bytes(topic);
            let interest = self.watcher.interest(mark);
            Entry { topic: topic.clone(), index, wanted, interest, is_due: false, reported: None }
        });
        // What it heard under an earlier leader epoch, it may have dropped.
        entry.reported.take_if(|_| entry.wanted.position.leader_epoch != wanted.position.leader_epoch);
        entry.wanted = wanted;
        self.make_due(mark);
    }

    pub(crate) fn forget(&mut self, topic: &TopicKey, index: i32) {
        if let Some(mark) = self.marks.remove(&(topic.clone(), index)) {
            self.entries.remove(&mark);
            self.size_bytes -= entry_bytes(topic);
        }
    }

    /// Looks at the quiet partitions too if the metadata has changed, since an ACL may have gone.
    pub(crate) fn review_as_of(&mut self, index: u64) {
        if std::mem::replace(&mut self.reviewed_at, index) != index {
            self.entries.keys().copied().collect::<Vec<_>>().into_iter().for_each(|mark| self.make_due(mark));
        }
    }

    fn make_due(&mut self, mark: u64) {
        if let Some(entry) = self.entries.get_mut(&mark).filter(|entry| !entry.is_due) {
            entry.is_due = true;
            self.due.push(mark);
        }
    }

    /// Waits until some partition has changed since the last survey.
    pub(crate) async fn changed(&self) {
        self.watcher.changed().await;
    }

    /// The partitions with news.
    pub(crate) fn survey(&mut self, view: &View, reader: Reader<'_>) -> Vec<Sighting> {
        for mark in self.watcher.take_marks() {
            self.make_due(mark);
        }
        let mut sightings = Vec::new();
        self.due.retain(|&mark| {
            let Some(entry) = self.entries.get_mut(&mark) else { return false };
            let sighting = entry.look(mark, view, reader);
            entry.is_due =
                sighting.unread.is_some() || sighting.is_news() || entry.awaits_commit(&sighting, reader);
            if entry.is_due {
                sightings.push(sighting);
            }
            entry.is_due
        });
        sightings
    }

    /// Turns the last survey and its reads into the reply's partitions.
    ///
    /// All of them stay due, since the consumer may not move on. Those that got records go last.
    pub(crate) fn report(&mut self, reads: Vec<(Sighting, Records)>) -> Vec<Report> {
        self.due.clear();
        let (mut reports, mut served) = (Vec::new(), Vec::new());
        for (sighting, records) in reads {
            let Sighting { mark, watermarks, redirect, .. } = sighting;
            let Some(entry) = self.entries.get_mut(&mark) else { continue };
            if records.is_empty() { &mut self.due } else { &mut served }.push(mark);
            if !records.is_empty() || sighting.is_news() {
                entry.reported = watermarks.ok();
                reports.push(Report {
                    topic: entry.topic.clone(),
                    index: entry.index,
                    watermarks,
                    redirect,
                    records,
                    aborted: sighting.aborted,
                });
            }
        }
        self.due.append(&mut served);
        reports
    }
}

impl Entry {
    fn look(&self, mark: u64, view: &View, reader: Reader<'_>) -> Sighting {
        let failed = |error| Sighting {
            mark,
            max_bytes: self.wanted.max_bytes,
            watermarks: Err(error),
            reported: self.reported,
            redirect: None,
            is_throttled: false,
            unread: None,
            aborted: Vec::new(),
        };
        let allowed =
            if let Reader::Consumer(_, may_read) = reader { may_read(view, &self.topic) } else { Ok(()) };
        let found =
            allowed.and_then(|()| view.find(&self.topic)).and_then(|topic| topic.partition(self.index));
        let seen = found.and_then(|partition| Ok((partition, self.look_at(partition, view, reader)?)));
        seen.map_or_else(failed, |(partition, look)| Sighting {
            mark,
            max_bytes: self.wanted.max_bytes,
            watermarks: Ok(look.watermarks),
            reported: self.reported,
            redirect: look.redirect,
            is_throttled: look.is_throttled,
            unread: look.records.map(|plan| (partition.clone(), plan)),
            aborted: Vec::new(),
        })
    }

    /// A commit need not wake a follower's fetch, so it looks again at what it holds uncommitted whenever it wakes.
    fn awaits_commit(&self, sighting: &Sighting, reader: Reader<'_>) -> bool {
        matches!(reader, Reader::Follower { .. })
            && sighting.watermarks.is_ok_and(|watermarks| watermarks.high < self.wanted.position.offset)
    }

    fn look_at(&self, partition: &Partition, view: &View, reader: Reader<'_>) -> Result<Look, ResponseError> {
        let Wanted { position, start, cleaned, .. } = self.wanted;
        match reader {
            Reader::Consumer(consumer, _) => partition.look(consumer, position, &self.interest),
            Reader::Follower { follower, replication, now } => {
                let serves_consumers = view.settings.replication.reads_from_followers;
                let look = partition.feed(
                    follower,
                    (position, start, cleaned),
                    &self.interest,
                    serves_consumers,
                    now,
                );
                let is_withheld = matches!(look, Err(ResponseError::OffsetNotAvailable));
                if is_withheld || look.as_ref().is_ok_and(|look| look.wants_in_sync_change) {
                    replication.review_in_sync(partition.name.id);
                }
                look
            }
        }
    }
}

impl Sighting {
    /// Whether the reader has to act, so that waiting for records is of no use.
    pub(crate) fn is_urgent(&self) -> bool {
        self.watermarks.is_err() || self.redirect.is_some()
    }

    fn is_news(&self) -> bool {
        self.is_urgent() || self.watermarks.ok() != self.reported
    }

    /// What this partition adds towards a fetch's `min_bytes`.
    pub(crate) fn available_bytes(&self) -> u64 {
        // The first batch comes whatever the limit, so even a limit of nothing counts for something.
        let limit = self.max_bytes.max(1) as u64;
        self.unread.as_ref().map_or(0, |(_, plan)| plan.available_bytes().min(limit))
    }
}

fn entry_bytes(topic: &TopicKey) -> usize {
    match topic {
        TopicKey::Name(name) => ENTRY_BYTES + name.len(),
        TopicKey::Id(_) => ENTRY_BYTES,
    }
}
