//! Asks other controllers for committed metadata, whenever Raft does not bring it.

use std::time::Duration;

use super::links::Line;
use crate::node::Node;
use crate::world::clock;

/// How long a leader with nothing new holds back its answer. A longer silence shows that it hangs.
pub(crate) const MAX_PULL_WAIT: Duration = Duration::from_millis(500);
/// Between controllers that are down, or know no leader.
const PAUSE: Duration = Duration::from_millis(50);
/// A snapshot is encoded whole before its first byte leaves.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(60);

/// Ends only when the quorum has.
pub(super) async fn pull(node: &Node) -> Option<()> {
    let (controller, mut line) = (&node.controller, Line::new(&node.security.to_controllers));
    loop {
        if !controller.bearings.get().needs_pull {
            line = Line::new(&node.security.to_controllers);
            controller.bearings.until(|bearings| bearings.needs_pull).await;
        }
        let mut goes_on = false;
        if let Some((source, pull)) = controller.with(|quorum, _| quorum.next_pull()).await? {
            let usual = MAX_PULL_WAIT + node.settings.election_timeout;
            let answer =
                line.call(&source, &pull, if pull.takes_snapshot { SNAPSHOT_PATIENCE } else { usual }).await;
            goes_on = controller.with(|quorum, _| quorum.take_pulled(source, answer)).await?;
        }
        if !goes_on {
            clock::sleep(PAUSE).await;
        }
    }
}
