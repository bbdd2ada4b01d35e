//! One row for each answer, and one for each task that was never run.

use super::printable;
use crate::compare::{Answer, Report};
use crate::domain::output_text;

const HEADER: [&str; 17] = [
    "number",
    "id",
    "task",
    "expected",
    "variant",
    "repeat",
    "output",
    "result",
    "passed",
    "score",
    "remarks",
    "inputTokens",
    "outputTokens",
    "cost",
    "durationMs",
    "runId",
    "disagreement",
];

pub fn render(report: &Report) -> String {
    // Without the byte-order mark, Excel reads UTF-8 as a legacy encoding.
    let mut writer = csv::Writer::from_writer("\u{FEFF}".as_bytes().to_vec());
    let mut write = |row: &[String]| {
        writer.write_record(row.iter().map(|cell| as_text(cell))).expect("rows of one length, in memory");
    };
    write(&HEADER.map(str::to_owned));
    for task in &report.tasks {
        let expected = task.expected.as_ref().map(output_text);
        let about = [task.number.to_string(), cell(&task.id), task.task.clone(), cell(&expected)];
        let mut answers: Vec<_> = task.answers.iter().map(answer_cells).collect();
        if answers.is_empty() {
            answers.push(std::array::from_fn(|at| {
                if HEADER[about.len() + at] == "result" { "not run" } else { "" }.into()
            }));
        }
        for answer in answers {
            write(&[&about[..], &answer, &[task.disagreement.to_string()]].concat());
        }
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

fn answer_cells(answer: &Answer) -> [String; 12] {
    [
        answer.variant.clone(),
        answer.repeat.to_string(),
        cell(&answer.output),
        answer.standing().to_owned(),
        cell(&answer.passed),
        cell(&answer.judge.as_ref().map(|verdict| verdict.score)),
        answer.remarks().collect::<Vec<_>>().join("\n"),
        answer.input_tokens.to_string(),
        answer.output_tokens.to_string(),
        cell(&answer.cost.map(|cost| cost.dollars())),
        format!("{:.1}", answer.duration_ms),
        answer.run_id.to_string(),
    ]
}

fn cell(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// An apostrophe keeps a spreadsheet from running the cell as a formula.
fn as_text(cell: &str) -> String {
    let cell = printable(cell);
    let is_number =
        cell.strip_prefix('-').is_some_and(|digits| digits.parse::<f64>().is_ok_and(f64::is_finite));
    let is_formula = cell.starts_with('\t') || cell.trim_start().starts_with(|c| "=+-@＝＋－＠".contains(c));
    if is_formula && !is_number { format!("'{cell}") } else { cell }
}
