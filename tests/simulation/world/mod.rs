//! The simulated world: one queue of events, one source of chance, and the hosts that they act on.
//!
//! Time moves only from event to event, and running code takes none. Each thread has a world of its own.

mod host;
mod network;
mod process;
mod socket;
mod story;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::{Add, RangeInclusive};
use std::task::Waker;
use std::time::{Duration, Instant};

use fastrand::Rng;

pub(crate) use self::host::{HostId, before, connect, sleep};
pub(crate) use self::network::Link;
pub(crate) use self::process::Process;
pub(crate) use self::story::{Story, tell};
use self::{host::HostState, network::Network};

/// The time since the run began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(Duration);

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:.4}", self.0.as_secs_f64()))
    }
}

enum Event {
    Wake(HostId, Waker),
    /// The oldest packet on its way to a socket may have arrived.
    Arrive(network::SocketId),
}

/// Events of one moment happen in the order in which they were scheduled.
type EventId = (Time, u64);

pub(crate) struct World {
    now: Time,
    /// What the monotonic clock shows at the start. Only differences can be seen, so any value serves.
    origin: Instant,
    rng: Rng,
    events: BTreeMap<EventId, Event>,
    scheduled: u64,
    hosts: Vec<HostState>,
    /// The host whose code is running.
    running: Option<HostId>,
    /// The hosts that have tasks to run.
    woken: BTreeSet<HostId>,
    network: Network,
    story: Story,
}

thread_local! {
    static WORLD: RefCell<Option<World>> = const { RefCell::new(None) };
}

/// Plays something in a fresh world, and returns what happened there.
pub(crate) fn play<T>(seed: u64, log_level: tracing::Level, play: impl FnOnce() -> T) -> (T, Story) {
    WORLD.set(Some(World::new(seed)));
    ottla_broker::simulation::enter(&host::RunningHost);
    let output = tracing::subscriber::with_default(story::Logs(log_level), play);
    (output, WORLD.take().expect("the world was made above").story)
}

pub(crate) fn with<T>(act: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(|world| act(world.as_mut().expect("only `play` runs simulated code")))
}

pub(crate) fn now() -> Time {
    with(|world| world.now)
}

/// A source of chance of one's own.
pub(crate) fn rng() -> Rng {
    with(|world| world.rng.fork())
}

/// A span in a range of milliseconds. Each order of magnitude is as likely as the next, since races hide at all.
pub(crate) fn span(rng: &mut Rng, millis: RangeInclusive<u64>) -> Duration {
    let (least, most) = ((millis.start() * 1000).max(50), millis.end() * 1000);
    let limit = most >> rng.u32(0..=(most / least).ilog2());
    Duration::from_micros(rng.u64(least.max(limit / 2)..=limit))
}

pub(crate) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl World {
    #[allow(clippy::disallowed_methods, reason = "there is no other way to make an `Instant`")]
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            now: Time::default(),
            origin: Instant::now(),
            network: Network::new(&mut rng),
            rng,
            events: BTreeMap::new(),
            scheduled: 0,
            hosts: Vec::new(),
            running: None,
            woken: BTreeSet::new(),
            story: Story::default(),
        }
    }

    /// Lets the next event happen, or else moves time to `limit`.
    pub(crate) fn advance(&mut self, limit: Time) {
        let Some(next) = self.events.first_entry().filter(|next| next.key().0 <= limit) else {
            self.now = self.now.max(limit);
            return;
        };
        self.now = next.key().0;
        match next.remove() {
            Event::Wake(host, waker) => self.wake(host, waker),
            Event::Arrive(socket) => self.arrive(socket),
        }
    }

    /// A host that has tasks to run, and is not paused.
    pub(crate) fn take_woken(&mut self) -> Option<HostId> {
        let host = *self.woken.iter().find(|host| self.hosts[host.0].paused_until <= self.now)?;
        self.woken.take(&host)
    }

    fn schedule(&mut self, at: Time, event: Event) -> EventId {
        self.scheduled += 1;
        let id = (at.max(self.now), self.scheduled);
        self.events.insert(id, event);
        id
    }

    fn wake(&mut self, host: HostId, waker: Waker) {
        self.woken.insert(host);
        waker.wake();
    }
}
