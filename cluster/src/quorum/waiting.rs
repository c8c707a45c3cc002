//! Tells an operator who leads the quorum or, while nobody does, whom this node is waiting for.

use std::time::{Duration, Instant};

use ottla_protocol::NodeId;
use tracing::{info, warn};

use super::Quorum;
use crate::settings::Address;

const REMINDER_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Reporter {
    leader: Option<NodeId>,
    next_warning: Option<Instant>,
}

impl Quorum {
    pub(super) fn report_leader(&mut self, now: Instant) {
        if let Some(leader) = self.leader_id() {
            self.reporter.next_warning = None;
            if self.reporter.leader.replace(leader) != Some(leader) && !self.is_alone() {
                info!("Node {leader} leads the metadata quorum");
            }
        } else if *self.reporter.next_warning.get_or_insert(now + self.settings.election_timeout * 2) <= now {
            self.reporter = Reporter { leader: None, next_warning: Some(now + REMINDER_INTERVAL) };
            warn!("{}", self.describe_wait());
        }
    }

    pub(super) fn describe_wait(&self) -> String {
        let membership = self.applied.membership();
        let mut line = "Waiting for the metadata quorum".to_owned();
        if let voters @ 1.. = membership.voters().count() {
            line += &format!(", which needs {} of its {voters} voters", membership.majority());
        }
        for (address, cause) in &self.puller.failures {
            line += &format!(". No answer from {}: {cause}", self.name_at(address));
        }
        if self.other_controllers().is_empty() {
            line += ". This node knows no other controller: set controller.quorum.bootstrap.servers";
        } else if self.puller.failures.is_empty() {
            line += ". The controllers answer, but know no leader: check that they can reach each other";
        }
        line
    }

    fn name_at(&self, address: &Address) -> String {
        match self.voters().into_iter().find(|(_, listed)| listed == address) {
            Some((node, _)) => format!("node {node} at {address}"),
            None => address.to_string(),
        }
    }

    fn is_alone(&self) -> bool {
        self.node.is_seated() && self.applied.membership().members.len() == 1
    }
}
