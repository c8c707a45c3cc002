//! A follower's requests: the two by which it opens and wakes its feed, and its Fetch.

use std::time::Instant;

use kafka_protocol::messages::FetchRequest;

use super::{Limits, amend, respond};
use crate::api::{AnswerPeer, Call};
use crate::fetch::{self, Reader, Sighting};
use crate::network::{Hangup, Replies};
use crate::node::Node;
use crate::replication::{Feed, OpenFeed, Verdict, WakeFeed};
use crate::world::clock;

impl AnswerPeer for OpenFeed {
    async fn answer(self, call: &Call<'_>) -> Result<Verdict, Hangup> {
        let open = || call.node.replication.feeds.open(&self.from, &call.node.view().image);
        let feed = call.is_for_brokers().then(open).flatten();
        let is_accepted = feed.is_some();
        *call.peer.feed.lock() = feed.map(Box::new);
        Ok(Verdict { is_accepted })
    }
}

impl AnswerPeer for WakeFeed {
    async fn answer(self, call: &Call<'_>) -> Result<Verdict, Hangup> {
        let wake = || call.node.replication.feeds.wake(&self.from, &call.node.view().image);
        Ok(Verdict { is_accepted: call.is_for_brokers() && wake() })
    }
}

pub(super) fn take_feed(call: &Call<'_>) -> Option<Box<Feed>> {
    call.peer.feed.lock().take()
}

/// The session lasts as long as the connection, so its id and epoch have nothing to tell.
pub(super) async fn serve(
    request: FetchRequest,
    mut feed: Box<Feed>,
    call: &Call<'_>,
    replies: &mut Replies<'_>,
) -> Result<(), Hangup> {
    let limits = Limits::of(&request, &call.node.view());
    amend(&mut feed.session, request, call);
    let sightings = call.link.unless_closed(wait_for_news(&mut feed, call, &limits)).await??;
    let reads = fetch::read(call.node, sightings, limits.max_bytes, false).await;
    for (_, records) in reads.iter().filter(|(sighting, _)| sighting.is_throttled) {
        call.node.replication.leader_throttle.lock().spend(records.len());
    }
    let (response, records) = respond(feed.session.report(reads), false, call);
    *call.peer.feed.lock() = Some(feed);
    replies.push_fetch(call.to, &response, records)
}

async fn wait_for_news(feed: &mut Feed, call: &Call<'_>, limits: &Limits) -> Result<Vec<Sighting>, Hangup> {
    let (node, timer, mut is_woken) = (call.node, &call.peer.fetch_timer, false);
    loop {
        let (mut sightings, is_pressing) = survey(feed, node)?;
        let held_until = hold_back_throttled(&mut sightings, node);
        if is_woken || is_pressing || limits.are_met(&sightings, &feed.session) {
            return Ok(sightings);
        }
        drop(sightings);
        tokio::select! {
            biased;
            () = feed.session.changed() => {}
            () = feed.woken() => is_woken = true,
            () = timer.sleep_until(held_until.into_iter().chain([limits.deadline]).min()) => {}
        }
    }
}

/// Also tells whether a watermark has moved that the follower should hear of at once.
///
/// A new high watermark travels with the next records, which saves a round trip for each batch, unless consumers
/// are waiting for it at the follower.
fn survey(feed: &mut Feed, node: &Node) -> Result<(Vec<Sighting>, bool), Hangup> {
    let view = node.view();
    if !feed.is_current(&view.image) {
        return Err(Hangup::FeedReplaced);
    }
    let reader =
        Reader::Follower { follower: feed.follower, replication: &node.replication, now: clock::instant() };
    let sightings = feed.session.survey(&view, reader);
    let is_pressing = sightings.iter().any(|sighting| match (sighting.reported, sighting.watermarks) {
        (Some(old), Ok(new)) if view.settings.replication.reads_from_followers => old != new,
        (Some(old), Ok(new)) => old.start != new.start,
        _ => true,
    });
    Ok((sightings, is_pressing))
}

/// While the leader's rate is used up, leaves out the throttled records and tells until when.
fn hold_back_throttled(sightings: &mut [Sighting], node: &Node) -> Option<Instant> {
    let mut throttled = sightings.iter_mut().filter(|it| it.is_throttled && it.unread.is_some()).peekable();
    throttled.peek()?;
    let (rate, now) = (node.view().settings.replication.leader_bytes_per_second, clock::instant());
    let wait = node.replication.leader_throttle.lock().wait(rate, now)?;
    throttled.for_each(|sighting| sighting.unread = None);
    now.checked_add(wait)
}
