//! What every request passes through. It is one layer, since each costs allocations on every request.

use std::panic::AssertUnwindSafe;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;

use super::{Problem, State, guard, openai};

pub async fn handle(service: State, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let is_openai = head.uri.path().starts_with("/v1/");
    let answer = async {
        guard::admit(&service, &mut head).await?;
        Ok(next.run(Request::from_parts(head, body)).await)
    };
    let answer = AssertUnwindSafe(answer).catch_unwind().await.unwrap_or_else(|_| Err(Problem::internal()));
    let response = answer.unwrap_or_else(Problem::into_response);
    if is_openai { openai::reshape_error(response) } else { response }
}
