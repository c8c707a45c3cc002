//! Does each step to the log and to the model, and compares them.

use std::error::Error;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use ottla_protocol::batch::{BatchBuilder, CheckedBatch};
use ottla_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};
use ottla_storage::disk::FakeDisk;
use ottla_storage::{
    AppendError, FileCache, FileSlice, Flush, FlushDepth, Log, LogConfig, LogDir, ReadPlan, Removal, Search,
};

use super::expected::{Entry, Expected};
use super::transactions::CommittedRead;
use super::{Crash, Draft, FIRST_TRANSACTIONAL, Step};
use crate::fixture::{NO_LIMIT, NOW, bytes_of, fill, formatted_disk, name, open_dir, stamped};

const RETENTION_BYTES: u64 = 3000;
const RETENTION_AGE: Duration = Duration::from_secs(150);
pub(super) const MAX_OPEN_FILES: usize = 2;

pub(super) fn config() -> LogConfig {
    LogConfig {
        segment_bytes: 900,
        segment_age: Duration::from_secs(100),
        index_interval_bytes: 150,
        retention_age: Some(RETENTION_AGE),
        retention_bytes: Some(RETENTION_BYTES),
        ..LogConfig::default()
    }
}

/// An error means that the disk has failed, as some earlier step arranged.
pub(super) type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub(super) enum Late {
    /// With what it had to return when it was planned.
    Read(ReadPlan, Limits, Vec<Entry>),
    CommittedRead(CommittedRead),
    Flush(Flush),
    Removal(Removal),
}

type Limits = (usize, bool);

pub(super) struct History {
    pub disk: FakeDisk,
    pub files: Arc<FileCache>,
    pub dir: LogDir,
    pub log: Log,
    pub expected: Expected,
    /// What the step under way leads to. A crash in its middle may leave either.
    pub intended: Option<Expected>,
    pub late: Vec<Late>,
    pub served: Vec<(FileSlice, Vec<u8>)>,
    pub coming_crash: Option<Crash>,
    pub has_bad_sync: bool,
    pub now: Timestamp,
    pub epoch: LeaderEpoch,
    /// Raised where the model has forgotten producers that the log may know.
    pub first_producer: i64,
    /// The log has been told that the high watermark is here.
    pub committed: Offset,
}

impl History {
    pub(super) fn new(seed: u64) -> Self {
        let disk = formatted_disk(seed);
        let (files, dir) = open_dir(&disk, MAX_OPEN_FILES).unwrap();
        let log = dir.create_log(&name(0), config(), NOW).unwrap();
        Self {
            disk,
            files,
            dir,
            log,
            expected: Expected::default(),
            intended: None,
            late: Vec::new(),
            served: Vec::new(),
            coming_crash: None,
            has_bad_sync: false,
            now: NOW,
            epoch: LeaderEpoch(0),
            first_producer: 0,
            committed: Offset(0),
        }
    }

    pub(super) fn play(mut self, steps: &[Step]) {
        let last = Step::Crash(Crash { cuts_power: true, again_after: None });
        for step in steps.iter().chain([&last]) {
            if let Err(error) = self.take(step).and_then(|()| self.compare()) {
                assert!(self.coming_crash.is_some() || self.has_bad_sync, "{step:?} failed: {error}");
                self.crash(self.coming_crash.unwrap_or(Crash { cuts_power: true, again_after: None }));
            }
            self.committed = self.committed.min(self.expected.end());
        }
    }

    fn take(&mut self, step: &Step) -> Outcome {
        match *step {
            Step::Append(ref draft) => self.append(draft)?,
            Step::AppendOnFullDisk(ref draft, free) => self.append_on_full_disk(draft, free)?,
            Step::Replicate(ref drafts) => self.replicate(drafts)?,
            Step::Retry { producer, back } => self.retry(producer, back)?,
            Step::SkipSequence { producer } => self.skip_sequence(producer)?,
            Step::Elect => {
                self.epoch.0 += 1;
                self.log.begin_epoch(self.epoch);
            }
            Step::Wait { seconds } => self.now = self.now + Duration::from_secs(seconds),
            Step::Read { from, up_to, max_bytes, whole_first, is_late } => {
                self.read(from, up_to, (max_bytes, whole_first), is_late)?;
            }
            Step::ReadCommitted { from, up_to, max_bytes, is_late } => {
                self.read_committed(from, up_to, max_bytes, is_late)?
            }
            Step::ListAborted => self.list_aborted()?,
            Step::Commit(percent) => {
                self.committed = self.high_watermark(percent);
                self.log.note_committed(self.committed);
            }
            Step::Search { age, up_to } => self.search(age, up_to)?,
            Step::AdvanceStart(percent) => {
                self.expected.start = self.expected.offset(percent);
                self.log.advance_start(self.expected.start);
            }
            Step::Retain { high_watermark, is_late } => self.retain(high_watermark, is_late)?,
            Step::Flush { depth, is_late } => self.flush(depth, is_late)?,
            Step::CatchUp(place) if !self.late.is_empty() => {
                let late = self.late.remove(place % self.late.len());
                self.run(late, true)?;
            }
            Step::CatchUp(_) => {}
            Step::Checkpoint => self.checkpoint()?,
            Step::Trim => self.files.trim(),
            Step::Truncate(percent) => {
                let offset = self.expected.offset(percent);
                self.change(self.expected.truncated(offset), |log| log.truncate_to(offset))?;
            }
            Step::RestartAt(offset) => {
                self.change(Expected::empty_at(Offset(offset)), |log| log.restart_at(Offset(offset)))?
            }
            Step::Stop { spoils } => self.stop(spoils)?,
            Step::Crash(crash) => self.crash(crash),
            Step::CrashAfter(calls, crash) => self.arrange_crash(calls, crash),
            Step::FailNextSync => {
                self.disk.fail_next_sync();
                self.has_bad_sync = true;
            }
        }
        Ok(())
    }

    fn arrange_crash(&mut self, calls: u64, crash: Crash) {
        if self.coming_crash.is_none() {
            self.disk.crash_after(calls);
            self.coming_crash = Some(crash);
        }
    }

    fn compare(&mut self) -> Outcome {
        let expected = &mut self.expected;
        assert_eq!((self.log.start_offset(), self.log.end_offset()), (expected.start, expected.end()));
        expected.durable_end = expected.durable_end.max(self.log.synced_offset());
        for Entry { header, .. } in expected.between(expected.start, expected.end()) {
            assert_eq!(self.log.epoch_at(header.last_offset()), Some(header.leader_epoch));
        }
        self.compare_stable_offsets();
        if self.coming_crash.is_none() {
            self.check_served()?;
        }
        Ok(())
    }

    /// A socket may hold these pages still. They may be cut off, but never change.
    fn check_served(&mut self) -> Outcome {
        for (slice, served) in self.served.iter().rev().take(4) {
            match bytes_of(slice) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {}
                bytes => assert_eq!(&bytes?, served),
            }
        }
        Ok(())
    }

    fn change<T, E: Error + 'static>(
        &mut self,
        to: Expected,
        work: impl FnOnce(&mut Log) -> Result<T, E>,
    ) -> Outcome<T> {
        self.intended = Some(to);
        let outcome = work(&mut self.log)?;
        self.expected = self.intended.take().unwrap();
        Ok(outcome)
    }

    fn build(&self, draft: &Draft, after: &Expected) -> CheckedBatch {
        let mut builder = BatchBuilder::new().codec(draft.codec);
        if let Some((producer, bumps)) = draft.producer {
            let id = ProducerId(self.first_producer + producer);
            if let Some(outcome) = draft.ends.filter(|_| producer >= FIRST_TRANSACTIONAL) {
                return after.marker(id, bumps, outcome, self.now);
            }
            builder = match after.batches_of(id).first().map(|last| last.header) {
                _ if producer >= FIRST_TRANSACTIONAL => after.next_in_transaction(id, bumps, builder),
                Some(last) if bumps => builder.producer(id, last.producer_epoch + 1, 0),
                Some(last) => builder.producer(id, last.producer_epoch, last.last_sequence() + 1),
                None => builder.producer(id, 0, 0),
            };
        }
        for age in &draft.ages {
            builder.push(Timestamp(self.now.0 - age), None, Some(&vec![*age as u8; draft.value_len]));
        }
        builder.finish()
    }

    fn append(&mut self, draft: &Draft) -> Outcome {
        let mut batch = self.build(draft, &self.expected);
        let appended = match self.log.append(&mut batch, self.epoch, self.now) {
            Err(AppendError::Storage(error)) => return Err(error.into()),
            appended => appended.unwrap(),
        };
        assert_eq!((appended.base_offset, appended.duplicate), (self.expected.end(), false));
        self.expected.entries.push(Entry::new(batch.to_bytes().to_vec()));
        Ok(())
    }

    fn append_on_full_disk(&mut self, draft: &Draft, free_bytes: u64) -> Outcome {
        if self.coming_crash.is_some() || self.has_bad_sync {
            return Ok(());
        }
        self.disk.set_free_bytes(Some(free_bytes));
        if let Err(error) = self.append(draft) {
            assert!(error.downcast::<ottla_storage::StorageError>().unwrap().is_disk_full());
        }
        self.disk.set_free_bytes(None);
        Ok(())
    }

    fn replicate(&mut self, drafts: &[(i64, Draft)]) -> Outcome {
        let (mut after, mut bytes, now) = (self.expected.clone(), Vec::new(), self.now);
        for (gap, draft) in drafts {
            let batch = stamped(self.build(draft, &after), after.end().0 + gap, self.epoch.0);
            bytes.extend(&batch);
            after.entries.push(Entry::new(batch));
        }
        self.change(after, |log| log.append_replicated(&bytes, now).map(drop))
    }

    fn remembered(&self, producer: i64, back: usize) -> Option<Entry> {
        let batches = self.expected.batches_of(ProducerId(self.first_producer + producer));
        batches
            .get(back)
            .filter(|it| it.header.base_offset >= self.expected.remembered_from)
            .map(|&it| it.clone())
    }

    fn offer(
        &mut self,
        like: &Entry,
        sequence: i32,
    ) -> Outcome<Result<ottla_storage::Appended, AppendError>> {
        let builder =
            BatchBuilder::new().producer(like.header.producer_id, like.header.producer_epoch, sequence);
        let mut batch = fill(builder, &vec![0; like.header.record_count as usize]);
        match self.log.append(&mut batch, self.epoch, self.now) {
            Err(AppendError::Storage(error)) => Err(error.into()),
            answer => Ok(answer),
        }
    }

    fn retry(&mut self, producer: i64, back: usize) -> Outcome {
        let Some(original) = self.remembered(producer, back) else { return Ok(()) };
        let (answer, header) =
            (self.offer(&original, original.header.base_sequence)?.unwrap(), original.header);
        assert!(answer.duplicate);
        assert_eq!((answer.base_offset, answer.next_offset), (header.base_offset, header.next_offset()));
        Ok(())
    }

    fn skip_sequence(&mut self, producer: i64) -> Outcome {
        let Some(last) = self.remembered(producer, 0) else { return Ok(()) };
        let answer = self.offer(&last, last.header.last_sequence() + 2)?;
        assert!(matches!(answer, Err(AppendError::OutOfOrder { .. })), "{answer:?}");
        Ok(())
    }

    fn read(&mut self, from: u8, up_to: u8, limits: Limits, is_late: bool) -> Outcome {
        let (from, up_to) = (self.expected.offset(from), self.expected.boundary(up_to));
        let entries: Vec<_> = self.expected.between(from, up_to).cloned().collect();
        let plan = self.log.plan_read(from, up_to).unwrap();
        assert_eq!(plan.is_some(), !entries.is_empty());
        plan.map_or(Ok(()), |plan| self.run_or_leave(Late::Read(plan, limits, entries), is_late))
    }

    fn resolve(
        &mut self,
        plan: ReadPlan,
        (max_bytes, whole_first): Limits,
        entries: &[Entry],
        is_late: bool,
    ) -> Outcome {
        let slice = plan.resolve(max_bytes, whole_first)?;
        let bytes = bytes_of(&slice)?;
        let mut rest = &bytes[..];
        let count = entries
            .iter()
            .map_while(|entry| rest.strip_prefix(&entry.bytes[..]).map(|after| rest = after))
            .count();
        assert!(rest.is_empty(), "the slice is not a run of the expected batches");
        assert!(bytes.len() <= max_bytes || whole_first && count == 1);
        assert!(is_late || count > 0 || !whole_first && entries[0].bytes.len() > max_bytes);
        self.served.push((slice, bytes));
        Ok(())
    }

    fn search(&self, age: Option<i64>, up_to: u8) -> Outcome {
        let target = age.map_or(Search::MaxTimestamp, |age| Search::Time(Timestamp(self.now.0 - age)));
        let up_to = self.expected.boundary(up_to);
        assert_eq!(self.log.plan_search(target, up_to).run(NO_LIMIT)?, self.expected.search(target, up_to));
        Ok(())
    }

    fn retain(&mut self, high_watermark: u8, is_late: bool) -> Outcome {
        let high_watermark = self.expected.boundary(high_watermark);
        let removal = self.log.apply_retention(high_watermark, self.now)?;
        let start = self.log.start_offset();
        assert!(start >= self.expected.start && start <= high_watermark);
        if let Some(last) = self.expected.between(self.expected.start, start).last() {
            assert!(
                self.log.size_bytes() >= RETENTION_BYTES
                    || self.now.since(last.header.max_timestamp) > RETENTION_AGE
            );
        }
        self.expected.start = start;
        removal.map_or(Ok(()), |removal| self.run_or_leave(Late::Removal(removal), is_late))
    }

    pub(super) fn flush(&mut self, depth: FlushDepth, is_late: bool) -> Outcome {
        if let Some(flush) = self.log.begin_flush(depth) {
            self.run_or_leave(Late::Flush(flush), is_late)?;
        }
        assert!(is_late || self.log.synced_offset() == self.expected.end());
        assert!(is_late || depth == FlushDepth::Records || self.log.unrecovered_bytes() == 0);
        Ok(())
    }

    pub(super) fn checkpoint(&mut self) -> Outcome {
        self.dir.write_checkpoints(&[self.log.checkpoint(self.expected.end())])?;
        (self.expected.durable_start, self.expected.durable_epoch) =
            (self.expected.start, self.log.latest_epoch());
        Ok(())
    }

    pub(super) fn run_or_leave(&mut self, work: Late, is_late: bool) -> Outcome {
        if is_late {
            self.late.push(work);
            return Ok(());
        }
        self.run(work, false)
    }

    fn run(&mut self, work: Late, is_late: bool) -> Outcome {
        match work {
            Late::Read(plan, limits, entries) => self.resolve(plan, limits, &entries, is_late)?,
            Late::CommittedRead(read) => read.run(is_late)?,
            Late::Flush(flush) => self.log.finish_flush(flush.run()?),
            Late::Removal(removal) => removal.run()?,
        }
        Ok(())
    }
}
