//! Sends commands to a controller on another node.

use std::sync::Arc;

use ottla_cluster::quorum::{Command, CommandKind, Sender, Verdict};
use ottla_cluster::settings::Address;

use super::{Attempt, Decided};
use crate::network::{Outbound, PeerError, Pool};
use crate::security::Route;
use crate::throttle::LogThrottle;

/// Each command in flight has a connection to itself. More wait their turn.
const MAX_IN_FLIGHT: usize = 16;
const MAX_IDLE: usize = 4;

pub(super) struct Forwarder {
    route: Arc<Route>,
    /// Heartbeats neither wait for other commands, nor use sockets that the busy threads look after.
    vital: Pool<Address>,
    ordinary: Pool<Address>,
    warnings: LogThrottle,
}

impl Forwarder {
    pub(super) fn new(route: Arc<Route>) -> Self {
        let pool = || Pool::new(MAX_IN_FLIGHT, MAX_IDLE);
        Self { route, vital: pool(), ordinary: pool(), warnings: LogThrottle::default() }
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
        let pool = if C::KIND == CommandKind::Vital { &self.vital } else { &self.ordinary };
        let _turn = pool.turn().await;
        let mut connection = match self.connection_to(to, pool).await {
            Ok(connection) => connection,
            Err(cause) => {
                if cause.is_distrust() {
                    self.warnings.warn(format_args!("Cannot reach the controller at {to}: {cause}"));
                }
                return Attempt::NotTaken;
            }
        };
        let answer = match connection.call(&request).await {
            Ok(answer) => answer,
            // Logging in again comes before the command is sent.
            Err(PeerError::Login(_)) => return Attempt::NotTaken,
            Err(_) => return Attempt::Unknown,
        };
        pool.keep(to.clone(), connection);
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

    async fn connection_to(&self, to: &Address, pool: &Pool<Address>) -> Result<Outbound, PeerError> {
        match pool.take(to) {
            Some(connection) => Ok(connection),
            None => Outbound::open(&self.route, &to.host, to.port).await,
        }
    }

    fn failed<T>(&self, line: std::fmt::Arguments<'_>) -> Attempt<T> {
        self.warnings.warn(line);
        Attempt::Unknown
    }
}
