//! JSON and JSON Lines.

use indexmap::IndexSet;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::{MAX_CELLS, MAX_COLUMNS, MAX_TASKS, Row, Table, too_large, unreadable};
use crate::domain::{Invalid, Object, shape};

/// The fields under which an object may hold the list of records.
const LISTS: [&str; 5] = ["tasks", "items", "data", "rows", "examples"];

pub fn read(text: &str) -> Result<Table, Invalid> {
    let broken = |error: serde_json::Error| unreadable(format!("The file is not valid JSON: {error}."));
    let (mut records, mut line, mut counted) = (Vec::new(), 1, 0);
    let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
    while let Some(value) = values.next().transpose().map_err(broken)? {
        let start = values.byte_offset() - value.get().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        records.push((line, value));
        if records.len() > MAX_TASKS {
            return Err(too_large());
        }
    }
    let list = match records[..] {
        [(_, only)] => list_in(only),
        _ => None,
    };
    let unit = if list.is_some() { "Item" } else { "Line" };
    let records = list.map_or(records, |list| (1..).zip(list).collect());
    if records.len() > MAX_TASKS {
        return Err(too_large());
    }

    let (mut names, mut rows, mut cells) = (IndexSet::new(), Vec::new(), 0);
    for (number, record) in records {
        let located =
            |fault: Invalid| Invalid { detail: format!("{unit} {number}: {}", fault.detail), ..fault };
        cells += shape::measure(record.get().as_bytes()).map_err(located)?;
        let mut row = Row::new(number);
        let fields = match serde_json::from_str(record.get()).map_err(broken)? {
            Value::Object(fields) => fields,
            task @ Value::String(_) => Object::from_iter([("task".to_owned(), task)]),
            _ => {
                row.damage = Some("it must be an object or a string.");
                Object::new()
            }
        };
        for (name, value) in fields {
            let (column, _) = names.insert_full(name);
            match value {
                Value::Null => {}
                Value::String(text) => row.push_text(column, &text),
                value => row.cells.push((column, value)),
            }
        }
        if names.len() > MAX_COLUMNS || cells > MAX_CELLS {
            return Err(too_large());
        }
        rows.push(row);
    }
    Ok(Table { unit, names: names.into_iter().collect(), rows, may_have_decimal_commas: false })
}

fn list_in(value: &RawValue) -> Option<Vec<&RawValue>> {
    fn as_list(value: &RawValue) -> Option<Vec<&RawValue>> {
        serde_json::from_str(value.get()).ok()
    }
    as_list(value).or_else(|| {
        let fields: indexmap::IndexMap<String, &RawValue> = serde_json::from_str(value.get()).ok()?;
        // A lone record may have a list of its own.
        let is_record = super::columns::TASK[..2].concat().iter().any(|name| fields.contains_key(*name));
        LISTS.iter().filter(|_| !is_record).find_map(|name| as_list(fields.get(*name)?))
    })
}
