//! SaslHandshake and SaslAuthenticate where no login is due. `network/login.rs` answers them during one.

use kafka_protocol::ResponseError::IllegalSaslState;
use kafka_protocol::messages::{
    SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest, SaslHandshakeResponse,
};

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for SaslHandshakeRequest {
    async fn answer(self, call: &Call<'_>) -> Result<SaslHandshakeResponse, Hangup> {
        let (node, peer) = (call.node, call.peer);
        let reason = match node.security.gate(&peer.listener).filter(|gate| !gate.offers.is_empty()) {
            Some(_) => "it is logged in already, and its login does not end",
            None => "this listener has no SASL; set the client's security.protocol to the listener's",
        };
        node.audit.refused_login(peer, &self.mechanism, None, &reason);
        Ok(SaslHandshakeResponse::default().with_error_code(IllegalSaslState.code()))
    }
}

impl Answer for SaslAuthenticateRequest {
    async fn answer(self, _: &Call<'_>) -> Result<SaslAuthenticateResponse, Hangup> {
        Ok(SaslAuthenticateResponse::default()
            .with_error_code(IllegalSaslState.code())
            .with_error_message(Some("No login is in progress on this connection.".into())))
    }
}
