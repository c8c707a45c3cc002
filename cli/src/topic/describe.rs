//! What there is to know of topics: a line for each, or all about one.

use std::fmt;

use ottla_client::{Client, Partition, Resource, Result, Setting, SettingSource, TopicPartition};
use serde::Serialize;

use crate::output::{self, Table, or_dash};

#[derive(Serialize)]
pub(super) struct Summary {
    name: String,
    is_internal: bool,
    partitions: usize,
    replication_factor: usize,
}

#[derive(Serialize)]
pub(super) struct Description {
    name: String,
    id: Option<String>,
    is_internal: bool,
    replication_factor: usize,
    /// `None` if the caller may not see them.
    settings: Option<Vec<Setting>>,
    partitions: Vec<DescribedPartition>,
}

#[derive(Serialize)]
struct DescribedPartition {
    #[serde(flatten)]
    replicas: Partition,
    start: Option<i64>,
    end: Option<i64>,
}

pub(super) async fn list(client: &Client, with_internal: bool) -> Result<Vec<Summary>> {
    let topics = client.topics().await?.into_iter().filter(|topic| with_internal || !topic.is_internal);
    let summaries = topics.map(|topic| Summary {
        is_internal: topic.is_internal,
        partitions: topic.partitions.len(),
        replication_factor: topic.replication_factor(),
        name: topic.name,
    });
    Ok(summaries.collect())
}

pub(super) async fn describe(client: &Client, name: &str, with_all_settings: bool) -> Result<Description> {
    let topic = client.topic(name).await?;
    let is_wanted = |setting: &Setting| with_all_settings || setting.source == SettingSource::Topic;
    let settings = match client.settings(&Resource::Topic(name.to_owned())).await {
        Err(error) if error.is_denied() && !with_all_settings => None,
        all => Some(all?.into_iter().filter(is_wanted).collect()),
    };
    let watermarks = client.watermarks(&Vec::from_iter(topic.topic_partitions())).await?;
    let replication_factor = topic.replication_factor();
    let partitions = topic.partitions.into_iter().map(|replicas| {
        let marks = watermarks.get(&TopicPartition::new(name, replicas.index));
        DescribedPartition { replicas, start: marks.map(|it| it.start), end: marks.map(|it| it.end) }
    });
    let (name, id, is_internal) = (topic.name, topic.id, topic.is_internal);
    Ok(Description { name, id, is_internal, replication_factor, settings, partitions: partitions.collect() })
}

pub(super) fn table(topics: &[Summary]) -> Table {
    let row = |it: &Summary| [it.name.clone(), it.partitions.to_string(), it.replication_factor.to_string()];
    Table::new(["NAME", "PARTITIONS", "REPLICAS"]).with_rows(topics.iter().map(row))
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = Table::fields([
            ("NAME", self.name.clone()),
            ("ID", or_dash(self.id.as_ref())),
            ("PARTITIONS", self.partitions.len().to_string()),
            ("REPLICAS", self.replication_factor.to_string()),
        ]);
        writeln!(f, "{summary}\n")?;
        match self.settings.as_deref() {
            None => writeln!(f, "This user may not see the settings.\n")?,
            Some([]) => {}
            Some(settings) => writeln!(f, "{}\n", settings_table(settings))?,
        }
        partitions_table(&self.partitions).fmt(f)
    }
}

fn settings_table(settings: &[Setting]) -> Table {
    let row = |it: &Setting| [it.name.clone(), or_dash(it.value.as_ref()), it.source.to_string()];
    Table::new(["SETTING", "VALUE", "SOURCE"]).with_rows(settings.iter().map(row))
}

fn partitions_table(partitions: &[DescribedPartition]) -> Table {
    let rows = partitions.iter().map(|DescribedPartition { replicas: it, start, end }| {
        let (replicas, in_sync) = (output::list(&it.replicas), output::list(&it.in_sync));
        [it.index.to_string(), or_dash(it.leader), replicas, in_sync, or_dash(*start), or_dash(*end)]
    });
    Table::new(["PARTITION", "LEADER", "REPLICAS", "IN-SYNC", "START", "END"]).with_rows(rows)
}
