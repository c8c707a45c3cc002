//! Compares the files of a partition's replicas.

use ottla_protocol::batch::{self, Batch};

/// One node's copy of a partition.
pub(crate) struct Replica {
    pub node: i32,
    /// Its segments, one after the other.
    pub segments: Vec<u8>,
}

impl Replica {
    /// The batches from the one that holds `start`, which must be whole and in order.
    pub(super) fn batches(&self, start: i64, may_leap: bool) -> Result<Vec<Batch<'_>>, String> {
        let (mut kept, mut next) = (Vec::new(), start);
        for batch in batch::batches(&self.segments) {
            let batch = batch.and_then(|batch| batch.verify_crc().map(|()| batch));
            let batch = batch
                .map_err(|error| format!("node {} has damage near offset {next}: {error}", self.node))?;
            let (first, end) = (batch.header().base_offset.0, batch.header().next_offset().0);
            if kept.is_empty() && end <= start {
                continue;
            }
            if (first < next || first > next && !may_leap) && !(kept.is_empty() && first < start) {
                return Err(format!("node {} has offset {first} where {next} is due", self.node));
            }
            kept.push(batch);
            next = end;
        }
        Ok(kept)
    }
}

/// The batches from offset `start` on, if every replica has the same, byte for byte.
pub(super) fn agreed(replicas: &[Replica], start: i64) -> Result<Vec<Batch<'_>>, String> {
    let (first, others) = replicas.split_first().ok_or("it has no replica")?;
    let batches = first.batches(start, false)?;
    for other in others {
        let others = other.batches(start, false)?;
        let same =
            batches.iter().zip(&others).take_while(|(one, other)| one.bytes() == other.bytes()).count();
        if same < batches.len().max(others.len()) {
            let (one, two) = (describe(batches.get(same)), describe(others.get(same)));
            return Err(format!(
                "replicas differ: node {} has {one}, and node {} has {two}",
                first.node, other.node
            ));
        }
    }
    Ok(batches)
}

fn describe(batch: Option<&Batch<'_>>) -> String {
    batch.map(Batch::header).map_or("no more batches".to_owned(), |header| {
        format!("offsets {} to {} of epoch {}", header.base_offset, header.last_offset(), header.leader_epoch)
    })
}
