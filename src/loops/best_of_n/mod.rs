mod judge;
mod vote;

use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{VARIED, task_with_checks};
use crate::domain::{RunError, Step};
use crate::engine::{Answer, Context, Loop, Prompt, Reply};
use vote::Tally;

pub struct BestOfN;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Options {
    /// The most samples.
    #[schemars(range(min = 1, max = 100))]
    n: usize,
    select: Select,
    /// Default: the agent's model.
    judge_model: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { n: 5, select: Select::Vote, judge_model: None }
    }
}

/// How to pick among the samples that do best on the checks: by the most common answer (the default), or
/// by a judge's score.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Select {
    Vote,
    Judge,
}

impl Loop for BestOfN {
    const NAME: &'static str = "best-of-n";
    const DESCRIPTION: &'static str =
        "Samples several answers side by side, and picks by checks, then by vote or judge.";
    const SAMPLES: bool = true;

    type Options = Options;

    async fn run(&self, ctx: &mut Context, options: Options) -> Result<Answer, RunError> {
        let mut samples = Samples::default();
        let picked = match options.select {
            Select::Vote => {
                while samples.may_go_on()
                    && let Some(wave) = Tally::of(samples.passing()).next_wave(options.n - samples.asked)
                {
                    samples.draw(ctx, wave).await?;
                }
                Tally::of(samples.finalists()?).winner()
            }
            Select::Judge => {
                samples.draw(ctx, options.n).await?;
                judge::pick(ctx, samples.finalists()?, options.judge_model).await?
            }
        };
        ctx.add_step(Step::new("answer", &picked.text).with("reason", picked.reason));
        let limit = samples.errors.iter().find(|error| error.code.is_limit());
        let shortfall = picked.shortfall.or(limit.map(|error| error.code.to_string()));
        Ok(Answer { shortfall, ..Answer::approved(picked.text) })
    }
}

struct Picked {
    text: String,
    reason: String,
    shortfall: Option<String>,
}

#[derive(Default)]
struct Samples {
    asked: usize,
    /// Each with the number of checks that it failed.
    drawn: Vec<(Reply, usize)>,
    errors: Vec<RunError>,
}

impl Samples {
    /// A sample that fails leaves the others to choose from.
    async fn draw(&mut self, ctx: &mut Context, count: usize) -> Result<(), RunError> {
        let prompt = Prompt::agent(ctx.opening_with(task_with_checks(ctx)))
            .schema(ctx.output_schema())
            .temperature(ctx.agent().temperature.unwrap_or(VARIED));
        self.asked += count;
        for sampled in ctx.parallel(vec![prompt; count], sample).await {
            match sampled {
                Ok(sample) => self.drawn.push(sample),
                Err(error) if is_mishap(&error) => self.errors.push(error),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Not past a limit, nor with a provider that has given nothing but errors.
    fn may_go_on(&self) -> bool {
        let is_down = |error: &RunError| error.code.is_provider_failure() && self.drawn.is_empty();
        !self.errors.iter().any(|error| error.code.is_limit() || is_down(error))
    }

    fn passing(&self) -> Vec<&Reply> {
        self.failing(0)
    }

    /// The samples that failed the fewest checks; at least one.
    fn finalists(&self) -> Result<Vec<&Reply>, RunError> {
        let fewest = self.drawn.iter().map(|(_, failed)| *failed).min();
        match (fewest, self.errors.last()) {
            (None, Some(error)) => Err(error.clone()),
            (fewest, _) => Ok(self.failing(fewest.unwrap_or_default())),
        }
    }

    fn failing(&self, count: usize) -> Vec<&Reply> {
        self.drawn.iter().filter(|(_, failed)| *failed == count).map(|(reply, _)| reply).collect()
    }
}

async fn sample(mut branch: Context, prompt: Prompt) -> Result<(Reply, usize), RunError> {
    let reply = branch.act(prompt).await?;
    let failed = branch.check(&reply.text).await?.iter().filter(|check| !check.passed).count();
    branch.add_step(reply.to_step("sample").with("failedChecks", failed));
    Ok((reply, failed))
}

/// An error of one call, which says nothing against the others.
fn is_mishap(error: &RunError) -> bool {
    error.code.is_limit() || error.code.is_unusable_reply() || error.code.is_provider_failure()
}
