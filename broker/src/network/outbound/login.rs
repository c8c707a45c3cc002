//! This node's SASL login at another, at first and again before it ends.

use bytes::Buf;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest};
use kafka_protocol::protocol::Decodable;
use ottla_security::sasl::Mechanism;

use super::{Outbound, PeerError, malformed};
use crate::world::clock;

/// Of both requests.
const VERSION: i16 = 1;
/// After so much of its life a login is repeated. A token is renewed before that, at 80.
const DUE_PERCENT: u32 = 85;

impl Outbound {
    pub(super) async fn renew_login(&mut self) -> Result<(), PeerError> {
        if self.login_due.is_some_and(|due| clock::instant() >= due) {
            Box::pin(self.log_in()).await
        } else {
            Ok(())
        }
    }

    pub(super) async fn log_in(&mut self) -> Result<(), PeerError> {
        let Some(credentials) = self.route.credentials().await else { return Ok(()) };
        let credentials = credentials.map_err(PeerError::Login)?;
        self.choose(credentials.mechanism()).await?;
        let (mut attempt, mut message) = credentials.begin();
        loop {
            let (sent, response) = (clock::instant(), self.authenticate(message).await?);
            match attempt.step(&response.auth_bytes).map_err(|cause| PeerError::Login(cause.to_owned()))? {
                Some(next) => message = next,
                None => {
                    let lifetime = clock::millis(response.session_lifetime_ms.try_into().unwrap_or(i32::MAX));
                    self.login_due = (!lifetime.is_zero()).then(|| sent + lifetime * DUE_PERCENT / 100);
                    return Ok(());
                }
            }
        }
    }

    async fn choose(&mut self, mechanism: Mechanism) -> Result<(), PeerError> {
        let request = SaslHandshakeRequest::default().with_mechanism(mechanism.name().into());
        // The list that follows the error code is not decoded: a stranger's count would be allocated.
        let code = self.exchange_kafka(VERSION, &request).await?.try_get_i16().map_err(malformed)?;
        match ResponseError::try_from_code(code) {
            None => Ok(()),
            Some(ResponseError::IllegalSaslState) => {
                Err(PeerError::Login("its listener has no SASL".to_owned()))
            }
            Some(_) => Err(PeerError::Login(format!("its sasl.enabled.mechanisms lacks {mechanism}"))),
        }
    }

    async fn authenticate(&mut self, message: String) -> Result<SaslAuthenticateResponse, PeerError> {
        let request = SaslAuthenticateRequest::default().with_auth_bytes(message.into());
        let mut body = self.exchange_kafka(VERSION, &request).await?;
        let response = SaslAuthenticateResponse::decode(&mut body, VERSION).map_err(malformed)?;
        match response.error_code {
            0 => Ok(response),
            _ => Err(PeerError::Login(
                "it refuses this node's credentials, and its own log says why".to_owned(),
            )),
        }
    }
}
