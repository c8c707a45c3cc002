//! Removing a partition's old records, and the figures that its directory keeps of it.

use kafka_protocol::ResponseError;
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::{Checkpoint, Log};

use super::Partition;

impl Partition {
    /// Hides the records before an offset, or with `None` all committed ones, and returns the log's new start.
    pub(crate) fn advance_start(&self, to: Option<Offset>) -> Result<Offset, ResponseError> {
        self.change(|replica| {
            replica.role.lead(LeaderEpoch::NONE)?;
            let to = to.unwrap_or(replica.high_watermark);
            if !(Offset(0)..=replica.high_watermark).contains(&to) {
                return Err(ResponseError::OffsetOutOfRange);
            }
            replica.log.advance_start(to);
            Ok(replica.log.start_offset())
        })
    }

    /// Removes the segments that retention no longer keeps. It may block.
    pub(crate) fn apply_retention(&self, now: Timestamp) {
        let planned = self.change(|replica| {
            Ok::<_, ResponseError>(replica.log.apply_retention(replica.high_watermark, now))
        });
        if let Ok(Err(error)) = planned.map(|removal| removal?.map_or(Ok(()), |removal| removal.run())) {
            self.directory().report(&error);
        }
    }

    pub(crate) fn expire_producers(&self, idle_since: Timestamp) {
        if let Ok(replica) = &mut *self.replica.lock() {
            replica.log.expire_producers(idle_since);
        }
    }

    /// It may block.
    pub(crate) fn checkpoint(&self) -> Option<Checkpoint> {
        let _presence = self.presence.lock();
        self.replica.lock().as_ref().ok().map(|replica| replica.log.checkpoint(replica.high_watermark))
    }

    pub(crate) fn start_offset(&self) -> Option<Offset> {
        self.replica.lock().as_ref().ok().map(|replica| replica.log.start_offset())
    }

    pub(crate) fn size_bytes(&self) -> u64 {
        self.measure(Log::size_bytes)
    }

    pub(crate) fn offset_count(&self) -> u64 {
        self.measure(|log| (log.end_offset() - log.start_offset()).unsigned_abs())
    }

    /// What a start after a crash would have to read.
    pub(crate) fn unrecovered_bytes(&self) -> u64 {
        self.measure(Log::unrecovered_bytes)
    }

    fn measure(&self, figure: fn(&Log) -> u64) -> u64 {
        self.replica.lock().as_ref().map_or(0, |replica| figure(&replica.log))
    }
}
