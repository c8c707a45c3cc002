//! The schemas by which `produce` encodes keys and values. The doc comments here are its help.

use clap::Args;
use ottla_client::NewRecord;
use ottla_registry::framing::Part;
use ottla_registry::lookup::{Encoder, Wanted};
use ottla_registry::subjects::Which;

use crate::error::Error;
use crate::registry::Registry;

#[derive(Args)]
#[command(next_help_heading = "Schemas")]
pub(super) struct Schemas {
    /// Take each value as JSON, and encode it by this schema [default: the latest of TOPIC-value]
    #[arg(short, long, value_name = "SUBJECT[:VERSION]", group = "of_value")]
    schema: Option<Option<String>>,
    /// The same, by the schema with this id
    #[arg(long, value_name = "ID", group = "of_value")]
    schema_id: Option<i32>,
    /// Which of a Protobuf schema's messages the values are [default: its first]
    #[arg(long, value_name = "NAME", requires = "of_value")]
    message: Option<String>,
    /// As --schema, for the keys [default: the latest of TOPIC-key]
    #[arg(long, value_name = "SUBJECT[:VERSION]", group = "of_key")]
    key_schema: Option<Option<String>>,
    /// As --schema-id, for the keys
    #[arg(long, value_name = "ID", group = "of_key")]
    key_schema_id: Option<i32>,
    /// As --message, for the keys
    #[arg(long, value_name = "NAME", requires = "of_key")]
    key_message: Option<String>,
}

/// For the parts that are given as JSON.
pub(super) struct Encoders(Vec<(Part, Encoder)>);

impl Schemas {
    /// The registry is opened only if a schema is named.
    pub(super) async fn fetch(
        &self,
        topic: &str,
        open: impl Fn() -> Result<Registry, Error>,
    ) -> Result<Encoders, Error> {
        let parts = [
            (Part::Key, &self.key_schema, self.key_schema_id, &self.key_message),
            (Part::Value, &self.schema, self.schema_id, &self.message),
        ];
        let mut encoders = Vec::new();
        for (part, subject, id, message) in parts {
            let usual = format!("{topic}-{part}");
            let by_subject = subject
                .as_ref()
                .map(|text| text.as_deref().map_or(Wanted::Version(&usual, Which::Latest), wanted));
            let Some(wanted) = by_subject.or(id.map(Wanted::Id)) else { continue };
            let encoder = Encoder::fetch(&open()?, wanted, message.clone()).await;
            encoders.push((
                part,
                encoder
                    .map_err(|cause| Error::Usage(format!("there is no schema for the {part}s: {cause}")))?,
            ));
        }
        Ok(Encoders(encoders))
    }
}

impl Encoders {
    pub(super) fn covers(&self, part: Part) -> bool {
        self.0.iter().any(|(covered, _)| *covered == part)
    }

    /// Null stays null.
    pub(super) fn encode(&self, record: &mut NewRecord) -> Result<(), String> {
        for (part, encoder) in &self.0 {
            let content = if *part == Part::Key { &mut record.key } else { &mut record.value };
            if let Some(json) = content {
                *json = encoder
                    .encode(json)
                    .map_err(|cause| format!("its {part} does not fit the schema: {cause}"))?
                    .into();
            }
            // A copied record may have one, which readers would believe before the new id.
            record.headers.retain(|header| header.key != part.header());
        }
        Ok(())
    }
}

fn wanted(text: &str) -> Wanted<'_> {
    let versioned =
        text.rsplit_once(':').and_then(|(subject, version)| Some((subject, version.parse().ok()?)));
    let (subject, version) = versioned.unwrap_or((text, Which::Latest));
    Wanted::Version(subject, version)
}
