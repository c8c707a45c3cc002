//! A node as an operating system's process: its threads, limits and signals.

use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use ottla_cluster::settings::NodeSettings;
use ottla_storage::disk::{Disk, OsDisk};
use tokio::signal::unix::{SignalKind, signal};

use crate::handle::Beside;
use crate::metadata::View;
use crate::node::{Machine, NodeError, Running};
use crate::world::{os, tasks};

/// Threads for fsyncs and for reads from disk. They are started on demand, and end when idle.
const MAX_BLOCKING_THREADS: usize = 64;

/// Runs a node until SIGTERM or Ctrl-C, and stops it cleanly.
pub fn run(settings: NodeSettings, beside: Beside) -> Result<(), NodeError> {
    let machine = Machine {
        disk: Arc::new(OsDisk),
        seed: os::random_seed(),
        token: os::random_bits(),
        host_name: os::host_name(),
        cores: os::cores(),
        descriptors: os::raise_descriptor_limit(),
    };
    // No network thread ever waits, so more of them than cores would only take turns.
    let threads = View::empty(&settings).settings.network_threads.unwrap_or(usize::MAX).min(machine.cores);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .thread_name("ottla")
        .enable_all()
        .build()
        .map_err(NodeError::Threads)?;
    let outcome = runtime.block_on(async {
        let asked_to_stop = stop_signal().map_err(NodeError::Threads)?;
        announce(&settings);
        serve(settings, machine, asked_to_stop, beside).await
    });
    // After a failure, a thread may be stuck on the very disk that failed.
    runtime.shutdown_background();
    outcome
}

/// A node's whole life, from its start until it has stopped or failed.
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub async fn serve(
    settings: NodeSettings,
    machine: Machine,
    asked_to_stop: impl Future<Output = ()>,
    beside: Beside,
) -> Result<(), NodeError> {
    let mut asked_to_stop = pin!(asked_to_stop);
    let (disk, log_dirs) = (machine.disk.clone(), settings.log_dirs.clone());
    let Some(mut running) = Running::start(settings, machine, &mut asked_to_stop, beside).await? else {
        tasks::blocking(move || sync_leftovers(&*disk, log_dirs)).await?;
        tracing::info!("Stopped while starting");
        return Ok(());
    };
    // Scripts and test containers wait for these words.
    tracing::info!("Transitioning from RECOVERY to RUNNING");
    tracing::info!("Kafka Server started");
    running.unless_failed(asked_to_stop).await?;
    tracing::info!("Stopping");
    running.stop().await?;
    tracing::info!("Stopped cleanly");
    Ok(())
}

/// After a stop the power may go, and a killed process may have left records that are only in the page cache.
fn sync_leftovers(disk: &dyn Disk, log_dirs: Vec<PathBuf>) -> Result<(), NodeError> {
    let mut on_volumes = log_dirs.into_iter().filter(|dir| matches!(disk.volume(dir), Ok(Some(_))));
    on_volumes.try_for_each(|dir| disk.sync_volume(&dir).or(Err(NodeError::UncleanStop(dir))))
}

/// Ends at SIGTERM or Ctrl-C. It must be made within a runtime.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            biased;
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

fn announce(settings: &NodeSettings) {
    tracing::info!("Starting Ottla {} as node {}", env!("CARGO_PKG_VERSION"), settings.node_id);
    for notice in &settings.notices {
        tracing::warn!("{notice}");
    }
    let metadata_apart =
        (!settings.log_dirs.contains(&settings.metadata_dir)).then_some(&settings.metadata_dir);
    let logs = settings.log_dirs.iter().map(|path| ("data", "log.dirs", path));
    for (what, key, path) in logs.chain(metadata_apart.map(|path| ("metadata", "metadata.log.dir", path))) {
        let shown = os::real_path(path);
        tracing::info!("Storing {what} in {}", shown.display());
        if os::is_temporary(path) {
            tracing::warn!(
                "{} is in a temporary folder, which the system may empty. Set {key} to keep your data",
                shown.display()
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::IoSlice;
    use std::path::Path;

    use ottla_storage::disk::FakeDisk;

    use super::*;

    #[test]
    fn a_stop_during_the_start_syncs_what_a_killed_process_left() {
        let (disk, segment) = (FakeDisk::new(1), Path::new("/data/0.log"));
        disk.create_dir_all(Path::new("/data")).unwrap();
        disk.create(segment).unwrap().write_all_at(&[IoSlice::new(&[7; 10_000])], 0).unwrap();
        disk.kill();

        sync_leftovers(&disk, vec!["/data".into()]).unwrap();
        disk.power_cut();

        assert_eq!(disk.read(segment).unwrap(), [7; 10_000]);
    }
}
