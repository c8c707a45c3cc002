//! One connection's task, which reads, handles and answers its requests on one thread.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use kafka_protocol::messages::ApiKey;
use ottla_cluster::quorum;
use ottla_protocol::wire;
use ottla_security::tls::TlsServer;
use tokio::sync::oneshot;

use super::admission::admit_client;
use super::frames::Frames;
use super::login::{Entry, Session};
use super::stream::{self, Receiver, Sender};
use super::{Audience, Hangup, Link, Peer, Replies};
use crate::api::{self, Call, ReplyTo};
use crate::node::Node;
use crate::quota;
use crate::security::Gate;
use crate::world::clock;
use crate::world::net::{Incoming, Outgoing};

/// What a connection must pass before its first request, with the certificates that it began with.
type Entrance<'g> = Option<(&'g Gate, Option<Arc<TlsServer>>)>;

pub(super) async fn serve(
    node: Arc<Node>,
    mut peer: Peer,
    incoming: Incoming,
    outgoing: Outgoing,
    dismissed: oneshot::Receiver<Infallible>,
) {
    let gate = node.security.gate(&peer.listener);
    let tls = gate.and_then(|gate| Some(gate.tls.as_ref()?.current()));
    let halves = match tls.as_deref().map(TlsServer::accept).transpose() {
        Ok(session) => stream::pair(incoming, outgoing, session),
        Err(error) => return node.audit.refused_login(&peer, "SSL", None, &error),
    };
    serve_to_the_end(&node, &mut peer, halves, gate.map(|gate| (gate, tls)), dismissed).await;
}

/// For a peer within the process, which has logged in already.
pub(super) async fn serve_guest(
    node: Arc<Node>,
    mut peer: Peer,
    halves: (Receiver, Sender),
    dismissed: oneshot::Receiver<Infallible>,
) {
    serve_to_the_end(&node, &mut peer, halves, None, dismissed).await;
}

async fn serve_to_the_end(
    node: &Arc<Node>,
    peer: &mut Peer,
    (receiver, sender): (Receiver, Sender),
    entrance: Entrance<'_>,
    dismissed: oneshot::Receiver<Infallible>,
) {
    // The socket stays open until the cause is in the log.
    let link = Link::new(sender);
    let Err(hangup) = link.run(dismissed, admit_and_serve(node, peer, receiver, &link, entrance)).await;
    if !matches!(hangup, Hangup::Stopping | Hangup::Idle) {
        link.establish();
    }
    node.counters.as_ref().inspect(|counters| counters.note_hangup(&hangup));
    if hangup.is_routine() {
        tracing::debug!("The connection from {peer} ended: {hangup}");
    } else {
        node.client_warnings.warn(format_args!("Closing the connection from {peer}: {hangup}"));
    }
    if let (Hangup::Socket(_), Some(&gone)) = (hangup, peer.lifeline_of.get()) {
        node.controller.with(move |quorum, now| quorum.report_closed(gone, now.instant)).await;
    }
}

async fn admit_and_serve(
    node: &Arc<Node>,
    peer: &mut Peer,
    incoming: Receiver,
    link: &Link,
    entrance: Entrance<'_>,
) -> Result<Infallible, Hangup> {
    let settings = node.view().settings.clone();
    let _admitted = match peer.audience {
        Audience::Clients => admit_client(node, peer).await?,
        Audience::Controllers => node.quorum_admission.admit_node(peer.address.ip())?,
    };
    let mut frames = Frames::new(incoming, node.login_memory.clone());
    let mut replies = Replies::new(link, node.counters.as_deref());
    let serving = async {
        let Err(hangup) = serve_requests(node, peer, link, &mut frames, &mut replies, entrance).await;
        drop(frames);
        if !matches!(hangup, Hangup::Socket(_) | Hangup::Refused) {
            // A bad request does not cost the good ones before it their answers.
            replies.finish().await?;
        }
        Err(hangup)
    };
    tokio::select! {
        biased;
        ended = serving => ended,
        () = link.idle(settings.connection_idle) => Err(Hangup::Idle),
    }
}

async fn serve_requests(
    node: &Arc<Node>,
    peer: &mut Peer,
    link: &Link,
    frames: &mut Frames,
    replies: &mut Replies<'_>,
    entrance: Entrance<'_>,
) -> Result<Infallible, Hangup> {
    // Logins are boxed, so that a plaintext connection's task has no room for them.
    let mut session = match entrance {
        Some((gate, tls)) => {
            Box::pin(Entry { node, gate, peer, link, frames, replies, stage: "" }.log_in(tls)).await?
        }
        None => None,
    };
    // A limit that is meant for clients must not keep an entry from being replicated.
    let (memory, least_limit) = match peer.audience {
        Audience::Clients => (&node.request_memory, 0),
        Audience::Controllers => (&node.quorum_memory, 2 * quorum::MAX_REQUEST_BYTES),
    };
    frames.draw_on(memory);
    loop {
        while let Some(mut frame) = frames.next(node.view().settings.max_request_bytes.max(least_limit))? {
            let (bytes, header) = (frame.len(), wire::read_header(&mut frame)?);
            header.client_id.as_str().clone_into(&mut peer.client_id);
            if let Some(current @ Session { gate, .. }) = session.filter(|it| it.is_due(header.api_key)) {
                let entry = Entry { node, gate, peer, link, frames, replies, stage: "" };
                session = Box::pin(entry.log_in_again(current, header, frame)).await?;
                continue;
            }
            if header.api_key != ApiKey::ApiVersions as i16 {
                link.note_request();
            }
            let arrived = node.counters.as_ref().map(|counters| {
                counters.requests.note_request(header.api_key, bytes);
                clock::instant()
            });
            let to = ReplyTo { correlation_id: header.correlation_id, version: header.version, arrived };
            link.note_backlog(frames.holds_more());
            let call = Call { node, peer, link, api_key: header.api_key, to };
            let rest_until =
                quota::metered(&call, frame.len(), pin!(api::serve(&call, header, frame, replies))).await?;
            if let Some(user) = peer.successor.take() {
                (*peer, session) = (user.peer_on(&peer.listener), None);
            }
            if replies.is_full() || rest_until.is_some() {
                replies.finish().await?;
            }
            if let Some(until) = rest_until {
                link.rest(until).await?;
            }
        }
        replies.send().await?;
        tokio::select! {
            biased;
            () = replies.settled() => {}
            has_read = frames.read() => if has_read? {
                link.note_progress();
            },
            () = link.dismissed() => return Err(Hangup::Stopping),
        }
    }
}
