//! Topics that keep only the first record with each id.

mod failover;
mod producing;
mod settings;

use bytes::Bytes;

use crate::client::*;

const BY_KEY: (&str, &str) = ("ottla.dedup.id", "key");

/// One record for each word, which is its key and its value.
fn events(ids: &str) -> Batch {
    let record =
        |id: &str| Record { key: Some(Bytes::from(id.to_owned())), ..Record::new(now_ms(), id.as_bytes()) };
    Batch::new(ids.split(' ').map(record))
}

fn read(client: &mut Client, partition: &Partition) -> String {
    client.read_values(partition).join(" ")
}
