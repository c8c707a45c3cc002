//! A schema from a file, to register or to check.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint, value_parser};
use ottla_registry::lookup;
use ottla_registry::schema::Format as SchemaType;
use ottla_registry::subjects::{Reference, Which};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::versions::{self, Version};
use super::{path_of, subject};
use crate::error::Error;
use crate::output::Format;
use crate::registry::{Registry, if_found};

#[derive(Args)]
struct Draft {
    /// Serializers look in TOPIC-value and TOPIC-key
    #[arg(value_parser = subject())]
    subject: String,
    /// The schema's text, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// avro, protobuf or json [default: by the file's ending, .avsc, .proto or .json]
    #[arg(short = 't', long = "type", value_name = "TYPE")]
    schema_type: Option<SchemaType>,
    /// What the text imports as NAME. The version may be latest (repeatable)
    #[arg(short, long = "reference", alias = "references", value_name = "NAME:SUBJECT:VERSION")]
    #[arg(value_delimiter = ',', value_parser = reference)]
    references: Vec<Reference>,
    /// Ignore order that has no meaning
    #[arg(long)]
    normalize: bool,
}

#[derive(Args)]
pub(super) struct Register {
    #[command(flatten)]
    draft: Draft,
    /// In IMPORT mode, the id that the schema is to have
    #[arg(long, value_parser = value_parser!(i32).range(0..))]
    id: Option<i32>,
    /// In IMPORT mode, the version that it is to be
    #[arg(short, long, alias = "schema-version", requires = "id", value_parser = value_parser!(i32).range(1..))]
    version: Option<i32>,
}

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    draft: Draft,
    /// Compare with this version alone, or latest [default: with those that the level names]
    #[arg(short, long, alias = "schema-version")]
    version: Option<Which>,
}

#[derive(Deserialize, Serialize)]
struct Verdict {
    is_compatible: bool,
    #[serde(default, rename(deserialize = "messages"))]
    reasons: Vec<String>,
}

impl Register {
    pub(super) fn run(self, registry: &Registry, format: Format) -> Result<(), Error> {
        let (path, normalize) = (path_of(&self.draft.subject), self.draft.normalize);
        let mut body = self.draft.body()?;
        for (name, number) in [("id", self.id), ("version", self.version)] {
            number.inspect(|number| body[name] = json!(number));
        }
        let answer: Value = registry.post(&format!("{path}/versions?normalize={normalize}"), &body)?;
        // Older registries answer with the id alone.
        let registered = Version::deserialize(answer)
            .or_else(|_| registry.post(&format!("{path}?normalize={normalize}"), &body))?;
        format.print(&registered, |Version { subject, version, id, schema_type }| {
            format!("Registered as version {version} of {subject:?}: {schema_type}, with id {id}.")
        })
    }
}

impl Check {
    pub(super) fn run(self, registry: &Registry, format: Format) -> Result<(), Error> {
        let (Draft { subject, normalize, .. }, body) = (&self.draft, self.draft.body()?);
        let against = self.version.map(|version| format!("/{version}")).unwrap_or_default();
        let path = format!(
            "/compatibility{}/versions{against}?verbose=true&normalize={normalize}",
            path_of(subject)
        );
        let verdict: Verdict = registry.post(&path, &body)?;
        let is_first = if_found(versions::numbers(registry, subject, false))?.is_none();
        let printed = format.print(&verdict, |verdict| match verdict.is_compatible {
            true if is_first => format!("Compatible, but only because {subject:?} has no versions."),
            true => format!("Compatible with {subject:?}."),
            false => verdict
                .reasons
                .iter()
                .fold(format!("Not compatible with {subject:?}."), |all, it| all + "\n- " + it),
        });
        if verdict.is_compatible { printed } else { Err(Error::Unhealthy) }
    }
}

impl Draft {
    fn body(&self) -> Result<Value, Error> {
        let refuse = |problem: &str| Error::Usage(format!("{}: {problem}", self.file.display()));
        let bytes = read(&self.file).map_err(|cause| refuse(&format!("{cause}. Name the schema's file")))?;
        if bytes.len() > lookup::LIMITS.max_bytes {
            return Err(refuse(&format!("a schema has at most {} bytes", lookup::LIMITS.max_bytes)));
        }
        let text = str::from_utf8(&bytes).map_err(|_| refuse("it is not UTF-8. Save it as that"))?;
        let text = text.trim_start_matches('\u{feff}');
        // To a registry, no text means that of the latest version.
        if text.trim().is_empty() {
            return Err(refuse("it is empty. Write the schema in it"));
        }
        let schema_type = self.schema_type.or_else(|| type_of(&self.file, text));
        let schema_type = schema_type.ok_or_else(|| refuse("add --type with avro, protobuf or json"))?;
        Ok(json!({"schema": text, "schemaType": schema_type, "references": self.references}))
    }
}

/// Just enough to tell that there is too much.
#[allow(clippy::disallowed_methods, reason = "a command runs outside the simulation")]
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(lookup::LIMITS.max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn type_of(path: &Path, text: &str) -> Option<SchemaType> {
    // Avro is often kept in .json files too, and JSON Schema has no such type.
    let is_record = || serde_json::from_str::<Value>(text).is_ok_and(|json| json["type"] == "record");
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "avsc" | "avro" => Some(SchemaType::Avro),
        "proto" | "protobuf" => Some(SchemaType::Protobuf),
        "json" => Some(if is_record() { SchemaType::Avro } else { SchemaType::Json }),
        _ => None,
    }
}

/// The name may be a URL, so the colons count from the end.
fn reference(text: &str) -> Result<Reference, &'static str> {
    const FORM: &str = "write NAME:SUBJECT:VERSION, as in money.proto:money:1";
    let [version, subject, name] = text.rsplitn(3, ':').collect::<Vec<_>>()[..] else { return Err(FORM) };
    let version = match version.parse().map_err(|_| FORM)? {
        Which::Latest => -1,
        Which::Number(number) => number,
    };
    Ok(Reference { name: name.to_owned(), subject: subject.to_owned(), version })
}
