//! The files, byte for byte, on the real disk.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use ottla_protocol::batch::BatchBuilder;
use ottla_protocol::{LeaderEpoch, Offset, Timestamp};
use ottla_storage::disk::{Disk, OsDisk};
use ottla_storage::{FileCache, Flush, FlushDepth, LogConfig, LogDir, Search};

use crate::fixture::*;

#[test]
fn a_partitions_files_are_kafkas() {
    let data = tempfile::tempdir().unwrap();
    let open_dir = || LogDir::open(FileCache::new(Arc::new(OsDisk), 10, 10), data.path()).unwrap();
    let mut log = open_dir().create_log(&name(0), small(), NOW).unwrap();
    let timestamps = [10, 20, 50, 30, 40, 40, 40, 60, 80, 70, 90];
    for (offset, timestamp) in (0..).zip(timestamps) {
        log.append(&mut record_at(timestamp), LeaderEpoch(offset / 8 * 3), NOW).unwrap();
    }
    Flush::run_all(log.begin_flush(FlushDepth::Everything).into_iter().collect()).remove(0).unwrap();

    let file = |name: &str| OsDisk.read(&data.path().join("orders-0").join(name)).unwrap();
    let offset_entries = [3u32, 300, 6, 600, 9, 900].map(u32::to_be_bytes).concat();
    let time_entries = [0u32, 50, 2, 0, 80, 8].map(u32::to_be_bytes).concat();
    assert_eq!(file("00000000000000000000.index"), offset_entries);
    assert_eq!(file("00000000000000000000.timeindex"), time_entries);
    assert_eq!(file("00000000000000000010.log"), stamped(record_at(90), 10, 3));
    assert_eq!([file("00000000000000000010.index"), file("00000000000000000010.timeindex")], [b"", b""]);
    assert_eq!(file("leader-epoch-checkpoint"), b"0\n2\n0 0\n3 8\n");
    assert_eq!(file("partition.metadata"), b"version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAABw");

    let log = open_dir().open_log(&name(0), small(), NOW).unwrap();
    let found = log.plan_search(Search::Time(Timestamp(55)), Offset(11)).run(NO_LIMIT).unwrap();
    assert_eq!(found, Some((Offset(7), Timestamp(60), LeaderEpoch(0))));
}

#[test]
#[allow(clippy::disallowed_methods, reason = "the seam does not tell how many blocks a file takes")]
fn blocks_that_are_set_aside_add_nothing_to_a_segments_size_and_go_when_it_is_sealed() {
    let data = tempfile::tempdir().unwrap();
    let dir = LogDir::open(FileCache::new(Arc::new(OsDisk), 10, 10), data.path()).unwrap();
    let config = LogConfig { segment_bytes: 1 << 30, segment_age: Duration::from_secs(1), ..small() };
    let mut log = dir.create_log(&name(0), config, NOW).unwrap();
    let large = fill(BatchBuilder::new(), &[0; 10_000]);
    let segment = || std::fs::metadata(data.path().join("orders-0/00000000000000000000.log")).unwrap();
    let (size, taken) = (|| segment().len(), || segment().blocks() * 512);

    while log.size_bytes() < 4 << 20 {
        log.append(&mut large.clone(), LeaderEpoch(0), NOW).unwrap();
        assert_eq!(size(), log.size_bytes());
    }
    assert!(log.append(&mut record_at(2000), LeaderEpoch(0), NOW).unwrap().rolled);

    assert_eq!(size() + BATCH, log.size_bytes());
    assert!(taken() < size() + (1 << 20), "{} bytes for {}", taken(), size());
}
