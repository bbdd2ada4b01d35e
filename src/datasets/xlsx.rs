//! Excel workbooks.

use std::io::{Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::{MAX_CELLS, MAX_ROWS, MAX_TEXT_BYTES, Mapping, Row, Table, header, too_large, unreadable};
use crate::domain::Invalid;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn read(file: &[u8], mapping: &Mapping) -> Result<Table, Invalid> {
    check_unpacked_size(file)?;
    let mut workbook = Xlsx::new(Cursor::new(file)).map_err(not_a_workbook)?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = match &mapping.sheet {
        None => sheets
            .filter(|sheet| sheet.visible == SheetVisible::Visible)
            .map(|sheet| sheet.name.clone())
            .collect(),
        Some(wanted) => {
            let known = sheets.map(|sheet| sheet.name.as_str());
            let found = known.clone().find(|name| name.to_lowercase() == wanted.to_lowercase());
            vec![
                found
                    .ok_or_else(|| Invalid::unknown_name("unknown_sheet", "sheet", "sheet", wanted, known))?
                    .to_owned(),
            ]
        }
    };
    let mut chosen: Option<(&str, Vec<Row>, header::Header)> = None;
    for name in &names {
        let rows = rows(&mut workbook, name)?;
        let header = header::find(&rows, mapping);
        match &chosen {
            Some((other, _, theirs)) if theirs.likelihood > 0 && header.likelihood > 0 => {
                return Err(unreadable(format!(
                    "The sheets `{other}` and `{name}` both have tasks. Name one with `sheet`."
                )));
            }
            Some((_, _, theirs))
                if (theirs.likelihood, theirs.width) >= (header.likelihood, header.width) => {}
            _ => chosen = Some((name, rows, header)),
        }
    }
    let (_, rows, header) = chosen.unwrap_or_default();
    header::table(rows, header)
}

fn not_a_workbook(error: impl std::fmt::Display) -> Invalid {
    unreadable(format!(
        "The file cannot be read as an xlsx workbook ({error}). Save it as .xlsx, without a password."
    ))
}

/// Unpacks to nowhere, since the sizes that an archive declares need not be true.
fn check_unpacked_size(file: &[u8]) -> Result<(), Invalid> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file)).map_err(not_a_workbook)?;
    let mut room = MAX_TEXT_BYTES as u64;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(not_a_workbook)?;
        room -= std::io::copy(&mut part.take(room), &mut std::io::sink()).map_err(not_a_workbook)?;
        if room == 0 {
            return Err(too_large());
        }
    }
    Ok(())
}

/// Cell by cell, since a range would allocate every cell between two far corners.
fn rows(workbook: &mut Workbook, sheet: &str) -> Result<Vec<Row>, Invalid> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(not_a_workbook)?;
    let (mut rows, mut bytes, mut cells) = (Vec::<Row>::new(), 0, 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(not_a_workbook)? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        let text = shown(cell.get_value(), format.map_or("", |format| &format.format_code));
        if text.trim().is_empty() {
            continue;
        }
        let (row, column) = cell.get_position();
        let mut row =
            rows.pop_if(|last| last.number == row as usize + 1).unwrap_or(Row::new(row as usize + 1));
        row.push_text(column as usize, &text);
        rows.push(row);
        (bytes, cells) = (bytes + text.len(), cells + 1);
        if rows.len() > MAX_ROWS || bytes > MAX_TEXT_BYTES || cells > MAX_CELLS {
            return Err(too_large());
        }
    }
    Ok(rows)
}

/// The cell as its author sees it, where the format changes its meaning.
fn shown(value: &DataRef, format: &str) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Bool(flag) => flag.to_string().to_uppercase(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Int(number) => shown_number(*number as f64, format),
        DataRef::Float(number) => shown_number(*number, format),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let date = format!("{year}-{month:02}-{day:02}");
            let clock = format!("{hour:02}:{minute:02}:{second:02}");
            match time.as_f64() {
                days if days < 1.0 => clock,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {clock}"),
            }
        }
    }
}

fn shown_number(number: f64, format: &str) -> String {
    // Excel shows fifteen digits, which hides the error in 0.1 + 0.2.
    let rounded = |number: f64| format!("{number:.14e}").parse().unwrap_or(number);
    // A third shown as 0.33 is 0.33, as in the sheet's own CSV export. Halves go up.
    let as_shown = |number: f64, otherwise: Option<usize>| match decimals(format).or(otherwise) {
        Some(decimals) => {
            let scale = 10_f64.powi(decimals as i32);
            rounded(rounded(number * scale).round() / scale)
        }
        None => rounded(number),
    };
    if format.ends_with('%') {
        return format!("{}%", as_shown(number * 100.0, Some(0)));
    }
    let width = if format.bytes().all(|byte| byte == b'0') { format.len().min(255) } else { 0 };
    format!("{:0width$}", as_shown(number, None))
}

/// How many decimals a format such as `#,##0.00` shows.
fn decimals(format: &str) -> Option<usize> {
    let (_, fraction) = format.split(';').next()?.split_once("0.")?;
    let rest = fraction.trim_start_matches(['0', '#']);
    (!rest.starts_with(['E', 'e', ','])).then_some((fraction.len() - rest.len()).min(15))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_number_has_the_decimals_that_its_format_shows() {
        for (number, format, shown) in [
            (1.0 / 3.0, "0.00", "0.33"),
            (1.0 / 3.0, "0%", "33%"),
            (1.0 / 3.0, "0.0%", "33.3%"),
            (1.005, "#,##0.00_);(#,##0.00)", "1.01"),
            (0.000_125, "0.00E+00", "0.000125"),
            (0.125, "General", "0.125"),
        ] {
            assert_eq!(super::shown_number(number, format), shown);
        }
    }
}
