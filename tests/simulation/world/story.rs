//! What happened in a run, for a reader: the faults, the nodes' logs and the clients' troubles.

use std::fmt::{self, Display, Write};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use super::{World, with};

#[derive(Default, PartialEq, Eq)]
pub(crate) struct Story {
    pub text: String,
    /// A checksum of every byte that was sent, and of when.
    pub traffic: u32,
}

/// Adds a line in the name of the host that is running, or else of the simulator.
pub(crate) fn tell(line: impl Display) {
    let line = line.to_string();
    with(|world| world.tell(&line));
}

impl World {
    fn tell(&mut self, line: &str) {
        let host = self.running.map(|host| &self.hosts[host.0]);
        if !host.is_some_and(|host| host.has_crashed()) {
            let teller = host.map_or("*******", |host| &host.name);
            _ = writeln!(self.story.text, "{:>9} {teller:<7} {line}", self.now);
        }
    }

    pub(super) fn note_traffic(&mut self, bytes: &[u8]) {
        let stamped = crc32c::crc32c_append(self.story.traffic, &self.now.0.as_micros().to_le_bytes());
        self.story.traffic = crc32c::crc32c_append(stamped, bytes);
    }
}

/// Tells the nodes' log lines, down to a level.
pub(super) struct Logs(pub Level);

impl Subscriber for Logs {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() <= self.0
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| _ = write!(line, " {value:?}"));
        tell(line);
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
