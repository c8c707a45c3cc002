//! The health checks. They tell nothing but the node's state, and so are open to all.

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use ottla_broker::{Handle, Health};

pub(crate) fn router(handle: Handle) -> Router {
    Router::new()
        .route("/health/live", get(async || "live\n"))
        .route("/health/ready", get(ready))
        .with_state(handle)
}

async fn ready(State(handle): State<Handle>) -> (StatusCode, &'static str) {
    let reason = match handle.health() {
        Health::Ready => return (StatusCode::OK, "ready\n"),
        Health::Starting => "starting: the node waits for the quorum, or recovers its logs\n",
        Health::Fenced => "fenced: the controller has missed this broker's heartbeats\n",
        Health::Leaderless => "leaderless: this controller knows of no leader of the quorum\n",
        Health::Stopping => "stopping: the node hands over its partitions\n",
    };
    (StatusCode::SERVICE_UNAVAILABLE, reason)
}
