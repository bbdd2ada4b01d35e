//! Comparisons and batches, which share most of their routes.

use std::time::Duration;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, IdempotencyKey, MetadataFilter, Paging, Path, Query, Wait, WaitQuery};
use super::{Reply, Routes, State};
use crate::compare::render::ReportFormat;
use crate::compare::{BatchRequest, ComparisonRequest, Estimate, Job, JobKind, Promotion, Report};
use crate::domain::{Page, Status, StoredAgent, json};
use crate::service::{self, Caller, Submitted, blocking};
use crate::store::{JobRef, RunFilter};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_comparison))
        .routes(routes!(promote_variant))
        .routes(routes!(create_batch))
        .merge(comparisons::routes())
        .merge(batches::routes())
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum JobOrEstimate {
    Job(Box<Job>),
    Estimate(Estimate),
}

/// Start a comparison
///
/// Runs every variant on every task, under one budget.
#[utoipa::path(post, path = "/comparisons", tag = "Comparisons", request_body = ComparisonRequest,
    params(WaitQuery, ("Idempotency-Key" = Option<String>, Header, nullable = false)),
    responses(
        (status = 202, description = "It is under way.", body = Job),
        (status = 200, description = "It has ended, or was a dry run.", body = JobOrEstimate)))]
async fn create_comparison(
    service: State,
    caller: Caller,
    Wait(patience): Wait,
    IdempotencyKey(key): IdempotencyKey,
    Body(request): Body<ComparisonRequest>,
) -> Reply<Response> {
    let submitted = service.compare(caller.project, request, key.as_deref()).await?;
    Ok(await_submitted(service, caller, submitted, patience).await)
}

/// Start a batch
///
/// Runs one agent and loop on every task, under one budget.
#[utoipa::path(post, path = "/batches", tag = "Batches", request_body = BatchRequest,
    params(WaitQuery, ("Idempotency-Key" = Option<String>, Header, nullable = false)),
    responses(
        (status = 202, description = "It is under way.", body = Job),
        (status = 200, description = "It has ended, or was a dry run.", body = JobOrEstimate)))]
async fn create_batch(
    service: State,
    caller: Caller,
    Wait(patience): Wait,
    IdempotencyKey(key): IdempotencyKey,
    Body(request): Body<BatchRequest>,
) -> Reply<Response> {
    let submitted = service.batch(caller.project, request, key.as_deref()).await?;
    Ok(await_submitted(service, caller, submitted, patience).await)
}

/// Promote a variant
///
/// Stores a new version of an agent with the variant's loop, model and options.
#[utoipa::path(post, path = "/comparisons/{id}/promote", tag = "Comparisons", params(("id" = Uuid, Path)),
    request_body = Option<Promotion>,
    responses((status = 200, description = "The agent's latest version.", body = StoredAgent)))]
async fn promote_variant(
    service: State,
    caller: Caller,
    Path(id): Path<Uuid>,
    Body(promotion): Body<Option<Promotion>>,
) -> Reply<Json<StoredAgent>> {
    Ok(Json(service.promote(caller, id, promotion.unwrap_or_default()).await?))
}

async fn await_submitted(
    service: State,
    caller: Caller,
    submitted: Submitted,
    patience: Duration,
) -> Response {
    let job = match submitted {
        Submitted::Estimated(estimate) => return Json(JobOrEstimate::Estimate(estimate)).into_response(),
        Submitted::Started(job) if patience.is_zero() => return accepted(*job).await,
        Submitted::Started(job) => *job,
    };
    let at = JobRef { project: caller.project, kind: job.about.kind, id: job.id };
    // The job is stored, so even an outage during the wait must leave the caller with its id.
    accepted(service.wait_for_job(at, patience).await.unwrap_or(job)).await
}

/// 200 if the job has ended, else 202.
async fn accepted(job: Job) -> Response {
    let status = if job.status.has_ended() { StatusCode::OK } else { StatusCode::ACCEPTED };
    let collection = if job.about.kind == JobKind::Batch { "batches" } else { "comparisons" };
    (status, [(header::LOCATION, format!("/{collection}/{}", job.id))], in_json(job).await).into_response()
}

/// Off the request threads, since a report can hold a hundred thousand answers.
async fn in_json(job: Job) -> Response {
    let text = blocking(move || json::to_string(&JobOrEstimate::Job(Box::new(job)))).await;
    ([(header::CONTENT_TYPE, "application/json")], text).into_response()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct JobQuery {
    #[param(inline)]
    status: Option<Status>,
    #[serde(rename = "loop")]
    loop_name: Option<String>,
    /// The name of a stored agent.
    agent: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReportQuery {
    /// Default `json`.
    #[param(inline)]
    format: Option<ReportFormat>,
}

/// The routes that both kinds have. A macro, since each needs its own path in the OpenAPI document.
macro_rules! shared_routes {
    ($collection:ident, $kind:ident, $noun:literal, $tag:literal) => {
        mod $collection {
            use super::*;

            pub fn routes() -> Routes {
                Routes::new()
                    .routes(routes!(list))
                    .routes(routes!(get, delete))
                    .routes(routes!(report))
                    .routes(routes!(cancel))
            }

            fn at(caller: Caller, id: Uuid) -> JobRef {
                JobRef { project: caller.project, kind: JobKind::$kind, id }
            }

            #[utoipa::path(get, path = concat!("/", stringify!($collection)), tag = $tag,
                operation_id = concat!("list_", stringify!($collection)),
                summary = concat!("List ", stringify!($collection)), params(JobQuery, Paging),
                description = "Newest first, without reports. `metadata.KEY=VALUE` filters by metadata.",
                responses((status = 200, description = "One page.", body = Page<Job>)))]
            async fn list(
                service: State,
                caller: Caller,
                Query(JobQuery { status, loop_name, agent }): Query<JobQuery>,
                MetadataFilter(metadata): MetadataFilter,
                Query(paging): Query<Paging>,
            ) -> Reply<Json<Page<Job>>> {
                let before = paging.cursor()?;
                let filter = RunFilter { status, loop_name, agent, metadata, before, ..RunFilter::default() };
                let page = service.store.list_jobs(caller.project, JobKind::$kind, &filter, paging.limit());
                Ok(Json(page.await.map_err(service::Error::from)?))
            }

            #[utoipa::path(get, path = concat!("/", stringify!($collection), "/{id}"), tag = $tag,
                operation_id = concat!("get_", $noun), summary = concat!("Get a ", $noun),
                params(("id" = Uuid, Path), WaitQuery),
                responses((status = 200, description = "Its progress and, at the end, its report.", body = Job)))]
            async fn get(
                service: State,
                caller: Caller,
                Path(id): Path<Uuid>,
                Wait(patience): Wait,
            ) -> Reply<Response> {
                Ok(in_json(service.wait_for_job(at(caller, id), patience).await?).await)
            }

            #[utoipa::path(get, path = concat!("/", stringify!($collection), "/{id}/report"), tag = $tag,
                operation_id = concat!("get_", $noun, "_report"), summary = concat!("Get a ", $noun, "'s report"),
                params(("id" = Uuid, Path), ReportQuery, WaitQuery),
                responses((status = 200, description = "The report; 409 until there is one.", content(
                    (Report = "application/json"), (String = "text/markdown"), (String = "text/html"),
                    (String = "text/csv"), (String = "application/xml")))))]
            async fn report(
                service: State,
                caller: Caller,
                Path(id): Path<Uuid>,
                Query(ReportQuery { format }): Query<ReportQuery>,
                Wait(patience): Wait,
            ) -> Reply<Response> {
                let format = format.unwrap_or_default();
                let text = service.render_report(at(caller, id), format, patience).await?;
                Ok(([(header::CONTENT_TYPE, format.content_type())], text).into_response())
            }

            #[utoipa::path(post, path = concat!("/", stringify!($collection), "/{id}/cancel"), tag = $tag,
                operation_id = concat!("cancel_", $noun), summary = concat!("Cancel a ", $noun),
                params(("id" = Uuid, Path)),
                responses(
                    (status = 200, description = "It is cancelled, with a partial report.", body = Job),
                    (status = 202, description = "It will be, once a worker gets to it.", body = Job)))]
            async fn cancel(service: State, caller: Caller, Path(id): Path<Uuid>) -> Reply<Response> {
                Ok(accepted(service.cancel_job(at(caller, id)).await?).await)
            }

            #[utoipa::path(delete, path = concat!("/", stringify!($collection), "/{id}"), tag = $tag,
                operation_id = concat!("delete_", $noun), summary = concat!("Erase a ", $noun),
                params(("id" = Uuid, Path)),
                responses((status = 204, description = "It is gone, with all its runs.")))]
            async fn delete(service: State, caller: Caller, Path(id): Path<Uuid>) -> Reply<StatusCode> {
                service.erase_job(at(caller, id)).await?;
                Ok(StatusCode::NO_CONTENT)
            }
        }
    };
}

shared_routes!(comparisons, Comparison, "comparison", "Comparisons");
shared_routes!(batches, Batch, "batch", "Batches");
