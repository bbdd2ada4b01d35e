use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;
use uuid::Uuid;

use super::extract::{Path, Query};
use super::{Problem, Reply, Routes, State};
use crate::service::{Caller, Cursor, Event, Events};

const HEARTBEAT: Duration = Duration::from_secs(15);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(stream_events))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct EventQuery {
    /// As `Last-Event-ID`, for clients that cannot set headers. The header wins.
    after: Option<String>,
}

/// Follow a run
///
/// Server-sent events named `status`, `step`, `delta` (for a run with `stream`) and, last, `end`
/// with the run. The stream stays open while the run waits. Closing it does not cancel the run.
#[utoipa::path(get, path = "/runs/{id}/events", tag = "Runs",
    params(("id" = Uuid, Path), EventQuery, ("Last-Event-ID" = Option<String>, Header, nullable = false,
        description = "Go on after this event, on any replica.")),
    responses(
        (status = 200, description = "The run's events.", content_type = "text/event-stream"),
        (status = 204, description = "The run has ended, and there is no later event.")))]
async fn stream_events(
    service: State,
    caller: Caller,
    Path(id): Path<Uuid>,
    Query(query): Query<EventQuery>,
    headers: HeaderMap,
) -> Reply<Response> {
    let header = headers.get("last-event-id").map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
    let last_id = header.or(query.after).filter(|id| !id.is_empty());
    let cursor: Option<Cursor> = last_id.map(|id| id.parse()).transpose()?;
    let events = service.events(caller.project, id, cursor.unwrap_or_default()).await?;
    // The one reply after which a browser's EventSource stops reconnecting.
    if events.is_exhausted() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let stream = Sse::new(futures_util::stream::unfold(Some(events), next_event));
    // nginx would otherwise hold events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], stream.keep_alive(KeepAlive::new().interval(HEARTBEAT)))
        .into_response())
}

async fn next_event(events: Option<Events>) -> Option<(Result<sse::Event, axum::Error>, Option<Events>)> {
    let (mut events, event) = (events?, sse::Event::default());
    Some(match events.next().await.transpose()? {
        Ok(Event { id, data }) => (event.id(id).event(data.name()).json_data(data), Some(events)),
        Err(error) => (event.event("error").json_data(Problem::from(error)), None),
    })
}
