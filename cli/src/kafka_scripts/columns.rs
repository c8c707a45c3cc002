//! Tables as Kafka's tools lay them out.

use crate::error::Error;
use crate::output::{self, safe};

/// Each column is as wide as its longest cell, and at least as wide as is given with its heading.
pub(super) fn print<const N: usize>(
    before: &str,
    columns: [(&str, usize); N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<(), Error> {
    let headings = columns.map(|(heading, _)| heading.to_owned());
    let rows: Vec<_> = [headings].into_iter().chain(rows).map(|row| row.map(|cell| safe(&cell))).collect();
    let longest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..N).map(|column| longest(column).max(columns[column].1)).collect();
    let pad = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width + 1 - cell.chars().count());
    let line = |row: &[String; N]| row.iter().zip(&widths).map(pad).collect::<String>().trim_end().to_owned();
    output::print(format_args!("{before}{}", rows.iter().map(line).collect::<Vec<_>>().join("\n")))
}

/// After an empty line, as most of the tables come.
pub(super) fn print_unless_empty<const N: usize>(
    columns: [(&str, usize); N],
    rows: Vec<[String; N]>,
) -> Result<(), Error> {
    if rows.is_empty() { Ok(()) } else { print("\n", columns, rows) }
}
