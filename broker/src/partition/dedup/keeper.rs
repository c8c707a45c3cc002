//! The task that looks after one partition's window: it reads missing ids, lets old ones go, and saves arrival times.

use std::sync::{Arc, Weak};
use std::time::Duration;

use kafka_protocol::ResponseError;

use super::Sifting;
use crate::partition::Partition;
use crate::world::{clock, tasks};

const INTERVAL: Duration = Duration::from_secs(1);

/// Ends with the partition, or when that no longer drops duplicates.
pub(super) async fn keep(partition: Weak<Partition>, sifting: Weak<Sifting>) {
    while let Some((partition, sifting)) = partition.upgrade().zip(sifting.upgrade()) {
        // A failure has been reported, or is a replica that is taken out for a moment.
        _ = partition.scan_ids(&sifting).await;
        _ = partition.tend_window(&sifting).await;
        drop((partition, sifting));
        clock::sleep(INTERVAL).await;
    }
}

impl Partition {
    /// Reads the ids that the window lacks from the log. Callers take turns, and each goes on where the last ended.
    pub(super) async fn scan_ids(self: &Arc<Self>, sifting: &Sifting) -> Result<(), ResponseError> {
        loop {
            let _turn = sifting.turn.lock().await;
            let planned = self.inspect(|replica| Ok::<_, ResponseError>(replica.log.plan_id_scan()))?;
            let Some(scan) = planned.map_err(|error| self.directory().report(&error))? else { return Ok(()) };
            let (_permit, partition) = (sifting.shared.scanning.acquire().await, self.clone());
            tasks::blocking(move || {
                let scanned = scan.run().map_err(|error| partition.directory().report(&error))?;
                partition.inspect(|replica| {
                    replica.log.finish_id_scan(scanned);
                    Ok::<_, ResponseError>(())
                })
            })
            .await?;
        }
    }

    async fn tend_window(&self, sifting: &Sifting) -> Result<(), ResponseError> {
        let chores =
            self.inspect(|replica| Ok::<_, ResponseError>(replica.log.tend_window(clock::wall())))?;
        if let Some(span) = chores.shrunk_to.filter(|_| sifting.shrinkage_warnings.admit().is_some()) {
            self.directory().warnings.warn(format_args!(
                "The de-duplication window of {} has shrunk to about {} ms, so later duplicates are stored: the ids \
                 have used up ottla.dedup.memory.max.bytes. Raise that, or lower ottla.dedup.window.ms",
                self.name,
                span.as_millis()
            ));
        }
        while self.inspect(|replica| Ok::<_, ResponseError>(replica.log.sweep_window()))? {
            tokio::task::yield_now().await;
        }
        let Some(save) = chores.save else { return Ok(()) };
        tasks::blocking(move || save.run()).await.map_err(|error| self.directory().report(&error))
    }
}
