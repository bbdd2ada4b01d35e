use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{Drafts, Reviewer, Writer, give_up, settle};
use crate::domain::RunError;
use crate::engine::{Answer, Context, Loop};

pub struct ReflectRetry;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct Options {
    /// How often a rejected answer is tried again.
    #[schemars(range(max = 100))]
    max_retries: u32,
    #[serde(flatten)]
    reviewer: Reviewer,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_retries: 2, reviewer: Reviewer::default() }
    }
}

impl Loop for ReflectRetry {
    const NAME: &'static str = "reflect-retry";
    const DESCRIPTION: &'static str =
        "Answers, has a strict reviewer approve or reject, and retries with the feedback.";

    type Options = Options;

    async fn run(&self, ctx: &mut Context, options: Options) -> Result<Answer, RunError> {
        let mut drafts = Drafts::default();
        retry_until_approved(ctx, &options, &mut drafts).await.or_else(|error| settle(ctx, &drafts, error))
    }
}

async fn retry_until_approved(
    ctx: &mut Context,
    options: &Options,
    drafts: &mut Drafts,
) -> Result<Answer, RunError> {
    let mut writer = Writer::default();
    let mut retries_left = options.max_retries;
    loop {
        let attempt = match drafts.all().last() {
            None => writer.draft(ctx).await?,
            Some(rejected) => writer.revise(ctx, &rejected.text, &rejected.verdict.feedback).await?,
        };
        let review = options.reviewer.pass_or_fail(ctx, &attempt.text).await;
        let draft = drafts.add(attempt.text, review, ctx.checks())?;
        if draft.verdict.approved {
            return Ok(Answer::approved(&draft.text));
        }
        if retries_left == 0 {
            return Ok(give_up(
                ctx,
                &draft.text,
                "max_retries_reached",
                "No retry is left; this is the last attempt.",
            ));
        }
        retries_left -= 1;
    }
}
