//! `kafka-topics.sh`.

use clap::{ArgGroup, Parser};
use ottla_client::{Client, NewTopic, Topic};
use ottla_coordinator::Expression;

use super::properties;
use super::server::Server;
use super::topic_description::{self, Filters};
use crate::error::Error;
use crate::output::{self, safe};
use crate::topic::change::{self, Status};

const ALL_BUT_CREATE: [&str; 4] = ["list", "describe", "alter", "delete"];

/// Create, list, describe, grow and delete topics
#[derive(Parser)]
#[command(name = "kafka-topics.sh", version, group = ArgGroup::new("action").required(true))]
pub(super) struct Flags {
    #[command(flatten)]
    server: Server,
    #[arg(long, group = "action", requires = "topic")]
    create: bool,
    #[arg(long, group = "action")]
    list: bool,
    #[arg(long, group = "action")]
    describe: bool,
    /// Add partitions
    #[arg(long, group = "action", requires_all = ["topic", "partitions"])]
    alter: bool,
    #[arg(long, group = "action", requires = "topic")]
    delete: bool,
    /// A name. Except with --create, a regular expression
    #[arg(long)]
    topic: Option<String>,
    #[arg(long, value_name = "COUNT", conflicts_with_all = ["list", "describe", "delete"])]
    #[arg(allow_negative_numbers = true)]
    partitions: Option<i32>,
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true, conflicts_with_all = ALL_BUT_CREATE)]
    replication_factor: Option<i16>,
    /// Each partition's brokers, as in 1:2,2:3
    #[arg(long, value_name = "LIST", conflicts_with_all = ["partitions", "replication_factor"])]
    #[arg(conflicts_with_all = ALL_BUT_CREATE)]
    replica_assignment: Option<String>,
    /// A setting of the new topic (repeatable). To change one later, use `ottla topic alter`
    #[arg(long, value_name = "KEY=VALUE", conflicts_with_all = ALL_BUT_CREATE)]
    config: Vec<String>,
    #[arg(long)]
    if_not_exists: bool,
    #[arg(long)]
    if_exists: bool,
    #[arg(long)]
    exclude_internal: bool,
    #[command(flatten)]
    filters: Filters,
}

pub(super) async fn run(flags: Flags) -> Result<(), Error> {
    let client = flags.server.client()?;
    if flags.create {
        return create(&client, &flags).await;
    }
    // As in Kafka, a comma separates alternatives, and quotes that no shell has taken off are dropped.
    let pattern = flags.topic.as_deref().unwrap_or(".*").replace(' ', "").replace(',', "|");
    let mut topics = matching(&client, pattern.trim_matches(['"', '\''])).await?;
    topics.retain(|topic| !(flags.exclude_internal && topic.is_internal));
    if flags.list {
        return output::print(topics.iter().map(|topic| safe(&topic.name) + "\n").collect::<String>());
    }
    if let Some(name) = flags.topic.as_ref().filter(|_| topics.is_empty() && !flags.if_exists) {
        return Err(Error::Usage(format!("Topic '{name}' does not exist as expected")));
    }
    if !flags.alter && !flags.delete {
        for topic in &topics {
            topic_description::print(&client, topic, &flags.filters).await?;
        }
        return Ok(());
    }
    let names: Vec<_> = topics.into_iter().map(|topic| topic.name).collect();
    let outcomes = output::for_each(&names, async |name| match flags.partitions.filter(|_| flags.alter) {
        Some(total) => client.grow_topic(name, total).await,
        None if flags.delete => change::delete(&client, name, flags.if_exists).await.map(drop),
        None => Ok(()),
    });
    output::report_failures(&outcomes.await)
}

async fn create(client: &Client, flags: &Flags) -> Result<(), Error> {
    let topic = NewTopic {
        name: flags.topic.clone().unwrap_or_default(),
        partitions: flags.partitions,
        replication_factor: flags.replication_factor,
        assignment: flags.replica_assignment.as_deref().map(assignment).transpose()?.unwrap_or_default(),
        settings: properties::pairs("--config", &flags.config)?,
    };
    match change::create(client, &topic, flags.if_not_exists).await?.status {
        Status::Created { .. } => output::print(format_args!("Created topic {}.", topic.name)),
        _ => Ok(()),
    }
}

fn assignment(text: &str) -> Result<Vec<Vec<i32>>, Error> {
    let replicas = |partition: &str| partition.split(':').map(|broker| broker.trim().parse()).collect();
    let partitions = text.split(',').map(replicas).collect::<Result<_, _>>();
    partitions.map_err(|_| Error::Usage("write --replica-assignment as in 1:2,2:3".to_owned()))
}

/// Those whose whole name matches.
pub(super) async fn matching(client: &Client, pattern: &str) -> Result<Vec<Topic>, Error> {
    let expression = Expression::compile(pattern)
        .map_err(|cause| Error::Usage(format!("the pattern {pattern:?} {cause}")))?;
    let mut topics = client.topics().await?;
    topics.retain(|topic| expression.matches(&topic.name));
    Ok(topics)
}
