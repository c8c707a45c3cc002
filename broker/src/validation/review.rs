//! One batch's review. It never waits: it stops, says what it needs, and later goes on from that record.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::ControlFlow;
use std::time::Instant;

use kafka_protocol::messages::TopicName;
use ottla_cluster::settings::{PartRule, SubjectStrategy, Validation};
use ottla_protocol::batch::{BatchError, CheckedBatch, Codec, Record};
use ottla_registry::framing::{self, Framed, Part, SchemaId};

use super::Rejection;
use super::cache::{Answer, Cache, Registered};
use crate::metadata::HostedTopic;

/// About a millisecond's work, in bytes of Avro or Protobuf, which is what a network thread may spend on a batch.
const BRIEF_BYTES: usize = 256 << 10;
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
    pub(super) fn new(topic: &HostedTopic, rules: Validation, batch: CheckedBatch) -> Self {
        let judge =
            Judge { topic: topic.name.clone(), answers: BTreeMap::new(), approved: [None; 2], budget: 0 };
        Self { batch, max_inflated_bytes: topic.settings.produce.max_inflated_bytes, rules, passed: 0, judge }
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
        judge.budget = if effort == Effort::Brief { BRIEF_BYTES } else { usize::MAX };
        let limit = judge.budget.saturating_mul(2).min(*max_inflated_bytes);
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

/// Decides on single keys and values, by what it has been told of their schemas.
struct Judge {
    topic: TopicName,
    answers: BTreeMap<SchemaId, Answer>,
    /// For keys and for values, the last schema that was found under the topic's own subject.
    approved: [Option<SchemaId>; 2],
    budget: usize,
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
        let cost = payload.len().saturating_mul(registered.cost_of_a_byte());
        self.budget = self.budget.checked_sub(cost).ok_or(Finding::Costly)?;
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
