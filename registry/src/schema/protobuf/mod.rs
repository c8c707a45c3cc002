//! Protobuf schemas: one `.proto` file, as text or as a base64 descriptor, and the files that it imports.
//!
//! `source` makes a descriptor of the file as it is written, within `bounds`. `link` resolves its
//! names. The two texts are printed from the result, and payloads are checked against its `layout`.

mod bounds;
mod builtin;
mod check;
mod compatibility;
mod forms;
mod json;
mod layout;
mod link;
mod options;
mod print;
mod source;
#[cfg(test)]
mod tests;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost_reflect::FileDescriptor;
use serde_json::Value;

use self::forms::Forms;
use self::layout::Layouts;
use self::link::Imports;
use super::{Incompatibility, Limits, PayloadError, Referenced, SchemaError};

#[derive(Debug)]
pub(super) struct Protobuf {
    file: FileDescriptor,
    forms: Forms,
    layouts: Layouts,
}

impl Protobuf {
    pub(super) fn parse(
        text: &str,
        references: &[Referenced<'_>],
        limits: &Limits,
    ) -> Result<Self, SchemaError> {
        let mut imports = Imports::of(references, limits)?;
        let written = source::read(text, &mut imports, limits)?;
        let file = imports.link(&written)?;
        let forms = Forms::of(&written, &file, imports.link_with_options(&written).as_ref());
        // This is the text that will be stored, so it has to parse too.
        bounds::check_text(&forms.canonical, limits)?;
        Ok(Self { layouts: Layouts::of(&file), file, forms })
    }

    pub(super) fn canonical(&self) -> &str {
        &self.forms.canonical
    }

    pub(super) fn normalized(&self) -> String {
        self.forms.normalized.clone()
    }

    pub(super) fn serialized(&self) -> String {
        BASE64_STANDARD.encode(&self.forms.descriptor)
    }

    pub(super) fn can_read(&self, writer: &Self) -> Vec<Incompatibility> {
        compatibility::compare(&self.file, &writer.file)
    }

    pub(super) fn check(&self, payload: &[u8]) -> Result<(), PayloadError> {
        let (layout, body) = self.layouts.select(payload)?;
        check::message(&self.layouts, layout, body)
    }

    pub(super) fn to_json(&self, payload: &[u8]) -> Result<Value, PayloadError> {
        let (layout, body) = self.layouts.select(payload)?;
        check::message(&self.layouts, layout, body)?;
        json::decode(&layout.message, body)
    }

    pub(super) fn encode(&self, json: &Value, message: Option<&str>) -> Result<Vec<u8>, PayloadError> {
        let (layout, mut payload) = self.layouts.find(message)?;
        json::encode(&layout.message, json, &mut payload)?;
        self.check(&payload)?;
        Ok(payload)
    }

    pub(super) fn record_name(&self, payload: &[u8]) -> Option<&str> {
        self.layouts.select(payload).ok().map(|(layout, _)| layout.message.full_name())
    }
}
