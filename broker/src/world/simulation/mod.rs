//! The simulated side of the seams. The simulator itself, in `tests/simulation`, supplies a [`Host`].
//!
//! A thread without a host still has the real world, since Cargo turns the feature on for every test of a
//! workspace.

pub(super) mod net;

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::BufMut;
use ottla_protocol::Now;

pub use crate::node::Machine;
pub use crate::process::serve;

pub type Wait<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// The simulated machine whose tasks are running.
pub trait Host: Sync {
    fn now(&self) -> Now;

    fn sleep_until(&self, deadline: Instant) -> Wait<()>;

    /// How long a piece of blocking work waits for a thread, or for the disk.
    fn work_time(&self) -> Duration;

    fn listen(&self, port: u16) -> io::Result<Box<dyn Listener>>;

    fn connect(&self, host: &str, port: u16) -> Wait<io::Result<Arc<dyn Socket>>>;
}

/// A listening socket. Dropping it frees the port.
pub trait Listener: Send + Sync {
    fn port(&self) -> u16;

    fn poll_accept(&self, context: &mut Context<'_>) -> Poll<(Arc<dyn Socket>, SocketAddr)>;
}

/// One end of a connection. Dropping it closes the connection.
pub trait Socket: Send + Sync {
    /// Ready once a byte has arrived, or with an error once none ever will.
    fn poll_readable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// Takes some of the bytes that have arrived.
    fn read(&self, buffer: &mut dyn BufMut);

    /// Sends some of the parts, and tells how many bytes.
    fn poll_send(&self, context: &mut Context<'_>, parts: &[IoSlice<'_>]) -> Poll<io::Result<usize>>;
}

thread_local! {
    static HOST: Cell<Option<&'static dyn Host>> = const { Cell::new(None) };
}

/// From now on, nodes that run on this thread reach the world through `host`.
pub fn enter(host: &'static dyn Host) {
    HOST.set(Some(host));
}

pub(super) fn host() -> Option<&'static dyn Host> {
    HOST.get()
}

/// Blocking work as a task of its node, so that it dies with the node. Other tasks run before it begins, and again
/// before its caller hears of the result.
pub(super) async fn work<T>(host: &dyn Host, work: impl FnOnce() -> T) -> T {
    let pause = || host.sleep_until(host.now().instant + host.work_time());
    pause().await;
    let output = work();
    pause().await;
    output
}
