//! The agent at work with its tools: turns of calls, until it answers.

mod call;
mod ledger;
mod toolbox;

use std::collections::HashSet;

use futures_util::future::join_all;

use super::model_call::{Offer, Turn};
use super::{Context, Prompt, Reply};
use crate::domain::{Message, RunError, Tool, ToolCall, ToolResult, ToolStatus, json};
pub(super) use ledger::{Attempt, Ledger};
pub(super) use toolbox::Toolbox;

pub const DEFAULT_MAX_TURNS: u64 = 10;
/// After this many turns in a row that learned nothing new, the agent must answer.
const MOST_IDLE_TURNS: u32 = 2;
const MOST_RETOLD_BYTES: usize = 300;

const SEEN_BEFORE: &str = "You have made this call before, with the same result. Use what you have.";
const ANSWER_NOW: &str = "No more tool calls are possible. Answer now from what you have.";

impl Context {
    /// Asks the agent and runs the tools that it calls, turn by turn, until it answers.
    pub async fn act(&mut self, prompt: Prompt) -> Result<Reply, RunError> {
        if self.agent().tools.is_empty() && self.agent().mcp_servers.is_empty() {
            return self.ask(prompt).await;
        }
        // An attempt that begins with a repair ends with this prompt.
        let attempt = self.attempt.clone();
        let reply = Box::pin(self.act_with_tools(prompt)).await;
        self.attempt = attempt;
        reply
    }

    /// The agent's tools, those of its MCP servers included.
    pub async fn tools(&self) -> Result<&[Tool], RunError> {
        Ok(self.run.toolbox().await?.tools())
    }

    async fn act_with_tools(&mut self, mut prompt: Prompt) -> Result<Reply, RunError> {
        let run = self.run.clone();
        let toolbox = run.toolbox().await?;
        let max_turns = run.spec.options.get("maxTurns").and_then(|turns| turns.as_u64());
        let mut turns_left = max_turns.unwrap_or(DEFAULT_MAX_TURNS);
        let (known_before, mut seen, mut idle_turns) = (self.tool_results.len(), HashSet::new(), 0);
        loop {
            turns_left -= 1;
            let callable = turns_left > 0 && idle_turns < MOST_IDLE_TURNS;
            if !callable && !seen.is_empty() {
                prompt.messages.push(Message::user(ANSWER_NOW));
            }
            let request = match self.turn(&mut prompt, Offer { tools: toolbox.tools(), callable }).await? {
                Turn::CalledTools(request) => request,
                Turn::Answered(reply) => {
                    return Ok(Reply { tool_results: self.tool_results[known_before..].to_vec(), ..reply });
                }
            };

            let results = self.call_tools(toolbox, &request.tool_calls).await;
            let mut learned = false;
            for (call, result) in request.tool_calls.iter().zip(results) {
                let is_new = seen.insert((call.name.clone(), call.arguments.clone(), result.content.clone()));
                learned |= is_new && result.status != ToolStatus::Repeated;
                let is_error = matches!(result.status, ToolStatus::Failed | ToolStatus::Rejected);
                prompt.messages.push(Message::tool_result(call, told(call, &result, is_new), is_error));
                self.tool_results.push(result);
            }
            idle_turns = if learned { 0 } else { idle_turns + 1 };
        }
    }

    /// Runs the calls of one turn side by side. Each one's step appears as it finishes.
    async fn call_tools(&mut self, toolbox: &Toolbox, calls: &[ToolCall]) -> Vec<ToolResult> {
        let (run, turn) = (self.run.clone(), self.next_key());
        let (run, attempt) = (&run, &self.attempt);
        let call_one = |(call, index)| {
            let key = turn.child(index).child(0);
            let step_key = turn.child(index).child(1).child(0);
            async move {
                let result = call::settle(run, toolbox, key, index, call, attempt).await;
                run.add_step(step_key, result.to_step());
                result
            }
        };
        join_all(calls.iter().zip(0..).map(call_one).collect::<Vec<_>>()).await
    }
}

/// A result as the model reads it.
fn told(call: &ToolCall, result: &ToolResult, is_new: bool) -> String {
    if !is_new {
        // The conversation holds all of it already.
        return format!("{}\n\n{SEEN_BEFORE}", json::shorten(&result.content, MOST_RETOLD_BYTES));
    }
    if result.arguments != call.arguments {
        return format!("A person changed the arguments to {}.\n{}", result.arguments, result.content);
    }
    result.content.clone()
}
