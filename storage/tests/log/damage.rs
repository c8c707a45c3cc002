//! Files that have changed or vanished behind the log's back.

use std::path::Path;
use std::time::Duration;

use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::disk::Disk;
use ottla_storage::{FlushDepth, LogConfig, Search};

use crate::fixture::*;

/// Positions in a batch.
const BASE_OFFSET: u64 = 7;
const LENGTH: u64 = 10;
const EPOCH: u64 = 15;
const MAGIC: u64 = 16;
const VALUE: u64 = 90;

fn stopped_with_records(count: i64) -> Node {
    let mut node = Node::with_records(count);
    node.stop();
    node
}

#[track_caller]
fn assert_damaged_at(node: &Node, offset: i64) {
    let place =
        format!("{:020}.log\" is damaged at position {}", offset / 10 * 10, offset % 10 * BATCH as i64);
    let error = node.read(offset, 2 * BATCH as usize).unwrap_err();
    assert!(error.is_damage() && error.to_string().contains(&place), "{error}");
    assert_reported(&place);
}

#[test]
fn a_read_names_damage_and_the_rest_is_served() {
    for offset in [12, 13, 14] {
        for (field, byte) in [(MAGIC, 9), (BASE_OFFSET, 1), (BASE_OFFSET, 17), (LENGTH, 1), (LENGTH, 99)] {
            let mut node = stopped_with_records(25);
            node.overwrite(&segment(10, "log"), (offset as u64 - 10) * BATCH + field, &[byte]);
            node.restart();

            assert_eq!(node.consume(offset + 1), range(offset + 1..25), "{offset} {field} {byte}");
            assert_damaged_at(&node, offset);
            assert_eq!(node.read(10, NO_LIMIT).unwrap(), range(10..offset));
        }
    }
}

#[test]
fn a_reader_who_goes_on_where_the_error_says_gets_past_a_damaged_batch_that_has_a_copy_after_it() {
    for is_found_by_recovery in [true, false] {
        let mut node = if is_found_by_recovery { synced_with_records(25) } else { stopped_with_records(25) };
        let original = node.content(&segment(10, "log"))[..BATCH as usize].to_vec();
        node.overwrite(&segment(10, "log"), VALUE, b"?");
        node.overwrite(&segment(10, "log"), BATCH + MAGIC, &[9]);
        node.overwrite(&segment(10, "log"), 2 * BATCH, &original);
        node.restart();

        let resume = node.read(10, 1).err().and_then(|error| error.resume_offset());
        assert!(resume.is_none_or(|offset| offset > Offset(10)), "{resume:?}");
        assert_eq!(node.consume(13), range(13..25));
    }
}

/// A consumer that gets only a part of its first batch asks again for ever.
#[test]
fn a_batch_whose_length_reaches_into_known_damage_is_an_error_and_not_served_in_part() {
    let mut node = stopped_with_records(25);
    node.overwrite(&segment(10, "log"), 3 * BATCH + MAGIC, &[9]);
    node.restart();
    assert_damaged_at(&node, 13);

    node.overwrite(&segment(10, "log"), 2 * BATCH + LENGTH, &[1]);

    assert!(node.read(12, NO_LIMIT).is_err_and(|error| error.is_damage()));
}

#[test]
fn damage_before_the_recovery_point_is_kept_when_the_whole_log_is_read() {
    for offset in [4, 9, 22, 24] {
        let mut node = Node::with_records(25);
        node.flush(FlushDepth::Everything);
        node.checkpoint();
        node.disk.remove_file(&path("ottla.state")).unwrap();
        node.overwrite(&segment(offset / 10 * 10, "log"), offset as u64 % 10 * BATCH + VALUE, b"?");
        node.restart();

        assert_damaged_at(&node, offset);
        assert_eq!(node.read(offset, NO_LIMIT).unwrap_err().resume_offset(), Some(Offset(offset + 1)));
        node.write(1);
        assert_eq!(node.consume(offset + 1), range(offset + 1..26));
    }
}

#[test]
fn after_a_clean_stop_damage_is_kept_even_with_no_record_of_the_recovery_point() {
    let mut node = stopped_with_records(25);
    node.disk.remove_file(&path("ottla.state")).unwrap();
    node.zero(&Path::new(DATA).join("recovery-point-offset-checkpoint"));
    node.overwrite(&segment(0, "log"), 4 * BATCH + VALUE, b"?");
    node.restart();

    assert_damaged_at(&node, 4);
    assert_eq!(node.consume(5), range(5..25));
}

#[test]
fn records_that_take_the_place_of_a_damaged_end_are_served() {
    let mut node = stopped_with_records(25);
    node.disk.remove_file(&path("ottla.state")).unwrap();
    node.zero(&Path::new(DATA).join("recovery-point-offset-checkpoint"));
    node.overwrite(&segment(20, "log"), 4 * BATCH + VALUE, b"?");
    node.restart();
    assert_reported("offsets from 24 on are still served");

    node.write(10);
    node.flush(FlushDepth::Everything);

    assert_eq!(node.consume(20), range(20..34));
}

#[test]
fn a_look_up_by_time_passes_over_damage() {
    let mut node = stopped_with_records(25);
    node.overwrite(&segment(10, "log"), 4 * BATCH + VALUE, b"?");
    node.restart();
    assert_eq!(node.search(Search::Time(Timestamp(140))), Some((15, 150)));
    assert_damaged_at(&node, 14);
}

#[test]
fn a_missing_segment_is_reported_and_skipped() {
    let mut node = stopped_with_records(25);
    node.disk.remove_file(&segment(10, "log")).unwrap();
    node.restart();

    assert_reported("00000000000000000010.log\" is missing: offsets 10 to 19 are lost");
    assert_eq!(node.consume(0), [range(0..10), range(20..25)].concat());
}

#[test]
fn synced_records_that_vanish_are_reported_and_their_offsets_not_reused() {
    let mut node = stopped_with_records(15);
    node.shorten(&segment(10, "log"), 2 * BATCH + 30);
    node.restart();

    assert_reported("ends at position 230, not 500");
    node.write(1);
    node.stop();
    node.restart();
    assert_eq!(node.consume(10), [10, 11, 15]);
}

#[test]
fn a_sealed_segment_that_is_too_short_is_never_served_beyond_its_end() {
    let mut node = stopped_with_records(15);
    node.shorten(&segment(0, "log"), 4 * BATCH);
    node.restart();
    assert_eq!(node.read(0, NO_LIMIT).unwrap(), range(0..4));
    assert!(node.read(4, NO_LIMIT).unwrap_err().is_damage());
}

#[test]
fn a_lost_zeroed_or_wrong_index_is_rebuilt() {
    let spoilers: [fn(&Node, &Path); 4] = [
        |node, file| node.disk.remove_file(file).unwrap(),
        |node, file| node.zero(file),
        |node, file| node.shorten(file, 5),
        |node, file| node.overwrite(file, 7, &[1]),
    ];
    let files = [10, 20].into_iter().flat_map(|base| ["index", "timeindex"].map(|kind| segment(base, kind)));
    for (file, spoil) in files.flat_map(|file| spoilers.map(|spoil| (file.clone(), spoil))) {
        let mut node = stopped_with_records(28);
        let original = node.content(&file);
        spoil(&node, &file);
        node.restart();

        assert_eq!(node.consume(14), range(14..28));
        assert_eq!(node.search(Search::Time(Timestamp(155))), Some((16, 160)));
        assert_reported("Rebuilding the indexes");
        node.stop();
        assert_eq!(node.content(&file), original, "{file:?}");
    }
}

#[test]
fn a_zeroed_time_index_does_not_mislead_retention() {
    let mut node = stopped_with_records(25);
    node.zero(&segment(0, "timeindex"));
    node.config = LogConfig { retention_age: Some(Duration::from_secs(1)), ..small() };
    node.restart();
    node.retain(Timestamp(1090));
    assert_eq!(node.log.start_offset(), Offset(0));
}

#[test]
fn a_damaged_snapshot_is_rebuilt_with_epochs_and_producers() {
    for spoiled in [&["ottla.state"][..], &["ottla.state", "ottla.state.previous"]] {
        let mut node = stopped_with_records(12);
        node.log.begin_epoch(LeaderEpoch(3));
        node.append(sequenced(1, 0, 0)).unwrap();
        node.stop();
        spoiled.iter().for_each(|file| node.overwrite(&path(file), 40, b"?"));
        node.restart();

        assert_reported("ottla.state\", which is damaged");
        assert_eq!(node.log.end_of_epoch(LeaderEpoch(0)), Some((LeaderEpoch(0), Offset(12))));
        assert!(node.append(sequenced(1, 0, 0)).unwrap().duplicate);
        node.stop();
        node.restart();
        assert!(!reports().contains("damaged"));
    }
}

#[test]
fn a_snapshot_whose_segments_overlap_is_damaged_whatever_its_checksum() {
    const FIRST_SEGMENTS_END: usize = 58;
    let mut node = stopped_with_records(25);
    let mut state = node.content(&path("ottla.state"));
    state[FIRST_SEGMENTS_END..][..8].copy_from_slice(&1000_i64.to_be_bytes());
    let (content, crc) = state.split_last_chunk_mut().unwrap();
    *crc = ottla_protocol::checksum::crc32c(content).to_be_bytes();
    node.overwrite(&path("ottla.state"), 0, &state);
    node.restart();

    assert_reported("ottla.state\", which is damaged");
    assert_eq!(node.consume(0), range(0..25));
}

#[test]
fn a_wrong_checkpoint_deletes_nothing() {
    let mut node = Node::with_records(25);
    node.log.advance_start(Offset(13));
    node.stop();
    let file = Path::new(DATA).join("log-start-offset-checkpoint");
    node.overwrite(
        &file,
        0,
        String::from_utf8(node.content(&file)).unwrap().replace(" 13\n", " 93\n").as_bytes(),
    );
    node.restart();

    assert_reported("log-start-offset-checkpoint\", which is damaged");
    assert_eq!((node.log.start_offset(), node.log.end_offset()), (Offset(13), Offset(25)));
}

#[test]
fn lost_epochs_and_partition_metadata_are_written_again() {
    let mut node = stopped_with_records(5);
    let files = [path("leader-epoch-checkpoint"), path("partition.metadata")];
    let originals = files.clone().map(|file| node.content(&file));
    files.iter().for_each(|file| node.disk.remove_file(file).unwrap());
    assert_eq!(node.dir.stored_logs().unwrap()[0].topic_id, Some(name(0).id.topic));

    node.restart();
    node.stop();
    assert_eq!(files.map(|file| node.content(&file)), originals);
}

fn synced_with_records(count: i64) -> Node {
    let mut node = Node::with_records(count);
    node.flush(FlushDepth::Records);
    node.checkpoint();
    node
}

#[test]
fn damage_in_synced_records_that_no_snapshot_covers_is_not_a_torn_tail() {
    let mut node = synced_with_records(25);
    node.overwrite(&segment(0, "log"), 2 * BATCH + VALUE, b"?");
    node.restart();

    assert_damaged_at(&node, 2);
    node.write(1);
    assert_eq!(node.consume(3), range(3..26));
}

#[test]
fn a_segment_that_is_restored_after_it_was_reported_missing_is_served_again() {
    for base in [0, 10, 20] {
        let mut node = stopped_with_records(25);
        let copy = node.content(&segment(base, "log"));
        node.disk.remove_file(&segment(base, "log")).unwrap();
        node.restart();
        node.write(1);
        node.stop();
        node.restore(&segment(base, "log"), &copy);

        for _ in 0..2 {
            node.restart();
            assert_eq!(node.consume(0), range(0..26), "{base}");
            node.stop();
        }
        assert_reported("is back");
    }
}

#[test]
fn a_segment_that_has_no_place_in_the_log_is_named() {
    let mut node = Node::with_records(35);
    let copy = node.content(&segment(0, "log"));
    node.log.advance_start(Offset(10));
    node.retain(NOW);
    node.stop();
    [0, 15].into_iter().for_each(|base| node.restore(&segment(base, "log"), &copy));
    node.restart();

    let reports = reports();
    assert!(reports.contains(&format!("Removing {:?}", segment(0, "log"))), "{reports}");
    assert!(reports.contains(&format!("Ignoring {:?}", segment(15, "log"))), "{reports}");
    assert_eq!(node.consume(10), range(10..35));
}

#[test]
fn any_wrong_bit_in_a_synced_batchs_offset_or_epoch_is_damage() {
    let bytes = (0..=BASE_OFFSET).chain(EPOCH - 3..=EPOCH);
    for (byte, bit) in bytes.flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
        for offset in [19, 22, 24] {
            let mut node = synced_with_records(25);
            let (file, position) = (segment(offset / 10 * 10, "log"), offset as u64 % 10 * BATCH + byte);
            node.overwrite(&file, position, &[node.content(&file)[position as usize] ^ 1 << bit]);
            node.restart();

            assert_damaged_at(&node, offset);
            assert_eq!((node.log.end_offset(), node.log.latest_epoch()), (Offset(25), Some(LeaderEpoch(0))));
            assert_eq!(node.consume(offset + 1), range(offset + 1..25));
        }
    }
}

#[test]
fn an_unsynced_last_batch_is_cut_if_its_offset_leaps_or_its_epoch_falls_or_soars() {
    for (field, byte) in [(BASE_OFFSET - 3, 64), (BASE_OFFSET, 5), (EPOCH - 2, 1), (EPOCH, 1)] {
        let mut node = Node::new(small());
        node.log.begin_epoch(LeaderEpoch(3));
        node.write(5);
        node.overwrite(&segment(0, "log"), 4 * BATCH + field, &[byte]);
        node.restart();

        assert_reported("Cutting 100 torn bytes");
        assert_eq!((node.log.end_offset(), node.log.latest_epoch()), (Offset(4), Some(LeaderEpoch(3))));
    }
}
