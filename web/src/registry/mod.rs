//! The Schema Registry's REST API, as Confluent's clients speak it.
//!
//! One table in `routes` reads a method and a path, for HTTP and for the console's look-ups alike.

mod parameters;
mod routes;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use ottla_broker::{Caller, Handle};
use ottla_registry::lookup::{Answer, Source, SourceError};
use ottla_registry::subjects::Error;
use serde_json::{Value, json};

use self::routes::{Route, Shape};

const OWN_TYPE: &str = "application/vnd.schemaregistry.v1+json";

pub(crate) fn router(handle: Handle) -> Router {
    Router::new().fallback(respond).with_state(handle)
}

/// The registry as one caller sees it, with no HTTP between.
pub(crate) fn source(handle: Handle, caller: Caller) -> Arc<dyn Source> {
    Arc::new(InProcess { handle, caller })
}

/// An error as the API gives it.
#[derive(Debug)]
struct Refusal {
    /// An HTTP status, which two more digits may refine.
    code: u32,
    message: String,
}

impl Refusal {
    fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { code: status.as_u16().into(), message: message.into() }
    }

    fn status(&self) -> StatusCode {
        let status = if self.code < 1000 { self.code } else { self.code / 100 };
        let status = u16::try_from(status).ok().and_then(|status| StatusCode::from_u16(status).ok());
        status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { code: error.code(), message: error.to_string() }
    }
}

async fn respond(
    State(handle): State<Handle>,
    Extension(caller): Extension<Caller>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (status, body) = match answer(&handle, &caller, &method, &uri, &body).await {
        Ok(Value::String(text)) => (StatusCode::OK, text),
        Ok(value) => (StatusCode::OK, value.to_string()),
        Err(refusal) => {
            (refusal.status(), json!({"error_code": refusal.code, "message": refusal.message}).to_string())
        }
    };
    (status, [(header::CONTENT_TYPE, content_type(&headers))], body).into_response()
}

/// A string is a schema's text, which goes out as it is.
async fn answer(
    handle: &Handle,
    caller: &Caller,
    method: &Method,
    uri: &Uri,
    body: &[u8],
) -> Result<Value, Refusal> {
    let (request, shape) = match routes::read(method, uri, body)? {
        Route::Fixed(answer) => return Ok(answer),
        Route::ClusterId => {
            return Ok(json!({"scope": {"path": [], "clusters": {"kafka-cluster": handle.cluster_id()}}}));
        }
        Route::Ask(request, shape) => (request, shape),
    };
    let mut answer = handle.registry(caller, *request).await?;
    Ok(match shape {
        Shape::Whole => answer,
        Shape::Text => answer["schema"].take(),
        Shape::Ids => json!([{"context": ".", "id": answer["id"]}]),
        Shape::Echo(sent) => sent,
    })
}

/// Plain JSON is for those who ask for nothing else.
fn content_type(headers: &HeaderMap) -> &'static str {
    match headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()) {
        Some(accept) if accept.contains("application/json") && !accept.contains(OWN_TYPE) => {
            "application/json"
        }
        _ => OWN_TYPE,
    }
}

struct InProcess {
    handle: Handle,
    caller: Caller,
}

impl Source for InProcess {
    fn get<'a>(&'a self, path: &'a str) -> Answer<'a> {
        Box::pin(async move {
            let answered = match path.parse() {
                Ok(uri) => answer(&self.handle, &self.caller, &Method::GET, &uri, &[]).await,
                Err(error) => {
                    Err(Refusal::new(StatusCode::BAD_REQUEST, format!("{path:?} is no path: {error}")))
                }
            };
            answered.map_err(|refusal| match refusal.status().is_server_error() {
                true => SourceError::Unreachable(refusal.message),
                false => SourceError::Refused { code: refusal.code, message: refusal.message },
            })
        })
    }
}
