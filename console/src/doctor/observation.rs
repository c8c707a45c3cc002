//! What was seen of a cluster at the start of a watch, during it and at its end.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ottla_client::{Broker, Group, GroupKind, GroupPartition, LogDir, Member, Partition, TopicPartition};

/// How far back a topic's traffic is counted, to tell a busy one from a quiet one.
pub(super) const RECENTLY: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Observation {
    /// The caller's clock at the start of the watch, in milliseconds since 1970.
    pub(super) began: i64,
    pub(super) watched: Duration,
    pub(super) brokers: Vec<Broker>,
    /// Why the caller cannot connect to each of these brokers.
    pub(super) unreachable: BTreeMap<i32, String>,
    pub(super) disks: Vec<Disk>,
    /// Those under examination.
    pub(super) topics: BTreeMap<String, TopicWatch>,
    /// All that the caller may see.
    pub(super) topic_names: BTreeSet<String>,
    /// Those that the caller asked about by name.
    pub(super) named_topics: BTreeSet<String>,
    /// Named or subscribed to, and known not to exist, as opposed to hidden from the caller.
    pub(super) missing_topics: BTreeSet<String>,
    pub(super) groups: Vec<GroupWatch>,
    pub(super) transactions: Vec<OpenTransaction>,
}

pub(super) struct Disk {
    pub(super) broker: i32,
    pub(super) dir: LogDir,
    /// By how much its replicas grew during the watch.
    pub(super) growth_bytes: i64,
    /// The free space below which the broker refuses records.
    pub(super) reserve_bytes: i64,
}

#[derive(Default)]
pub(super) struct TopicWatch {
    pub(super) name: String,
    pub(super) is_internal: bool,
    pub(super) is_compacted: bool,
    pub(super) min_in_sync: Option<usize>,
    pub(super) partitions: BTreeMap<i32, PartitionWatch>,
}

pub(super) struct PartitionWatch {
    pub(super) before: Partition,
    pub(super) after: Partition,
    /// Replicas that a reassignment is adding, which nobody expects to be in sync yet.
    pub(super) adding: Vec<i32>,
    pub(super) log: Option<Log>,
}

#[derive(Clone, Default)]
pub(super) struct Log {
    /// At the start of the watch, so that it is never newer than a commit that it is compared with.
    pub(super) start: i64,
    pub(super) end_before: i64,
    pub(super) end: i64,
    /// The last stable offset, if it stayed in one place below the end throughout.
    pub(super) blocked_at: Option<i64>,
    /// The record with the largest timestamp.
    pub(super) newest: Option<Stamp>,
    /// The last record, in those partitions where it was read.
    pub(super) last: Option<Stamp>,
    /// How many records arrived during the watch, or are dated [`RECENTLY`].
    pub(super) recent_records: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub(super) offset: i64,
    pub(super) timestamp: Option<i64>,
}

pub(super) struct GroupWatch {
    pub(super) before: Group,
    pub(super) after: Group,
    /// From the start of the watch to its end.
    pub(super) memberships: Vec<Membership>,
    /// The first committed record that the group has not passed, in some partitions where it stood still.
    pub(super) waiting: BTreeMap<TopicPartition, Stamp>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Membership {
    pub(super) is_settled: bool,
    pub(super) epoch: Option<i32>,
    /// Digests of the members' ids, since there are many samples of many groups.
    pub(super) members: BTreeSet<u64>,
}

/// One that was the first of these partitions' open transactions throughout the watch.
pub(super) struct OpenTransaction {
    pub(super) partitions: Vec<TopicPartition>,
    pub(super) producer_id: Option<i64>,
    pub(super) owner: Owner,
}

pub(super) enum Owner {
    Known {
        transactional_id: String,
        began: i64,
        timeout: Duration,
    },
    /// No coordinator that answered has it, or the caller may not see it. The time is that of its last record.
    Unknown {
        last_written: i64,
    },
    /// The caller may not read the partition.
    Unseen,
}

impl Observation {
    pub(super) fn log(&self, topic: &str, partition: i32) -> Option<&Log> {
        self.topics.get(topic)?.partitions.get(&partition)?.log.as_ref()
    }

    pub(super) fn log_mut(&mut self, partition: &TopicPartition) -> Option<&mut Log> {
        self.topics.get_mut(&partition.topic)?.partitions.get_mut(&partition.partition)?.log.as_mut()
    }

    pub(super) fn logs(&self) -> impl Iterator<Item = (&TopicWatch, TopicPartition, &Log)> {
        self.topics.values().flat_map(|topic| {
            topic.logs().map(move |(index, log)| (topic, TopicPartition::new(&topic.name, index), log))
        })
    }

    /// How long ago a time was at the end of the watch. A timestamp that cannot be right tells nothing.
    pub(super) fn age(&self, timestamp: Option<i64>) -> Option<Duration> {
        let timestamp = timestamp.filter(|&it| is_plausible(it))?;
        let before_the_watch = u64::try_from(self.began.saturating_sub(timestamp)).unwrap_or(0);
        Some(Duration::from_millis(before_the_watch) + self.watched)
    }
}

/// Read as milliseconds it is after April 1970, and read as seconds it would be centuries away.
pub(super) fn is_plausible(timestamp: i64) -> bool {
    timestamp >= 10_000_000_000
}

impl TopicWatch {
    pub(super) fn logs(&self) -> impl Iterator<Item = (i32, &Log)> {
        self.partitions.iter().filter_map(|(&index, partition)| Some((index, partition.log.as_ref()?)))
    }

    /// Whether a broker or a framework keeps it for itself, rather than for pipelines to read.
    pub(super) fn is_bookkeeping(&self) -> bool {
        const ENDINGS: [&str; 5] = [
            "-changelog",
            "-repartition",
            "-subscription-registration-topic",
            "-subscription-response-topic",
            ".internal",
        ];
        self.is_internal || self.name.starts_with('_') || ENDINGS.iter().any(|it| self.name.ends_with(it))
    }
}

impl Log {
    pub(super) fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    pub(super) fn has_grown(&self) -> bool {
        self.end > self.end_before
    }
}

impl GroupWatch {
    pub(super) fn name(&self) -> &str {
        &self.after.name
    }

    /// Only a member gives a group a protocol type, so its readers assign themselves, as Beam's and Flink's do.
    pub(super) fn never_has_members(&self) -> bool {
        self.after.kind == GroupKind::Classic && self.after.protocol_type.is_empty()
    }

    /// Whether it tracks its progress by offsets. Kafka's console consumer makes up a group and commits nothing.
    pub(super) fn should_commit(&self) -> bool {
        self.after.kind != GroupKind::Share && !self.name().starts_with("console-consumer-")
    }

    pub(super) fn has_offsets(&self) -> bool {
        self.after.partitions.iter().any(|it| it.committed.is_some())
    }

    pub(super) fn is_streams(&self) -> bool {
        self.after.assignor.as_deref() == Some("stream")
    }

    /// Whether it had the same members at rest throughout.
    pub(super) fn was_steady(&self) -> bool {
        self.memberships.iter().all(|it| it.is_settled)
            && self.memberships.windows(2).all(|it| it[0] == it[1])
    }

    pub(super) fn subscription(&self) -> BTreeSet<&str> {
        self.after.members.iter().flat_map(|member| &member.subscription).map(String::as_str).collect()
    }

    /// Those that it subscribes to, is assigned or has offsets for.
    pub(super) fn topics(&self) -> BTreeSet<&str> {
        topics_of(&self.after)
    }

    pub(super) fn owner(&self, partition: &GroupPartition) -> Option<&Member> {
        let id = partition.member.as_ref()?;
        self.after.members.iter().find(|member| member.id == *id)
    }

    /// Its partitions at the end, each with whether its committed offset changed during the watch.
    pub(super) fn progress(&self) -> impl Iterator<Item = (&GroupPartition, bool)> {
        let before = self.before.partitions.iter().map(|it| ((&it.topic, it.partition), it.committed));
        let before: BTreeMap<_, _> = before.collect();
        self.after
            .partitions
            .iter()
            .map(move |it| (it, before.get(&(&it.topic, it.partition)).copied().flatten() != it.committed))
    }

    /// The partitions in which somebody should have moved past an offset and did not, with that offset.
    pub(super) fn standstills<'a>(&'a self, seen: &Observation) -> Vec<(&'a GroupPartition, i64)> {
        if !self.should_commit() || !self.was_steady() {
            return Vec::new();
        }
        let moving: BTreeSet<_> = self.progress().filter(|it| it.1).map(|(it, _)| &it.topic).collect();
        // Without members, only progress beside it shows that the group has not just been stopped.
        let is_read = |it: &GroupPartition| {
            it.member.is_some() || (self.never_has_members() && moving.contains(&it.topic))
        };
        let still = self.progress().filter(|&(it, has_moved)| !has_moved && is_read(it));
        // A group that commits has no offset where it began at the end, and nothing has come since.
        let has_offsets = self.has_offsets();
        let behind =
            still.filter(|(it, _)| it.committed.is_some() || !has_offsets).filter_map(|(partition, _)| {
                let log = seen.log(&partition.topic, partition.partition)?;
                let position = partition.committed.unwrap_or(log.start).max(log.start);
                (position < log.blocked_at.unwrap_or(log.end_before)).then_some((partition, position))
            });
        behind.collect()
    }
}

pub(super) fn topics_of(group: &Group) -> BTreeSet<&str> {
    let subscribed = group.members.iter().flat_map(|member| &member.subscription);
    subscribed.chain(group.partitions.iter().map(|it| &it.topic)).map(String::as_str).collect()
}
