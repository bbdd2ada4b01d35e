use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::agents::Version;
use super::extract::{Body, Path, Query};
use super::{Reply, Routes, State};
use crate::domain::{Page, StoredScript};
use crate::engine::LoopInfo;
use crate::service::Caller;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_loops)).routes(routes!(put_script, get_script, delete_script))
}

/// List the loops
#[utoipa::path(get, path = "/loops", tag = "Loops",
    responses((status = 200, description = "Every loop that a run can name.", body = Page<LoopInfo>)))]
async fn list_loops(service: State, caller: Caller) -> Reply<Json<Page<LoopInfo>>> {
    Ok(Json(service.list_loops(caller.project).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ScriptRequest {
    /// A JavaScript module whose default export is the loop.
    script: String,
}

/// Store a scripted loop
///
/// Each change is a new version, and runs keep theirs. A syntax error is refused with its line. Needs an
/// admin key.
#[utoipa::path(put, path = "/loops/{name}", tag = "Loops", params(("name" = String, Path)),
    request_body = ScriptRequest,
    responses(
        (status = 201, description = "The loop is new.", body = StoredScript),
        (status = 200, description = "Its latest version.", body = StoredScript)))]
async fn put_script(
    service: State,
    caller: Caller,
    Path(name): Path<String>,
    Body(ScriptRequest { script }): Body<ScriptRequest>,
) -> Reply<(StatusCode, Json<StoredScript>)> {
    let (script, is_new) = service.put_script(caller, &name, script).await?;
    Ok((if is_new && script.version == 1 { StatusCode::CREATED } else { StatusCode::OK }, Json(script)))
}

/// Get a scripted loop
#[utoipa::path(get, path = "/loops/{name}", tag = "Loops", params(("name" = String, Path), Version),
    responses((status = 200, description = "The script.", body = StoredScript)))]
async fn get_script(
    service: State,
    caller: Caller,
    Path(name): Path<String>,
    Query(wanted): Query<Version>,
) -> Reply<Json<StoredScript>> {
    Ok(Json(service.script(caller.project, &name, wanted.version).await?))
}

/// Delete a scripted loop
///
/// Removes every version; runs under way go on. Needs an admin key.
#[utoipa::path(delete, path = "/loops/{name}", tag = "Loops", params(("name" = String, Path)),
    responses((status = 204, description = "It is gone.")))]
async fn delete_script(service: State, caller: Caller, Path(name): Path<String>) -> Reply<StatusCode> {
    service.delete_script(caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
