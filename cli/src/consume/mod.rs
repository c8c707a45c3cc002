//! `ottla consume`. The doc comments here are its help.

mod decode;
mod print;
pub(crate) mod pump;
mod template;

use std::time::Duration;

use clap::{Args, value_parser};
use ottla_client::{ConsumeOptions, Isolation, Position, Record, Settings, Share};

use self::decode::{Contents, Decoding, Parts};
use self::print::Printer;
use self::pump::Limits;
use self::template::Template;
use crate::connection::Connection;
use crate::error::Error;
use crate::registry::Location;
use crate::runtime::block_on;
use crate::{duration, position};

const ISOLATION: &str = "isolation.level";

#[derive(Args)]
pub(crate) struct Arguments {
    /// The topics, which must exist
    #[arg(required = true, value_name = "TOPIC")]
    topics: Vec<String>,
    /// Where to begin in each partition: start, end, an offset, -N for the last N, or a time such as @-15m or @2026-03-01T09:00
    #[arg(short, long, value_name = "POSITION", default_value = "start")]
    #[arg(allow_hyphen_values = true, value_parser = position::parse)]
    offset: Position,
    /// Stop at the end, in place of waiting for more
    #[arg(short = 'e', long, conflicts_with = "until")]
    to_end: bool,
    /// Stop before this position, or at the end if that comes first
    #[arg(long, value_name = "POSITION", allow_hyphen_values = true, value_parser = position::parse)]
    until: Option<Position>,
    /// Stop after this many records
    #[arg(short, long, value_name = "COUNT", value_parser = value_parser!(u64).range(1..))]
    num: Option<u64>,
    /// Stop once no record has come for this long, as in 10s
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    idle_timeout: Option<Duration>,
    /// Only these partitions, as in 0,2
    #[arg(
        short,
        long,
        alias = "partition",
        value_name = "INDEXES",
        value_delimiter = ',',
        conflicts_with = "group"
    )]
    partitions: Vec<i32>,
    /// Read as a member of this group, and commit what is printed. Its committed offsets come before --offset
    #[arg(short, long)]
    group: Option<String>,
    /// Leave out the records of open and aborted transactions
    #[arg(long)]
    read_committed: bool,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    location: Location,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct Layout {
    /// Print each key and a tab before its value
    #[arg(short, long)]
    keys: bool,
    /// Print the headers and a tab first
    #[arg(short = 'H', long)]
    headers: bool,
    /// Print this for each record: %t topic, %p partition, %o offset, %d time, %m its milliseconds, %k key, %v value, %h headers, \n, \t
    #[arg(short, long, value_name = "TEMPLATE", conflicts_with_all = ["keys", "headers"])]
    format: Option<Template>,
    /// Print a line of JSON with all of each record
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print keys and values that name a schema as JSON. With =key or =value, only those
    #[arg(short, long, value_name = "PART", value_enum, hide_possible_values = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "both")]
    decode: Option<Parts>,
}

pub(crate) fn run(arguments: Arguments) -> Result<(), Error> {
    let (connection, properties) = (&arguments.connection, &arguments.connection.properties()?);
    let (client, options) = (connection.client_with(properties)?, arguments.options(properties)?);
    let limits = Limits { records: arguments.num, idle: arguments.idle_timeout };
    let decoding = match arguments.layout.decode {
        Some(parts) => Some(Decoding::new(arguments.location.open(connection, properties)?, parts)),
        None => None,
    };
    let printer = arguments.layout.printer();
    let render = async |record: &Record, out: &mut Vec<u8>| {
        let decoded = match &decoding {
            Some(decoding) => decoding.of(record).await?,
            None => Contents::default(),
        };
        printer.render(record, &decoded, out);
        Ok(())
    };
    block_on(pump::run(&client, options, limits, render)).map(drop)
}

impl Arguments {
    fn options(&self, properties: &Settings) -> Result<ConsumeOptions, Error> {
        let isolation = match properties.get(ISOLATION).map(str::to_ascii_lowercase).as_deref() {
            _ if self.read_committed => Isolation::Committed,
            Some("read_committed") => Isolation::Committed,
            Some("read_uncommitted") | None => Isolation::Uncommitted,
            Some(_) => {
                return Err(properties.error(ISOLATION, "use read_committed or read_uncommitted").into());
            }
        };
        let share = match &self.group {
            Some(group) => Share::Group(group.clone()),
            None if self.partitions.is_empty() => Share::All,
            None => Share::Partitions(self.partitions.clone()),
        };
        Ok(ConsumeOptions {
            topics: self.topics.clone(),
            share,
            from: self.offset,
            until: self.until.or(self.to_end.then_some(Position::End)),
            isolation,
        })
    }
}

impl Layout {
    fn printer(self) -> Printer {
        let columns = || Template::columns(self.headers, self.keys);
        if self.json { Printer::Json } else { Printer::text(self.format.unwrap_or_else(columns)) }
    }
}
