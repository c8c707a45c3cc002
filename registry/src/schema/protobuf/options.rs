//! A descriptor holds an option either as it is written, or as a value of its declared type.
//! This file goes from values to writing, and picks out the options that shape payloads.

use prost::DecodeError;
use prost_reflect::prost_types::uninterpreted_option::NamePart;
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, EnumOptions, FieldDescriptorProto, FileDescriptorProto,
    MessageOptions, UninterpretedOption,
};
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, ReflectMessage, Value};

use super::print::{enclose, quote, quote_bytes};

const WRITTEN: &str = "uninterpreted_option";

/// The options of a declaration as they are written.
macro_rules! written {
    ($declaration:expr) => {
        $declaration.options.as_ref().map_or(&[][..], |options| &options.uninterpreted_option)
    };
}
pub(super) use written;

/// Whether the message stands for a `map<K, V>` field, and is not written itself.
pub(super) fn is_implied_by_map(message: &DescriptorProto) -> bool {
    message.options.as_ref().is_some_and(MessageOptions::map_entry)
}

/// Confluent's text for a descriptor declares the entries of maps outright.
pub(super) fn is_map_entry(message: &DescriptorProto) -> bool {
    is_implied_by_map(message) || is_set(written!(message), "map_entry")
}

fn is_set(options: &[UninterpretedOption], name: &str) -> bool {
    options.iter().any(|option| {
        matches!(&option.name[..], [part] if !part.is_extension && part.name_part == name)
            && option.identifier_value() == "true"
    })
}

/// Drops all options but `map_entry` and `allow_alias`.
pub(super) fn keep_structural(file: &mut FileDescriptorProto) {
    visit(file, &mut |options| match options {
        Options::Message(message) => {
            let map_entry = is_map_entry(message).then_some(true);
            message.options = map_entry.map(|_| MessageOptions { map_entry, ..Default::default() });
        }
        Options::Enum(declared) => {
            let is_given = declared.options.as_ref().is_some_and(EnumOptions::allow_alias);
            let allow_alias = (is_given || is_set(written!(declared), "allow_alias")).then_some(true);
            declared.options = allow_alias.map(|_| EnumOptions { allow_alias, ..Default::default() });
        }
        Options::Other(written) => written.clear(),
    });
}

pub(super) fn any_structural(file: &mut FileDescriptorProto) -> bool {
    any(file, |options| match options {
        Options::Message(message) => message.options.is_some(),
        Options::Enum(declared) => declared.options.is_some(),
        Options::Other(_) => false,
    })
}

pub(super) fn any_written(file: &mut FileDescriptorProto) -> bool {
    any(file, |options| match options {
        Options::Message(message) => !written!(message).is_empty(),
        Options::Enum(declared) => !written!(declared).is_empty(),
        Options::Other(written) => !written.is_empty(),
    })
}

fn any(file: &mut FileDescriptorProto, test: impl Fn(Options<'_>) -> bool) -> bool {
    let mut found = false;
    visit(file, &mut |options| found |= test(options));
    found
}

enum Options<'a> {
    Message(&'a mut DescriptorProto),
    Enum(&'a mut EnumDescriptorProto),
    Other(&'a mut Vec<UninterpretedOption>),
}

macro_rules! visit_each {
    ($declarations:expr, $visitor:expr) => {
        for options in $declarations.into_iter().filter_map(|declaration| declaration.options.as_mut()) {
            $visitor(Options::Other(&mut options.uninterpreted_option));
        }
    };
}

fn visit(file: &mut FileDescriptorProto, visitor: &mut impl FnMut(Options<'_>)) {
    visit_each!([&mut *file], visitor);
    visit_each!(&mut file.service, visitor);
    visit_each!(file.service.iter_mut().flat_map(|service| &mut service.method), visitor);
    visit_scope(&mut file.message_type, &mut file.enum_type, &mut file.extension, visitor);
}

fn visit_scope(
    messages: &mut [DescriptorProto],
    enums: &mut [EnumDescriptorProto],
    extensions: &mut [FieldDescriptorProto],
    visitor: &mut impl FnMut(Options<'_>),
) {
    visit_each!(extensions, visitor);
    for declared in enums {
        visit_each!(&mut declared.value, visitor);
        visitor(Options::Enum(declared));
    }
    for message in messages {
        visit_each!(&mut message.field, visitor);
        visit_each!(&mut message.oneof_decl, visitor);
        visit_each!(&mut message.extension_range, visitor);
        visit_scope(&mut message.nested_type, &mut message.enum_type, &mut message.extension, visitor);
        visitor(Options::Message(message));
    }
}

/// Decodes a file's descriptor with the custom options that `pool` declares.
pub(super) fn decode(descriptor: &[u8], pool: &DescriptorPool) -> Result<DynamicMessage, DecodeError> {
    let standard = FileDescriptorProto::default().descriptor();
    let is_imported = pool.get_file_by_name(standard.parent_file().name()).is_some();
    let extended = pool.get_message_by_name(standard.full_name()).filter(|_| is_imported);
    DynamicMessage::decode(extended.unwrap_or(standard), descriptor)
}

/// The descriptor with each option's value turned into writing, in order of their names.
pub(super) fn spell_out(
    descriptor: &[u8],
    pool: &DescriptorPool,
) -> Result<FileDescriptorProto, DecodeError> {
    let mut file = decode(descriptor, pool)?;
    spell_out_under(&mut file)?;
    file.transcode_to()
}

fn spell_out_under(declaration: &mut DynamicMessage) -> Result<(), DecodeError> {
    for (field, value) in declaration.fields_mut() {
        match value {
            Value::Message(options) if field.name() == "options" => *options = spelled(options)?,
            Value::List(items) => {
                items.iter_mut().filter_map(Value::as_message_mut).try_for_each(spell_out_under)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn spelled(options: &DynamicMessage) -> Result<DynamicMessage, DecodeError> {
    let mut list = MessageOptions::default();
    for (name, values) in entries(options).into_iter().filter(|(name, _)| name.name_part != WRITTEN) {
        list.uninterpreted_option.extend(values.into_iter().map(|value| UninterpretedOption {
            name: vec![name.clone()],
            // The printer takes an identifier as it is.
            identifier_value: Some(value),
            ..Default::default()
        }));
    }
    // Every kind of options keeps this list under the same number.
    let mut result = DynamicMessage::new(options.descriptor());
    result.transcode_from(&list).map(|()| result)
}

/// The fields that are set, each with the text of its values.
fn entries(message: &DynamicMessage) -> Vec<(NamePart, Vec<String>)> {
    let part = |name: &str, is_extension| NamePart { name_part: name.to_owned(), is_extension };
    let fields = message.fields().map(|(it, value)| (part(it.name(), false), texts(value, &it.kind())));
    let custom =
        message.extensions().map(|(it, value)| (part(it.full_name(), true), texts(value, &it.kind())));
    let mut entries: Vec<_> = fields.chain(custom).collect();
    entries.sort_by(|(one, _), (other, _)| one.name_part.cmp(&other.name_part));
    entries
}

fn texts(value: &Value, kind: &Kind) -> Vec<String> {
    let text = match (value, kind) {
        (Value::List(items), _) => return items.iter().flat_map(|item| texts(item, kind)).collect(),
        (Value::Map(map), Kind::Message(entry)) => {
            let (keys, values) = (entry.map_entry_key_field().kind(), entry.map_entry_value_field().kind());
            let pairs = map.iter().map(|(key, value)| {
                let (key, value) =
                    (texts(&key.clone().into(), &keys).concat(), texts(value, &values).concat());
                enclose('{', &[format!("key: {key}"), format!("value: {value}")], '}')
            });
            let mut pairs: Vec<_> = pairs.collect();
            pairs.sort();
            return pairs;
        }
        (Value::Message(message), _) => message_text(message),
        (Value::EnumNumber(number), Kind::Enum(declared)) => {
            declared.get_value(*number).map_or_else(|| number.to_string(), |value| value.name().to_owned())
        }
        (Value::String(text), _) => quote(text),
        (Value::Bytes(bytes), _) => quote_bytes(bytes),
        (Value::F32(number), _) => format!("{number:?}").to_lowercase(),
        (Value::F64(number), _) => format!("{number:?}").to_lowercase(),
        (other, _) => other.to_string(),
    };
    vec![text]
}

fn message_text(message: &DynamicMessage) -> String {
    let lines = entries(message).into_iter().map(|(name, mut values)| {
        let value = if values.len() == 1 { values.remove(0) } else { enclose('[', &values, ']') };
        match name {
            NamePart { name_part, is_extension: true } => format!("[{name_part}]: {value}"),
            NamePart { name_part, .. } => format!("{name_part}: {value}"),
        }
    });
    enclose('{', &lines.collect::<Vec<_>>(), '}')
}
