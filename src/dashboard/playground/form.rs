use maud::{Markup, html};

use super::Draft;
use crate::dashboard::{Reply, parts};
use crate::domain::ProjectId;
use crate::engine::LoopInfo;
use crate::service::Service;

const MOST_DATASETS: usize = 500;

/// What the project has to choose from.
pub struct Choices {
    pub default_model: Option<String>,
    loops: Vec<LoopInfo>,
    agents: Vec<String>,
    datasets: Vec<String>,
}

impl Choices {
    pub async fn of(service: &Service, project: ProjectId) -> Reply<Self> {
        let datasets = service.store.list_datasets(project, "", MOST_DATASETS).await?.items;
        Ok(Self {
            default_model: service.world.providers.default_model().map(str::to_owned),
            loops: service.list_loops(project).await?.items,
            agents: service.store.agents(project).names().await?,
            datasets: datasets.into_iter().map(|dataset| dataset.name).collect(),
        })
    }
}

pub fn render(draft: &Draft, choices: &Choices) -> Markup {
    let default_model = choices.default_model.as_deref().unwrap_or("provider/model");
    html! {
        div.stack {
            section.card.stack {
                div.tabs role="radiogroup" aria-label="What to run" {
                    label { input type="radio" name="source" value="task" checked[!draft.uses_dataset()]; "One task" }
                    label { input type="radio" name="source" value="dataset" checked[draft.uses_dataset()]; "A spreadsheet" }
                }
                div.for-task { (area(draft, "task", "Task", "What should the agent do?", 4)) }
                div.for-dataset.stack { (spreadsheet(draft, choices)) }
            }
            section.card.stack {
                (loops(draft, choices))
                div.for-self-refine { (area(draft, "rules", "Rules for self-refine", "One rule a line", 3)) }
                div.for-cascade { (line(draft, "cascade", "Models for cascade", "With commas between them, the cheapest first.", "")) }
                (line(draft, "models", "Models", "Leave it empty for the agent's own. Name several, with commas, to compare them.", default_model))
                label { input type="checkbox" name="judge" checked[draft.given("judge").is_some()]; " Have a judge score each answer" }
            }
            section.card.stack {
                (parts::field("agent", "Agent", "", html! {
                    select #agent name="agent" { (parts::options("A general assistant", &choices.agents, draft.get("agent"))) }
                }))
                div.for-assistant { (area(draft, "instructions", "Instructions", "Optional", 2)) }
                details open[draft.given("more").is_some()] {
                    summary { "Checks, limits, tools and more" }
                    (parts::field("more", "More fields", "A JSON object with any other fields of the request.", html! {
                        textarea.code #more name="more" rows="4" spellcheck="false"
                            placeholder=(r#"{"checks": [{"type": "max_words", "value": 50}]}"#) { (draft.get("more")) }
                    }))
                }
            }
        }
    }
}

fn spreadsheet(draft: &Draft, choices: &Choices) -> Markup {
    let hint = "CSV, TSV, xlsx, JSON or JSON Lines, with a task in each row. A column of right answers gets them scored.";
    let has_mapping =
        ["taskColumn", "expectedColumn", "sheet"].iter().any(|field| draft.given(field).is_some());
    let was_refused = draft.get("intent") == "upload" && draft.given("dataset").is_none();
    html! {
        (parts::field("file", "Upload a file", hint, html! {
            div.row {
                input #file name="file" type="file" accept=".csv,.tsv,.txt,.xlsx,.json,.jsonl,.ndjson";
                button.without-script name="intent" value="upload" { "Read it" }
            }
        }))
        details open[has_mapping || was_refused] {
            summary { "Name the columns before you upload" }
            div.fields {
                (line(draft, "taskColumn", "Task column", "", "Found by its name"))
                (line(draft, "expectedColumn", "Right-answer column", "", "Found by its name"))
                (line(draft, "sheet", "Worksheet", "", ""))
            }
        }
        div.fields {
            (parts::field("dataset", "Stored dataset", "", html! {
                select #dataset name="dataset" { (parts::options("None chosen", &choices.datasets, draft.get("dataset"))) }
            }))
            (parts::field("maxTasks", "Tasks to use, from the first", "", html! {
                input #maxTasks name="maxTasks" inputmode="numeric" placeholder="All" value=(draft.get("maxTasks"));
            }))
        }
    }
}

fn loops(draft: &Draft, choices: &Choices) -> Markup {
    let chosen = draft.loops();
    html! {
        fieldset {
            legend { "Loops" }
            div.choices {
                @for each in &choices.loops {
                    label.choice {
                        input type="checkbox" name="loop" value=(each.name) checked[chosen.contains(&each.name.as_str())];
                        b { (each.name) }
                        span.quiet { (parts::sentence(&each.description)) }
                    }
                }
            }
        }
    }
}

fn line(draft: &Draft, name: &str, label: &str, hint: &str, placeholder: &str) -> Markup {
    let control = html! { input #(name) name=(name) value=(draft.get(name)) placeholder=(placeholder) spellcheck="false"; };
    parts::field(name, label, hint, control)
}

fn area(draft: &Draft, name: &str, label: &str, placeholder: &str, rows: u8) -> Markup {
    let control =
        html! { textarea #(name) name=(name) rows=(rows) placeholder=(placeholder) { (draft.get(name)) } };
    parts::field(name, label, "", control)
}
