//! What an id stands for: a schema's text with its references, metadata and rules.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize};
use uuid::Uuid;

use crate::schema::Format;

/// Its JSON is the same in requests, answers and records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Content {
    #[serde(rename = "schemaType", deserialize_with = "format_or_avro")]
    pub format: Format,
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_set: Option<Box<RuleSet>>,
    #[serde(rename = "schema", deserialize_with = "null_as_empty")]
    pub text: String,
}

/// A schema as a client sends it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Draft {
    #[serde(flatten)]
    pub(super) content: Content,
    id: Option<i32>,
    version: Option<i32>,
}

impl Draft {
    /// Clients write -1 where they mean none.
    pub(super) fn id(&self) -> Option<i32> {
        self.id.filter(|&id| id >= 0)
    }

    /// Clients write 0 or -1 where they mean none.
    pub(super) fn version(&self) -> Option<i32> {
        self.version.filter(|&version| version > 0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    /// What the text imports it by.
    pub name: String,
    pub subject: String,
    pub version: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "BTreeMap::is_empty")]
    tags: BTreeMap<String, BTreeSet<String>>,
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "BTreeMap::is_empty")]
    properties: BTreeMap<String, String>,
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "BTreeSet::is_empty")]
    sensitive: BTreeSet<String>,
}

/// Serializers run these. The registry only keeps them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RuleSet {
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "Vec::is_empty")]
    migration_rules: Vec<Rule>,
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "Vec::is_empty")]
    domain_rules: Vec<Rule>,
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "Vec::is_empty")]
    encoding_rules: Vec<Rule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    enable_at: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    doc: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<String>,
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "BTreeSet::is_empty")]
    tags: BTreeSet<String>,
    #[serde(deserialize_with = "null_as_empty", skip_serializing_if = "BTreeMap::is_empty")]
    params: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expr: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_success: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_failure: Option<String>,
    #[serde(deserialize_with = "null_as_empty")]
    disabled: bool,
}

impl Content {
    pub(super) fn property(&self, name: &str) -> Option<&str> {
        self.metadata.as_ref()?.properties.get(name).map(String::as_str)
    }

    /// The MD5 of its parts, in the order that Confluent hashes them, so that a GUID survives a move.
    ///
    /// MD5 can be made to collide, so whoever finds a schema by the GUID of another compares the two.
    pub(super) fn guid(&self) -> Uuid {
        let mut hash = md5::Context::new();
        hash.consume(&self.text);
        for Reference { name, subject, version } in &self.references {
            consume(&mut hash, [name, subject]);
            hash.consume(version.to_be_bytes());
        }
        if let Some(Metadata { tags, properties, sensitive }) = &self.metadata {
            hash.consume([1]);
            consume(&mut hash, tags.iter().flat_map(|(path, tags)| [path].into_iter().chain(tags)));
            consume(&mut hash, pairs(properties).chain(sensitive));
        }
        if let Some(rules) = &self.rule_set {
            hash.consume([1]);
            let lists = [&rules.migration_rules, &rules.domain_rules, &rules.encoding_rules];
            lists.into_iter().flatten().for_each(|rule| rule.hash_into(&mut hash));
            consume(&mut hash, &rules.enable_at);
        }
        Uuid::from_bytes(hash.finalize().0)
    }
}

impl Rule {
    fn hash_into(&self, hash: &mut md5::Context) {
        consume(hash, [&self.name, &self.doc, &self.kind, &self.mode, &self.r#type].into_iter().flatten());
        consume(hash, self.tags.iter().chain(pairs(&self.params)));
        consume(hash, [&self.expr, &self.on_success, &self.on_failure].into_iter().flatten());
        if self.disabled {
            hash.consume([1]);
        }
    }
}

fn consume<'a>(hash: &mut md5::Context, texts: impl IntoIterator<Item = &'a String>) {
    texts.into_iter().for_each(|text| hash.consume(text));
}

fn pairs(map: &BTreeMap<String, String>) -> impl Iterator<Item = &String> {
    map.iter().flat_map(|(key, value)| [key, value])
}

pub(super) fn null_as_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn format_or_avro<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Format, D::Error> {
    match null_as_empty::<_, String>(deserializer)?.as_str() {
        "" => Ok(Format::Avro),
        name => name.parse().map_err(serde::de::Error::custom),
    }
}
