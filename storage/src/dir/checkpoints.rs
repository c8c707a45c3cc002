//! A log directory's three checkpoint files: text, a line for each partition, and a checksum at the end.

use std::collections::BTreeMap;
use std::fmt::Write;

use ottla_protocol::{LeaderEpoch, Offset, PartitionId, checksum};

use crate::StorageError;
use crate::disk::temporary_path;
use crate::epochs::EpochStart;
use crate::error::cannot;
use crate::files::{Directory, Syncing};
use crate::log::Evidence;

const HEADER: &str = "ottla 1\n";
const CHECKSUM_PREFIX: &str = "crc32c ";

/// One log's line in each file. [`Log::checkpoint`](crate::Log::checkpoint) makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub id: PartitionId,
    pub recovery_point: Offset,
    pub start: Offset,
    pub high_watermark: Offset,
    pub(crate) truncations: i64,
    pub(crate) latest_epoch: Option<EpochStart>,
}

pub(super) struct Checkpoints {
    /// Truncations, recovery point, latest leader epoch and its start.
    recovery_points: Table<4>,
    /// Truncations and start, for the logs that do not start at 0.
    starts: Table<2>,
    /// Truncations and high watermark.
    high_watermarks: Table<2>,
}

impl Checkpoints {
    pub(super) fn read(directory: &Directory) -> Result<Self, StorageError> {
        Ok(Self {
            recovery_points: Table::read(directory, "recovery-point-offset-checkpoint")?,
            starts: Table::read(directory, "log-start-offset-checkpoint")?,
            high_watermarks: Table::read(directory, "replication-offset-checkpoint")?,
        })
    }

    pub(super) fn write(&mut self, directory: &Directory, logs: &[Checkpoint]) -> Result<(), StorageError> {
        let recovery_point = |log: &Checkpoint| {
            let (epoch, start) = log.latest_epoch.map_or((-1, -1), |it| (it.epoch.0.into(), it.start.0));
            (log.id, [log.truncations, log.recovery_point.0, epoch, start])
        };
        let moved = logs.iter().filter(|log| log.start.0 > 0);
        self.starts.write(directory, moved.map(|log| (log.id, [log.truncations, log.start.0])).collect())?;
        self.recovery_points.write(directory, logs.iter().map(recovery_point).collect())?;
        self.high_watermarks.write(directory, logs.iter().map(high_watermark_row).collect())
    }

    pub(super) fn forget(&mut self, directory: &Directory, id: PartitionId) -> Result<(), StorageError> {
        self.high_watermarks.remove(directory, id)?;
        self.recovery_points.remove(directory, id)?;
        self.starts.remove(directory, id)
    }

    pub(super) fn begin_at(&mut self, directory: &Directory, log: &Checkpoint) -> Result<(), StorageError> {
        self.forget(directory, log.id)?;
        let mut rows = self.high_watermarks.rows.clone();
        rows.extend([high_watermark_row(log)]);
        self.high_watermarks.write(directory, rows)
    }

    /// One from before the last truncation is ignored, since uncommitted records may lie below it now.
    pub(super) fn high_watermark(&self, id: PartitionId, truncations: i64) -> Option<Offset> {
        let &[at, offset] = self.high_watermarks.rows.get(&id)?;
        (at >= truncations).then_some(Offset(offset))
    }

    /// A crash may come between two files, so a line from before the other's last truncation is ignored.
    pub(super) fn evidence(&self, id: PartitionId) -> Evidence {
        let [at_point, point, epoch, epoch_start] =
            self.recovery_points.rows.get(&id).copied().unwrap_or([0, 0, -1, -1]);
        let [at_start, start] = self.starts.rows.get(&id).copied().unwrap_or_default();
        let mut evidence = Evidence { truncations: at_point.max(at_start), ..Evidence::default() };
        if at_point == evidence.truncations {
            let epoch = i32::try_from(epoch).ok().filter(|epoch| *epoch >= 0).map(LeaderEpoch);
            evidence.recovery_point = Offset(point);
            evidence.latest_epoch = epoch.map(|epoch| EpochStart { epoch, start: Offset(epoch_start) });
        }
        if at_start == evidence.truncations {
            evidence.start = Offset(start);
        }
        evidence
    }
}

fn high_watermark_row(log: &Checkpoint) -> (PartitionId, [i64; 2]) {
    (log.id, [log.truncations, log.high_watermark.0])
}

type Rows<const N: usize> = BTreeMap<PartitionId, [i64; N]>;

struct Table<const N: usize> {
    file: &'static str,
    rows: Rows<N>,
    /// Whether the file is known to hold `rows`.
    is_saved: bool,
}

impl<const N: usize> Table<N> {
    fn read(directory: &Directory, file: &'static str) -> Result<Self, StorageError> {
        let path = directory.path.join(file);
        let bytes = directory.read(&path)?;
        let rows = bytes.as_deref().and_then(parse);
        if bytes.is_some() && rows.is_none() {
            tracing::warn!("Ignoring {path:?}, which is damaged; it is rebuilt from the logs");
        }
        Ok(Self { file, is_saved: rows.is_some(), rows: rows.unwrap_or_default() })
    }

    fn remove(&mut self, directory: &Directory, id: PartitionId) -> Result<(), StorageError> {
        if !self.rows.contains_key(&id) {
            return Ok(());
        }
        let mut rows = self.rows.clone();
        rows.remove(&id);
        self.write(directory, rows)
    }

    fn write(&mut self, directory: &Directory, rows: Rows<N>) -> Result<(), StorageError> {
        if self.is_saved && self.rows == rows {
            return Ok(());
        }
        let path = directory.path.join(self.file);
        let staged = temporary_path(&path);
        directory.write(&staged, format(&rows).as_bytes(), Syncing::Now)?;
        self.is_saved = false;
        directory.disk().rename(&staged, &path).map_err(cannot("rename", &staged))?;
        directory.sync()?;
        (self.rows, self.is_saved) = (rows, true);
        Ok(())
    }
}

fn format<const N: usize>(rows: &Rows<N>) -> String {
    let mut text = HEADER.to_owned();
    for (id, numbers) in rows {
        let line = write!(text, "{} {}", id.topic, id.index);
        line.and_then(|()| numbers.iter().try_for_each(|it| write!(text, " {it}")))
            .expect("a string takes any text");
        text.push('\n');
    }
    let crc = checksum::crc32c(text.as_bytes());
    text + &format!("{CHECKSUM_PREFIX}{crc:08x}\n")
}

fn parse<const N: usize>(bytes: &[u8]) -> Option<Rows<N>> {
    let (content, crc) = str::from_utf8(bytes).ok()?.rsplit_once(CHECKSUM_PREFIX)?;
    if u32::from_str_radix(crc.trim_end(), 16) != Ok(checksum::crc32c(content.as_bytes())) {
        return None;
    }
    content.strip_prefix(HEADER)?.lines().map(parse_row).collect()
}

fn parse_row<const N: usize>(line: &str) -> Option<(PartitionId, [i64; N])> {
    let mut fields = line.split(' ');
    let id = PartitionId { topic: fields.next()?.parse().ok()?, index: fields.next()?.parse().ok()? };
    let numbers: Vec<i64> = fields.map(|field| field.parse().ok()).collect::<Option<_>>()?;
    Some((id, numbers.try_into().ok()?))
}
