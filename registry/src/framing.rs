//! Confluent's wire format: how a record's key or value names its schema.
//!
//! The name is a zero byte and a big-endian id, or a one and a GUID. It stands before the payload,
//! or in a header.

use std::borrow::Cow;
use std::fmt;

use uuid::Uuid;

const ID_MAGIC: u8 = 0;
const GUID_MAGIC: u8 = 1;

/// One of the two parts of a record that can have a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Key,
    Value,
}

impl Part {
    /// The header that may name this part's schema. Where it repeats, the last one counts.
    pub fn header(self) -> &'static str {
        match self {
            Self::Key => "__key_schema_id",
            Self::Value => "__value_schema_id",
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Key => "key",
            Self::Value => "value",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SchemaId {
    Id(i32),
    Guid(Uuid),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "id {id}"),
            Self::Guid(guid) => write!(f, "GUID {guid}"),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Framed<'a> {
    pub id: SchemaId,
    /// A copy only where a header carries Protobuf's message indexes, which lead the payload here.
    pub payload: Cow<'a, [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FramingError {
    #[error("it is too short to name a schema; write it with a Schema Registry serializer")]
    TooShort,
    #[error(
        "it begins with the byte {0:#04x}, not with a schema's id; write it with a Schema Registry serializer"
    )]
    UnknownMagic(u8),
    #[error("its schema header holds neither an id nor a GUID")]
    BadHeader,
}

/// Finds the schema's name in `header`, the value of [`Part::header`], or else at the start of `data`.
pub fn split<'a>(data: &'a [u8], header: Option<&[u8]>) -> Result<Framed<'a>, FramingError> {
    let Some(header) = header else {
        let (id, payload) = take_id(data)?;
        return Ok(Framed { id, payload: Cow::Borrowed(payload) });
    };
    let (id, indexes) = take_id(header).map_err(|_| FramingError::BadHeader)?;
    let payload = if indexes.is_empty() { Cow::Borrowed(data) } else { Cow::Owned([indexes, data].concat()) };
    Ok(Framed { id, payload })
}

/// Puts the schema's name before a payload.
pub fn frame(id: SchemaId, payload: &[u8]) -> Vec<u8> {
    match id {
        SchemaId::Id(id) => [&[ID_MAGIC][..], &id.to_be_bytes(), payload].concat(),
        SchemaId::Guid(guid) => [&[GUID_MAGIC][..], guid.as_bytes(), payload].concat(),
    }
}

fn take_id(bytes: &[u8]) -> Result<(SchemaId, &[u8]), FramingError> {
    let named = match bytes.split_first() {
        Some((&ID_MAGIC, rest)) => {
            rest.split_first_chunk().map(|(id, rest)| (SchemaId::Id(i32::from_be_bytes(*id)), rest))
        }
        Some((&GUID_MAGIC, rest)) => {
            rest.split_first_chunk().map(|(guid, rest)| (SchemaId::Guid(Uuid::from_bytes(*guid)), rest))
        }
        Some((&magic, _)) => return Err(FramingError::UnknownMagic(magic)),
        None => None,
    };
    named.ok_or(FramingError::TooShort)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GUID: SchemaId = SchemaId::Guid(Uuid::from_u128(0x0102_0304));

    #[test]
    fn an_id_or_a_guid_leads_the_payload() {
        assert_eq!(frame(SchemaId::Id(258), b"ab"), b"\0\0\0\x01\x02ab");
        for id in [SchemaId::Id(258), GUID] {
            assert_eq!(split(&frame(id, b"ab"), None), Ok(Framed { id, payload: b"ab".into() }));
        }
    }

    #[test]
    fn a_header_wins_over_the_payload_and_lends_it_the_message_indexes() {
        let data = frame(SchemaId::Id(1), b"ab");
        assert_eq!(split(&data, Some(&frame(GUID, b""))), Ok(Framed { id: GUID, payload: (&data).into() }));
        assert_eq!(split(b"ab", Some(&frame(GUID, b"\0"))), Ok(Framed { id: GUID, payload: b"\0ab".into() }));
    }

    #[test]
    fn other_bytes_name_no_schema() {
        assert_eq!(split(b"", None), Err(FramingError::TooShort));
        assert_eq!(split(b"\0\0\0\0", None), Err(FramingError::TooShort));
        assert_eq!(split(b"\x01\0\0\0\0", None), Err(FramingError::TooShort));
        assert_eq!(split(b"{}", None), Err(FramingError::UnknownMagic(b'{')));
        assert_eq!(split(b"\0\0\0\0\x01", Some(b"7")), Err(FramingError::BadHeader));
    }
}
