use axum::Json;
use utoipa_axum::routes;

use super::{Reply, Routes, State};
use crate::domain::Page;
use crate::engine::LoopInfo;
use crate::service::Caller;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_loops))
}

/// List the loops
#[utoipa::path(get, path = "/loops", tag = "Loops",
    responses((status = 200, description = "Every loop that a run can name.", body = Page<LoopInfo>)))]
async fn list_loops(service: State, caller: Caller) -> Reply<Json<Page<LoopInfo>>> {
    Ok(Json(service.list_loops(caller.project).await?))
}
