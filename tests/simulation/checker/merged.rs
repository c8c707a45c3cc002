//! Holds the topic that two feeds write against what they were told: no event is missing, and none is there twice.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use ottla_protocol::batch::Batch;

use super::durability::Pardon;
use super::{Stored, Verdict, replicas, serial_of};
use crate::world::Time;

/// An event's number, which is its key.
pub(crate) type Event = usize;

#[derive(Default)]
pub(crate) struct Facts {
    /// By event, when either feed first sent it.
    first_sent: Vec<Time>,
    /// With `acks=all`: the events, by which node, and when.
    acknowledged: Vec<(Range<Event>, i32, Time)>,
}

impl Facts {
    pub(crate) fn count(&self) -> usize {
        self.first_sent.len()
    }

    pub(crate) fn note_sent(&mut self, end: Event, at: Time) {
        self.first_sent.resize(end.max(self.count()), at);
    }

    pub(crate) fn note_acknowledged(&mut self, events: Range<Event>, node: i32, at: Time) {
        self.acknowledged.push((events, node, at));
    }
}

pub(super) fn check(facts: &Facts, partition: &Stored, pardon: Pardon) -> Verdict {
    let offsets = read(&replicas::agreed(&partition.replicas, 0)?)?;
    for (events, node, at) in &facts.acknowledged {
        let is_missing =
            |event: &Event| !offsets.contains_key(event) && !pardon.covers(facts.first_sent[*event]);
        if let Some(event) = events.clone().find(is_missing) {
            return Err(format!("event {event} is missing, though node {node} acknowledged it at {at}"));
        }
    }
    Ok(())
}

/// Each event's offset. No loss excuses a duplicate or a hole.
fn read(batches: &[Batch<'_>]) -> Result<BTreeMap<Event, i64>, String> {
    let mut offsets = BTreeMap::new();
    for batch in batches {
        let breach = batch.for_each_record(usize::MAX, |record| {
            let (offset, due) = (record.offset.0, offsets.len() as i64);
            ControlFlow::Break(
                match record.key.and_then(serial_of).map(|it| (it, offsets.insert(it, offset))) {
                    None => format!("offset {offset} holds a record that nobody sent"),
                    Some((event, Some(first))) => {
                        format!("event {event} is there twice, at offsets {first} and {offset}")
                    }
                    Some(_) if offset != due => format!("offset {due} is a hole"),
                    Some(_) => return ControlFlow::Continue(()),
                },
            )
        });
        breach.map_err(|error| error.to_string())?.map_or(Ok(()), Err)?;
    }
    Ok(offsets)
}

#[cfg(test)]
mod tests {
    use ottla_protocol::Timestamp;
    use ottla_protocol::batch::BatchBuilder;

    use super::*;
    use crate::checker::Replica;
    use crate::checker::tests::{assert_breach, at};

    fn judge(log: &[Event], pardon: Pardon) -> Verdict {
        let (mut facts, mut batch) = (Facts::default(), BatchBuilder::new());
        facts.note_sent(4, at(1));
        facts.note_acknowledged(0..3, 0, at(2));
        log.iter().for_each(|event| batch.push(Timestamp(0), Some(&event.to_be_bytes()), None));
        let replicas = vec![Replica { node: 0, segments: batch.finish().to_bytes().to_vec() }];
        check(&facts, &Stored { topic: String::new(), index: 0, is_compacted: false, replicas }, pardon)
    }

    #[test]
    fn each_acknowledged_event_is_there_once() {
        assert_eq!(judge(&[0, 2, 1], Pardon(None)), Ok(()));
        assert_breach(judge(&[0, 2, 3], Pardon(None)), "event 1 is missing");
        assert_eq!(judge(&[0, 2, 3], Pardon(Some(at(1)))), Ok(()));
        assert_breach(judge(&[0, 1, 2, 1], Pardon(Some(at(1)))), "event 1 is there twice");
    }
}
