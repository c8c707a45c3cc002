//! The Schema Registry, through its REST API.

mod access;
mod api;
mod cluster;
mod topic;

use serde_json::{Value, json};

use crate::client::*;

const TOPIC: &str = "_schemas";

/// An Avro record with one field, which has a default: any two of these are compatible.
fn schema(field: &str) -> Value {
    let field = json!({"name": field, "type": "int", "default": 0});
    json!({"schema": json!({"type": "record", "name": "R", "fields": [field]}).to_string()})
}

/// The body of a success, or the `error_code` of a refusal.
#[track_caller]
fn outcome_of(answer: Answer) -> Result<Value, u64> {
    if answer.status == 200 {
        return Ok(answer.json());
    }
    let (body, status) = (answer.json(), answer.status.to_string());
    assert!(
        body["message"].is_string() && body["error_code"].to_string().starts_with(&status),
        "{status} {body}"
    );
    Err(body["error_code"].as_u64().unwrap())
}

fn get(registry: &Http, path: &str) -> Result<Value, u64> {
    outcome_of(registry.get(path))
}

fn delete(registry: &Http, path: &str) -> Result<Value, u64> {
    outcome_of(registry.delete(path))
}

fn put(registry: &Http, path: &str, body: Value) -> Result<Value, u64> {
    outcome_of(registry.put(path, &body))
}

fn post_version(registry: &Http, subject: &str, schema: &Value) -> Answer {
    registry.post(&format!("/subjects/{subject}/versions"), schema)
}

/// The schema's id.
fn register(registry: &Http, subject: &str, schema: &Value) -> Result<u64, u64> {
    outcome_of(post_version(registry, subject, schema)).map(|registered| registered["id"].as_u64().unwrap())
}

/// The topic must exist, or this would create it.
fn store(client: &mut Client) -> Topic {
    Topic { name: text(TOPIC), id: client.describe_topic(TOPIC).unwrap().topic_id }
}
