//! A log's recovery, on the fake disk. The input is a byte that says whether checksums are made right, and then a
//! part for each file: a line with its name, and its content.
//!
//! Whatever the files hold, the log opens. It serves batches in order and within its ends, a second recovery moves
//! neither end, and a record that is then synced survives a power cut.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ottla_protocol::batch::{BatchBuilder, BatchHeader, CheckedBatch, HEADER_LEN, Outcome, batches};
use ottla_protocol::{LeaderEpoch, Offset, PartitionId, ProducerId, Timestamp, TopicId};
use ottla_storage::disk::{Disk, FakeDisk, replace_file};
use ottla_storage::{FileCache, FlushDepth, Log, LogConfig, LogDir, LogName, Search, StorageError};
use uuid::Uuid;

use super::batch;
use crate::{Target, input};

pub(crate) const TARGET: Target = Target { name: "segments", seeds, check };

const DATA: &str = "/data";
const FOLDER: &str = "/data/orders-0";
/// Before the name of a file that lies beside the log's folder.
const ABOVE: &str = "../";
/// Well within what a file system allows.
const MAX_NAME_LEN: usize = 200;
const NOW: Timestamp = Timestamp(1_000_000);

fn check(input: &[u8]) {
    let Some((&seals, files)) = input.split_first() else { return };
    let disk = empty_disk(FOLDER);
    for (path, content) in input::parts(files).filter_map(|part| file(part, seals % 2 == 1)) {
        replace_file(&disk, &path, &content).unwrap();
    }
    let mut first = match Node::open(&disk) {
        Ok(node) => node,
        Err(error) => return assert!(error.is_damage(), "{error}"),
    };
    let ends = first.ends();
    assert!(Offset(0) <= ends.0 && ends.0 <= ends.1, "{ends:?}");
    let is_sound = first.read_all() && first.log.first_damage().is_none();
    first.stop();
    // Where a first segment is missing, the start goes back to make room for a restored copy.
    let lasting = (first.log.rightful_start(), ends.1);

    disk.kill();
    let mut second = Node::open(&disk).unwrap();
    assert_eq!((second.log.rightful_start(), second.log.end_offset()), lasting);
    let ends = second.ends();
    let mut added = batch::sample(BatchBuilder::new(), NOW);
    let epoch = second.log.latest_epoch().unwrap_or_default();
    if second.log.append(&mut added, epoch, NOW).is_err() {
        return assert_eq!(second.ends(), ends);
    }
    second.flush();

    disk.power_cut();
    let third = Node::open(&disk).unwrap();
    assert_eq!(third.log.end_offset(), added.header().next_offset());
    let stored =
        disk.list(Path::new(FOLDER)).unwrap().into_iter().filter(|entry| entry.name.ends_with(".log"));
    let mut contents = stored.map(|entry| disk.read(&Path::new(FOLDER).join(entry.name)).unwrap_or_default());
    assert!(contents.any(|content| content.ends_with(&added.to_bytes())));
    // A start takes the snapshot's word for older bytes, among which a stray header may reach over the new batch.
    if is_sound {
        assert_eq!(third.read(ends.1).unwrap(), added.to_bytes());
    }
}

fn empty_disk(folder: &str) -> FakeDisk {
    let disk = FakeDisk::new(0);
    disk.create_dir_all(Path::new(folder)).unwrap();
    disk.write_back();
    disk
}

fn file(part: &[u8], is_sealed: bool) -> Option<(PathBuf, Vec<u8>)> {
    let line_len = part.iter().position(|&byte| byte == b'\n')?;
    let (name, mut content) = (str::from_utf8(&part[..line_len]).ok()?, part[line_len + 1..].to_vec());
    let (folder, name) = name.strip_prefix(ABOVE).map_or((FOLDER, name), |name| (DATA, name));
    let path = Path::new(folder).join(name);
    if path.file_name()? != name || name.len() > MAX_NAME_LEN || path == Path::new(FOLDER) {
        return None;
    }
    if is_sealed && name.ends_with(".log") {
        seal_batches(&mut content);
    } else if let Some((state, crc)) = content.split_last_chunk_mut()
        && is_sealed
        && name.starts_with("ottla.")
    {
        *crc = crc32c::crc32c(state).to_be_bytes();
    }
    Some((path, content))
}

fn seal_batches(mut segment: &mut [u8]) {
    while segment.len() >= HEADER_LEN {
        let length = u32::from_be_bytes(*segment[batch::LENGTH..].first_chunk().unwrap()) as usize;
        let size = (batch::LENGTH + 4 + length).min(segment.len());
        batch::seal(segment.split_off_mut(..size).unwrap());
    }
}

struct Node {
    dir: LogDir,
    log: Log,
}

type Opener = fn(&LogDir, &LogName, LogConfig, Timestamp) -> Result<Log, StorageError>;

impl Node {
    fn open(disk: &FakeDisk) -> Result<Self, StorageError> {
        Self::start(disk, LogDir::open_log)
    }

    fn start(disk: &FakeDisk, opener: Opener) -> Result<Self, StorageError> {
        let id = PartitionId { topic: TopicId(Uuid::from_u128(7)), index: 0 };
        let config = LogConfig { segment_bytes: 400, index_interval_bytes: 100, ..LogConfig::default() };
        let dir = LogDir::open(FileCache::new(Arc::new(disk.clone()), 100, 4), Path::new(DATA))?;
        Ok(Self { log: opener(&dir, &LogName { topic: "orders".into(), id }, config, NOW)?, dir })
    }

    fn ends(&self) -> (Offset, Offset) {
        (self.log.start_offset(), self.log.end_offset())
    }

    fn read(&self, from: Offset) -> Result<Vec<u8>, StorageError> {
        let Some(plan) = self.log.plan_read(from, self.log.end_offset()).unwrap() else {
            return Ok(Vec::new());
        };
        Ok(plan.resolve(1 << 20, true)?.read().unwrap())
    }

    /// As a consumer that skips damage would. The time limit catches one that never ends. Tells whether all
    /// that it was given had the right checksum.
    fn read_all(&self) -> bool {
        let (start, end) = self.ends();
        let (mut from, mut is_sound) = (Some(start), true);
        while let Some(position) = from.filter(|&from| from < end) {
            from = match self.read(position) {
                Ok(bytes) => BatchHeader::parse(&bytes).ok().map(|first| {
                    assert!(batches(&bytes).next().unwrap().is_ok(), "the first batch is whole");
                    is_sound &= batches(&bytes).all(|batch| batch.and_then(|it| it.verify_crc()).is_ok());
                    first.next_offset()
                }),
                Err(error) => error.resume_offset(),
            };
            assert!(from.is_none_or(|next| position < next && next <= end), "{from:?} after {position}");
        }
        let failures = [
            self.log.plan_search(Search::Time(NOW), end).run(1 << 20).err(),
            self.log.plan_search(Search::MaxTimestamp, end).run(1 << 20).err(),
            self.log.plan_aborted(start..end).run().err(),
        ];
        failures.iter().flatten().for_each(|error| assert!(error.is_damage(), "{error}"));
        assert!(self.log.last_stable_offset(end) <= end);
        is_sound
    }

    fn append(&mut self, mut batch: CheckedBatch, epoch: i32) {
        self.log.append(&mut batch, LeaderEpoch(epoch), NOW).unwrap();
    }

    fn flush(&mut self) {
        if let Some(flush) = self.log.begin_flush(FlushDepth::Everything) {
            self.log.finish_flush(flush.run().unwrap());
        }
    }

    fn stop(&mut self) {
        self.flush();
        self.dir.write_checkpoints(&[self.log.checkpoint(self.log.end_offset())]).unwrap();
        self.dir.mark_clean_shutdown(7).unwrap();
    }
}

/// The files at each stage of a log's life.
fn seeds() -> Vec<Vec<u8>> {
    let disk = empty_disk(DATA);
    let mut node = Node::start(&disk, LogDir::create_log).unwrap();
    let mut stages = Vec::new();
    for (epoch, outcome) in [(0, Outcome::Abort), (1, Outcome::Commit)] {
        let producer = BatchBuilder::new().producer(ProducerId(epoch.into()), 0, 0).transactional();
        node.append(batch::sample(producer, NOW), epoch);
        node.append(batch::sample(BatchBuilder::new(), NOW), epoch);
        stages.push(files_of(&disk));
        node.flush();
        node.append(batch::marker(epoch.into(), outcome, NOW), epoch);
        stages.push(files_of(&disk));
    }
    node.log.truncate_to(Offset(10)).unwrap();
    stages.push(files_of(&disk));
    node.stop();
    stages.push(files_of(&disk));
    stages.iter().flat_map(|files| [0, 1].map(|seals| [&[seals], &files[..]].concat())).collect()
}

fn files_of(disk: &FakeDisk) -> Vec<u8> {
    let mut parts = Vec::new();
    for (prefix, folder) in [("", Path::new(FOLDER)), (ABOVE, Path::new(DATA))] {
        for entry in disk.list(folder).unwrap().into_iter().filter(|entry| !entry.is_dir) {
            let content = disk.read(&folder.join(&entry.name)).unwrap();
            parts.push([format!("{prefix}{}\n", entry.name).into_bytes(), content].concat());
        }
    }
    input::join(&parts)
}
