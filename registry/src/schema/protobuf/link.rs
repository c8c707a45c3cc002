//! Resolves a file's names against its references and the built-in files. There is no other source.

use std::collections::{BTreeMap, BTreeSet};

use prost_reflect::prost_types::{DescriptorProto, FileDescriptorProto};
use prost_reflect::{DescriptorPool, FileDescriptor};

use super::{builtin, options, source};
use crate::schema::error::shorten;
use crate::schema::{Limits, Referenced, SchemaError};

/// What Confluent calls the file of a schema.
const OWN_NAME: &str = "default";

/// The files that a schema may import, ready for the linker.
#[derive(Default)]
pub(super) struct Imports(BTreeMap<String, Import>);

struct Import {
    file: FileDescriptorProto,
    /// The files that come with this one by `import public`, directly or not.
    exports: BTreeSet<String>,
}

impl Imports {
    pub(super) fn of(references: &[Referenced<'_>], limits: &Limits) -> Result<Self, SchemaError> {
        let mut imports = Self::default();
        for &Referenced { name, text } in references {
            if !imports.0.contains_key(name) && builtin::well_known(name).is_none() {
                let file = source::read(text, &mut imports, limits);
                file.and_then(|file| imports.add(name, &file)).map_err(|error| error.in_reference(name))?;
            }
        }
        Ok(imports)
    }

    /// Of the options, the result has only those that decide how payloads are read.
    pub(super) fn link(&mut self, written: &FileDescriptorProto) -> Result<FileDescriptor, SchemaError> {
        let mut file = self.flatten(written)?;
        options::keep_structural(&mut file);
        self.build(file)
    }

    /// `None` if the file has no options, or one that nothing declares, which Confluent lets pass.
    pub(super) fn link_with_options(&mut self, written: &FileDescriptorProto) -> Option<FileDescriptor> {
        let mut file = self.flatten(written).ok()?;
        if !options::any_written(&mut file) || self.redefine_options(written) {
            return None;
        }
        self.build(file).ok()
    }

    /// Whether a file has its own idea of `google.protobuf.FieldOptions` and the like. The linker
    /// would write options by it, and panic when it reads them back by the real one.
    pub(super) fn redefine_options(&self, own: &FileDescriptorProto) -> bool {
        let foreign = self.0.iter().filter(|(name, _)| builtin::well_known(name).is_none());
        let mut files = foreign.map(|(_, import)| &import.file).chain([own]);
        files.any(|file| declares_options(file.package(), &file.message_type))
    }

    fn add(&mut self, name: &str, written: &FileDescriptorProto) -> Result<(), SchemaError> {
        let mut file = self.flatten(written)?;
        options::keep_structural(&mut file);
        let public = file.public_dependency.drain(..).filter_map(|at| written.dependency.get(at as usize));
        let exports = public.flat_map(|name| self.exports(name).chain([name])).cloned().collect();
        file.name = Some(name.to_owned());
        self.0.insert(name.to_owned(), Import { file, exports });
        Ok(())
    }

    fn exports(&self, name: &str) -> impl Iterator<Item = &String> + use<'_> {
        self.0.get(name).into_iter().flat_map(|import| &import.exports)
    }

    /// Makes the file import all that it may use directly. The linker misses chains of public
    /// imports, and takes exponential time over diamonds of them.
    fn flatten(&mut self, written: &FileDescriptorProto) -> Result<FileDescriptorProto, SchemaError> {
        let direct: BTreeSet<_> = written.dependency.iter().collect();
        direct.iter().try_for_each(|name| self.require(name))?;
        let indirect: BTreeSet<_> = direct.iter().flat_map(|name| self.exports(name)).collect();
        let mut file = written.clone();
        file.dependency.extend(indirect.difference(&direct).map(|&name| name.clone()));
        Ok(file)
    }

    fn require(&mut self, name: &str) -> Result<(), SchemaError> {
        if self.0.contains_key(name) {
            return Ok(());
        }
        let file = builtin::file(name).ok_or_else(|| {
            let name = shorten(name, 200);
            SchemaError::invalid(format_args!(
                "the import {name:?} is not built in; register it, and list it as a reference of that name"
            ))
        })?;
        self.add(name, &file)
    }

    fn build(&self, mut own: FileDescriptorProto) -> Result<FileDescriptor, SchemaError> {
        let mut name = OWN_NAME.to_owned();
        while self.0.contains_key(&name) {
            name.push('_');
        }
        let redefine_options = self.redefine_options(&own);
        own.name = Some(name.clone());
        let mut files: Vec<_> = self.0.values().map(|import| import.file.clone()).chain([own]).collect();
        if redefine_options && files.iter_mut().any(options::any_structural) {
            return Err(SchemaError::invalid(
                "the options of google.protobuf are declared again; import google/protobuf/descriptor.proto",
            ));
        }
        let mut pool = DescriptorPool::new();
        pool.add_file_descriptor_protos(files).map_err(SchemaError::invalid)?;
        pool.get_file_by_name(&name).ok_or_else(|| SchemaError::invalid("the file was not linked"))
    }
}

fn declares_options(scope: &str, messages: &[DescriptorProto]) -> bool {
    messages.iter().any(|message| match (scope, message.name()) {
        ("google.protobuf", name) => name.ends_with("Options"),
        ("google", "protobuf") => declares_options("google.protobuf", &message.nested_type),
        ("", "google") => declares_options("google", &message.nested_type),
        _ => false,
    })
}
