//! Stops and crashes, and what must have survived them.

use std::io::IoSlice;
use std::path::Path;

use ottla_protocol::Offset;
use ottla_protocol::batch::batches;
use ottla_storage::disk::Disk;
use ottla_storage::{FlushDepth, Log};

use super::Crash;
use super::expected::Expected;
use super::run::{History, MAX_OPEN_FILES, Outcome, config};
use crate::fixture::{DATA, NO_LIMIT, bytes_of, open_dir, open_or_create, path};

impl History {
    /// A clean stop loses nothing, even if one file that can be rebuilt is then spoiled.
    pub(super) fn stop(&mut self, spoils: Option<usize>) -> Outcome {
        self.flush(FlushDepth::Everything, false)?;
        self.expected.durable_end = self.expected.end();
        self.checkpoint()?;
        self.dir.mark_clean_shutdown(7)?;
        self.disk.kill();
        if let Some(choice) = spoils {
            self.spoil(choice);
        }
        self.crash(Crash { cuts_power: true, again_after: None });
        Ok(())
    }

    fn spoil(&self, choice: usize) {
        let mut files = self.disk.list(&path("")).unwrap();
        files.retain(|file| file.name.ends_with("index") || file.name == "leader-epoch-checkpoint");
        let Some(file) = files.get(choice / 2 % files.len().max(1)).map(|file| path(&file.name)) else {
            return;
        };
        if choice.is_multiple_of(2) {
            self.disk.remove_file(&file).unwrap();
        } else {
            self.disk.open(&file).unwrap().write_all_at(&[IoSlice::new(&[0; 12])], 0).unwrap();
        }
    }

    pub(super) fn crash(&mut self, crash: Crash) {
        // After a failed sync the page cache shows bytes that the disk lacks, until it is mounted again.
        let mut lost_power = self.end_process(crash.cuts_power || self.has_bad_sync);
        if std::mem::take(&mut self.has_bad_sync) {
            _ = self.disk.sync_dir(Path::new(DATA));
        }
        if let Some((calls, cuts_power)) = crash.again_after {
            self.disk.crash_after(calls);
            _ = self.reopen();
            lost_power |= self.end_process(cuts_power);
        }
        self.reopen().unwrap();
        self.settle(lost_power);
    }

    fn end_process(&mut self, cuts_power: bool) -> bool {
        if cuts_power {
            self.disk.power_cut()
        } else {
            self.disk.kill()
        }
        self.coming_crash = None;
        self.late.clear();
        self.served.clear();
        cuts_power
    }

    fn reopen(&mut self) -> Outcome {
        (self.files, self.dir) = open_dir(&self.disk, MAX_OPEN_FILES)?;
        self.log = open_or_create(&self.dir, config(), self.now)?;
        Ok(())
    }

    /// Checks that the log is one that the crash may have left, and takes it as the model from here on.
    fn settle(&mut self, lost_power: bool) {
        let (start, end) = (self.log.start_offset(), self.log.end_offset());
        let intended = self.intended.take();
        let written = self.expected.end().min(intended.as_ref().map_or(Offset(i64::MAX), Expected::end));
        assert!(lost_power || end >= written || start == end, "a kill lost offsets {end} to {written}");
        let content = read_all(&self.log);
        let candidates = [Some(self.expected.clone()), intended].into_iter().flatten();
        let fitting: Vec<_> = candidates.filter(|it| explains(it, &self.log, &content)).collect();
        assert!(!fitting.is_empty(), "no history explains a log of {start}..{end}");
        if start == end && (lost_power || fitting.len() > 1) {
            self.expected =
                Expected { durable_end: fitting[0].durable_end.min(end), ..Expected::empty_at(end) };
            self.first_producer += 10;
            return;
        }
        let remembered_from = fitting.iter().map(|it| it.remembered_from).fold(Offset(0), Ord::max);
        self.expected = Expected { remembered_from, ..fitting[0].clone() };
        self.expected.entries.retain(|entry| entry.header.last_offset() < end);
        if start > self.expected.start {
            self.expected.remembered_from = start;
        }
        self.expected.start = start;
    }
}

fn explains(expected: &Expected, log: &Log, content: &[u8]) -> bool {
    let (start, end) = (log.start_offset(), log.end_offset());
    // Before the first flush, a power cut may keep a later segment's name and lose an earlier one's.
    let latest_start = if expected.durable_end == Offset(0) { end } else { expected.start };
    (expected.durable_start..=latest_start).contains(&start)
        && (expected.durable_end..=expected.end()).contains(&end)
        && log.latest_epoch() >= expected.durable_epoch
        && expected.between(start, end).flat_map(|entry| &entry.bytes).eq(content)
}

fn read_all(log: &Log) -> Vec<u8> {
    let (mut content, mut from) = (Vec::new(), log.start_offset());
    while let Some(plan) = log.plan_read(from, log.end_offset()).unwrap() {
        let bytes = bytes_of(&plan.resolve(NO_LIMIT, true).unwrap()).unwrap();
        from = batches(&bytes).last().unwrap().unwrap().header().next_offset();
        content.extend(bytes);
    }
    content
}
