use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{Drafts, Reviewer, bullets, give_up, settle, task_with_checks, tool_results};
use crate::domain::{RunError, Step};
use crate::engine::{Answer, Context, Loop, Prompt};

pub struct Cascade;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Options {
    /// Tried in this order; put the cheapest first.
    #[schemars(length(min = 1, max = 10))]
    models: Vec<String>,
    #[serde(flatten)]
    reviewer: Reviewer,
}

impl Loop for Cascade {
    const NAME: &'static str = "cascade";
    const DESCRIPTION: &'static str =
        "Tries models in order, and moves on only when the checks or the review fail.";

    type Options = Options;

    async fn run(&self, ctx: &mut Context, options: Options) -> Result<Answer, RunError> {
        let mut drafts = Drafts::default();
        escalate_until_approved(ctx, &options, &mut drafts).await.or_else(|error| settle(ctx, &drafts, error))
    }
}

async fn escalate_until_approved(
    ctx: &mut Context,
    options: &Options,
    drafts: &mut Drafts,
) -> Result<Answer, RunError> {
    let mut faults = Vec::new();
    for (place, model) in options.models.iter().enumerate() {
        if place > 0 {
            ctx.add_step(
                Step::new("escalated", format!("Moving on to {model}.")).with("model", model.as_str()),
            );
        }
        ctx.next_attempt();
        let prompt = Prompt::agent(ctx.opening_with(request(ctx, &faults))).schema(ctx.output_schema());
        let attempt = match ctx.act(prompt.model(model.clone())).await {
            Err(error) if error.code.is_unusable_reply() && place + 1 < options.models.len() => {
                ctx.step("review_rejected", error.message);
                continue;
            }
            attempt => attempt?,
        };
        ctx.add_step(attempt.to_step("attempt").with("model", model.as_str()));
        let review = options.reviewer.pass_or_fail(ctx, &attempt.text).await;
        let draft = drafts.add(attempt.text, review, ctx.checks())?;
        if draft.verdict.approved {
            return Ok(Answer::approved(&draft.text));
        }
        faults.clone_from(&draft.verdict.feedback);
    }
    let best = drafts.best().map(|draft| draft.text.as_str()).unwrap_or_default();
    Ok(give_up(ctx, best, "models_exhausted", "No model is left; this is the best attempt."))
}

/// The next model is not shown the rejected answer, which it would pay to read and be apt to copy.
fn request(ctx: &Context, faults: &[String]) -> String {
    let mut request = task_with_checks(ctx);
    if !ctx.tool_results().is_empty() {
        request +=
            &format!("\n\nThese tool calls have been made already:\n{}", tool_results(ctx.tool_results()));
    }
    if !faults.is_empty() {
        request += &format!("\n\nAn earlier answer was not accepted:\n{}", bullets(faults));
    }
    request
}
