//! The API's paths, codes and limits on one node.

use super::*;
use crate::fixture::{CLUSTER_ID, Node, REGISTRY, skip_on_kafka};

#[test]
fn every_path_answers_in_confluents_shape() {
    skip_on_kafka!("Kafka has no registry");
    let node = Node::running(&[REGISTRY]);
    let registry = &node.registry();
    let sent =
        json!({"schema": r#"{"type": "string"}"#, "references": null, "metadata": null, "ruleSet": null});
    assert_eq!(register(registry, "a%2Fb%20%C3%A9", &sent), Ok(1));
    assert_eq!(register(registry, "held", &schema("a")), Ok(2));
    let references = json!([{"name": "R", "subject": "held", "version": 1}]);
    assert_eq!(
        register(registry, "holder", &json!({"schema": r#"["null","R"]"#, "references": references})),
        Ok(3)
    );
    assert_eq!(register(registry, ":.:held", &schema("b")), Ok(4));
    let guid = "095d71cf-1255-6b9d-5e33-0ad575b3df5d";
    let first = json!({"subject": "a/b é", "version": 1, "id": 1, "guid": guid, "schemaType": "AVRO", "schema": "\"string\""});

    for (path, expected) in [
        ("/", json!({})),
        ("/contexts", json!(["."])),
        ("/v1/metadata/id", json!({"scope": {"path": [], "clusters": {"kafka-cluster": CLUSTER_ID}}})),
        ("/schemas/types", json!(["JSON", "PROTOBUF", "AVRO"])),
        ("//subjects/", json!(["a/b é", "held", "holder"])),
        ("/subjects?subjectPrefix=:*:h&offset=1&limit=-1", json!(["holder"])),
        ("/subjects/held/versions", json!([1, 2])),
        ("/subjects/a%2Fb%20%C3%A9/versions/latest", first.clone()),
        ("/subjects/a%2Fb%20%C3%A9/versions/-1/schema", json!("string")),
        ("/subjects/held/versions/1/referencedby", json!([3])),
        ("/schemas?latestOnly=True&limit=1", json!([first])),
        ("/schemas/ids/1?subject=other&format=serialized", first.clone()),
        ("/schemas/ids/3/schema", json!(["null", "R"])),
        ("/schemas/ids/4/subjects", json!(["held"])),
        ("/schemas/ids/4/versions", json!([{"subject": "held", "version": 2}])),
        (&format!("/schemas/guids/{guid}"), first.clone()),
        (&format!("/schemas/guids/{guid}/ids"), json!([{"context": ".", "id": 1}])),
        ("/config", json!({"compatibilityLevel": "BACKWARD"})),
        ("/mode/held?defaultToGlobal=true", json!({"mode": "READWRITE"})),
    ] {
        assert_eq!(get(registry, path), Ok(expected), "{path}");
    }
    assert_eq!(outcome_of(registry.post("/subjects/a%2Fb%20%C3%A9", &sent)), Ok(first));
    let marked = format!("\u{feff}{sent}");
    assert_eq!(registry.send("POST", "/subjects/a%2Fb%20%C3%A9", marked.as_bytes()).json()["id"], 1);
    let level = json!({"compatibility": "FULL"});
    assert_eq!(
        put(registry, "/config/held", json!({"compatibility": "full", "alias": null, "new": 1})),
        Ok(level)
    );
    assert_eq!(delete(registry, "/config/held"), Ok(json!({"compatibilityLevel": "FULL"})));
    assert_eq!(delete(registry, "/subjects/held/versions/latest"), Ok(json!(2)));
    assert_eq!(get(registry, "/subjects/held/versions?deletedOnly=true"), Ok(json!([2])));
    assert_eq!(registry.get("/").header("content-type"), Some("application/vnd.schemaregistry.v1+json"));
}

#[test]
fn every_refusal_has_confluents_code_and_changes_nothing() {
    skip_on_kafka!("Kafka has no registry");
    let node = Node::running(&[REGISTRY]);
    let registry = &node.registry();
    register(registry, "s", &schema("a")).unwrap();
    let (int, deep) =
        (r#"{"schema": "\"int\""}"#, format!(r#"{{"schema": "", "x": {}}}"#, "[".repeat(100_000)));

    for (method, path, body, code) in [
        ("GET", "/associations/resources/-/orders", "", 404),
        ("PUT", "/subjects/s/versions", "{}", 405),
        ("GET", "/subjects/%FF/versions", "", 400),
        ("GET", "/subjects?limit=few", "", 400),
        ("POST", "/subjects/s/versions", "{", 400),
        ("POST", "/subjects/s/versions", &deep, 400),
        ("POST", "/subjects/s/versions", r#"{"schema": {"type": "int"}}"#, 422),
        ("GET", "/subjects/t/versions/1", "", 40401),
        ("GET", "/subjects/s/versions/2", "", 40402),
        ("GET", "/schemas/ids/2", "", 40403),
        ("GET", "/schemas/ids/99999999999", "", 40403),
        ("GET", "/schemas/guids/x", "", 40403),
        ("POST", "/subjects/s", int, 40403),
        ("DELETE", "/subjects/s?permanent=true", "", 40405),
        ("GET", "/config/s", "", 40408),
        ("GET", "/mode/s", "", 40409),
        ("POST", "/subjects/s/versions", int, 409),
        ("POST", "/subjects/s/versions", "{}", 42201),
        ("POST", "/subjects/t/versions", r#"{"schema": "\"integer\""}"#, 42201),
        ("GET", "/subjects/s/versions/0", "", 42202),
        ("PUT", "/config", r#"{"compatibility": "SOME"}"#, 42203),
        ("PUT", "/mode", r#"{"mode": "SOME"}"#, 42204),
        ("PUT", "/mode", r#"{"mode": "IMPORT"}"#, 42205),
        ("PUT", "/config", r#"{"defaultRuleSet": {}}"#, 42205),
        ("POST", "/subjects/a%0Ab/versions", int, 42208),
        ("POST", "/subjects/:.other:s/versions", int, 42208),
    ] {
        assert_eq!(outcome_of(registry.send(method, path, body.as_bytes())), Err(code), "{method} {path}");
    }
    let mut client = node.client();
    let partition = store(&mut client).partition(0);
    assert_eq!(client.read_records(&partition).len(), 1);
}

#[test]
fn a_schema_is_registered_and_found_with_fields_that_the_registry_does_not_know() {
    skip_on_kafka!("Kafka has no registry");
    let node = Node::running(&[REGISTRY]);
    let registry = &node.registry();
    let mut sent = schema("a");
    sent["fromTheFuture"] = json!({"a": [1]});

    assert_eq!(register(registry, "s", &sent), Ok(1));
    assert_eq!(outcome_of(registry.post("/subjects/s", &sent)).unwrap()["id"], 1);
}

#[test]
fn a_limit_names_its_setting_and_can_be_raised_at_run_time() {
    skip_on_kafka!("Kafka has no registry");
    let node = Node::running(&[REGISTRY]);
    let (registry, mut client) = (&node.registry(), node.client());
    register(registry, "held", &schema("a")).unwrap();
    let references = json!([{"name": "R", "subject": "held", "version": 1}]);
    let arrays =
        json!({"type": "array", "items": {"type": "array", "items": {"type": "array", "items": "R"}}});
    let nested = json!({"schema": arrays.to_string(), "references": references});

    for (setting, value) in [
        ("ottla.schema.max.bytes", "100"),
        ("ottla.schema.max.depth", "1"),
        ("ottla.schema.max.references", "0"),
        ("ottla.schema.registry.max.versions", "1"),
        ("ottla.schema.registry.max.bytes", "1000"),
    ] {
        client.alter(&Resource::cluster(), &[Change::Set(setting, value)]).unwrap();
        let refused = post_version(registry, "s", &nested);
        assert!(refused.status == 422 && refused.body.contains(setting), "{setting}: {}", refused.body);
        client.alter(&Resource::cluster(), &[Change::Delete(setting)]).unwrap();
    }

    assert_eq!(register(registry, "s", &nested), Ok(2));
}
