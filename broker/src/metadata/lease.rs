//! Whether the node can trust its view of what it leads. One that was paused or cut off may have been replaced.

use std::time::Instant;

use parking_lot::Mutex;

use crate::node::Node;
use crate::world::clock;

/// A controller that has been replaced answers heartbeats for up to this many election time-outs before it finds out.
const DELUDED_TIMEOUTS: u32 = 2;

#[derive(Default)]
pub(crate) struct Lease(Mutex<Option<Grant>>);

/// By the last heartbeat that was answered.
#[derive(Clone, Copy)]
struct Grant {
    sent: Instant,
    /// The controller's image at that time.
    image_index: u64,
    /// Put off after a silence that was long enough for a fencing.
    holds_from: Instant,
}

impl Lease {
    pub(super) fn renew(&self, node: &Node, sent: Instant, image_index: u64) {
        let (mut grant, now) = (self.0.lock(), clock::instant());
        let holds_from = match *grant {
            None => sent,
            Some(last) if now < last.sent + node.view().settings.session_timeout => last.holds_from,
            Some(_) => now + node.settings.election_timeout * DELUDED_TIMEOUTS,
        };
        *grant = Some(Grant { sent, image_index, holds_from });
    }

    /// It ends before the session does, since the controller that answered may have just lost its majority.
    pub(crate) async fn holds(&self, node: &Node) -> bool {
        let Some(Grant { sent, image_index, holds_from }) = *self.0.lock() else { return false };
        let session = node.view().settings.session_timeout;
        let ends = sent + session - node.settings.election_timeout.min(session / 2);
        let shown = node.view_where(|view| view.image.index() >= image_index);
        (holds_from..ends).contains(&clock::instant()) && clock::before(ends, shown).await.is_some()
    }
}
