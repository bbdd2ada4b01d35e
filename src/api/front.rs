//! What every request passes through. It is one layer, since each costs allocations on every request.

use std::panic::AssertUnwindSafe;

use axum::Json;
use axum::extract::Request;
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use serde_json::json;

use super::{Problem, State, guard};

pub async fn handle(service: State, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let is_openai = head.uri.path().starts_with("/v1/");
    let answer = async {
        guard::admit(&service, &mut head).await?;
        Ok(next.run(Request::from_parts(head, body)).await)
    };
    match AssertUnwindSafe(answer).catch_unwind().await.unwrap_or_else(|_| Err(Problem::internal())) {
        Ok(response) => response,
        Err(problem) if is_openai => as_openai_error(problem),
        Err(problem) => problem.into_response(),
    }
}

fn as_openai_error(problem: Problem) -> Response {
    let kind = if problem.status >= 500 { "server_error" } else { "invalid_request_error" };
    let error = json!({"message": problem.detail, "type": kind, "param": null, "code": problem.code});
    let (mut head, _) = problem.into_response().into_parts();
    head.headers.remove(header::CONTENT_TYPE);
    (head, Json(json!({"error": error}))).into_response()
}
