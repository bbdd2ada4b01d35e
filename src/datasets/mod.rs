//! Reads tasks from files as people save them. No I/O.

mod columns;
mod delimited;
mod header;
mod json_records;
mod wire;
mod xlsx;

use std::borrow::Cow;

use serde_json::Value;

use crate::domain::{Invalid, Task};
use columns::Columns;
pub use wire::*;

pub const MAX_TASKS: usize = 100_000;
/// Bounds what a small file can grow to through compression, shared strings or a template.
const MAX_TEXT_BYTES: usize = 256 << 20;
/// With room for empty rows and titles.
const MAX_ROWS: usize = 2 * MAX_TASKS;
const MAX_COLUMNS: usize = 1000;
const MAX_CELLS: usize = 5_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// CSV or TSV; the header shows which separator is in use.
    Delimited,
    /// JSON or JSON Lines.
    Json,
    Xlsx,
}

const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

impl Format {
    pub fn of_content_type(content_type: &str) -> Result<Self, Invalid> {
        let essence = content_type.split(';').next().unwrap_or_default().trim().to_lowercase();
        match essence.as_str() {
            // Browsers on Windows send a CSV file as `vnd.ms-excel`.
            "text/csv"
            | "application/csv"
            | "text/tab-separated-values"
            | "text/tsv"
            | "application/vnd.ms-excel" => Ok(Self::Delimited),
            XLSX => Ok(Self::Xlsx),
            other if other.contains("json") => Ok(Self::Json),
            _ => Err(unreadable(format!(
                "Set Content-Type to text/csv, text/tab-separated-values, application/json, \
                 application/jsonl or {XLSX}."
            ))
            .with_code("unsupported_media_type")),
        }
    }

    pub fn of_file_name(name: &str) -> Result<Self, Invalid> {
        match name.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
            "csv" | "tsv" | "txt" => Ok(Self::Delimited),
            "json" | "jsonl" | "ndjson" => Ok(Self::Json),
            "xlsx" => Ok(Self::Xlsx),
            _ => Err(unreadable(format!("`{name}` must end in .csv, .tsv, .json, .jsonl or .xlsx."))),
        }
    }

    pub fn content_type(self) -> &'static str {
        match self {
            Self::Delimited => "text/csv",
            Self::Json => "application/json",
            Self::Xlsx => XLSX,
        }
    }
}

/// Every task of the file, or the rows that are wrong with it.
pub fn read(file: &[u8], format: Format, mapping: &Mapping) -> Result<Vec<Task>, Invalid> {
    let table = match format {
        Format::Delimited => delimited::read(&text(file)?, mapping)?,
        Format::Json => json_records::read(&text(file)?)?,
        Format::Xlsx => xlsx::read(file, mapping)?,
    };
    if table.rows.is_empty() {
        return Err(unreadable("The file has no tasks."));
    }
    if table.rows.len() > MAX_TASKS {
        return Err(too_large());
    }
    let columns = Columns::find(&table, mapping)?;
    let (mut tasks, mut faults, mut bytes) = (Vec::new(), Vec::new(), 0);
    for row in &table.rows {
        match columns.task(row) {
            Ok(task) => {
                bytes += task.task.len();
                tasks.push(task);
            }
            Err(fault) => faults.push(format!("{} {}: {fault}", table.unit, row.number)),
        }
        if bytes > MAX_TEXT_BYTES {
            return Err(too_large());
        }
        if faults.len() == 10 {
            faults.push("There may be more.".to_owned());
            break;
        }
    }
    if faults.is_empty() { Ok(tasks) } else { Err(unreadable(faults.join(" ")).with_code("invalid_row")) }
}

/// A file's records, whatever its format.
struct Table {
    /// What the file's own editor calls a record, such as `Row` or `Line`.
    unit: &'static str,
    /// Empty for a column without a name.
    names: Vec<String>,
    rows: Vec<Row>,
    /// The file may come from a country where `1.234` is over a thousand.
    may_have_decimal_commas: bool,
}

struct Row {
    number: usize,
    /// The cells that are not empty, each with its column.
    cells: Vec<(usize, Value)>,
    /// In a text file, how many cells it has, empty or not.
    fields: usize,
    /// Why the cells cannot be trusted.
    damage: Option<&'static str>,
}

impl Row {
    fn new(number: usize) -> Self {
        Self { number, cells: Vec::new(), fields: 0, damage: None }
    }

    fn push_text(&mut self, column: usize, text: &str) {
        if !text.trim().is_empty() {
            self.cells.push((column, text.trim().replace("\r\n", "\n").into()));
        }
    }

    fn cell(&self, column: usize) -> Option<&Value> {
        self.cells.iter().find(|(at, _)| *at == column).map(|(_, value)| value)
    }
}

/// UTF-8, or what a byte-order mark says.
fn text(file: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(file);
    if is_malformed {
        let line = text.split('\n').position(|line| line.contains('\u{FFFD}')).unwrap_or_default() + 1;
        return Err(unreadable(format!(
            "Line {line} is not UTF-8 text. Save the file as \"CSV UTF-8\", or send an xlsx file as one."
        )));
    }
    Ok(text)
}

fn unreadable(detail: impl Into<String>) -> Invalid {
    Invalid::field("", detail).with_code("invalid_dataset")
}

fn too_large() -> Invalid {
    unreadable(format!(
        "A dataset may have {MAX_TASKS} tasks, {MAX_COLUMNS} columns, {MAX_CELLS} cells and {} MB of text. \
         Split the file.",
        MAX_TEXT_BYTES >> 20
    ))
    .with_code("dataset_too_large")
}

#[cfg(test)]
mod tests;
