//! The quota on creating and deleting partitions.

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use ottla_cluster::quota::QuotaKind;

use super::{Bucket, Meter};
use crate::api::Call;
use crate::world::clock;

/// One request's use of it. Topics are admitted on an estimate, and charged for what the controller then did.
pub(crate) struct Mutations<'a> {
    meter: &'a Meter,
    bucket: Option<Arc<Bucket>>,
    burst: Duration,
    balance: f64,
    /// Older versions have no error for this, so they get their way, and a rest afterwards.
    may_refuse: bool,
    has_refused: bool,
}

impl<'a> Mutations<'a> {
    pub(crate) fn of(call: &Call<'a>, may_refuse: bool) -> Self {
        let (meter, burst) = (&call.peer.meter, call.node.view().settings.quotas.mutation_burst);
        let bucket = meter.bucket(QuotaKind::Mutations);
        let balance = bucket.as_ref().map_or(f64::INFINITY, |it| it.balance(burst, clock::instant()));
        Self { meter, bucket, burst, balance, may_refuse, has_refused: false }
    }

    /// A topic of any size is admitted unless the quota is overdrawn already.
    pub(crate) fn admit(&mut self, partitions: usize) -> Result<(), ResponseError> {
        if self.may_refuse && self.balance < 0.0 && partitions > 0 {
            self.has_refused = true;
            return Err(ResponseError::ThrottlingQuotaExceeded);
        }
        self.balance -= partitions as f64;
        Ok(())
    }

    pub(crate) fn charge(self, partitions: usize) {
        let (Some(bucket), now) = (self.bucket, clock::instant()) else { return };
        bucket.spend(partitions as f64, now);
        if self.has_refused || !self.may_refuse {
            self.meter.rest(bucket.delay(self.burst, now), now);
        }
    }
}
