//! The JSON that the pages read and send. It is theirs alone, and may change with any release.
//!
//! Names travel in the query or the body, since a group's or a subject's may be anything, even `..`.

mod cluster;
mod disks;
mod exact;
mod failure;
mod groups;
mod json;
mod produce;
mod records;
mod schemas;
mod topics;
mod turns;

use std::time::{Duration, SystemTime};

use axum::routing::{get, post};
use axum::{Extension, Router};
use ottla_client::Client;
use serde::{Deserialize, Serialize};

use self::exact::Exact;
use self::failure::Failure;
use self::json::Json;
use self::turns::at_once;
use crate::Visitor;
use crate::doctor::{self, Report};

/// What a page asks for every few seconds is not worth waiting long for.
const LIVE_PATIENCE: Duration = Duration::from_secs(3);
/// Each of these holds fetched batches in memory.
const MAX_READS: usize = 4;
const MAX_EXAMINATIONS: usize = 4;

type Answer<T> = Result<Exact<T>, Failure>;

pub(crate) fn router() -> Router {
    let reads = Router::new()
        .route("/records/scan", post(records::scan))
        .route("/record", get(records::one))
        .route("/record/bytes", get(records::download));
    Router::new()
        .merge(at_once(MAX_READS, reads))
        .merge(at_once(MAX_EXAMINATIONS, Router::new().route("/findings", get(findings))))
        .route("/session", get(session))
        .route("/cluster", get(cluster::sample))
        .route("/topics", post(topics::create))
        .route("/partitions", get(topics::partitions))
        .route("/settings", get(topics::settings))
        .route("/records", post(produce::produce))
        .route("/groups", get(groups::sample))
        .route("/group", get(groups::describe))
        .route("/group/plan", post(groups::plan_reset))
        .route("/group/offsets", post(groups::reset))
        .route("/subjects", get(schemas::subjects))
        .route("/subject", get(schemas::subject))
        .route("/subject/version", get(schemas::version))
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Serialize)]
struct Session {
    user: Option<String>,
    version: &'static str,
}

async fn session(Extension(visitor): Extension<Visitor>) -> Exact<Session> {
    Exact(Session { user: visitor.name, version: env!("CARGO_PKG_VERSION") })
}

async fn findings(Extension(visitor): Extension<Visitor>) -> Answer<Report> {
    Ok(Exact(doctor::examine(&visitor.client, doctor::Options::default()).await?))
}

impl Visitor {
    fn impatient(&self) -> Client {
        self.client.with_patience(LIVE_PATIENCE)
    }
}

/// Samples carry the node's time, so that a slow network does not distort the rates between them.
fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
}
