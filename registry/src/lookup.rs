//! Finds a record's schema through a registry's REST API, for tools that show and take records as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::pin::Pin;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::framing::{self, SchemaId};
use crate::schema::{Format, Limits, PayloadError, Referenced, Schema, SchemaError};
use crate::subjects::{Reference, Which};

/// Wider than a node's defaults: a tool should read whatever a registry was set to accept.
pub const LIMITS: Limits = Limits { max_bytes: 16 << 20, max_depth: 128, max_references: 1000 };
/// Binary keys that happen to begin with a zero can name any number of ids.
const MAX_CACHED: usize = 1000;

pub type Answer<'a> = Pin<Box<dyn Future<Output = Result<Value, SourceError>> + Send + 'a>>;

/// The reading half of a registry's REST API.
pub trait Source: Send + Sync {
    /// GETs a path with its query, such as `/subjects/a%2Fb/versions/1?deleted=true`.
    fn get<'a>(&'a self, path: &'a str) -> Answer<'a>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    /// `code` is the API's `error_code`: an HTTP status, with or without two more digits.
    #[error("{message} (error {code})")]
    Refused { code: u32, message: String },
    #[error("{0}")]
    Unreachable(String),
}

impl SourceError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { code: 404 | 40400..=40499, .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LookupError {
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error("the registry's answer holds no schema: {0}")]
    Malformed(String),
    #[error("the registered schema cannot be read: {0}")]
    Schema(#[from] SchemaError),
    #[error("the payload does not fit the schema with {id}: {cause}")]
    Payload { id: SchemaId, cause: PayloadError },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decoded {
    pub id: SchemaId,
    pub format: Format,
    /// As text, since parsing would round a JSON payload's long numbers.
    pub json: String,
}

/// Turns keys and values into JSON, and asks for each schema once.
pub struct Decoder {
    source: Arc<dyn Source>,
    cache: Mutex<BTreeMap<SchemaId, Result<Arc<Schema>, LookupError>>>,
}

impl Decoder {
    pub fn new(source: Arc<dyn Source>) -> Self {
        Self { source, cache: Mutex::default() }
    }

    /// Gives `None` for data that names no schema. `header` is as for [`framing::split`].
    pub async fn decode(&self, data: &[u8], header: Option<&[u8]>) -> Result<Option<Decoded>, LookupError> {
        let Ok(framing::Framed { id, payload }) = framing::split(data, header) else { return Ok(None) };
        let schema = self.schema(id).await?;
        let json = schema.to_json(&payload).map_err(|cause| LookupError::Payload { id, cause })?;
        let format = schema.format();
        let json =
            if format == Format::Json { String::from_utf8_lossy(&payload).into() } else { json.to_string() };
        Ok(Some(Decoded { id, format, json }))
    }

    async fn schema(&self, id: SchemaId) -> Result<Arc<Schema>, LookupError> {
        if let Some(known) = self.cache.lock().get(&id) {
            return known.clone();
        }
        let found = fetch(&*self.source, id).await.map(Arc::new);
        // A schema is registered before any record names it, so "not found" is as final as a schema.
        if !matches!(&found, Err(LookupError::Source(error)) if !error.is_not_found()) {
            let mut cache = self.cache.lock();
            if cache.len() >= MAX_CACHED {
                cache.clear();
            }
            cache.insert(id, found.clone());
        }
        found
    }
}

/// A schema to write with.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Id(i32),
    /// Of a subject.
    Version(&'a str, Which),
}

/// Turns JSON into keys or values that name their schema.
pub struct Encoder {
    id: SchemaId,
    schema: Schema,
    message: Option<String>,
}

impl Encoder {
    /// `message` chooses among a Protobuf file's messages.
    pub async fn fetch(
        source: &dyn Source,
        wanted: Wanted<'_>,
        message: Option<String>,
    ) -> Result<Self, LookupError> {
        let (id, schema) = match wanted {
            Wanted::Id(id) => (id, fetch(source, SchemaId::Id(id)).await?),
            Wanted::Version(subject, which) => {
                let answer = source.get(&format!("/subjects/{}/versions/{which}", escape(subject))).await?;
                let id = i32::deserialize(&answer["id"])
                    .map_err(|error| LookupError::Malformed(error.to_string()))?;
                (id, compile(source, &answer).await?)
            }
        };
        Ok(Self { id: SchemaId::Id(id), schema, message })
    }

    pub fn encode(&self, text: &[u8]) -> Result<Vec<u8>, PayloadError> {
        let json = serde_json::from_slice(text).map_err(|error| {
            PayloadError::new(format!("it is not JSON: {error}").replace(" line 1 ", " "))
        })?;
        let payload = self.schema.from_json(&json, self.message.as_deref())?;
        // Parsing rounds long numbers, so JSON is written as it was given.
        Ok(framing::frame(self.id, if self.schema.format() == Format::Json { text } else { &payload }))
    }
}

/// Fetches and parses the schema with this id.
async fn fetch(source: &dyn Source, id: SchemaId) -> Result<Schema, LookupError> {
    let path = match id {
        SchemaId::Id(id) => format!("/schemas/ids/{id}"),
        SchemaId::Guid(guid) => format!("/schemas/guids/{guid}"),
    };
    compile(source, &source.get(&path).await?).await
}

/// Parses the schema in an answer of the API, and fetches what it references.
async fn compile(source: &dyn Source, answer: &Value) -> Result<Schema, LookupError> {
    let root = Document::read(answer)?;
    let texts = fetch_references(source, root.references.unwrap_or_default()).await?;
    let references: Vec<_> = texts.iter().map(|(name, text)| Referenced { name, text }).collect();
    Ok(Schema::parse(root.schema_type.unwrap_or_default(), &root.schema, &references, &LIMITS)?)
}

/// Each name with its text, dependencies first. A name is followed once, which also ends cycles.
async fn fetch_references(
    source: &dyn Source,
    direct: Vec<Reference>,
) -> Result<Vec<(String, String)>, LookupError> {
    enum Step {
        Fetch(Reference),
        Keep(String, String),
    }
    let mut steps: Vec<_> = direct.into_iter().rev().map(Step::Fetch).collect();
    let (mut seen, mut texts, mut bytes) = (BTreeSet::new(), Vec::new(), 0);
    while let Some(step) = steps.pop() {
        match step {
            Step::Keep(name, text) => texts.push((name, text)),
            Step::Fetch(Reference { name, subject, version }) if seen.insert(name.clone()) => {
                let path = format!("/subjects/{}/versions/{version}?deleted=true", escape(&subject));
                let document = Document::read(&source.get(&path).await?)?;
                bytes += document.schema.len();
                LIMITS.admit(bytes, seen.len())?;
                steps.push(Step::Keep(name, document.schema));
                steps.extend(document.references.into_iter().flatten().rev().map(Step::Fetch));
            }
            Step::Fetch(_) => {}
        }
    }
    Ok(texts)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    schema: String,
    schema_type: Option<Format>,
    references: Option<Vec<Reference>>,
}

impl Document {
    fn read(answer: &Value) -> Result<Self, LookupError> {
        Self::deserialize(answer).map_err(|error| LookupError::Malformed(error.to_string()))
    }
}

/// A subject as one segment of a path.
pub fn escape(subject: &str) -> String {
    subject.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            escaped.push(char::from(byte));
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
        escaped
    })
}
