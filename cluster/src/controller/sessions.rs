//! When each broker must next be heard from. None of this is in the log.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ottla_protocol::NodeId;

use crate::image::Image;

/// A timer that fires within this is on time.
const TIMER_SLACK: Duration = Duration::from_millis(5);

pub(super) struct Sessions(BTreeMap<NodeId, Session>);

pub(super) struct Session {
    deadline: Instant,
    was_extended: bool,
    /// Granted when the controller took over, to a broker that it has not heard from since.
    pub is_presumed: bool,
    /// The newest image that the broker is known to serve by.
    pub image_index: u64,
    /// For a broker that is stopping, the first image in which it has handed over what it can.
    pub handed_over_at: Option<u64>,
}

impl Session {
    fn new(deadline: Instant, is_presumed: bool) -> Self {
        Self { deadline, was_extended: false, is_presumed, image_index: 0, handed_over_at: None }
    }
}

impl Sessions {
    /// A new controller cannot know when a broker last spoke, so each that is not fenced starts afresh.
    pub(super) fn presumed(image: &Image, deadline: Instant) -> Self {
        let running = image.brokers().filter(|broker| !broker.fenced);
        Self(running.map(|broker| (broker.id, Session::new(deadline, true))).collect())
    }

    pub(super) fn get(&self, broker: NodeId) -> Option<&Session> {
        self.0.get(&broker)
    }

    pub(super) fn renew(&mut self, broker: NodeId, deadline: Instant) -> &mut Session {
        let session = self.0.entry(broker).or_insert(Session::new(deadline, false));
        (session.deadline, session.was_extended, session.is_presumed) = (deadline, false, false);
        session
    }

    pub(super) fn shorten(&mut self, broker: NodeId, deadline: Instant) {
        if let Some(session) = self.0.get_mut(&broker) {
            session.deadline = session.deadline.min(deadline);
        }
    }

    pub(super) fn end(&mut self, broker: NodeId) {
        self.0.remove(&broker);
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.0.values().map(|session| session.deadline).min()
    }

    /// Ends the sessions that have run out, and returns their brokers.
    ///
    /// A controller that comes late was itself held up, by a slow disk or a suspended laptop, and heartbeats may
    /// be waiting unread. So it listens once more, for as long as it was late and at most a heartbeat interval.
    pub(super) fn expire(&mut self, now: Instant, heartbeat_interval: Duration) -> Vec<NodeId> {
        for session in self.0.values_mut().filter(|session| !session.was_extended) {
            let lateness = now.saturating_duration_since(session.deadline);
            if lateness > TIMER_SLACK {
                (session.deadline, session.was_extended) = (now + lateness.min(heartbeat_interval), true);
            }
        }
        self.0.extract_if(.., |_, session| session.deadline <= now).map(|(broker, _)| broker).collect()
    }
}
