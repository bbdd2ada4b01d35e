//! Approving, rejecting, answering, cancelling and retrying: each form, and what it posts to.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::dashboard::input::{json_object, unix_lines};
use crate::dashboard::parts::{self, Tone};
use crate::dashboard::{Reply, State, Viewer};
use crate::domain::{CallerAnswer, ErrorCode, Invalid, Limits, Pending, PendingKind, Record, RunError, json};
use crate::service::{ResumeRequest, RetryRequest};
use crate::store::StoredRun;

/// What a waiting run asks for.
pub fn request(pending: &Pending) -> String {
    match pending.kind {
        PendingKind::Approval => format!("Approve the call to {}?", pending.name),
        PendingKind::Result => format!("Waiting for the result of {}", pending.name),
    }
}

pub fn pending_form(run: Uuid, pending: &Pending) -> Markup {
    let id = |field: &str| format!("{}-{field}", pending.id);
    let arguments = format!("{:#}", pending.arguments);
    let content = html! {
        @if let Some(reason) = &pending.reason { (parts::text(reason)) }
        input type="hidden" name="id" value=(pending.id);
        @if pending.kind == PendingKind::Approval {
            input type="hidden" name="proposed" value=(arguments);
            (parts::field(&id("arguments"), "Arguments", "You can edit them before you approve.", html! {
                textarea.code #(id("arguments")) name="arguments" rows=(arguments.lines().count().clamp(2, 30)) spellcheck="false" { (arguments) }
            }))
            // Not an `input`, in which Enter would press the first button and approve.
            (parts::field(&id("text"), "Reason, if you reject", "", html! {
                textarea #(id("text")) name="text" rows="1" placeholder="The model is told this" {}
            }))
        } @else {
            p { "The app that started this run is to answer. You can answer in its place." }
            (parts::json(&pending.arguments))
            (parts::field(&id("text"), "Result", "", html! { textarea #(id("text")) name="text" rows="2" required {} }))
        }
        div.row {
            @if pending.kind == PendingKind::Approval {
                button.primary name="decision" value="approve" { "Approve" }
                button name="decision" value="reject" { "Reject" }
            } @else {
                button name="decision" value="output" { "Send as the result" }
                button name="decision" value="error" { "Send as an error" }
            }
            @if let Some(time) = pending.expires_at { span.quiet { "Expires " (parts::time(time)) } }
        }
    };
    html! {
        form #(pending.id) method="post" action={ "/ui/runs/" (run) "/answer" } data-keep {
            (parts::notice(Tone::Warn, &request(pending), content))
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Approve,
    Reject,
    Output,
    Error,
}

#[derive(Deserialize)]
pub struct Answer {
    id: String,
    decision: Decision,
    proposed: Option<String>,
    arguments: Option<String>,
    #[serde(default)]
    text: String,
}

impl TryFrom<Answer> for CallerAnswer {
    type Error = Invalid;

    fn try_from(form: Answer) -> Result<Self, Invalid> {
        let (answer, text) = (Self { id: form.id, ..Self::default() }, unix_lines(&form.text));
        Ok(match form.decision {
            Decision::Approve => {
                let edited = form.arguments.filter(|arguments| Some(arguments) != form.proposed.as_ref());
                let arguments = edited.map(|text| json_object("The arguments", &text)).transpose()?;
                Self { approve: Some(true), arguments, ..answer }
            }
            Decision::Reject => Self {
                approve: Some(false),
                reason: Some(text).filter(|text| !text.trim().is_empty()),
                ..answer
            },
            Decision::Output => Self { output: Some(text.into()), ..answer },
            Decision::Error => Self { error: Some(text), ..answer },
        })
    }
}

pub async fn answer(
    service: State,
    viewer: Viewer,
    Path(id): Path<Uuid>,
    Form(form): Form<Answer>,
) -> Reply<Redirect> {
    service.resume(viewer.project, id, ResumeRequest { answers: vec![form.try_into()?] }).await?;
    Ok(back_to(id))
}

pub async fn cancel(service: State, viewer: Viewer, Path(id): Path<Uuid>) -> Reply<Redirect> {
    service.cancel(viewer.project, id).await?;
    Ok(back_to(id))
}

/// Why the run failed, and the way to go on.
pub fn failure(run: &StoredRun, error: &RunError) -> Markup {
    let limits = limits_in_force(run);
    let limit = |name: &str, label: &str, now: String| {
        parts::field(
            name,
            label,
            "",
            html! { input #(name) name=(name) type="number" min="0" step="any" placeholder=(now); },
        )
    };
    let content = html! {
        p.text { (parts::sentence(&error.message)) }
        @if run.job.is_none() {
            @if error.code == ErrorCode::LimitReached {
                div.fields {
                    (limit("maxCost", "New limit in dollars", limits.max_cost().dollars().to_string()))
                    (limit("maxTokens", "New limit in tokens", limits.max_tokens().to_string()))
                    (limit("maxModelCalls", "New limit in model calls", limits.max_model_calls().to_string()))
                }
            }
            div.row {
                button.primary { "Retry" }
                span.quiet { "It goes on from the failure. Finished calls are not paid for again." }
            }
        }
    };
    html! {
        form #failure method="post" action={ "/ui/runs/" (run.id) "/retry" } {
            (parts::notice(Tone::Bad, &parts::label(&error.code.to_string()), content))
        }
    }
}

fn limits_in_force(run: &StoredRun) -> Limits {
    run.journal.iter().fold(run.spec.limits, |earlier, entry| match &entry.record {
        Record::Retried { limits, .. } => limits.or(earlier),
        _ => earlier,
    })
}

pub async fn retry(
    service: State,
    viewer: Viewer,
    Path(id): Path<Uuid>,
    Form(fields): Form<Vec<(String, String)>>,
) -> Reply<Redirect> {
    let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
    let number = |value: String| value.parse().map_or(Value::String(value), Value::Number);
    let limits = json::decode(given.map(|(name, value)| (name, number(value))).collect())?;
    service.retry(viewer.project, id, RetryRequest { limits }).await?;
    Ok(back_to(id))
}

fn back_to(run: Uuid) -> Redirect {
    Redirect::to(&format!("/ui/runs/{run}"))
}
