//! What `kafka-topics.sh --describe` prints of one topic.

use std::collections::BTreeMap;

use clap::Args;
use kafka_protocol::messages::describe_topic_partitions_request::{Cursor, TopicRequest};
use kafka_protocol::messages::{BrokerId, DescribeTopicPartitionsRequest, TopicName};
use ottla_client::{Client, Partition, Resource, Setting, SettingSource, Topic};

use crate::error::Error;
use crate::output::{self, list, or_dash, safe};

#[derive(Args)]
#[group(conflicts_with_all = ["create", "list", "alter", "delete"])]
pub(super) struct Filters {
    #[arg(long)]
    under_replicated_partitions: bool,
    #[arg(long)]
    unavailable_partitions: bool,
    #[arg(long)]
    under_min_isr_partitions: bool,
    #[arg(long)]
    at_min_isr_partitions: bool,
}

impl Filters {
    /// `None` if no filter is given.
    fn pass(&self, partition: &Partition, min_in_sync: usize) -> Option<bool> {
        let (is_offline, in_sync) = (partition.leader.is_none(), partition.in_sync.len());
        let tests = [
            (self.under_replicated_partitions, partition.is_under_replicated()),
            (self.unavailable_partitions, is_offline),
            (self.under_min_isr_partitions, is_offline || in_sync < min_in_sync),
            (self.at_min_isr_partitions, in_sync == min_in_sync),
        ];
        tests.into_iter().filter_map(|(is_given, holds)| is_given.then_some(holds)).reduce(|a, b| a || b)
    }
}

pub(super) async fn print(client: &Client, topic: &Topic, filters: &Filters) -> Result<(), Error> {
    let settings = client.settings(&Resource::Topic(topic.name.clone())).await?;
    let min_in_sync = settings.iter().find(|setting| setting.name == "min.insync.replicas");
    let min_in_sync = min_in_sync.and_then(|setting| setting.value.as_ref()?.parse().ok()).unwrap_or(1);
    let eligible = eligible_leaders(client, &topic.name).await?;
    let mut lines = Vec::new();
    for partition in &topic.partitions {
        let passes = filters.pass(partition, min_in_sync);
        if passes.is_none() && lines.is_empty() {
            lines.push(heading(topic, &settings));
        }
        if passes != Some(false) {
            lines.push(line(topic, partition, eligible.get(&partition.index)));
        }
    }
    output::print(lines.join("\n"))
}

fn heading(topic: &Topic, settings: &[Setting]) -> String {
    let changed = settings.iter().filter(|setting| setting.source != SettingSource::Default);
    let changed =
        list(changed.map(|it| safe(&format!("{}={}", it.name, it.value.as_deref().unwrap_or("null")))));
    format!(
        "Topic: {}\tTopicId: {}\tPartitionCount: {}\tReplicationFactor: {}\tConfigs: {changed}",
        topic.name,
        or_dash(topic.id.as_ref()),
        topic.partitions.len(),
        topic.replication_factor()
    )
}

fn line(topic: &Topic, partition: &Partition, eligible: Option<&[String; 2]>) -> String {
    let [eligible, last_known] = eligible.map_or(["N/A"; 2], |lists| lists.each_ref().map(String::as_str));
    format!(
        "\tTopic: {}\tPartition: {}\tLeader: {}\tReplicas: {}\tIsr: {}\tElr: {eligible}\tLastKnownElr: {last_known}",
        topic.name,
        partition.index,
        partition.leader.map_or("none".to_owned(), |leader| leader.to_string()),
        list(&partition.replicas),
        list(&partition.in_sync),
    )
}

/// The eligible and the last known ones, by partition. An older broker tells none.
async fn eligible_leaders(client: &Client, topic: &str) -> Result<BTreeMap<i32, [String; 2]>, Error> {
    let name = TopicName(topic.to_owned().into());
    let topics = vec![TopicRequest::default().with_name(name.clone())];
    let mut request = DescribeTopicPartitionsRequest::default().with_topics(topics);
    let ids = |brokers: Option<Vec<BrokerId>>| list(brokers.into_iter().flatten().map(|broker| broker.0));
    let mut eligible = BTreeMap::new();
    loop {
        let page = match client.retrying(|| client.send_any(&request)).await {
            Err(ottla_client::Error::Unsupported { .. }) => return Ok(eligible),
            page => page?,
        };
        for it in page.topics.into_iter().flat_map(|topic| topic.partitions) {
            eligible.insert(it.partition_index, [ids(it.eligible_leader_replicas), ids(it.last_known_elr)]);
        }
        let Some(next) = page.next_cursor else { return Ok(eligible) };
        request.cursor =
            Some(Cursor::default().with_topic_name(name.clone()).with_partition_index(next.partition_index));
    }
}
