//! `kafka-console-producer.sh`.

use std::io::{self, IsTerminal};

use clap::Parser;
use ottla_client::ProduceOptions;

use super::line_reader::LineReader;
use super::server::Server;
use crate::error::Error;
use crate::output;
use crate::produce::{Compression, Input, pump};

/// Write each line of standard input to a topic
#[derive(Parser)]
#[command(name = "kafka-console-producer.sh", version)]
pub(super) struct Flags {
    #[command(flatten)]
    server: Server,
    #[arg(long)]
    topic: String,
    #[arg(long, value_name = "CODEC", value_enum, default_value_t)]
    #[arg(num_args = 0..=1, default_missing_value = "gzip")]
    compression_codec: Compression,
    /// No effect: records are written in order, and the first failure ends the script
    #[arg(long = "sync")]
    _sync: bool,
    /// No effect: every replica in sync acknowledges
    #[arg(long = "request-required-acks", value_name = "ACKS", allow_negative_numbers = true)]
    #[arg(value_parser = ["all", "-1", "0", "1"])]
    _acks: Option<String>,
    /// How to read a line, as in parse.key=true (repeatable)
    #[arg(long, alias = "property", value_name = "KEY=VALUE")]
    reader_property: Vec<String>,
    /// One client property, in place of the file's (repeatable)
    #[arg(long, alias = "producer-property", value_name = "KEY=VALUE")]
    command_property: Vec<String>,
}

pub(super) async fn run(flags: Flags) -> Result<(), Error> {
    let reader = LineReader::new(&flags.reader_property)?;
    let properties = flags.server.properties("console-producer", &flags.command_property)?;
    let client = flags.server.client_with(&properties)?;
    client.topic_on_first_use(&flags.topic).await?;
    let options = ProduceOptions { codec: flags.compression_codec.into() };
    let producer = client.producer(&flags.topic, options).await?;
    let prompt = if io::stdin().is_terminal() { ">" } else { "" };
    output::prompt(prompt);
    let read = |line| reader.read(line).inspect(|_| output::prompt(prompt)).map(Some);
    pump::run(producer, Input::lines(), read).await.map(drop)
}
