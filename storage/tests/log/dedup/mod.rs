//! A log that keeps only the first record with each id.

mod model;
mod sifting;
mod window;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use ottla_protocol::batch::{BatchBuilder, CheckedBatch, batches};
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::{AppendError, DedupConfig, Deduplicated, IdMemory, IdSource, Offer, Verdict};

use crate::fixture::*;

const WINDOW: Duration = Duration::from_secs(640);

/// A replica, driven as the broker drives it.
struct Replica {
    node: Node,
    config: Option<DedupConfig>,
    memory: Arc<IdMemory>,
    epoch: LeaderEpoch,
    now: Timestamp,
}

fn keyed(mut builder: BatchBuilder, ids: &str) -> CheckedBatch {
    ids.split(' ').for_each(|id| builder.push(NOW, Some(id.as_bytes()), Some(&[b'x'; 30])));
    builder.finish()
}

fn batch_of(ids: &str) -> CheckedBatch {
    keyed(BatchBuilder::new(), ids)
}

impl Replica {
    fn new() -> Self {
        Self::on(Node::new(small()))
    }

    fn on(node: Node) -> Self {
        let memory = IdMemory::new(7, usize::MAX);
        let mut replica = Self { node, config: None, memory, epoch: LeaderEpoch(0), now: NOW };
        replica.configure(Some((IdSource::Key, WINDOW)));
        replica
    }

    fn configure(&mut self, config: Option<(IdSource, Duration)>) {
        self.config = config.map(|(id, window)| DedupConfig { id, window });
        self.node.log.set_dedup(self.config.as_ref(), &self.memory, self.now);
    }

    fn offer(&mut self, batch: &CheckedBatch) -> Result<Deduplicated, AppendError> {
        self.node.disk.set_time(self.now);
        let mut offer = Offer::new(&self.node.log.identifier().unwrap(), batch, NO_LIMIT).unwrap();
        loop {
            match self.node.log.append_first_copies(&mut offer, self.epoch, self.now)? {
                Verdict::Taken(outcome) => return Ok(outcome),
                Verdict::Thin(selection) => {
                    let thinned = batch.with_only(selection.is_kept(), None, NO_LIMIT).unwrap();
                    offer.set_thinned(selection, &thinned);
                }
                Verdict::Behind => self.scan(),
                Verdict::Outdated => panic!("the settings have not changed"),
            }
        }
    }

    /// The ids that were stored.
    fn send(&mut self, ids: &str) -> String {
        let end = self.node.log.end_offset();
        self.offer(&batch_of(ids)).unwrap();
        self.ids_from(end).join(" ")
    }

    fn scan(&mut self) {
        while let Some(scan) = self.node.log.plan_id_scan().unwrap() {
            self.node.log.finish_id_scan(scan.run().unwrap());
        }
    }

    fn needs_scan(&self) -> bool {
        self.node.log.plan_id_scan().unwrap().is_some()
    }

    fn wait(&mut self, span: Duration) {
        self.now = self.now + span;
        self.node.log.tend_window(self.now).save.into_iter().for_each(|save| save.run().unwrap());
    }

    /// After a kill or a power cut of the disk.
    fn start(&mut self) {
        self.node.dir = open_dir(&self.node.disk, 100).unwrap().1;
        self.node.log = open_or_create(&self.node.dir, self.node.config, self.now).unwrap();
        self.node.log.set_dedup(self.config.as_ref(), &self.memory, self.now);
        self.epoch.0 += 1;
    }

    fn restart(&mut self) {
        self.node.disk.kill();
        self.start();
    }

    fn bytes_from(&self, mut from: Offset) -> Vec<u8> {
        let (log, mut all) = (&self.node.log, Vec::new());
        while let Some(plan) = log.plan_read(from, log.end_offset()).unwrap() {
            let bytes = plan.resolve(NO_LIMIT, true).unwrap().read().unwrap();
            from = batches(&bytes).last().unwrap().unwrap().header().next_offset();
            all.extend(bytes);
        }
        all
    }

    /// No offset may be left out, and no batch may be empty or name a producer.
    fn ids_from(&self, from: Offset) -> Vec<String> {
        let mut ids = Vec::new();
        for batch in batches(&self.bytes_from(from)).map(Result::unwrap) {
            batch.verify_crc().unwrap();
            assert!(batch.header().record_count > 0 && !batch.header().has_producer_id());
            let visited = batch.for_each_record::<()>(NO_LIMIT, |record| {
                assert_eq!(record.offset, from + ids.len() as i64);
                ids.push(String::from_utf8(record.key.unwrap().to_vec()).unwrap());
                ControlFlow::Continue(())
            });
            visited.unwrap();
        }
        assert_eq!(from + ids.len() as i64, self.node.log.end_offset());
        ids
    }

    fn copy_from(&mut self, leader: &Self) {
        self.node.disk.set_time(self.now);
        let (bytes, log) = (leader.bytes_from(self.node.log.end_offset()), &mut self.node.log);
        let start = leader.node.log.window_start().unwrap();
        let ids = log.identifier().unwrap().find_in(&bytes, start, NO_LIMIT).unwrap();
        log.append_replicated(&bytes, self.now).unwrap();
        log.remember(ids);
        log.learn_window_start(start, self.now);
    }
}
