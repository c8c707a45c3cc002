//! The API's paths, and the request that each stands for.

use axum::http::{Method, StatusCode, Uri};
use ottla_registry::framing::SchemaId;
use ottla_registry::subjects::{Config, Error, Request, Which};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Refusal;
use super::parameters::{Parameters, segments, unqualified};

/// Parts of Confluent's config that would change what is registered or found. To ignore one would mislead.
const UNSUPPORTED_CONFIG: [&str; 5] =
    ["alias", "defaultMetadata", "overrideMetadata", "defaultRuleSet", "overrideRuleSet"];

pub(super) enum Route {
    Fixed(Value),
    ClusterId,
    Ask(Box<Request>, Shape),
}

/// What of the registry's answer goes out.
pub(super) enum Shape {
    Whole,
    Text,
    Ids,
    Echo(Value),
}

impl From<Request> for Route {
    fn from(request: Request) -> Self {
        Self::Ask(request.into(), Shape::Whole)
    }
}

pub(super) fn read(method: &Method, uri: &Uri, body: &[u8]) -> Result<Route, Refusal> {
    let (segments, query) = (segments(uri.path())?, Parameters::of(uri)?);
    let path: Vec<_> = segments.iter().map(|segment| &**segment).collect();
    let method = if method == Method::HEAD { "GET" } else { method.as_str() };
    if let Some(route) = route(method, &path, &query, body)? {
        return Ok(route);
    }
    let takes = |other: &&str| !matches!(route(other, &path, &query, &[]), Ok(None));
    let allowed: Vec<_> = ["GET", "POST", "PUT", "DELETE"].into_iter().filter(takes).collect();
    Err(match allowed.is_empty() {
        true => Refusal::new(StatusCode::NOT_FOUND, "The Schema Registry has no such path."),
        false => {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format!("This path takes {}.", allowed.join(", ")))
        }
    })
}

type Found = Result<Option<Route>, Refusal>;

fn route(method: &str, path: &[&str], query: &Parameters, body: &[u8]) -> Found {
    let scope = |rest: &[&str]| rest.first().map(|name| unqualified(name)).filter(|name| !name.is_empty());
    Ok(Some(match (method, path) {
        ("GET" | "POST", []) => Route::Fixed(json!({})),
        ("GET", ["contexts"]) => Route::Fixed(json!(["."])),
        ("GET", ["v1", "metadata", "id"]) => Route::ClusterId,
        ("GET", ["schemas", rest @ ..]) => return schemas(rest, query),
        ("GET", ["subjects"]) => Request::Subjects(query.listing()?).into(),
        (_, ["subjects", name, rest @ ..]) => return subject(method, unqualified(name), rest, query, body),
        ("POST", ["compatibility", "subjects", name, "versions", version @ ..]) if version.len() <= 1 => {
            let against = version.first().map(|version| version.parse()).transpose()?;
            let (subject, verbose) = (unqualified(name), query.flag("verbose"));
            Request::Check { subject, against, draft: parsed(body)?, verbose }.into()
        }
        (_, ["config", rest @ ..]) if rest.len() <= 1 => return config(method, scope(rest), query, body),
        (_, ["mode", rest @ ..]) if rest.len() <= 1 => return mode(method, scope(rest), query, body),
        _ => return Ok(None),
    }))
}

fn schemas(path: &[&str], query: &Parameters) -> Found {
    let no_schema = |name: &str| Error::NoSchema(name.to_owned());
    let number = |id: &str| id.parse().map_err(|_| no_schema(id));
    let guid = |guid: &str| guid.parse().map(SchemaId::Guid).map_err(|_| no_schema(guid));
    let schema =
        |id| Request::Schema { id, subject: query.text("subject").map(unqualified), form: query.form() };
    Ok(Some(match *path {
        [] => Request::Schemas { listing: query.listing()?, latest_only: query.flag("latestOnly") }.into(),
        ["types"] => Route::Fixed(json!(["JSON", "PROTOBUF", "AVRO"])),
        ["ids", id] => schema(SchemaId::Id(number(id)?)).into(),
        ["ids", id, "schema"] => Route::Ask(schema(SchemaId::Id(number(id)?)).into(), Shape::Text),
        ["ids", id, "subjects"] => Request::SubjectsOf { id: number(id)?, listing: query.listing()? }.into(),
        ["ids", id, "versions"] => Request::VersionsOf { id: number(id)?, listing: query.listing()? }.into(),
        ["guids", name] => schema(guid(name)?).into(),
        ["guids", name, "ids"] => Route::Ask(schema(guid(name)?).into(), Shape::Ids),
        _ => return Ok(None),
    }))
}

fn subject(method: &str, subject: String, path: &[&str], query: &Parameters, body: &[u8]) -> Found {
    let (shown, form) = (query.shown(), query.form());
    let (normalize, permanent) = (query.flag("normalize"), query.flag("permanent"));
    let which = str::parse::<Which>;
    let request = match (method, path) {
        ("POST", []) => Request::LookUp { subject, draft: parsed(body)?, normalize, shown, form },
        ("DELETE", []) => Request::DeleteSubject { subject, permanent },
        ("GET", ["metadata"]) => Request::LatestWith { subject, properties: query.properties(), shown, form },
        ("GET", ["versions"]) => Request::Versions { subject, listing: query.listing()? },
        ("POST", ["versions"]) => Request::Register { subject, draft: parsed(body)?, normalize },
        ("GET", ["versions", version]) => Request::Version { subject, which: which(version)?, shown, form },
        ("DELETE", ["versions", version]) => {
            Request::DeleteVersion { subject, which: which(version)?, permanent }
        }
        ("GET", ["versions", version, "referencedby"]) => {
            Request::ReferencedBy { subject, which: which(version)?, listing: query.listing()? }
        }
        ("GET", ["versions", version, "schema"]) => {
            let request = Request::Version { subject, which: which(version)?, shown, form };
            return Ok(Some(Route::Ask(request.into(), Shape::Text)));
        }
        _ => return Ok(None),
    };
    Ok(Some(request.into()))
}

fn config(method: &str, scope: Option<String>, query: &Parameters, body: &[u8]) -> Found {
    Ok(Some(match method {
        "GET" => Request::Config { scope, or_global: query.flag("defaultToGlobal") }.into(),
        "PUT" => set_config(scope, body)?,
        "DELETE" => Request::DeleteConfig(scope).into(),
        _ => return Ok(None),
    }))
}

/// The level is set as `compatibility` and read as `compatibilityLevel`. Some clients send back what they read.
fn set_config(scope: Option<String>, body: &[u8]) -> Result<Route, Refusal> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Update {
        compatibility: Option<String>,
        compatibility_level: Option<String>,
        compatibility_group: Option<String>,
        normalize: Option<bool>,
        #[serde(flatten)]
        others: Map<String, Value>,
    }
    let sent: Update = parsed(body)?;
    let is_set = |name: &&str| sent.others.get(*name).is_some_and(|value| !value.is_null() && value != "");
    if let Some(name) = UNSUPPORTED_CONFIG.into_iter().find(is_set) {
        return Err(Error::NotPermitted(format!("Ottla does not support {name}. Leave it out.")).into());
    }
    let level = sent.compatibility.or(sent.compatibility_level).map(|name| name.parse()).transpose()?;
    let update = Config { level, normalize: sent.normalize, group: sent.compatibility_group };
    let fields = [
        ("compatibility", json!(level)),
        ("normalize", json!(update.normalize)),
        ("compatibilityGroup", json!(update.group)),
    ];
    let echo = fields.into_iter().filter(|(_, value)| !value.is_null()).collect();
    Ok(Route::Ask(Request::SetConfig { scope, update }.into(), Shape::Echo(echo)))
}

fn mode(method: &str, scope: Option<String>, query: &Parameters, body: &[u8]) -> Found {
    #[derive(Deserialize)]
    struct Update {
        mode: Option<String>,
    }
    let request = match method {
        "GET" => Request::Mode { scope, or_global: query.flag("defaultToGlobal") },
        "PUT" => {
            let mode = parsed::<Update>(body)?.mode.unwrap_or_default().parse()?;
            Request::SetMode { scope, mode, force: query.flag("force") }
        }
        "DELETE" => Request::DeleteMode(scope),
        _ => return Ok(None),
    };
    Ok(Some(request.into()))
}

fn parsed<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(body).map_err(|error| match error.is_data() {
        true => {
            Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, format!("The body has a wrong field: {error}."))
        }
        false => Refusal::new(StatusCode::BAD_REQUEST, format!("The body is not JSON: {error}.")),
    })
}
