//! The command line. The doc comments here are its help.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

/// A log broker that speaks Apache Kafka's protocol
#[derive(Parser)]
#[command(name = "ottla", version)]
#[command(after_help = "To try it, run `ottla dev` and point a Kafka client at localhost:9092.")]
pub(crate) enum Command {
    /// Run a node for development, on 127.0.0.1:9092, with no file and no formatting
    Dev(Dev),
    /// Run a node from a properties file, until SIGTERM or Ctrl-C
    Start(Start),
    /// Prepare and inspect a node's folders, as kafka-storage does
    #[command(subcommand)]
    Storage(Storage),
    /// Create, list, describe, alter and delete topics
    Topic(crate::topic::Arguments),
    /// Write records from standard input to a topic
    Produce(crate::produce::Arguments),
    /// Print topics' records, and wait for more
    Consume(crate::consume::Arguments),
    /// List, describe, move and delete consumer groups and share groups
    Group(crate::group::Arguments),
    /// List, register, check and delete the schemas in a Schema Registry
    Schema(crate::schema::Arguments),
    /// Show the brokers and their health, and move replicas between them
    Cluster(crate::cluster::Arguments),
    /// List, create and delete ACLs
    Acl(crate::acl::Arguments),
    /// List, create, change and delete the users who log in by SCRAM
    User(crate::user::Arguments),
    /// Find out why a pipeline produces nothing. Changes nothing, and exits with 2 if it finds something
    Doctor(crate::doctor::Arguments),
    /// Print a shell's completion script, as in: source <(ottla completions bash)
    Completions { shell: clap_complete::Shell },
    /// Act as one of Kafka's scripts
    #[command(hide = true)]
    KafkaScript(crate::kafka_scripts::Arguments),
}

#[derive(Args)]
pub(crate) struct Dev {
    /// Run a cluster of 3 or 5 nodes, whose topics have three replicas and need two in sync
    #[arg(long, value_name = "COUNT", default_value = "1", value_parser = node_count)]
    pub(crate) nodes: u16,
    /// The port for clients. A cluster takes two ports for each node from here on [default: 9092]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=65_500))]
    pub(crate) port: Option<u16>,
    /// Set for each node that `--nodes` starts, from 0 on
    #[arg(long, hide = true)]
    pub(crate) position: Option<u8>,
    /// Where the data is kept between runs [default: ottla/dev or ottla/dev-cluster in $XDG_DATA_HOME or ~/.local/share]
    #[arg(long, value_name = "DIR")]
    pub(crate) data_dir: Option<String>,
    /// Change a setting, as in listeners=PLAINTEXT://127.0.0.1:19092 (repeatable)
    #[arg(long = "override", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Start {
    /// The node's settings, such as config/server.properties
    #[arg(required_unless_present = "from_env")]
    pub(crate) file: Option<PathBuf>,
    /// Start as Apache Kafka's container image does: take settings from KAFKA_* variables, and format if needed
    #[arg(long)]
    pub(crate) from_env: bool,
    /// Use this value in place of the file's (repeatable)
    #[arg(long = "override", value_name = "KEY=VALUE")]
    pub(crate) overrides: Vec<String>,
    /// Log to this file in place of standard output. It rotates at 10 MiB, and four older files are kept
    #[arg(long, value_name = "PATH")]
    pub(crate) log_file: Option<PathBuf>,
    /// Touch this file every second while the node is ready, and remove it when it is not
    #[arg(long, value_name = "PATH")]
    pub(crate) ready_file: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Storage {
    /// Print a new cluster id
    RandomUuid,
    /// Make a node's folders ready for its first start
    Format(Format),
    /// Show what a node's folders hold, and exit with 1 if something is wrong with them
    Info {
        /// The node's properties file
        #[arg(short, long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Print a node's metadata log, without secrets
    DumpMetadata {
        /// The node's properties file
        #[arg(short, long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Make a stopped controller the only voter, after most voters are lost for good
    RestartQuorum {
        /// The surviving node's properties file
        #[arg(short, long, value_name = "FILE")]
        config: PathBuf,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Args)]
pub(crate) struct Format {
    /// The node's properties file
    #[arg(short, long, value_name = "FILE", required_unless_present = "from_env")]
    pub(crate) config: Option<PathBuf>,
    /// Take the settings as `ottla start --from-env` does
    #[arg(long)]
    pub(crate) from_env: bool,
    /// The cluster's id, from `ottla storage random-uuid`
    #[arg(short = 't', long, value_name = "ID")]
    pub(crate) cluster_id: String,
    /// Make this node the only voter of a new quorum
    #[arg(short, long, group = "quorum")]
    pub(crate) standalone: bool,
    /// The first voters of a new quorum
    #[arg(short = 'I', long, group = "quorum", value_name = "ID@HOST:PORT:DIRECTORY,...")]
    pub(crate) initial_controllers: Option<String>,
    /// Join a quorum that exists, through controller.quorum.bootstrap.servers
    #[arg(short = 'N', long, group = "quorum")]
    pub(crate) no_initial_controllers: bool,
    /// Leave formatted folders as they are, and succeed
    #[arg(short = 'g', long)]
    pub(crate) ignore_formatted: bool,
    /// The Kafka release whose feature levels the cluster starts with, such as 4.3
    #[arg(short, long, value_name = "VERSION")]
    pub(crate) release_version: Option<String>,
    /// One feature's first level (repeatable)
    #[arg(short, long = "feature", value_name = "NAME=LEVEL", value_parser = feature_level)]
    pub(crate) features: Vec<(String, i16)>,
    /// A first user, as in 'SCRAM-SHA-256=[name=admin,password=secret]' (repeatable)
    #[arg(short = 'S', long, value_name = "CREDENTIAL")]
    pub(crate) add_scram: Vec<String>,
}

fn node_count(text: &str) -> Result<u16, &'static str> {
    text.parse().ok().filter(|count| [1, 3, 5].contains(count)).ok_or("use 1, 3 or 5")
}

fn feature_level(text: &str) -> Result<(String, i16), &'static str> {
    text.split_once('=')
        .and_then(|(name, level)| Some((name.trim().to_owned(), level.trim().parse().ok()?)))
        .ok_or("use a feature's name and a number, as in metadata.version=30")
}
