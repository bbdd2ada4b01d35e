mod plan;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::SetOnce;

use super::React;
use crate::domain::{Conversation, ErrorCode, Message, RunError};
use crate::engine::{Answer, Context, Loop, NoOptions, Prompt, Reply};
use plan::PlannedStep;

const DO_STEP: &str = "The task is being done in steps. Do only this one, and reply with its result.";
const DO_NEXT_STEP: &str = "Do only this step.";
const ANSWER: &str = "Now give the final answer to the task, from these results and in the form that the task \
                      asks for. Do not mention the steps.";

pub struct PlanExecute;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Options {
    /// A longer plan is trimmed to this many steps.
    #[schemars(range(min = 1, max = 1000))]
    max_steps: usize,
    /// What an empty or broken plan leads to. Default: `fallback`.
    on_planning_failure: OnPlanningFailure,
    /// Default: the agent's model.
    planner_model: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_steps: 5, on_planning_failure: OnPlanningFailure::Fallback, planner_model: None }
    }
}

/// `fallback` answers as `react` does; `throw` fails the run as `planning_failed`.
#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OnPlanningFailure {
    Fallback,
    Throw,
}

impl Loop for PlanExecute {
    const NAME: &'static str = "plan-execute";
    const DESCRIPTION: &'static str =
        "Plans steps, does them, side by side where they are independent, and answers.";

    type Options = Options;

    async fn run(&self, ctx: &mut Context, options: Options) -> Result<Answer, RunError> {
        let plan = match plan::make(ctx, options.max_steps, options.planner_model).await {
            Ok(plan) => plan,
            Err(error) if !error.code.is_unusable_reply() => return Err(error),
            Err(error) => return without_a_plan(ctx, &error, options.on_planning_failure).await,
        };
        ctx.add_step(plan::to_step(&plan));
        if plan.len() == 1 {
            return React.run(ctx, NoOptions {}).await;
        }

        let results: Vec<StepResult> = plan.iter().map(|_| SetOnce::new()).collect();
        ctx.parallel(plan.iter().zip(&results), |branch, (step, result)| async {
            let _ = result.set(do_step(branch, step, &results).await);
        })
        .await;
        let done = await_all(&results).await?;
        for step in &done {
            ctx.learn_from(&step.branch);
            ctx.adopt_tool_results(step.reply.tool_results.iter().cloned());
        }

        ctx.next_attempt();
        let prompt = Prompt::agent(conversation(ctx, &done, ANSWER)).schema(ctx.output_schema());
        let answer = ctx.act(prompt).await?;
        ctx.add_step(answer.to_step("answer"));
        Ok(Answer::approved(answer.text))
    }
}

async fn without_a_plan(
    ctx: &mut Context,
    cause: &RunError,
    policy: OnPlanningFailure,
) -> Result<Answer, RunError> {
    let failure = format!("The planner gave no usable plan. {cause}");
    if policy == OnPlanningFailure::Throw {
        return Err(RunError::new(ErrorCode::PlanningFailed, failure));
    }
    ctx.mark_fell_back();
    ctx.step("fallback", failure);
    if ctx.notify("run.planning_failed") {
        tracing::warn!(run = %ctx.run_id(), cause = %cause.code, "planning failed; falling back to react");
    }
    React.run(ctx, NoOptions {}).await
}

type StepResult = SetOnce<Result<Done, RunError>>;

struct Done {
    branch: Context,
    reply: Reply,
    /// The step and its result, as later steps are shown them.
    turns: [Arc<Message>; 2],
}

/// Starts as soon as the steps that it needs are done.
async fn do_step(mut branch: Context, step: &PlannedStep, results: &[StepResult]) -> Result<Done, RunError> {
    let needed = await_all(step.needs.iter().map(|index| &results[*index]).collect::<Vec<_>>()).await?;
    needed.iter().for_each(|earlier| branch.learn_from(&earlier.branch));
    let order = if needed.is_empty() { DO_STEP } else { DO_NEXT_STEP };
    let request = format!("{order}\nStep {}: {}", step.number, step.text);
    let reply = branch.act(Prompt::agent(conversation(&branch, &needed, &request))).await?;
    branch.add_step(reply.to_step("step").with("number", step.number).with("step", step.text.as_str()));
    let turns = [Message::user(request), Message::assistant(&reply.text)];
    Ok(Done { branch, reply, turns })
}

async fn await_all<'a>(results: impl IntoIterator<Item = &'a StepResult>) -> Result<Vec<&'a Done>, RunError> {
    let mut done = Vec::new();
    for result in results {
        done.push(result.wait().await.as_ref().map_err(Clone::clone)?);
    }
    Ok(done)
}

/// Each step of a chain extends the conversation of the one before, which providers cache and the
/// journal stores once.
fn conversation(ctx: &Context, earlier: &[&Done], request: &str) -> Conversation {
    let mut turns = earlier.iter().flat_map(|done| done.turns.clone()).chain([Message::user(request)]);
    // Some models reject two user turns in a row, so the first joins the task.
    let first = turns.next().unwrap_or_default();
    let mut messages = ctx.opening_with(format!("{}\n\n{}", ctx.task(), first.content));
    messages.extend(turns);
    messages
}
