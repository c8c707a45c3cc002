//! What the metrics take from a replica.

use std::ops::AddAssign;
use std::sync::atomic::Ordering;

use kafka_protocol::ResponseError;
use ottla_protocol::{NodeId, Offset};

use super::{Partition, Replica, Watermarks};

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    /// As the leader.
    pub written_records: u64,
    pub written_bytes: u64,
    /// By consumers and by share groups' members.
    pub fetched_bytes: u64,
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, more: Self) {
        self.written_records += more.written_records;
        self.written_bytes += more.written_bytes;
        self.fetched_bytes += more.fetched_bytes;
    }
}

pub(crate) struct Survey {
    pub size_bytes: u64,
    /// Since the last survey.
    pub traffic: Traffic,
    pub watermarks: Watermarks,
    /// Only if it leads: how many records each follower lacks.
    pub follower_lags: Option<Vec<(NodeId, i64)>>,
}

impl Partition {
    pub(crate) fn note_fetched(&self, bytes: usize) {
        self.fetched_bytes.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    pub(crate) fn survey(&self) -> Result<Survey, ResponseError> {
        self.inspect(|replica| {
            let fetched_bytes = self.fetched_bytes.swap(0, Ordering::Relaxed);
            let end = replica.log.end_offset();
            Ok(Survey {
                size_bytes: replica.log.size_bytes(),
                traffic: Traffic { fetched_bytes, ..std::mem::take(&mut replica.traffic) },
                watermarks: replica.watermarks(),
                follower_lags: replica.role.leadership().map(|leadership| leadership.lags(end).collect()),
            })
        })
    }
}

impl Replica {
    /// Takes the log's end and size from before a change. Only an append moves a leader's end.
    pub(super) fn count_growth(&mut self, end: Offset, size_bytes: u64) {
        if self.log.end_offset() > end && self.role.leadership().is_some() {
            self.traffic.written_records += (self.log.end_offset() - end).cast_unsigned();
            self.traffic.written_bytes += self.log.size_bytes().saturating_sub(size_bytes);
        }
    }
}
