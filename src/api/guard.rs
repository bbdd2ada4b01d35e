//! Decides who a request acts for, before any handler sees it.

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use secrecy::ExposeSecret;
use subtle::ConstantTimeEq;

use super::{Problem, Reply, State};
use crate::service::Caller;

pub async fn admit(service: State, mut request: Request, next: Next) -> Reply<Response> {
    if matches!(request.uri().path(), "/healthz" | "/readyz") {
        return Ok(next.run(request).await);
    }
    if let Some(key) = &service.config.api_key {
        let header = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let (scheme, given) = header.and_then(|value| value.split_once(' ')).ok_or_else(unauthorized)?;
        let is_known = bool::from(given.trim().as_bytes().ct_eq(key.expose_secret().as_bytes()));
        if !(scheme.eq_ignore_ascii_case("bearer") && is_known) {
            return Err(unauthorized());
        }
    }
    if !service.store.is_reachable() {
        return Err(Problem::unavailable());
    }
    request.extensions_mut().insert(Caller::OWNER);
    Ok(next.run(request).await)
}

pub fn unauthorized() -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        "unauthorized",
        "Send a valid API key as `Authorization: Bearer KEY`.",
    )
}
