//! A leader's changes to the in-sync set, and the minimum that they are measured by.

use insta::assert_snapshot;

use super::settings::{BROKER, SET, TOPIC, change};
use super::story::Story;
use crate::commands::{ChangeInSync, InSyncChange, Stage};
use crate::fixture::{create, topic};

fn story() -> Story {
    Story::new(&[]).with_brokers(4).with_partition(&[1, 2, 3], 2)
}

fn edited(mut proposal: ChangeInSync, edit: impl FnOnce(&mut InSyncChange)) -> ChangeInSync {
    edit(&mut proposal.changes[0]);
    proposal
}

#[test]
fn only_a_replica_that_leaves_below_the_minimum_stays_eligible() {
    let mut story = story();
    story.ask("3 lags", story.proposal(&[1, 2]));
    story.ask("2 lags", story.proposal(&[1]));
    story.ask("3 catches up", story.proposal(&[1, 3]));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_proposal_counts_only_from_the_current_leader_on_the_current_state() {
    let mut story = story();
    let (first, rival) = (story.proposal(&[1, 2]), story.proposal(&[1, 3]));
    story.ask("from an earlier process", ChangeInSync { broker_epoch: 1, ..first.clone() });
    story.ask("from a follower", ChangeInSync { broker: 2, broker_epoch: story.epoch(2), ..first.clone() });
    story.ask("without the leader", story.proposal(&[2, 3]));
    story.ask("with a broker that has no replica", story.proposal(&[1, 4]));
    story.ask("with a replica twice", story.proposal(&[1, 2, 2]));
    story.ask("for no partition", edited(first.clone(), |change| change.index = 1));
    story.ask("for no topic", edited(first.clone(), |change| change.topic = Default::default()));
    story.ask(
        "on a state that this controller has not seen",
        edited(first.clone(), |it| it.partition_epoch += 1),
    );
    story.ask("a good one", first.clone());
    story.ask("the same again", first);
    story.ask("another on the old state", rival);
    let late = story.proposal(&[1]);
    story.ask("the leader hands over", story.heartbeat(1, Stage::HandingOver));
    story.ask("from the old leader", late);
    assert_snapshot!(story.transcript);
}

#[test]
fn a_replica_joins_only_as_the_running_process_that_caught_up() {
    let mut story = story();
    story.wait(9, &[1, 2, 4]);
    let while_fenced = story.proposal(&[1, 2, 3]);
    story.ask("add 3, which is fenced", while_fenced.clone());
    story.ask("3 is heard from", story.heartbeat(3, Stage::Serving));
    story.ask("a delayed copy of the refused proposal", while_fenced);
    story.ask("3 begins to stop", story.heartbeat(3, Stage::HandingOver));
    story.ask("add 3", story.proposal(&[1, 2, 3]));
    story.stop(3);
    let before_restart = story.proposal(&[1, 2, 3]);
    story.start("3 restarts", story.after_crash(3));
    story.ask("add the process that is gone", before_restart);
    story.ask("add the new one", story.proposal(&[1, 2, 3]));
    assert_snapshot!(story.transcript);
}

#[test]
fn a_new_minimum_voids_proposals_and_a_lower_one_ends_eligibility() {
    let mut story = story();
    let minimum = |kind, name, count| change(kind, name, &[(SET, "min.insync.replicas", Some(count))]);
    let under_the_old = story.proposal(&[1, 2]);
    story.ask("raise it", minimum(TOPIC, "t", "3"));
    story.ask("a proposal made under the old one", under_the_old);
    story.ask("3 lags", story.proposal(&[1, 2]));
    story.ask("lower it", minimum(TOPIC, "t", "2"));
    story.ask("set it for one broker", minimum(BROKER, "1", "2"));
    assert_snapshot!(story.transcript);
}

#[test]
fn the_minimum_comes_from_the_topic_or_the_cluster_or_the_controllers_file_and_fits_the_replicas() {
    let mut story = Story::new(&[("min.insync.replicas", "2")]).with_brokers(4);
    story.wait(1, &[]);
    story.quietly(create([topic("t", 1, 3)]));
    let minimum = |story: &Story| story.image.min_in_sync(story.image.topic("t").unwrap(), story.partition());
    assert_eq!(minimum(&story), 2);

    story.quietly(change(BROKER, "", &[(SET, "min.insync.replicas", Some("1"))]));
    assert_eq!(minimum(&story), 1);

    story.quietly(change(TOPIC, "t", &[(SET, "min.insync.replicas", Some("5"))]));
    assert_eq!(minimum(&story), 3);
}
