//! `kafka-cluster.sh cluster-id`, which health checks call.

use std::path::PathBuf;

use clap::Parser;

use super::server::Server;
use crate::error::Error;
use crate::output::{self, or_dash, safe};

#[derive(Parser)]
#[command(name = "kafka-cluster.sh", version)]
pub(super) enum Flags {
    /// Print the cluster's id
    ClusterId {
        /// Brokers to ask first, with commas between them
        #[arg(short, long, value_name = "HOST:PORT")]
        bootstrap_server: String,
        /// A file of Kafka's client properties
        #[arg(short, long, value_name = "FILE", alias = "config")]
        command_config: Option<PathBuf>,
    },
}

pub(super) async fn run(Flags::ClusterId { bootstrap_server, command_config }: Flags) -> Result<(), Error> {
    let cluster = Server { bootstrap_server, command_config }.client()?.cluster().await?;
    output::print(format_args!("Cluster ID: {}", safe(&or_dash(cluster.id))))
}
