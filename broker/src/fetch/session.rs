//! The partitions that a consumer follows, and which of them may have news.
//!
//! A partition with no news is not looked at again until it marks itself or the consumer moves in it, so a fetch
//! costs by what changed. A fetch without a session gets one that lasts for that request.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::{LeaderEpoch, Offset};
use ottla_storage::ReadPlan;

use crate::metadata::{TopicKey, View};
use crate::network::Records;
use crate::partition::{Interest, Partition, Position, Watcher, Watermarks};

/// About what one partition of a session takes, beside its topic's name.
const ENTRY_BYTES: usize = 320;

#[derive(Default)]
pub(crate) struct Session {
    watcher: Arc<Watcher>,
    marks: HashMap<(TopicKey, i32), u64>,
    entries: BTreeMap<u64, Entry>,
    /// The entries to look at, those that have waited longest for records first.
    due: Vec<u64>,
    next_mark: u64,
    size_bytes: usize,
}

struct Entry {
    topic: TopicKey,
    index: i32,
    position: Position,
    max_bytes: usize,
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
    pub diverging: Option<(LeaderEpoch, Offset)>,
    pub unread: Option<(Arc<Partition>, ReadPlan)>,
}

/// One partition of a reply.
pub(crate) struct Report {
    pub topic: TopicKey,
    pub index: i32,
    pub watermarks: Result<Watermarks, ResponseError>,
    pub diverging: Option<(LeaderEpoch, Offset)>,
    pub records: Records,
}

impl Session {
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    pub(crate) fn follow(&mut self, topic: &TopicKey, index: i32, position: Position, max_bytes: usize) {
        let mark = *self.marks.entry((topic.clone(), index)).or_insert(self.next_mark);
        let entry = self.entries.entry(mark).or_insert_with(|| {
            self.next_mark += 1;
            self.size_bytes += entry_bytes(topic);
            let interest = self.watcher.interest(mark);
            Entry {
                topic: topic.clone(),
                index,
                position,
                max_bytes,
                interest,
                is_due: false,
                reported: None,
            }
        });
        (entry.position, entry.max_bytes) = (position, max_bytes);
        self.make_due(mark);
    }

    pub(crate) fn forget(&mut self, topic: &TopicKey, index: i32) {
        if let Some(mark) = self.marks.remove(&(topic.clone(), index)) {
            self.entries.remove(&mark);
            self.size_bytes -= entry_bytes(topic);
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
    pub(crate) fn survey(&mut self, view: &View) -> Vec<Sighting> {
        for mark in self.watcher.take_marks() {
            self.make_due(mark);
        }
        let mut sightings = Vec::new();
        self.due.retain(|&mark| {
            let Some(entry) = self.entries.get_mut(&mark) else { return false };
            let sighting = entry.look(mark, view);
            entry.is_due = sighting.unread.is_some() || entry.is_news(&sighting);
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
            let Sighting { mark, watermarks, diverging, .. } = sighting;
            let Some(entry) = self.entries.get_mut(&mark) else { continue };
            if records.is_empty() { &mut self.due } else { &mut served }.push(mark);
            if !records.is_empty() || entry.is_news(&sighting) {
                entry.reported = watermarks.ok();
                reports.push(Report {
                    topic: entry.topic.clone(),
                    index: entry.index,
                    watermarks,
                    diverging,
                    records,
                });
            }
        }
        self.due.append(&mut served);
        reports
    }
}

impl Entry {
    fn look(&self, mark: u64, view: &View) -> Sighting {
        let max_bytes = self.max_bytes;
        let found = view.find(&self.topic).and_then(|topic| topic.partition(self.index));
        match found.and_then(|partition| Ok((partition, partition.look(self.position, &self.interest)?))) {
            Ok((partition, look)) => {
                let unread = look.records.map(|plan| (partition.clone(), plan));
                Sighting {
                    mark,
                    max_bytes,
                    watermarks: Ok(look.watermarks),
                    diverging: look.diverging,
                    unread,
                }
            }
            Err(error) => Sighting { mark, max_bytes, watermarks: Err(error), diverging: None, unread: None },
        }
    }

    fn is_news(&self, sighting: &Sighting) -> bool {
        sighting.is_urgent() || sighting.watermarks.ok() != self.reported
    }
}

impl Sighting {
    /// Whether the consumer has to act, so that waiting for records is of no use.
    pub(crate) fn is_urgent(&self) -> bool {
        self.watermarks.is_err() || self.diverging.is_some()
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
