//! A job as it was accepted, and the runs that it stands for.

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Baseline, Budget, Gate, JobKind, Judge, Matching, Metric};
use crate::domain::{Rates, RunSpec, Task};

/// Everything that a job needs, validated and fixed at submission. This is a stored format.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Plan {
    pub kind: JobKind,
    pub tasks: Vec<Task>,
    pub variants: Vec<Variant>,
    pub repeats: usize,
    pub judge: Option<PlannedJudge>,
    pub matching: Matching,
    pub budget: Budget,
    pub margin: f64,
    pub gate: Option<Gate>,
    pub baseline: Option<Baseline>,
    pub early_stop: bool,
    pub concurrency: usize,
    pub webhook: Option<Url>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Variant {
    pub name: String,
    /// What all its runs share.
    pub spec: RunSpec,
    /// Of its main model.
    pub rates: Option<Rates>,
    /// Of the models that its options name, such as a reviewer's or a cascade's.
    pub option_rates: Vec<Option<Rates>>,
    /// The rules that its reviewer gives a verdict on, one by one.
    pub rules: Vec<String>,
    /// It does not use the request's agent.
    pub has_own_agent: bool,
    pub has_own_instructions: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PlannedJudge {
    pub asked: Judge,
    pub model: String,
    pub rates: Option<Rates>,
    /// Those of the request's agent, so that variants with other instructions meet one standard.
    pub instructions: Option<String>,
}

/// One variant doing one task once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trial {
    pub task: usize,
    pub repeat: usize,
    pub variant: usize,
}

impl Plan {
    pub fn trials_per_task(&self) -> usize {
        self.repeats * self.variants.len()
    }

    pub fn trial_count(&self) -> usize {
        self.tasks.len() * self.trials_per_task()
    }

    pub fn trial(&self, index: usize) -> Trial {
        let variants = self.variants.len();
        Trial {
            task: index / self.trials_per_task(),
            repeat: index / variants % self.repeats,
            variant: index % variants,
        }
    }

    pub fn index_of(&self, trial: Trial) -> usize {
        trial.task * self.trials_per_task() + trial.repeat * self.variants.len() + trial.variant
    }

    /// The order in which tasks start. A comparison's is shuffled, since files are often sorted and
    /// one that stops early must still have seen a fair sample.
    pub fn task_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.tasks.len()).collect();
        if self.kind == JobKind::Comparison {
            fastrand::Rng::with_seed(0).shuffle(&mut order);
        }
        order
    }

    /// One task done once, which shows answers and proves nothing.
    pub fn is_anecdote(&self) -> bool {
        self.kind == JobKind::Comparison && self.tasks.len() == 1 && self.repeats == 1
    }

    pub fn has_exact_answer(&self, task: &Task) -> bool {
        task.expected.is_some() && self.matching != Matching::Judge
    }

    /// Whether anything can tell a good answer to this task from a bad one.
    pub fn scores(&self, task: &Task) -> bool {
        self.kind == JobKind::Batch
            || self.judge.is_some()
            || task.expected.is_some()
            || !task.checks.is_empty()
            || self.variants.iter().any(|variant| !variant.spec.checks.is_empty())
    }

    pub fn metric(&self) -> Option<Metric> {
        if self.judge.is_some() && !self.tasks.iter().any(|task| self.has_exact_answer(task)) {
            return Some(Metric::Score);
        }
        self.tasks.iter().any(|task| self.scores(task)).then_some(Metric::PassRate)
    }

    pub fn judge_needs_tool_results(&self) -> bool {
        let mut agents = self.variants.iter().map(|variant| &variant.spec.agent);
        self.judge.is_some() && agents.any(|agent| !agent.tools.is_empty() || !agent.mcp_servers.is_empty())
    }

    pub fn spec(&self, trial: Trial) -> RunSpec {
        let task = &self.tasks[trial.task];
        let mut spec = self.variants[trial.variant].spec.clone();
        spec.task = task.task.clone();
        spec.checks.extend(task.checks.iter().cloned());
        spec.metadata.extend(task.metadata.clone());
        spec.recorded_tools = task.recorded_tools.clone();
        if !task.messages.is_empty() {
            spec.messages = task.messages.clone();
        }
        spec
    }
}

impl Variant {
    /// Whether doing a task a second time could do something twice.
    pub fn has_side_effects(&self) -> bool {
        let agent = &self.spec.agent;
        (!self.spec.rehearsal || self.spec.allow_side_effects)
            && (!agent.mcp_servers.is_empty() || agent.tools.iter().any(|tool| !tool.read_only))
    }
}
