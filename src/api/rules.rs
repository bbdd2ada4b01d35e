use axum::response::Response;
use utoipa_axum::routes;

use super::extract::{Body, IdempotencyKey, Wait, WaitQuery};
use super::runs::accepted;
use super::{Reply, Routes, State};
use crate::domain::Run;
use crate::service::{Caller, DeriveRequest};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(derive_rules))
}

/// Derive rules from examples
///
/// Starts a run whose `data` has `rules` about the examples' form, and `checks` that every example passes,
/// ready for `self-refine`.
#[utoipa::path(post, path = "/rules/derive", tag = "Loops", request_body = DeriveRequest,
    params(WaitQuery, ("Idempotency-Key" = Option<String>, Header, nullable = false)),
    responses(
        (status = 202, description = "The run is under way.", body = Run),
        (status = 200, description = "The run has ended.", body = Run)))]
async fn derive_rules(
    service: State,
    caller: Caller,
    Wait(patience): Wait,
    IdempotencyKey(key): IdempotencyKey,
    Body(request): Body<DeriveRequest>,
) -> Reply<Response> {
    let run = service.derive_rules(caller.project, request, key.as_deref()).await?;
    Ok(accepted(&service.wait(caller.project, run.id, patience).await.unwrap_or(run)))
}
