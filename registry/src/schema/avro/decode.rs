//! A payload as JSON.
//!
//! This is Avro's JSON encoding but for two things that make it easier to read and to query: a union
//! names its branch only if it has several beside null, and a decimal is its digits.

use serde_json::{Map, Number, Value};

use super::types::{Decimal, Kind, Record, Type, TypeId, Types};
use super::wire::Input;
use super::{Allowance, deeper};
use crate::schema::PayloadError;

type Result<T = Value> = std::result::Result<T, PayloadError>;

pub(super) fn decode(types: &Types, root: TypeId, payload: &[u8]) -> Result {
    let mut decoder = Decoder { types, input: Input::new(payload), allowance: Allowance::new() };
    let value = decoder.value(root, 0)?;
    decoder.input.finish()?;
    Ok(value)
}

struct Decoder<'a> {
    types: &'a Types,
    input: Input<'a>,
    allowance: Allowance,
}

impl Decoder<'_> {
    fn value(&mut self, id: TypeId, depth: usize) -> Result {
        self.allowance.spend(size_of::<Value>())?;
        let this = &self.types[id];
        Ok(match &this.kind {
            Kind::Null => Value::Null,
            Kind::Boolean => self.input.boolean()?.into(),
            Kind::Int => self.input.int()?.into(),
            Kind::Long => self.input.long()?.into(),
            Kind::Float => float(widen(f32::from_le_bytes(self.input.array()?))),
            Kind::Double => float(f64::from_le_bytes(self.input.array()?)),
            Kind::Bytes => binary(this, self.input.bytes()?)?,
            Kind::Fixed(size) => binary(this, self.input.take(*size)?)?,
            Kind::String => self.input.string()?.into(),
            Kind::Enum(enumeration) => {
                let symbol = self.input.choice(&enumeration.symbols, "symbol")?;
                self.name(symbol)?.into()
            }
            Kind::Array(items) => self.array(*items, deeper(depth)?)?,
            Kind::Map(values) => self.map(*values, deeper(depth)?)?,
            Kind::Record(record) => self.record(record, deeper(depth)?)?,
            Kind::Union(branches) => self.union(branches, depth)?,
        })
    }

    fn record(&mut self, record: &Record, depth: usize) -> Result {
        let mut members = Map::with_capacity(record.fields.len());
        for field in &record.fields {
            let value = self.value(field.type_id, depth).map_err(|error| error.in_field(&field.name))?;
            members.insert(self.name(&field.name)?, value);
        }
        Ok(members.into())
    }

    fn array(&mut self, id: TypeId, depth: usize) -> Result {
        let mut items = Vec::new();
        while let Some(block) = self.input.block(self.types[id].is_empty)? {
            for _ in 0..block.count {
                items.push(self.value(id, depth).map_err(|error| error.at_index(items.len()))?);
            }
            self.input.end_block(&block)?;
        }
        Ok(items.into())
    }

    fn map(&mut self, id: TypeId, depth: usize) -> Result {
        let mut members = Map::new();
        while let Some(block) = self.input.block(false)? {
            for _ in 0..block.count {
                let key = self.input.string()?;
                members.insert(key.to_owned(), self.value(id, depth).map_err(|error| error.in_field(key))?);
            }
            self.input.end_block(&block)?;
        }
        Ok(members.into())
    }

    fn union(&mut self, branches: &[TypeId], depth: usize) -> Result {
        let id = *self.input.choice(branches, "branch")?;
        let (branch, value) = (&self.types[id], self.value(id, depth)?);
        if branch.is_null() || self.types.sole_branch(branches).is_some() {
            return Ok(value);
        }
        Ok(Map::from_iter([(self.name(branch.name())?, value)]).into())
    }

    /// Text that comes from the schema, and so is not bounded by the payload.
    fn name(&mut self, name: &str) -> Result<String> {
        self.allowance.spend(size_of::<String>() + name.len())?;
        Ok(name.to_owned())
    }
}

/// The double with the float's shortest digits: 0.1, not 0.10000000149011612.
fn widen(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

fn float(value: f64) -> Value {
    match Number::from_f64(value) {
        Some(number) => number.into(),
        None if value.is_nan() => "NaN".into(),
        None if value > 0.0 => "Infinity".into(),
        None => "-Infinity".into(),
    }
}

pub(super) fn binary(this: &Type, bytes: &[u8]) -> Result {
    let text = match Decimal::shown_for(this) {
        Some(decimal) => decimal.text(bytes),
        None => Some(bytes.iter().copied().map(char::from).collect()),
    };
    text.map(Value::from).ok_or_else(|| PayloadError::new("a decimal has more digits than its precision"))
}
