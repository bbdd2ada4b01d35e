//! The agent, writing one draft after another.

use std::sync::Arc;

use crate::domain::{Conversation, Message, RunError, Speaker};
use crate::engine::{Context, Prompt, Reply};

/// The temperature of an agent that names none, where its drafts must differ.
pub const VARIED: f64 = 0.7;

const AFRESH: &str = "Take care over this:";
const REVISE: &str = "Write the whole answer again with this put right. Reply with the answer alone.";

/// Sends one draft at most, so a late round costs no more than an early one.
#[derive(Default)]
pub struct Writer {
    /// Added to the system prompt, where a provider can cache it across tasks.
    standing_orders: Option<String>,
    temperature: Option<f64>,
    /// The tool calls of every draft so far, with their results.
    tool_turns: Conversation,
}

impl Writer {
    pub fn new(standing_orders: Option<String>, temperature: f64) -> Self {
        Self { standing_orders, temperature: Some(temperature), tool_turns: Vec::new() }
    }

    pub async fn draft(&mut self, ctx: &mut Context) -> Result<Reply, RunError> {
        self.write(ctx, task_with_checks(ctx), []).await
    }

    /// A new draft that is not shown the `rejected` one, only its `faults`.
    pub async fn draft_afresh(
        &mut self,
        ctx: &mut Context,
        rejected: &str,
        faults: &[String],
    ) -> Result<Reply, RunError> {
        // A failed check is among the faults, so it need not be described as well.
        let task = with_requirements(ctx.task(), &ctx.checks().describe_unbroken(rejected));
        self.write(ctx, format!("{task}\n\n{AFRESH}\n{}", bullets(faults)), []).await
    }

    pub async fn revise(
        &mut self,
        ctx: &mut Context,
        draft: &str,
        feedback: &[String],
    ) -> Result<Reply, RunError> {
        let request = format!("That answer was not accepted:\n{}\n\n{REVISE}", bullets(feedback));
        self.write(ctx, task_with_checks(ctx), [Message::assistant(draft), Message::user(request)]).await
    }

    async fn write<const N: usize>(
        &mut self,
        ctx: &mut Context,
        task: String,
        follow_up: [Arc<Message>; N],
    ) -> Result<Reply, RunError> {
        let mut messages = ctx.opening_with(task);
        if let Some(orders) = &self.standing_orders {
            messages[0] = Message::system(format!("{}\n\n{orders}", messages[0].content));
        }
        messages.extend(self.tool_turns.iter().cloned().chain(follow_up));
        let sent = messages.len();

        ctx.next_attempt();
        let prompt = Prompt::agent(messages).schema(ctx.output_schema()).temperature(self.temperature);
        let reply = ctx.act(prompt).await?;
        let new_turns = reply.conversation[sent..].iter();
        let tool_turns = new_turns.filter(|turn| turn.role == Speaker::Tool || !turn.tool_calls.is_empty());
        self.tool_turns.extend(tool_turns.cloned());
        ctx.add_step(reply.to_step("attempt"));
        Ok(reply)
    }
}

/// Telling the writer the checks costs a line each, and can save a whole draft.
pub fn task_with_checks(ctx: &Context) -> String {
    with_requirements(ctx.task(), &ctx.checks().describe())
}

fn with_requirements(task: &str, requirements: &[String]) -> String {
    match requirements {
        [] => task.to_owned(),
        _ => format!("{task}\n\nRequirements:\n{}", bullets(requirements)),
    }
}

pub fn bullets(points: &[String]) -> String {
    let unique: indexmap::IndexSet<&String> = points.iter().collect();
    unique.into_iter().map(|point| format!("- {point}")).collect::<Vec<_>>().join("\n")
}
