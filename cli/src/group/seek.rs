//! Which of a group's offsets move, and where to.

use std::str::FromStr;

use ottla_client::{Client, OffsetMove, Result, Seek, SeekPlan, TopicPartition};

use crate::output::{Table, or_dash};

/// A topic, or some of its partitions: `orders` or `orders:0,2`.
#[derive(Clone)]
pub(crate) struct Selection {
    pub topic: String,
    /// None mean all.
    pub partitions: Vec<i32>,
}

impl FromStr for Selection {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let Some((topic, indexes)) = text.split_once(':') else {
            return Ok(Self { topic: text.to_owned(), partitions: Vec::new() });
        };
        let partitions = indexes.split(',').map(str::parse).collect::<Result<_, _>>();
        let partitions =
            partitions.map_err(|_| "write a topic, or a topic and partitions, as in orders:0,2")?;
        Ok(Self { topic: topic.to_owned(), partitions })
    }
}

/// No selections mean all that the group has offsets for.
pub(crate) async fn plan(
    client: &Client,
    group: &str,
    selections: &[Selection],
    seek: Seek,
) -> Result<SeekPlan> {
    let mut chosen = Vec::new();
    for Selection { topic, partitions } in selections {
        match &partitions[..] {
            [] => chosen.extend(client.topic(topic).await?.topic_partitions()),
            some => chosen.extend(some.iter().map(|&index| TopicPartition::new(topic, index))),
        }
    }
    client.plan_seek(group, &chosen, seek).await
}

pub(super) fn table(plan: &SeekPlan) -> Table {
    let row =
        |it: &OffsetMove| [it.topic.clone(), it.partition.to_string(), or_dash(it.from), it.to.to_string()];
    Table::new(["TOPIC", "PARTITION", "FROM", "TO"]).with_rows(plan.moves.iter().map(row))
}
