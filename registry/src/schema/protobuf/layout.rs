//! What a walk over a payload needs to know of each message, in tables made once for a schema.

use std::collections::BTreeMap;

use prost::encoding::encode_varint;
use prost_reflect::{Cardinality, FileDescriptor, Kind, MessageDescriptor};

use super::check::take_varint;
use crate::schema::PayloadError;

#[derive(Debug)]
pub(super) struct Layouts {
    all: Vec<Layout>,
    /// The messages among which a payload's first index chooses.
    top: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Layout {
    pub message: MessageDescriptor,
    /// By number, with the extensions.
    pub fields: Vec<Field>,
    pub required: usize,
    nested: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Field {
    pub number: u32,
    pub encoding: Encoding,
    pub is_repeated: bool,
    /// Its place among the message's required fields.
    pub required: Option<u16>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Encoding {
    Varint,
    Fixed32,
    Fixed64,
    Bytes,
    String,
    Message(usize),
    Group(usize),
}

type Places<'a> = BTreeMap<&'a str, usize>;

impl Layouts {
    pub(super) fn of(file: &FileDescriptor) -> Self {
        let messages: Vec<_> = file.parent_pool().all_messages().collect();
        let places: Places<'_> = messages.iter().enumerate().map(|(at, it)| (it.full_name(), at)).collect();
        let top = message_file(file).messages().map(|message| places[message.full_name()]).collect();
        Self { all: messages.iter().map(|message| Layout::of(message, &places)).collect(), top }
    }

    pub(super) fn get(&self, place: usize) -> &Layout {
        &self.all[place]
    }

    /// Follows the indexes that lead a payload: their count, then a position at each level of nesting.
    pub(super) fn select<'a>(&self, mut payload: &'a [u8]) -> Result<(&Layout, &'a [u8]), PayloadError> {
        let count = take_index(&mut payload)?;
        // No indexes stand for the first message.
        let mut layout = self.choose(&self.top, if count == 0 { 0 } else { take_index(&mut payload)? })?;
        for _ in 1..count {
            layout = self.choose(&layout.nested, take_index(&mut payload)?)?;
        }
        Ok((layout, payload))
    }

    fn choose(&self, among: &[usize], index: usize) -> Result<&Layout, PayloadError> {
        among.get(index).map(|&place| self.get(place)).ok_or_else(|| {
            PayloadError::new(format_args!("the message index {index} names no message of the schema"))
        })
    }

    /// The message of this full name, or name within the package, or else the first; and its indexes.
    pub(super) fn find(&self, name: Option<&str>) -> Result<(&Layout, Vec<u8>), PayloadError> {
        let mut path = Vec::new();
        let layout = self.search(&self.top, name, &mut path).ok_or_else(|| {
            let known: Vec<_> = self.top.iter().map(|&place| self.get(place).message.name()).collect();
            PayloadError::new(match name {
                Some(name) => format!("the schema has no message {name:?}; it has {}", known.join(", ")),
                None => "the schema has no message".to_owned(),
            })
        })?;
        let mut indexes = Vec::new();
        let path = if path == [0] { &[][..] } else { &path };
        [path.len()].iter().chain(path).for_each(|&index| encode_varint(index as u64 * 2, &mut indexes));
        Ok((layout, indexes))
    }

    fn search(&self, among: &[usize], name: Option<&str>, path: &mut Vec<usize>) -> Option<&Layout> {
        for (index, layout) in among.iter().map(|&place| self.get(place)).enumerate() {
            path.push(index);
            if name
                .is_none_or(|name| name == layout.message.full_name() || name == local_name(&layout.message))
            {
                return Some(layout);
            }
            if let Some(found) = self.search(&layout.nested, name, path) {
                return Some(found);
            }
            path.pop();
        }
        None
    }
}

/// A file that only passes on one other file stands for that one, as it does for Confluent.
pub(super) fn message_file(file: &FileDescriptor) -> FileDescriptor {
    let only_export = file.public_dependencies().next().filter(|_| file.public_dependencies().len() == 1);
    only_export.filter(|_| file.messages().len() == 0).unwrap_or_else(|| file.clone())
}

/// The name without its package.
pub(super) fn local_name(message: &MessageDescriptor) -> &str {
    message.full_name()[message.package_name().len()..].trim_start_matches('.')
}

/// Indexes are in zigzag form, where odd numbers are negative.
fn take_index(payload: &mut &[u8]) -> Result<usize, PayloadError> {
    let index = take_varint(payload).ok().filter(|zigzag| zigzag % 2 == 0);
    index.and_then(|zigzag| usize::try_from(zigzag / 2).ok()).ok_or_else(|| {
        PayloadError::new("it lacks the message indexes that follow the id of a Protobuf schema")
    })
}

impl Layout {
    fn of(message: &MessageDescriptor, places: &Places<'_>) -> Self {
        let mut required = 0;
        let mut field = |number, kind, is_group, cardinality| Field {
            number,
            encoding: Encoding::of(&kind, is_group, places),
            is_repeated: cardinality == Cardinality::Repeated,
            required: (cardinality == Cardinality::Required).then(|| {
                required += 1;
                required - 1
            }),
        };
        let mut fields = Vec::with_capacity(message.fields().len());
        fields.extend(
            message.fields().map(|it| field(it.number(), it.kind(), it.is_group(), it.cardinality())),
        );
        fields.extend(
            message.extensions().map(|it| field(it.number(), it.kind(), it.is_group(), it.cardinality())),
        );
        fields.sort_by_key(|field| field.number);
        let nested = message.child_messages().map(|child| places[child.full_name()]).collect();
        Self { message: message.clone(), fields, required: required.into(), nested }
    }

    pub(super) fn field(&self, number: u32) -> Option<&Field> {
        // Most messages number their fields from one, without gaps.
        let guess = self.fields.get(number as usize - 1).filter(|field| field.number == number);
        guess.or_else(|| {
            self.fields.get(self.fields.binary_search_by_key(&number, |field| field.number).ok()?)
        })
    }

    pub(super) fn name_of(&self, number: u32) -> String {
        let field = self.message.get_field(number);
        field.map_or_else(|| format!("field {number}"), |field| field.name().to_owned())
    }
}

impl Encoding {
    fn of(kind: &Kind, is_group: bool, places: &Places<'_>) -> Self {
        match kind {
            Kind::Int32 | Kind::Int64 | Kind::Uint32 | Kind::Uint64 | Kind::Sint32 | Kind::Sint64 => {
                Self::Varint
            }
            Kind::Bool | Kind::Enum(_) => Self::Varint,
            Kind::Float | Kind::Fixed32 | Kind::Sfixed32 => Self::Fixed32,
            Kind::Double | Kind::Fixed64 | Kind::Sfixed64 => Self::Fixed64,
            Kind::Bytes => Self::Bytes,
            Kind::String => Self::String,
            Kind::Message(message) if is_group => Self::Group(places[message.full_name()]),
            Kind::Message(message) => Self::Message(places[message.full_name()]),
        }
    }
}
