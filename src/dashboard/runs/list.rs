use std::collections::HashMap;

use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;
use uuid::Uuid;

use crate::compare::render::{dollars, duration, one_line};
use crate::dashboard::parts::{self, PAGE_SIZE};
use crate::dashboard::{Page, Reply, State, Viewer};
use crate::domain::{Cost, Invalid, RunSummary, Status};
use crate::engine::LoopInfo;
use crate::store::{Activity, ProjectInfo, RunFilter};

const TABS: [Status; 6] =
    [Status::Waiting, Status::Running, Status::Queued, Status::Succeeded, Status::Failed, Status::Cancelled];

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Filters {
    status: Option<Status>,
    #[serde(rename = "loop")]
    loop_name: String,
    agent: String,
    /// `key=value`.
    metadata: String,
    /// A comparison or a batch.
    job: Option<Uuid>,
    cursor: Option<Uuid>,
}

impl Filters {
    fn for_store(&self) -> Result<RunFilter, Invalid> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let pair = |text: String| {
            let (key, value) = text.split_once('=').ok_or_else(|| {
                Invalid::field("", "Write the metadata filter as `key=value`, such as `ticket=77`.")
            })?;
            Ok((key.trim().to_owned(), value.trim().to_owned()))
        };
        Ok(RunFilter {
            status: self.status,
            loop_name: given(&self.loop_name),
            agent: given(&self.agent),
            job: self.job,
            metadata: given(&self.metadata).map(pair).into_iter().collect::<Result<_, Invalid>>()?,
            before: self.cursor,
        })
    }

    fn url(&self, status: Option<Status>, cursor: &str) -> String {
        let parameters = [
            ("status", status.map_or("", Status::as_str)),
            ("loop", &self.loop_name),
            ("agent", &self.agent),
            ("metadata", &self.metadata),
            ("job", &self.job.map(|job| job.to_string()).unwrap_or_default()),
            ("cursor", cursor),
        ];
        parts::url("/ui/runs", &parameters)
    }

    /// Whether anything but the status leaves runs out.
    fn narrows(&self) -> bool {
        *self != Self { status: self.status, cursor: self.cursor, ..Self::default() }
    }
}

pub async fn show(service: State, viewer: Viewer, Query(filters): Query<Filters>) -> Reply {
    let (store, project) = (&service.store, viewer.project);
    let runs = store.list_runs(project, &filters.for_store()?, PAGE_SIZE).await?;
    let under_way: Vec<Uuid> =
        runs.items.iter().filter(|run| !run.status.is_at_rest()).map(|run| run.id).collect();
    let spent = store.spent_so_far(&under_way).await?;
    let activity = store.activity(project).await?;
    let account = store.project(project).await?;
    let loops = service.list_loops(project).await?.items;
    let agents = store.agents(project).names().await?;

    let content = html! {
        (parts::heading(
            "Runs",
            account.as_ref().map(spending).unwrap_or_default(),
            html! { a.button.primary href="/ui/playground" { "New run" } },
        ))
        div.spread { (tabs(&filters, &activity)) (form(&filters, &loops, &agents)) }
        @if filters.job.is_some() {
            p.quiet { "The runs of one comparison or batch. " a href="/ui/runs" { "Show all runs" } }
        }
        @if runs.items.is_empty() { (nothing(&filters)) } @else { (table(&runs.items, &spent)) }
        (parts::pager(filters.cursor.is_none(), runs.next_cursor.as_deref(), |at| filters.url(filters.status, at)))
    };
    Ok(Page::new("Runs", content).live(true))
}

fn spending(project: &ProjectInfo) -> Markup {
    html! {
        "Project " b { (project.name) } " · " (dollars(project.spent_this_month)) " spent this month"
        @if let Some(cap) = project.monthly_cap { ", of a cap of " (dollars(cap)) }
    }
}

fn tabs(filters: &Filters, activity: &Activity) -> Markup {
    let tally = |status| match activity.count(status) {
        _ if filters.narrows() => None,
        0 => None,
        count if count > Activity::MOST_COUNTED => Some(parts::count(Activity::MOST_COUNTED) + "+"),
        count => Some(parts::count(count)),
    };
    html! {
        nav.tabs aria-label="Status" {
            (parts::tab(&filters.url(None, ""), filters.status.is_none(), "All"))
            @for status in TABS {
                @let name = html! { (parts::label(status.as_str())) @if let Some(tally) = tally(status) { b { (tally) } } };
                (parts::tab(&filters.url(Some(status), ""), filters.status == Some(status), name))
            }
        }
    }
}

fn form(filters: &Filters, loops: &[LoopInfo], agents: &[String]) -> Markup {
    html! {
        form.filters action="/ui/runs" role="search" data-keep {
            @if let Some(status) = filters.status { input type="hidden" name="status" value=(status.as_str()); }
            @if let Some(job) = filters.job { input type="hidden" name="job" value=(job); }
            select name="loop" aria-label="Loop" {
                (parts::options("Any loop", loops.iter().map(|each| &each.name), &filters.loop_name))
            }
            @if !agents.is_empty() || !filters.agent.is_empty() {
                select name="agent" aria-label="Agent" { (parts::options("Any agent", agents, &filters.agent)) }
            }
            input name="metadata" aria-label="Metadata, as key=value" placeholder="key=value" pattern=".+=.*"
                title="Metadata, such as ticket=77" value=(filters.metadata);
            button { "Filter" }
        }
    }
}

fn nothing(filters: &Filters) -> Markup {
    if *filters == Filters::default() {
        let advice = "Try a task in the playground, or send one to `POST /runs`. It shows here as it runs.";
        return parts::empty(
            "No runs yet",
            advice,
            html! { a.button href="/ui/playground" { "Open the playground" } },
        );
    }
    let advice = "Runs show here as soon as they match.";
    parts::empty(
        "No run matches these filters",
        advice,
        html! { a.button href="/ui/runs" { "Show all runs" } },
    )
}

fn table(runs: &[RunSummary], spent: &HashMap<Uuid, Cost>) -> Markup {
    html! {
        div.card.list { table {
            thead { tr {
                th { "Status" } th { "Task" } th { "Loop" span.minor { " and model" } } th.minor.number { "Tokens" } th.number { "Cost" }
                th.minor.number { "Time" } th.number { "Started" }
            } }
            tbody { @for run in runs { (row(run, spent.get(&run.id))) } }
        } }
    }
}

fn row(run: &RunSummary, spent: Option<&Cost>) -> Markup {
    let (outcome, is_at_rest) = (&run.outcome, run.status.is_at_rest());
    let upshot = match (&outcome.error, outcome.pending.first()) {
        (Some(error), _) => parts::sentence(&one_line(&error.message, 200)),
        (_, Some(pending)) => html! { (super::actions::request(pending)) },
        _ => html! { (one_line(outcome.output.as_deref().unwrap_or_default(), 200)) },
    };
    html! {
        tr #{ "run-" (run.id) } {
            td { (super::standing(run.status, outcome)) }
            td.main {
                a href={ "/ui/runs/" (run.id) } { (one_line(&run.task, 200)) }
                span.quiet { @if run.faked { "Faked · " } (upshot) }
            }
            td { (run.loop_name) div.quiet.minor title=(run.model) { (run.model) } }
            td.minor.number { @if is_at_rest { (parts::count(outcome.spend.usage.total())) } }
            td.number {
                @if is_at_rest { (parts::cost(outcome.spend.cost)) }
                @else if let Some(spent) = spent { (dollars(*spent)) span.quiet { " so far" } }
            }
            td.minor.number { @if is_at_rest { (duration(outcome.duration_ms)) } }
            td.number { span.quiet { (parts::time(run.created_at)) } }
        }
    }
}
