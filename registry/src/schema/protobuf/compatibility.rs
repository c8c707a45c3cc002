//! Confluent's rules for which changes to a Protobuf schema keep old payloads readable.
//!
//! Messages are matched by name and fields by number. Enums never matter: they are open.

use std::collections::{BTreeMap, BTreeSet};

use prost_reflect::{Cardinality, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor, OneofDescriptor};

use super::layout::{local_name, message_file};
use crate::schema::Incompatibility;

pub(super) fn compare(reader: &FileDescriptor, writer: &FileDescriptor) -> Vec<Incompatibility> {
    let (reader, writer) = (message_file(reader), message_file(writer));
    let mut comparison = Comparison::default();
    let (ours, theirs) = (reader.package_name(), writer.package_name());
    if ours != theirs {
        let reason = format!("the reader's package is {ours:?} and the writer's is {theirs:?}");
        comparison.report("PACKAGE_CHANGED", "package", reason);
    }
    comparison.declarations(reader.messages().collect(), writer.messages().collect());
    // A list and no recursion, since messages can refer to each other in a chain of any length.
    let mut next = 0;
    while let Some((reader, writer)) = comparison.pairs.get(next).cloned() {
        comparison.fields(&reader, &writer);
        next += 1;
    }
    comparison.found
}

#[derive(Default)]
struct Comparison {
    /// Each reader's message with the writer's that it must read, declared or imported.
    pairs: Vec<(MessageDescriptor, MessageDescriptor)>,
    paired: BTreeSet<(String, String)>,
    found: Vec<Incompatibility>,
}

impl Comparison {
    fn report(&mut self, kind: &'static str, path: &str, reason: impl Into<String>) {
        self.found.push(Incompatibility { kind, path: path.to_owned(), reason: reason.into() });
    }

    fn pair(&mut self, reader: &MessageDescriptor, writer: &MessageDescriptor) {
        if self.paired.insert((reader.full_name().to_owned(), writer.full_name().to_owned())) {
            self.pairs.push((reader.clone(), writer.clone()));
        }
    }

    /// A payload may be any of the writer's messages, so none may go.
    fn declarations(&mut self, readers: Vec<MessageDescriptor>, writers: Vec<MessageDescriptor>) {
        let readers: BTreeMap<_, _> = readers.iter().map(|message| (message.name(), message)).collect();
        for writer in writers.iter().filter(|message| !message.is_map_entry()) {
            let Some(reader) = readers.get(writer.name()) else {
                self.report(
                    "MESSAGE_REMOVED",
                    writer.full_name(),
                    "the reader lacks this message of the writer",
                );
                continue;
            };
            self.pair(reader, writer);
            self.declarations(reader.child_messages().collect(), writer.child_messages().collect());
        }
    }

    fn fields(&mut self, reader: &MessageDescriptor, writer: &MessageDescriptor) {
        for field in reader.fields() {
            let written = writer.get_field(field.number());
            if is_required(&field) && !written.as_ref().is_some_and(is_required) {
                let reason = "the reader requires this field, and the writer may leave it out";
                self.report("REQUIRED_FIELD_ADDED", field.full_name(), reason);
            } else if let Some(written) = &written {
                self.labels(&field, written);
            }
            if let Some(written) = &written {
                self.types(&field, &field, written);
            }
        }
        for field in writer.fields().filter(|it| is_required(it) && reader.get_field(it.number()).is_none()) {
            let reason = "the writer requires this field, and the reader lacks it";
            self.report("REQUIRED_FIELD_REMOVED", field.full_name(), reason);
        }
        oneofs(writer).for_each(|oneof| self.lost_members(&oneof, reader));
        oneofs(reader).for_each(|oneof| self.joined_members(&oneof, writer));
    }

    /// Repeated numbers are packed, which a reader of one number cannot take.
    fn labels(&mut self, reader: &FieldDescriptor, writer: &FieldDescriptor) {
        let is_number = |field: &FieldDescriptor| matches!(class(field), Class::Number(_));
        let (ours, theirs) = (reader.cardinality(), writer.cardinality());
        if ours != theirs && is_number(reader) && is_number(writer) {
            let reason =
                format!("it is {ours:?} for the reader and {theirs:?} for the writer").to_lowercase();
            self.report("FIELD_NUMERIC_LABEL_CHANGED", reader.full_name(), reason);
        }
    }

    /// `reader` and `writer` are `field` and its match, or their keys or values if they are maps.
    fn types(&mut self, field: &FieldDescriptor, reader: &FieldDescriptor, writer: &FieldDescriptor) {
        let kind = match (class(reader), class(writer)) {
            (Class::Map(ours), Class::Map(theirs)) => {
                return ours
                    .fields()
                    .zip(theirs.fields())
                    .for_each(|(ours, theirs)| self.types(field, &ours, &theirs));
            }
            (Class::Message(ours), Class::Message(theirs)) if reader.is_group() == writer.is_group() => {
                if local_name(&ours) == local_name(&theirs) {
                    return self.pair(&ours, &theirs);
                }
                "FIELD_NAMED_TYPE_CHANGED"
            }
            (ours, theirs) if ours == theirs => return,
            (Class::Number(_) | Class::Text, Class::Number(_) | Class::Text) => "FIELD_SCALAR_KIND_CHANGED",
            _ => "FIELD_KIND_CHANGED",
        };
        let (number, ours, theirs) = (field.number(), type_name(reader), type_name(writer));
        let reason = format!("field {number} holds {ours} for the reader and {theirs} for the writer");
        self.report(kind, field.full_name(), reason);
    }

    /// The reader could not tell a member that it lacks from none being set. A whole oneof may go.
    fn lost_members(&mut self, oneof: &OneofDescriptor, reader: &MessageDescriptor) {
        let (kept, lost): (Vec<_>, Vec<_>) =
            oneof.fields().partition(|it| reader.get_field(it.number()).is_some());
        if kept.is_empty() && oneofs(reader).all(|ours| ours.name() != oneof.name()) {
            return;
        }
        for field in lost {
            let reason = format!("the reader lacks this member of the writer's oneof {}", oneof.name());
            self.report("ONEOF_FIELD_REMOVED", field.full_name(), reason);
        }
    }

    /// Of fields that the writer may set together, the reader's oneof would keep only one.
    fn joined_members(&mut self, oneof: &OneofDescriptor, writer: &MessageDescriptor) {
        let written: Vec<_> = oneof.fields().filter_map(|field| writer.get_field(field.number())).collect();
        let origins: Vec<_> =
            written.iter().map(|it| it.containing_oneof().filter(|it| !it.is_synthetic())).collect();
        let loose = origins.iter().filter(|origin| origin.is_none()).count();
        let kind = match loose {
            2.. => "MULTIPLE_FIELDS_MOVED_TO_ONEOF",
            _ if origins.iter().any(|origin| *origin != origins[0]) => "FIELD_MOVED_TO_EXISTING_ONEOF",
            _ => return,
        };
        let names: Vec<_> = written.iter().map(FieldDescriptor::name).collect();
        let reason =
            format!("the reader keeps only one of {}, and the writer may set several", names.join(", "));
        self.report(kind, oneof.full_name(), reason);
    }
}

fn is_required(field: &FieldDescriptor) -> bool {
    field.cardinality() == Cardinality::Required
}

fn oneofs(message: &MessageDescriptor) -> impl Iterator<Item = OneofDescriptor> {
    message.oneofs().filter(|oneof| !oneof.is_synthetic())
}

/// Scalars of one class can take each other's place.
#[derive(PartialEq)]
enum Class {
    /// Named by one type of those that share an encoding.
    Number(Kind),
    Text,
    Message(MessageDescriptor),
    Map(MessageDescriptor),
}

fn class(field: &FieldDescriptor) -> Class {
    match field.kind() {
        Kind::Int32 | Kind::Int64 | Kind::Uint32 | Kind::Uint64 | Kind::Bool | Kind::Enum(_) => {
            Class::Number(Kind::Int64)
        }
        Kind::Sint32 | Kind::Sint64 => Class::Number(Kind::Sint64),
        Kind::Fixed32 | Kind::Sfixed32 => Class::Number(Kind::Fixed32),
        Kind::Fixed64 | Kind::Sfixed64 => Class::Number(Kind::Fixed64),
        kind @ (Kind::Float | Kind::Double) => Class::Number(kind),
        Kind::String | Kind::Bytes => Class::Text,
        Kind::Message(entry) if field.is_map() => Class::Map(entry),
        Kind::Message(message) => Class::Message(message),
    }
}

fn type_name(field: &FieldDescriptor) -> String {
    match field.kind() {
        _ if field.is_map() => "a map".to_owned(),
        kind if field.is_group() => format!("the group {kind:?}"),
        kind => format!("{kind:?}"),
    }
}
