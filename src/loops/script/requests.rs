//! What a script asks of its run, and what it ends with.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::sandbox::with_line;
use super::script_failed;
use crate::domain::schema::Schema;
use crate::domain::{Conversation, Message, Role, RunError, Step};
use crate::engine::{Answer, Context, GROUNDING, Prompt, Reply};

#[derive(Deserialize)]
pub struct Progress {
    pub requests: Vec<Request>,
    pub ending: Option<Ending>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Step(Step),
    Prompt(Value),
    Check(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PromptRequest {
    text: String,
    role: Option<Role>,
    model: Option<String>,
    instructions: Option<String>,
    schema: Option<Value>,
    /// The script set `schema` to null, to be free of the agent's `outputSchema`.
    plain: bool,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    tools: Option<bool>,
    /// The reply whose conversation this one goes on with.
    after: Option<usize>,
    /// Other work than the prompts before, so it may use a side-effecting tool that they used.
    #[serde(default)]
    separate: bool,
}

/// A request that is ready to be carried out in a branch of its own.
pub enum Call {
    Prompt { prompt: Prompt, with_tools: bool, separate: bool },
    Check(String),
}

pub enum Called {
    Reply(Reply),
    Checked(Value),
}

impl PromptRequest {
    pub fn into_call(self, ctx: &Context, conversations: &[Conversation]) -> Result<Call, RunError> {
        let role = self.role.unwrap_or(Role::Agent);
        let mut messages = match self.after {
            None => ctx.opening_with(self.text),
            Some(reply) => {
                let earlier =
                    conversations.get(reply).ok_or_else(|| script_failed("`after` must be a reply"))?;
                [earlier.as_slice(), &[Message::user(self.text)]].concat()
            }
        };
        if let Some(instructions) = self.instructions {
            messages[0] = Message::system(format!("{instructions}\n\n{GROUNDING}"));
        }
        let unusable = |fault| script_failed(&format!("a prompt's `schema` is not a JSON Schema: {fault}"));
        let own_schema = self.schema.map(Schema::compile).transpose().map_err(unusable)?.map(Arc::new);
        let schema =
            own_schema.or_else(|| ctx.output_schema().filter(|_| role == Role::Agent && !self.plain));
        let prompt = Prompt::new(role, messages).model(self.model).schema(schema);
        let prompt = prompt.temperature(self.temperature).max_tokens(self.max_tokens).repairs(2);
        Ok(Call::Prompt {
            prompt,
            with_tools: self.tools.unwrap_or(role == Role::Agent),
            separate: self.separate,
        })
    }
}

impl Call {
    pub async fn carry_out(self, branch: &mut Context) -> Result<Called, RunError> {
        match self {
            Self::Prompt { prompt, with_tools: false, .. } => branch.ask(prompt).await.map(Called::Reply),
            Self::Prompt { prompt, separate, .. } => {
                if !separate {
                    branch.next_attempt();
                }
                branch.act(prompt).await.map(Called::Reply)
            }
            Self::Check(text) => {
                let checks = branch.check(&text).await?;
                let failures: Vec<&str> =
                    checks.iter().filter(|c| !c.passed).map(|c| c.detail.as_str()).collect();
                let (passed, feedback) = (failures.is_empty(), failures.join("\n"));
                Ok(Called::Checked(json!({ "passed": passed, "feedback": feedback, "checks": checks })))
            }
        }
    }
}

impl Called {
    /// As the script sees it. A reply's conversation stays here, under the reply's `id`.
    pub fn into_value(self, conversations: &mut Vec<Conversation>) -> Value {
        match self {
            Self::Checked(checked) => checked,
            Self::Reply(Reply { text, data, truncated, conversation, tool_results }) => {
                conversations.push(conversation);
                let id = conversations.len() - 1;
                json!({ "id": id, "text": text, "data": data, "truncated": truncated, "toolResults": tool_results })
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Returned(Value),
    Threw { message: String, stack: String, cause: Option<RunError> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Returned {
    text: String,
    approved: Option<bool>,
    stop_reason: Option<String>,
    score: Option<f64>,
}

impl Ending {
    pub fn into_answer(self) -> Result<Answer, RunError> {
        match self {
            // A call's own error, unchanged, so that a retry knows which call to make again.
            Self::Threw { cause: Some(error), .. } => Err(error),
            Self::Threw { message, stack, cause: None } => Err(script_failed(&with_line(&message, &stack))),
            Self::Returned(Value::String(text)) => Ok(Answer::approved(text)),
            Self::Returned(mut other) => {
                // A reply may be returned as it is, but a misspelt `approved` must not approve.
                if let Some(fields) = other.as_object_mut() {
                    fields.retain(|name, _| {
                        !["id", "data", "truncated", "toolResults"].contains(&name.as_str())
                    });
                }
                let unusable = |fault| {
                    script_failed(&format!(
                        "it must return a string, or {{text, approved, stopReason, score}}: {fault}"
                    ))
                };
                let Returned { text, approved, stop_reason, score } =
                    serde_json::from_value(other).map_err(unusable)?;
                let shortfall =
                    (approved == Some(false)).then(|| stop_reason.unwrap_or("not_approved".to_owned()));
                Ok(Answer { shortfall, score: score.map(|score| score as u32), ..Answer::approved(text) })
            }
        }
    }
}
