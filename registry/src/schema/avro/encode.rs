//! JSON as a payload. It takes what `decode` gives, and also Avro's own JSON encoding of unions.

use serde_json::{Map, Value};

use super::types::{Decimal, Field, Kind, Record, Type, TypeId, Types};
use super::wire::{put_bytes, put_count, put_long};
use super::{Allowance, deeper};
use crate::schema::PayloadError;
use crate::schema::document::{quote, quote_text};

type Result<T = ()> = std::result::Result<T, PayloadError>;

/// What one attempt at a value costs, which bounds the trials that nested unions can ask for.
const ATTEMPT: usize = 64;

pub(super) struct Encoder<'a> {
    types: &'a Types,
    out: Vec<u8>,
    allowance: Allowance,
}

#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    /// A schema's defaults write decimals as bytes, name no branches, and may have spare members.
    in_default: bool,
}

impl Place {
    fn deeper(self) -> Result<Self> {
        Ok(Self { depth: deeper(self.depth)?, ..self })
    }
}

impl<'a> Encoder<'a> {
    pub(super) fn new(types: &'a Types) -> Self {
        Self { types, out: Vec::new(), allowance: Allowance::new() }
    }

    pub(super) fn encode(mut self, root: TypeId, json: &Value) -> Result<Vec<u8>> {
        self.value(root, json, Place::default())?;
        Ok(self.out)
    }

    pub(super) fn check_default(&mut self, id: TypeId, default: &Value) -> Result {
        self.out.clear();
        self.value(id, default, Place { depth: 0, in_default: true })
    }

    fn value(&mut self, id: TypeId, json: &Value, place: Place) -> Result {
        self.allowance.spend(ATTEMPT + json.as_str().map_or(0, str::len))?;
        let this = &self.types[id];
        match (&this.kind, json) {
            (Kind::Union(branches), _) => self.union(branches, json, place),
            (Kind::Record(record), Value::Object(members)) => self.record(record, members, place.deeper()?),
            (Kind::Array(id), Value::Array(items)) => self.array(*id, items, place.deeper()?),
            (Kind::Map(id), Value::Object(members)) => self.map(*id, members, place.deeper()?),
            (Kind::Enum(enumeration), Value::String(symbol)) => self.symbol(&enumeration.symbols, symbol),
            (Kind::Fixed(size), _) => {
                self.allowance.spend(*size)?;
                self.scalar(this, json, place).ok_or_else(|| misfit(this, json))
            }
            _ => self.scalar(this, json, place).ok_or_else(|| misfit(this, json)),
        }
    }

    fn scalar(&mut self, this: &Type, json: &Value, place: Place) -> Option<()> {
        let out = &mut self.out;
        match this.kind {
            Kind::Null => json.as_null()?,
            Kind::Boolean => out.push(json.as_bool()?.into()),
            Kind::Int => put_long(out, i32::try_from(json.as_i64()?).ok()?.into()),
            Kind::Long => put_long(out, json.as_i64()?),
            Kind::Float => out.extend(narrow(float(json)?)?.to_le_bytes()),
            Kind::Double => out.extend(float(json)?.to_le_bytes()),
            Kind::String => put_bytes(out, json.as_str()?.as_bytes()),
            Kind::Bytes => put_bytes(out, &binary(this, json, None, place)?),
            // Java takes any string as a fixed type's default, and generators rely on that.
            Kind::Fixed(size) if place.in_default => {
                out.extend(
                    binary(this, json, None, place)?.into_iter().chain(std::iter::repeat(0)).take(size),
                );
            }
            Kind::Fixed(size) => {
                out.extend(binary(this, json, Some(size), place).filter(|b| b.len() == size)?)
            }
            _ => return None,
        }
        Some(())
    }

    fn symbol(&mut self, symbols: &[String], symbol: &str) -> Result {
        self.allowance.spend(symbols.len())?;
        let index = symbols.iter().position(|known| known == symbol).ok_or_else(|| {
            let some = symbols[..symbols.len().min(30)].join(", ");
            PayloadError::new(format_args!("{} is not among the symbols {some}", quote_text(symbol)))
        })?;
        put_count(&mut self.out, index);
        Ok(())
    }

    fn record(&mut self, record: &Record, members: &Map<String, Value>, place: Place) -> Result {
        self.allowance.spend(record.fields.len() * ATTEMPT)?;
        let known = record.fields.iter().filter(|field| members.contains_key(&field.name)).count();
        if known < members.len() && !place.in_default {
            self.allowance.spend(known * record.fields.len())?;
            let unknown = members.keys().find(|&key| record.fields.iter().all(|field| field.name != *key));
            return Err(PayloadError::new("the schema has no such field").in_field(unknown.map_or("", |k| k)));
        }
        record.fields.iter().try_for_each(|field| {
            self.field(field, members.get(&field.name), place).map_err(|error| error.in_field(&field.name))
        })
    }

    fn field(&mut self, field: &Field, given: Option<&Value>, place: Place) -> Result {
        match (given, &field.default) {
            (Some(json), _) => self.value(field.type_id, json, place),
            (None, Some(default)) => self.value(field.type_id, default, Place { in_default: true, ..place }),
            (None, None) => Err(PayloadError::new("the field is missing, and has no default")),
        }
    }

    fn array(&mut self, id: TypeId, items: &[Value], place: Place) -> Result {
        self.open_block(items.len());
        for (index, item) in items.iter().enumerate() {
            self.value(id, item, place).map_err(|error| error.at_index(index))?;
        }
        put_count(&mut self.out, 0);
        Ok(())
    }

    fn map(&mut self, id: TypeId, members: &Map<String, Value>, place: Place) -> Result {
        self.open_block(members.len());
        for (key, value) in members {
            self.allowance.spend(key.len())?;
            put_bytes(&mut self.out, key.as_bytes());
            self.value(id, value, place).map_err(|error| error.in_field(key))?;
        }
        put_count(&mut self.out, 0);
        Ok(())
    }

    fn open_block(&mut self, count: usize) {
        if count > 0 {
            put_count(&mut self.out, count);
        }
    }

    /// Takes the branch that the value names, or the first that it fits. Where `decode` names no
    /// branch, a value that only looks as if it did is tried as it stands first.
    fn union(&mut self, branches: &[TypeId], json: &Value, place: Place) -> Result {
        self.allowance.spend(branches.len())?;
        let named = self.named_branch(branches, json).filter(|_| !place.in_default);
        let sole = self.types.sole_branch(branches).filter(|_| !json.is_null()).map(|index| (index, json));
        let attempts: Vec<_> = match (sole, named) {
            (None, None) => (0..branches.len()).map(|index| (index, json)).collect(),
            _ => sole.into_iter().chain(named).collect(),
        };
        let (start, mut last_error) = (self.out.len(), None);
        for (index, json) in attempts {
            put_count(&mut self.out, index);
            let Err(error) = self.value(branches[index], json, place) else { return Ok(()) };
            self.allowance.spend(10 * ATTEMPT)?;
            self.out.truncate(start);
            last_error = Some(error);
        }
        Err(last_error.filter(|_| sole.or(named).is_some()).unwrap_or_else(|| self.no_branch(branches, json)))
    }

    fn named_branch<'j>(&self, branches: &[TypeId], json: &'j Value) -> Option<(usize, &'j Value)> {
        let (name, value) = json.as_object().filter(|members| members.len() == 1)?.iter().next()?;
        Some((branches.iter().position(|&id| self.types[id].name() == name)?, value))
    }

    fn no_branch(&self, branches: &[TypeId], json: &Value) -> PayloadError {
        let names: Vec<_> = branches.iter().take(30).map(|&id| self.types[id].name()).collect();
        PayloadError::new(format_args!("{} fits none of the branches {}", quote(json), names.join(", ")))
    }
}

fn float(json: &Value) -> Option<f64> {
    match json.as_str() {
        Some(name @ ("NaN" | "Infinity" | "-Infinity")) => name.parse().ok(),
        _ => json.as_f64(),
    }
}

fn narrow(value: f64) -> Option<f32> {
    Some(value as f32).filter(|narrow| narrow.is_finite() == value.is_finite())
}

fn binary(this: &Type, json: &Value, size: Option<usize>, place: Place) -> Option<Vec<u8>> {
    match (Decimal::shown_for(this).filter(|_| !place.in_default), json) {
        (Some(decimal), Value::Number(number)) => decimal.bytes(&number.to_string(), size),
        (Some(decimal), _) => decimal.bytes(json.as_str()?, size),
        (None, _) => json.as_str()?.chars().map(|c| u8::try_from(c).ok()).collect(),
    }
}

fn misfit(this: &Type, json: &Value) -> PayloadError {
    let expected = match (Decimal::shown_for(this), &this.kind) {
        (Some(Decimal { precision, scale }), _) => {
            format!("a decimal of {precision} digits, {scale} after the point")
        }
        (_, Kind::Bytes) => "a string of characters up to U+00FF".to_owned(),
        (_, Kind::Fixed(size)) => format!("a string of {size} characters up to U+00FF"),
        _ => this.name().to_owned(),
    };
    PayloadError::new(format_args!("expected {expected}, not {}", quote(json)))
}
