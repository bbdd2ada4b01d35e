//! The flags of `compare`, and the request that they make.

use anyhow::{Result, bail};
use clap::ArgGroup;
use serde_json::{Value, json};
use uuid::Uuid;

use super::output::Output;
use crate::cli::WrongCall;
use crate::cli::request::{SharedFlags, parse_number, parse_option, read_task};
use crate::cli::task_file::TaskFile;

#[derive(Debug, clap::Args)]
#[command(group = ArgGroup::new("work").args(["task", "tasks", "dataset", "request"]).required(true).multiple(true))]
pub struct CompareCommand {
    /// What to do; `-` reads it from standard input
    task: Option<String>,
    /// The loops [default: react,plan-execute,reflect-retry]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = trimmed)]
    loops: Vec<String>,
    /// Run each loop on each of these models
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = trimmed, conflicts_with = "model")]
    models: Vec<String>,
    #[command(flatten)]
    shared: SharedFlags,
    /// An option of one loop, such as reflect-retry.maxRetries=1; may be repeated
    #[arg(long = "option", value_name = "LOOP.NAME=VALUE", value_parser = parse_loop_option)]
    options: Vec<(String, String, Value)>,
    /// How often each variant does each task
    #[arg(long, value_name = "N")]
    repeats: Option<usize>,
    /// The most that the whole comparison may cost, the judge included
    #[arg(long, value_name = "DOLLARS", value_parser = parse_number)]
    budget: Option<f64>,
    /// The most runs in flight
    #[arg(long, value_name = "N")]
    concurrency: Option<usize>,
    /// Print the number of runs and a range for their cost, and run nothing
    #[arg(long, conflicts_with_all = ["format", "output"])]
    dry_run: bool,

    #[command(flatten)]
    pub(super) task_file: TaskFile,
    /// A dataset that the service holds
    #[arg(long, value_name = "NAME", conflicts_with_all = ["task", "tasks"])]
    dataset: Option<String>,
    /// Use only the first N tasks
    #[arg(long, value_name = "N")]
    max_tasks: Option<usize>,
    /// Stop running the variants that have clearly lost
    #[arg(long)]
    early_stop: bool,

    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    pub(super) output: Output,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Scoring")]
struct Scoring {
    /// The right answer to TASK
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["tasks", "dataset"], allow_negative_numbers = true)]
    expected: Option<String>,
    /// How an answer is held against the right one [default: equals]
    #[arg(long = "match", value_name = "HOW", value_parser = ["equals", "contains", "judge"])]
    matching: Option<String>,
    /// Have a model score each answer from 1 to 10, blind to who wrote it
    #[arg(long)]
    judge: bool,
    /// The judge's model; implies --judge
    #[arg(long, value_name = "MODEL")]
    judge_model: Option<String>,
    /// Tells the judge what a good answer is; implies --judge
    #[arg(long, value_name = "TEXT")]
    rubric: Option<String>,
    /// The largest difference in quality, from 0 to 1, that counts as a tie
    #[arg(long, value_name = "SHARE", value_parser = parse_number)]
    margin: Option<f64>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Gate (exit 1 unless every variant meets it)")]
struct Gate {
    /// The lowest pass rate, from 0 to 1
    #[arg(long, value_name = "SHARE", value_parser = parse_number)]
    min_pass_rate: Option<f64>,
    /// The most that one variant may have cost; only --budget stops spending
    #[arg(long, value_name = "DOLLARS", value_parser = parse_number)]
    max_cost: Option<f64>,
    /// An earlier comparison, against which quality must not have dropped
    #[arg(long, value_name = "ID")]
    baseline: Option<Uuid>,
    /// A drop from the baseline, from 0 to 1, that fails even where it could be chance
    #[arg(long, value_name = "SHARE", value_parser = parse_number)]
    max_drop: Option<f64>,
    /// Hold only this variant to the gate
    #[arg(long, value_name = "NAME")]
    gate_variant: Option<String>,
}

impl CompareCommand {
    pub(super) fn body(&self) -> Result<Value> {
        let (scoring, gate) = (&self.scoring, &self.gate);
        let mut options = json!({});
        for (loop_name, name, value) in &self.options {
            options[loop_name][name] = value.clone();
        }
        let rules = self.shared.rules()?;
        if let Some(file) = &rules {
            options["self-refine"]["rules"] = file.rules.clone();
        }

        let mut body = self.shared.body(
            rules.as_ref(),
            json!({
                "task": read_task(self.task.as_deref())?,
                "dataset": self.dataset,
                "maxTasks": self.max_tasks,
                "loops": self.loops,
                "models": self.models,
                "options": options,
                "repeats": self.repeats,
                "budget": {"maxCost": self.budget},
                "concurrency": self.concurrency,
                "dryRun": self.dry_run.then_some(true),
                "earlyStop": self.early_stop.then_some(true),
                "expected": scoring.expected,
                "match": scoring.matching,
                "judge": {"model": scoring.judge_model, "rubric": scoring.rubric},
                "margin": scoring.margin,
                "gate": {
                    "minPassRate": gate.min_pass_rate,
                    "maxCost": gate.max_cost,
                    "baseline": gate.baseline,
                    "maxDrop": gate.max_drop,
                    "variant": gate.gate_variant,
                },
            }),
        )?;
        if scoring.judge && !body["judge"].is_object() {
            body["judge"] = true.into();
        }
        let refines = body["loops"].as_array().is_some_and(|loops| loops.contains(&"self-refine".into()));
        if rules.is_some() && !refines && body["variants"].is_null() {
            bail!(WrongCall(
                "--rules is for self-refine; add that loop, as in --loops react,self-refine".into()
            ));
        }
        Ok(body)
    }
}

fn trimmed(name: &str) -> Result<String> {
    Ok(name.trim().to_owned())
}

fn parse_loop_option(flag: &str) -> Result<(String, String, Value), &'static str> {
    let (name, value) = parse_option(flag)?;
    let (loop_name, name) = name.rsplit_once('.').ok_or("it needs the loop's name and a dot first")?;
    Ok((loop_name.to_owned(), name.to_owned(), value))
}
