//! Reads a partition's batches, and finds which offsets hold a record to deliver.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use ottla_coordinator::queue::{Present, Scan};
use ottla_protocol::Offset;
use ottla_protocol::batch::{self, Batch, Codec};
use ottla_storage::{AbortedTransaction, ReadPlan};

use crate::node::Node;
use crate::partition::Partition;
use crate::world::tasks;

/// Whole batches, the first whatever its size. There are none if they were removed since the plan was made.
pub(super) async fn read(
    node: &Node,
    partition: &Arc<Partition>,
    plan: ReadPlan,
    from: Offset,
    max_bytes: usize,
) -> Result<(Bytes, Scan), ResponseError> {
    let (partition, is_hot) = (partition.clone(), plan.is_hot());
    let max_inflated_bytes = node.view().settings.max_inflated_bytes;
    let read = move || {
        let resolved = plan.resolve_committed(max_bytes, true);
        let (slice, aborted) = resolved.map_err(|error| partition.directory().report(&error))?;
        partition.copy(&slice).map(|bytes| (bytes, aborted))
    };
    let (bytes, aborted) = if is_hot { read() } else { tasks::blocking(read).await }?;
    let bytes = node.reply_budget.charge(bytes);
    let must_inflate = batch::batches(&bytes)
        .map_while(Result::ok)
        .any(|batch| batch.header().codec() != Codec::None && !is_dense(&batch));
    let look = move || {
        let scan = scan(&bytes, from, &aborted, max_inflated_bytes);
        (bytes, scan)
    };
    Ok(if must_inflate { node.inflating.run(look).await } else { look() })
}

fn scan(bytes: &[u8], from: Offset, aborted: &[AbortedTransaction], max_inflated_bytes: usize) -> Scan {
    let aborted: BTreeMap<_, _> =
        aborted.iter().map(|it| ((it.producer_id, it.last_offset), it.first_offset)).collect();
    let (mut scan, mut position) = (Scan { offsets: from..from, present: Vec::new() }, 0);
    for batch in batch::batches(bytes).map_while(Result::ok) {
        let (header, place) = (batch.header(), position..position + batch.bytes().len());
        let is_aborted = || {
            let next_abort = aborted.range((header.producer_id, header.base_offset)..).next();
            next_abort
                .is_some_and(|(&(id, _), &first)| id == header.producer_id && first <= header.base_offset)
        };
        if !(header.is_control() || header.is_transactional() && is_aborted()) {
            let unseen =
                records_in(&batch, max_inflated_bytes).map(|it| it.start.max(scan.offsets.end)..it.end);
            let unseen = unseen.filter(|offsets| !offsets.is_empty());
            scan.present.extend(unseen.map(|offsets| Present { offsets, batch: place.clone() }));
        }
        scan.offsets.end = scan.offsets.end.max(header.next_offset());
        position = place.end;
    }
    scan
}

/// Only a compacted batch has to be opened. One that cannot be is left for its consumer to judge.
fn records_in(batch: &Batch<'_>, max_inflated_bytes: usize) -> impl Iterator<Item = Range<Offset>> + use<> {
    let whole = batch.header().base_offset..batch.header().next_offset();
    let mut runs = Vec::<Range<Offset>>::new();
    let note = |offset, _| {
        match runs.last_mut() {
            Some(run) if run.end == offset => run.end = offset + 1,
            _ => runs.push(offset..offset + 1),
        }
        ControlFlow::<()>::Continue(())
    };
    let is_whole = is_dense(batch) || batch.for_each_timestamp(max_inflated_bytes, note).is_err();
    is_whole.then_some(whole).into_iter().chain(runs.into_iter().filter(move |_| !is_whole))
}

/// Whether each of its offsets has a record.
fn is_dense(batch: &Batch<'_>) -> bool {
    i64::from(batch.header().record_count) == batch.header().next_offset() - batch.header().base_offset
}
