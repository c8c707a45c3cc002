//! Reads one file into a descriptor that holds its names and options as they are written.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message;
use prost_reflect::DescriptorPool;
use prost_reflect::prost_types::field_descriptor_proto::Type;
use prost_reflect::prost_types::{DescriptorProto, FileDescriptorProto};
use protox::file::File;

use super::link::Imports;
use super::{bounds, options, print};
use crate::schema::error::shorten;
use crate::schema::{Limits, SchemaError};

/// The place of the `syntax` statement among a descriptor's source locations.
const SYNTAX_PATH: [i32; 1] = [12];
/// The parser's errors quote whole tokens.
const MAX_REASON_BYTES: usize = 500;
const NO_EDITIONS: &str = "Protobuf editions are not supported; use proto2 or proto3";

/// A descriptor is printed and read as text, so that the linker meets only what the parser has passed.
pub(super) fn read(
    text: &str,
    imports: &mut Imports,
    limits: &Limits,
) -> Result<FileDescriptorProto, SchemaError> {
    let Some((bytes, plain)) = as_descriptor(text) else { return parse(text, limits) };
    if plain.syntax() == "editions" {
        return Err(SchemaError::invalid(NO_EDITIONS));
    }
    bounds::check_declarations(&plain)?;
    let reread = |pool: &DescriptorPool| {
        let spelled = options::spell_out(&bytes, pool).map_err(SchemaError::invalid)?;
        parse(&print::file(&spelled), limits)
    };
    // Custom options can be named only once the file is linked.
    let without_custom_options = reread(&DescriptorPool::global())?;
    let linked = imports.link(&without_custom_options)?;
    if imports.redefine_options(&plain) { Ok(without_custom_options) } else { reread(linked.parent_pool()) }
}

/// Text with a statement in it is never base64, which has neither spaces nor semicolons.
fn as_descriptor(text: &str) -> Option<(Vec<u8>, FileDescriptorProto)> {
    let bytes = BASE64_STANDARD.decode(text.trim()).ok().filter(|bytes| !bytes.is_empty())?;
    let file = FileDescriptorProto::decode(&bytes[..]).ok()?;
    Some((bytes, file))
}

pub(super) fn parse(text: &str, limits: &Limits) -> Result<FileDescriptorProto, SchemaError> {
    bounds::check_text(text, limits)?;
    let mut file = FileDescriptorProto::from(File::from_source("line", text).map_err(explain)?);
    let locations = file.source_code_info.take().unwrap_or_default().location;
    if locations.iter().any(|location| location.path == SYNTAX_PATH) {
        file.syntax.get_or_insert_with(|| "proto2".to_owned());
    }
    bounds::check_declarations(&file)?;
    file.message_type.iter_mut().for_each(put_implied_types_last);
    Ok(file)
}

/// Only the error's `Debug` tells the place, as `file:3:7: reason`.
fn explain(error: protox::Error) -> SchemaError {
    match format!("{error:?}").replacen("line:", "line ", 1) {
        reason if reason.ends_with("found 'edition'") => SchemaError::invalid(NO_EDITIONS),
        reason => SchemaError::Invalid(shorten(&reason, MAX_REASON_BYTES)),
    }
}

/// A payload names its message by position. Confluent counts the declared messages first, wherever
/// the maps and groups stand that imply others, so that printing the file moves none.
fn put_implied_types_last(message: &mut DescriptorProto) {
    let groups = message.field.iter().chain(&message.extension).filter(|field| field.r#type() == Type::Group);
    let groups: BTreeSet<_> = groups.map(|field| field.type_name()).collect();
    message
        .nested_type
        .sort_by_key(|nested| options::is_implied_by_map(nested) || groups.contains(nested.name()));
    message.nested_type.iter_mut().for_each(put_implied_types_last);
}
