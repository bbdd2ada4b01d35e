//! Decides who a request acts for, before any handler sees it.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Version, header};

use super::{Problem, Reply};
use crate::service::{Caller, Error, Service};

pub const SESSION_COOKIE: &str = "agent_loops_session";

const PROXY_HEADERS: [&str; 7] = [
    "forwarded",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-real-ip",
    "cf-connecting-ip",
];

/// Refuses the request, or lets it pass with its [`Caller`], if it has one, among its extensions.
pub async fn admit(service: &Service, request: &mut Parts) -> Reply<()> {
    let path = request.uri.path();
    if matches!(path, "/healthz" | "/readyz") {
        return Ok(());
    }
    if service.is_keyless() {
        require_local(request)?;
    }
    // The dashboard has a sign-in of its own.
    if matches!(path, "/" | "/favicon.ico") || is_under("/ui", path) {
        return Ok(());
    }
    let key = bearer(request);
    // Metrics cover every project, and matter most while the database is down.
    if path == "/metrics" {
        let may_read = key.is_some_and(|key| service.is_metrics_key(key))
            || service.authenticate(key).await?.ok_or_else(unauthorized)? == Caller::OWNER;
        return if may_read { Ok(()) } else { Err(Error::Forbidden.into()) };
    }
    if !service.store.is_reachable() {
        return Err(Problem::unavailable());
    }
    // A browser sends no key, so the dashboard's session opens the API's description too.
    let is_description = path == "/openapi.yaml" || is_under("/docs", path);
    let caller = match key {
        None if is_description => service.authenticate_session(session_token(&request.headers)).await?,
        _ => service.authenticate(key).await?,
    };
    request.extensions.insert(caller.ok_or_else(unauthorized)?);
    Ok(())
}

fn is_under(root: &str, path: &str) -> bool {
    path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn session_token(headers: &HeaderMap) -> Option<&str> {
    let lines =
        headers.get_all(header::COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(SESSION_COOKIE)?.strip_prefix('='))
}

fn bearer(request: &Parts) -> Option<&str> {
    let (scheme, key) = request.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| key.trim())
}

/// Without keys, being local is the only credential, so no web page or proxy may borrow it.
fn require_local(request: &Parts) -> Reply<()> {
    let refuse = |code, cause: &str| {
        let detail = format!(
            "This service has no API key, so it refuses {cause}. Set AGENT_LOOPS_API_KEY, or run \
             `agent-loops keys create`."
        );
        Err(Problem::new(StatusCode::FORBIDDEN, code, detail))
    };
    let headers = &request.headers;
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !is_loopback(host) {
        return refuse("foreign_host", "any `Host` but localhost or a loopback address");
    }
    let is_own = |origin: &header::HeaderValue| {
        origin.as_bytes().strip_prefix(b"http://").is_some_and(|it| it.eq_ignore_ascii_case(host.as_bytes()))
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_own) {
        return refuse("foreign_origin", "requests from other sites' pages");
    }
    if PROXY_HEADERS.iter().any(|name| headers.contains_key(*name)) {
        return refuse("forwarded_request", "requests that came through a proxy");
    }
    // A bare nginx `proxy_pass` rewrites `Host` and adds no header; only its HTTP version shows it.
    if request.version == Version::HTTP_10 {
        return refuse("forwarded_request", "HTTP/1.0, which is how some proxies forward requests");
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub fn unauthorized() -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        "unauthorized",
        "Send a valid API key as `Authorization: Bearer KEY`. `agent-loops keys create` makes one. In a \
         browser, sign in at /ui.",
    )
}
