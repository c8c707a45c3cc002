//! The three forms in which a schema is stored and returned.

use prost::Message;
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
};
use prost_reflect::{FileDescriptor, Value};

use super::{options, print};

#[derive(Debug)]
pub(super) struct Forms {
    /// Without comments and in one layout, but with the author's order and names.
    pub canonical: String,
    /// Also with full type names, and in order wherever that has no meaning.
    pub normalized: String,
    /// An encoded `FileDescriptorProto`.
    pub descriptor: Vec<u8>,
}

impl Forms {
    /// Without `with_options`, the texts keep the options as they are written.
    pub(super) fn of(
        written: &FileDescriptorProto,
        linked: &FileDescriptor,
        with_options: Option<&FileDescriptor>,
    ) -> Self {
        let spelled =
            with_options.and_then(|it| options::spell_out(&it.encode_to_vec(), it.parent_pool()).ok());
        let mut file = spelled.unwrap_or_else(|| written.clone());
        file.dependency.clone_from(&written.dependency);
        adopt_names(&mut file, written);
        let canonical = print::file(&file);
        adopt_names(&mut file, linked.file_descriptor_proto());
        put_in_order(&mut file);
        let descriptor = descriptor(with_options.unwrap_or(linked), written);
        Self { canonical, normalized: print::file(&file), descriptor }
    }
}

/// The linked file, without the imports that were added for the linker.
fn descriptor(linked: &FileDescriptor, written: &FileDescriptorProto) -> Vec<u8> {
    let encoded = linked.encode_to_vec();
    if linked.file_descriptor_proto().dependency == written.dependency {
        return encoded;
    }
    let Ok(mut file) = options::decode(&encoded, linked.parent_pool()) else { return encoded };
    if let Some(imports) = file.get_field_by_name_mut("dependency").and_then(Value::as_list_mut) {
        imports.truncate(written.dependency.len());
    }
    file.encode_to_vec()
}

/// Takes over how another descriptor of the same file names types, and which messages its maps imply.
fn adopt_names(file: &mut FileDescriptorProto, from: &FileDescriptorProto) {
    adopt_in_messages(&mut file.message_type, &from.message_type);
    adopt_in_fields(&mut file.extension, &from.extension);
    let methods = file.service.iter_mut().flat_map(|service| &mut service.method);
    for (method, from) in methods.zip(from.service.iter().flat_map(|service| &service.method)) {
        method.input_type.clone_from(&from.input_type);
        method.output_type.clone_from(&from.output_type);
    }
}

fn adopt_in_messages(messages: &mut [DescriptorProto], from: &[DescriptorProto]) {
    for (message, from) in messages.iter_mut().zip(from) {
        if options::is_implied_by_map(from) {
            message.options.get_or_insert_default().map_entry = Some(true);
        }
        adopt_in_fields(&mut message.field, &from.field);
        adopt_in_fields(&mut message.extension, &from.extension);
        adopt_in_messages(&mut message.nested_type, &from.nested_type);
    }
}

fn adopt_in_fields(fields: &mut [FieldDescriptorProto], from: &[FieldDescriptorProto]) {
    for (field, from) in fields.iter_mut().zip(from) {
        field.type_name.clone_from(&from.type_name);
        field.extendee.clone_from(&from.extendee);
    }
}

/// Messages keep their order, by which payloads name them.
fn put_in_order(file: &mut FileDescriptorProto) {
    file.syntax.take_if(|syntax| syntax == "proto2");
    let public: Vec<_> =
        file.public_dependency.iter().filter_map(|&at| file.dependency.get(at as usize)).cloned().collect();
    file.dependency.sort();
    file.dependency.dedup();
    let positions = public.iter().filter_map(|name| file.dependency.binary_search(name).ok());
    file.public_dependency = positions.map(|at| at as i32).collect();
    order_scope(&mut file.message_type, &mut file.enum_type, &mut file.extension);
}

fn order_scope(
    messages: &mut [DescriptorProto],
    enums: &mut [EnumDescriptorProto],
    extensions: &mut [FieldDescriptorProto],
) {
    extensions.sort_by(|one, other| (one.extendee(), one.number()).cmp(&(other.extendee(), other.number())));
    for declared in enums {
        // The first value is the default, and in proto3 it must be zero.
        if let [_, others @ ..] = &mut declared.value[..] {
            others.sort_by(|one, other| (one.number(), one.name()).cmp(&(other.number(), other.name())));
        }
        declared.reserved_range.sort_by_key(|range| range.start);
        declared.reserved_name.sort();
    }
    for message in messages {
        message.field.sort_by_key(FieldDescriptorProto::number);
        message.reserved_range.sort_by_key(|range| range.start);
        message.reserved_name.sort();
        message.extension_range.sort_by_key(|range| range.start);
        order_scope(&mut message.nested_type, &mut message.enum_type, &mut message.extension);
    }
}
