//! Work that must not run on a network thread.

use std::io;

use tokio::runtime::Builder;
use tokio::task::{JoinError, JoinHandle};

/// Runs work that waits for the disk or computes for long. It finishes even if the caller gives up.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    #[cfg(feature = "simulation")]
    if let Some(host) = super::simulation::host() {
        return uninterrupted(super::simulation::work(host, work)).await;
    }
    joined(tokio::task::spawn_blocking(work)).await
}

/// Runs a future to its end even if the caller gives up.
pub(crate) async fn uninterrupted<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    joined(tokio::spawn(future)).await
}

/// Waits for a task that nothing aborts.
pub(crate) async fn joined<T>(task: JoinHandle<T>) -> T {
    outcome(task.await).await
}

pub(crate) async fn outcome<T>(ended: Result<T, JoinError>) -> T {
    match ended.map_err(JoinError::try_into_panic) {
        Ok(output) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// Gives a future a thread of its own, where it may block and no load can delay it.
pub(crate) fn dedicated(name: &str, future: impl Future<Output = ()> + Send + 'static) -> io::Result<()> {
    #[cfg(feature = "simulation")]
    if super::simulation::host().is_some() {
        tokio::spawn(future);
        return Ok(());
    }
    let runtime = Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name(name.to_owned()).spawn(move || runtime.block_on(future))?;
    Ok(())
}
