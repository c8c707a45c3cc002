//! `ottla cluster info`.

use std::time::Duration;

use ottla_client::{Broker, Client, LogDir, Partition, Quorum};
use serde::Serialize;

use crate::error::Error;
use crate::output::{Format, Table, bytes, list, note, or_dash};

/// How long the parts are waited for that an ill cluster may lack.
const RETRYING: Duration = Duration::from_secs(2);

#[derive(Serialize)]
struct Info {
    id: Option<String>,
    quorum: Option<Quorum>,
    topics: usize,
    partitions: usize,
    brokers: Vec<BrokerInfo>,
}

#[derive(Serialize)]
struct BrokerInfo {
    #[serde(flatten)]
    broker: Broker,
    is_up: bool,
    replicas: usize,
    leaders: usize,
    stored_bytes: Option<i64>,
    free_bytes: Option<i64>,
}

pub(super) async fn run(client: &Client, format: Format) -> Result<(), Error> {
    let (cluster, topics, fenced) =
        (client.cluster().await?, client.topics().await?, client.fenced_brokers().await?);
    let brief = client.with_patience(RETRYING);
    let (quorum, dirs) = tokio::join!(brief.quorum(), brief.log_dirs());
    let (quorum, dirs) = (quorum.inspect_err(warn).ok(), dirs.inspect_err(warn).unwrap_or_default());
    dirs.values().filter_map(|it| it.as_ref().err()).take(1).for_each(warn);

    let partitions: Vec<_> = topics.iter().flat_map(|topic| &topic.partitions).collect();
    let brokers =
        cluster.brokers.into_iter().map(|it| (it, true)).chain(fenced.into_iter().map(|it| (it, false)));
    let brokers = brokers.map(|(broker, is_up)| {
        let dirs = dirs.get(&broker.id).and_then(|it| it.as_deref().ok());
        describe(broker, is_up, &partitions, dirs)
    });
    let mut brokers: Vec<_> = brokers.collect();
    brokers.sort_by_key(|it| it.broker.id);
    brokers.dedup_by_key(|it| it.broker.id);
    format.print(
        &Info { id: cluster.id, quorum, topics: topics.len(), partitions: partitions.len(), brokers },
        text,
    )
}

fn warn(error: &ottla_client::Error) {
    note(format_args!("warning: {error}"));
}

fn describe(broker: Broker, is_up: bool, partitions: &[&Partition], dirs: Option<&[LogDir]>) -> BrokerInfo {
    BrokerInfo {
        is_up,
        replicas: partitions.iter().filter(|it| it.replicas.contains(&broker.id)).count(),
        leaders: partitions.iter().filter(|it| it.leader == Some(broker.id)).count(),
        stored_bytes: dirs.map(|dirs| {
            dirs.iter().flat_map(|dir| &dir.replicas).map(|it| it.bytes).fold(0, i64::saturating_add)
        }),
        // Directories may share a disk, and the fullest is the one that matters.
        free_bytes: dirs.and_then(|dirs| dirs.iter().filter_map(|dir| dir.usable_bytes).min()),
        broker,
    }
}

fn text(info: &Info) -> String {
    let controllers = info.quorum.as_ref().map(|quorum| {
        let voters: Vec<_> = quorum.voters.iter().map(|it| it.id).collect();
        format!("{} (active: {})", list(&voters), quorum.leader)
    });
    let fields = Table::fields([
        ("CLUSTER", or_dash(info.id.as_ref())),
        ("CONTROLLERS", or_dash(controllers)),
        ("TOPICS", info.topics.to_string()),
        ("PARTITIONS", info.partitions.to_string()),
    ]);
    let mut table =
        Table::new(["BROKER", "ADDRESS", "RACK", "STATE", "REPLICAS", "LEADERS", "STORED", "FREE"]);
    for it in &info.brokers {
        table.row([
            it.broker.id.to_string(),
            it.broker.address(),
            or_dash(it.broker.rack.as_ref()),
            if it.is_up { "up" } else { "down" }.to_owned(),
            it.replicas.to_string(),
            it.leaders.to_string(),
            or_dash(it.stored_bytes.map(bytes)),
            or_dash(it.free_bytes.map(bytes)),
        ]);
    }
    format!("{fields}\n\n{table}")
}
