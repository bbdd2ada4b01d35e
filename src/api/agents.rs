use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::extract::{Body, Paging, Path, Query};
use super::{Reply, Routes, State};
use crate::domain::{Agent, Page, StoredAgent};
use crate::service::Caller;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_agents)).routes(routes!(put_agent, get_agent, delete_agent))
}

/// Store an agent
///
/// Each change is a new version. Runs keep the version that they started with. Needs an admin key.
#[utoipa::path(put, path = "/agents/{name}", tag = "Agents", params(("name" = String, Path)),
    request_body = Agent,
    responses(
        (status = 201, description = "The agent is new.", body = StoredAgent),
        (status = 200, description = "Its latest version.", body = StoredAgent)))]
async fn put_agent(
    service: State,
    caller: Caller,
    Path(name): Path<String>,
    Body(agent): Body<Agent>,
) -> Reply<(StatusCode, Json<StoredAgent>)> {
    let (stored, is_new) = service.put_agent(caller, &name, agent).await?;
    Ok((if is_new && stored.version == 1 { StatusCode::CREATED } else { StatusCode::OK }, Json(stored)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Version {
    /// Default: the latest.
    pub version: Option<i32>,
}

/// Get a stored agent
#[utoipa::path(get, path = "/agents/{name}", tag = "Agents", params(("name" = String, Path), Version),
    responses((status = 200, description = "The agent, without header values.", body = StoredAgent)))]
async fn get_agent(
    service: State,
    caller: Caller,
    Path(name): Path<String>,
    Query(Version { version }): Query<Version>,
) -> Reply<Json<StoredAgent>> {
    Ok(Json(service.agent(caller.project, &name, version).await?))
}

/// List stored agents
#[utoipa::path(get, path = "/agents", tag = "Agents", params(Paging),
    responses((status = 200, description = "The latest version of each, by name.", body = Page<StoredAgent>)))]
async fn list_agents(
    service: State,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<StoredAgent>>> {
    let after: String = paging.cursor()?.unwrap_or_default();
    Ok(Json(service.list_agents(caller.project, &after, paging.limit()).await?))
}

/// Delete a stored agent
///
/// Removes every version. Needs an admin key.
#[utoipa::path(delete, path = "/agents/{name}", tag = "Agents", params(("name" = String, Path)),
    responses((status = 204, description = "It is gone.")))]
async fn delete_agent(service: State, caller: Caller, Path(name): Path<String>) -> Reply<StatusCode> {
    service.delete_agent(caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
