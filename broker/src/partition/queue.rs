//! Reading a partition for share groups, whose position the broker keeps.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_protocol::{LeaderEpoch, Offset};

use super::{Interest, Look, Partition};

impl Partition {
    /// Looks at the records from an offset on, or from the log's start if that is later. The interest hears of the next change.
    pub(crate) fn look_ahead(
        &self,
        from: Offset,
        reads_committed: bool,
        expected: LeaderEpoch,
        interest: Option<&Arc<Interest>>,
    ) -> Result<Look, ResponseError> {
        self.inspect(|replica| {
            replica.role.lead(expected).or(Err(ResponseError::NotLeaderOrFollower))?;
            let (log, high) = (&replica.log, replica.high_watermark);
            let from = from.max(log.start_offset());
            let plan =
                if reads_committed { log.plan_committed_read(from, high) } else { log.plan_read(from, high) };
            if let Some(interest) = interest {
                replica.waiters.consumers.add(interest);
            }
            Ok(replica.look_at(plan.ok().flatten()))
        })
    }
}
