//! `agent-loops run`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Client;
use super::progress::{self, Work};
use super::request::{SharedFlags, parse_number, parse_option, read_task};
use super::terminal::{note, print, print_json};
use crate::compare::render::{dollars, duration, one_line};
use crate::domain::{Object, Run, Status, Step};

#[derive(Debug, clap::Args)]
pub struct RunCommand {
    /// What to do; `-` reads it from standard input
    #[arg(required_unless_present = "request")]
    task: Option<String>,
    /// The loop [default: self-refine with --rules, else the agent's, else the service's]
    #[arg(long = "loop", value_name = "NAME")]
    loop_name: Option<String>,
    #[command(flatten)]
    shared: SharedFlags,
    /// An option of the loop, such as maxRetries=1; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = parse_option)]
    options: Vec<(String, Value)>,
    /// The most that the run may cost
    #[arg(long, value_name = "DOLLARS", value_parser = parse_number)]
    max_cost: Option<f64>,
    /// Print the whole run as JSON, and no steps on the way
    #[arg(long)]
    json: bool,
}

impl RunCommand {
    pub async fn execute(self, client: &Client) -> Result<ExitCode> {
        let mut shown = 0;
        let followed = progress::follow(client, &self.body()?, |run: &Run, progress| {
            for step in run.steps.iter().skip(shown).filter(|_| !self.json) {
                progress.note(&describe(step));
            }
            shown = run.steps.len();
            progress.set(&format!("{} on {}: {}", run.loop_name, run.model, run.status.as_str()));
        })
        .await?;

        let run = &followed.work;
        if self.json {
            print_json(run)?;
        } else {
            print_outcome(run)?;
        }
        followed.exit_code(run.status == Status::Succeeded)
    }

    fn body(&self) -> Result<Value> {
        let rules = self.shared.rules()?;
        let loop_name = self.loop_name.as_deref().or(rules.as_ref().map(|_| "self-refine"));
        let mut options: Object = self.options.iter().cloned().collect();
        options.extend(rules.as_ref().map(|file| ("rules".to_owned(), file.rules.clone())));
        Ok(self.shared.body(
            rules.as_ref(),
            json!({
                "task": read_task(self.task.as_deref())?,
                "loop": loop_name,
                "options": options,
                "limits": {"maxCost": self.max_cost},
            }),
        )?)
    }
}

impl Work for Run {
    const ROUTE: &str = "/runs";

    fn id(&self) -> Uuid {
        self.summary.id
    }

    fn is_at_rest(&self) -> bool {
        self.status.is_at_rest()
    }
}

fn describe(step: &Step) -> String {
    format!("  {:<16} {}", step.kind, one_line(&step.content, 100))
}

fn print_outcome(run: &Run) -> Result<()> {
    let outcome = &run.outcome;
    if let Some(output) = &outcome.output {
        note("");
        print(output)?;
    }
    note("");
    if let Some(error) = &outcome.error {
        note(&format!("error: {}: {}", error.code, error.message));
    }
    if run.status == Status::Succeeded && !outcome.approved {
        note("Not approved: this answer did not pass its review or its checks.");
    }
    for check in outcome.checks.iter().filter(|check| !check.passed) {
        note(&format!("  {}: {}", check.kind, check.detail));
    }
    for call in &outcome.pending {
        note(&format!("Waiting for POST /runs/{}/resume: {} {}", run.id, call.name, call.arguments));
    }

    let (spend, model) = (outcome.spend, if run.faked { "fakes" } else { &run.model });
    note(&format!("Run {} {}: {} on {model}", run.id, run.status.as_str(), run.loop_name));
    note(&format!(
        "Model calls: {}. Tokens: {} in, {} out. Cost: {}. Time: {}.",
        spend.model_calls,
        spend.usage.input_tokens,
        spend.usage.output_tokens,
        spend.cost.map_or("no price known".to_owned(), dollars),
        duration(outcome.duration_ms),
    ));
    Ok(())
}
