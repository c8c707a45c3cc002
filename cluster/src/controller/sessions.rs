//! When each broker must next be heard from. This is the controller's only state outside the log.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ottla_protocol::NodeId;

use crate::image::Image;

pub(super) struct Sessions(BTreeMap<NodeId, Session>);

#[derive(Clone, Copy)]
pub(super) struct Session {
    deadline: Instant,
    /// Granted when the controller took over, to a broker that it has not heard from since.
    pub is_presumed: bool,
}

impl Sessions {
    /// A new controller cannot know when a broker last spoke, so each that is not fenced starts afresh.
    pub(super) fn presumed(image: &Image, deadline: Instant) -> Self {
        let running = image.brokers().filter(|broker| !broker.fenced);
        Self(running.map(|broker| (broker.id, Session { deadline, is_presumed: true })).collect())
    }

    pub(super) fn live(&self, broker: NodeId, now: Instant) -> Option<Session> {
        self.0.get(&broker).copied().filter(|session| now < session.deadline)
    }

    pub(super) fn renew(&mut self, broker: NodeId, deadline: Instant) {
        self.0.insert(broker, Session { deadline, is_presumed: false });
    }

    pub(super) fn end(&mut self, broker: NodeId) {
        self.0.remove(&broker);
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.0.values().map(|session| session.deadline).min()
    }

    /// Ends the sessions that have run out, and returns their brokers.
    ///
    /// A controller that comes more than a heartbeat late was itself asleep, as on a suspended laptop, and
    /// could not have heard anyone. It gives those brokers the time for one more heartbeat.
    pub(super) fn expire(&mut self, now: Instant, heartbeat_interval: Duration) -> Vec<NodeId> {
        for session in self.0.values_mut().filter(|session| session.deadline + heartbeat_interval < now) {
            session.deadline = now + heartbeat_interval;
        }
        self.0.extract_if(.., |_, session| session.deadline <= now).map(|(broker, _)| broker).collect()
    }
}
