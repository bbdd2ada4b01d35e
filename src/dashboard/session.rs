//! Signing in with an API key. The browser keeps a session's token, and never the key.

use axum::Form;
use axum::extract::{DefaultBodyLimit, Query};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use maud::html;
use serde::Deserialize;

use super::parts::{self, Tone};
use super::{HOME, Page, Reply, Routes, State, Viewer};
use crate::api::{SESSION_COOKIE, session_token};
use crate::service::SESSION_LIFETIME;

/// Anyone may post here, so a form gets little room.
const MOST_BYTES: usize = 16 << 10;
const SIGN_IN: &str = "/ui/sign-in";
const SIGN_OUT: &str = "/ui/sign-out";

pub fn routes() -> Routes {
    let routes = Routes::new().route(SIGN_IN, get(show).post(sign_in)).route(SIGN_OUT, post(sign_out));
    routes.layer(DefaultBodyLimit::max(MOST_BYTES))
}

pub fn is_open_to_all(path: &str) -> bool {
    path == SIGN_IN || path == SIGN_OUT
}

pub fn ask_to_sign_in(request: &Parts) -> Response {
    let wanted = request.uri.path_and_query().filter(|_| request.method.is_safe());
    Redirect::to(&parts::url(SIGN_IN, &[("next", wanted.map_or("", |it| it.as_str()))])).into_response()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignIn {
    key: String,
    next: String,
}

impl SignIn {
    /// Always one of the dashboard's own pages.
    fn destination(&self) -> &str {
        let is_ours = self.next.starts_with("/ui/") && self.next.bytes().all(|byte| byte.is_ascii_graphic());
        if is_ours { &self.next } else { HOME }
    }

    fn page(&self, refusal: Option<&str>) -> Page {
        let hint = "The value of `AGENT_LOOPS_API_KEY`, or a key from `agent-loops keys create`.";
        let content = html! {
            form.card.stack method="post" action=(SIGN_IN) {
                div { h1 { "Sign in" } p.quiet { "You will see the project that your key belongs to." } }
                @if let Some(refusal) = refusal { (parts::notice(Tone::Bad, "Not signed in", html! { p { (refusal) } })) }
                input type="hidden" name="next" value=(self.destination());
                (parts::field("key", "API key", hint, html! {
                    input #key name="key" type="password" autocomplete="current-password" required autofocus;
                }))
                button.primary { "Sign in" }
            }
        };
        Page::new("Sign in", content)
    }
}

async fn show(viewer: Option<Viewer>, Query(form): Query<SignIn>) -> Response {
    match viewer {
        Some(_) => Redirect::to(form.destination()).into_response(),
        None => form.page(None).into_response(),
    }
}

async fn sign_in(service: State, headers: HeaderMap, Form(form): Form<SignIn>) -> Reply<Response> {
    let Some(token) = service.open_session(form.key.trim()).await? else {
        let refusal = "That key is unknown or has been revoked. Check that you pasted all of it.";
        return Err(form.page(Some(refusal)).status(StatusCode::FORBIDDEN));
    };
    Ok(with_cookie(&headers, &token, SESSION_LIFETIME.as_secs(), form.destination()))
}

async fn sign_out(service: State, headers: HeaderMap) -> Reply<Response> {
    if let Some(token) = session_token(&headers) {
        service.close_session(token).await?;
    }
    Ok(with_cookie(&headers, "", 0, SIGN_IN))
}

fn with_cookie(request: &HeaderMap, token: &str, seconds: u64, destination: &str) -> Response {
    // TLS ends at a proxy, so only the browser knows whether it is in use.
    let is_https = request.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if is_https { "; Secure" } else { "" };
    let cookie =
        format!("{SESSION_COOKIE}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    ([(header::SET_COOKIE, cookie)], Redirect::to(destination)).into_response()
}
