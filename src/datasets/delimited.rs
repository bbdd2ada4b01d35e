//! CSV and TSV.

use regex::Regex;

use super::header::{self, SEARCH_DEPTH};
use super::{MAX_CELLS, MAX_ROWS, Mapping, Row, Table, too_large, unreadable};
use crate::domain::Invalid;

/// Of those that fit the header equally well, the last wins.
const SEPARATORS: [u8; 4] = *b"|\t;,";
/// For a file of one column, whose commas belong to its tasks. Nobody types this character.
const NO_SEPARATOR: u8 = 0x1F;

const BAD_QUOTES: &str = "a cell opens with a quotation mark that does not close at its end; put the whole \
                          cell in quotation marks and double those inside it.";
const EXTRA_CELLS: &str = "it has more cells than the header; put a cell that holds the separator in \
                           quotation marks.";

pub fn read(text: &str, mapping: &Mapping) -> Result<Table, Invalid> {
    let mut candidates = Vec::new();
    for separator in SEPARATORS {
        let top = rows(text, separator, SEARCH_DEPTH)?;
        let header = header::find(&top, mapping);
        let fields = top.get(header.row).map_or(0, |row| row.fields);
        candidates.push(((header.likelihood, header.width, fields), separator));
    }
    let ((_, _, fields), separator) = candidates.into_iter().max_by_key(|(fit, _)| *fit).unwrap_or_default();
    let separator = if fields > 1 { separator } else { NO_SEPARATOR };

    let mut rows = rows(text, separator, MAX_ROWS)?;
    if rows.len() == MAX_ROWS {
        return Err(too_large());
    }
    let header = header::find(&rows, mapping);
    for row in rows.iter_mut().filter(|row| row.cells.last().is_some_and(|(column, _)| *column >= fields)) {
        row.damage.get_or_insert(EXTRA_CELLS);
    }
    Ok(Table { may_have_decimal_commas: separator == b';', ..header::table(rows, header)? })
}

/// The first `limit` rows that have content, numbered as a spreadsheet would show them.
fn rows(text: &str, separator: u8, limit: usize) -> Result<Vec<Row>, Invalid> {
    // The csv crate forgives a stray quotation mark, by swallowing the rows that follow it.
    let cell = format!(r#"(?:"(?:[^"]|"")*" *|[^"\x{separator:02X}][^\x{separator:02X}]*|)"#);
    let well_quoted = Regex::new(&format!(r"^{cell}(?:\x{separator:02X}{cell})*$")).expect("a valid pattern");
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let (mut rows, mut record) = (Vec::new(), csv::StringRecord::new());
    let (mut number, mut end, mut cells) = (1, 0, 0);
    while rows.len() < limit
        && reader.read_record(&mut record).map_err(|error| unreadable(error.to_string()))?
    {
        let source = text.get(end..reader.position().byte() as usize).unwrap_or_default();
        let (breaks, source) = source.split_at(source.len() - source.trim_start_matches(['\r', '\n']).len());
        let source = source.trim_end_matches(['\r', '\n']);
        end += breaks.len() + source.len();
        number += breaks.len() - breaks.matches("\r\n").count();

        let mut row = Row { fields: record.len(), ..Row::new(number) };
        for (column, cell) in record.iter().enumerate() {
            row.push_text(column, cell);
            if cells + row.cells.len() > MAX_CELLS {
                return Err(too_large());
            }
        }
        cells += row.cells.len();
        row.damage = (source.contains('"') && !well_quoted.is_match(source)).then_some(BAD_QUOTES);
        if !row.cells.is_empty() {
            rows.push(row);
        }
    }
    Ok(rows)
}
