//! Holds clients to their quotas.
//!
//! A request that goes over one is still answered at once. The answer tells the client how long to hold off, and its
//! connection takes no other request for that long. With no quota in the cluster, none of this runs.

mod bucket;
mod meter;
mod mutations;

use std::future::poll_fn;
use std::pin::Pin;
use std::time::Instant;

use kafka_protocol::messages::ApiKey;
use ottla_cluster::quota::QuotaKind;

pub(crate) use self::bucket::{Bucket, Buckets};
pub(crate) use self::meter::Meter;
pub(crate) use self::mutations::Mutations;
use crate::api::Call;
use crate::network::Hangup;
use crate::world::clock;

/// Runs a request's handler, and charges the caller. Tells until when its connection must rest.
pub(crate) async fn metered(
    call: &Call<'_>,
    request_bytes: usize,
    mut serving: Pin<&mut impl Future<Output = Result<(), Hangup>>>,
) -> Result<Option<Instant>, Hangup> {
    if !call.peer.meter.prepare(call) {
        return serving.await.map(|()| None);
    }
    if call.api_key == ApiKey::Produce as i16 {
        charge_bytes(call, QuotaKind::Produce, || request_bytes);
    }
    let output = match call.peer.meter.bucket(QuotaKind::RequestTime) {
        None => serving.await,
        // Only the time on this thread counts, and not that of waiting.
        Some(bucket) => {
            poll_fn(|context| {
                let start = clock::instant();
                let polled = serving.as_mut().poll(context);
                let now = clock::instant();
                bucket.spend(100.0 * now.saturating_duration_since(start).as_secs_f64(), now);
                polled
            })
            .await
        }
    };
    output.map(|()| call.peer.meter.take_rest())
}

/// What a response tells the client, once everything else is charged.
pub(crate) fn throttle_time_ms(call: &Call<'_>) -> i32 {
    let meter = &call.peer.meter;
    if !meter.is_on() {
        return 0;
    }
    let now = clock::instant();
    if let Some(bucket) = meter.bucket(QuotaKind::RequestTime) {
        let settings = &call.node.view().settings.quotas;
        // As in Kafka. A long pause would cost a consumer its place in the group.
        meter.rest(bucket.delay(settings.burst, now).min(settings.window), now);
    }
    meter.rest_left(now).as_nanos().div_ceil(1_000_000).try_into().unwrap_or(i32::MAX)
}

/// The most bytes of records for one answer, or `None` while the caller's quota is overdrawn.
pub(crate) fn fetch_allowance(call: &Call<'_>) -> Option<usize> {
    let Some(bucket) = call.peer.meter.bucket(QuotaKind::Fetch) else { return Some(usize::MAX) };
    let burst = call.node.view().settings.quotas.burst;
    let bytes = (bucket.per_second() * burst.as_secs_f64()) as usize;
    bucket.delay(burst, clock::instant()).is_zero().then_some(bytes.max(1))
}

pub(crate) fn charge_fetch(call: &Call<'_>, bytes: impl FnOnce() -> usize) {
    charge_bytes(call, QuotaKind::Fetch, bytes);
}

fn charge_bytes(call: &Call<'_>, kind: QuotaKind, bytes: impl FnOnce() -> usize) {
    let Some(bucket) = call.peer.meter.bucket(kind) else { return };
    let now = clock::instant();
    bucket.spend(bytes() as f64, now);
    call.peer.meter.rest(bucket.delay(call.node.view().settings.quotas.burst, now), now);
}
