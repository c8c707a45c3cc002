//! `ottla produce`. The doc comments here are its help.

mod input;
mod json;
mod lines;
pub(crate) mod pump;
mod schemas;

use std::io::{self, IsTerminal};

use bytes::Bytes;
use clap::{Args, ValueEnum};
use ottla_client::{Codec, Header, ProduceOptions};

pub(crate) use self::input::Input;
use self::lines::Parser;
use self::pump::Summary;
use self::schemas::{Encoders, Schemas};
use crate::connection::Connection;
use crate::error::Error;
use crate::output::{self, Format};
use crate::registry::Location;
use crate::runtime::block_on;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The topic, which must exist
    topic: String,
    /// What standard input holds
    #[arg(short, long, value_enum, default_value_t)]
    input: Shape,
    /// The key of every record
    #[arg(short, long)]
    key: Option<String>,
    /// Each line is a key, this text and a value; \t is a tab
    #[arg(short = 'K', long, value_name = "TEXT", conflicts_with = "key", value_parser = separator)]
    key_separator: Option<String>,
    /// A header for every record (repeatable)
    #[arg(short = 'H', long = "header", value_name = "KEY=VALUE", value_parser = header)]
    headers: Vec<Header>,
    /// Write an empty value as null, which deletes its key from a compacted topic
    #[arg(short = 'Z', long)]
    tombstone: bool,
    /// Write to this partition, whatever the keys
    #[arg(short, long, value_name = "INDEX")]
    partition: Option<i32>,
    /// How to compress the batches
    #[arg(short = 'z', long, value_name = "CODEC", value_enum, default_value_t)]
    compression: Compression,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    schemas: Schemas,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    location: Location,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Shape {
    /// A record on each line
    #[default]
    Lines,
    /// A record on each line, as `consume --json` prints it
    Json,
    /// One record, with all its line breaks
    Whole,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Compression {
    #[default]
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

impl From<Compression> for Codec {
    fn from(compression: Compression) -> Self {
        match compression {
            Compression::None => Self::None,
            Compression::Gzip => Self::Gzip,
            Compression::Snappy => Self::Snappy,
            Compression::Lz4 => Self::Lz4,
            Compression::Zstd => Self::Zstd,
        }
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<(), Error> {
    let properties = arguments.connection.properties()?;
    let client = arguments.connection.client_with(&properties)?;
    let options = ProduceOptions { codec: arguments.compression.into() };
    let summary = block_on(async {
        let registry = || arguments.location.open(&arguments.connection, &properties);
        let parser = arguments.parser(arguments.schemas.fetch(&arguments.topic, registry).await?)?;
        let producer = client.producer(&arguments.topic, options).await?;
        if io::stdin().is_terminal() {
            output::note("Reading records from the terminal. End with Ctrl-D.");
        }
        let input = if arguments.input == Shape::Whole { Input::whole() } else { Input::lines() };
        pump::run(producer, input, |line| parser.parse(line)).await
    })?;
    arguments.format.print(&summary, Summary::to_string)
}

impl Arguments {
    fn parser(&self, encoders: Encoders) -> Result<Parser, Error> {
        if self.input == Shape::Json && self.key_separator.is_some() {
            return Err(Error::Usage(
                "a line of JSON has its key as a field. Leave out --key-separator".into(),
            ));
        }
        Ok(Parser {
            is_json: self.input == Shape::Json,
            key: self.key.clone().map(Bytes::from),
            key_separator: self.key_separator.clone(),
            headers: self.headers.clone(),
            empty_is_null: self.tombstone,
            partition: self.partition,
            encoders,
        })
    }
}

fn separator(text: &str) -> Result<String, &'static str> {
    if text.is_empty() {
        Err(r"give at least one character, as in : or \t")
    } else {
        Ok(text.replace(r"\t", "\t"))
    }
}

/// A name may have a colon in it, so that separates only where there is no equals sign.
fn header(text: &str) -> Result<Header, &'static str> {
    let (key, value) = text.split_once('=').or_else(|| text.split_once(':')).ok_or("write KEY=VALUE")?;
    Ok(Header { key: key.to_owned(), value: Some(value.to_owned().into()) })
}
