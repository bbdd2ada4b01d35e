//! A form that starts a run or a comparison, and shows the same request as code.

mod draft;
mod form;
mod preview;
mod snippet;
mod upload;

use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use maud::html;
use uuid::Uuid;

use super::page::explain;
use super::parts::{self, Tone};
use super::{Page, Reply, Routes, State, Viewer, jobs};
use crate::api::{Problem, RawBody};
use crate::domain::{ProjectId, json};
use crate::service::{self, Submitted};
use draft::Draft;

pub fn routes() -> Routes {
    Routes::new().route("/ui/playground", get(show).post(submit))
}

async fn show(
    service: State,
    viewer: Viewer,
    headers: HeaderMap,
    Query(fields): Query<Vec<(String, String)>>,
) -> Reply {
    let mut draft = Draft(fields);
    if draft.loops().is_empty() {
        draft.set("loop", &service.config.default_loop);
    }
    page(&service, viewer.project, &headers, &draft, None).await
}

async fn submit(
    service: State,
    viewer: Viewer,
    headers: HeaderMap,
    body: Result<RawBody, Problem>,
) -> Reply<Response> {
    let (mut draft, file) = upload::read_form(&headers, body?).await?;
    let outcome = match file {
        // Never run a file unseen: the page first shows what was read, and what it may cost.
        Some(file) => file.store(&service, viewer.project, &mut draft).await.map(|()| None),
        None if draft.get("intent") == "run" => start(&service, viewer.project, &draft).await,
        None => Ok(None),
    };
    match outcome {
        Ok(Some(url)) => Ok(Redirect::to(&url).into_response()),
        other => Ok(page(&service, viewer.project, &headers, &draft, other.err()).await?.into_response()),
    }
}

/// The page of what was started, or `None` for a dry run.
async fn start(service: &State, project: ProjectId, draft: &Draft) -> service::Result<Option<String>> {
    let request = draft.request()?;
    // A double click must not pay twice.
    let key = format!(
        "playground-{}",
        upload::digest(&[draft.get("nonce").as_bytes(), request.to_string().as_bytes()])
    );
    let key = Some(key.as_str()).filter(|_| !draft.get("nonce").is_empty());
    if !draft.is_comparison() {
        let run = service.submit(project, json::decode(request)?, key).await?;
        return Ok(Some(format!("/ui/runs/{}", run.id)));
    }
    Ok(match service.compare(project, json::decode(request)?, key).await? {
        Submitted::Started(job) => Some(jobs::url(job.about.kind, job.id)),
        Submitted::Estimated(_) => None,
    })
}

async fn page(
    service: &State,
    project: ProjectId,
    headers: &HeaderMap,
    draft: &Draft,
    refusal: Option<service::Error>,
) -> Reply {
    let choices = form::Choices::of(service, project).await?;
    let refusal = refusal.map(explain);
    let content = html! {
        (parts::heading("Playground", html! { "One loop makes a run. Several loops or models make a comparison." }, html! {}))
        @if let Some((_, detail)) = &refusal {
            (parts::notice(Tone::Bad, "Nothing was started", html! { p { (parts::sentence(detail)) } }))
        } @else if choices.default_model.is_none() {
            (parts::notice(Tone::Warn, "No model is set up", html! { p { (parts::sentence(
                "Start the service with `OPENAI_API_KEY`, `ANTHROPIC_API_KEY` or `GEMINI_API_KEY`, or with \
                 `OPENAI_BASE_URL` and `AGENT_LOOPS_MODEL` for a local model."
            )) } }))
        }
        form #playground .columns.even method="post" action="/ui/playground" enctype="multipart/form-data" {
            input type="hidden" name="nonce" value=(Uuid::now_v7());
            (form::render(draft, &choices))
            (preview::render(service, project, headers, draft).await)
        }
    };
    Ok(Page::new("Playground", content).status(refusal.map_or(StatusCode::OK, |(status, _)| status)))
}
