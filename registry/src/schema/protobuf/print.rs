//! Prints a descriptor as `.proto` text, in Confluent's layout. The descriptor need not be valid.

use std::collections::{BTreeMap, BTreeSet};

use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto, MethodDescriptorProto,
    ServiceDescriptorProto, UninterpretedOption,
};

use super::options::{self, written};

const MAX_FIELD_NUMBER: i32 = (1 << 29) - 1;

pub(super) fn file(file: &FileDescriptorProto) -> String {
    let mut head = String::new();
    if !file.syntax().is_empty() {
        head += &format!("syntax = {};\n", quote(file.syntax()));
    }
    if !file.package().is_empty() {
        head += &format!("package {};\n", file.package());
    }
    let mut scope = Scope::of(&file.message_type, file.syntax() == "proto3");
    let extensions = scope.extensions(&file.extension);
    let types = scope.types(&file.enum_type);
    let services = file.service.iter().map(service).collect();
    head + &sections([imports(file), statements(written!(file)), types, extensions, services])
}

fn imports(file: &FileDescriptorProto) -> String {
    let public: BTreeSet<_> = file.public_dependency.iter().map(|&at| at as usize).collect();
    let of_kind = |is_public, keywords| {
        let public = &public;
        let names =
            file.dependency.iter().enumerate().filter(move |(at, _)| public.contains(at) == is_public);
        names.map(move |(_, name)| format!("{keywords} {};\n", quote(name)))
    };
    of_kind(false, "import").chain(of_kind(true, "import public")).collect()
}

/// The messages that are declared in a file or in another message.
struct Scope<'a> {
    messages: &'a [DescriptorProto],
    /// A map or a group takes its message from here, so that none is printed twice.
    unprinted: BTreeMap<&'a str, &'a DescriptorProto>,
    is_proto3: bool,
}

impl<'a> Scope<'a> {
    fn of(messages: &'a [DescriptorProto], is_proto3: bool) -> Self {
        Self { messages, unprinted: messages.iter().map(|it| (it.name(), it)).collect(), is_proto3 }
    }

    fn types(&self, enums: &[EnumDescriptorProto]) -> String {
        let messages = self.messages.iter().filter(|message| self.unprinted.contains_key(message.name()));
        let messages = messages.map(|message| format!("message {} {}\n", message.name(), self.body(message)));
        messages.chain(enums.iter().map(enumeration)).collect()
    }

    fn body(&self, message: &DescriptorProto) -> String {
        let mut scope = Scope::of(&message.nested_type, self.is_proto3);
        let numbers = message
            .reserved_range
            .iter()
            .map(|it| range(it.start(), it.end().saturating_sub(1), MAX_FIELD_NUMBER));
        let ranges = message.extension_range.iter().map(|it| {
            let numbers = range(it.start(), it.end().saturating_sub(1), MAX_FIELD_NUMBER);
            format!("extensions {numbers}{};\n", bracketed(assignments(written!(it))))
        });
        braced(&sections([
            reserved(numbers, &message.reserved_name),
            statements(written!(message)),
            message
                .field
                .iter()
                .filter(|field| oneof_of(field).is_none())
                .map(|field| scope.field(field))
                .collect(),
            scope.oneofs(message),
            ranges.collect(),
            scope.extensions(&message.extension),
            scope.types(&message.enum_type),
        ]))
    }

    /// In the order of their first fields.
    fn oneofs(&mut self, message: &DescriptorProto) -> String {
        let mut members: BTreeMap<usize, (usize, String)> = BTreeMap::new();
        for (at, field) in message.field.iter().enumerate() {
            if let Some(oneof) = oneof_of(field) {
                members.entry(oneof).or_insert((at, String::new())).1 += &self.field(field);
            }
        }
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort_by_key(|(_, (first, _))| *first);
        let oneofs = members.into_iter().filter_map(|(index, (_, fields))| {
            let oneof = message.oneof_decl.get(index)?;
            Some(format!(
                "oneof {} {}\n",
                oneof.name(),
                braced(&sections([statements(written!(oneof)), fields]))
            ))
        });
        oneofs.collect()
    }

    fn extensions(&mut self, fields: &[FieldDescriptorProto]) -> String {
        let blocks = fields.chunk_by(|one, next| one.extendee == next.extendee).map(|fields| {
            let lines = fields.iter().map(|field| self.field(field)).collect();
            format!("extend {} {}\n", fields[0].extendee(), braced(&sections([lines])))
        });
        blocks.collect()
    }

    fn field(&mut self, field: &FieldDescriptorProto) -> String {
        let (name, number, options) = (field.name(), field.number(), field_options(field));
        let label = match field.label() {
            Label::Repeated => "repeated ",
            Label::Required => "required ",
            Label::Optional if field.proto3_optional() => "optional ",
            Label::Optional if self.is_proto3 || field.oneof_index.is_some() => "",
            Label::Optional => "optional ",
        };
        match self.take_implied(field) {
            Some(group) if field.r#type() == Type::Group => {
                format!("{label}group {} = {number}{options} {}\n", group.name(), self.body(group))
            }
            Some(entry) => {
                let types: Vec<_> = entry.field.iter().map(type_name).collect();
                format!("map<{}> {name} = {number}{options};\n", types.join(", "))
            }
            None => format!("{label}{} {name} = {number}{options};\n", type_name(field)),
        }
    }

    /// The message that the field declares along with itself, if it is a group or a map.
    fn take_implied(&mut self, field: &FieldDescriptorProto) -> Option<&'a DescriptorProto> {
        let name = field.type_name().rsplit('.').next()?;
        let is_map = options::is_implied_by_map(self.unprinted.get(name)?)
            && field.label() == Label::Repeated
            && name == camel_case(&format!("_{}", field.name())) + "Entry";
        if is_map || field.r#type() == Type::Group { self.unprinted.remove(name) } else { None }
    }
}

/// An `optional` field of proto3 has a oneof of its own, which is not written.
fn oneof_of(field: &FieldDescriptorProto) -> Option<usize> {
    field.oneof_index.filter(|_| !field.proto3_optional()).map(|index| index as usize)
}

fn type_name(field: &FieldDescriptorProto) -> String {
    match field.type_name() {
        "" => field.r#type().as_str_name().trim_start_matches("TYPE_").to_lowercase(),
        name => name.to_owned(),
    }
}

fn field_options(field: &FieldDescriptorProto) -> String {
    let mut all = assignments(written!(field));
    all.extend(field.default_value.as_ref().map(|value| match field.r#type() {
        Type::String => format!("default = {}", quote(value)),
        // A descriptor holds bytes escaped.
        Type::Bytes => format!("default = \"{value}\""),
        _ => format!("default = {value}"),
    }));
    let json_name = field.json_name.as_ref().filter(|&name| *name != camel_case(field.name()));
    all.extend(json_name.map(|name| format!("json_name = {}", quote(name))));
    bracketed(all)
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut result = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        result.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        result.extend(letters);
    }
    result
}

fn enumeration(declared: &EnumDescriptorProto) -> String {
    let numbers = declared.reserved_range.iter().map(|it| range(it.start(), it.end(), i32::MAX));
    let mut lines = reserved(numbers, &declared.reserved_name) + &statements(written!(declared));
    for value in &declared.value {
        lines +=
            &format!("{} = {}{};\n", value.name(), value.number(), bracketed(assignments(written!(value))));
    }
    format!("enum {} {}\n", declared.name(), braced(&sections([lines])))
}

fn service(service: &ServiceDescriptorProto) -> String {
    let body = sections([statements(written!(service)), service.method.iter().map(method).collect()]);
    format!("service {} {}\n", service.name(), braced(&body))
}

fn method(method: &MethodDescriptorProto) -> String {
    let side = |streams, name| if streams { format!("(stream {name})") } else { format!("({name})") };
    let input = side(method.client_streaming(), method.input_type());
    let output = side(method.server_streaming(), method.output_type());
    let options = sections([statements(written!(method))]);
    let options = if options.is_empty() { options } else { format!(" {}", braced(&options)) };
    format!("rpc {} {input} returns {output}{options};\n", method.name())
}

fn reserved(numbers: impl Iterator<Item = String>, names: &[String]) -> String {
    numbers.chain(names.iter().map(|name| quote(name))).map(|what| format!("reserved {what};\n")).collect()
}

fn range(first: i32, last: i32, max: i32) -> String {
    match last {
        _ if last == first => first.to_string(),
        _ if last >= max => format!("{first} to max"),
        _ => format!("{first} to {last}"),
    }
}

fn statements(options: &[UninterpretedOption]) -> String {
    assignments(options).iter().map(|option| format!("option {option};\n")).collect()
}

fn assignments(options: &[UninterpretedOption]) -> Vec<String> {
    let assignment = |option: &UninterpretedOption| {
        let parts = option.name.iter().map(|part| match &part.name_part {
            name if part.is_extension => format!("({name})"),
            name => name.clone(),
        });
        format!("{} = {}", parts.collect::<Vec<_>>().join("."), value(option))
    };
    options.iter().map(assignment).collect()
}

fn value(option: &UninterpretedOption) -> String {
    let text = |bytes: &[u8]| str::from_utf8(bytes).map_or_else(|_| quote_bytes(bytes), quote);
    (option.identifier_value.clone())
        .or_else(|| option.positive_int_value.map(|number| number.to_string()))
        .or_else(|| option.negative_int_value.map(|number| number.to_string()))
        .or_else(|| option.double_value.map(|number| format!("{number:?}")))
        .or_else(|| option.string_value.as_deref().map(text))
        .unwrap_or_else(|| format!("{{ {} }}", option.aggregate_value()))
}

fn bracketed(options: Vec<String>) -> String {
    match &options[..] {
        [] => String::new(),
        [only] => format!(" [{only}]"),
        several => format!(" {}", enclose('[', several, ']')),
    }
}

/// Each part that is not empty, after a line break.
fn sections<const N: usize>(parts: [String; N]) -> String {
    parts.iter().filter(|part| !part.is_empty()).flat_map(|part| ["\n", part]).collect()
}

fn braced(sections: &str) -> String {
    format!("{{{}}}", indent(sections))
}

/// One item a line, with commas between.
pub(super) fn enclose(open: char, items: &[String], close: char) -> String {
    format!("{open}{}{close}", indent(&format!("\n{}\n", items.join(",\n"))))
}

fn indent(text: &str) -> String {
    let margin = |line| if line == "\n" { "" } else { "  " };
    text.split_inclusive('\n').flat_map(|line| [margin(line), line]).collect()
}

pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for letter in text.chars() {
        match u8::try_from(letter) {
            Ok(byte) if byte.is_ascii() => quoted.extend(byte.escape_ascii().map(char::from)),
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

pub(super) fn quote_bytes(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.escape_ascii())
}
