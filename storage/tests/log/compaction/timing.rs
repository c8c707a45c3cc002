//! When a cleaning is due, and how far it may go.

use super::*;

fn with(compaction: CompactionConfig) -> Node {
    Node::new(LogConfig { compaction: Some(compaction), ..compacted() })
}

#[test]
fn a_log_is_due_when_its_dirty_share_passes_the_ratio() {
    let mut node = with(CompactionConfig { min_dirty_ratio: 0.5, ..EAGER });
    node.put("a=1 b=1 c=1");
    assert!(!node.is_due(NOW), "the active segment does not count");
    node.seal();
    assert_eq!(node.log.cleaning_due(Offset(3), NOW), Some(1.0));
    node.clean(NOW);
    node.stop();
    node.restart();

    node.put("a=2 a=3 a=4");
    node.seal();
    assert!(!node.is_due(NOW));
    node.put("a=5");
    node.seal();
    assert!(node.is_due(NOW));
}

#[test]
fn only_what_is_committed_and_synced_is_cleaned() {
    let mut node = Node::new(compacted());
    (0..20).for_each(|_| node.put("a=1"));
    assert!(!node.is_due(NOW));

    node.flush(FlushDepth::Records);

    assert!(node.log.plan_cleaning(Offset(13), NOW, LIMITS).is_none());
    assert!(node.is_due(NOW));
}

#[test]
fn a_segment_waits_until_its_newest_record_is_as_old_as_the_least_lag() {
    let mut node = with(CompactionConfig { min_lag: DAY, ..EAGER });
    node.put("a=1 a=2");
    node.seal();
    node.put("a=3");

    assert!(!node.is_due(Timestamp(0) + DAY));
    node.clean(Timestamp(1) + DAY);

    assert_eq!(node.table(), "1:a=2 2:a=3");
}

#[test]
fn the_greatest_lag_seals_an_idle_segment_and_overrides_the_ratio() {
    let mut node = with(CompactionConfig { max_lag: Some(DAY), min_dirty_ratio: 1.0, ..EAGER });
    node.put("a=1 a=2");

    assert!(!node.log.roll_if_overdue(Timestamp(0) + DAY).unwrap());
    assert!(node.log.roll_if_overdue(Timestamp(1) + DAY).unwrap());
    node.flush(FlushDepth::Records);

    assert!(!node.is_due(Timestamp(0) + DAY) && node.is_due(Timestamp(1) + DAY));
    node.clean(Timestamp(1) + DAY);
    assert!(!node.is_due(NOW + 9 * DAY) && !node.log.roll_if_overdue(NOW + 9 * DAY).unwrap());
}
