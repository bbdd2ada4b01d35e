mod review;
mod rules;

use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{Draft, Drafts, Reviewer, VARIED, Writer, give_up, settle};
use crate::domain::{Invalid, Iteration, RunError, RunSpec};
use crate::engine::{Answer, Context, Loop};
use review::Scorer;
use rules::{GivenRules, Rules};

/// After this many drafts in a row that are worse than the best, revising it is given up.
const PATIENCE: u32 = 2;

const BE_BRIEF: &str = "Be brief: a long answer is cut off.";

pub struct SelfRefine;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct Options {
    /// What the answer must be like: a list, or a text with a rule a line.
    rules: Option<GivenRules>,
    /// The score at which a draft is approved.
    #[schemars(range(max = 100))]
    min_score: u32,
    /// The most drafts.
    #[schemars(range(min = 1, max = 100))]
    max_iterations: u32,
    #[serde(flatten)]
    reviewer: Reviewer,
}

impl Default for Options {
    fn default() -> Self {
        Self { rules: None, min_score: 85, max_iterations: 5, reviewer: Reviewer::default() }
    }
}

impl Loop for SelfRefine {
    const NAME: &'static str = "self-refine";
    const DESCRIPTION: &'static str = "Drafts to your rules, has each draft scored rule by rule, and revises the best until it scores enough.";

    type Options = Options;

    async fn run(&self, ctx: &mut Context, options: Options) -> Result<Answer, RunError> {
        let mut drafts = Drafts::default();
        let answer = refine(ctx, &options, &mut drafts).await.or_else(|error| settle(ctx, &drafts, error))?;
        let history: Vec<Iteration> = drafts.all().iter().zip(1..).map(iteration).collect();
        let score = drafts.best().and_then(|best| best.verdict.score);
        Ok(Answer { score, iterations: Some(history.len() as u32), history, ..answer })
    }

    fn validate(&self, options: &Options, _: &RunSpec) -> Result<(), Invalid> {
        Rules::read(options.rules.as_ref()).validate()
    }
}

/// The rules that `history` names as broken, for a run of this loop.
pub fn reviewed_rules(spec: &RunSpec) -> Vec<String> {
    let given = spec.options.get("rules").filter(|_| spec.loop_name == SelfRefine::NAME);
    Rules::read(given.and_then(|given| GivenRules::deserialize(given).ok()).as_ref()).into_list()
}

async fn refine(ctx: &mut Context, options: &Options, drafts: &mut Drafts) -> Result<Answer, RunError> {
    let rules = Rules::read(options.rules.as_ref());
    let mut writer = Writer::new(rules.for_writer(), ctx.agent().temperature.unwrap_or(VARIED));
    let mut scorer = Scorer::new(&options.reviewer, &rules, options.min_score);
    let (mut setbacks, mut was_cut_off) = (0, false);

    for _ in 0..options.max_iterations {
        let reply = match drafts.best() {
            None => writer.draft(ctx).await?,
            Some(best) if setbacks < PATIENCE && !was_cut_off => {
                writer.revise(ctx, &best.text, &best.verdict.faults()).await?
            }
            Some(best) => writer.draft_afresh(ctx, &best.text, &hints(best, was_cut_off)).await?,
        };
        was_cut_off |= reply.truncated;

        let merit_before = drafts.best().map(Draft::merit);
        let review = scorer.score(ctx, &reply.text).await;
        let draft = drafts.add(reply.text, review, ctx.checks())?;
        if draft.verdict.approved {
            return Ok(Answer::approved(&draft.text));
        }
        setbacks = match merit_before {
            Some(before) if draft.merit() == before => PATIENCE,
            Some(before) if draft.merit() < before => setbacks + 1,
            _ => 0,
        };
    }
    let best = drafts.best().map(|best| best.text.as_str()).unwrap_or_default();
    Ok(give_up(ctx, best, "max_iterations_reached", "No iteration is left; this is the best draft."))
}

fn hints(best: &Draft, was_cut_off: bool) -> Vec<String> {
    let mut hints = best.verdict.faults();
    hints.extend(was_cut_off.then(|| BE_BRIEF.to_owned()));
    hints
}

fn iteration((draft, iteration): (&Draft, u32)) -> Iteration {
    let verdict = draft.verdict.clone();
    let (score, feedback, broken_rules) = (verdict.score, verdict.feedback, verdict.broken_rules);
    Iteration { iteration, output: draft.text.clone(), score, feedback, broken_rules }
}
