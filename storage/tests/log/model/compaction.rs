//! Random histories of a compacted log. The model is all that was written, of which the log must serve each key's latest.

use std::collections::BTreeMap;
use std::time::Duration;

use ottla_protocol::batch::{self, Batch, BatchBuilder, Codec, Marker};
use ottla_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};
use ottla_storage::{
    CleanedSegment, CleanerLimits, Cleaning, CleaningStep, CompactionConfig, Flush, FlushDepth, LogConfig,
    Removal, Search, Swap,
};
use proptest::collection::vec;
use proptest::prelude::*;

use super::run::Outcome;
use super::{Crash, FIRST_TRANSACTIONAL, PRODUCERS, crash, seeded};
use crate::compaction::{EAGER, LIMITS, Served, complete, read_committed, records_of};
use crate::fixture::*;

const DELETE_RETENTION: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
enum Step {
    /// Each key with whether it is deleted.
    Write(Option<i64>, Vec<(u8, bool)>, Codec),
    End(i64, batch::Outcome),
    Wait(u64),
    /// The high watermark rises to the batch that is this many from the end.
    Commit(usize),
    Flush(FlushDepth),
    Checkpoint,
    /// Begins a cleaning or takes it a step further.
    Clean {
        max_bytes: u64,
        has_room: bool,
    },
    CleanedByAll,
    ExpireProducers,
    AdvanceStart(i64),
    /// Runs one of the flushes, removals and swaps that were left for later.
    CatchUp(usize),
    Truncate,
    Crash(Crash),
    CrashAfter(u64, Crash),
}

enum Late {
    Flush(Flush),
    Removal(Removal),
    Swap(Swap),
}

struct Written {
    base: Offset,
    end: Offset,
    transaction: Option<ProducerId>,
    outcome: Option<batch::Outcome>,
    records: Vec<Served>,
}

struct History {
    node: Node,
    written: Vec<Written>,
    high_watermark: Offset,
    now: Timestamp,
    cleaning: Option<(Cleaning, Option<Box<CleanedSegment>>)>,
    late: Vec<Late>,
    coming_crash: Option<Crash>,
    /// The most that the log was ever told.
    cleaned_by_all: Offset,
}

fn config() -> LogConfig {
    let compaction = CompactionConfig { delete_retention: DELETE_RETENTION, ..EAGER };
    LogConfig { segment_bytes: 500, index_interval_bytes: 100, compaction: Some(compaction), ..small() }
}

impl History {
    fn play(seed: u64, steps: &[Step]) {
        let mut history = Self {
            node: Node::on(formatted_disk(seed), config()),
            written: Vec::new(),
            high_watermark: Offset(0),
            now: NOW,
            cleaning: None,
            late: Vec::new(),
            coming_crash: None,
            cleaned_by_all: Offset(0),
        };
        for step in steps {
            // Comparing reads the disk, which would use up the calls before a crash.
            let compared = |it: &History| if it.coming_crash.is_some() { Ok(()) } else { it.compare() };
            if let Err(error) = history.take(step).and_then(|()| compared(&history)) {
                let crash = history.coming_crash.unwrap_or_else(|| panic!("{step:?} failed: {error}"));
                history.crash(crash);
            }
        }
        history.crash(Crash { cuts_power: true, again_after: None });
        history.clean_to_the_end().unwrap();
    }

    fn take(&mut self, step: &Step) -> Outcome {
        let log = &mut self.node.log;
        match *step {
            Step::Write(producer, ref keys, codec) => self.write(producer, keys, codec)?,
            Step::End(id, outcome) => {
                let producer_id = ProducerId(id);
                let producer_epoch =
                    log.producer(producer_id).map_or(0, |it| it.epoch + (self.now.0 % 2) as i16);
                self.append(
                    Marker { producer_id, producer_epoch, coordinator_epoch: 0, outcome }.to_batch(self.now),
                )?;
            }
            Step::Wait(millis) => self.now = self.now + Duration::from_millis(millis),
            Step::Commit(back) => {
                let end = self.written.iter().nth_back(back).map_or(Offset(0), |it| it.end);
                self.high_watermark = self.high_watermark.max(end);
                log.note_committed(self.high_watermark);
            }
            Step::Flush(FlushDepth::Records) => flush(log, FlushDepth::Records)?,
            Step::Flush(depth) => self.late.extend(log.begin_flush(depth).map(Late::Flush)),
            Step::Checkpoint => self.node.dir.write_checkpoints(&[log.checkpoint(self.high_watermark)])?,
            Step::Clean { max_bytes, has_room } => self.clean(max_bytes, has_room)?,
            Step::CleanedByAll => {
                log.set_cleaned_by_all(log.cleaned_offset());
                self.cleaned_by_all = self.cleaned_by_all.max(log.cleaned_offset());
            }
            Step::ExpireProducers => log.expire_producers(self.now),
            Step::AdvanceStart(by) => {
                log.advance_start((log.start_offset() + by).min(log.last_stable_offset(self.high_watermark)));
                self.late.extend(log.apply_retention(self.high_watermark, self.now)?.map(Late::Removal));
            }
            Step::CatchUp(_) if self.late.is_empty() => {}
            Step::CatchUp(place) => match self.late.remove(place % self.late.len()) {
                Late::Flush(flush) => log.finish_flush(flush.run()?),
                Late::Removal(removal) => removal.run()?,
                Late::Swap(swap) => log.finish_flush(swap.run()?),
            },
            Step::Truncate => {
                log.truncate_to(self.high_watermark)?;
                self.follow_end();
            }
            Step::Crash(crash) => self.crash(crash),
            Step::CrashAfter(calls, crash) => {
                self.node.disk.crash_after(calls);
                self.coming_crash = Some(crash);
            }
        }
        Ok(())
    }

    fn write(&mut self, producer: Option<i64>, keys: &[(u8, bool)], codec: Codec) -> Outcome {
        let (mut builder, log) = (BatchBuilder::new().codec(codec), &self.node.log);
        if let Some(id) = producer.map(ProducerId) {
            let (epoch, sequence) = log.producer(id).map_or((0, 0), |it| (it.epoch, it.last_sequence + 1));
            builder = builder.producer(id, epoch, sequence);
        }
        if producer >= Some(FIRST_TRANSACTIONAL) {
            builder = builder.transactional();
        }
        for (key, is_deleted) in keys {
            let (time, value) = (Timestamp(self.now.0 - i64::from(*key)), format!("{:?}", self.now));
            builder.push(time, Some(key.to_string().as_bytes()), (!is_deleted).then_some(value.as_bytes()));
        }
        self.append(builder.finish())
    }

    fn append(&mut self, mut batch: batch::CheckedBatch) -> Outcome {
        let appended = self.node.log.append(&mut batch, LeaderEpoch(0), self.now);
        // A batch whose append failed may be in the log after the crash.
        let bytes = batch.to_bytes();
        let (batch, header) = (Batch::parse(&bytes)?, batch.header());
        self.written.extend((header.leader_epoch == LeaderEpoch(0)).then(|| Written {
            base: header.base_offset,
            end: header.next_offset(),
            transaction: header.is_transactional().then_some(header.producer_id),
            outcome: batch.marker().map(|marker| marker.outcome),
            records: if header.is_control() { Vec::new() } else { records_of(&batch) },
        }));
        Ok(appended.map(drop)?)
    }

    fn clean(&mut self, max_bytes: u64, has_room: bool) -> Outcome {
        let log = &mut self.node.log;
        let is_swapping = |late: &Late| matches!(late, Late::Swap(_));
        if let Some(place) = self.late.iter().position(is_swapping) {
            return self.take(&Step::CatchUp(place));
        }
        self.cleaning = match self.cleaning.take() {
            None => {
                flush(log, FlushDepth::Records)?;
                let limits = CleanerLimits { key_bytes: if has_room { 1 << 20 } else { 0 }, ..LIMITS };
                log.plan_cleaning(self.high_watermark, self.now, limits).map(|cleaning| (cleaning, None))
            }
            Some((cleaning, Some(mut segment))) => log.swap_in(&mut segment).map(|swap| {
                self.late.push(Late::Swap(swap));
                (cleaning, None)
            }),
            Some((mut cleaning, None)) => match cleaning.advance(max_bytes)? {
                CleaningStep::Working => Some((cleaning, None)),
                CleaningStep::Wrote(segment) => Some((cleaning, Some(segment))),
                CleaningStep::Done(done) => {
                    log.finish_cleaning(&done);
                    None
                }
                CleaningStep::Cancelled => None,
            },
        };
        Ok(())
    }

    fn crash(&mut self, crash: Crash) {
        let (disk, synced) = (self.node.disk.clone(), self.node.log.synced_offset().min(self.high_watermark));
        // A process that has died removes nothing.
        disk.crash_after(0);
        (self.cleaning, self.coming_crash) = (None, None);
        self.late.clear();
        let end_process = |cuts_power| if cuts_power { disk.power_cut() } else { disk.kill() };
        end_process(crash.cuts_power);
        if let Some((calls, cuts_power)) = crash.again_after {
            disk.crash_after(calls);
            _ = open_dir(&disk, 2).and_then(|(_, dir)| open_or_create(&dir, config(), self.now));
            end_process(cuts_power);
        }
        self.node.restart();
        assert!(self.node.log.end_offset() >= synced);
        let has = |suffix| self.node.files().iter().any(|file| file.ends_with(suffix));
        assert!(!(has(".cleaned") && has(".state")));
        self.follow_end();
        self.compare().unwrap();
    }

    fn follow_end(&mut self) {
        let (start, end) = (self.node.log.start_offset(), self.node.log.end_offset());
        self.written.retain(|it| it.end <= end);
        self.high_watermark = self.high_watermark.clamp(start, end);
        // Before the first flush, a power cut may lose the first segments.
        if self.node.log.rightful_start() < start {
            self.node.log.advance_start(start);
        }
    }

    /// The committed records that a consumer may read, if none were ever removed.
    fn committed(&self) -> Vec<&Served> {
        let (start, stable) =
            (self.node.log.start_offset(), self.node.log.last_stable_offset(self.high_watermark));
        let is_committed = |place: usize, id| {
            let mut later = self.written[place..].iter().filter(|it| it.transaction == Some(id));
            later.find_map(|it| it.outcome) == Some(batch::Outcome::Commit)
        };
        let stable = self.written.iter().enumerate().filter(|(_, it)| it.base < stable);
        let committed = stable.filter(|(place, it)| it.transaction.is_none_or(|id| is_committed(*place, id)));
        committed.flat_map(|(_, it)| &it.records).filter(|record| record.offset >= start).collect()
    }

    fn compare(&self) -> Outcome {
        let (log, committed) = (&self.node.log, self.committed());
        let served = read_committed(log, self.high_watermark)?;
        assert!(
            served.iter().all(|record| committed.contains(&record)),
            "{served:?} is not in {committed:?}"
        );
        let latest: BTreeMap<_, _> = served.iter().map(|record| (&record.key, record)).collect();
        for (key, expected) in committed.iter().map(|it| (&it.key, *it)).collect::<BTreeMap<_, _>>() {
            let may_be_gone = expected.value.is_none() && expected.offset < self.cleaned_by_all;
            assert!(
                latest.get(key).map_or(may_be_gone, |found| *found == expected),
                "{expected:?} in {served:?}"
            );
        }
        if let Some(record) = served.last() {
            let found = log.plan_search(Search::Time(record.timestamp), self.high_watermark).run(NO_LIMIT)?;
            let first = served.iter().find(|it| it.timestamp >= record.timestamp).unwrap();
            assert!(
                found.is_some_and(|(offset, time, _)| offset <= first.offset && time >= record.timestamp)
            );
        }
        assert_eq!(log.first_damage(), None, "{}", reports());
        Ok(())
    }

    /// In the end each key has one record, and no tombstone is left.
    fn clean_to_the_end(&mut self) -> Outcome {
        (FIRST_TRANSACTIONAL..PRODUCERS)
            .try_for_each(|id| self.take(&Step::End(id, batch::Outcome::Abort)))?;
        (0..8).try_for_each(|_| self.write(None, &[(u8::MAX, false)], Codec::None))?;
        for step in [Step::Commit(0), Step::Flush(FlushDepth::Records), Step::ExpireProducers] {
            self.take(&step)?;
        }
        for _ in 0..2 {
            let cleaning = self.node.log.plan_cleaning(self.high_watermark, self.now, LIMITS).unwrap();
            assert!(complete(&mut self.node.log, cleaning)?);
            self.take(&Step::CleanedByAll)?;
            self.now = self.now + DELETE_RETENTION;
        }
        self.compare()?;
        let mut served = read_committed(&self.node.log, self.high_watermark)?;
        served.retain(|record| record.key != u8::MAX.to_string());
        let values: BTreeMap<_, _> =
            served.iter().filter_map(|it| Some((&it.key, it.value.as_ref()?))).collect();
        assert_eq!(values.len(), served.len(), "{served:?}");
        Ok(())
    }
}

fn step() -> impl Strategy<Value = Step> {
    let keys = vec((0..20u8, prop::bool::weighted(0.25)), 1..5);
    let codec = prop_oneof![4 => Just(Codec::None), 1 => Just(Codec::Lz4)];
    let outcome = prop_oneof![Just(batch::Outcome::Abort), Just(batch::Outcome::Commit)];
    let max_bytes = prop_oneof![1 => 1..600u64, 3 => Just(u64::MAX)];
    prop_oneof![
        40 => (proptest::option::of(0..PRODUCERS), keys, codec).prop_map(|(id, keys, codec)| Step::Write(id, keys, codec)),
        20 => (FIRST_TRANSACTIONAL..PRODUCERS, outcome).prop_map(|(id, outcome)| Step::End(id, outcome)),
        6 => (0..60_000u64).prop_map(Step::Wait),
        15 => (0..4usize).prop_map(Step::Commit),
        6 => prop_oneof![Just(FlushDepth::Records), Just(FlushDepth::Everything)].prop_map(Step::Flush),
        2 => Just(Step::Checkpoint),
        60 => (max_bytes, prop::bool::weighted(0.8)).prop_map(|(max_bytes, has_room)| Step::Clean { max_bytes, has_room }),
        5 => Just(Step::CleanedByAll),
        2 => Just(Step::ExpireProducers),
        2 => (0..12i64).prop_map(Step::AdvanceStart),
        6 => (0..8usize).prop_map(Step::CatchUp),
        3 => Just(Step::Truncate),
        2 => crash().prop_map(Step::Crash),
        3 => (0..80u64, crash()).prop_map(|(calls, crash)| Step::CrashAfter(calls, crash)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: seeded().cases / 2, ..seeded() })]

    #[test]
    fn each_keys_latest_record_survives_cleanings_and_crashes(seed: u64, steps in vec(step(), 1..250)) {
        History::play(seed, &steps);
    }
}
