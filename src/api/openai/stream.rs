//! A completion as server-sent chunks.

use std::convert::Infallible;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::error;
use super::exchange::Exchange;
use super::reply::{Framing, Turn};
use crate::api::{Problem, Reply};
use crate::service::{EventData, Events, Text};

enum News {
    Written(Text),
    Rested(Reply<Turn>),
}

pub async fn respond(mut exchange: Exchange, with_usage: bool) -> Reply<impl IntoResponse> {
    let opening = exchange.framing.chunk(json!({"role": "assistant", "content": ""}), None);
    let mut writer =
        Writer { framing: exchange.framing.clone(), call: None, sent: String::new(), restarted: false };

    let written = stream::unfold(exchange.events().await?, |mut events| async move {
        Some((News::Written(next_text(&mut events).await?), events))
    });
    let rested = stream::once(async move { News::Rested(exchange.finish().await) });
    let chunks = written.chain(rested).flat_map(move |news| {
        stream::iter(match news {
            News::Written(text) => writer.write(&text).into_iter().collect(),
            News::Rested(Ok(turn)) => writer.close(&turn, with_usage),
            News::Rested(Err(problem)) => vec![error::translate(problem).1],
        })
    });

    let data = stream::iter([opening]).chain(chunks).map(|chunk| chunk.to_string());
    let data = data.chain(stream::iter(["[DONE]".to_owned()]));
    let events = data.map(|data| Ok::<_, Infallible>(Event::default().data(data)));
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}

/// None once the run is at rest. An error is left for [`Exchange::finish`] to meet and report.
async fn next_text(events: &mut Events) -> Option<Text> {
    loop {
        match events.next().await.ok()??.data {
            EventData::Delta(text) => return Some(text),
            EventData::Status { pending, .. } if !pending.is_empty() => return None,
            _ => {}
        }
    }
}

/// Passes the model's text on as it comes, and at the end holds it to the run's answer.
struct Writer {
    framing: Framing,
    /// The model call whose text `sent` is.
    call: Option<String>,
    sent: String,
    /// The call started over after some of its text had gone out.
    restarted: bool,
}

impl Writer {
    fn write(&mut self, delta: &Text) -> Option<Value> {
        self.restarted |= delta.restart && self.call.as_ref() == Some(&delta.call);
        if self.restarted || delta.text.is_empty() {
            return None;
        }
        // What the model said before a tool call stays, as a paragraph of its own.
        let mut gap = "";
        if self.call.as_ref() != Some(&delta.call) {
            gap = if self.sent.is_empty() { "" } else { "\n\n" };
            (self.call, self.sent) = (Some(delta.call.clone()), String::new());
        }
        self.sent += &delta.text;
        Some(self.text(&format!("{gap}{}", delta.text)))
    }

    fn close(&self, turn: &Turn, with_usage: bool) -> Vec<Value> {
        let rest = match turn.answer().filter(|answer| answer.trim() != self.sent.trim()) {
            None => None,
            Some(answer) => match answer.strip_prefix(self.sent.trim_start()) {
                Some(rest) => Some(self.text(rest)),
                None => return vec![error::translate(self.interrupted()).1],
            },
        };
        rest.into_iter().chain(turn.closing_chunks(with_usage)).collect()
    }

    fn text(&self, text: &str) -> Value {
        self.framing.chunk(json!({"content": text}), None)
    }

    /// Chunks cannot be taken back, so a wrong start must end as an error.
    fn interrupted(&self) -> Problem {
        let detail = format!(
            "The model's reply broke off and was written anew. Discard this text; the answer is at GET /runs/{}.",
            self.framing.run_id
        );
        Problem::new(StatusCode::BAD_GATEWAY, "stream_interrupted", detail)
    }
}
