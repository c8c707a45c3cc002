//! Holds a share group to its word: what is settled stays so, and nothing is given up without its dead letter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};

use ottla_protocol::batch::Record;

use super::durability::Pardon;
use super::records::Log;
use super::{History, Serial, Stored, Verdict, records, replicas, serial_of};
use crate::cluster::shape::{DEAD_LETTER_TOPIC, Shape, TOPIC};
use crate::world::Time;

#[derive(Default)]
pub(crate) struct Facts {
    pub deliveries: Vec<Delivery>,
    pub answers: Vec<Answer>,
    /// By partition, when its start was last asked for, and the answer.
    pub starts: BTreeMap<i32, (Time, i64)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Delivery {
    pub partition: i32,
    pub offset: i64,
    pub serial: Serial,
    pub node: i32,
    pub asked_at: Time,
}

/// What a member said of a record. Without a confirmation it may have taken effect all the same.
pub(crate) struct Answer {
    pub record: Delivery,
    pub said: Said,
    pub at: Time,
    pub confirmed_at: Option<Time>,
}

/// `as i8` is its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Said {
    Accept = 1,
    Release = 2,
    Reject = 3,
}

impl Facts {
    /// Returns their places among all answers.
    pub(crate) fn note_answers(&mut self, answers: Vec<Answer>) -> Range<usize> {
        let first = self.answers.len();
        self.answers.extend(answers);
        first..self.answers.len()
    }
}

/// Whether the group has said, since a time, that it has settled all records.
pub(crate) fn check_drained(shape: &Shape, history: &History, stored: &[Stored], since: Time) -> Verdict {
    for partition in stored.iter().filter(|partition| shape.has_queue() && partition.topic == TOPIC) {
        let end = log_of(partition, history)?.last_key_value().map_or(0, |(last, _)| last + 1);
        let start = history.queue.starts.get(&partition.index).filter(|(at, _)| *at > since);
        if start.is_none_or(|&(_, start)| start < end) {
            let start = start.map(|(_, start)| start);
            return Err(
                partition.named(format!("the share group stands at {start:?}, and the log ends at {end}"))
            );
        }
    }
    Ok(())
}

/// The group must be drained.
pub(super) fn check(history: &History, stored: &[Stored], pardon: Pardon) -> Verdict {
    let Some(letters) = stored.iter().find(|partition| partition.topic == DEAD_LETTER_TOPIC) else {
        return Ok(());
    };
    let letters = letters_in(letters)?;
    check_final(&history.queue, &letters, pardon)?;
    let accepts = history.queue.answers.iter().filter(|answer| answer.said == Said::Accept);
    let ended: BTreeSet<_> = accepts.map(|answer| answer.record.serial).chain(letters).collect();
    for partition in stored.iter().filter(|partition| partition.topic == TOPIC) {
        for (offset, serial) in log_of(partition, history)?.split_off(&partition.start(history)) {
            if !ended.contains(&serial) && !pardon.covers(history.sent[serial].at) {
                let breach =
                    format!("record {serial} at offset {offset} was neither accepted nor dead-lettered");
                return Err(partition.named(breach));
            }
        }
    }
    Ok(())
}

/// Nothing that is asked for after an acceptance or a rejection was confirmed brings the record again.
fn check_final(facts: &Facts, letters: &BTreeSet<Serial>, pardon: Pardon) -> Verdict {
    let latest: BTreeMap<_, _> = {
        let mut deliveries = facts.deliveries.clone();
        deliveries.sort_by_key(|delivery| delivery.asked_at);
        deliveries.into_iter().map(|it| ((it.serial, it.offset), it)).collect()
    };
    for Answer { record, said, at, confirmed_at } in &facts.answers {
        let Some(confirmed_at) = confirmed_at.filter(|_| *said != Said::Release && !pardon.covers(*at))
        else {
            continue;
        };
        let Delivery { partition, offset, serial, .. } = record;
        let told = || {
            format!(
                "{TOPIC}-{partition}: {said:?} of record {serial} at offset {offset} was confirmed at {confirmed_at}"
            )
        };
        if let Some(again) = latest.get(&(*serial, *offset)).filter(|again| again.asked_at > confirmed_at) {
            return Err(format!(
                "{}, but node {} delivered it again at {}",
                told(),
                again.node,
                again.asked_at
            ));
        }
        if *said == Said::Accept && letters.contains(serial) && pardon.0.is_none() {
            return Err(format!("{}, but it has a dead letter", told()));
        }
    }
    Ok(())
}

fn log_of(partition: &Stored, history: &History) -> Result<Log, String> {
    records::read(&replicas::agreed(&partition.replicas, partition.start(history))?)
}

/// The records that have a letter with their value. One that was deleted first has only a letter without.
fn letters_in(partition: &Stored) -> Result<BTreeSet<Serial>, String> {
    let mut serials = BTreeSet::new();
    for batch in replicas::agreed(&partition.replicas, 0)? {
        let note = |letter: Record<'_>| {
            serials.extend(letter.value.and_then(serial_of));
            ControlFlow::<()>::Continue(())
        };
        batch.for_each_record(usize::MAX, note).map_err(|error| error.to_string())?;
    }
    Ok(serials)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::tests::{acknowledged, assert_breach, at, replica};
    use super::*;

    /// Record 0 is delivered in second 1, and in second 2 something is said of it, and confirmed.
    fn judge(said: Said, asked_again_at: Option<Time>, letters: &[Serial]) -> Verdict {
        let (mut history, record) =
            (acknowledged(1), Delivery { partition: 0, offset: 0, serial: 0, node: 0, asked_at: at(1) });
        history.queue.deliveries.push(record);
        history.queue.deliveries.extend(asked_again_at.map(|asked_at| Delivery { asked_at, ..record }));
        history.queue.answers.push(Answer { record, said, at: at(2), confirmed_at: Some(at(2)) });
        let stored = |topic: &str, serials| Stored {
            topic: topic.to_owned(),
            index: 0,
            is_compacted: false,
            replicas: vec![replica(0, serials)],
        };
        check(&history, &[stored(TOPIC, &[0]), stored(DEAD_LETTER_TOPIC, letters)], Pardon::default())
    }

    #[test]
    fn a_record_ends_accepted_or_dead_lettered_and_not_both() {
        assert_eq!(judge(Said::Accept, None, &[]), Ok(()));
        assert_eq!(judge(Said::Reject, None, &[0, 0]), Ok(()));
        assert_breach(judge(Said::Reject, None, &[]), "neither accepted nor dead-lettered");
        assert_breach(judge(Said::Accept, None, &[0]), "has a dead letter");
    }

    #[test]
    fn only_a_released_record_comes_again() {
        let later = Some(at(2) + Duration::from_millis(1));
        assert_eq!(judge(Said::Release, later, &[0]), Ok(()));
        assert_breach(judge(Said::Accept, later, &[]), "delivered it again");
        assert_breach(judge(Said::Reject, later, &[0]), "delivered it again");
    }
}
