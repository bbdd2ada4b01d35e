//! What every page passes through: who may see it, who may post to it, and what it may load.

use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};

use super::page::Visit;
use super::{Page, Reply, State, session};
use crate::api::{Problem, session_token};
use crate::domain::Invalid;
use crate::service::{Caller, Service};

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                              connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn admit(service: State, request: Request, next: Next) -> Response {
    let (mut request, body) = request.into_parts();
    let path_and_query = request.uri.path_and_query().map_or("", |it| it.as_str()).to_owned();
    let viewer = identify(&service, &request).await;
    let is_admitted = matches!(viewer, Ok(Some(_)));
    let can_sign_out = !service.is_keyless() && session_token(&request.headers).is_some();

    let response = match viewer {
        Err(page) => page.into_response(),
        Ok(None) if !session::is_open_to_all(request.uri.path()) => session::ask_to_sign_in(&request),
        // Postgres takes no NUL in text, and no name has one.
        Ok(_) if path_and_query.contains("%00") => {
            Page::from(Invalid::field("", "The address holds a NUL character.")).into_response()
        }
        Ok(viewer) => {
            if let Some(viewer) = viewer {
                request.extensions.insert(viewer);
            }
            next.run(Request::from_parts(request, body)).await
        }
    };
    frame(response, &Visit { path_and_query: &path_and_query, is_admitted, can_sign_out }).await
}

async fn identify(service: &Service, request: &http::request::Parts) -> Reply<Option<Caller>> {
    if !request.method.is_safe() && !is_from_own_page(&request.headers) {
        let detail = "The form did not come from this dashboard. A proxy in front of it must pass `Host` on.";
        return Err(Page::error(StatusCode::FORBIDDEN, detail));
    }
    if !service.store.is_reachable() {
        return Err(Problem::unavailable().into());
    }
    Ok(service.authenticate_session(session_token(&request.headers)).await?)
}

/// The defence against CSRF. Browsers set both headers themselves, and no page can change them;
/// `Sec-Fetch-Site` is left out over plain HTTP.
fn is_from_own_page(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    if let Some(site) = text("sec-fetch-site") {
        return site == "same-origin";
    }
    let origin = text("origin").and_then(|origin| origin.split_once("://"));
    origin.zip(text("host")).is_some_and(|((_, origin), host)| origin.eq_ignore_ascii_case(host))
}

async fn frame(response: Response, visit: &Visit<'_>) -> Response {
    let (mut head, body) = response.into_parts();
    let page = match head.extensions.remove::<Page>() {
        Some(page) => page,
        // An extractor's refusal, in plain text.
        None if head.status.is_client_error() => {
            let cause = to_bytes(body, 4096).await.unwrap_or_default();
            Page::error(
                head.status,
                &format!("The request cannot be read. {}", String::from_utf8_lossy(&cause)),
            )
        }
        None => return Response::from_parts(head, body),
    };
    head.headers.remove(header::CONTENT_TYPE);
    head.headers.remove(header::CONTENT_LENGTH);
    (head, Html(page.framed(visit).into_string())).into_response()
}

pub async fn confine(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
