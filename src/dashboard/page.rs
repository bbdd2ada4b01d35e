//! What a handler answers with, and the frame that goes around it.

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::assets::{ICON, SCRIPT, STYLE};
use super::parts;
use crate::api::Problem;
use crate::domain::Invalid;
use crate::{service, store};

const SECTIONS: [(&str, &str); 6] = [
    ("Runs", "/ui/runs"),
    ("Comparisons", "/ui/comparisons"),
    ("Playground", "/ui/playground"),
    ("Agents", "/ui/agents"),
    ("Loops", "/ui/loops"),
    ("Webhooks", "/ui/webhooks"),
];

/// The content of a page. It travels as a response's extension until [`Page::framed`].
#[derive(Clone)]
pub struct Page {
    title: String,
    content: Markup,
    status: StatusCode,
    is_live: bool,
}

/// What the frame needs to know about a request.
pub struct Visit<'a> {
    pub path_and_query: &'a str,
    pub is_admitted: bool,
    pub can_sign_out: bool,
}

impl Page {
    pub fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { title: title.into(), content, status: StatusCode::OK, is_live: false }
    }

    /// A live page fetches itself again until it no longer says that it is live.
    pub fn live(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }

    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn error(status: StatusCode, detail: &str) -> Self {
        let (title, advice) = match status {
            StatusCode::NOT_FOUND => ("Not found", "It may have been erased, or belong to another project."),
            StatusCode::CONFLICT => ("Nothing was changed", "Go back to see how things stand now."),
            StatusCode::FORBIDDEN => ("Not allowed", "Nothing was changed."),
            StatusCode::TOO_MANY_REQUESTS => ("A limit has been reached", "Nothing was changed."),
            _ if status.is_server_error() => ("Something went wrong", "Reload the page in a moment."),
            _ => ("That cannot be done", "Go back, put it right and try again."),
        };
        let content = html! {
            section.card.empty.stack role="alert" {
                h1 { (title) }
                p { (parts::sentence(detail)) " " (advice) }
                a.button href="/ui/runs" { "Go to the runs" }
            }
        };
        Self::new(title, content).status(status)
    }

    pub fn framed(self, visit: &Visit) -> Markup {
        let place = visit.path_and_query.replacen("/ui/batches", "/ui/comparisons", 1);
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · agent-loops" }
                    link rel="icon" href=(ICON.url);
                    link rel="stylesheet" href=(STYLE.url);
                    script type="module" src=(SCRIPT.url) {}
                }
                body {
                    a.unseen href="#content" { "Skip to the content" }
                    header.bar { div {
                        a.brand href="/ui/runs" { img src=(ICON.url) alt="" width="22" height="22"; "agent-loops" }
                        @if visit.is_admitted {
                            nav aria-label="Sections" {
                                @for (name, path) in SECTIONS {
                                    a href=(path) aria-current=[place.starts_with(path).then_some("page")] { (name) }
                                }
                            }
                            div.row {
                                a.quiet href="/docs" { "API reference" }
                                @if visit.can_sign_out {
                                    form method="post" action="/ui/sign-out" { button.small { "Sign out" } }
                                }
                            }
                        }
                    } }
                    main #content .stack.narrow[!visit.is_admitted]
                        data-live=[self.is_live.then_some(visit.path_and_query)] { (self.content) }
                    p #offline .notice.warn role="status" hidden { "The service does not answer. Trying again…" }
                }
            }
        }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}

/// The status and the message with which a refusal is shown: the API's own.
pub fn explain(refusal: impl Into<Problem>) -> (StatusCode, String) {
    let Problem { status, detail, .. } = refusal.into();
    match StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR) {
        status @ StatusCode::SERVICE_UNAVAILABLE => (status, "The database cannot be reached.".into()),
        status => (status, detail),
    }
}

impl From<Problem> for Page {
    fn from(problem: Problem) -> Self {
        let (status, detail) = explain(problem);
        Self::error(status, &detail)
    }
}

impl From<service::Error> for Page {
    fn from(error: service::Error) -> Self {
        Problem::from(error).into()
    }
}

impl From<store::Error> for Page {
    fn from(error: store::Error) -> Self {
        service::Error::from(error).into()
    }
}

impl From<Invalid> for Page {
    fn from(invalid: Invalid) -> Self {
        service::Error::from(invalid).into()
    }
}
