use axum::extract::Path;
use maud::{Markup, html};
use uuid::Uuid;

use super::{actions, timeline};
use crate::compare::render::{duration, one_line};
use crate::dashboard::parts::{self, Tone};
use crate::dashboard::{Page, Reply, State, Viewer, agents};
use crate::domain::{Outcome, Status, created_at, json, output_text};
use crate::store::StoredRun;

const TITLE_BYTES: usize = 140;

pub async fn show(service: State, viewer: Viewer, Path(id): Path<Uuid>) -> Reply {
    let run = service.stored_run(viewer.project, id).await?;
    let title = one_line(&run.spec.task, TITLE_BYTES);
    let buttons = html! {
        @if !run.status.has_ended() { (parts::cancel_button(&format!("/ui/runs/{id}/cancel"), "run")) }
    };
    let content = html! {
        (parts::heading(&title, html! { "Run " (id) " · started " (parts::time(created_at(id))) }, buttons))
        (facts(&run))
        div.columns {
            div.stack {
                @for pending in &run.outcome.pending { (actions::pending_form(id, pending)) }
                @if let Some(error) = &run.outcome.error { (actions::failure(&run, error)) }
                @if let Some(output) = &run.outcome.output { (answer(output, &run.outcome)) }
                section #timeline .stack.tight { h2 { "Timeline" } (timeline::render(&run)) }
            }
            (setting(&run, &title))
        }
    };
    Ok(Page::new(title, content).live(!run.status.has_ended()))
}

fn facts(run: &StoredRun) -> Markup {
    let (spec, outcome, usage) = (&run.spec, &run.outcome, run.outcome.spend.usage);
    html! {
        dl.card.facts {
            (parts::fact("Status", html! { span #status role="status" { (super::standing(run.status, outcome)) } }))
            (parts::fact("Loop", html! { (spec.loop_name) @if outcome.fell_back { " " (parts::pill(Tone::Warn, "Fell back to react")) } }))
            (parts::fact("Model", html! { (spec.model()) @if spec.fake.is_some() { " " (parts::pill(Tone::Plain, "Faked")) } }))
            @if let Some(agent) = &spec.stored_agent {
                (parts::fact("Agent", html! { a href=(agents::url(&agent.name)) { (agent.name) } " v" (agent.version) }))
            }
            (parts::fact("Model calls", outcome.spend.model_calls))
            (parts::fact("Tokens", super::calls::tokens(usage)))
            (parts::fact("Cost", parts::cost(outcome.spend.cost)))
            (parts::fact("Time", duration(outcome.duration_ms)))
        }
    }
}

fn answer(output: &str, outcome: &Outcome) -> Markup {
    html! {
        section #answer .card.stack.tight {
            div.spread {
                div.row {
                    h2 { "Answer" }
                    @if let Some(score) = outcome.score { (parts::pill(Tone::Plain, &format!("Score {score}"))) }
                    @if let Some(reason) = outcome.stop_reason.as_ref().filter(|_| !outcome.approved) {
                        (parts::pill(Tone::Warn, &parts::label(reason)))
                    }
                }
                button.small type="button" data-copy="output" { "Copy" }
            }
            div #output {
                @match &outcome.data { Some(data) => (parts::json(data)), None => (parts::text(output)) }
            }
        }
    }
}

/// What the run was given, and where its money went.
fn setting(run: &StoredRun, title: &str) -> Markup {
    let (spec, outcome) = (&run.spec, &run.outcome);
    let card = |title: &str, content: Markup| html! { section.card.stack.tight { h2 { (title) } (content) } };
    let mut options = spec.options.clone();
    let rules = options.shift_remove("rules");
    html! {
        aside.stack {
            @if spec.task.trim() != title { (card("Task", parts::text(&spec.task))) }
            @if !spec.agent.instructions.is_empty() { (card("Instructions", parts::text(&spec.agent.instructions))) }
            @if let Some(rules) = rules {
                (card("Rules", html! {
                    @match rules.as_array() {
                        Some(rules) => ul.points { @for rule in rules { li { (output_text(rule)) } } },
                        None => (parts::text(&output_text(&rules))),
                    }
                }))
            }
            @if !outcome.checks.is_empty() && run.status == Status::Succeeded {
                (card("Checks", html! {
                    @for check in &outcome.checks {
                        div {
                            div.spread {
                                code { (check.kind) }
                                @if check.passed { (parts::pill(Tone::Good, "Passed")) } @else { (parts::pill(Tone::Bad, "Failed")) }
                            }
                            p.quiet { (check.detail) }
                        }
                    }
                }))
            }
            @if outcome.roles.len() > 1 {
                (card("Spent by role", html! {
                    dl.pairs {
                        @for (role, spend) in &outcome.roles {
                            dt { (parts::label(&json::wire_name(role))) }
                            dd { (parts::count(spend.usage.total())) " tokens · " (parts::cost(spend.cost)) }
                        }
                    }
                }))
            }
            @if !options.is_empty() { (card("Options", parts::pairs(&options))) }
            @if !spec.metadata.is_empty() { (card("Metadata", parts::pairs(&spec.metadata))) }
            @if let Some(job) = run.job { a href={ "/ui/jobs/" (job) } { "Part of a comparison or a batch" } }
        }
    }
}
