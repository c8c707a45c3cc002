//! What comes before a connection's first request: the TLS handshake and the SASL login, and later that login again.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;
use ottla_cluster::acl::Principal;
use ottla_protocol::wire::{self, Api, RequestHeader};
use ottla_security::sasl::{Exchange, Login, Mechanism, Refusal, Step};
use ottla_security::tls::TlsServer;

use super::frames::Frames;
use super::{Hangup, Link, Peer, Replies};
use crate::api::{self, Call, ReplyTo};
use crate::node::Node;
use crate::security::{self, Gate, Offer};
use crate::world::clock;

/// A SASL login that must be repeated before it ends.
#[derive(Clone, Copy)]
pub(super) struct Session<'g> {
    pub gate: &'g Gate,
    mechanism: Mechanism,
    ends: Instant,
}

impl Session<'_> {
    /// Whether a request renews the session, or should have.
    pub(super) fn is_due(&self, api_key: i16) -> bool {
        api_key == ApiKey::SaslHandshake as i16 || clock::instant() >= self.ends
    }
}

/// A connection while it logs in.
pub(super) struct Entry<'a, 'g, 'l> {
    pub node: &'a Arc<Node>,
    pub gate: &'g Gate,
    pub peer: &'a mut Peer,
    pub link: &'a Link,
    pub frames: &'a mut Frames,
    pub replies: &'a mut Replies<'l>,
    /// How far it has got, for the audit trail: "SSL", "SASL" or a mechanism.
    pub stage: &'static str,
}

/// How a mechanism's messages travel: in SaslAuthenticate requests or, after a version 0 handshake, in bare frames.
type Envelope = Option<ReplyTo>;

impl<'g> Entry<'_, 'g, '_> {
    pub(super) async fn log_in(mut self, tls: Option<Arc<TlsServer>>) -> Result<Option<Session<'g>>, Hangup> {
        let deadline = clock::instant() + self.gate.timeout;
        let outcome = clock::before(deadline, self.first_login(tls.as_deref())).await;
        self.conclude(outcome, deadline).await
    }

    /// For a request that [`Session::is_due`].
    pub(super) async fn log_in_again(
        mut self,
        session: Session<'_>,
        header: RequestHeader,
        rest: Bytes,
    ) -> Result<Option<Session<'g>>, Hangup> {
        self.stage = session.mechanism.name();
        self.replies.finish().await?;
        if header.api_key != ApiKey::SaslHandshake as i16 {
            let user = self.peer.principal().name();
            return Err(self.refused(&Refusal::new(
                Some(user),
                "its token or connections.max.reauth.ms ran out, and it did not log in again",
            )));
        }
        let deadline = clock::instant() + self.gate.timeout;
        let outcome = clock::before(deadline, self.sasl(header, rest, Some(session.mechanism))).await;
        self.conclude(outcome, deadline).await
    }

    /// Whatever ends a login, unless it is the client's leaving, is in the audit trail.
    async fn conclude<T>(
        &mut self,
        outcome: Option<Result<T, Hangup>>,
        deadline: Instant,
    ) -> Result<T, Hangup> {
        match outcome.unwrap_or(Err(Hangup::SlowLogin)) {
            Err(Hangup::Refused) => {
                // A client that does not read its refusal must not keep its connection by that.
                clock::before(deadline, self.replies.finish()).await;
                Err(Hangup::Refused)
            }
            Err(hangup) if !hangup.is_routine() => Err(self.refused(&Refusal::new(None, hangup.to_string()))),
            outcome => outcome,
        }
    }

    fn refused(&self, refusal: &Refusal) -> Hangup {
        self.node.audit.refused_login(self.peer, self.stage, refusal.user.as_deref(), &refusal.reason);
        Hangup::Refused
    }

    async fn first_login(&mut self, tls: Option<&TlsServer>) -> Result<Option<Session<'g>>, Hangup> {
        if let Some(tls) = tls {
            self.shake_hands(tls).await?;
        }
        if self.gate.offers.is_empty() {
            return Ok(None);
        }
        self.stage = "SASL";
        loop {
            let (header, rest) = self.request().await?;
            if header.api_key != ApiKey::ApiVersions as i16 {
                return self.sasl(header, rest, None).await;
            }
            let Self { node, link, .. } = *self;
            let call = Call { node, peer: self.peer, link, api_key: header.api_key, to: reply_to(&header) };
            api::serve(&call, header, rest, self.replies).await?;
        }
    }

    async fn shake_hands(&mut self, tls: &TlsServer) -> Result<(), Hangup> {
        self.stage = "SSL";
        let receiver = self.frames.receiver();
        let shaken = receiver.shake_hands(self.link.sender()).await;
        let Some(session) = receiver.tls() else { return Ok(()) };
        let user = match shaken {
            Err(error) if !session.has_heard() => return Err(error.into()),
            Err(error) if error.kind() == ErrorKind::InvalidData => Err(error.to_string()),
            Err(_) => {
                Err("it left during the handshake; its own log may say that it distrusts this node".into())
            }
            // With SASL, that names the user.
            Ok(()) if !self.gate.offers.is_empty() => Ok(None),
            Ok(()) => session.peer_certificate().map(|certificate| tls.user_of(&certificate)).transpose(),
        };
        if let Some(user) = user.map_err(|reason| self.refused(&Refusal::new(None, reason)))? {
            self.peer.log_in(Principal::user(&user));
        }
        Ok(())
    }

    /// From the SaslHandshake request on.
    async fn sasl(
        &mut self,
        header: RequestHeader,
        rest: Bytes,
        earlier: Option<Mechanism>,
    ) -> Result<Option<Session<'g>>, Hangup> {
        let (to, request) = (reply_to(&header), self.decode::<SaslHandshakeRequest>(header, rest)?);
        let offer = self.choose(to, request.mechanism.as_str()).await?;
        let mechanism = offer.authority.mechanism();
        let mut exchange = offer.authority.begin();
        loop {
            let (envelope, message) = self.message(to.version).await?;
            let step = match earlier.filter(|&earlier| earlier != mechanism) {
                Some(earlier) => Err(Refusal::new(None, format!("it first logged in by {earlier}"))),
                None => self.step(&offer, &mut exchange, &message).await,
            };
            match step {
                Ok(Step { reply, login: None }) => self.answer(envelope, reply, None)?,
                Ok(Step { reply, login: Some(login) }) => {
                    let lifetime = lifetime(&offer, &login);
                    self.answer(envelope, reply, lifetime)?;
                    let ends = lifetime.and_then(|lifetime| clock::instant().checked_add(lifetime));
                    return Ok(ends.map(|ends| Session { gate: self.gate, mechanism, ends }));
                }
                Err(refusal) => {
                    let hangup = self.refused(&refusal);
                    _ = self.turn_away(mechanism, envelope, to.version).await;
                    return Err(hangup);
                }
            }
        }
    }

    async fn choose(&mut self, to: ReplyTo, name: &str) -> Result<Arc<Offer>, Hangup> {
        let (offered, offer) =
            (self.gate.mechanisms(), Mechanism::named(name).and_then(|it| self.gate.offer(it)));
        let response = SaslHandshakeResponse::default()
            .with_error_code(offer.map_or(ResponseError::UnsupportedSaslMechanism.code(), |_| 0))
            .with_mechanisms(offered.iter().map(|&name| name.into()).collect());
        self.replies.push::<SaslHandshakeRequest>(to, &response)?;
        let Some(offer) = offer else {
            let reason =
                format!("it asks for {name:?}, and sasl.enabled.mechanisms is {}", offered.join(","));
            let hangup = self.refused(&Refusal::new(None, reason));
            clock::sleep(self.gate.refusal_delay).await;
            return Err(hangup);
        };
        self.stage = offer.authority.mechanism().name();
        Ok(offer.clone())
    }

    async fn step(
        &self,
        offer: &Arc<Offer>,
        exchange: &mut Exchange<'_>,
        message: &[u8],
    ) -> Result<Step, Refusal> {
        let mut step = || {
            exchange.step(message, |name, hash| security::scram_user(self.node, name, hash), clock::wall().0)
        };
        let step = match step() {
            Err(Refusal { lacks_key: true, .. }) => {
                offer.look_for_new_keys().await;
                step()?
            }
            outcome => outcome?,
        };
        match &step.login {
            Some(Login { user, .. }) if !self.peer.log_in(Principal::user(user)) => {
                Err(Refusal::new(Some(user), format!("it first logged in as {}", self.peer.principal())))
            }
            _ => Ok(step),
        }
    }

    async fn turn_away(
        &mut self,
        mechanism: Mechanism,
        mut envelope: Envelope,
        version: i16,
    ) -> Result<(), Hangup> {
        // OAUTHBEARER gives its error as a challenge, and fails once the client has answered that.
        if mechanism == Mechanism::Bearer {
            self.answer(envelope, mechanism.refusal_for_client(), None)?;
            (envelope, _) = self.message(version).await?;
        }
        clock::sleep(self.gate.refusal_delay).await;
        let response = SaslAuthenticateResponse::default()
            .with_error_code(ResponseError::SaslAuthenticationFailed.code())
            .with_error_message(Some(mechanism.refusal_for_client().into()));
        envelope.map_or(Ok(()), |to| self.replies.push::<SaslAuthenticateRequest>(to, &response))
    }

    async fn message(&mut self, handshake_version: i16) -> Result<(Envelope, Bytes), Hangup> {
        if handshake_version == 0 {
            return Ok((None, self.frame().await?));
        }
        let (header, rest) = self.request().await?;
        Ok((Some(reply_to(&header)), self.decode::<SaslAuthenticateRequest>(header, rest)?.auth_bytes))
    }

    fn answer(
        &mut self,
        envelope: Envelope,
        reply: String,
        lifetime: Option<Duration>,
    ) -> Result<(), Hangup> {
        let Some(to) = envelope else { return self.replies.push_bare(reply.as_bytes()) };
        let response = SaslAuthenticateResponse::default()
            .with_error_message(None)
            .with_auth_bytes(reply.into())
            .with_session_lifetime_ms(lifetime.map_or(0, |it| it.as_millis().try_into().unwrap_or(i64::MAX)));
        self.replies.push::<SaslAuthenticateRequest>(to, &response)
    }

    /// The request that must come next.
    fn decode<R: Api>(&self, header: RequestHeader, rest: Bytes) -> Result<R, Hangup> {
        let (version, (oldest, newest)) = (header.version, R::VERSIONS.into_inner());
        if header.api_key != R::KEY as i16 {
            let name =
                ApiKey::try_from(header.api_key).map_or(header.api_key.to_string(), |it| format!("{it:?}"));
            return Err(Hangup::NotLoggedIn(name));
        }
        if !R::VERSIONS.contains(&version) {
            return Err(Hangup::UnknownVersion { api: R::KEY, version, oldest, newest });
        }
        Ok(wire::decode(&header, rest, self.node.view().settings.max_decoded_bytes)?)
    }

    async fn request(&mut self) -> Result<(RequestHeader, Bytes), Hangup> {
        let mut frame = self.frame().await?;
        let header = wire::read_header(&mut frame)?;
        header.client_id.as_str().clone_into(&mut self.peer.client_id);
        Ok((header, frame))
    }

    async fn frame(&mut self) -> Result<Bytes, Hangup> {
        self.replies.finish().await?;
        loop {
            match self.frames.next(self.gate.max_frame_bytes) {
                Ok(Some(frame)) => return Ok(frame),
                Ok(None) => {}
                Err(Hangup::FrameSize { claimed, limit }) => {
                    return Err(Hangup::LoginSize { claimed, limit });
                }
                Err(other) => return Err(other),
            }
            tokio::select! {
                biased;
                read = self.frames.read() => read?,
                () = self.link.dismissed() => return Err(Hangup::Stopping),
            };
        }
    }
}

fn reply_to(header: &RequestHeader) -> ReplyTo {
    ReplyTo { correlation_id: header.correlation_id, version: header.version, arrived: None }
}

/// Never zero, which to a client means for ever.
fn lifetime(offer: &Offer, login: &Login) -> Option<Duration> {
    let of_token =
        login.expires.map(|expires| expires.saturating_sub(clock::wall().0).max(1).cast_unsigned());
    of_token.map(Duration::from_millis).into_iter().chain(offer.max_session).min()
}
