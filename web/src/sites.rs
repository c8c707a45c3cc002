//! What each listener serves, and behind which guards.

use std::fmt;

use axum::Router;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::middleware::map_response;
use axum::response::Response;
use ottla_broker::Handle;
use ottla_cluster::settings::HttpListener;

use crate::guard::{Audience, Guard};
use crate::refusal::Refusal;
use crate::{health, metrics, registry, visitors};

/// For every answer that has no such header of its own: a browser is neither to run it, nor to show it to another site.
const PRECAUTIONS: [(&str, &str); 4] = [
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

#[derive(Clone, Copy)]
pub(crate) enum Site {
    Console,
    Registry,
}

impl Site {
    pub(crate) fn router(self, handle: &Handle, listener: &HttpListener) -> Router {
        let guard = Guard::new(handle, listener);
        let guarded = match self {
            Self::Console => {
                let lost = async |request: HeaderMap| Refusal::NotFound.answer(&request);
                let console = visitors::console(handle.clone()).fallback(lost);
                let metrics = guard.protect(Audience::Scrapers, metrics::router(handle.clone()));
                metrics.merge(guard.protect(Audience::Browsers, console))
            }
            Self::Registry => guard.protect(Audience::Programs, registry::router(handle.clone())),
        };
        guarded.merge(health::router(handle.clone())).layer(map_response(take_precautions))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Console => "the console, health checks and metrics",
            Self::Registry => "the Schema Registry",
        })
    }
}

async fn take_precautions(mut response: Response) -> Response {
    for (name, value) in PRECAUTIONS {
        response
            .headers_mut()
            .entry(HeaderName::from_static(name))
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
