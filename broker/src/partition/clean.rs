//! A replica's part in compaction: what the cleaner does under its lock, and what replicas tell each other.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::{Offset, Timestamp};
use ottla_storage::{Cleaned, CleanerLimits, Cleaning, CleaningStep, Log, StorageError, Swap};

use super::role::Role;
use super::{Partition, Replica};

/// Where a cleaning stands after a step.
pub(crate) enum Course {
    Going(Box<Cleaning>),
    Finished(Cleaned),
    /// What it has swapped in stays, and a later cleaning does the rest.
    Abandoned,
}

impl Partition {
    /// The dirty share of the log, if a cleaning is due. It also finishes a swap that failed, and seals a segment that
    /// has waited too long. It may block.
    pub(crate) fn prepare_cleaning(self: &Arc<Self>, now: Timestamp) -> Option<f64> {
        let prepared = self.inspect(|replica| {
            let rolled = replica.log.roll_if_overdue(now);
            if matches!(rolled, Ok(true)) {
                self.note_append(replica, true);
            }
            let due =
                replica.log.cleaning_due(replica.high_watermark, now).filter(|_| !replica.is_being_mended());
            Ok::<_, ResponseError>((rolled, replica.log.unfinished_swap(), due))
        });
        let (rolled, swap, due) = prepared.ok()?;
        if let Err(error) = swap.map_or(Ok(()), |swap| self.finish_swap(swap)).and(rolled) {
            self.directory().report(&error);
        }
        due
    }

    pub(crate) fn plan_cleaning(&self, now: Timestamp, limits: CleanerLimits) -> Option<Box<Cleaning>> {
        let planned = self.inspect(|replica| {
            Ok::<_, ResponseError>(replica.log.plan_cleaning(replica.high_watermark, now, limits))
        });
        planned.ok()?.map(Box::new)
    }

    /// Takes a cleaning `max_bytes` further. It blocks.
    pub(crate) fn clean(&self, mut cleaning: Box<Cleaning>, max_bytes: u64) -> Result<Course, StorageError> {
        match cleaning.advance(max_bytes)? {
            CleaningStep::Working => Ok(Course::Going(cleaning)),
            CleaningStep::Wrote(mut segment) => {
                match self.change_log(|log| log.swap_in(&mut segment)).flatten() {
                    Some(swap) => self.finish_swap(swap).map(|()| Course::Going(cleaning)),
                    None => Ok(Course::Abandoned),
                }
            }
            CleaningStep::Done(cleaned) => {
                self.change_log(|log| log.finish_cleaning(&cleaned));
                Ok(Course::Finished(cleaned))
            }
            CleaningStep::Cancelled => Ok(Course::Abandoned),
        }
    }

    fn finish_swap(&self, swap: Swap) -> Result<(), StorageError> {
        let flushed = swap.run()?;
        self.change_log(|log| log.finish_flush(flushed));
        Ok(())
    }

    /// `None` if the replica is deleted, offline or being truncated.
    fn change_log<T>(&self, change: impl FnOnce(&mut Log) -> T) -> Option<T> {
        self.change(|replica| Ok::<_, ResponseError>(change(&mut replica.log))).ok()
    }
}

impl Replica {
    /// What the log has lost may hold a tombstone or an abort, without which the records before it would be misjudged.
    fn is_being_mended(&self) -> bool {
        matches!(self.role, Role::Follower(following) if following.may_copy_again)
            && self.log.first_damage().is_some()
    }

    /// How far the other replicas may count this one as cleaned. What it has lost may hold tombstones and markers, which
    /// they must keep until it has copied them again.
    pub(super) fn intact_cleaned(&self) -> Offset {
        let cleaned = self.log.cleaned_offset();
        self.log.first_damage().map_or(cleaned, |damage| damage.min(cleaned))
    }

    /// As a leader, raises the offset before which tombstones and markers may go.
    pub(super) fn advance_cleaned_by_all(&mut self) {
        let (own, known) = (self.log.cleaned_offset(), self.log.cleaned_by_all());
        if own > known
            && let Some(leadership) = self.role.leadership()
        {
            // A sole replica has nobody to copy from, and would keep its tombstones for ever.
            let own = if leadership.has_followers() { self.intact_cleaned() } else { own };
            self.log.set_cleaned_by_all(leadership.cleaned_by_all(own).max(known));
        }
    }

    /// As a follower. A new leader may know less than the last, but what this log has done with it stays true.
    pub(super) fn learn_cleaned_by_all(&mut self, leaders: Offset) {
        let used = self.log.cleaned_by_all().min(self.log.cleaned_offset());
        self.log.set_cleaned_by_all(leaders.max(used));
    }

    /// Whether the others have cleaned past this log's end without waiting for it, as when it was not assigned. It may
    /// then hold a key whose tombstone is gone. A log that began empty learnt the offset before it copied anything.
    pub(super) fn was_left_behind(&self, cleaned_by_all: Offset) -> bool {
        self.log.size_bytes() > 0 && self.log.end_offset().max(self.log.cleaned_by_all()) < cleaned_by_all
    }
}
