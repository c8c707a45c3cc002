//! `kafka-console-consumer.sh`.

use std::time::Duration;

use clap::{ArgGroup, Parser};
use ottla_client::{Client, ConsumeOptions, Isolation, Position, Settings, Share};

use super::formatter::Formatter;
use super::server::{PATIENCE, Server};
use super::topics;
use crate::consume::pump::{self, Limits};
use crate::error::Error;
use crate::output::note;

/// A topic takes a moment to be created, however short `--timeout-ms` is.
const MIN_PATIENCE: Duration = Duration::from_secs(5);

/// Print topics' records
#[derive(Parser)]
#[command(name = "kafka-console-consumer.sh", version, group = ArgGroup::new("topics").required(true))]
pub(super) struct Flags {
    #[command(flatten)]
    server: Server,
    #[arg(long, group = "topics")]
    topic: Option<String>,
    /// Read the topics that match this regular expression at the start
    #[arg(long, group = "topics", value_name = "PATTERN")]
    include: Option<String>,
    /// Where there is no committed offset, begin at the start and not at the end
    #[arg(long)]
    from_beginning: bool,
    #[arg(long, value_name = "INDEX", conflicts_with = "include")]
    partition: Option<i32>,
    /// Where to begin in that partition: earliest, latest or an offset
    #[arg(long, value_parser = offset, requires = "partition", conflicts_with_all = ["from_beginning", "include"])]
    offset: Option<Position>,
    /// Read as a member of this group, and commit what is printed
    #[arg(long)]
    group: Option<String>,
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    max_messages: Option<i64>,
    /// Stop once no record has come for this long
    #[arg(long, value_name = "MILLISECONDS", allow_negative_numbers = true)]
    timeout_ms: Option<i64>,
    /// read_uncommitted or read_committed
    #[arg(long, value_name = "LEVEL")]
    isolation_level: Option<String>,
    /// What to print, as in print.key=true (repeatable)
    #[arg(long, alias = "property", value_name = "KEY=VALUE")]
    formatter_property: Vec<String>,
    /// One client property, in place of the file's (repeatable)
    #[arg(long, alias = "consumer-property", value_name = "KEY=VALUE")]
    command_property: Vec<String>,
}

pub(super) async fn run(flags: Flags) -> Result<(), Error> {
    let formatter = Formatter::new(&flags.formatter_property)?;
    let properties = flags.server.properties("console-consumer", &flags.command_property)?;
    let client = flags.server.client_with(&properties)?;
    let options = ConsumeOptions {
        share: flags.share(&properties)?,
        from: flags.start(&properties)?,
        until: None,
        isolation: flags.isolation(&properties)?,
        topics: flags.topics(&client, &properties).await?,
    };
    let limits = Limits { records: limit(flags.max_messages), idle: flags.idle() };
    let printed = pump::run(&client, options, limits, async |record, out| {
        formatter.render(record, out);
        Ok(())
    });
    note(format_args!("Processed a total of {} messages", printed.await?));
    Ok(())
}

impl Flags {
    fn idle(&self) -> Option<Duration> {
        limit(self.timeout_ms).map(Duration::from_millis)
    }

    fn share(&self, properties: &Settings) -> Result<Share, Error> {
        let in_properties = properties.get("group.id");
        let Some(group) = self.group.as_deref().or(in_properties) else {
            return Ok(self.partition.map_or(Share::All, |index| Share::Partitions(vec![index])));
        };
        let problem = if self.partition.is_some() {
            "a group chooses its members' partitions. Leave out either the group or --partition"
        } else if in_properties.is_some_and(|other| other != group) {
            "--group and the property group.id name different groups. Leave out one"
        } else if is_off(properties, "enable.auto.commit") {
            "in a group, this script commits what it prints. Leave out the group or enable.auto.commit=false"
        } else {
            return Ok(Share::Group(group.to_owned()));
        };
        Err(Error::Usage(problem.to_owned()))
    }

    fn start(&self, properties: &Settings) -> Result<Position, Error> {
        let reset = match (properties.get("auto.offset.reset"), self.from_beginning) {
            (Some("earliest"), _) | (None, true) => Position::Start,
            (Some("latest") | None, false) => Position::End,
            (Some(_), _) => {
                let problem = "auto.offset.reset must be earliest, or latest without --from-beginning. For \
                               other positions, use `ottla consume --offset`";
                return Err(Error::Usage(problem.to_owned()));
            }
        };
        Ok(self.offset.unwrap_or(reset))
    }

    fn isolation(&self, properties: &Settings) -> Result<Isolation, Error> {
        match self.isolation_level.as_deref().or(properties.get("isolation.level")) {
            None | Some("read_uncommitted") => Ok(Isolation::Uncommitted),
            Some("read_committed") => Ok(Isolation::Committed),
            Some(other) => Err(Error::Usage(format!(
                "{other:?} is no isolation level. Use read_uncommitted or read_committed"
            ))),
        }
    }

    async fn topics(&self, client: &Client, properties: &Settings) -> Result<Vec<String>, Error> {
        let hurried = self.idle().map(|idle| client.with_patience(idle.clamp(MIN_PATIENCE, PATIENCE)));
        let client = hurried.as_ref().unwrap_or(client);
        let topic = match &self.topic {
            Some(name) if is_off(properties, "allow.auto.create.topics") => client.topic(name).await?,
            Some(name) => client.topic_on_first_use(name).await?,
            None => return included(client, self.include.as_deref().unwrap_or_default()).await,
        };
        Ok(vec![topic.name])
    }
}

async fn included(client: &Client, pattern: &str) -> Result<Vec<String>, Error> {
    let topics = topics::matching(client, pattern).await?.into_iter();
    let names: Vec<_> = topics.filter(|topic| !topic.is_internal).map(|topic| topic.name).collect();
    if names.is_empty() {
        return Err(Error::Usage(format!("no topic matches {pattern:?}. Create one first, or use --topic")));
    }
    Ok(names)
}

fn is_off(properties: &Settings, name: &str) -> bool {
    properties.get(name).is_some_and(|value| value.eq_ignore_ascii_case("false"))
}

/// A negative number stands for none.
fn limit(number: Option<i64>) -> Option<u64> {
    number?.try_into().ok()
}

fn offset(text: &str) -> Result<Position, &'static str> {
    match (text.to_ascii_lowercase().as_str(), text.parse()) {
        ("earliest", _) => Ok(Position::Start),
        ("latest", _) => Ok(Position::End),
        (_, Ok(offset @ 0..)) => Ok(Position::Offset(offset)),
        _ => Err("use earliest, latest or an offset"),
    }
}
