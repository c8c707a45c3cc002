//! A broker's process joins the cluster: fenced at first, and trusted with its logs only if they are whole.

use std::collections::BTreeSet;
use std::time::Instant;

use kafka_protocol::ResponseError;
use ottla_protocol::NodeId;
use tracing::{info, warn};
use uuid::Uuid;

use super::Controller;
use super::command::Decide;
use crate::commands::{Noted, Register, Registered, ReportDamagedReplicas, error_code, partition_id};
use crate::features;
use crate::image::Broker;
use crate::records::{Record, Registration};

impl Decide for Register {
    fn decide(&self, controller: &mut Controller, now: Instant) -> Registered {
        let epoch = controller.register(self, now);
        Registered { error_code: error_code(&epoch), broker_epoch: epoch.unwrap_or(-1) }
    }
}

impl Decide for ReportDamagedReplicas {
    fn decide(&self, controller: &mut Controller, _: Instant) -> Noted {
        Noted { error_code: error_code(&controller.distrust_damaged(self)) }
    }
}

impl Controller {
    /// The broker that a request claims to be, if that is its current registration.
    pub(super) fn current_broker(&self, id: NodeId, epoch: i64) -> Result<&Broker, ResponseError> {
        match self.image.broker(id) {
            Some(broker) if broker.epoch == epoch => Ok(broker),
            // Only a later controller can have given it, so this one is deposed and does not know yet.
            _ if epoch > self.image.index().cast_signed() => Err(ResponseError::NotController),
            Some(_) => Err(ResponseError::StaleBrokerEpoch),
            None => Err(ResponseError::BrokerIdNotRegistered),
        }
    }

    pub(super) fn is_available(&self, id: NodeId) -> bool {
        self.image.broker(id).is_some_and(Broker::is_available)
    }

    fn register(&mut self, request: &Register, now: Instant) -> Result<i64, ResponseError> {
        self.check_fit(request)?;
        let id = NodeId(request.broker);
        let epoch = match self.image.broker(id) {
            // A retry, whose first answer was lost.
            Some(known) if known.incarnation == Uuid::from(request.incarnation) => known.epoch,
            Some(known) if self.may_be_running(id) => {
                // Two processes cannot hold the same folders, so the first has died unless these are copies.
                if has_same_directories(known, request) {
                    self.suspect(id, now);
                }
                return Err(ResponseError::DuplicateBrokerRegistration);
            }
            _ => self.replace_registration(request)?,
        };
        self.sessions.renew(id, now + self.settings.session_timeout);
        Ok(epoch)
    }

    fn check_fit(&self, request: &Register) -> Result<(), ResponseError> {
        if request.cluster_id != self.image.cluster_id() {
            Err(ResponseError::InconsistentClusterId)
        } else if request.broker < 0 || request.endpoints.iter().any(|it| u16::try_from(it.port).is_err()) {
            Err(ResponseError::InvalidRegistration)
        } else if !self
            .image
            .features()
            .all(|(name, level)| features::can_run(&request.features, name, level))
        {
            Err(ResponseError::UnsupportedVersion)
        } else {
            Ok(())
        }
    }

    /// Whether the process that last registered under this id could still be alive. The broker of this very
    /// node shares our process, so if we have never heard from it, it died before we started.
    fn may_be_running(&self, id: NodeId) -> bool {
        self.sessions.get(id).is_some_and(|session| !session.is_presumed || id != self.node.node_id)
    }

    fn replace_registration(&mut self, request: &Register) -> Result<i64, ResponseError> {
        let (id, epoch) = (NodeId(request.broker), self.entry.index.cast_signed());
        let registration = to_record(request, epoch);
        self.check_room(registration.encoded_len()).map_err(|_| ResponseError::InvalidRegistration)?;
        let is_whole = self.image.broker(id).map(|last| has_whole_logs(last, request));
        let has_same_disks = self.image.broker(id).is_some_and(|last| has_same_directories(last, request));
        self.record(registration);
        self.sessions.end(id);
        self.revise_partitions_of(id, |draft| {
            draft.next.offline.retain(|&node| node != id);
            if is_whole != Some(true) {
                draft.distrust(id);
            }
            if !has_same_disks {
                draft.doubt_disk(id);
            }
        });
        match is_whole {
            _ if self.image.brokers().count() == 1 => {}
            Some(false) => {
                warn!("Broker {id} is back without a clean stop, so its logs may have lost their ends")
            }
            _ => info!("Broker {id} has registered"),
        }
        Ok(epoch)
    }

    fn distrust_damaged(&mut self, request: &ReportDamagedReplicas) -> Result<(), ResponseError> {
        let &Broker { id, fenced, .. } = self.current_broker(NodeId(request.broker), request.broker_epoch)?;
        // A copy that arrives later speaks of logs that may have been mended since.
        if fenced {
            let ids = request.partitions.iter().map(|it| partition_id(it.topic, it.index));
            self.revise(ids, |draft| {
                draft.distrust(id);
                draft.doubt_disk(id);
            });
        }
        Ok(())
    }
}

/// Whether the last process synced all that it had, into the very directories that this one has.
fn has_whole_logs(last: &Broker, request: &Register) -> bool {
    request.clean_stop_epoch == Some(last.epoch) && has_same_directories(last, request)
}

fn has_same_directories(last: &Broker, request: &Register) -> bool {
    let before: BTreeSet<_> = last.log_dirs.iter().map(|id| id.0).collect();
    before == request.log_dirs.iter().map(|&id| Uuid::from(id)).collect()
}

fn to_record(request: &Register, epoch: i64) -> Record {
    let Register { broker, incarnation, token, endpoints, rack, log_dirs, features, .. } = request.clone();
    let rack = rack.filter(|rack| !rack.is_empty());
    Record::Registration(Registration {
        broker,
        epoch,
        incarnation,
        endpoints,
        rack,
        log_dirs,
        token,
        features,
    })
}
