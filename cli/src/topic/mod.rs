//! `ottla topic`. The doc comments here are its help.

pub(crate) mod change;
mod describe;

use clap::{ArgGroup, Args, Subcommand, value_parser};
use ottla_client::{Client, NewTopic};

use self::change::{Alteration, Changed};
use crate::confirm::Consent;
use crate::connection::Connection;
use crate::error::Error;
use crate::output::{self, Format, for_each};
use crate::runtime::block_on;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    /// Create topics
    Create(Create),
    /// List the topics
    #[command(visible_alias = "ls")]
    List {
        /// Include the internal topics
        #[arg(short, long)]
        internal: bool,
    },
    /// Show a topic's settings, and its partitions with their replicas and offsets
    Describe {
        topic: String,
        /// Show every setting, not only those set on the topic
        #[arg(short, long)]
        all: bool,
    },
    /// Change topics' settings, or add partitions
    Alter(Alter),
    /// Delete topics with all their records
    Delete(Delete),
}

#[derive(Args)]
struct Create {
    #[arg(required = true, value_name = "TOPIC")]
    topics: Vec<String>,
    /// How many partitions [default: the broker's num.partitions]
    #[arg(short, long, value_name = "COUNT", value_parser = value_parser!(i32).range(1..))]
    partitions: Option<i32>,
    /// How many copies of each [default: the broker's default.replication.factor]
    #[arg(short, long, alias = "replication-factor", value_name = "COUNT")]
    #[arg(value_parser = value_parser!(i16).range(1..))]
    replicas: Option<i16>,
    /// A setting, as in cleanup.policy=compact (repeatable)
    #[arg(short, long = "config", value_name = "KEY=VALUE", value_parser = setting)]
    configs: Vec<(String, String)>,
    /// Leave a topic that exists as it is, and succeed
    #[arg(long)]
    if_not_exists: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("change").required(true).multiple(true))]
struct Alter {
    #[arg(required = true, value_name = "TOPIC")]
    topics: Vec<String>,
    /// Change a setting, as in retention.ms=86400000 (repeatable)
    #[arg(short, long, group = "change", value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
    /// Return a setting to the broker's default (repeatable)
    #[arg(short, long, group = "change", value_name = "KEY")]
    delete: Vec<String>,
    /// Add partitions up to this many. Keys then map to other partitions than before
    #[arg(short, long, group = "change", value_name = "TOTAL", value_parser = value_parser!(i32).range(1..))]
    partitions: Option<i32>,
}

#[derive(Args)]
struct Delete {
    #[arg(required = true, value_name = "TOPIC")]
    topics: Vec<String>,
    /// Succeed where there is no such topic
    #[arg(long)]
    if_exists: bool,
    #[command(flatten)]
    consent: Consent,
}

pub(crate) fn run(Arguments { action, format, connection }: Arguments) -> Result<(), Error> {
    let client = &connection.client()?;
    block_on(async {
        match action {
            Action::Create(create) => format.report(create.run(client).await, Changed::to_string),
            Action::List { internal } => {
                format.print(&describe::list(client, internal).await?[..], describe::table)
            }
            Action::Describe { topic, all } => {
                format.print(&describe::describe(client, &topic, all).await?, ToString::to_string)
            }
            Action::Alter(alter) => format.report(alter.run(client).await, Changed::to_string),
            Action::Delete(delete) => format.report(delete.run(client).await?, Changed::to_string),
        }
    })
}

type Outcomes = Vec<ottla_client::Result<Changed>>;

impl Create {
    async fn run(self, client: &Client) -> Outcomes {
        let (partitions, replication_factor) = (self.partitions, self.replicas);
        let model =
            NewTopic { partitions, replication_factor, settings: self.configs, ..NewTopic::default() };
        let create = async |name: &str| {
            change::create(client, &NewTopic { name: name.to_owned(), ..model.clone() }, self.if_not_exists)
                .await
        };
        for_each(&self.topics, create).await
    }
}

impl Alter {
    async fn run(self, client: &Client) -> Outcomes {
        let set = self.set.into_iter().map(|(key, value)| (key, Some(value)));
        let settings = set.chain(self.delete.into_iter().map(|key| (key, None))).collect();
        let alteration = Alteration { settings, partitions: self.partitions };
        for_each(&self.topics, async |name| change::alter(client, name, &alteration).await).await
    }
}

impl Delete {
    async fn run(self, client: &Client) -> Result<Outcomes, Error> {
        let doomed = if self.consent.yes { self.topics.clone() } else { self.confirmed(client).await? };
        // One that was not asked about stays, even if it has been created since.
        let delete = async |name: &str| {
            if doomed.iter().any(|it| it == name) {
                change::delete(client, name, self.if_exists).await
            } else {
                Ok(Changed::absent(name))
            }
        };
        Ok(for_each(&self.topics, delete).await)
    }

    /// Asks about the topics that exist, and returns their names.
    async fn confirmed(&self, client: &Client) -> Result<Vec<String>, Error> {
        let found = client.topics_named(&self.topics).await?.into_values();
        let doomed =
            found.filter(|topic| !(self.if_exists && topic.as_ref().is_err_and(|it| it.is_missing())));
        let names = doomed.map(|topic| Ok(topic?.name)).collect::<Result<Vec<_>, Error>>()?;
        if !names.is_empty() {
            let topics = output::count(names.len(), "topic");
            let quoted = Vec::from_iter(names.iter().map(|name| format!("{name:?}"))).join(", ");
            self.consent.ask(format_args!("Delete {topics} ({quoted}) with all records?"))?;
        }
        Ok(names)
    }
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, as in retention.ms=86400000")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}
