//! A broker's life: it registers fenced, is unfenced once it has caught up, and is fenced again when it asks
//! to be, falls silent or is replaced by a new process.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::broker_registration_request::Listener;
use kafka_protocol::messages::{
    BrokerHeartbeatRequest, BrokerHeartbeatResponse, BrokerRegistrationRequest, BrokerRegistrationResponse,
};
use ottla_protocol::NodeId;
use tracing::warn;

use super::Controller;
use super::command::Decide;
use crate::image::Broker;
use crate::records::{Endpoint, Fencing, Record, Registration};

impl Decide for BrokerRegistrationRequest {
    fn decide(&self, controller: &mut Controller, now: Instant) -> BrokerRegistrationResponse {
        match controller.register(self, now) {
            Ok(epoch) => BrokerRegistrationResponse::default().with_broker_epoch(epoch),
            Err(error) => BrokerRegistrationResponse::default().with_error_code(error.code()),
        }
    }
}

impl Decide for BrokerHeartbeatRequest {
    fn decide(&self, controller: &mut Controller, now: Instant) -> BrokerHeartbeatResponse {
        let refused = |error: ResponseError| BrokerHeartbeatResponse::default().with_error_code(error.code());
        controller.heartbeat(self, now).unwrap_or_else(refused)
    }
}

impl Controller {
    /// The broker that a request claims to be, if that is its current registration.
    pub(super) fn current_broker(&self, id: NodeId, epoch: i64) -> Result<&Broker, ResponseError> {
        self.image.broker(id).filter(|broker| broker.epoch == epoch).ok_or(ResponseError::StaleBrokerEpoch)
    }

    pub(super) fn is_unfenced(&self, id: NodeId) -> bool {
        self.image.broker(id).is_some_and(|broker| !broker.fenced)
    }

    pub(super) fn fence_silent_broker(&mut self, id: NodeId) {
        if self.is_unfenced(id) {
            let millis = self.settings.session_timeout.as_millis();
            warn!("Fencing broker {id}: no heartbeat within broker.session.timeout.ms={millis}");
            self.set_fenced(id, true);
        }
    }

    fn register(&mut self, request: &BrokerRegistrationRequest, now: Instant) -> Result<i64, ResponseError> {
        self.check_fit(request)?;
        let id = NodeId(request.broker_id.0);
        let epoch = match self.image.broker(id) {
            // A retry, whose first answer was lost.
            Some(known) if known.incarnation == request.incarnation_id => known.epoch,
            Some(_) if self.may_be_running(id, now) => {
                return Err(ResponseError::DuplicateBrokerRegistration);
            }
            _ => self.replace_registration(request)?,
        };
        self.sessions.renew(id, now + self.settings.session_timeout);
        Ok(epoch)
    }

    fn check_fit(&self, request: &BrokerRegistrationRequest) -> Result<(), ResponseError> {
        let rules_out = |name: &str, level| {
            let mut listed = request.features.iter().filter(|feature| feature.name.as_str() == name);
            listed.any(|feature| {
                !(feature.min_supported_version..=feature.max_supported_version).contains(&level)
            })
        };
        if request.cluster_id.as_str() != self.image.cluster_id() {
            Err(ResponseError::InconsistentClusterId)
        } else if request.broker_id.0 < 0 {
            Err(ResponseError::InvalidRegistration)
        } else if self.image.features().any(|(name, level)| rules_out(name, level)) {
            Err(ResponseError::UnsupportedVersion)
        } else {
            Ok(())
        }
    }

    /// Whether the process that last registered under this id could still be alive. The broker of this very
    /// node shares our process, so if we have never heard from it, it died before we started.
    fn may_be_running(&self, id: NodeId, now: Instant) -> bool {
        self.sessions.live(id, now).is_some_and(|session| !session.is_presumed || id != self.node.node_id)
    }

    fn replace_registration(&mut self, request: &BrokerRegistrationRequest) -> Result<i64, ResponseError> {
        let epoch = self.entry.index.cast_signed();
        let registration = Record::Registration(Registration {
            broker: request.broker_id.0,
            epoch,
            incarnation: request.incarnation_id.into(),
            endpoints: request.listeners.iter().map(to_endpoint).collect(),
            rack: request.rack.as_deref().filter(|rack| !rack.is_empty()).map(str::to_owned),
            log_dirs: request.log_dirs.iter().map(|&id| id.into()).collect(),
        });
        self.check_room(registration.encoded_len()).map_err(|_| ResponseError::InvalidRegistration)?;
        self.set_fenced(NodeId(request.broker_id.0), true);
        self.record(registration);
        Ok(epoch)
    }

    fn heartbeat(
        &mut self,
        request: &BrokerHeartbeatRequest,
        now: Instant,
    ) -> Result<BrokerHeartbeatResponse, ResponseError> {
        let id = NodeId(request.broker_id.0);
        let broker = self.current_broker(id, request.broker_epoch)?;
        let is_caught_up = request.current_metadata_offset >= broker.epoch;
        let fenced = request.want_fence || request.want_shut_down || broker.fenced && !is_caught_up;
        self.set_fenced(id, fenced);
        if request.want_shut_down {
            self.sessions.end(id);
        } else {
            self.sessions.renew(id, now + self.settings.session_timeout);
        }
        Ok(BrokerHeartbeatResponse::default()
            .with_is_caught_up(is_caught_up)
            .with_is_fenced(fenced)
            .with_should_shut_down(request.want_shut_down))
    }

    fn set_fenced(&mut self, id: NodeId, fenced: bool) {
        if self.image.broker(id).is_some_and(|broker| broker.fenced != fenced) {
            self.record(Record::Fencing(Fencing { broker: id.0, fenced }));
            self.elect_leaders_around(id);
        }
    }
}

fn to_endpoint(listener: &Listener) -> Endpoint {
    Endpoint {
        listener: listener.name.to_string(),
        host: listener.host.to_string(),
        port: listener.port.into(),
    }
}
