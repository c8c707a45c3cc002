//! `ottla doctor`.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal};
use std::time::Duration;

use clap::Args;
use ottla_console::doctor::{self, Finding, Options, Report, Severity};

use crate::connection::Connection;
use crate::duration;
use crate::error::Error;
use crate::output::{Format, count, note, safe};
use crate::runtime::block_on;

/// Of one kind. One cause, such as a broker that is down, can have thousands.
const SHOWN: usize = 5;
const WIDTH: usize = 100;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Examine only this topic and the groups that read it. May be repeated
    #[arg(short, long = "topic", value_name = "TOPIC")]
    topics: Vec<String>,
    /// Examine only this group and the topics that it reads. May be repeated
    #[arg(short, long = "group", value_name = "GROUP")]
    groups: Vec<String>,
    /// How long to watch the cluster, as in 30s or 2m [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    watch: Option<Duration>,
    /// How long a healthy group or transaction may stand still [default: 1m]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    patience: Option<Duration>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    format: Format,
}

pub(crate) fn run(arguments: Arguments) -> Result<(), Error> {
    let Arguments { topics, groups, watch, patience, connection, format } = arguments;
    let usual = Options::default();
    let (watch, patience) = (watch.unwrap_or(usual.watch), patience.unwrap_or(usual.patience));
    let client = connection.client()?;
    let report = block_on(async {
        client.cluster().await?;
        if io::stderr().is_terminal() {
            note(format_args!("Watching the cluster for {watch:?}..."));
        }
        Ok(doctor::examine(&client, Options { watch, patience, topics, groups }).await?)
    })?;
    format.print(&report, |report| Text(report).to_string())?;
    if report.findings.is_empty() { Ok(()) } else { Err(Error::Unhealthy) }
}

struct Text<'a>(&'a Report);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Report { findings, undecided, not_examined, examined } = self.0;
        for alike in findings.chunk_by(|a, b| (a.severity, a.kind) == (b.severity, b.kind)) {
            alike.iter().take(SHOWN).try_for_each(|finding| write_finding(out, finding))?;
            if alike.len() > SHOWN {
                writeln!(out, "And {} more like these. --json lists them all.\n", alike.len() - SHOWN)?;
            }
        }
        write_list(out, "Too early to tell. Run again in a minute, or with a longer --watch:", undecided)?;
        write_list(out, "Not examined:", not_examined)?;
        let problems = findings.iter().filter(|it| it.severity == Severity::Problem).count();
        let verdict = match findings.len() {
            0 if undecided.is_empty() && not_examined.is_empty() => "Found nothing wrong".to_owned(),
            0 => "Apart from that, found nothing wrong".to_owned(),
            all => format!("Found {} and {}", count(problems, "problem"), count(all - problems, "warning")),
        };
        write!(
            out,
            "{verdict} in {}, {}, {} and {}.",
            count(examined.brokers, "broker"),
            count(examined.topics, "topic"),
            count(examined.partitions, "partition"),
            count(examined.groups, "group")
        )
    }
}

fn write_finding(out: &mut fmt::Formatter, finding: &Finding) -> fmt::Result {
    let severity = match finding.severity {
        Severity::Problem => "PROBLEM  ",
        Severity::Warning => "WARNING  ",
    };
    write_paragraph(out, severity, &finding.summary)?;
    write_paragraph(out, "  Seen   ", &finding.evidence)?;
    write_paragraph(out, "  Do     ", &finding.remedy)?;
    writeln!(out)
}

fn write_list(out: &mut fmt::Formatter, title: &str, items: &[String]) -> fmt::Result {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(out, "{title}")?;
    items.iter().take(2 * SHOWN).try_for_each(|item| write_paragraph(out, "  - ", item))?;
    if items.len() > 2 * SHOWN {
        writeln!(out, "  - And {} more. --json lists them all.", items.len() - 2 * SHOWN)?;
    }
    writeln!(out)
}

/// Wraps at spaces, but not within backticks, so that a command can be copied.
fn write_paragraph(out: &mut fmt::Formatter, label: &str, text: &str) -> fmt::Result {
    let (text, mut is_quoted, mut line) = (safe(text), false, label.to_owned());
    let words = text.split(|letter| {
        is_quoted ^= letter == '`';
        letter == ' ' && !is_quoted
    });
    for word in words {
        if line.len() > label.len() && line.len() + word.len() > WIDTH {
            writeln!(out, "{}", line.trim_end())?;
            line = " ".repeat(label.len());
        }
        line.extend([word, " "]);
    }
    writeln!(out, "{}", line.trim_end())
}
