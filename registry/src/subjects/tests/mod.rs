//! Stories over one registry. After each step, its log must load to the same state, compacted or not.

mod access;
mod deleting;
mod registering;
mod storing;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::framing::SchemaId;

struct Story {
    registry: Registry,
    log: Vec<Record>,
    granted: Option<Vec<Permission>>,
    is_foreign: bool,
    limits: Limits,
    capacity: Capacity,
}

/// An Avro record with fields of type int. A name that ends in `?` has a default.
fn record(fields: &[&str]) -> Value {
    let fields = fields.iter().map(|name| match name.strip_suffix('?') {
        Some(name) => json!({"name": name, "type": "int", "default": 0}),
        None => json!({"name": name, "type": "int"}),
    });
    json!({"schema": json!({"type": "record", "name": "R", "fields": fields.collect::<Value>()}).to_string()})
}

/// An Avro record that holds the `R` of another subject.
fn holder(subject: &str, version: i32) -> Value {
    let schema = json!({"type": "record", "name": "Holder", "fields": [{"name": "held", "type": "R"}]});
    json!({"schema": schema.to_string(), "references": [{"name": "R", "subject": subject, "version": version}]})
}

fn with(draft: Value, more: Value) -> Value {
    records::joined([draft, more])
}

fn draft(json: Value) -> Draft {
    serde_json::from_value(json).unwrap()
}

fn code<T: std::fmt::Debug>(outcome: Result<T, Error>) -> u32 {
    outcome.unwrap_err().code()
}

fn loaded<'a>(log: impl IntoIterator<Item = &'a Record>) -> Registry {
    let mut registry = Registry::default();
    log.into_iter().for_each(|record| _ = registry.replay(&record.key, record.value.as_deref()));
    registry
}

impl Story {
    fn new() -> Self {
        Self {
            registry: Registry::default(),
            log: Vec::new(),
            granted: None,
            is_foreign: false,
            limits: Limits::default(),
            capacity: Capacity { max_versions: 1000, max_bytes: 1 << 20, max_record_bytes: 1 << 20 },
        }
    }

    fn ask(&mut self, request: Request) -> Result<Value, Error> {
        let may = |permission: &Permission| self.granted.as_ref().is_none_or(|all| all.contains(permission));
        let context =
            Context { may: &may, is_foreign: self.is_foreign, limits: self.limits, capacity: self.capacity };
        let Decision { answer, records, next } = self.registry.decide(&request, &context)?;
        self.registry = next;
        if !records.is_empty() {
            self.log.extend(records);
            assert_eq!(summary(&loaded(&self.log)), summary(&self.registry));
            assert_eq!(summary(&loaded(self.compacted())), summary(&self.registry));
        }
        Ok(answer)
    }

    /// The last record of each key, with no tombstone left.
    fn compacted(&self) -> Vec<&Record> {
        let last: BTreeMap<_, _> =
            self.log.iter().enumerate().map(|(at, record)| (&record.key, at)).collect();
        let kept = self.log.iter().enumerate().filter(|(at, it)| last[&it.key] == *at && it.value.is_some());
        kept.map(|(_, record)| record).collect()
    }

    /// As another registry would.
    fn write(&mut self, key: &str, value: Option<Value>) -> Result<(), Unreadable> {
        let record = Record { key: key.into(), value: value.map(|value| value.to_string().into()) };
        self.log.push(record.clone());
        self.registry.replay(&record.key, record.value.as_deref())
    }

    /// The id and the version.
    fn register(&mut self, subject: &str, schema: Value) -> Result<(i64, i64), Error> {
        let answer =
            self.ask(Request::Register { subject: subject.into(), draft: draft(schema), normalize: false })?;
        Ok((answer["id"].as_i64().unwrap(), answer["version"].as_i64().unwrap()))
    }

    fn by_id(&mut self, id: i32) -> Result<Value, Error> {
        self.ask(Request::Schema { id: SchemaId::Id(id), subject: None, form: Form::Text })
    }

    fn subjects(&mut self, shown: Shown) -> Value {
        self.ask(Request::Subjects(Listing { shown, ..Listing::default() })).unwrap()
    }

    fn delete(&mut self, subject: &str, permanent: bool) -> Result<Value, Error> {
        self.ask(Request::DeleteSubject { subject: subject.into(), permanent })
    }

    fn delete_version(&mut self, subject: &str, version: i32, permanent: bool) -> Result<Value, Error> {
        self.ask(Request::DeleteVersion { subject: subject.into(), which: Which::Number(version), permanent })
    }

    fn configure(&mut self, subject: Option<&str>, update: Value) -> Result<Value, Error> {
        self.ask(Request::SetConfig {
            scope: subject.map(Into::into),
            update: serde_json::from_value(update).unwrap(),
        })
    }

    fn set_mode(&mut self, subject: Option<&str>, mode: Mode, force: bool) -> Result<Value, Error> {
        self.ask(Request::SetMode { scope: subject.map(Into::into), mode, force })
    }
}

fn summary(registry: &Registry) -> (Vec<Value>, String, Option<i32>) {
    let versions = registry.with_prefix("").map(|version| version.document()).collect();
    (versions, format!("{:?} {:?}", registry.configs, registry.modes), registry.next_id())
}
