//! One row of the table of settings, and the check of a value against it.

use std::collections::BTreeSet;
use std::{fmt, iter};

use super::access::address_limit;
use super::dedup::id_source;
use super::error::{Excerpt, ValueError};

/// The longest value, in bytes: all that a string of the protocol holds.
const MAX_VALUE_BYTES: usize = i16::MAX as usize;

/// A setting's type. `as i8` is its code in DescribeConfigs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i8)]
pub enum Kind {
    Boolean = 1,
    String = 2,
    Int = 3,
    Short = 4,
    Long = 5,
    Double = 6,
    List = 7,
    Class = 8,
    Password = 9,
}

/// The values that a setting takes. For a list, the values that each item takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Range {
    Any,
    Flag,
    Whole { min: i64, max: i64 },
    NonZero { min: i64, max: i64 },
    Number,
    Fraction,
    OneOf(&'static [&'static str]),
    AnyCaseOf(&'static [&'static str]),
    Replica,
    AddressLimit,
    RecordId,
}

/// Narrows a setting whose other values would promise something that Ottla does not give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Limitation {
    pub(super) allowed: &'static [&'static str],
    pub(super) reason: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Setting {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) range: Range,
    pub(super) limitation: Option<Limitation>,
    pub(super) default: Option<&'static str>,
    /// The broker setting that counts when this one is not set.
    pub(super) fallback: Option<&'static Setting>,
    /// The broker settings between which a group's own value must lie.
    pub(super) bounds: Option<[&'static Setting; 2]>,
    /// Turns a number in minutes or hours into milliseconds.
    pub(super) scale: i64,
    pub(super) is_dynamic: bool,
    pub(super) has_effect: bool,
    pub(super) help: &'static str,
}

impl Setting {
    /// This setting, then those that it falls back on.
    pub(super) fn synonyms(&'static self) -> impl Iterator<Item = &'static Setting> {
        iter::successors(Some(self), |setting| setting.fallback)
    }

    /// The value in its one spelling, if it is well-formed and Ottla can do what it asks.
    pub(super) fn accept(&self, text: &str) -> Result<String, ValueError> {
        let value = self.parse(text)?;
        match self.limitation {
            Some(Limitation { allowed, reason }) if items(&value).any(|item| !allowed.contains(&item)) => {
                Err(ValueError::Unsupported { value: Excerpt::of(&value), reason })
            }
            _ => Ok(value),
        }
    }

    /// The value in its one spelling, if it is well-formed.
    pub(super) fn parse(&self, text: &str) -> Result<String, ValueError> {
        // Only `security.rs` keeps the text of a secret, so it can leak from nowhere else.
        if self.kind == Kind::Password {
            return Ok(if text.trim().is_empty() { "" } else { "(hidden)" }.to_owned());
        }
        if text.len() > MAX_VALUE_BYTES {
            return Err(ValueError::TooLong { limit: MAX_VALUE_BYTES });
        }
        let parse = |text| self.range.parse(text).ok_or_else(|| ValueError::malformed(text, self.range));
        if self.kind != Kind::List {
            return parse(text.trim());
        }
        let mut seen = BTreeSet::new();
        let distinct = items(text).filter(|item| seen.insert(*item));
        Ok(distinct.map(parse).collect::<Result<Vec<_>, _>>()?.join(","))
    }
}

/// The items of a comma-separated list.
pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Range {
    fn parse(self, text: &str) -> Option<String> {
        let whole = |min, max| text.parse::<i64>().ok().filter(|number| (min..=max).contains(number));
        let number = || text.parse::<f64>().ok().filter(|number| number.is_finite());
        match self {
            Range::Any => Some(text.to_owned()),
            Range::Flag => Range::AnyCaseOf(&["true", "false"]).parse(text),
            Range::Whole { min, max } => whole(min, max).map(|n| n.to_string()),
            Range::NonZero { min, max } => whole(min, max).filter(|&n| n != 0).map(|n| n.to_string()),
            Range::Number => number().map(|n| format!("{n:?}")),
            Range::Fraction => number().filter(|n| (0.0..=1.0).contains(n)).map(|n| format!("{n:?}")),
            Range::OneOf(words) => words.contains(&text).then(|| text.to_owned()),
            Range::AnyCaseOf(words) => {
                words.iter().find(|word| word.eq_ignore_ascii_case(text)).map(|&word| word.to_owned())
            }
            Range::AddressLimit => address_limit(text).map(|_| text.to_owned()),
            Range::RecordId => (text.is_empty() || id_source(text).is_some()).then(|| text.to_owned()),
            Range::Replica => is_replica(text).then(|| text.to_owned()),
        }
    }
}

fn is_replica(text: &str) -> bool {
    let is_id = |id: &str| id.parse::<u32>().is_ok();
    text == "*" || text.split_once(':').is_some_and(|(partition, broker)| is_id(partition) && is_id(broker))
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Range::Any => f.write_str("any text"),
            Range::Flag => f.write_str("true or false"),
            Range::Whole { min: i64::MIN, max: i64::MAX } => f.write_str("a whole number"),
            Range::Whole { min, max: i64::MAX } => write!(f, "a whole number from {min} up"),
            Range::Whole { min, max } => write!(f, "a whole number from {min} to {max}"),
            Range::NonZero { min, max } => write!(f, "{}, but not 0", Range::Whole { min, max }),
            Range::Number => f.write_str("a number"),
            Range::Fraction => f.write_str("a number from 0 to 1"),
            Range::OneOf(words) | Range::AnyCaseOf(words) => write!(f, "one of {}", words.join(", ")),
            Range::AddressLimit => f.write_str("an IP address (not a host name), a colon and a count"),
            Range::RecordId => f.write_str("key or header:NAME"),
            Range::Replica => f.write_str("partition:broker, or * for all"),
        }
    }
}
