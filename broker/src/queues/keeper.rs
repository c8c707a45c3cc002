//! The task that saves a group's windows and times its locks.
//!
//! One save is on its way at a time, and the next carries all that changed meanwhile, in any partition.

use std::collections::BTreeSet;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_coordinator::queue::{Action, Entry};

use super::group::Group;
use super::queue::Queue;
use super::state::{MAX_ENTRIES_AT_ONCE, act};
use super::{RETRY_PAUSE, dead_letters};
use crate::node::Node;
use crate::world::clock::{self, Timer};

/// Ends once the group has no session on this node, and nothing left to do.
pub(super) async fn keep(node: Arc<Node>, group: Arc<Group>) {
    tokio::select! {
        biased;
        () = work(&node, &group) => {}
        () = node.stopping() => {}
    }
    group.queues().iter().for_each(|queue| group.remove(queue));
}

async fn work(node: &Arc<Node>, group: &Arc<Group>) {
    let timer = Timer::default();
    loop {
        expire_locks(node, group);
        for queues in group.take_unsaved().chunks(MAX_ENTRIES_AT_ONCE) {
            if save(node, group, queues).await.is_err() {
                group.save_soon(queues.iter().map(|queue| queue.partition.name.id));
                clock::sleep(RETRY_PAUSE).await;
            }
        }
        if node.share_sessions.retire(group) {
            return;
        }
        tokio::select! {
            biased;
            () = group.disturbed.notified() => {}
            () = timer.sleep_until(group.alarm()) => {}
        }
    }
}

fn expire_locks(node: &Node, group: &Group) {
    let now = clock::instant();
    if group.has_alarm_rung(now) {
        let rules = group.rules(node);
        for queue in only_live(group, &group.queues()) {
            group.change(&queue, &rules, |window| window.expire(now, &rules));
        }
    }
}

async fn save(node: &Arc<Node>, group: &Arc<Group>, queues: &[Arc<Queue>]) -> Result<(), ResponseError> {
    let queues = only_live(group, queues);
    if queues.is_empty() {
        return Ok(());
    }
    let entries: Vec<_> = queues.iter().map(|queue| queue.to_entry()).collect();
    let revisions: Vec<_> = entries.iter().map(|entry| entry.revision).collect();
    let saved: BTreeSet<_> =
        act(node, &group.id, Action::Save, entries).await?.iter().map(Entry::id).collect();
    for (queue, revision) in queues.into_iter().zip(revisions) {
        if !saved.contains(&queue.partition.name.id) {
            group.remove(&queue);
            continue;
        }
        queue.note_saved(revision);
        if queue.begin_mailing() {
            tokio::spawn(dead_letters::mail(node.clone(), group.clone(), queue));
        }
    }
    Ok(())
}

/// Removes the others from the group.
fn only_live(group: &Group, queues: &[Arc<Queue>]) -> Vec<Arc<Queue>> {
    let (live, deposed): (Vec<_>, _) = queues.iter().cloned().partition(|queue| queue.is_live());
    deposed.iter().for_each(|queue| group.remove(queue));
    live
}
