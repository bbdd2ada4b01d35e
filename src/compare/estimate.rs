//! `dryRun`: what a plan might cost.

use super::{Estimate, Plan, Range, Variant};
use crate::domain::{Rates, RunSpec, json};

const BYTES_PER_TOKEN: f64 = 4.0;
/// What a loop's own prompt adds to a call, at most.
const PROMPT_TOKENS: f64 = 400.0;
/// The length of a reply; the agent's `maxTokens` replaces the high end.
const REPLY_TOKENS: Range<f64> = Range { low: 20.0, high: 1500.0 };
/// The calls of one attempt by an agent that has tools, at the high end.
const TOOL_TURNS: f64 = 4.0;

#[derive(Default, Clone, Copy)]
struct Sum {
    calls: f64,
    tokens: f64,
    dollars: f64,
}

impl Sum {
    fn add(&mut self, calls: f64, input: f64, output: f64, rates: Option<Rates>) {
        self.calls += calls;
        self.tokens += calls * (input + output);
        self.dollars += rates.map_or(f64::NAN, |rates| calls * (input * rates.input + output * rates.output));
    }
}

pub fn estimate(plan: &Plan) -> Estimate {
    let tokens = |bytes: usize| bytes as f64 / BYTES_PER_TOKEN;
    let task_bytes = plan.tasks.iter().map(|task| {
        task.task.len() + task.messages.iter().map(|message| message.content.len()).sum::<usize>()
    });
    let task_tokens = tokens(task_bytes.sum()) / plan.tasks.len() as f64;
    let runs = (plan.tasks.len() * plan.repeats) as f64;
    let (mut low, mut high) = (Sum::default(), Sum::default());
    for variant in &plan.variants {
        let agent = &variant.spec.agent;
        let context = json::to_string(&(&agent.instructions, &agent.tools, &variant.spec.messages));
        let input = task_tokens + tokens(context.len());
        let longest = agent.max_tokens.map_or(REPLY_TOKENS.high, f64::from);
        let shortest = REPLY_TOKENS.low.min(longest);
        let calls = model_calls(&variant.spec);
        low.add(runs * calls.low, input, shortest, extreme_rates(variant, f64::min));
        // A loop may send its options, such as rules, and the checks with every call.
        let loops_own =
            PROMPT_TOKENS + tokens(json::to_string(&(&variant.spec.options, &variant.spec.checks)).len());
        // On average a call sees half of the run's other replies.
        let carried = longest * (calls.high - 1.0) / 2.0;
        high.add(runs * calls.high, input + loops_own + carried, longest, extreme_rates(variant, f64::max));
        if let Some(judge) = &plan.judge {
            low.add(runs, input + shortest, REPLY_TOKENS.low, judge.rates);
            high.add(runs, input + PROMPT_TOKENS + longest, REPLY_TOKENS.high, judge.rates);
        }
    }
    Estimate {
        dry_run: true,
        task_count: plan.tasks.len(),
        variants: plan.variants.iter().map(|variant| variant.name.clone()).collect(),
        repeats: plan.repeats,
        runs: plan.trial_count(),
        judge_runs: if plan.judge.is_some() { plan.trial_count() } else { 0 },
        model_calls: Range { low: low.calls as u64, high: high.calls as u64 },
        tokens: Range { low: low.tokens as u64, high: high.tokens as u64 },
        cost: low.dollars.is_finite().then(|| Range { low: low.dollars.into(), high: high.dollars.into() }),
        budget: super::Budget {
            max_cost: Some(plan.budget.max_cost()),
            max_tokens: Some(plan.budget.max_tokens()),
        },
    }
}

/// The lowest or highest rates of the models that the variant may call.
fn extreme_rates(variant: &Variant, pick: fn(f64, f64) -> f64) -> Option<Rates> {
    variant.option_rates.iter().try_fold(variant.rates?, |so_far, next| {
        let next = (*next)?;
        Some(Rates { input: pick(so_far.input, next.input), output: pick(so_far.output, next.output) })
    })
}

fn model_calls(spec: &RunSpec) -> Range<f64> {
    let option =
        |name: &str, default: f64| spec.options.get(name).and_then(|value| value.as_f64()).unwrap_or(default);
    let has_tools = !spec.agent.tools.is_empty() || !spec.agent.mcp_servers.is_empty();
    let attempt = if has_tools { TOOL_TURNS } else { 1.0 };
    let review = f64::from(spec.options.get("review") != Some(&false.into()));
    let reviewed = |rounds: f64| (1.0 + review, rounds * (attempt + review));
    let (low, high) = match spec.loop_name.as_str() {
        "react" => (1.0, attempt),
        "plan-execute" => (2.0, 1.0 + (option("maxSteps", 5.0) + 1.0) * attempt),
        "reflect-retry" => reviewed(option("maxRetries", 2.0) + 1.0),
        "self-refine" => reviewed(option("maxIterations", 5.0)),
        "cascade" => {
            let models = spec.options.get("models").and_then(|models| models.as_array());
            reviewed(models.map_or(1, Vec::len) as f64)
        }
        "best-of-n" => (1.0, option("n", 5.0) * (attempt + 1.0)),
        _ => (1.0, 5.0 * (attempt + 1.0)),
    };
    let most = f64::from(spec.limits.max_model_calls());
    Range { low: f64::min(low, most), high: high.min(most) }
}
