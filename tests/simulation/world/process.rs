//! A simulated process: a tokio runtime with neither timers nor sockets of its own, which runs when it is told to.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic;
use std::sync::{Arc, Once};
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

use super::{HostId, with};

/// Dropping a process ends all of its tasks wherever they are, and closes its sockets.
pub(crate) struct Process {
    host: HostId,
    runtime: Option<Runtime>,
    /// Holds the waker of the turn that is running, until the runtime has nothing left to do.
    turn: Arc<Mutex<Option<Waker>>>,
}

thread_local! {
    static IN_PROCESS: Cell<bool> = const { Cell::new(false) };
    static PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

impl Process {
    pub(crate) fn new(host: HostId) -> Self {
        catch_panics();
        let turn = Arc::new(Mutex::new(None::<Waker>));
        let ending = turn.clone();
        let end_turn = move || ending.lock().take().into_iter().for_each(Waker::wake);
        let runtime = Builder::new_current_thread().on_thread_park(end_turn).build();
        with(|world| world.host(host).is_off = false);
        Self { host, runtime: Some(runtime.expect("a runtime without drivers needs no resources")), turn }
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime().spawn(task);
        self.wake();
    }

    /// Asks for a turn, after something outside the world has woken a task.
    pub(crate) fn wake(&self) {
        with(|world| world.woken.insert(self.host));
    }

    /// Runs the tasks until all of them wait. The error is the message of a panic.
    pub(crate) fn run(&self) -> Result<(), String> {
        let mut has_begun = false;
        let turn = poll_fn(|context| {
            let mut turn = self.turn.lock();
            if !std::mem::replace(&mut has_begun, true) {
                *turn = Some(context.waker().clone());
            }
            if turn.is_some() { Poll::Pending } else { Poll::Ready(()) }
        });
        on_host(self.host, || self.runtime().block_on(turn)).map_or(Ok(()), Err)
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("only `drop` takes the runtime")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Tokio drops tasks in the order of ids that all threads share, so their sockets are closed beforehand.
        with(|world| world.close_all(self.host));
        on_host(self.host, || drop(self.runtime.take()));
    }
}

/// Runs a host's code, and returns the first panic in it.
fn on_host(host: HostId, code: impl FnOnce()) -> Option<String> {
    with(|world| {
        world.running = Some(host);
        world.hosts[host.0].disk.iter().for_each(|disk| disk.set_time(world.wall(host)));
    });
    IN_PROCESS.set(true);
    code();
    IN_PROCESS.set(false);
    with(|world| world.running = None);
    PANIC.take()
}

/// Tokio would let the other tasks go on after a panic, where the released binary aborts.
fn catch_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| match IN_PROCESS.get() {
            true => PANIC.set(PANIC.take().or_else(|| Some(info.to_string()))),
            false => report(info),
        }));
    });
}
