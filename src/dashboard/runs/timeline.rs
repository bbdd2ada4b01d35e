//! A run's steps and calls, in the order in which they happened.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use maud::{Markup, html};
use serde_json::Value;

use super::{calls, diff};
use crate::dashboard::parts::{self, Tone};
use crate::domain::{Key, Record, Status, Step, output_text};
use crate::service::Call;
use crate::store::StoredRun;

/// For all the diffs of a page. Past it they come out coarser, and still right.
const TIME_FOR_DIFFS: Duration = Duration::from_millis(250);

enum Item<'a> {
    Call(Call),
    Step(&'a Step),
    Retried,
}

pub fn render(run: &StoredRun) -> Markup {
    let items = items(run);
    let mut drafts = Drafts { count: 0, last: None, deadline: Instant::now() + TIME_FOR_DIFFS };
    let ending = match run.status {
        Status::Queued => Some((Tone::Busy, "Waiting for a worker…")),
        Status::Running => Some((Tone::Busy, "Working…")),
        Status::Waiting => Some((Tone::Warn, "Waiting for an answer to the call above.")),
        Status::Failed => Some((Tone::Bad, "Failed.")),
        Status::Cancelled => Some((Tone::Plain, "Cancelled.")),
        Status::Succeeded => None,
    };
    html! {
        ol.timeline {
            @for (position, item) in &items {
                @let (tone, content) = match item {
                    Item::Call(call) => calls::row(run.id, call),
                    Item::Step(step) => card(step, &mut drafts, run.outcome.output.as_deref()),
                    Item::Retried => (Tone::Plain, html! { span.quiet { "Retried after a failure." } }),
                };
                @let is_card = matches!(item, Item::Step(_) | Item::Call(Call::Tool(_)));
                li #{ "event-" (position) } .(tone) .step[is_card] { (content) }
            }
            @if let Some((tone, text)) = ending { li #ending .(tone) { span.quiet { (text) } } }
        }
    }
}

/// With each item's place in the journal.
fn items(run: &StoredRun) -> Vec<(usize, Item<'_>)> {
    let mut items: Vec<_> = Call::all_of(run).map(|call| (call.position(), Item::Call(call))).collect();
    let mut steps: HashMap<&Key, Vec<(usize, Item)>> = HashMap::new();
    for (position, entry) in run.journal.iter().enumerate() {
        match &entry.record {
            // The call itself is shown, and says more.
            Record::Step(step) if step.kind == "tool_call" && step.details.contains_key("status") => {}
            Record::Step(step) => steps.entry(&entry.key).or_default().push((position, Item::Step(step))),
            Record::Retried { void, .. } => {
                for key in void {
                    steps.remove(key);
                }
                items.push((position, Item::Retried));
            }
            _ => {}
        }
    }
    items.extend(steps.into_values().flatten());
    items.sort_by_key(|(position, _)| *position);
    items
}

struct Drafts<'a> {
    count: usize,
    last: Option<&'a str>,
    deadline: Instant,
}

fn card<'a>(step: &'a Step, drafts: &mut Drafts<'a>, output: Option<&str>) -> (Tone, Markup) {
    match step.kind.as_str() {
        "attempt" | "draft" => (Tone::Plain, draft(step, drafts)),
        "review_approved" => review(step, Tone::Good, "Approved"),
        "review_rejected" => review(step, Tone::Warn, "Rejected"),
        "answer" if output == Some(&step.content) => (
            Tone::Good,
            frame(
                "Answer",
                details(step),
                html! { p.quiet { "As shown " a href="#answer" { "above" } "." } },
            ),
        ),
        kind => {
            let is_setback = matches!(kind, "not_approved" | "fallback" | "invalid_output" | "escalated");
            let tone = if is_setback { Tone::Warn } else { Tone::Plain };
            (tone, frame(&parts::label(kind), details(step), parts::text(&step.content)))
        }
    }
}

fn frame(title: &str, beside_title: Markup, content: Markup) -> Markup {
    html! { div.card.stack.tight { div.row { h3 { (title) } (beside_title) } (content) } }
}

fn details(step: &Step) -> Markup {
    html! {
        @for (name, value) in &step.details {
            @match (name.as_str(), value) {
                ("truncated", _) => (parts::pill(Tone::Warn, "Cut off")),
                ("failedChecks", Value::Number(count)) if count.as_u64() == Some(0) => {}
                ("failedChecks", count) => (parts::pill(Tone::Bad, &format!("Failed checks: {count}"))),
                ("score", score) => (parts::pill(Tone::Plain, &format!("Score {score}"))),
                ("brokenRules", _) => {}
                ("number" | "step" | "model" | "reason", value) => span.quiet { (output_text(value)) },
                (name, value) => span.quiet { (name) ": " (output_text(value)) },
            }
        }
    }
}

fn draft<'a>(step: &'a Step, drafts: &mut Drafts<'a>) -> Markup {
    drafts.count += 1;
    let title = format!("Draft {}", drafts.count);
    let Some(before) = drafts.last.replace(&step.content) else {
        return frame(&title, details(step), parts::text(&step.content));
    };
    let beside_title = html! {
        (details(step))
        @if before == step.content {
            span.quiet { "the same as draft " (drafts.count - 1) }
        } @else {
            label.changes.quiet { input type="checkbox" checked; " Changes from draft " (drafts.count - 1) }
        }
    };
    frame(&title, beside_title, html! { div.text { (diff::render(before, &step.content, drafts.deadline)) } })
}

fn review(step: &Step, tone: Tone, verdict: &str) -> (Tone, Markup) {
    let broken_rules = step.details.get("brokenRules").and_then(Value::as_array);
    let content = html! {
        @if !step.content.is_empty() { (parts::text(&step.content)) }
        @for rule in broken_rules.into_iter().flatten() {
            p { (parts::pill(Tone::Bad, "Broken rule")) " " (output_text(rule)) }
        }
    };
    (tone, frame("Review", html! { (parts::pill(tone, verdict)) (details(step)) }, content))
}
