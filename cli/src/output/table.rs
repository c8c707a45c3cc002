//! Columns without borders, which read well and suit `grep` and `awk`.

use std::fmt;

use comfy_table::presets::NOTHING;

use super::safe;

const GAP: u16 = 2;

pub(crate) struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new(header: impl IntoIterator<Item = &'static str>) -> Self {
        Self { rows: vec![header.into_iter().map(str::to_owned).collect()] }
    }

    /// One thing's properties, each beside its name.
    pub(crate) fn fields(fields: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        Self { rows: Vec::new() }.with_rows(fields.into_iter().map(|(name, value)| [name.to_owned(), value]))
    }

    /// An empty cell shows a dash, so that every row has all its columns.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let shown = |cell: String| if cell.is_empty() { "-".to_owned() } else { safe(&cell) };
        self.rows.push(cells.into_iter().map(shown).collect());
    }

    #[must_use]
    pub(crate) fn with_rows(
        mut self,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
    ) -> Self {
        rows.into_iter().for_each(|cells| self.row(cells));
        self
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(NOTHING).add_rows(&self.rows);
        for column in table.column_iter_mut() {
            column.set_padding((0, GAP));
        }
        f.write_str(&table.trim_fmt())
    }
}
