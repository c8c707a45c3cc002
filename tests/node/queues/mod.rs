//! Share groups: records that are handed to competing members and acknowledged one by one.

mod dead_letters;
mod delivery;
mod gaps;
mod offsets;
mod recovery;
mod sessions;

use kafka_protocol::messages::GroupId;

use crate::client::*;
use crate::fixture::Node;

/// A partition on a node, and a share group at its start.
struct Queue<'a> {
    node: &'a Node,
    client: Client,
    partition: Partition,
    group: GroupId,
}

impl<'a> Queue<'a> {
    /// With one batch of so many records, whose values are "job 0", "job 1" and so on.
    fn on(node: &'a Node, records: usize, settings: &[(&str, &str)]) -> Self {
        let mut client = node.client();
        let partition = client.new_partition(&[]);
        if records > 0 {
            client.produce(&partition, &jobs(records)).unwrap();
        }
        let group = client.new_queue(&partition, settings);
        Self { node, client, partition, group }
    }

    fn worker(&self) -> Worker {
        Worker::new(self.node, &self.group, &self.partition)
    }
}

fn jobs(count: usize) -> Batch {
    Batch::of(&(0..count).map(|number| format!("job {number}")).collect::<Vec<_>>())
}

fn offsets(held: &Held) -> Vec<i64> {
    held.iter().map(|(offset, _)| *offset).collect()
}

fn all(held: &Held, verdict: i8) -> Vec<(i64, i8)> {
    held.iter().map(|(offset, _)| (*offset, verdict)).collect()
}
