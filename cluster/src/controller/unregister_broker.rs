//! UnregisterBroker: the cluster forgets a broker that has stopped for good.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{UnregisterBrokerRequest, UnregisterBrokerResponse};
use ottla_protocol::NodeId;
use tracing::{info, warn};

use super::Controller;
use super::command::Decide;
use super::refusal::{Refusal, code_and_message};
use crate::image::Partition;
use crate::records::{BrokerSettings, Record};

impl Decide for UnregisterBrokerRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> UnregisterBrokerResponse {
        let (code, message) = code_and_message(controller.unregister(NodeId(self.broker_id.0)));
        UnregisterBrokerResponse::default().with_error_code(code).with_error_message(message)
    }
}

impl Controller {
    /// A broker without a session is fenced, so it leads nothing and is in no in-sync set.
    fn unregister(&mut self, id: NodeId) -> Result<(), Refusal> {
        if self.image.broker(id).is_none() {
            let message = format!("Broker {id} is not registered.");
            return Err(Refusal::new(ResponseError::BrokerIdNotRegistered, message));
        }
        if self.sessions.get(id).is_some() {
            let message = format!("Broker {id} is running. Move its partitions away and stop it first.");
            return Err(Refusal::invalid_request(message));
        }
        if !self.image.broker_settings(id).is_empty() {
            self.record(Record::BrokerSettings(BrokerSettings { broker: Some(id.0), ..Default::default() }));
        }
        self.record(Record::RemovedBroker(id.0));
        match self.partitions_where(|_, partition| partition.replicas.contains(&id)).len() {
            0 => info!("Unregistered broker {id}"),
            left => warn!("Unregistered broker {id}. Reassign the {left} partition(s) that still list it"),
        }
        if let waiting @ 1.. = self.count_waiting_for(id) {
            warn!(
                "{waiting} partition(s) have no leader and wait for broker {id}, which may hold records that \
                 no other does. If it is gone for good, run kafka-leader-election.sh --election-type unclean"
            );
        }
        Ok(())
    }

    /// The broker stays eligible or last known, since only an unclean election may give up records.
    pub(super) fn count_waiting_for(&self, id: NodeId) -> usize {
        let is_counted_on = |it: &Partition| it.eligible.contains(&id) || it.last_known.contains(&id);
        self.partitions_where(|_, partition| partition.leader.is_none() && is_counted_on(partition)).len()
    }
}
