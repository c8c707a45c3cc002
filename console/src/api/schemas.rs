//! The registry's subjects and their versions, read through its REST API.

use axum::Extension;
use axum::extract::Query;
use ottla_registry::lookup::{LookupError, escape};
use ottla_registry::schema::Format;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answer, Exact, Failure, Named};
use crate::Visitor;

#[derive(Deserialize, Serialize)]
pub(super) struct Registered {
    #[serde(rename(deserialize = "subject"))]
    name: String,
    version: i32,
    id: i32,
    #[serde(default, rename(deserialize = "schemaType"))]
    format: Format,
}

pub(super) async fn subjects(Extension(visitor): Extension<Visitor>) -> Answer<Vec<Registered>> {
    Ok(Exact(read(&visitor, "/schemas?latestOnly=true").await?))
}

#[derive(Serialize)]
pub(super) struct Subject {
    versions: Vec<i32>,
    /// Reading it takes a permission of its own.
    compatibility: Option<Value>,
}

pub(super) async fn subject(
    Extension(visitor): Extension<Visitor>,
    Query(subject): Query<Named>,
) -> Answer<Subject> {
    let name = escape(&subject.name);
    let versions = read(&visitor, &format!("/subjects/{name}/versions")).await?;
    let config = visitor.schemas.get(&format!("/config/{name}?defaultToGlobal=true")).await.ok();
    let compatibility = config.and_then(|config| config.get("compatibilityLevel").cloned());
    Ok(Exact(Subject { versions, compatibility }))
}

#[derive(Deserialize)]
pub(super) struct Wanted {
    name: String,
    version: i32,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Version {
    #[serde(flatten)]
    registered: Registered,
    schema: String,
    #[serde(default)]
    references: Vec<Value>,
}

pub(super) async fn version(
    Extension(visitor): Extension<Visitor>,
    Query(wanted): Query<Wanted>,
) -> Answer<Version> {
    let path = format!("/subjects/{}/versions/{}", escape(&wanted.name), wanted.version);
    Ok(Exact(read(&visitor, &path).await?))
}

async fn read<T: DeserializeOwned>(visitor: &Visitor, path: &str) -> Result<T, Failure> {
    let answer = visitor.schemas.get(path).await?;
    Ok(T::deserialize(answer).map_err(|error| LookupError::Malformed(error.to_string()))?)
}
