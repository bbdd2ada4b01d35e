use axum::Json;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Problem, Reply, Routes, State};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(alive)).routes(routes!(ready))
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

const HEALTHY: Health = Health { status: "ok", version: env!("CARGO_PKG_VERSION") };

/// Whether the process is up
#[utoipa::path(get, path = "/healthz", tag = "Operations", security(()),
    responses((status = 200, description = "It is.", body = Health)))]
async fn alive() -> Json<Health> {
    Json(HEALTHY)
}

/// Whether the process can take work
#[utoipa::path(get, path = "/readyz", tag = "Operations", security(()),
    responses((status = 200, description = "It can.", body = Health)))]
async fn ready(service: State) -> Reply<Json<Health>> {
    if service.stopping.is_cancelled() {
        return Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "stopping",
            "The service is shutting down.",
        ));
    }
    if service.store.is_reachable() { Ok(Json(HEALTHY)) } else { Err(Problem::unavailable()) }
}
