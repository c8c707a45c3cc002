//! A simulated machine: its clocks, its timers, and how long its blocking work takes.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use ottla_broker::simulation::{Host, Listener, Socket, Wait};
use ottla_protocol::{Now, Timestamp};
use ottla_storage::disk::FakeDisk;

use super::{Event, EventId, Time, World, socket, span, with};

/// What a wall clock that is right shows at the start: the first moment of 2030.
const WALL_AT_START: Timestamp = Timestamp(1_893_456_000_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HostId(pub usize);

#[derive(Default)]
pub(crate) struct HostState {
    pub(super) name: String,
    pub disk: Option<FakeDisk>,
    pub clock_error_millis: i64,
    pub slow_disk_until: Time,
    pub(super) paused_until: Time,
    pub(super) is_off: bool,
}

impl HostState {
    /// Whether the process has died in the middle of its turn. Nothing that it does from then on may be seen.
    pub(crate) fn has_crashed(&self) -> bool {
        self.disk.as_ref().is_some_and(FakeDisk::has_crashed)
    }
}

impl World {
    pub(crate) fn add_host(&mut self, name: String) -> HostId {
        self.hosts.push(HostState { name, ..HostState::default() });
        HostId(self.hosts.len() - 1)
    }

    pub(crate) fn host(&mut self, host: HostId) -> &mut HostState {
        &mut self.hosts[host.0]
    }

    /// Stops a host's process as SIGSTOP does. Its kernel goes on taking connections and bytes.
    pub(crate) fn pause(&mut self, host: HostId, until: Time) {
        self.host(host).paused_until = until;
        self.schedule(until, Event::Wake(host, Waker::noop().clone()));
    }

    pub(super) fn running(&self) -> HostId {
        self.running.expect("only a process asks for its host")
    }

    pub(super) fn wall(&self, host: HostId) -> Timestamp {
        Timestamp((WALL_AT_START + self.now.0).0 + self.hosts[host.0].clock_error_millis)
    }
}

/// Stands for whichever host's code is running.
pub(super) struct RunningHost;

impl Host for RunningHost {
    fn now(&self) -> Now {
        with(|world| Now { instant: world.origin + world.now.0, wall: world.wall(world.running()) })
    }

    fn sleep_until(&self, deadline: Instant) -> Wait<()> {
        Box::pin(Sleep::Until(with(|world| Time(deadline.saturating_duration_since(world.origin)))))
    }

    fn work_time(&self) -> Duration {
        with(|world| {
            let is_slow = world.now < world.hosts[world.running().0].slow_disk_until;
            span(&mut world.rng, if is_slow { 20..=800 } else { 0..=5 })
        })
    }

    fn listen(&self, port: u16) -> io::Result<Box<dyn Listener>> {
        socket::listen(port)
    }

    fn connect(&self, host: &str, port: u16) -> Wait<io::Result<Arc<dyn Socket>>> {
        Box::pin(socket::connect(with(|world| world.hosts.iter().position(|it| it.name == host)), port))
    }
}

pub(crate) async fn connect(host: &str, port: u16) -> io::Result<Arc<dyn Socket>> {
    RunningHost.connect(host, port).await
}

pub(crate) async fn sleep(duration: Duration) {
    Sleep::Until(super::now() + duration).await;
}

/// The future's output, unless it takes longer than `patience`.
pub(crate) async fn before<T>(patience: Duration, future: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        output = future => Some(output),
        () = sleep(patience) => None,
    }
}

enum Sleep {
    Until(Time),
    Scheduled(EventId),
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        with(|world| match *self {
            Self::Until(deadline) => {
                // Real timers are up to a millisecond late too. Here it shuffles those that are due together.
                let at = deadline.max(world.now) + Duration::from_micros(world.rng.u64(1..1000));
                let id = world.schedule(at, Event::Wake(world.running(), context.waker().clone()));
                *self = Self::Scheduled(id);
                Poll::Pending
            }
            Self::Scheduled(id) => match world.events.get_mut(&id) {
                Some(Event::Wake(_, waker)) => {
                    waker.clone_from(context.waker());
                    Poll::Pending
                }
                _ => Poll::Ready(()),
            },
        })
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        if let Self::Scheduled(id) = self {
            with(|world| world.events.remove(id));
        }
    }
}
