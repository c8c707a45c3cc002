//! Sends commands to a controller on another node.

use std::sync::Arc;

use ottla_cluster::quorum::{Command, CommandKind, Sender, Verdict};
use ottla_cluster::settings::Address;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{Attempt, Decided};
use crate::network::{Outbound, PeerError};
use crate::security::Route;
use crate::throttle::LogThrottle;

/// Each command in flight has a connection to itself. More wait their turn.
const MAX_IN_FLIGHT: usize = 16;
const MAX_IDLE: usize = 4;

pub(super) struct Forwarder {
    route: Arc<Route>,
    /// Heartbeats neither wait for other commands, nor use sockets that the busy threads look after.
    vital: Lane,
    ordinary: Lane,
    warnings: LogThrottle,
}

struct Lane {
    turns: Semaphore,
    idle: Mutex<Vec<(Address, Outbound)>>,
}

impl Forwarder {
    pub(super) fn new(route: Arc<Route>) -> Self {
        Self { route, vital: Lane::default(), ordinary: Lane::default(), warnings: LogThrottle::default() }
    }

    pub(super) async fn forward<C: Command>(
        &self,
        command: &C,
        sender: Sender,
        to: &Address,
    ) -> Attempt<C::Response> {
        let request = match command.to_forward(sender) {
            Ok(request) => request,
            Err(cause) => {
                return self.failed(format_args!("Cannot forward a request to the controller: {cause}"));
            }
        };
        let lane = if C::KIND == CommandKind::Vital { &self.vital } else { &self.ordinary };
        let _turn = lane.turns.acquire().await;
        let mut connection = match lane.connection_to(&self.route, to).await {
            Ok(connection) => connection,
            Err(cause) => {
                if cause.is_distrust() {
                    self.warnings.warn(format_args!("Cannot reach the controller at {to}: {cause}"));
                }
                return Attempt::NotTaken;
            }
        };
        let Ok(answer) = connection.call(&request).await else { return Attempt::Unknown };
        lane.keep(to, connection);
        match answer.verdict() {
            Verdict::NotTaken => Attempt::NotTaken,
            Verdict::Unknown => Attempt::Unknown,
            Verdict::Decided => match command.read_response(answer.response) {
                Ok(response) => Attempt::Decided(Decided { response, index: answer.index }),
                Err(cause) => {
                    self.failed(format_args!("Cannot read the answer of the controller at {to}: {cause}"))
                }
            },
        }
    }

    fn failed<T>(&self, line: std::fmt::Arguments<'_>) -> Attempt<T> {
        self.warnings.warn(line);
        Attempt::Unknown
    }
}

impl Default for Lane {
    fn default() -> Self {
        Self { turns: Semaphore::new(MAX_IN_FLIGHT), idle: Mutex::default() }
    }
}

impl Lane {
    /// On a connection that has closed meanwhile, a command would be in doubt for no reason.
    async fn connection_to(&self, route: &Arc<Route>, to: &Address) -> Result<Outbound, PeerError> {
        let kept = {
            let mut idle = self.idle.lock();
            idle.retain(|(address, connection)| address == to && !connection.is_closed());
            idle.pop()
        };
        match kept {
            Some((_, connection)) => Ok(connection),
            None => Outbound::open(route, &to.host, to.port).await,
        }
    }

    fn keep(&self, to: &Address, connection: Outbound) {
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE {
            idle.push((to.clone(), connection));
        }
    }
}
