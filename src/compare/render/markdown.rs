use super::{Table, difference_table, findings, headline, one_line, printable, rule_table, variant_table};
use crate::compare::{Report, TaskResult};
use crate::domain::output_text;

pub fn render(title: &str, report: &Report) -> String {
    let mut blocks = vec![
        format!("# {}", inline(title)),
        format!("**{}**", inline(&headline(report))),
        table(&variant_table(report)),
        findings(report).iter().map(|line| format!("- {}", inline(line))).collect::<Vec<_>>().join("\n"),
    ];
    for (heading, part) in [("Paired differences", difference_table(report)), ("Rules", rule_table(report))] {
        blocks.extend(part.map(|part| format!("## {heading}\n\n{}", table(&part))));
    }
    let (disputed, rest): (Vec<_>, Vec<_>) =
        report.tasks_by_interest().into_iter().partition(|task| task.disagreement);
    for (heading, tasks) in [("Where the variants disagree", disputed), ("Answers", rest)] {
        if !tasks.is_empty() {
            blocks.push(format!("## {heading}"));
            tasks.into_iter().for_each(|result| task(result, &mut blocks));
        }
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn task(result: &TaskResult, blocks: &mut Vec<String>) {
    blocks.push(format!("### {}", inline(&result.label())));
    blocks.push(fenced(&result.task));
    blocks.extend(
        result.expected.iter().map(|expected| format!("Expected: {}", inline(&output_text(expected)))),
    );
    for answer in &result.answers {
        blocks.push(format!("**{}**: {} ({})", inline(&answer.label()), answer.standing(), answer.expense()));
        blocks.extend(answer.output.as_deref().map(fenced));
        blocks.extend(answer.remarks().map(|remark| format!("- {}", inline(&remark))));
    }
}

fn table(table: &Table) -> String {
    let row = |cells: &Vec<String>| {
        format!("| {} |", cells.iter().map(|cell| inline(cell)).collect::<Vec<_>>().join(" | "))
    };
    let rule = format!("|---|{}", "--:|".repeat(table.header.len() - 1));
    [row(&table.header), rule].into_iter().chain(table.rows.iter().map(row)).collect::<Vec<_>>().join("\n")
}

fn inline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in one_line(text, usize::MAX).chars() {
        if "\\`*_[]<>|&#~".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The fence is longer than any that the text could close it with.
fn fenced(text: &str) -> String {
    let text = printable(text);
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}
