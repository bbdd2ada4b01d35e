use std::time::Duration;

use axum::Extension;
use axum::extract::{Path, Query};
use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;
use uuid::Uuid;

use crate::compare::render::{ReportFormat, html as report};
use crate::compare::{Job, JobKind, Promotion};
use crate::dashboard::parts::{self, Tone};
use crate::dashboard::{Page, Reply, State, Viewer, agents};
use crate::domain::{Status, json};
use crate::store::{JobRef, RunFilter};

/// A page of answers holds about this many, and at least one task.
const ANSWERS_A_PAGE: usize = 100;
const DOWNLOADS: [(&str, ReportFormat); 4] = [
    ("HTML", ReportFormat::Html),
    ("CSV", ReportFormat::Csv),
    ("Markdown", ReportFormat::Md),
    ("JSON", ReportFormat::Json),
];

#[derive(Deserialize)]
pub struct Paging {
    #[serde(default)]
    skip: u32,
}

pub async fn show(
    service: State,
    viewer: Viewer,
    Extension(kind): Extension<JobKind>,
    Path(id): Path<Uuid>,
    Query(Paging { skip }): Query<Paging>,
) -> Reply {
    let job =
        service.job_without_answers(JobRef { project: viewer.project, kind, id }, Duration::ZERO).await?;
    let url = super::url(kind, id);
    let page_size = (ANSWERS_A_PAGE / (job.about.variants.len() * job.about.repeats).max(1)).max(1);
    let tasks = service.store.job_tasks_by_interest(id, skip, page_size).await?;

    let subtitle =
        html! { (parts::label(kind.as_str())) " " (id) " · started " (parts::time(job.created_at)) };
    let buttons = html! {
        a.button href={ "/ui/runs?job=" (id) } { "See its runs" }
        @if !job.status.has_ended() { (parts::cancel_button(&format!("{url}/cancel"), kind.as_str())) }
    };
    let content = html! {
        (parts::heading(&job.about.title, subtitle, buttons))
        (facts(&job))
        @if !job.status.has_ended() { (progress(&service, &viewer, &job).await?) }
        @if let Some(error) = &job.error { (parts::notice(Tone::Bad, "There is no report", html! { p { (parts::sentence(error)) } })) }
        @if let Some(found) = &job.report {
            @if skip == 0 {
                section #verdict .card.report {
                    h2 { @if found.verdict.is_some() { "Verdict" } @else { "Result" } }
                    (report::overview(found))
                }
                @if viewer.is_admin { (promotion(&job, &url)) }
            }
            section #answers .card.stack.tight {
                div.spread {
                    h2 { "Answers" @if job.about.task_count > 1 { " " span.quiet { "disagreements and failures first" } } }
                    div.row.quiet {
                        "Download"
                        @for (name, format) in DOWNLOADS { a href={ (url) "/report?format=" (json::wire_name(&format)) } { (name) } }
                    }
                }
                div.report { (report::tasks(&tasks.items.iter().collect::<Vec<_>>(), Some("/ui/runs/"))) }
            }
            (parts::pager(skip == 0, tasks.next_cursor.as_deref(), |at| parts::url(&url, &[("skip", at)])))
        }
    };
    Ok(Page::new(&job.about.title, content).live(!job.status.has_ended()))
}

fn facts(job: &Job) -> Markup {
    let (about, progress) = (&job.about, &job.progress);
    html! {
        dl.card.facts {
            (parts::fact("Status", html! { span #status role="status" { (super::standing(job)) } }))
            (parts::fact("Tasks", parts::count(about.task_count)))
            (parts::fact("Variants", about.variants.len()))
            @if about.repeats > 1 { (parts::fact("Repeats", about.repeats)) }
            (parts::fact("Runs", super::tally(job)))
            @if progress.failed > 0 { (parts::fact("Failed", parts::count(progress.failed))) }
            @if progress.skipped > 0 { (parts::fact("Skipped", parts::count(progress.skipped))) }
            (parts::fact("Tokens", parts::count(progress.spend.usage.total())))
            (parts::fact("Cost", parts::cost(progress.spend.cost)))
        }
    }
}

async fn progress(service: &State, viewer: &Viewer, job: &Job) -> Reply<Markup> {
    let filter = RunFilter { job: Some(job.id), status: Some(Status::Waiting), ..Default::default() };
    let is_held_up = !service.store.list_runs(viewer.project, &filter, 1).await?.items.is_empty();
    Ok(html! {
        section #progress .card.stack.tight {
            h2 { "Running " (job.about.variants.join(", ")) }
            progress max=(job.progress.total) value=(job.progress.finished + job.progress.skipped) aria-label="Runs done" {}
            p.quiet { "The report shows here when the last run has ended. You can leave and come back." }
            @if is_held_up { p { a href={ "/ui/runs?status=waiting&job=" (job.id) } { "Some runs are waiting for an answer." } } }
        }
    })
}

fn promotion(job: &Job, url: &str) -> Markup {
    let recommended = job.report.as_ref().and_then(|report| report.verdict.as_ref()?.recommended.as_ref());
    html! {
        @if let Some((variant, agent)) = recommended.zip(job.about.agent.as_ref()) {
            form.card.spread method="post" action={ (url) "/promote" }
                data-confirm={ "Store a new version of " (agent.name) "? Its next runs will use it." } {
                p { "Make " b { (variant) } " the default of the agent " b { (agent.name) } "." }
                button { "Promote" }
            }
        }
    }
}

#[derive(Deserialize)]
pub struct Download {
    format: ReportFormat,
}

pub async fn download(
    service: State,
    viewer: Viewer,
    Extension(kind): Extension<JobKind>,
    Path(id): Path<Uuid>,
    Query(Download { format }): Query<Download>,
) -> Reply<Response> {
    let text =
        service.render_report(JobRef { project: viewer.project, kind, id }, format, Duration::ZERO).await?;
    let disposition = format!("attachment; filename=\"{}-{id}.{}\"", kind.as_str(), json::wire_name(&format));
    let headers =
        [(header::CONTENT_TYPE, format.content_type()), (header::CONTENT_DISPOSITION, &disposition)];
    Ok((headers, text).into_response())
}

pub async fn cancel(
    service: State,
    viewer: Viewer,
    Extension(kind): Extension<JobKind>,
    Path(id): Path<Uuid>,
) -> Reply<Redirect> {
    service.cancel_job(JobRef { project: viewer.project, kind, id }).await?;
    Ok(Redirect::to(&super::url(kind, id)))
}

pub async fn promote(service: State, viewer: Viewer, Path(id): Path<Uuid>) -> Reply<Redirect> {
    let agent = service.promote(viewer.0, id, Promotion::default()).await?;
    Ok(Redirect::to(&agents::url(&agent.name)))
}
