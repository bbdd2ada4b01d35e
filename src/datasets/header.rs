//! Finds the header among a sheet's first rows, below any title.

use super::columns::{EXPECTED, ID, PLACEHOLDER, TASK, key};
use super::{MAX_COLUMNS, Mapping, Row, Table, too_large};
use crate::domain::{Invalid, output_text};

/// How many rows with content may stand above the header, and the header itself.
pub const SEARCH_DEPTH: usize = 20;

#[derive(Debug, Clone, Copy, Default)]
pub struct Header {
    pub row: usize,
    /// The greater, the surer. Zero when no row names the task's column.
    pub likelihood: usize,
    pub width: usize,
}

pub fn find(rows: &[Row], mapping: &Mapping) -> Header {
    let usual = |names: &[&[&str]]| names.concat().into_iter().map(str::to_owned).collect::<Vec<_>>();
    let placeholders = mapping.template.iter().flat_map(|template| PLACEHOLDER.captures_iter(template));
    let mapped: Vec<String> =
        placeholders.map(|found| key(&found[1])).chain(mapping.task.as_deref().map(key)).collect();
    let is_mapped = !mapped.is_empty();
    let task_keys = if is_mapped { mapped } else { usual(TASK) };
    let mut other_keys = [usual(EXPECTED), usual(ID)].concat();
    other_keys.extend([&mapping.expected, &mapping.id].into_iter().flatten().map(|name| key(name)));

    let (mut best, mut widest_above) = (Header::default(), 0);
    for (at, row) in rows.iter().take(SEARCH_DEPTH).enumerate() {
        let keys: Vec<String> = row.cells.iter().map(|(_, cell)| key(&output_text(cell))).collect();
        let has_any = |wanted: &[String]| keys.iter().any(|key| wanted.contains(key));
        let (width, has_others) = (keys.len(), has_any(&other_keys));
        // Below a row as wide as itself, a lone "question" is more likely a value than a name.
        let is_header = has_any(&task_keys) && (is_mapped || has_others || width > widest_above);
        let likelihood = if is_header { width.min(2) + usize::from(has_others) } else { 0 };
        // With no likely row, the widest is the one to quote in the error.
        if likelihood > best.likelihood || (best.likelihood == 0 && width > best.width) {
            best = Header { row: at, likelihood, width };
        }
        widest_above = widest_above.max(width);
    }
    best
}

/// The rows below the header, without repeats of it.
pub fn table(mut rows: Vec<Row>, header: Header) -> Result<Table, Invalid> {
    let header = rows.drain(..rows.len().min(header.row + 1)).next_back().unwrap_or(Row::new(0));
    let width = header.cells.last().map_or(0, |(column, _)| column + 1);
    if width > MAX_COLUMNS {
        return Err(too_large());
    }
    let names = (0..width).map(|column| header.cell(column).map(output_text).unwrap_or_default()).collect();
    rows.retain(|row| row.cells != header.cells);
    Ok(Table { unit: "Row", names, rows, may_have_decimal_commas: false })
}
