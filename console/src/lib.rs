//! The web console and the doctor's rules.
//!
//! This crate is internal to Ottla.

mod api;
pub mod doctor;
mod notice;
mod pages;
mod records;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use ottla_client::Client;
use ottla_registry::lookup::Source;

pub use self::notice::notice;

/// Whoever makes a request. The console does everything through these, and so can do no more than they may.
#[derive(Clone)]
pub struct Visitor {
    /// `None` where no login is needed.
    pub name: Option<String>,
    pub client: Client,
    pub schemas: Arc<dyn Source>,
}

/// Trusted Types, with no policy allowed, makes the browser refuse to turn any string into markup.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Serves `/`, `/assets/` and `/api/`. Requests for the last need a [`Visitor`] among their extensions.
pub fn router() -> Router {
    pages::router().nest("/api", api::router()).route_layer(axum::middleware::map_response(confine))
}

async fn confine(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}
