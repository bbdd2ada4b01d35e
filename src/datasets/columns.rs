//! Which column holds what, and the task that a row makes.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Mapping, Row, Table, unreadable};
use crate::checks::Checks;
use crate::domain::{Check, Invalid, Task, json, output_text};

/// Usual names. An earlier group wins over a later one; two names of one group are ambiguous.
type Names = &'static [&'static [&'static str]];

pub const TASK: Names = &[
    &["task"],
    &["question", "prompt", "input", "instruction", "query", "problem"],
    &["text", "message", "body", "description", "content"],
    &["ticket"],
];
pub const EXPECTED: Names = &[
    &["expected"],
    &["expectedanswer", "expectedoutput", "expectedresult", "correctanswer", "groundtruth", "ideal"],
    &["answer"],
    &["label", "target"],
];
pub const ID: Names = &[&["id"], &["taskid"], &["ticketid"], &["key"]];

const MAX_TASK_BYTES: usize = 1 << 20;
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

pub static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{([^{}]+)\}\}").expect("a valid pattern"));

/// A column's name without case, spaces and punctuation.
pub fn key(name: &str) -> String {
    let key: String = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    if key.is_empty() { name.trim().to_owned() } else { key }
}

enum Piece {
    Text(String),
    Column(usize),
}

pub struct Columns<'a> {
    table: &'a Table,
    task: Vec<Piece>,
    expected: Option<usize>,
    id: Option<usize>,
    checks: Option<usize>,
    messages: Option<usize>,
    recorded_tools: Option<usize>,
    metadata: Option<usize>,
}

impl<'a> Columns<'a> {
    pub fn find(table: &'a Table, mapping: &Mapping) -> Result<Self, Invalid> {
        let task = match (&mapping.template, &mapping.task) {
            (Some(_), Some(_)) => {
                return Err(Invalid::field("template", "Give `task` or `template`, not both."));
            }
            (Some(template), None) => table.template(template)?,
            (None, Some(name)) => vec![Piece::Column(table.named("task", name)?)],
            (None, None) => vec![Piece::Column(table.usual_task_column()?)],
        };
        // A column that went into the task is not its answer, whatever its name.
        let is_in_task =
            |column| task.iter().any(|piece| matches!(piece, Piece::Column(at) if *at == column));
        let expected = table.column("expected", &mapping.expected, EXPECTED)?;
        Ok(Self {
            table,
            expected: expected.filter(|column| mapping.expected.is_some() || !is_in_task(*column)),
            task,
            id: table.column("id", &mapping.id, ID)?,
            checks: table.among("checks", &["checks"])?,
            messages: table.among("messages", &["messages"])?,
            recorded_tools: table.among("recordedTools", &["recordedtools"])?,
            metadata: table.among("metadata", &["metadata"])?,
        })
    }

    pub fn task(&self, row: &Row) -> Result<Task, String> {
        if let Some(damage) = row.damage {
            return Err(damage.to_owned());
        }
        let cell = |column: Option<usize>| row.cell(column?);
        // In a spreadsheet, columns of these names hold something else.
        let structured = |column| cell(column).filter(|value| !value.is_string()).cloned();
        Ok(Task {
            id: cell(self.id).map(output_text),
            task: self.text(row)?,
            expected: self.expected(row)?,
            checks: cell(self.checks).map(checks).transpose()?.unwrap_or_default(),
            messages: decode("messages", structured(self.messages))?,
            recorded_tools: decode("recordedTools", structured(self.recorded_tools))?,
            metadata: decode("metadata", structured(self.metadata))?,
        })
    }

    fn value<'r>(&self, row: &'r Row, column: usize) -> Result<Option<&'r Value>, String> {
        match row.cell(column) {
            Some(Value::String(text)) if SPREADSHEET_ERRORS.contains(&text.as_str()) => {
                Err(format!("`{}` holds the formula error {text}.", self.table.names[column]))
            }
            cell => Ok(cell),
        }
    }

    fn text(&self, row: &Row) -> Result<String, String> {
        let (mut text, mut has_value) = (String::new(), false);
        for piece in &self.task {
            match piece {
                Piece::Text(part) => text += part,
                Piece::Column(column) => {
                    let value = self.value(row, *column)?;
                    has_value |= value.is_some();
                    text.extend(value.map(output_text));
                }
            }
            if text.len() > MAX_TASK_BYTES {
                return Err(format!("the task is over {MAX_TASK_BYTES} bytes."));
            }
        }
        if has_value { Ok(text) } else { Err("the task is empty; fill it in or delete the row.".to_owned()) }
    }

    fn expected(&self, row: &Row) -> Result<Option<Value>, String> {
        static AMBIGUOUS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^-?[1-9]\d{0,2}[.,]\d{3}$").expect("a valid pattern"));
        let Some(column) = self.expected else { return Ok(None) };
        match self.value(row, column)? {
            Some(Value::String(text)) if self.table.may_have_decimal_commas && AMBIGUOUS.is_match(text) => {
                Err(format!(
                    "in a file with semicolons, `{text}` could have thousands or decimals; drop the separator \
                 of thousands, or add a 0 to the decimals."
                ))
            }
            value => Ok(value.cloned()),
        }
    }
}

impl Table {
    fn column(&self, role: &str, mapped: &Option<String>, usual: Names) -> Result<Option<usize>, Invalid> {
        match mapped {
            Some(name) => self.named(role, name).map(Some),
            None => usual.iter().find_map(|group| self.among(role, group).transpose()).transpose(),
        }
    }

    fn usual_task_column(&self) -> Result<usize, Invalid> {
        for group in TASK {
            let found = self.keyed(group).filter(|&column| !self.is_numbering(column));
            if let Some(column) = self.only("task", found)? {
                return Ok(column);
            }
        }
        Err(no_task_column(&self.names))
    }

    /// Whether a column such as `Ticket #` or `Question` holds only the likes of `1042` and `SUP-7`.
    fn is_numbering(&self, column: usize) -> bool {
        static SERIAL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^#?\p{L}{0,10}[-_]?\d+\.?$").expect("a valid pattern"));
        let name = self.names[column].to_lowercase();
        let mut cells = self.rows.iter().filter_map(|row| row.cell(column)).peekable();
        !matches!(name.as_str(), "task" | "input")
            && cells.peek().is_some()
            && cells.all(|cell| SERIAL.is_match(&output_text(cell)))
    }

    fn named(&self, role: &str, name: &str) -> Result<usize, Invalid> {
        let known = self.names.iter().map(String::as_str).filter(|name| !name.is_empty());
        let mut exact = (0..self.names.len()).filter(|&at| self.names[at] == name);
        if let (Some(only), None) = (exact.next(), exact.next()) {
            return Ok(only);
        }
        let column = self.among(role, &[&key(name)])?;
        column.ok_or_else(|| Invalid::unknown_name("unknown_column", role, "column", name.trim(), known))
    }

    fn among(&self, role: &str, keys: &[&str]) -> Result<Option<usize>, Invalid> {
        self.only(role, self.keyed(keys))
    }

    fn keyed(&self, keys: &[&str]) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(move |&at| keys.contains(&key(&self.names[at]).as_str()))
    }

    fn only(&self, role: &str, mut found: impl Iterator<Item = usize>) -> Result<Option<usize>, Invalid> {
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(unreadable(format!(
                "Both `{}` and `{}` could be the `{role}` column. Name one with `{role}`, or rename the other.",
                self.names[first], self.names[second]
            ))),
            (only, _) => Ok(only),
        }
    }

    fn template(&self, template: &str) -> Result<Vec<Piece>, Invalid> {
        let mut pieces = Vec::new();
        let mut placeholders = PLACEHOLDER.captures_iter(template);
        for text in PLACEHOLDER.split(template) {
            pieces.push(Piece::Text(text.to_owned()));
            if let Some(placeholder) = placeholders.next() {
                pieces.push(Piece::Column(self.named("template", &placeholder[1])?));
            }
        }
        if pieces.len() < 2 {
            return Err(Invalid::field("template", "The template needs a `{{column}}` placeholder."));
        }
        Ok(pieces)
    }
}

fn no_task_column(names: &[String]) -> Invalid {
    let names: Vec<&str> = names.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
    unreadable(format!(
        "No column of text is named `task`, `question` or `prompt`; the file has: {}. Add a header, name the \
         column with `task`, or build the task with `template`.",
        json::shorten(&names.join(", "), 400)
    ))
}

fn checks(cell: &Value) -> Result<Vec<Check>, String> {
    let list = match cell {
        Value::String(text) => {
            serde_json::from_str(text).map_err(|error| format!("`checks` is not JSON: {error}."))?
        }
        other => other.clone(),
    };
    let checks: Vec<Check> = decode("checks", Some(list))?;
    Checks::compile(&checks).map_err(|fault| describe("checks", fault))?;
    Ok(checks)
}

fn decode<T: DeserializeOwned + Default>(name: &str, cell: Option<Value>) -> Result<T, String> {
    cell.map_or(Ok(T::default()), |value| json::decode(value).map_err(|fault| describe(name, fault)))
}

fn describe(name: &str, fault: Invalid) -> String {
    let fault = fault.under(name);
    format!("`{}`: {}", fault.path, fault.detail)
}
