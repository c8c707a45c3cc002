//! A registered broker's standing: unfenced once it has caught up, and fenced when it stops or falls silent.

use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_protocol::NodeId;
use tracing::{info, warn};

use super::Controller;
use super::command::Decide;
use crate::commands::{Heartbeat, Stage, Standing};
use crate::records::{Fencing, Record};

/// How many heartbeat intervals a broker that seems to be gone has to show that it is not.
const SUSPECT_INTERVALS: u32 = 2;

impl Decide for Heartbeat {
    fn decide(&self, controller: &mut Controller, now: Instant) -> Standing {
        let refused =
            |error: ResponseError| Standing { error_code: error.code().into(), ..Default::default() };
        controller.heartbeat(self, now).unwrap_or_else(refused)
    }
}

impl Controller {
    /// Takes a hint that a broker has died, such as a closed connection. Its next heartbeat undoes this.
    pub(crate) fn suspect(&mut self, broker: NodeId, now: Instant) {
        self.sessions.shorten(broker, now + self.settings.heartbeat_interval * SUSPECT_INTERVALS);
    }

    pub(super) fn fence_silent_broker(&mut self, id: NodeId) {
        let Some(broker) = self.image.broker(id) else { return };
        if broker.fenced {
            // An election may have been waiting for its report.
            self.revise_partitions_of(id, |_| {});
        } else {
            warn!("Fencing broker {id}, whose heartbeats have stopped");
            self.set_standing(Fencing { broker: id.0, fenced: true, shutting_down: broker.shutting_down });
        }
    }

    fn heartbeat(&mut self, request: &Heartbeat, now: Instant) -> Result<Standing, ResponseError> {
        let id = NodeId(request.broker);
        let broker = self.current_broker(id, request.broker_epoch)?;
        // Heartbeats can overtake each other, so none takes back that the broker is stopping.
        let shutting_down = broker.shutting_down || request.stage() >= Stage::HandingOver;
        let may_unfence = request.image_index.cast_signed() >= broker.epoch && !shutting_down;
        let fenced = request.stage() == Stage::Stopped || broker.fenced && !may_unfence;
        if (fenced, shutting_down) != (broker.fenced, broker.shutting_down) {
            self.announce_standing(id, fenced, shutting_down);
            self.set_standing(Fencing { broker: id.0, fenced, shutting_down });
        }
        if fenced && shutting_down {
            self.sessions.end(id);
            return Ok(Standing { error_code: 0, is_fenced: true, may_stop: true });
        }
        let session = self.sessions.renew(id, now + self.settings.session_timeout);
        session.image_index = session.image_index.max(request.image_index);
        let handed_over_at = shutting_down.then(|| *session.handed_over_at.get_or_insert(self.image.index()));
        let may_stop = handed_over_at.is_some_and(|index| self.is_seen_by_all(index));
        Ok(Standing { error_code: 0, is_fenced: fenced, may_stop })
    }

    /// Until then, some broker would still send clients to the one that is stopping.
    fn is_seen_by_all(&self, index: u64) -> bool {
        let mut running = self.image.brokers().filter(|broker| !broker.fenced);
        running.all(|broker| self.sessions.get(broker.id).is_none_or(|it| it.image_index >= index))
    }

    fn set_standing(&mut self, standing: Fencing) {
        let id = NodeId(standing.broker);
        self.record(Record::Fencing(standing));
        self.revise_partitions_of(id, |_| {});
    }

    fn announce_standing(&self, id: NodeId, fenced: bool, shutting_down: bool) {
        match (fenced, shutting_down) {
            _ if self.image.brokers().count() == 1 => {}
            (true, _) => info!("Broker {id} has stopped"),
            (false, true) => info!("Broker {id} is stopping, and hands over its partitions"),
            (false, false) => {
                info!("Broker {id} has caught up with the metadata, and is unfenced");
                self.warn_of_thin_internal_topics();
            }
        }
    }
}
