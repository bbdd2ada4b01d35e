//! How `compare` prints and saves a report.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cli::terminal::{note, print, print_figures, print_json, print_verbatim};
use crate::compare::render::{self, ReportFormat, dollars, one_line};
use crate::compare::{Answer, Estimate, Job, Report, TaskResult};
use crate::domain::json;

#[derive(Debug, clap::Args)]
#[group(id = "output-flags")]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print every answer in full
    #[arg(long)]
    full: bool,
    /// Print only the report, as JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print only the report, as json, md, html, csv or junit
    #[arg(long, value_parser = parse_format)]
    format: Option<ReportFormat>,
    /// Also save the report, as .json, .md, .html, .csv or .xml (JUnit); may be repeated
    #[arg(long, value_name = "FILE", value_parser = parse_file)]
    output: Vec<(PathBuf, ReportFormat)>,
}

impl Output {
    pub fn deliver(&self, job: &Job, report: &Report) -> Result<()> {
        let title = &job.about.title;
        let format = self.format.or(self.json.then_some(ReportFormat::Json));
        match format {
            None => self.print_for_reading(report)?,
            Some(ReportFormat::Json) => print_json(report)?,
            Some(format) => print_verbatim(&format.render(title, report))?,
        }
        for (file, format) in &self.output {
            std::fs::write(file, format.render(title, report))
                .with_context(|| format!("cannot write {}", file.display()))?;
            note(&format!("Wrote {}.", file.display()));
        }
        // A later `--baseline` needs the id, which the report does not hold.
        let id = format!("\nComparison {}", job.id);
        if format.is_none() {
            return print(&id);
        }
        note(&id);
        Ok(())
    }

    pub fn print_estimate(&self, estimate: &Estimate) -> Result<()> {
        if self.json {
            return print_json(estimate);
        }
        let Estimate { task_count, repeats, runs, judge_runs, model_calls, tokens, budget, .. } = estimate;
        let cost = estimate.cost.map_or("unknown, since a model has no price".to_owned(), |cost| {
            format!("{} to {}", dollars(cost.low), dollars(cost.high))
        });
        let variants = estimate.variants.len();
        print(&format!("Variants:     {}", estimate.variants.join(", ")))?;
        print(&format!(
            "Runs:         {runs} (tasks x variants x repeats: {task_count} x {variants} x {repeats})"
        ))?;
        print(&format!("Judgements:   {judge_runs}"))?;
        print(&format!("Model calls:  {} to {}", model_calls.low, model_calls.high))?;
        print(&format!("Tokens:       {} to {}", tokens.low, tokens.high))?;
        print(&format!("Cost:         {cost}"))?;
        print(&format!("Budget:       {} or {} tokens", dollars(budget.max_cost()), budget.max_tokens()))?;
        print("\nNothing was run. The ranges are estimates; the budget is the bound.")
    }

    /// The figures and the verdict come last, where the eye lands.
    fn print_for_reading(&self, report: &Report) -> Result<()> {
        if self.full || report.task.is_some() {
            for task in report.tasks.iter().filter(|task| !task.answers.is_empty()) {
                self.print_answers(task)?;
            }
        }
        print_figures(&render::variant_table(report))?;
        for table in [render::difference_table(report), render::rule_table(report)].iter().flatten() {
            print_figures(table)?;
        }
        print(&format!("\n{}", render::headline(report)))?;
        for finding in render::findings(report) {
            print(&finding)?;
        }
        Ok(())
    }

    fn print_answers(&self, task: &TaskResult) -> Result<()> {
        print(&format!("{}: {}\n", task.label(), self.excerpt(&task.task)))?;
        for answer in &task.answers {
            print(&format!("{}{}", answer.label(), self.body_of(answer)))?;
        }
        Ok(())
    }

    fn body_of(&self, answer: &Answer) -> String {
        let remarks = answer.remarks().map(|remark| format!("({})", self.excerpt(&remark)));
        let parts: Vec<_> = answer.output.iter().map(|output| self.excerpt(output)).chain(remarks).collect();
        // Indented, so that no answer can pass for another variant's, or for the verdict.
        parts.iter().flat_map(|part| part.lines()).map(|line| format!("\n  {line}")).collect::<String>()
            + "\n"
    }

    fn excerpt(&self, text: &str) -> String {
        if self.full { text.to_owned() } else { one_line(text, 300) }
    }
}

fn parse_format(name: &str) -> Result<ReportFormat, crate::domain::Invalid> {
    json::decode(Value::from(name.to_lowercase()))
}

/// Refuses, before anything is spent, a file that could not be written afterwards.
fn parse_file(name: &str) -> Result<(PathBuf, ReportFormat), String> {
    let file = Path::new(name);
    let format = match file.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "xml" => ReportFormat::Junit,
        other => parse_format(other).map_err(|_| "it must end in .json, .md, .html, .csv or .xml")?,
    };
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    nix::unistd::access(folder, nix::unistd::AccessFlags::W_OK)
        .map_err(|error| format!("cannot write in {}: {}", folder.display(), error.desc()))?;
    Ok((file.to_owned(), format))
}
