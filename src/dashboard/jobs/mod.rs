//! Comparisons and batches.

mod detail;
mod list;

use axum::extract::Path;
use axum::response::Redirect;
use axum::routing::{get, post};
use maud::Markup;
use uuid::Uuid;

use super::parts::{self, Tone};
use super::{Reply, Routes, State, Viewer};
use crate::compare::{Job, JobKind};
use crate::domain::Status;
use crate::store::JobRef;

pub fn routes() -> Routes {
    let routes = Routes::new().route("/ui/jobs/{id}", get(find));
    [JobKind::Comparison, JobKind::Batch].into_iter().fold(routes, |routes, kind| {
        let of_kind = Routes::new()
            .route("/", get(list::show))
            .route("/{id}", get(detail::show))
            .route("/{id}/report", get(detail::download))
            .route("/{id}/cancel", post(detail::cancel))
            .route("/{id}/promote", post(detail::promote));
        routes.nest(collection(kind), of_kind.route_layer(axum::Extension(kind)))
    })
}

/// A run knows the id of its job, and not the kind.
async fn find(service: State, viewer: Viewer, Path(id): Path<Uuid>) -> Reply<Redirect> {
    let batch = service.store.job(JobRef { project: viewer.project, kind: JobKind::Batch, id }).await?;
    Ok(Redirect::to(&url(batch.map_or(JobKind::Comparison, |job| job.about.kind), id)))
}

fn collection(kind: JobKind) -> &'static str {
    match kind {
        JobKind::Comparison => "/ui/comparisons",
        JobKind::Batch => "/ui/batches",
    }
}

pub fn url(kind: JobKind, id: Uuid) -> String {
    format!("{}/{id}", collection(kind))
}

/// A job has succeeded as soon as it has a report, whatever that says.
fn standing(job: &Job) -> Markup {
    match job.status {
        Status::Succeeded if job.progress.failed > 0 => parts::pill(Tone::Warn, "Some failed"),
        Status::Succeeded => parts::pill(Tone::Good, "Finished"),
        status => parts::status(status),
    }
}

/// "12 of 40".
fn tally(job: &Job) -> String {
    format!("{} of {}", parts::count(job.progress.finished), parts::count(job.progress.total))
}
