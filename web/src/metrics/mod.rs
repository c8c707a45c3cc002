//! `/metrics`. Names that begin with `kafka_` are kafka_exporter's, with its labels, so that its dashboards work.

mod cluster;
mod groups;
mod node;
mod page;
mod partitions;
mod process;

use std::fmt;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use ottla_broker::metrics::Figures;
use ottla_broker::{Caller, Handle};
use ottla_cluster::acl::{Operation, Resource};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, prometheus_text};
use prometheus_client::registry::Registry;
use tokio::sync::Mutex;

use self::page::Page;
use crate::refusal::Refusal;

pub(crate) fn router(handle: Handle) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state((handle, Arc::default()))
}

/// One runs at a time, and to its end, so that no number of scrapers takes more than one thread and its memory.
async fn scrape(
    State((handle, turns)): State<(Handle, Arc<Mutex<()>>)>,
    Extension(caller): Extension<Caller>,
) -> Result<Response, Refusal> {
    let is_public = handle.settings().http.has_public_metrics;
    if !is_public && !handle.authorize(&caller, Operation::Describe, Resource::Cluster) {
        return Err(Refusal::MetricsDenied);
    }
    let turn = turns.lock_owned().await;
    let scraping = tokio::spawn(async move {
        let (_turn, figures) = (turn, handle.figures().await?);
        tokio::task::spawn_blocking(move || Scrape { handle, figures }.into_text()).await.ok()?
    });
    let text = scraping.await.ok().flatten().ok_or(Refusal::FailedScrape)?;
    Ok(([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text).into_response())
}

struct Scrape {
    handle: Handle,
    figures: Figures,
}

impl Scrape {
    fn into_text(self) -> Option<String> {
        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register_collector(Box::new(self));
        prometheus_text::encode(&mut text, &registry).ok().map(|()| text)
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let (page, figures) = (&mut Page(encoder), &self.figures);
        node::write(page, figures, &self.handle)?;
        process::write(page, figures)?;
        cluster::write(page, figures, self.handle.settings())?;
        partitions::write(page, figures)?;
        groups::write(page, figures)
    }
}

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scrape")
    }
}
