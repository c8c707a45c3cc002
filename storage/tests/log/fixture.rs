//! A node with one log on a fake disk, and batches to put in it.

use std::cell::RefCell;
use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use ottla_protocol::batch::{BatchBuilder, CheckedBatch, batches};
use ottla_protocol::{LeaderEpoch, Offset, PartitionId, ProducerId, Timestamp, TopicId};
use ottla_storage::disk::{Disk, FakeDisk};
use ottla_storage::{
    AppendError, Appended, FileCache, FileSlice, FlushDepth, Log, LogConfig, LogDir, LogName, Search,
    StorageError,
};
use uuid::Uuid;

pub(crate) const DATA: &str = "/data";
pub(crate) const NOW: Timestamp = Timestamp(1_000_000);
/// The size of a batch from [`record_at`].
pub(crate) const BATCH: u64 = 100;
pub(crate) const NO_LIMIT: usize = usize::MAX;

pub(crate) fn name(index: i32) -> LogName {
    LogName { topic: "orders".into(), id: PartitionId { topic: TopicId(Uuid::from_u128(7)), index } }
}

/// Ten batches a segment, and an index entry for every third.
pub(crate) fn small() -> LogConfig {
    LogConfig {
        segment_bytes: 10 * BATCH,
        index_interval_bytes: 250,
        retention_age: None,
        ..LogConfig::default()
    }
}

pub(crate) fn fill(mut builder: BatchBuilder, timestamps: &[i64]) -> CheckedBatch {
    timestamps.iter().for_each(|&timestamp| builder.push(Timestamp(timestamp), None, Some(&[b'x'; 32])));
    builder.finish()
}

pub(crate) fn record_at(timestamp: i64) -> CheckedBatch {
    fill(BatchBuilder::new(), &[timestamp])
}

pub(crate) fn sequenced(id: i64, epoch: i16, sequence: i32) -> CheckedBatch {
    fill(BatchBuilder::new().producer(ProducerId(id), epoch, sequence), &[NOW.0])
}

/// As a leader would send it.
pub(crate) fn stamped(mut batch: CheckedBatch, offset: i64, epoch: i32) -> Vec<u8> {
    batch.stamp(Offset(offset), LeaderEpoch(epoch));
    batch.to_bytes().to_vec()
}

pub(crate) fn bytes_of(slice: &FileSlice) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; slice.len];
    slice.file.read_exact_at(&mut bytes, slice.position).map(|()| bytes)
}

pub(crate) fn base_offsets(slice: &FileSlice) -> Vec<i64> {
    batches(&bytes_of(slice).unwrap()).map(|batch| batch.unwrap().header().base_offset.0).collect()
}

pub(crate) fn range(offsets: std::ops::Range<i64>) -> Vec<i64> {
    offsets.collect()
}

pub(crate) fn flush(log: &mut Log, depth: FlushDepth) -> Result<(), StorageError> {
    if let Some(flush) = log.begin_flush(depth) {
        let done = flush.run()?;
        log.finish_flush(done);
    }
    Ok(())
}

pub(crate) fn formatted_disk(seed: u64) -> FakeDisk {
    let disk = FakeDisk::new(seed);
    disk.create_dir(Path::new(DATA)).unwrap();
    disk.write_back();
    disk
}

pub(crate) fn open_dir(
    disk: &FakeDisk,
    max_open_files: usize,
) -> Result<(Arc<FileCache>, LogDir), StorageError> {
    let files = FileCache::new(Arc::new(disk.clone()), max_open_files, 4);
    Ok((Arc::clone(&files), LogDir::open(files, Path::new(DATA))?))
}

/// As the broker does at a start.
pub(crate) fn open_or_create(dir: &LogDir, config: LogConfig, now: Timestamp) -> Result<Log, StorageError> {
    if dir.stored_logs()?.iter().any(|stored| stored.index == 0) {
        dir.open_log(&name(0), config, now)
    } else {
        dir.create_log(&name(0), config, now)
    }
}

pub(crate) struct Node {
    pub disk: FakeDisk,
    pub dir: LogDir,
    pub log: Log,
    pub config: LogConfig,
}

impl Node {
    pub(crate) fn new(config: LogConfig) -> Self {
        Self::on(formatted_disk(1), config)
    }

    pub(crate) fn on(disk: FakeDisk, config: LogConfig) -> Self {
        capture_reports();
        let (_, dir) = open_dir(&disk, 100).unwrap();
        let log = open_or_create(&dir, config, NOW).unwrap();
        Self { disk, dir, log, config }
    }

    /// A log of small segments, in which each record's timestamp is ten times its offset.
    pub(crate) fn with_records(count: i64) -> Self {
        let mut node = Self::new(small());
        node.write(count);
        node
    }

    pub(crate) fn write(&mut self, count: i64) {
        for _ in 0..count {
            self.append(record_at(self.log.end_offset().0 * 10)).unwrap();
        }
    }

    pub(crate) fn append(&mut self, mut batch: CheckedBatch) -> Result<Appended, AppendError> {
        self.log.append(&mut batch, self.log.latest_epoch().unwrap_or_default(), NOW)
    }

    pub(crate) fn flush(&mut self, depth: FlushDepth) {
        flush(&mut self.log, depth).unwrap();
    }

    pub(crate) fn checkpoint(&self) {
        self.dir.write_checkpoints(&[self.log.checkpoint(self.log.end_offset())]).unwrap();
    }

    pub(crate) fn retain(&mut self, now: Timestamp) {
        if let Some(removal) = self.log.apply_retention(self.log.end_offset(), now).unwrap() {
            removal.run().unwrap();
        }
    }

    pub(crate) fn configure(&mut self, config: LogConfig) {
        self.config = config;
        self.log.set_config(config);
    }

    pub(crate) fn stop(&mut self) {
        self.flush(FlushDepth::Everything);
        self.checkpoint();
        self.dir.mark_clean_shutdown(7).unwrap();
    }

    /// Starts again, as after `kill -9` unless the node was stopped.
    pub(crate) fn restart(&mut self) {
        self.disk.kill();
        *self = Self::on(self.disk.clone(), self.config);
    }

    pub(crate) fn cut_power(&mut self) {
        self.disk.power_cut();
        self.restart();
    }

    /// The base offsets of the batches that one read returns.
    pub(crate) fn read(&self, from: i64, max_bytes: usize) -> Result<Vec<i64>, StorageError> {
        let plan = self.log.plan_read(Offset(from), self.log.end_offset()).unwrap();
        plan.map_or(Ok(Vec::new()), |plan| Ok(base_offsets(&plan.resolve(max_bytes, true)?)))
    }

    /// What a consumer gets from an offset on, where every batch has one record.
    pub(crate) fn consume(&self, mut from: i64) -> Vec<i64> {
        let mut offsets = Vec::new();
        while let read @ [.., last] = &self.read(from, NO_LIMIT).unwrap()[..] {
            offsets.extend(read);
            from = last + 1;
        }
        offsets
    }

    pub(crate) fn search(&self, target: Search) -> Option<(i64, i64)> {
        let found = self.log.plan_search(target, self.log.end_offset()).run(NO_LIMIT).unwrap();
        found.map(|(offset, timestamp, _)| (offset.0, timestamp.0))
    }

    pub(crate) fn files(&self) -> Vec<String> {
        self.disk.list(&path("")).unwrap().into_iter().map(|entry| entry.name).collect()
    }

    pub(crate) fn segments(&self) -> Vec<i64> {
        self.files().iter().filter_map(|file| file.strip_suffix(".log")?.parse().ok()).collect()
    }

    pub(crate) fn content(&self, file: &Path) -> Vec<u8> {
        self.disk.read(file).unwrap()
    }

    pub(crate) fn overwrite(&self, file: &Path, position: u64, bytes: &[u8]) {
        self.disk.open(file).unwrap().write_all_at(&[IoSlice::new(bytes)], position).unwrap();
    }

    pub(crate) fn restore(&self, file: &Path, bytes: &[u8]) {
        self.disk.create(file).unwrap();
        self.overwrite(file, 0, bytes);
    }

    pub(crate) fn zero(&self, file: &Path) {
        self.overwrite(file, 0, &vec![0; self.content(file).len()]);
    }

    pub(crate) fn shorten(&self, file: &Path, len: u64) {
        self.disk.open(file).unwrap().truncate(len).unwrap();
    }
}

pub(crate) fn path(file: &str) -> PathBuf {
    Path::new(DATA).join("orders-0").join(file)
}

pub(crate) fn segment(base: i64, extension: &str) -> PathBuf {
    path(&format!("{base:020}.{extension}"))
}

thread_local! {
    static REPORTS: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

struct ReportWriter;

impl io::Write for ReportWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        REPORTS.with_borrow_mut(|reports| reports.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn capture_reports() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| tracing_subscriber::fmt().without_time().with_writer(|| ReportWriter).init());
}

/// What this test has logged since it last asked.
pub(crate) fn reports() -> String {
    String::from_utf8(REPORTS.take()).unwrap()
}

#[track_caller]
pub(crate) fn assert_reported(words: &str) {
    let reports = reports();
    assert!(reports.contains(words), "{words:?} is not in {reports:?}");
}
