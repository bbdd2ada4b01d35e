use std::sync::Arc;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Body, IdempotencyKey, MetadataFilter, Paging, Path, Query, Wait, WaitQuery};
use super::{Reply, Routes, State};
use crate::domain::{Page, Run, RunRequest, RunSummary, Status};
use crate::service::{self, Call, Caller, ResumeRequest, RetryRequest};
use crate::store::RunFilter;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_run, list_runs))
        .routes(routes!(get_run, delete_run))
        .routes(routes!(list_calls))
        .routes(routes!(cancel_run))
        .routes(routes!(resume_run))
        .routes(routes!(retry_run))
}

/// The reply to a `POST` that starts or resumes a run: 200 if the run is at rest, else 202.
pub fn accepted(run: &Run) -> Response {
    let status = if run.status.is_at_rest() { StatusCode::OK } else { StatusCode::ACCEPTED };
    (status, [(header::LOCATION, format!("/runs/{}", run.id))], Json(run)).into_response()
}

/// Start a run
///
/// The run is committed before the reply is sent.
#[utoipa::path(post, path = "/runs", tag = "Runs", request_body = RunRequest,
    params(WaitQuery, ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "A repeat under this key returns the same run; a different body gets 409.")),
    responses(
        (status = 202, description = "The run is under way.", body = Run),
        (status = 200, description = "The run has ended or is waiting.", body = Run)))]
async fn create_run(
    service: State,
    caller: Caller,
    Wait(patience): Wait,
    IdempotencyKey(key): IdempotencyKey,
    Body(request): Body<RunRequest>,
) -> Reply<Response> {
    let run = service.submit(caller.project, request, key.as_deref()).await?;
    if patience.is_zero() {
        return Ok(accepted(&run));
    }
    // The run is stored, so even an outage during the wait must leave the caller with its id.
    Ok(accepted(&service.wait(caller.project, run.id, patience).await.unwrap_or(run)))
}

/// Get a run
#[utoipa::path(get, path = "/runs/{id}", tag = "Runs", params(("id" = Uuid, Path), WaitQuery),
    responses((status = 200, description = "The run, with its steps so far.", body = Run)))]
async fn get_run(
    service: State,
    caller: Caller,
    Path(id): Path<Uuid>,
    Wait(patience): Wait,
) -> Reply<Json<Arc<Run>>> {
    Ok(Json(service.wait(caller.project, id, patience).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct RunQuery {
    #[param(inline)]
    status: Option<Status>,
    #[serde(rename = "loop")]
    loop_name: Option<String>,
    /// The name of a stored agent.
    agent: Option<String>,
    comparison_id: Option<Uuid>,
    batch_id: Option<Uuid>,
}

/// List runs
///
/// Newest first, without steps. `metadata.KEY=VALUE` filters by a top-level metadata value.
#[utoipa::path(get, path = "/runs", tag = "Runs", params(RunQuery, Paging),
    responses((status = 200, description = "One page.", body = Page<RunSummary>)))]
async fn list_runs(
    service: State,
    caller: Caller,
    Query(query): Query<RunQuery>,
    MetadataFilter(metadata): MetadataFilter,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<RunSummary>>> {
    let RunQuery { status, loop_name, agent, comparison_id, batch_id } = query;
    let job = comparison_id.or(batch_id);
    let filter = RunFilter { status, loop_name, agent, job, metadata, before: paging.cursor()? };
    let page = service.store.list_runs(caller.project, &filter, paging.limit()).await;
    Ok(Json(page.map_err(service::Error::from)?))
}

/// List a run's calls
#[utoipa::path(get, path = "/runs/{id}/calls", tag = "Runs", params(("id" = Uuid, Path), Paging),
    responses((status = 200, description = "Model and tool calls, as they finished.", body = Page<Call>)))]
async fn list_calls(
    service: State,
    caller: Caller,
    Path(id): Path<Uuid>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Call>>> {
    Ok(Json(service.calls(caller.project, id, paging.cursor()?, paging.limit()).await?))
}

/// Cancel a run
///
/// It keeps its steps and usage. A run that has succeeded or failed gets 409.
#[utoipa::path(post, path = "/runs/{id}/cancel", tag = "Runs", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The cancelled run.", body = Run)))]
async fn cancel_run(service: State, caller: Caller, Path(id): Path<Uuid>) -> Reply<Json<Arc<Run>>> {
    Ok(Json(service.cancel(caller.project, id).await?))
}

/// Answer a run's pending calls
///
/// The same answer twice is harmless; a different second answer gets 409.
#[utoipa::path(post, path = "/runs/{id}/resume", tag = "Runs", params(("id" = Uuid, Path), WaitQuery),
    request_body = ResumeRequest,
    responses(
        (status = 202, description = "The run is under way again.", body = Run),
        (status = 200, description = "The run has ended or is waiting.", body = Run)))]
async fn resume_run(
    service: State,
    caller: Caller,
    Path(id): Path<Uuid>,
    Wait(patience): Wait,
    Body(request): Body<ResumeRequest>,
) -> Reply<Response> {
    service.resume(caller.project, id, request).await?;
    Ok(accepted(&*service.wait(caller.project, id, patience).await?))
}

/// Go on from a failure
///
/// Calls that succeeded are not made or paid for again.
#[utoipa::path(post, path = "/runs/{id}/retry", tag = "Runs", params(("id" = Uuid, Path), WaitQuery),
    request_body = Option<RetryRequest>,
    responses(
        (status = 202, description = "The run is under way again.", body = Run),
        (status = 200, description = "The run has ended or is waiting.", body = Run)))]
async fn retry_run(
    service: State,
    caller: Caller,
    Path(id): Path<Uuid>,
    Wait(patience): Wait,
    Body(request): Body<Option<RetryRequest>>,
) -> Reply<Response> {
    service.retry(caller.project, id, request.unwrap_or_default()).await?;
    Ok(accepted(&*service.wait(caller.project, id, patience).await?))
}

/// Erase a run
///
/// Stops it if it is under way, and removes all its text.
#[utoipa::path(delete, path = "/runs/{id}", tag = "Runs", params(("id" = Uuid, Path)),
    responses((status = 204, description = "It is gone.")))]
async fn delete_run(service: State, caller: Caller, Path(id): Path<Uuid>) -> Reply<StatusCode> {
    service.erase(caller.project, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
