//! What every request passes through. It is one layer, since each costs allocations on every request.

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tracing::Instrument;

use super::{Problem, State, extract, guard, openai};
use crate::service::Service;
use crate::telemetry::{metrics, origin};

pub async fn handle(service: State, request: Request, next: Next) -> Response {
    let (method, route) = (request.method().clone(), request.extensions().get::<MatchedPath>().cloned());
    let is_openai = request.uri().path().starts_with("/v1/");
    let (origin, started) = (origin::of_request(request.headers()), Instant::now());
    let span = tracing::info_span!("request", request_id = origin.request_id);
    let request_id = HeaderValue::from_str(&origin.request_id);

    let answer = AssertUnwindSafe(answer(&service, request, next)).catch_unwind();
    let answer = origin::CURRENT.scope(origin, answer).instrument(span.clone()).await;
    let mut response = answer.unwrap_or_else(|_| Problem::internal().into_response());

    span.in_scope(|| report(&method, route.as_ref().map_or("none", MatchedPath::as_str), &response, started));
    if let Ok(id) = request_id {
        response.headers_mut().insert(origin::REQUEST_ID, id);
    }
    if is_openai { openai::reshape_error(response) } else { response }
}

async fn answer(service: &Service, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let admitted = guard::admit(service, &mut head).await;
    let request = Request::from_parts(head, body);
    match admitted {
        Ok(()) => next.run(request).await,
        Err(refusal) => {
            extract::discard(request);
            refusal.into_response()
        }
    }
}

/// A path, a query or an error's detail may hold a caller's text, so only the route and the code are logged.
fn report(method: &Method, route: &str, response: &Response, started: Instant) {
    let code = response.extensions().get::<Problem>().map(|problem| problem.code.as_str());
    metrics::count_request(route, response.status(), code);
    let (status, duration_ms) = (response.status().as_u16(), || started.elapsed().as_millis() as u64);
    match status {
        // These come in floods, and the metrics count them.
        ..400 | 429 | 503 => {
            tracing::debug!(%method, route, status, code, duration_ms = duration_ms(), "request answered");
        }
        _ => tracing::info!(%method, route, status, code, duration_ms = duration_ms(), "request refused"),
    }
}
