use maud::{Markup, html};
use serde_json::Value;

use super::parts::{self, Tone};
use super::{Page, Reply, State, Viewer};
use crate::domain::output_text;
use crate::engine::LoopInfo;

pub async fn list(service: State, viewer: Viewer) -> Reply {
    let loops = service.list_loops(viewer.project).await?.items;
    let subtitle =
        parts::sentence("The ways in which an agent can think. Add your own with `PUT /loops/{name}`.");
    let content = html! {
        (parts::heading("Loops", subtitle, html! {}))
        @for each in &loops { (card(each)) }
    };
    Ok(Page::new("Loops", content))
}

fn card(info: &LoopInfo) -> Markup {
    let options = info.options["properties"].as_object();
    html! {
        section.card.stack.tight {
            div.spread {
                div.row {
                    h2 { (info.name) }
                    @if info.default { (parts::pill(Tone::Busy, "Default")) }
                    @if let Some(version) = info.version { (parts::pill(Tone::Plain, &format!("Script, version {version}"))) }
                }
                div.row {
                    a.button href=(parts::url("/ui/runs", &[("loop", &info.name)])) { "Runs" }
                    a.button href=(parts::url("/ui/playground", &[("loop", &info.name)])) { "Try it" }
                }
            }
            p { (parts::sentence(&info.description)) }
            @if let Some(options) = options.filter(|options| !options.is_empty()) {
                details {
                    summary.quiet { (parts::several(options.len(), "option")) }
                    dl.pairs { @for (name, schema) in options { (option(name, schema)) } }
                }
            }
        }
    }
}

fn option(name: &str, schema: &Value) -> Markup {
    html! {
        dt { code { (name) } }
        dd {
            (parts::sentence(schema["description"].as_str().unwrap_or_default()))
            @if !schema["default"].is_null() { " " span.quiet { "Default: " (output_text(&schema["default"])) "." } }
        }
    }
}
