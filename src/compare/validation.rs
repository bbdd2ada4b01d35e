//! What can be told of a request without looking anything up.

use std::collections::HashSet;

use super::{BatchRequest, ComparisonRequest, Gate, Matching, Plan, VariantRequest};
use crate::datasets::MAX_TASKS;
use crate::domain::{Cost, Invalid};

const DEFAULT_LOOPS: [&str; 3] = ["react", "plan-execute", "reflect-retry"];
const MOST_VARIANTS: usize = 50;
const MOST_RUNS: usize = 200_000;
const MOST_RUBRIC_BYTES: usize = 100_000;

/// A variant, and the request's field that its loop, model and options each came from.
pub struct NamedVariant {
    pub asked: VariantRequest,
    paths: [(&'static str, String); 3],
}

impl NamedVariant {
    /// Moves the fault of a single run's request to the field of this one that caused it.
    pub fn locate(&self, mut fault: Invalid) -> Invalid {
        if let Some((field, path)) = self.paths.iter().find(|(field, _)| fault.path.starts_with(field)) {
            fault.path = fault.path.replacen(field, path, 1);
        }
        fault
    }
}

impl BatchRequest {
    /// A batch is a comparison of one variant, whose name is left for its loop to give.
    pub fn into_comparison(self) -> (ComparisonRequest, NamedVariant) {
        let asked = VariantRequest { loop_name: self.loop_name, options: self.options, ..Default::default() };
        let request = ComparisonRequest {
            tasks: self.tasks,
            dataset: self.dataset,
            max_tasks: self.max_tasks,
            agent: self.agent,
            model: self.model,
            checks: self.checks,
            limits: self.limits,
            budget: self.budget,
            concurrency: self.concurrency,
            allow_side_effects: self.allow_side_effects,
            dry_run: self.dry_run,
            webhook: self.webhook,
            metadata: self.metadata,
            fake: self.fake,
            ..ComparisonRequest::default()
        };
        (
            request,
            NamedVariant { asked, paths: ["loop", "model", "options"].map(|field| (field, field.into())) },
        )
    }
}

impl ComparisonRequest {
    /// The variants that `variants`, or else `loops` and `models`, stand for.
    pub fn expand(&self) -> Result<Vec<NamedVariant>, Invalid> {
        let loops = if self.loops.is_empty() { DEFAULT_LOOPS.len() } else { self.loops.len() };
        let (path, count) = match self.variants.len() {
            0 => ("loops", loops * self.models.len().max(1)),
            count => ("variants", count),
        };
        if count > MOST_VARIANTS {
            return Err(too_large(
                path,
                format!("That makes {count} variants; the limit is {MOST_VARIANTS}."),
            ));
        }
        let variants =
            if self.variants.is_empty() { self.loops_by_models()? } else { self.variants_by_hand()? };
        let mut names = HashSet::new();
        match variants.iter().find(|variant| !names.insert(&variant.asked.name)) {
            Some(twin) => Err(Invalid::field(path, format!("`{}` is there twice.", twin.asked.name))),
            None => Ok(variants),
        }
    }

    fn loops_by_models(&self) -> Result<Vec<NamedVariant>, Invalid> {
        if self.model.is_some() && !self.models.is_empty() {
            return Err(Invalid::field("model", "Give `model` or `models`, not both."));
        }
        let loops = if self.loops.is_empty() { &DEFAULT_LOOPS.map(String::from)[..] } else { &self.loops };
        let mut variants = Vec::new();
        for (loop_at, loop_name) in loops.iter().enumerate() {
            for model_at in 0..self.models.len().max(1) {
                let model = self.models.get(model_at);
                let asked = VariantRequest {
                    name: model.map_or(loop_name.clone(), |model| format!("{loop_name}@{model}")),
                    loop_name: Some(loop_name.clone()),
                    model: model.cloned(),
                    ..VariantRequest::default()
                };
                let paths = [
                    ("loop", format!("loops[{loop_at}]")),
                    ("model", model.map_or("model".to_owned(), |_| format!("models[{model_at}]"))),
                    ("options", format!("options.{loop_name}")),
                ];
                variants.push(NamedVariant { asked, paths });
            }
        }
        Ok(variants)
    }

    fn variants_by_hand(&self) -> Result<Vec<NamedVariant>, Invalid> {
        if !self.loops.is_empty() || !self.models.is_empty() {
            return Err(Invalid::field("variants", "Give `variants`, or `loops` and `models`, not both."));
        }
        let named = self.variants.iter().enumerate().map(|(at, asked)| {
            if asked.name.trim().is_empty() || asked.name.len() > 200 || asked.name.contains(char::is_control)
            {
                return Err(Invalid::field(
                    format!("variants[{at}].name"),
                    "A name has 1 to 200 printable characters.",
                ));
            }
            let paths = ["loop", "model", "options"].map(|field| (field, format!("variants[{at}].{field}")));
            Ok(NamedVariant { asked: asked.clone(), paths })
        });
        named.collect()
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        let sources = [self.task.is_some(), self.tasks.is_some(), self.dataset.is_some()];
        if sources.iter().filter(|given| **given).count() != 1 {
            return Err(Invalid::field("", "Give exactly one of `task`, `tasks` and `dataset`."));
        }
        if self.expected.is_some() && self.task.is_none() {
            return Err(Invalid::field("expected", "It goes with `task`; each of `tasks` has its own."));
        }
        if self.matching == Matching::Judge && self.judge.is_none() {
            return Err(Invalid::field("match", "Matching by the judge needs `judge`."));
        }
        let (gate, judge) = (self.gate.clone().unwrap_or_default(), self.judge.clone().unwrap_or_default());
        if judge.rubric.is_some_and(|rubric| rubric.len() > MOST_RUBRIC_BYTES) {
            return Err(too_large("judge.rubric", format!("A rubric may have {MOST_RUBRIC_BYTES} bytes.")));
        }
        let count = |count: Option<usize>| count.map(|count| count as f64);
        let bounds = [
            ("repeats", count(self.repeats), 1.0, 1000.0),
            ("maxTasks", count(self.max_tasks), 1.0, MAX_TASKS as f64),
            ("concurrency", count(self.concurrency), 1.0, 10_000.0),
            ("margin", self.margin, 0.001, 1.0),
            ("judge.passScore", judge.pass_score.map(f64::from), 1.0, 10.0),
            ("budget.maxCost", self.budget.max_cost.map(Cost::dollars), 1e-6, 1e6),
            ("budget.maxTokens", self.budget.max_tokens.map(|tokens| tokens as f64), 1.0, 1e12),
            ("gate.minPassRate", gate.min_pass_rate, 0.0, 1.0),
            ("gate.maxDrop", gate.max_drop, 0.0, 1.0),
            ("gate.maxCost", gate.max_cost.map(Cost::dollars), 0.0, 1e6),
        ];
        for (path, value, least, most) in bounds {
            if value.is_some_and(|value| !(least..=most).contains(&value)) {
                return Err(Invalid::field(path, format!("It must be from {least} to {most}.")));
            }
        }
        Ok(())
    }
}

impl Plan {
    pub fn validate(&self) -> Result<(), Invalid> {
        let (tasks, runs) = (self.tasks.len(), self.trial_count());
        if tasks > MAX_TASKS || runs > MOST_RUNS {
            let detail = format!(
                "That makes {runs} runs of {tasks} tasks; the limits are {MOST_RUNS} and {MAX_TASKS}."
            );
            return Err(too_large("", detail));
        }
        if self.early_stop {
            self.require_scores("earlyStop")?;
        }
        self.gate.as_ref().map_or(Ok(()), |gate| self.validate_gate(gate))
    }

    fn validate_gate(&self, gate: &Gate) -> Result<(), Invalid> {
        if gate.min_pass_rate.is_some() || gate.baseline.is_some() {
            self.require_scores("gate")?;
        } else if gate.max_cost.is_none() {
            return Err(Invalid::field("gate", "A gate needs `minPassRate`, `maxCost` or `baseline`."));
        }
        gate.variant.as_ref().map_or(Ok(()), |name| self.variant("gate.variant", name).map(drop))
    }

    fn require_scores(&self, path: &str) -> Result<(), Invalid> {
        let detail = "Nothing would score the answers. Add `expected`, `checks` or `judge`.";
        self.metric().map(drop).ok_or_else(|| Invalid::field(path, detail))
    }

    /// The variant that the field at `path` names.
    pub fn variant(&self, path: &str, name: &str) -> Result<&super::Variant, Invalid> {
        let names = self.variants.iter().map(|variant| variant.name.as_str());
        let found = self.variants.iter().find(|variant| variant.name == name);
        found.ok_or_else(|| Invalid::unknown_name("unknown_variant", path, "variant", name, names))
    }
}

fn too_large(path: &str, detail: String) -> Invalid {
    Invalid::field(path, detail).with_code("too_large")
}
