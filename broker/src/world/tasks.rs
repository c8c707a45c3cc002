//! Work that must not run on a network thread.

use std::io;
use std::sync::Arc;

use tokio::runtime::Builder;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::{JoinError, JoinHandle};

/// Runs work that waits for the disk or computes for long. It finishes even if the caller gives up.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    #[cfg(feature = "simulation")]
    if let Some(host) = super::simulation::host() {
        return uninterrupted(super::simulation::work(host, work)).await;
    }
    joined(tokio::task::spawn_blocking(work)).await
}

/// Bounds how much [`blocking`] work of one kind runs at once, and so its memory and its share of the threads.
pub(crate) struct Turns(Arc<Semaphore>);

pub(crate) struct Turn(OwnedSemaphorePermit);

impl Turns {
    pub(crate) fn new(at_once: usize) -> Self {
        Self(Arc::new(Semaphore::new(at_once)))
    }

    pub(crate) async fn take(&self) -> Turn {
        Turn(self.0.clone().acquire_owned().await.expect("the semaphore is never closed"))
    }

    pub(crate) async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        self.take().await.run(work).await
    }
}

impl Turn {
    /// The turn lasts as long as the work, so a caller who gives up makes no room for more.
    pub(crate) async fn run<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> T {
        blocking(move || {
            let _permit = self.0;
            work()
        })
        .await
    }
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

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::mpsc;
    use std::task::{Context, Waker};

    use super::*;

    #[test]
    fn a_turn_is_held_until_its_work_ends_though_the_caller_gives_up() {
        Builder::new_current_thread().build().unwrap().block_on(async {
            let (turns, (finish, finished)) = (Turns::new(1), mpsc::channel());
            let mut context = Context::from_waker(Waker::noop());
            assert!(pin!(turns.run(move || finished.recv())).poll(&mut context).is_pending());

            let mut next = pin!(turns.take());
            assert!(next.as_mut().poll(&mut context).is_pending());
            finish.send(()).unwrap();
            next.await;
        });
    }
}
