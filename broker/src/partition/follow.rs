//! Writing to a partition as a follower.

use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use ottla_cluster::replica::{EpochEnd, Position, Reaction, Reply};
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::{FoundIds, Log, StorageError};

use super::{Following, Partition, Replica, Role, Source, Watermarks};
use crate::world::tasks;

/// Bounds a report of the log's end. An election takes the records before these epochs for committed.
const MAX_TOLD_EPOCHS: usize = 16;

/// What a fetcher needs to know of a replica before it asks for more.
pub(crate) struct Stance {
    pub position: Position,
    pub saved_start: Offset,
    pub has_unsaved_start: bool,
    pub cleaned: Offset,
    /// The leader takes the position for a promise, so the log is to be flushed first.
    pub must_sync: bool,
    pub is_throttled: bool,
}

/// What a replica holds, for the controller to compare with what others do.
pub(crate) struct Holding {
    pub start: Offset,
    /// The epoch of the last record, and the offset after it.
    pub last: EpochEnd,
    /// The latest epochs beyond the high watermark, each with its first offset there.
    pub uncommitted: Vec<(LeaderEpoch, Offset)>,
    pub is_damaged: bool,
}

/// A leader's answer for one partition.
pub(crate) enum Fetched {
    Diverged(EpochEnd),
    Agreed(Watermarks, Bytes),
}

#[derive(Debug)]
pub(crate) enum FollowError {
    /// The replica no longer stands where it asked from.
    Outdated,
    Storage(StorageError),
}

impl From<ResponseError> for FollowError {
    fn from(_: ResponseError) -> Self {
        Self::Outdated
    }
}

enum Step<'a> {
    Done {
        has_moved: bool,
    },
    /// These records follow the cut.
    Cut(Cut, &'a [u8]),
}

#[derive(Clone, Copy)]
enum Cut {
    Truncate(Offset),
    Restart(Offset),
}

impl Partition {
    /// Fails unless the replica follows this source.
    pub(crate) fn stance(&self, source: Source) -> Result<Stance, ResponseError> {
        self.inspect(|replica| {
            let following = replica.following(source)?;
            Ok(Stance {
                position: replica.position(following),
                saved_start: replica.saved_start,
                has_unsaved_start: replica.saved_start < replica.log.start_offset(),
                cleaned: replica.intact_cleaned(),
                must_sync: replica.durable_end() < replica.log.end_offset(),
                // The leader's watermark waits for a follower that keeps up, before any metadata shows it.
                is_throttled: following.is_throttled && !following.is_in_sync && !replica.has_caught_up,
            })
        })
    }

    /// Acts on the answer to a fetch from `asked`, and tells whether the replica's stance has changed.
    pub(crate) async fn follow(
        self: &Arc<Self>,
        source: Source,
        asked: Position,
        fetched: Fetched,
        now: Timestamp,
    ) -> Result<bool, FollowError> {
        let mut ids = match &fetched {
            Fetched::Agreed(leaders, records) => self.ids_in(records, leaders.window_start).await,
            Fetched::Diverged(_) => None,
        };
        let step = self.change(|replica| self.react(replica, source, asked, &fetched, &mut ids, now))?;
        let (cut, records) = match step {
            Step::Done { has_moved } => return Ok(has_moved),
            Step::Cut(cut, records) => (cut, records),
        };
        let partition = self.clone();
        tasks::uninterrupted(async move { partition.cut_in_turn(source, asked, cut).await }).await?;
        if !records.is_empty() {
            self.change(|replica| {
                replica.following(source).and_then(|_| replica.role.check_epoch(asked.leader_epoch))?;
                self.take(replica, records, &fetched, ids, now)
            })?;
        }
        Ok(true)
    }

    fn react<'a>(
        self: &Arc<Self>,
        replica: &mut Replica,
        source: Source,
        asked: Position,
        fetched: &'a Fetched,
        ids: &mut Option<FoundIds>,
        now: Timestamp,
    ) -> Result<Step<'a>, FollowError> {
        replica.check_position(source, asked)?;
        if let Fetched::Agreed(leaders, _) = fetched
            && replica.was_left_behind(leaders.cleaned_by_all)
        {
            return Ok(Step::Cut(Cut::Restart(leaders.start), &[]));
        }
        let end_of = |epoch| replica.log.end_of_epoch(epoch).map(|(_, end)| end);
        Ok(match asked.react(fetched.as_reply(), end_of) {
            Reaction::Append(records) if asked.offset == replica.log.end_offset() => {
                Step::Done { has_moved: self.take(replica, records, fetched, ids.take(), now)? }
            }
            // The replica asked from its damage on, and cuts that out once the leader shows that it has better.
            Reaction::Append([]) => Step::Done { has_moved: false },
            Reaction::Append(_) => Step::Cut(Cut::Truncate(asked.offset), &[]),
            // The records that would be cut have superseded earlier ones, which the leader may still have.
            Reaction::Truncate(offset) if offset < replica.log.superseding_end() => {
                Step::Cut(Cut::Restart(replica.log.rightful_start().min(offset)), &[])
            }
            Reaction::Truncate(offset) => Step::Cut(Cut::Truncate(offset), &[]),
            Reaction::Restart(offset, records) => Step::Cut(Cut::Restart(offset), records),
        })
    }

    /// Appends the records and follows the leader's watermarks.
    fn take(
        self: &Arc<Self>,
        replica: &mut Replica,
        records: &[u8],
        fetched: &Fetched,
        ids: Option<FoundIds>,
        now: Timestamp,
    ) -> Result<bool, FollowError> {
        let ends = |log: &Log| (log.start_offset(), log.end_offset());
        let before = ends(&replica.log);
        if !records.is_empty() {
            let rolled = replica.log.append_replicated(records, now).map_err(FollowError::Storage)?;
            ids.into_iter().for_each(|ids| replica.log.remember(ids));
            self.note_append(replica, rolled);
        }
        if let Fetched::Agreed(leaders, _) = fetched {
            replica.high_watermark = replica.high_watermark.max(leaders.high.min(replica.log.end_offset()));
            replica.learn_cleaned_by_all(leaders.cleaned_by_all);
            replica.log.learn_window_start(leaders.window_start, now);
            replica.has_caught_up = replica.log.end_offset() >= leaders.high;
            replica.log.advance_start(leaders.start.min(replica.high_watermark));
        }
        Ok(ends(&replica.log) != before)
    }

    async fn cut_in_turn(
        self: Arc<Self>,
        source: Source,
        asked: Position,
        cut: Cut,
    ) -> Result<(), FollowError> {
        let _turn = self.flush_turn.lock().await;
        let partition = self.clone();
        tasks::blocking(move || partition.cut(source, asked, cut)).await
    }

    /// A cut takes several fsyncs. The replica is taken out for it, so that no network thread waits for its lock.
    fn cut(&self, source: Source, asked: Position, cut: Cut) -> Result<(), FollowError> {
        let _presence = self.presence.lock();
        let mut replica = {
            let mut slot = self.replica.lock();
            slot.as_ref().map_err(|answer| *answer)?.check_position(source, asked)?;
            std::mem::replace(&mut *slot, Err(ResponseError::NotLeaderOrFollower))?
        };
        std::mem::take(&mut replica.waiters).dismiss();
        let (end, high_watermark) = (replica.log.end_offset(), replica.high_watermark);
        let had_records = replica.log.start_offset() < end;
        let outcome = replica.cut(cut);
        if outcome.is_ok() && had_records {
            self.announce(cut, source, end, high_watermark);
        }
        *self.replica.lock() = Ok(replica);
        self.directory().request_checkpoint();
        outcome.map_err(FollowError::Storage)
    }

    fn announce(&self, cut: Cut, Source { leader, .. }: Source, end: Offset, high_watermark: Offset) {
        let name = &self.name;
        match cut {
            Cut::Truncate(offset) if offset < high_watermark => tracing::warn!(
                "Truncated {name} from offset {end} to {offset}, below its high watermark of {high_watermark}, to \
                 copy what broker {leader} has from there on"
            ),
            Cut::Truncate(offset) => {
                tracing::info!(
                    "Truncated {name} from offset {end} to {offset}, where broker {leader} differs"
                );
            }
            Cut::Restart(offset) => {
                tracing::info!(
                    "Restarted {name}, which ended at offset {end}, at {offset} as broker {leader} has it"
                );
            }
        }
    }

    /// Records that the disk has lost do not count, or this replica could win over one that has them.
    pub(crate) fn holding(&self) -> Result<Holding, ResponseError> {
        self.inspect(|replica| {
            let end = replica.log.intact_end();
            let uncommitted = replica.log.epochs_within(replica.high_watermark..end);
            Ok(Holding {
                start: replica.log.rightful_start(),
                last: EpochEnd { epoch: replica.epoch_before(end), end },
                uncommitted: uncommitted.take(MAX_TOLD_EPOCHS).collect(),
                is_damaged: replica.log.first_damage().is_some(),
            })
        })
    }

    /// A checkpoint has made the log's start durable up to here.
    pub(crate) fn note_saved_start(&self, start: Offset) {
        if let Ok(replica) = &mut *self.replica.lock() {
            replica.saved_start = replica.saved_start.max(start.min(replica.log.start_offset()));
        }
    }
}

impl Replica {
    fn following(&self, source: Source) -> Result<Following, ResponseError> {
        match self.role {
            Role::Follower(following) if following.source == source => Ok(following),
            _ => Err(ResponseError::NotLeaderOrFollower),
        }
    }

    fn position(&self, following: Following) -> Position {
        let has_nothing_to_lose = self.log.size_bytes() == 0;
        let damage = self.log.first_damage().filter(|_| following.may_copy_again || has_nothing_to_lose);
        let offset = damage.unwrap_or(self.log.end_offset());
        Position { leader_epoch: following.epoch, offset, last_epoch: self.epoch_before(offset) }
    }

    fn check_position(&self, source: Source, asked: Position) -> Result<(), FollowError> {
        if self.position(self.following(source)?) == asked { Ok(()) } else { Err(FollowError::Outdated) }
    }

    fn epoch_before(&self, offset: Offset) -> LeaderEpoch {
        self.log.epoch_at(offset + -1).unwrap_or(LeaderEpoch::NONE)
    }

    fn cut(&mut self, cut: Cut) -> Result<(), StorageError> {
        let outcome = match cut {
            Cut::Truncate(offset) => self.log.truncate_to(offset),
            Cut::Restart(offset) => self.log.restart_at(offset),
        };
        self.high_watermark = self.high_watermark.clamp(self.log.start_offset(), self.log.end_offset());
        self.saved_start = self.saved_start.min(self.log.start_offset());
        self.has_caught_up = false;
        self.flushing.forget_tasks();
        outcome
    }
}

impl Fetched {
    fn as_reply(&self) -> Reply<'_> {
        match self {
            Self::Diverged(end) => Reply::Diverged(*end),
            Self::Agreed(watermarks, records) => Reply::Agreed { start: watermarks.start, records },
        }
    }
}
