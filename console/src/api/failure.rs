//! Turns what went wrong into a status and a sentence for the page to show.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use ottla_client::Error;
use ottla_registry::lookup::{LookupError, SourceError};
use serde_json::json;

use super::Exact;

#[derive(Debug)]
pub(super) struct Failure {
    status: StatusCode,
    message: String,
}

impl Failure {
    pub(super) fn invalid(message: impl ToString) -> Self {
        Self { status: StatusCode::BAD_REQUEST, message: message.to_string() }
    }

    pub(super) fn missing(message: impl ToString) -> Self {
        Self { status: StatusCode::NOT_FOUND, message: message.to_string() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match &error {
            error if error.is_denied() => StatusCode::FORBIDDEN,
            error if error.is_missing() => StatusCode::NOT_FOUND,
            error if error.is_retriable() => StatusCode::SERVICE_UNAVAILABLE,
            Error::Unreachable { .. } => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        };
        Self { status, message: error.to_string() }
    }
}

impl From<SourceError> for Failure {
    fn from(error: SourceError) -> Self {
        match error {
            SourceError::Refused { code, message } => {
                let status = u16::try_from(if code < 1000 { code } else { code / 100 }).ok();
                let status = status.and_then(|status| StatusCode::from_u16(status).ok());
                Self { status: status.unwrap_or(StatusCode::BAD_GATEWAY), message }
            }
            SourceError::Unreachable(message) => Self { status: StatusCode::SERVICE_UNAVAILABLE, message },
        }
    }
}

impl From<LookupError> for Failure {
    fn from(error: LookupError) -> Self {
        match error {
            LookupError::Source(error) => error.into(),
            error => Self { status: StatusCode::BAD_GATEWAY, message: error.to_string() },
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Exact(json!({ "message": sentence(self.message) }))).into_response()
    }
}

/// Errors are written to follow a colon. On a page they stand alone.
fn sentence(mut message: String) -> String {
    if let Some(first) = message.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if !message.ends_with(['.', '?']) {
        message.push('.');
    }
    message
}
