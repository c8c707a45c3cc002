//! `ottla cluster`.

#![allow(clippy::disallowed_methods, reason = "these commands are no part of the simulation")]

mod health;
mod info;
mod moves;
mod plan;
mod proposal;
mod throttle;

use std::time::Duration;

use clap::{Args, Subcommand, value_parser};

use self::plan::Goal;
use crate::confirm::Consent;
use crate::connection::Connection;
use crate::duration;
use crate::error::Error;
use crate::output::Format;
use crate::runtime::block_on;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// Show the brokers, what each holds, and the controllers
    Info,
    /// Say whether all brokers, controllers and replicas are up and in sync. Exits with 2 if not
    Health {
        /// Wait up to this long for the cluster to be healthy, as in 30s or 5m
        #[arg(long, value_name = "TIME", value_parser = duration::parse)]
        wait: Option<Duration>,
    },
    /// Spread replicas and leaders evenly over the brokers and racks, with the fewest moves
    Rebalance {
        /// Spread only this topic. May be repeated
        #[arg(short, long = "topic", value_name = "TOPIC")]
        topics: Vec<String>,
        /// Also give each of these topics' partitions this many replicas
        #[arg(short, long = "replicas", alias = "replication-factor", value_name = "COUNT", requires = "topics", value_parser = value_parser!(u16).range(1..))]
        replication_factor: Option<u16>,
        /// Instead, cancel all moves that are under way, and remove all replication throttles
        #[arg(long, conflicts_with_all = ["topics", "throttle", "dry_run"])]
        cancel: bool,
        #[command(flatten)]
        manner: Manner,
    },
    /// Move all replicas off some brokers, and no others
    Drain {
        /// The brokers' ids
        #[arg(required = true, value_name = "BROKER")]
        brokers: Vec<i32>,
        #[command(flatten)]
        manner: Manner,
    },
}

#[derive(Args)]
struct Manner {
    /// Limit what each broker copies in a second, as in 50MB or 1GiB
    #[arg(long, value_name = "BYTES", value_parser = throttle::parse_rate)]
    throttle: Option<i64>,
    /// Only show the plan
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    consent: Consent,
}

pub(crate) fn run(Arguments { command, connection, format }: Arguments) -> Result<(), Error> {
    let client = &connection.client()?;
    block_on(async {
        match command {
            Command::Info => info::run(client, format).await,
            Command::Health { wait } => health::run(client, wait.unwrap_or_default(), format).await,
            Command::Rebalance { cancel: true, manner, .. } => {
                moves::cancel_all(client, manner.consent, format).await
            }
            Command::Rebalance { topics, replication_factor, manner, .. } => {
                let goal = Goal::Rebalance { replication_factor: replication_factor.map(usize::from) };
                proposal::run(client, &goal, &topics, &manner, format).await
            }
            Command::Drain { brokers, manner } => {
                proposal::run(client, &Goal::Drain(brokers.into_iter().collect()), &[], &manner, format).await
            }
        }
    })
}
