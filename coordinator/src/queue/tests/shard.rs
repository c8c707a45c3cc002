//! Who may store a window, and what a load finds.

use ottla_cluster::image::Image;
use ottla_protocol::{LeaderEpoch, Now, PartitionId, Timestamp};

use super::*;
use crate::StateRecord;

struct Keeper {
    shard: QueueShard,
    image: Image,
    log: Vec<StateRecord>,
}

impl Keeper {
    fn new() -> Self {
        let image = Image::default().with_topic("orders", 2).with_topic("refunds", 1);
        Self { shard: QueueShard::default(), image, log: Vec::new() }
    }

    fn entry(&self, topic: &str, lease: u64, leader_epoch: i32) -> Entry {
        let id = PartitionId { topic: self.image.topic(topic).unwrap().id, index: 0 };
        Entry { lease, leader_epoch, ..Entry::of(id) }
    }

    fn step<T>(&mut self, act: impl FnOnce(&mut QueueShard, &mut QueueStep) -> T) -> T {
        let now = Now { instant: some_instant(), wall: Timestamp(0) };
        let mut step = QueueStep::new(now, &self.image, &(), 1 << 20);
        let outcome = act(&mut self.shard, &mut step);
        self.log.extend(step.batches.concat());
        outcome
    }

    /// The start of each window that the action tells of. Every action is taken by a shard that was just loaded.
    fn act(&mut self, action: Action, entries: &[Entry]) -> Vec<Option<i64>> {
        self.shard = QueueShard::default();
        self.log.iter().for_each(|record| self.shard.replay(&record.key, record.value.as_deref()).unwrap());
        let told = self.step(|shard, step| shard.act(step, "jobs", action, entries.to_vec())).unwrap();
        told.into_iter().map(|entry| entry.window.map(|window| window.start)).collect()
    }
}

fn at(entry: &Entry, revision: u64, start: i64) -> [Entry; 1] {
    let window = Some(Window::starting_at(Offset(start)).store(LeaderEpoch(entry.leader_epoch)));
    [Entry { revision, window, ..entry.clone() }]
}

#[test]
fn only_the_latest_leader_saves() {
    let mut keeper = Keeper::new();
    let (old, new) = ([keeper.entry("orders", 7, 1)], [keeper.entry("orders", 8, 2)]);
    assert_eq!(keeper.act(Action::Open, &old), [None]);
    assert_eq!(keeper.act(Action::Save, &at(&old[0], 1, 10)), [Some(10)]);

    assert_eq!(keeper.act(Action::Open, &new), [Some(10)]);

    assert_eq!(keeper.act(Action::Save, &at(&old[0], 2, 20)), []);
    assert_eq!(keeper.act(Action::Open, &old), []);
    assert_eq!(keeper.act(Action::Save, &at(&new[0], 1, 11)), [Some(11)]);
}

#[test]
fn a_late_or_repeated_save_writes_nothing() {
    let mut keeper = Keeper::new();
    let leader = [keeper.entry("orders", 7, 1)];
    keeper.act(Action::Open, &leader);
    keeper.act(Action::Save, &at(&leader[0], 2, 20));
    let written = keeper.log.len();

    assert_eq!(keeper.act(Action::Save, &at(&leader[0], 1, 10)), [Some(20)]);
    assert_eq!(keeper.act(Action::Save, &at(&leader[0], 2, 20)), [Some(20)]);
    assert_eq!(keeper.log.len(), written);
}

#[test]
fn a_reset_or_a_deletion_ends_the_lease() {
    for (action, left) in
        [(Action::Reset, &[Some(3)][..]), (Action::DeleteTopics, &[]), (Action::DeleteGroup, &[])]
    {
        let mut keeper = Keeper::new();
        let leader = [keeper.entry("orders", 7, 1)];
        keeper.act(Action::Open, &leader);

        keeper.act(action, &at(&keeper.entry("orders", 0, 0), 0, 3));

        assert_eq!(keeper.act(Action::Save, &at(&leader[0], 1, 10)), []);
        assert_eq!(keeper.act(Action::Describe, &[]), left);
    }
}

#[test]
fn a_window_goes_with_its_topic_and_no_other() {
    let mut keeper = Keeper::new();
    let (orders, refunds) =
        (at(&keeper.entry("orders", 0, 0), 0, 1), at(&keeper.entry("refunds", 0, 0), 0, 2));
    keeper.act(Action::Reset, &[orders, refunds.clone()].concat());

    keeper.image = Image::default().with_topic("orders", 2);
    keeper.step(QueueShard::on_topics_deleted);

    assert_eq!(keeper.act(Action::Reset, &refunds), []);
    assert_eq!(keeper.act(Action::Describe, &[]), [Some(1)]);
}

#[test]
fn a_stage_of_a_later_release_is_refused_rather_than_delivered_again() {
    // A window (6) with a run (4) of one record (1) at stage (2) nine.
    let value = [6 << 3 | 2, 6, 4 << 3 | 2, 4, 1 << 3, 1, 2 << 3, 9];

    assert_eq!(QueueShard::default().replay(&[], Some(&value)), Err(crate::RecordError::UnknownType(9)));
}
