//! What the doctor has to say.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// Problems come first, and causes before their symptoms.
    pub findings: Vec<Finding>,
    /// What stood still during the watch, but not yet for longer than is normal.
    pub undecided: Vec<String>,
    /// What the caller may not see, or the cluster did not tell.
    pub not_examined: Vec<String>,
    pub examined: Examined,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Examined {
    pub brokers: usize,
    pub topics: usize,
    pub partitions: usize,
    pub groups: usize,
    pub watched_ms: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub subject: Subject,
    /// One line that names the subject.
    pub summary: String,
    pub evidence: String,
    /// Commands are in backticks.
    pub remedy: String,
}

/// In the order of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    UnreachableBroker,
    FailedDisk,
    FillingDisk,
    OfflinePartition,
    UnderReplicatedPartition,
    OpenTransaction,
    MissingTopic,
    MisspeltTopic,
    IdlePartition,
    TimestampsMissing,
    TimestampsInSeconds,
    TimestampsInFuture,
    RebalanceLoop,
    StuckGroup,
    GroupNeverCommits,
    OvertakenByRetention,
    SurplusMembers,
    SingleCopy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// Records are being held up or lost.
    Problem,
    /// They may be, or will be.
    Warning,
}

impl Severity {
    pub(super) fn problem_if(is_problem: bool) -> Self {
        if is_problem { Self::Problem } else { Self::Warning }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Subject {
    pub topic: Option<String>,
    pub partitions: Vec<i32>,
    pub group: Option<String>,
    pub broker: Option<i32>,
}

impl Subject {
    pub(super) fn topic(name: &str, partitions: &[i32]) -> Self {
        Self { topic: Some(name.to_owned()), partitions: partitions.to_vec(), ..Self::default() }
    }

    pub(super) fn group(name: &str) -> Self {
        Self::default().read_by(name)
    }

    pub(super) fn broker(id: i32) -> Self {
        Self { broker: Some(id), ..Self::default() }
    }

    pub(super) fn read_by(self, group: &str) -> Self {
        Self { group: Some(group.to_owned()), ..self }
    }
}
