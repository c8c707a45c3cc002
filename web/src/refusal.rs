//! Why a request is not served, in the form that the Schema Registry's clients and the console both read, or as a page.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("This port speaks HTTPS. Begin the address with https://")]
    Unencrypted,
    #[error("The request must have one Host header, with a host name or an address")]
    NoHost,
    #[error(
        "This node does not know itself by the name {0:?}, and so guards against DNS rebinding. If that name is its own, \
         add it to ottla.http.allowed.hosts"
    )]
    UnknownHost(String),
    #[error(
        "A page of another site has sent this request. If that is this node behind a proxy, have the proxy pass on the \
         Host header, and add the name to ottla.http.allowed.hosts"
    )]
    Forged,
    #[error("The node is still starting. Try again in a moment")]
    Starting,
    /// With the schemes that could work.
    #[error("Log in as one of the broker's users{}", ways_to_log_in(.0))]
    NotLoggedIn(Vec<&'static str>),
    #[error("The metrics name every topic and group, and so need Describe on the cluster")]
    MetricsDenied,
    #[error("The request's body has more than the {0} bytes that it may have")]
    LargeBody(usize),
    #[error("The request's body did not arrive within ottla.http.timeout.ms ({} ms)", .0.as_millis())]
    SlowBody(Duration),
    #[error("The request's body is broken off or malformed")]
    BrokenBody,
    #[error(
        "There is nothing at this path. The console is at /, beside /metrics, /health/live and /health/ready"
    )]
    NotFound,
    #[error("The metrics could not be gathered. The node's log says why")]
    FailedScrape,
}

fn ways_to_log_in(schemes: &[&str]) -> String {
    if schemes.is_empty() {
        return ", with a client certificate".to_owned();
    }
    format!(
        ", by {} authentication. The node's audit trail says why a login was refused",
        schemes.join(" or ")
    )
}

impl Refusal {
    fn status(&self) -> StatusCode {
        match self {
            Self::Unencrypted | Self::NoHost | Self::BrokenBody => StatusCode::BAD_REQUEST,
            Self::UnknownHost(_) | Self::Forged | Self::MetricsDenied => StatusCode::FORBIDDEN,
            Self::Starting => StatusCode::SERVICE_UNAVAILABLE,
            Self::NotLoggedIn(_) => StatusCode::UNAUTHORIZED,
            Self::LargeBody(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::SlowBody(_) => StatusCode::REQUEST_TIMEOUT,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::FailedScrape => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    /// As a page if the request is a browser's for one.
    pub(crate) fn answer(self, request: &HeaderMap) -> Response {
        if !request.get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html,")) {
            return self.into_response();
        }
        let title = match self {
            Self::NotLoggedIn(_) => "You are not logged in",
            Self::Starting => "Not ready yet",
            Self::NotFound => "There is no such page",
            _ => "This request is refused",
        };
        self.around(ottla_console::notice(title, &self.to_string()))
    }

    fn around(&self, body: impl IntoResponse) -> Response {
        let mut response = (self.status(), body).into_response();
        for (name, value) in self.advice() {
            response.headers_mut().append(name, HeaderValue::from_static(value));
        }
        response
    }

    fn advice(&self) -> Vec<(header::HeaderName, &'static str)> {
        let challenge = |&scheme: &&str| match scheme {
            "Basic" => r#"Basic realm="Ottla", charset="UTF-8""#,
            _ => r#"Bearer realm="Ottla""#,
        };
        match self {
            Self::NotLoggedIn(schemes) => {
                schemes.iter().map(|it| (header::WWW_AUTHENTICATE, challenge(it))).collect()
            }
            Self::Starting => vec![(header::RETRY_AFTER, "1")],
            _ => Vec::new(),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = json!({ "error_code": self.status().as_u16(), "message": self.to_string() });
        self.around(([(header::CONTENT_TYPE, "application/json")], body.to_string()))
    }
}
