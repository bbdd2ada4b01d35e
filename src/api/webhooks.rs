use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Paging, Path, Query};
use super::{Reply, Routes, State};
use crate::domain::{Delivery, DeliveryStatus, Page};
use crate::service::Caller;
use crate::store::DeliveryFilter;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_deliveries))
        .routes(routes!(redeliver))
        .routes(routes!(get_signing_secret))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct DeliveryQuery {
    #[param(inline)]
    status: Option<DeliveryStatus>,
    /// The id of a run, comparison or batch.
    subject_id: Option<Uuid>,
}

/// List webhook deliveries
///
/// Newest first, each with its attempts. Needs an admin key.
#[utoipa::path(get, path = "/webhook-deliveries", tag = "Webhooks", params(DeliveryQuery, Paging),
    responses((status = 200, description = "One page.", body = Page<Delivery>)))]
async fn list_deliveries(
    service: State,
    caller: Caller,
    Query(query): Query<DeliveryQuery>,
    Query(paging): Query<Paging>,
) -> Reply<Json<Page<Delivery>>> {
    let filter = DeliveryFilter { status: query.status, subject: query.subject_id, before: paging.cursor()? };
    Ok(Json(service.list_deliveries(caller, filter, paging.limit()).await?))
}

/// Send a webhook again
///
/// With the same id and body, and a new day of retries. Needs an admin key.
#[utoipa::path(post, path = "/webhook-deliveries/{id}/redeliver", tag = "Webhooks", params(("id" = Uuid, Path)),
    responses((status = 202, description = "It is due now.", body = Delivery)))]
async fn redeliver(
    service: State,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Reply<(StatusCode, Json<Delivery>)> {
    Ok((StatusCode::ACCEPTED, Json(service.redeliver(caller, id).await?)))
}

#[derive(Serialize, ToSchema)]
struct SigningSecret {
    /// `whsec_…`, as any Standard Webhooks library takes it.
    secret: String,
}

/// Get the signing secret
///
/// It signs the project's webhooks and tool calls. Needs an admin key.
#[utoipa::path(get, path = "/signing-secret", tag = "Webhooks",
    responses((status = 200, description = "The project's secret.", body = SigningSecret)))]
async fn get_signing_secret(service: State, caller: Caller) -> Reply<impl IntoResponse> {
    let secret = service.signing_secret(caller.require_admin()?).await?.expose().to_owned();
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(SigningSecret { secret })))
}
