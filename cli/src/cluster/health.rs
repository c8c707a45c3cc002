//! `ottla cluster health`: whether one more node may go down.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use ottla_client::{Client, Partition, Quorum, TopicPartition};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use crate::error::Error;
use crate::output::{Format, Table, or_dash};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A cluster without a controller is unhealthy, and not a failure of the command.
const QUORUM_RETRYING: Duration = Duration::from_secs(3);
/// Many heartbeats, of Kafka's controllers too.
const MAX_VOTER_LAG_MS: i64 = 5000;
const LISTED: usize = 10;

#[derive(Default, Serialize)]
struct Health {
    is_healthy: bool,
    brokers_up: BTreeSet<i32>,
    brokers_down: BTreeSet<i32>,
    active_controller: Option<i32>,
    controllers_behind: Vec<i32>,
    offline_partitions: Vec<TopicPartition>,
    under_replicated_partitions: Vec<TopicPartition>,
    moving_partitions: Vec<TopicPartition>,
    not_examined: Vec<&'static str>,
}

pub(super) async fn run(client: &Client, wait: Duration, format: Format) -> Result<(), Error> {
    let began = Instant::now();
    loop {
        let (health, is_late) = (examine(client).await, began.elapsed() >= wait);
        match health {
            Ok(health) if health.is_healthy => return format.print(&health, text),
            Ok(health) if is_late => return format.print(&health, text).and(Err(Error::Unhealthy)),
            Err(error) if is_late || !error.is_retriable() => return Err(error.into()),
            _ => sleep(POLL_INTERVAL).await,
        }
    }
}

async fn examine(client: &Client) -> ottla_client::Result<Health> {
    let brokers_up = client.cluster().await?.brokers.iter().map(|it| it.id).collect();
    let brokers_down = client.fenced_brokers().await?.iter().map(|it| it.id).collect();
    let mut health = Health { brokers_up, brokers_down, ..Health::default() };
    let brief = client.with_patience(QUORUM_RETRYING);
    // Kafka asks its controller for this too.
    let moves = brief.reassignments().await.unwrap_or_default();
    for topic in client.topics().await? {
        for (name, partition) in topic.topic_partitions().zip(&topic.partitions) {
            let adding = moves.get(&name).map_or(&[][..], |it| &it.adding);
            health.add_partition(name, partition, adding);
        }
    }
    health.moving_partitions = moves.into_keys().collect();
    match unless_denied(brief.quorum().await) {
        Ok(Some(quorum)) => health.add_quorum(&quorum),
        Ok(None) => {
            health.not_examined = vec!["controllers", "moves", "topics that this user may not describe"]
        }
        Err(error) if error.is_retriable() => {}
        Err(error) => return Err(error),
    }
    health.is_healthy = health.brokers_down.is_empty()
        && (health.active_controller.is_some() || !health.not_examined.is_empty())
        && health.controllers_behind.is_empty()
        && health.offline_partitions.is_empty()
        && health.under_replicated_partitions.is_empty();
    Ok(health)
}

/// For what needs `Describe` on the cluster, in a report that is of use without it.
fn unless_denied<T>(answer: ottla_client::Result<T>) -> ottla_client::Result<Option<T>> {
    match answer {
        Err(error) if error.is_denied() => Ok(None),
        answer => answer.map(Some),
    }
}

impl Health {
    fn add_partition(&mut self, name: TopicPartition, partition: &Partition, adding: &[i32]) {
        self.brokers_down.extend(partition.replicas.iter().filter(|id| !self.brokers_up.contains(id)));
        if partition.leader.is_none() {
            self.offline_partitions.push(name);
        } else if partition.replicas.iter().any(|id| !partition.in_sync.contains(id) && !adding.contains(id))
        {
            self.under_replicated_partitions.push(name);
        }
    }

    fn add_quorum(&mut self, quorum: &Quorum) {
        let followers = quorum.voters.iter().filter(|it| it.id != quorum.leader);
        let behind = followers.filter(|it| it.behind_ms.is_none_or(|lag| lag > MAX_VOTER_LAG_MS));
        self.controllers_behind = behind.map(|it| it.id).collect();
        self.active_controller = Some(quorum.leader).filter(|&id| id >= 0);
    }
}

fn text(health: &Health) -> String {
    let fields = Table::fields([
        ("HEALTHY", if health.is_healthy { "yes" } else { "no" }.to_owned()),
        ("BROKERS UP", some_of(&health.brokers_up)),
        ("BROKERS DOWN", some_of(&health.brokers_down)),
        ("ACTIVE CONTROLLER", or_dash(health.active_controller)),
        ("CONTROLLERS BEHIND", some_of(&health.controllers_behind)),
        ("OFFLINE", some_of(&health.offline_partitions)),
        ("UNDER-REPLICATED", some_of(&health.under_replicated_partitions)),
        ("MOVING", some_of(&health.moving_partitions)),
    ]);
    if health.not_examined.is_empty() {
        return fields.to_string();
    }
    format!(
        "{fields}\n\nNot examined, for want of Describe on the cluster: {}.",
        health.not_examined.join(", ")
    )
}

fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let first: Vec<_> = items.by_ref().take(LISTED).map(|it| it.to_string()).collect();
    match items.count() {
        0 if first.is_empty() => "-".to_owned(),
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
