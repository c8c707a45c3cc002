//! JSON values as JSON Schema sees them: `1.0` is an integer and equals `1`, and members have no order.

use std::cmp::Ordering;
use std::fmt::{self, Write};

use serde_json::{Number, Value};

use super::tape::Token;

/// A set of JSON's types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Types(u8);

impl Types {
    pub(super) const NONE: Self = Self(0);
    const NULL: Self = Self(1);
    const BOOLEAN: Self = Self(1 << 1);
    pub(super) const STRING: Self = Self(1 << 2);
    pub(super) const ARRAY: Self = Self(1 << 3);
    pub(super) const OBJECT: Self = Self(1 << 4);
    pub(super) const INTEGER: Self = Self(1 << 5);
    const FRACTION: Self = Self(1 << 6);
    pub(super) const NUMBER: Self = Self(Self::INTEGER.0 | Self::FRACTION.0);
    pub(super) const ALL: Self = Self(0x7f);

    const NAMES: [(&str, Self); 7] = [
        ("null", Self::NULL),
        ("boolean", Self::BOOLEAN),
        ("string", Self::STRING),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find_map(|(known, types)| (known == name).then_some(types))
    }

    pub(super) fn of(token: &Token<'_>) -> Self {
        match token {
            Token::Null => Self::NULL,
            Token::Bool(_) => Self::BOOLEAN,
            Token::String(_) => Self::STRING,
            Token::Array(_) => Self::ARRAY,
            Token::Object(_) => Self::OBJECT,
            Token::Number(number) if number.is_f64() && float(number).fract() != 0.0 => Self::FRACTION,
            Token::Number(_) => Self::INTEGER,
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }

    /// The set in parts, one for each name.
    pub(super) fn parts(self) -> impl Iterator<Item = (&'static str, Self)> {
        let mut left = self;
        Self::NAMES.into_iter().filter_map(move |(name, types)| {
            let part = left.and(types);
            let has_it = part != Self::NONE && (types != Self::NUMBER || part != Self::INTEGER);
            has_it.then(|| left = left.without(part)).map(|()| (name, part))
        })
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ALL
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts().map(|(name, _)| name).collect::<Vec<_>>().join(" or "))
    }
}

/// A text that two values share exactly when they are equal.
pub(super) fn fingerprint(value: &Value) -> String {
    let mut out = String::new();
    let _ = write_fingerprint(value, &mut out);
    out
}

fn write_fingerprint(value: &Value, out: &mut String) -> fmt::Result {
    match value {
        Value::String(text) => write!(out, "\"{}:{text}", text.len()),
        Value::Number(number) => match integer(number) {
            Some(integer) => write!(out, "{integer},"),
            None => write!(out, "{number},"),
        },
        Value::Array(items) => {
            write!(out, "[{}:", items.len())?;
            items.iter().try_for_each(|item| write_fingerprint(item, out))
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_unstable_by_key(|(name, _)| *name);
            write!(out, "{{{}:", members.len())?;
            members.into_iter().try_for_each(|(name, value)| {
                write!(out, "{}:{name}", name.len()).and_then(|()| write_fingerprint(value, out))
            })
        }
        Value::Null | Value::Bool(_) => write!(out, "{value}"),
    }
}

/// Grows as a value's memory does, and is never more than the bytes of its text.
pub(super) fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(members) => members.iter().map(|(name, value)| name.len() + weight(value)).sum(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}

/// Exact for integers, also those that a double cannot hold.
pub(super) fn compare(a: &Number, b: &Number) -> Ordering {
    match (integer(a), integer(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => float(a).total_cmp(&float(b)),
    }
}

/// In decimal, as it was written: 0.3 is a multiple of 0.1, though their doubles are not.
pub(super) fn is_multiple(value: &Number, divisor: &Number) -> bool {
    let ((digits, exponent), (by, by_exponent)) = (decimal(value), decimal(divisor));
    let shift = exponent.abs_diff(by_exponent);
    if exponent < by_exponent {
        let by = 10_u128.checked_pow(shift).and_then(|factor| factor.checked_mul(by));
        return digits == 0 || by.is_some_and(|by| digits.is_multiple_of(by));
    }
    // Further tens cannot help: the divisor has fewer than 64 twos or fives.
    by != 0 && (0..shift.min(64)).fold(digits % by, |rest, _| rest * 10 % by) == 0
}

/// The digits, without their sign, and the power of ten.
fn decimal(number: &Number) -> (u128, i32) {
    if let Some(integer) = number.as_i128() {
        return (integer.unsigned_abs(), 0);
    }
    let text = format!("{:e}", float(number).abs());
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let digits = digits.replace('.', "");
    (digits.parse().unwrap_or(0), exponent.parse().unwrap_or(0) + 1 - digits.len() as i32)
}

pub(super) fn integer(number: &Number) -> Option<i128> {
    let whole = || Some(float(number)).filter(|value| value.fract() == 0.0 && value.abs() < 1e38);
    number.as_i128().or_else(|| whole().map(|value| value as i128))
}

fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or_default()
}
