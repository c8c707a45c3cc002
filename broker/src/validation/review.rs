//! One batch's review. It never waits: it stops, says what it needs, and later goes on from that record.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use kafka_protocol::messages::TopicName;
use ottla_cluster::settings::{PartRule, SubjectStrategy, Validation};
use ottla_protocol::batch::{BatchError, CheckedBatch, Codec, ProduceRules, Record};
use ottla_registry::framing::{self, Framed, Part, SchemaId};

use super::Rejection;
use super::cache::{Answer, Cache, Registered};
use crate::world::clock;

/// About a millisecond's work, in bytes of Avro or Protobuf, which is what a network thread may spend on a batch.
const BRIEF_BYTES: usize = 256 << 10;
/// Some schemas make a byte cost a hundred times as much, so the time counts too.
const BRIEF_TIME: Duration = Duration::from_millis(2);
/// The work between two looks at the clock.
const UNTIMED_BYTES: usize = 4 << 10;
/// The schemas that one walk over a batch may ask for.
const MAX_NEEDS: usize = 256;
/// Reasons quote names from schemas, and must fit the protocol's strings.
const MAX_REASON_BYTES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    Brief,
    Unbounded,
}

pub(super) enum Halt {
    Rejected(Rejection),
    /// In the order of the records that name them.
    Needs(Vec<SchemaId>),
    /// It takes more than a brief effort.
    Costly,
}

pub(super) struct Review {
    batch: CheckedBatch,
    max_inflated_bytes: usize,
    rules: Validation,
    /// How many records have passed.
    passed: i64,
    judge: Judge,
}

impl Review {
    pub(super) fn new(
        topic: TopicName,
        limits: &ProduceRules,
        rules: Validation,
        batch: &CheckedBatch,
    ) -> Self {
        let (answers, approved, budget) = Default::default();
        let judge = Judge { topic, answers, approved, max_json_bytes: limits.max_batch_bytes, budget };
        Self { batch: batch.clone(), max_inflated_bytes: limits.max_inflated_bytes, rules, passed: 0, judge }
    }

    pub(super) fn likely_effort(&self) -> Effort {
        let is_compressed = self.batch.header().codec() != Codec::None;
        let bytes = self.batch.body().len() * if is_compressed { 4 } else { 1 };
        if bytes > BRIEF_BYTES { Effort::Unbounded } else { Effort::Brief }
    }

    pub(super) fn knows(&self, id: SchemaId) -> bool {
        self.judge.answers.contains_key(&id)
    }

    /// False if there is no such schema, so that no later record matters.
    pub(super) fn learn(&mut self, id: SchemaId, answer: Answer) -> bool {
        let exists = answer.registered.is_some();
        self.judge.answers.insert(id, answer);
        self.judge.approved = [None; 2];
        exists
    }

    pub(super) fn advance(&mut self, cache: &Cache, now: Instant, effort: Effort) -> Result<(), Halt> {
        let Self { batch, max_inflated_bytes, rules, passed, judge } = self;
        judge.budget = Budget::of(effort, now);
        let limit = judge.budget.bytes.saturating_mul(2).min(*max_inflated_bytes);
        let mut needs = Needs::default();
        let walked = batch.for_each_record(limit, |record| {
            if record.offset.0 < *passed {
                return ControlFlow::Continue(());
            }
            for (part, rule) in [(Part::Key, rules.key), (Part::Value, rules.value)] {
                let Some(rule) = rule else { continue };
                let Some(framed) = frame_of(&record, part) else { continue };
                let finding = match framed {
                    Ok(framed) if !judge.recall(framed.id, cache, now) => Err(Finding::Needs(framed.id)),
                    // The rest of this walk only gathers ids, so that a batch of many is not inflated for each.
                    _ if !needs.list.is_empty() => Ok(()),
                    Ok(framed) => judge.check(part, rule, &framed),
                    Err(error) => Err(invalid(error)),
                };
                match finding {
                    Ok(()) => {}
                    Err(Finding::Needs(id)) => needs.add(id)?,
                    Err(Finding::Costly) => return ControlFlow::Break(Some(Halt::Costly)),
                    Err(Finding::Invalid(reason)) => {
                        let index = record.offset.0 as i32;
                        return ControlFlow::Break(Some(Halt::Rejected(Rejection::Invalid {
                            index,
                            part,
                            reason,
                        })));
                    }
                }
            }
            *passed += i64::from(needs.list.is_empty());
            ControlFlow::Continue(())
        });
        match walked {
            _ if !needs.list.is_empty() => Err(Halt::Needs(needs.list)),
            Ok(halt) => halt.flatten().map_or(Ok(()), Err),
            Err(BatchError::TooLargeInflated { .. }) if limit < *max_inflated_bytes => Err(Halt::Costly),
            Err(error) => Err(Halt::Rejected(error.into())),
        }
    }
}

/// `None` for a null key or value, which needs no schema.
fn frame_of<'a>(record: &Record<'a>, part: Part) -> Option<Result<Framed<'a>, framing::FramingError>> {
    let data = if part == Part::Key { record.key } else { record.value }?;
    let header = record.headers.clone().filter(|header| header.key == part.header().as_bytes()).last();
    Some(framing::split(data, header.and_then(|header| header.value)))
}

#[derive(Default)]
struct Needs {
    list: Vec<SchemaId>,
    listed: BTreeSet<SchemaId>,
}

impl Needs {
    fn add(&mut self, id: SchemaId) -> ControlFlow<Option<Halt>> {
        if self.listed.insert(id) {
            self.list.push(id);
        }
        if self.list.len() < MAX_NEEDS { ControlFlow::Continue(()) } else { ControlFlow::Break(None) }
    }
}

enum Finding {
    Invalid(String),
    Needs(SchemaId),
    Costly,
}

#[cold]
fn invalid(reason: impl fmt::Display) -> Finding {
    let mut reason = reason.to_string().replace(char::is_control, " ");
    reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    Finding::Invalid(reason)
}

/// What is left of an effort.
#[derive(Default)]
struct Budget {
    bytes: usize,
    deadline: Option<Instant>,
}

impl Budget {
    fn of(effort: Effort, now: Instant) -> Self {
        match effort {
            Effort::Brief => Self { bytes: BRIEF_BYTES, deadline: Some(now + BRIEF_TIME) },
            Effort::Unbounded => Self { bytes: usize::MAX, deadline: None },
        }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Finding> {
        let before = self.bytes;
        self.bytes = before.checked_sub(bytes).ok_or(Finding::Costly)?;
        let is_timed = before / UNTIMED_BYTES != self.bytes / UNTIMED_BYTES;
        let is_late = is_timed && self.deadline.is_some_and(|deadline| clock::instant() > deadline);
        if is_late { Err(Finding::Costly) } else { Ok(()) }
    }
}

/// Decides on single keys and values, by what it has been told of their schemas.
struct Judge {
    topic: TopicName,
    answers: BTreeMap<SchemaId, Answer>,
    /// For keys and for values, the last schema that was found under the topic's own subject.
    approved: [Option<SchemaId>; 2],
    /// Compression would otherwise let a small batch make a tree of gigabytes.
    max_json_bytes: usize,
    budget: Budget,
}

impl Judge {
    /// Whether it knows of the schema, now that it has looked in the cache.
    fn recall(&mut self, id: SchemaId, cache: &Cache, now: Instant) -> bool {
        self.approved.contains(&Some(id))
            || match self.answers.entry(id) {
                Entry::Occupied(_) => true,
                Entry::Vacant(entry) => cache.recent(id, now).map(|answer| entry.insert(answer)).is_some(),
            }
    }

    fn check(&mut self, part: Part, rule: PartRule, framed: &Framed<'_>) -> Result<(), Finding> {
        let (id, payload) = (framed.id, &*framed.payload);
        let Some(answer) = self.answers.get(&id) else { return Err(Finding::Needs(id)) };
        if self.approved[part as usize] != Some(id) {
            let subject = subject(&self.topic, part, rule.strategy, answer.registered.as_deref(), framed);
            match subject {
                Ok(subject) if answer.registered.as_ref().is_some_and(|it| it.is_under(&subject)) => {}
                _ if !answer.is_current => return Err(Finding::Needs(id)),
                Ok(subject) => {
                    return Err(invalid(format_args!(
                        "the schema with {id} is not registered under the subject {subject:?}"
                    )));
                }
                Err(finding) => return Err(finding),
            }
            self.approved[part as usize] = (rule.strategy == SubjectStrategy::Topic).then_some(id);
        }
        let Some(registered) = answer.registered.as_ref().filter(|_| rule.checks_payload) else {
            return Ok(());
        };
        if registered.is_json() && payload.len() > self.max_json_bytes {
            return Err(invalid(format_args!(
                "its {} bytes of JSON are too many to check; raise the topic's max.message.bytes",
                payload.len()
            )));
        }
        self.budget.spend(registered.cost_of(payload))?;
        let schema = registered.schema().map_err(|error| unusable(id, error))?;
        schema
            .check(payload)
            .map_err(|error| invalid(format_args!("it does not fit the schema with {id}: {error}")))
    }
}

/// The subject under which the schema has to be, as Confluent's serializers name it.
fn subject(
    topic: &str,
    part: Part,
    strategy: SubjectStrategy,
    registered: Option<&Registered>,
    framed: &Framed<'_>,
) -> Result<String, Finding> {
    let id = framed.id;
    let record_name = || {
        let registered =
            registered.ok_or_else(|| invalid(format_args!("no schema with {id} is registered")))?;
        let name = registered.schema().map_err(|error| unusable(id, error))?.record_name(&framed.payload);
        name.ok_or_else(|| {
            invalid(format_args!("the schema with {id} gives it no record name to make a subject of"))
        })
    };
    Ok(match strategy {
        SubjectStrategy::Topic => format!("{topic}-{part}"),
        SubjectStrategy::Record => record_name()?.to_owned(),
        SubjectStrategy::TopicRecord => format!("{topic}-{}", record_name()?),
    })
}

/// Only another registry can have stored such a schema.
fn unusable(id: SchemaId, error: impl fmt::Display) -> Finding {
    invalid(format_args!("the broker cannot use the schema with {id}: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_effort_ends_with_its_time_however_few_bytes_it_has_checked() {
        let mut budget = Budget::of(Effort::Brief, clock::instant() - 2 * BRIEF_TIME);
        assert!((0..UNTIMED_BYTES).any(|_| budget.spend(1).is_err()));

        let mut budget = Budget::of(Effort::Unbounded, clock::instant() - 2 * BRIEF_TIME);
        assert!((0..3).all(|_| budget.spend(BRIEF_BYTES).is_ok()));
    }
}
