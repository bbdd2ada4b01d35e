//! Beside the form: what pressing the button will do, and the same request as code.

use axum::http::HeaderMap;
use maud::{Markup, html};
use serde_json::Value;

use super::Draft;
use super::snippet::Request;
use crate::compare::render::{dollars, one_line};
use crate::compare::{ComparisonRequest, Estimate};
use crate::dashboard::State;
use crate::dashboard::page::explain;
use crate::dashboard::parts;
use crate::domain::{ProjectId, json, output_text};
use crate::service::{self, Submitted};

const TASKS_SHOWN: usize = 3;

pub async fn render(service: &State, project: ProjectId, headers: &HeaderMap, draft: &Draft) -> Markup {
    let body = draft.request();
    let outlook = match &body {
        Ok(body) => outlook(service, project, draft, body).await,
        Err(invalid) => Err(invalid.clone().into()),
    };
    let url = origin(headers) + draft.route();
    html! {
        div #preview .stack {
            section.card.stack.tight {
                div #outlook .stack.tight aria-live="polite" {
                    (outlook.unwrap_or_else(|error| html! { p { (parts::sentence(&explain(error).1)) } }))
                }
                div.row {
                    button.primary name="intent" value="run" { @if draft.is_comparison() { "Compare" } @else { "Run" } }
                    button.without-script name="intent" value="preview" { "Show the request" }
                }
            }
            @if let Ok(body) = &body {
                @let request = Request { url: &url, body, needs_key: !service.is_keyless() };
                (code("curl", "With curl", &request.curl()))
                (code("php", "With PHP, in Laravel", &request.php()))
            }
        }
    }
}

/// The address by which the browser reached the service.
fn origin(headers: &HeaderMap) -> String {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let scheme = if text("x-forwarded-proto") == Some("https") { "https" } else { "http" };
    format!("{scheme}://{}", text("host").unwrap_or("localhost"))
}

async fn outlook(
    service: &State,
    project: ProjectId,
    draft: &Draft,
    body: &Value,
) -> service::Result<Markup> {
    if body["task"].as_str().is_some_and(|task| task.trim().is_empty()) {
        return Ok(html! { p { "Type a task to begin." } });
    }
    if !draft.is_comparison() {
        let spec = service.prepare(project, json::decode(body.clone())?).await?;
        return Ok(html! { p { "One run of " b { (spec.loop_name) } " on " b { (spec.model()) } "." } });
    }
    let request = ComparisonRequest { dry_run: true, ..json::decode(body.clone())? };
    let dataset = request.dataset.clone();
    let submitted = service.compare(project, request, None).await?;
    Ok(html! {
        @if let Some(name) = dataset { (sample(service, project, &name).await?) }
        @if let Submitted::Estimated(found) = submitted { (estimate(&found)) }
    })
}

async fn sample(service: &State, project: ProjectId, name: &str) -> service::Result<Markup> {
    let dataset = service.dataset(project, name).await?;
    let tasks = service.dataset_tasks(project, name, 0, TASKS_SHOWN).await?.items;
    Ok(html! {
        p {
            b { (name) } " has " (parts::several(dataset.task_count, "task")) ", "
            (parts::count(dataset.expected_count)) " with a right answer."
        }
        ul.points.quiet {
            @for task in tasks {
                li {
                    (one_line(&task.task, 120))
                    @if let Some(expected) = task.expected { " → " b { (one_line(&output_text(&expected), 60)) } }
                }
            }
        }
    })
}

fn estimate(estimate: &Estimate) -> Markup {
    html! {
        p {
            b { (parts::several(estimate.runs, "run")) } " of " (estimate.variants.join(", ")) ", for about "
            @match estimate.cost {
                Some(cost) => { b { (dollars(cost.low)) " to " (dollars(cost.high)) } ". It stops at " (dollars(estimate.budget.max_cost())) "." }
                None => { b { (parts::count(estimate.tokens.low)) " to " (parts::count(estimate.tokens.high)) " tokens" } "." }
            }
        }
    }
}

fn code(id: &str, title: &str, code: &str) -> Markup {
    html! {
        section.card.stack.tight {
            div.spread { h2 { (title) } button.small type="button" data-copy=(id) { "Copy" } }
            pre.code #(id) tabindex="0" { (code) }
        }
    }
}
