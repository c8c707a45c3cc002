//! What a leader does for its followers: it feeds them, and keeps the in-sync set true.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use ottla_cluster::replica::{Fetch, Position, Proposal};
use ottla_protocol::{LeaderEpoch, NodeId, Offset};
use ottla_storage::Log;

use super::{Interest, Look, Partition, Redirect, Replica, Role, Watermarks};

/// A broker that has proved who it is.
#[derive(Clone, Copy)]
pub(crate) struct Follower {
    pub id: NodeId,
    pub broker_epoch: i64,
}

impl Partition {
    /// Notes how far a follower has come, and looks at all records from there on. The interest hears of the next change.
    pub(crate) fn feed(
        &self,
        follower: Follower,
        (position, start, cleaned): (Position, Offset, Offset),
        interest: &Arc<Interest>,
        serves_consumers: bool,
        now: Instant,
    ) -> Result<Look, ResponseError> {
        self.change(|replica| {
            replica.role.lead(position.leader_epoch)?;
            replica.waiters.followers.add(interest);
            replica.waiters.followers_are_read = serves_consumers;
            if let Some(diverged) = replica
                .divergence(position, Log::sure_end_of_epoch)
                .or(Err(ResponseError::UnknownLeaderEpoch))?
            {
                // What it has beyond that point is not what this log has, so the fetch is no progress.
                return Ok(Look { redirect: Some(Redirect::Diverged(diverged)), ..replica.look_at(None) });
            }
            let Follower { id, broker_epoch } = follower;
            replica.feed(Fetch { follower: id, broker_epoch, start, end: position.offset, cleaned }, now)
        })
    }

    /// The change of the in-sync set that is to be sent to the controller, if there is one.
    pub(crate) fn propose(&self, max_lag: Duration, now: Instant) -> Option<Proposal> {
        let proposed = self.change(|replica| {
            let (high_watermark, end) = (replica.high_watermark, replica.log.end_offset());
            replica.role.lead(LeaderEpoch::NONE).map(|it| it.propose(high_watermark, end, max_lag, now))
        });
        proposed.ok()?
    }

    /// The offset before which no live replica serves a record. The interest hears of the next change.
    pub(crate) fn low_watermark(&self, interest: &Arc<Interest>) -> Result<Offset, ResponseError> {
        self.inspect(|replica| {
            let low_watermark =
                replica.role.lead(LeaderEpoch::NONE)?.low_watermark(replica.log.start_offset());
            replica.waiters.consumers.add(interest);
            Ok(low_watermark)
        })
    }
}

impl Replica {
    fn feed(&mut self, fetch: Fetch, now: Instant) -> Result<Look, ResponseError> {
        let (end, durable_end) = (self.log.end_offset(), self.durable_end());
        let Role::Leader { leadership, is_throttled } = &mut self.role else {
            return Err(ResponseError::NotLeaderOrFollower);
        };
        leadership.note_fetch(fetch, self.high_watermark, end, now)?;
        self.high_watermark = leadership.high_watermark(self.high_watermark, durable_end);
        // Holding back a follower that the watermark waits for would hold back every producer.
        let is_throttled = *is_throttled && !leadership.awaits(fetch.follower);
        let wants_in_sync_change = leadership.wants_change(self.high_watermark);
        // A follower that is behind the log's start sees so from the watermarks, and begins anew there.
        let records = self.plan_read(fetch.end, end).unwrap_or(None);
        // Followers delete what lies before the start, and theirs may be the only copies of what this log lost.
        let (start, cleaned_by_all) = (self.log.rightful_start(), self.log.cleaned_by_all());
        let window_start = self.log.window_start().unwrap_or_default();
        let watermarks = Watermarks { start, cleaned_by_all, window_start, ..self.watermarks() };
        Ok(Look { watermarks, is_throttled, wants_in_sync_change, ..self.look_at(records) })
    }
}
