use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;

use super::parts::{self, PAGE_SIZE, Tone};
use super::{Page, Reply, State, Viewer};
use crate::domain::{StoredAgent, Tool, json};

const EXAMPLE: &str = r#"PUT /agents/support
{"instructions": "You answer questions about orders."}"#;

#[derive(Deserialize)]
pub struct Paging {
    #[serde(default)]
    cursor: String,
}

pub async fn list(service: State, viewer: Viewer, Query(Paging { cursor }): Query<Paging>) -> Reply {
    let agents = service.list_agents(viewer.project, &cursor, PAGE_SIZE).await?;
    let content = html! {
        (parts::heading("Agents", html! { "Instructions, a model and tools, stored under a name" }, html! {}))
        @if agents.items.is_empty() {
            (parts::empty(
                "No stored agents yet",
                "Store one through the API. Runs can then name it, and each change makes a new version.",
                html! { pre.code { (EXAMPLE) } },
            ))
        }
        @for agent in &agents.items { (card(agent)) }
        (parts::pager(cursor.is_empty(), agents.next_cursor.as_deref(), |at| parts::url("/ui/agents", &[("cursor", at)])))
    };
    Ok(Page::new("Agents", content))
}

pub fn url(name: &str) -> String {
    format!("/ui/agents#agent-{name}")
}

fn card(StoredAgent { name, version, created_at, agent }: &StoredAgent) -> Markup {
    let loop_name = agent.loop_name.as_deref();
    let try_it = parts::url("/ui/playground", &[("agent", name), ("loop", loop_name.unwrap_or_default())]);
    html! {
        section.card.stack #{ "agent-" (name) } {
            div.spread {
                div.row { h2 { (name) } span.quiet { "version " (version) " · " (parts::time(*created_at)) } }
                div.row {
                    a.button href=(parts::url("/ui/runs", &[("agent", name)])) { "Runs" }
                    a.button href=(try_it) { "Try it" }
                }
            }
            @if !agent.instructions.is_empty() { (parts::text(&json::shorten(&agent.instructions, 600))) }
            dl.facts {
                (parts::fact("Model", agent.model.as_deref().unwrap_or("The default")))
                (parts::fact("Loop", loop_name.unwrap_or("The default")))
                @if !agent.tools.is_empty() {
                    (parts::fact("Tools", html! { div.row { @for each in &agent.tools { (tool(each)) } } }))
                }
                @if !agent.mcp_servers.is_empty() { (parts::fact("MCP servers", agent.mcp_servers.len())) }
            }
            details { summary.quiet { "Whole definition" } (parts::json(&serde_json::json!(agent))) }
        }
    }
}

fn tool(tool: &Tool) -> Markup {
    match tool.requires_approval {
        true => parts::pill(Tone::Warn, &format!("{}, on approval", tool.name)),
        false => parts::pill(Tone::Plain, &tool.name),
    }
}
