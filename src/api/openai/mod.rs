//! The OpenAI-compatible front: a chat completion is a run, and a model's name chooses the loop.

mod call_id;
mod error;
mod exchange;
mod messages;
mod reply;
mod request;
mod stream;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::extract::{Body, IdempotencyKey, Path};
use super::{Reply, Routes, State};
use crate::domain::{Invalid, ProjectId};
use crate::service::{Caller, Service};
pub use error::reshape_error;
use exchange::Exchange;
use request::{ChatRequest, STORED_AGENT};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_completion)).routes(routes!(list_models)).routes(routes!(get_model))
}

/// Create a chat completion
///
/// As OpenAI's route. `model` is `LOOP`, `LOOP/provider/model` or `agent/NAME`.
#[utoipa::path(post, path = "/v1/chat/completions", tag = "OpenAI-compatible", request_body = Object,
    responses(
        (status = 200, description = "The completion, or its chunks.",
            content((Object = "application/json"), ("text/event-stream"))),
        (status = "default", description = "An error, in OpenAI's shape.", body = Object)))]
async fn create_completion(
    service: State,
    caller: Caller,
    IdempotencyKey(key): IdempotencyKey,
    Body(body): Body<Value>,
) -> Reply<Response> {
    let request = ChatRequest::read(body)?;
    let (is_streamed, with_usage) = (request.stream, request.stream_options.include_usage);
    let mut exchange = Box::pin(Exchange::open(service.0, caller.project, request, key)).await?;
    let headers = exchange.headers();
    Ok(if is_streamed {
        (headers, stream::respond(exchange, with_usage).await).into_response()
    } else {
        (headers, exchange.finish().await.map(|turn| Json(turn.completion()))).into_response()
    })
}

/// List the names that `model` takes
#[utoipa::path(get, path = "/v1/models", tag = "OpenAI-compatible",
    responses(
        (status = 200, description = "Each loop and each stored agent.", body = Object),
        (status = "default", description = "An error, in OpenAI's shape.", body = Object)))]
async fn list_models(service: State, caller: Caller) -> Reply<Json<Value>> {
    let models: Vec<Value> =
        model_names(&service, caller.project).await?.iter().map(|id| model(id)).collect();
    Ok(Json(json!({"object": "list", "data": models})))
}

/// Get one of those names
#[utoipa::path(get, path = "/v1/models/{model}", tag = "OpenAI-compatible", params(("model" = String, Path)),
    responses(
        (status = 200, description = "A loop or a stored agent.", body = Object),
        (status = "default", description = "An error, in OpenAI's shape.", body = Object)))]
async fn get_model(service: State, caller: Caller, Path(id): Path<String>) -> Reply<Json<Value>> {
    let names = model_names(&service, caller.project).await?;
    if !names.contains(&id) {
        let known = names.iter().map(String::as_str);
        return Err(Invalid::unknown_name("unknown_model", "model", "model", &id, known).into());
    }
    Ok(Json(model(&id)))
}

async fn model_names(service: &Service, project: ProjectId) -> crate::service::Result<Vec<String>> {
    let loops = service.list_loops(project).await?.items.into_iter().map(|listed| listed.name);
    let agents = service.store.agents(project).names().await?;
    Ok(loops.chain(agents.iter().map(|name| format!("{STORED_AGENT}/{name}"))).collect())
}

fn model(id: &str) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "agent-loops"})
}
