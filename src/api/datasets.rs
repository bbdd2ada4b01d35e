use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use utoipa_axum::routes;

use super::extract::{Body, Paging, Path, Query, RawBody};
use super::{Problem, Reply, Routes, State};
use crate::datasets::{Dataset, Format, FromRuns, Mapping};
use crate::domain::{Page, Task};
use crate::service::{self, Caller};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_datasets))
        .routes(routes!(put_dataset, get_dataset, delete_dataset))
        .routes(routes!(list_dataset_tasks))
        .routes(routes!(make_dataset_from_runs))
}

fn stored((dataset, is_new): (Dataset, bool)) -> (StatusCode, Json<Dataset>) {
    (if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(dataset))
}

/// Store a dataset
///
/// The body is the file. A bad row is reported by its number, and nothing is stored.
#[utoipa::path(put, path = "/datasets/{name}", tag = "Datasets", params(("name" = String, Path), Mapping),
    request_body(content(("text/csv"), ("text/tab-separated-values"), ("application/json"), ("application/jsonl"),
        ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
    responses(
        (status = 201, description = "The new dataset.", body = Dataset),
        (status = 200, description = "It has replaced the one of this name.", body = Dataset)))]
async fn put_dataset(
    service: State,
    caller: Caller,
    Path(name): Path<String>,
    Query(mapping): Query<Mapping>,
    headers: HeaderMap,
    RawBody(file): RawBody,
) -> Reply<(StatusCode, Json<Dataset>)> {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let format = Format::of_content_type(content_type.unwrap_or_default())
        .map_err(|fault| Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, fault.code, fault.detail))?;
    Ok(stored(service.put_dataset(caller.project, &name, file, format, mapping).await?))
}

/// Make a dataset of past runs
///
/// Their recorded tool results stand in for the tools.
#[utoipa::path(post, path = "/datasets/{name}/from-runs", tag = "Datasets", params(("name" = String, Path)),
    request_body = FromRuns,
    responses(
        (status = 201, description = "The new dataset.", body = Dataset),
        (status = 200, description = "It has replaced the one of this name.", body = Dataset)))]
async fn make_dataset_from_runs(
    service: State,
    caller: Caller,
    Path(name): Path<String>,
    Body(wanted): Body<FromRuns>,
) -> Reply<(StatusCode, Json<Dataset>)> {
    Ok(stored(service.put_dataset_from_runs(caller.project, &name, wanted).await?))
}

/// List datasets
#[utoipa::path(get, path = "/datasets", tag = "Datasets", params(Paging),
    responses((status = 200, description = "One page, by name.", body = Page<Dataset>)))]
async fn list_datasets(
    service: State,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Dataset>>> {
    let after: String = paging.cursor()?.unwrap_or_default();
    let page = service.store.list_datasets(caller.project, &after, paging.limit()).await;
    Ok(Json(page.map_err(service::Error::from)?))
}

/// Get a dataset
#[utoipa::path(get, path = "/datasets/{name}", tag = "Datasets", params(("name" = String, Path)),
    responses((status = 200, description = "Its size and age.", body = Dataset)))]
async fn get_dataset(service: State, caller: Caller, Path(name): Path<String>) -> Reply<Json<Dataset>> {
    Ok(Json(service.dataset(caller.project, &name).await?))
}

/// List a dataset's tasks
#[utoipa::path(get, path = "/datasets/{name}/tasks", tag = "Datasets", params(("name" = String, Path), Paging),
    responses((status = 200, description = "One page of what was read, in the file's order.", body = Page<Task>)))]
async fn list_dataset_tasks(
    service: State,
    caller: Caller,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Task>>> {
    let skip = paging.cursor()?.unwrap_or(0);
    Ok(Json(service.dataset_tasks(caller.project, &name, skip, paging.limit()).await?))
}

/// Delete a dataset
///
/// Comparisons and batches keep their own copy of its tasks.
#[utoipa::path(delete, path = "/datasets/{name}", tag = "Datasets", params(("name" = String, Path)),
    responses((status = 204, description = "It is gone.")))]
async fn delete_dataset(service: State, caller: Caller, Path(name): Path<String>) -> Reply<StatusCode> {
    service.delete_dataset(caller.project, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
