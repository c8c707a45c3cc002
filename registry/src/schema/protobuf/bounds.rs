//! What a file must keep to before the parser and the linker see it. They recurse by its nesting,
//! copy a name for each declaration under it, and take the shape of map entries on trust.

use std::ops::RangeInclusive;

use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorProto};

use super::options;
use crate::schema::{Limits, SchemaError};

/// As in `protoc`. An option's name and its value both nest, and together stay under prost's 100 levels.
const MAX_NESTING: usize = 31;
const MAX_NAME_PARTS: usize = 64;
const MAX_NAME_BYTES: usize = 512;
/// For a type's reserved and extension ranges, and a message's required fields.
pub(super) const MAX_LISTED: usize = 1024;
/// The parser copies the options of an `extensions` statement for each of its ranges.
const MAX_RANGES_WITH_OPTIONS: usize = 8;

pub(super) fn check_text(text: &str, limits: &Limits) -> Result<(), SchemaError> {
    let limit = limits.max_depth.min(MAX_NESTING);
    let (mut depth, mut name, mut ranges) = (0_usize, DottedName::default(), None);
    for token in Tokens(text.as_bytes()) {
        name.follow(token)?;
        match token {
            b"{" | b"[" | b"<" if depth == limit => return Err(SchemaError::TooDeep { limit }),
            b"{" | b"[" | b"<" => depth += 1,
            b"}" | b"]" | b">" => depth = depth.saturating_sub(1),
            _ => {}
        }
        ranges = match token {
            b"extensions" => ranges.or(Some(1)),
            b"," => ranges.map(|count| count + 1),
            b"[" if ranges > Some(MAX_RANGES_WITH_OPTIONS) => {
                return Err(too_many(
                    "an extensions statement",
                    MAX_RANGES_WITH_OPTIONS,
                    "ranges with options",
                ));
            }
            b"[" | b";" | b":" | b"=" => None,
            _ => ranges,
        };
    }
    Ok(())
}

/// Words, whole string literals and single signs, without space and comments.
struct Tokens<'a>(&'a [u8]);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let rest = self.0;
            let until = |end: Option<usize>| end.unwrap_or(rest.len());
            let (length, counts) = match rest {
                [] => return None,
                [b'/', b'/', ..] | [b'#', ..] => (until(rest.iter().position(|&byte| byte == b'\n')), false),
                [b'/', b'*', body @ ..] => {
                    (until(body.windows(2).position(|pair| pair == b"*/").map(|at| at + 4)), false)
                }
                [quote @ (b'"' | b'\''), ..] => (until(string_end(rest, *quote)), true),
                [first, ..] if is_word(*first) => (until(rest.iter().position(|&byte| !is_word(byte))), true),
                [first, ..] => (1, *first > b' '),
            };
            let token;
            (token, self.0) = rest.split_at(length);
            if counts {
                return Some(token);
            }
        }
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The parser gives up on a string at the end of its line, and goes on from there.
fn string_end(text: &[u8], quote: u8) -> Option<usize> {
    let mut is_escaped = false;
    let last = text[1..].iter().position(|&byte| {
        let ends = byte == b'\n' || (byte == quote && !is_escaped);
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    last.map(|at| at + 2)
}

/// The size of the name that the last tokens spell, such as `a.b.C` or `(a.b).c`.
#[derive(Default)]
struct DottedName {
    bytes: usize,
    parts: usize,
    follows_dot: bool,
}

impl DottedName {
    fn follow(&mut self, token: &[u8]) -> Result<(), SchemaError> {
        match token {
            b"(" | b")" => {}
            b"." => self.follows_dot = true,
            [first, ..] if is_word(*first) => {
                let (bytes, parts) = if self.follows_dot { (self.bytes + 1, self.parts) } else { (0, 0) };
                *self = Self { bytes: bytes + token.len(), parts: parts + 1, follows_dot: false };
            }
            _ => *self = Self::default(),
        }
        check_name(self.bytes, self.parts)
    }
}

fn check_name(bytes: usize, parts: usize) -> Result<(), SchemaError> {
    if bytes > MAX_NAME_BYTES || parts > MAX_NAME_PARTS {
        return Err(SchemaError::invalid(format_args!(
            "a full name may have at most {MAX_NAME_BYTES} bytes and {MAX_NAME_PARTS} parts"
        )));
    }
    Ok(())
}

pub(super) fn check_declarations(file: &FileDescriptorProto) -> Result<(), SchemaError> {
    for service in &file.service {
        full_name(file.package(), service.name())?;
    }
    check_scope(file.package(), &file.message_type, &file.enum_type)
}

fn full_name(scope: &str, name: &str) -> Result<String, SchemaError> {
    let name = if scope.is_empty() { name.to_owned() } else { format!("{scope}.{name}") };
    check_name(name.len(), name.split('.').count()).map(|()| name)
}

fn check_scope(
    scope: &str,
    messages: &[DescriptorProto],
    enums: &[EnumDescriptorProto],
) -> Result<(), SchemaError> {
    for declared in enums {
        let reserved = declared.reserved_range.iter().map(|range| range.start()..=range.end());
        let used = declared.value.iter().map(|value| (value.name(), value.number()));
        check_reserved(&full_name(scope, declared.name())?, &reserved.collect::<Vec<_>>(), used)?;
    }
    messages.iter().try_for_each(|message| check_message(&full_name(scope, message.name())?, message))
}

fn check_message(name: &str, message: &DescriptorProto) -> Result<(), SchemaError> {
    if message.field.iter().filter(|field| field.label() == Label::Required).count() > MAX_LISTED {
        return Err(too_many(name, MAX_LISTED, "required fields"));
    }
    if message.extension_range.len() > MAX_LISTED {
        return Err(too_many(name, MAX_LISTED, "extension ranges"));
    }
    if options::is_map_entry(message) && !has_shape_of_map_entry(message) {
        return Err(SchemaError::invalid(format_args!(
            "{name} is marked as a map entry, but is not a key = 1 and a value = 2; use map<K, V>"
        )));
    }
    let reserved = message.reserved_range.iter().map(|range| range.start()..=range.end().saturating_sub(1));
    let used = message.field.iter().map(|field| (field.name(), field.number()));
    check_reserved(name, &reserved.collect::<Vec<_>>(), used)?;
    check_scope(name, &message.nested_type, &message.enum_type)
}

/// The linker would collect an error for each pair of a number and a range.
fn check_reserved<'a>(
    name: &str,
    reserved: &[RangeInclusive<i32>],
    mut used: impl Iterator<Item = (&'a str, i32)>,
) -> Result<(), SchemaError> {
    if reserved.len() > MAX_LISTED {
        return Err(too_many(name, MAX_LISTED, "reserved ranges"));
    }
    match used.find(|(_, number)| reserved.iter().any(|range| range.contains(number))) {
        Some((user, number)) => {
            Err(SchemaError::invalid(format_args!("{name}.{user} has the reserved number {number}")))
        }
        None => Ok(()),
    }
}

fn has_shape_of_map_entry(message: &DescriptorProto) -> bool {
    let [key, value] = &message.field[..] else { return false };
    let is_key_type =
        key.type_name().is_empty() && !matches!(key.r#type(), Type::Float | Type::Double | Type::Bytes);
    let are_plain =
        message.field.iter().all(|field| field.label() == Label::Optional && field.r#type() != Type::Group);
    let is_bare =
        message.nested_type.is_empty() && message.enum_type.is_empty() && message.extension_range.is_empty();
    (key.number(), value.number()) == (1, 2) && is_key_type && are_plain && is_bare
}

fn too_many(owner: &str, limit: usize, what: &str) -> SchemaError {
    SchemaError::invalid(format_args!("{owner} may have at most {limit} {what}"))
}
