//! A model call or a tool call. Prompts load on demand, since each repeats the ones before.

use axum::extract::Path;
use maud::{Markup, html};
use uuid::Uuid;

use crate::compare::render::{dollars, duration};
use crate::dashboard::parts::{self, Tone};
use crate::dashboard::{Page, Reply, State, Viewer};
use crate::domain::{Message, ToolStatus, Usage, json};
use crate::service::{Call, Error, ModelCall, ToolCallLog};

pub async fn show(service: State, viewer: Viewer, Path((id, position)): Path<(Uuid, usize)>) -> Reply {
    let run = service.stored_run(viewer.project, id).await?;
    let Some(Call::Model(call)) = Call::all_of(&run).find(|call| call.position() == position) else {
        return Err(Error::not_found("model call", position).into());
    };
    let back = html! { a.button href={ "/ui/runs/" (id) "#event-" (position) } { "Back to the run" } };
    let content = html! {
        (parts::heading("Model call", html! { (call.model) " · " (figures(&call)) }, back))
        div.card.stack data-content {
            @for message in &call.messages { (turn(&parts::label(&json::wire_name(&message.role)), message)) }
            @if let Some(reply) = &call.reply { (turn("Reply", reply)) }
            @if let Some(error) = &call.error { (parts::notice(Tone::Bad, "The call failed", parts::text(&error.message))) }
        }
    };
    Ok(Page::new("Model call", content))
}

fn turn(speaker: &str, message: &Message) -> Markup {
    html! {
        div.turn {
            p.quiet {
                b { (speaker) }
                @if let Some(call) = &message.answers { " · " (call.name) }
                @if message.with_attachments { " · with the run's attachments" }
            }
            (parts::text(&message.content))
            @for call in &message.tool_calls { pre.code { (call.name) "(" (call.arguments.to_string()) ")" } }
        }
    }
}

/// The call as the timeline shows it.
pub fn row(run: Uuid, call: &Call) -> (Tone, Markup) {
    match call {
        Call::Model(call) => model_row(run, call),
        Call::Tool(call) => tool_row(call),
    }
}

fn model_row(run: Uuid, call: &ModelCall) -> (Tone, Markup) {
    let content = html! {
        details.call {
            summary {
                b { (parts::label(&json::wire_name(&call.role))) } " " (call.model)
                @if let Some(error) = &call.error { " " (parts::pill(Tone::Bad, &parts::label(&error.code.to_string()))) }
                " " span.figures { (figures(call)) }
            }
            div data-keep {
                a.quiet href={ "/ui/runs/" (run) "/calls/" (call.position) } data-in-place { "Show the prompt and the reply" }
            }
        }
    };
    (if call.error.is_some() { Tone::Bad } else { Tone::Plain }, content)
}

fn figures(call: &ModelCall) -> String {
    let retries = (call.retries > 0).then(|| format!("{} tries", call.retries + 1));
    let figures = [retries, call.usage.map(tokens), call.cost.map(dollars), Some(duration(call.latency_ms))];
    figures.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub fn tokens(usage: Usage) -> String {
    let part =
        |count, what| if count > 0 { format!(" ({} {what})", parts::count(count)) } else { String::new() };
    format!(
        "{} in{}, {} out{}",
        parts::count(usage.input_tokens),
        part(usage.cache_read_tokens, "cached"),
        parts::count(usage.output_tokens),
        part(usage.reasoning_tokens, "reasoning"),
    )
}

fn tool_row(ToolCallLog { result, latency_ms, .. }: &ToolCallLog) -> (Tone, Markup) {
    let (tone, standing) = match result.status {
        ToolStatus::Succeeded => (Tone::Good, "Succeeded"),
        ToolStatus::Failed => (Tone::Bad, "Failed"),
        ToolStatus::Rejected => (Tone::Warn, "Rejected"),
        ToolStatus::Unknown => (Tone::Bad, "Outcome unknown"),
        ToolStatus::Repeated => (Tone::Plain, "Done before"),
        ToolStatus::Mocked => (Tone::Plain, "Mocked"),
    };
    let content = html! {
        div.card.stack.tight {
            div.spread {
                div.row { h3 { "Tool " (result.name) } (parts::pill(tone, standing)) }
                span.quiet { (duration(*latency_ms)) }
            }
            dl.pairs {
                dt { "Arguments" } dd { pre.code { (result.arguments.to_string()) } }
                dt { "Result" } dd { pre.code { (result.content) } }
            }
        }
    };
    (tone, content)
}
