//! All that the commands print. Results go to standard output, and everything else to standard error.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, ContentArrangement, presets};
use serde::Serialize;

use crate::compare::render::{Table, printable};

/// Prints a line of a result, without any character that a terminal would obey.
pub fn print(text: &str) -> Result<()> {
    print_verbatim(&format!("{}\n", printable(text)))
}

/// Prints a remark about the work.
pub fn note(text: &str) {
    let _nowhere_to_complain = writeln!(std::io::stderr(), "{}", printable(text));
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_verbatim(&format!("{}\n", escape_controls(&serde_json::to_string_pretty(value)?)))
}

/// For text that is already safe. A reader that has had enough, such as `head`, is no error.
pub fn print_verbatim(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot print the result"),
        _ => Ok(()),
    }
}

/// JSON need only escape the controls below the space, but terminals obey those from DEL on too.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    escaped
}

pub fn print_figures(table: &Table) -> Result<()> {
    let mut layout = lay_out(table);
    layout.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    print(&layout.load_style(presets::UTF8_FULL_CONDENSED).trim_fmt())
}

/// For a table of sentences, which wrap to fit the terminal.
pub fn print_prose(table: &Table) -> Result<()> {
    let mut layout = lay_out(table);
    let width = layout.width().unwrap_or(120);
    layout.set_width(width).set_content_arrangement(ContentArrangement::Dynamic);
    print(&layout.load_style(presets::UTF8_FULL).trim_fmt())
}

fn lay_out(table: &Table) -> comfy_table::Table {
    let mut layout = comfy_table::Table::new();
    layout.set_header(&table.header);
    layout.add_rows(table.rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    layout
}
