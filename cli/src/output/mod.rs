//! What commands print: results on standard output, as text or JSON, and remarks on standard error.

mod escape;
mod table;

use std::fmt::Display;
use std::io::{self, Write};

use clap::Args;
use ottla_client::Error::{Invalid, Refused};
use serde::Serialize;

pub(crate) use self::escape::{json_line, safe, safe_bytes};
use self::escape::{safe_json, safe_lines};
pub(crate) use self::table::Table;
use crate::error::Error;

#[derive(Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Format {
    pub(crate) fn print<'a, T: Serialize + ?Sized, D: Display>(
        self,
        data: &'a T,
        as_text: impl FnOnce(&'a T) -> D,
    ) -> Result<(), Error> {
        if !self.json {
            return print(as_text(data));
        }
        let json = serde_json::to_string_pretty(data).map_err(|cause| Error::Output(cause.into()))?;
        write(format!("{}\n", safe_json(&json)).as_bytes())
    }

    /// For a command that acts on several things: a line for each success, and an error for each failure.
    pub(crate) fn report<T: Serialize>(
        self,
        outcomes: Vec<ottla_client::Result<T>>,
        as_line: impl Fn(&T) -> String,
    ) -> Result<(), Error> {
        let successes: Vec<_> = outcomes.iter().flatten().collect();
        let printed =
            self.print(&successes, |all| all.iter().map(|it| as_line(it) + "\n").collect::<String>());
        report_failures(&outcomes).and(printed)
    }
}

/// An error on standard error for each. A closed pipe must not hide them, so this result comes before a print's.
pub(crate) fn report_failures<T>(outcomes: &[ottla_client::Result<T>]) -> Result<(), Error> {
    let failures = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    failures.for_each(|error| note(format_args!("error: {error}")));
    if outcomes.iter().all(Result::is_ok) { Ok(()) } else { Err(Error::Reported) }
}

/// Acts on each name, also after one is refused, but not after the cluster could not be reached.
pub(crate) async fn for_each<T>(
    names: &[String],
    act: impl AsyncFn(&str) -> ottla_client::Result<T>,
) -> Vec<ottla_client::Result<T>> {
    let mut outcomes = Vec::new();
    for name in names {
        outcomes.push(act(name).await);
        if !matches!(outcomes.last(), Some(Ok(_) | Err(Refused { .. } | Invalid(_)))) {
            break;
        }
    }
    outcomes
}

/// Lines for standard output. Empty text prints nothing.
pub(crate) fn print(text: impl Display) -> Result<(), Error> {
    match text.to_string().trim_end_matches('\n') {
        "" => Ok(()),
        lines => write(format!("{}\n", safe_lines(lines)).as_bytes()),
    }
}

/// Bytes for standard output, as they are. Once this returns, they have left the process.
pub(crate) fn write(bytes: &[u8]) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::ClosedPipe,
        _ => Error::Output(cause),
    })
}

/// A line for standard error.
pub(crate) fn note(text: impl Display) {
    prompt(format_args!("{text}\n"));
}

/// If standard error is closed, the exit status is all that is left to tell.
pub(crate) fn prompt(text: impl Display) {
    let _ = io::stderr().write_all(safe_lines(&text.to_string()).as_bytes());
}

pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

/// With commas and no spaces, so that it stays one column for `awk`.
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

/// As in "1 topic" and "2 topics".
pub(crate) fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

pub(crate) fn bytes(count: i64) -> String {
    let (mut size, mut unit) = (count as f64, "B");
    for larger in ["KiB", "MiB", "GiB", "TiB", "PiB"] {
        if size >= 1024.0 {
            (size, unit) = (size / 1024.0, larger);
        }
    }
    if unit == "B" { format!("{count} B") } else { format!("{size:.1} {unit}") }
}
