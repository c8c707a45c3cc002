//! The quorum as each node sees it, and what only the active controller tells.

use std::fmt;

use ottla_broker::metrics::Figures;
use ottla_cluster::image::{Broker, Image};
use ottla_cluster::quorum::Status;
use ottla_cluster::settings::{Address, NodeSettings};

use super::page::Page;

pub(super) fn write(page: &mut Page, figures: &Figures, settings: &NodeSettings) -> fmt::Result {
    quorum(page, figures.quorum.as_ref())?;
    let help = "The last entry of the metadata log that this node has applied";
    page.gauge("ottla_metadata_applied_index", help, Some(figures.image.index()))?;
    let image = image_to_tell(figures);
    brokers(page, image, &settings.inter_broker_listener)?;
    let topics = image.into_iter().flat_map(Image::topics);
    let counts = topics.map(|topic| ([("topic", &topic.name)], topic.partitions.len()));
    page.gauges("kafka_topic_partitions", "The topic's partitions", counts)
}

/// `None` unless this node is the active controller.
pub(super) fn image_to_tell(figures: &Figures) -> Option<&Image> {
    figures.quorum.as_ref().is_some_and(|quorum| quorum.is_active).then_some(&figures.image)
}

fn quorum(page: &mut Page, status: Option<&Status>) -> fmt::Result {
    let has_leader = status.map(|it| u32::from(it.leader.is_some()));
    page.gauge("ottla_quorum_has_leader", "Whether this node knows a leader of the quorum", has_leader)?;
    let is_active = status.map(|it| u32::from(it.is_active));
    page.gauge("ottla_quorum_is_leader", "Whether this node is the active controller", is_active)?;
    let leading = status.filter(|it| it.is_active);
    page.gauge("ottla_quorum_epoch", "It rises with each election", leading.map(|it| it.term))?;
    let voters =
        || leading.into_iter().flat_map(|it| &it.voters).map(|voter| ([("voter", voter.id.0)], voter));
    let up = voters().map(|(label, voter)| (label, u32::from(voter.is_in_touch)));
    page.gauges("ottla_quorum_voter_up", "Whether the leader hears from the voter", up)?;
    let lags = voters().map(|(label, voter)| (label, voter.lag));
    page.gauges("ottla_quorum_voter_lag_entries", "Committed entries that the voter lacks", lags)
}

fn brokers(page: &mut Page, image: Option<&Image>, listener: &str) -> fmt::Result {
    let count = |fenced| image.map(|image| image.brokers().filter(|broker| broker.fenced == fenced).count());
    page.gauge("kafka_brokers", "Brokers that clients are told of", count(false))?;
    page.gauge("ottla_fenced_brokers", "Registered brokers that are down or starting", count(true))?;
    let live = image.into_iter().flat_map(Image::brokers).filter(|broker| !broker.fenced);
    let labels = |broker: &Broker| [("address", address(broker, listener)), ("id", broker.id.to_string())];
    page.gauges("kafka_broker_info", "Always 1", live.map(|broker| (labels(broker), 1)))
}

fn address(broker: &Broker, listener: &str) -> String {
    let endpoint = broker.endpoints.iter().min_by_key(|endpoint| endpoint.listener != listener);
    endpoint.map_or_else(String::new, |it| Address { host: it.host.clone(), port: it.port }.to_string())
}
