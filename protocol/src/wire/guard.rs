//! Walks a request before the codec sees it. The codec allocates whatever an array's count asks for, so
//! 14 bytes could end the process, and an honest frame can decode to 36 times its size.
//!
//! The guard allocates nothing. It protects only as long as it reads each byte as the codec will.

use super::shape::{Field, Kind, Shape};
use super::{Flaw, read};

/// The codec keeps unknown tagged fields in a `BTreeMap`, where each can cost one node.
const UNKNOWN_TAG_BYTES: usize = 512;
/// Even an element that is one number costs its handler an answer, so this bounds the partitions in a request.
const MIN_ELEMENT_BYTES: usize = 64;
/// A handler compares or copies a name for each element listed under it, so a longer one counts for each.
const FREE_NAME_LEN: usize = 255;
/// Flexible versions could carry more, but Kafka refuses that, and older versions could not repeat it.
const MAX_STRING_LEN: usize = i16::MAX as usize;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    Malformed { field: &'static str, flaw: Flaw },
    OverBudget,
}

/// Checks that the body at the start of `bytes` is whole and decodes within `budget` bytes, and returns
/// its length. More bytes may follow it: Kafka ignores them, and librdkafka sends some.
pub(super) fn check(shape: &Shape, version: i16, bytes: &[u8], budget: usize) -> Result<usize, Refusal> {
    let mut guard =
        Guard { rest: bytes, version, is_flexible: shape.is_flexible(version), budget, long_name_bytes: 0 };
    guard.fields(shape.fields)?;
    Ok(bytes.len() - guard.rest.len())
}

struct Guard<'a> {
    rest: &'a [u8],
    version: i16,
    is_flexible: bool,
    budget: usize,
    /// Of the structs that the guard is inside.
    long_name_bytes: usize,
}

fn blame(field: &'static str) -> impl Fn(Flaw) -> Refusal {
    move |flaw| Refusal::Malformed { field, flaw }
}

// The recursion is as deep as the shape, whatever the request holds.
impl Guard<'_> {
    fn fields(&mut self, fields: &[Field]) -> Result<(), Refusal> {
        let outer_name_bytes = self.long_name_bytes;
        for field in fields {
            if field.tag.is_none() && field.versions.contains(&self.version) {
                let before = self.rest.len();
                self.value(field.name, &field.kind)?;
                if let Kind::Text = field.kind {
                    self.long_name_bytes += (before - self.rest.len()).saturating_sub(FREE_NAME_LEN);
                }
            }
        }
        self.long_name_bytes = outer_name_bytes;
        if self.is_flexible { self.tagged_fields(fields) } else { Ok(()) }
    }

    #[inline(always)]
    fn value(&mut self, name: &'static str, kind: &Kind) -> Result<(), Refusal> {
        match *kind {
            Kind::Fixed(len) => self.skip(len).map_err(blame(name)),
            Kind::Text => self.text().map_err(blame(name)),
            Kind::Data => self.length().and_then(|len| self.skip(len)).map_err(blame(name)),
            Kind::Array(element) => self.array(name, element),
            Kind::Struct(fields) | Kind::Element { fields, .. } => self.fields(fields),
            Kind::NullableStruct(fields) => match read::fixed(&mut self.rest).map_err(blame(name))? {
                [1] => self.fields(fields),
                _ => Ok(()),
            },
        }
    }

    fn array(&mut self, name: &'static str, element: &Kind) -> Result<(), Refusal> {
        let count = self.length().map_err(blame(name))?;
        if count > self.rest.len() {
            return Err(blame(name)(Flaw::CountBeyondFrame(count)));
        }
        self.spend(
            count.saturating_mul(element.decoded_size().max(MIN_ELEMENT_BYTES) + self.long_name_bytes),
        )?;
        match *element {
            Kind::Fixed(len) => self.skip(count.saturating_mul(len)).map_err(blame(name)),
            _ => (0..count).try_for_each(|_| self.value(name, element)),
        }
    }

    fn tagged_fields(&mut self, fields: &[Field]) -> Result<(), Refusal> {
        let blame = blame("a tagged field");
        for _ in 0..read::unsigned_varint(&mut self.rest).map_err(&blame)? {
            let (tag, value) = read::tagged_field(&mut self.rest).map_err(&blame)?;
            match fields.iter().find(|field| field.tag == Some(tag)) {
                Some(field) => self.known_tagged_field(field, value)?,
                None if i32::try_from(tag).is_err() => return Err(blame(Flaw::HugeTag)),
                None => self.spend(UNKNOWN_TAG_BYTES)?,
            }
        }
        Ok(())
    }

    /// The codec ignores the size of a field that it knows. If that were wrong, it would go on from
    /// another byte than the guard.
    fn known_tagged_field(&mut self, field: &Field, value: &[u8]) -> Result<(), Refusal> {
        if !field.versions.contains(&self.version) {
            return Err(blame(field.name)(Flaw::TagOutOfVersion));
        }
        let mut inner = Guard { rest: value, ..*self };
        inner.value(field.name, &field.kind)?;
        self.budget = inner.budget;
        if inner.rest.is_empty() { Ok(()) } else { Err(blame(field.name)(Flaw::WrongTaggedSize)) }
    }

    fn text(&mut self) -> Result<(), Flaw> {
        if !self.is_flexible {
            return read::string(&mut self.rest).map(drop);
        }
        match self.length()? {
            len @ ..=MAX_STRING_LEN => self.skip(len),
            len => Err(Flaw::LongString(len)),
        }
    }

    /// Null counts as empty.
    fn length(&mut self) -> Result<usize, Flaw> {
        let len = if self.is_flexible {
            read::compact_length(&mut self.rest)
        } else {
            read::length(&mut self.rest)
        };
        len.map(Option::unwrap_or_default)
    }

    fn skip(&mut self, len: usize) -> Result<(), Flaw> {
        read::take(&mut self.rest, len).map(drop)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.budget = self.budget.checked_sub(bytes).ok_or(Refusal::OverBudget)?;
        Ok(())
    }
}
