use axum::Extension;
use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;
use uuid::Uuid;

use super::collection;
use crate::compare::{Job, JobKind};
use crate::dashboard::parts::{self, PAGE_SIZE};
use crate::dashboard::{Page, Reply, State, Viewer};
use crate::store::RunFilter;

#[derive(Deserialize)]
pub struct Paging {
    cursor: Option<Uuid>,
}

fn title(kind: JobKind) -> &'static str {
    match kind {
        JobKind::Comparison => "Comparisons",
        JobKind::Batch => "Batches",
    }
}

pub async fn show(
    service: State,
    viewer: Viewer,
    Extension(kind): Extension<JobKind>,
    Query(Paging { cursor }): Query<Paging>,
) -> Reply {
    let filter = RunFilter { before: cursor, ..RunFilter::default() };
    let jobs = service.store.list_jobs(viewer.project, kind, &filter, PAGE_SIZE).await?;
    let new = "/ui/playground?loop=react&loop=plan-execute&loop=reflect-retry";
    let (subtitle, action, nothing) = match kind {
        JobKind::Comparison => (
            "Which loop or model is worth its cost",
            html! { a.button.primary href=(new) { "New comparison" } },
            parts::empty(
                "No comparisons yet",
                "Choose two or more loops or models in the playground, and give them a task or a spreadsheet.",
                html! { a.button href=(new) { "Open the playground" } },
            ),
        ),
        JobKind::Batch => (
            "One agent and loop over many tasks",
            html! {},
            parts::empty(
                "No batches yet",
                "Send tasks or the name of a dataset to `POST /batches`.",
                html! {},
            ),
        ),
    };
    let content = html! {
        (parts::heading(title(kind), html! { (subtitle) }, action))
        nav.tabs aria-label="Kind" {
            @for each in [JobKind::Comparison, JobKind::Batch] { (parts::tab(collection(each), each == kind, title(each))) }
        }
        @if jobs.items.is_empty() { (nothing) } @else {
            div.card.list { table {
                thead { tr {
                    th { "Status" } th { "Tasks" } th.number { "Runs" } th.number { "Cost" } th.number { "Started" }
                } }
                tbody { @for job in &jobs.items { (row(job)) } }
            } }
        }
        (parts::pager(cursor.is_none(), jobs.next_cursor.as_deref(), |at| parts::url(collection(kind), &[("cursor", at)])))
    };
    Ok(Page::new(title(kind), content).live(true))
}

fn row(job: &Job) -> Markup {
    html! {
        tr #{ "job-" (job.id) } {
            td { (super::standing(job)) }
            td.main {
                a href=(super::url(job.about.kind, job.id)) { (job.about.title) }
                span.quiet { (parts::several(job.about.task_count, "task")) " · " (job.about.variants.join(", ")) }
            }
            td.number { (super::tally(job)) }
            td.number { (parts::cost(job.progress.spend.cost)) }
            td.number { span.quiet { (parts::time(job.created_at)) } }
        }
    }
}
