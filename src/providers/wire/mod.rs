//! The four protocols. Each has a folder, with one file for requests and one for replies.

mod anthropic {
    pub mod reply;
    pub mod request;
}
mod chat {
    mod content;
    pub mod reply;
    pub mod request;
}
mod gemini {
    pub mod reply;
    pub mod request;
}
mod responses {
    pub mod reply;
    pub mod request;
}
mod incoming;
mod outgoing;
mod parameters;

use bytes::Bytes;
use futures_util::Stream;
use http::HeaderMap;
use url::Url;

use super::Failure;
use crate::config::providers::Protocol;
pub(super) use anthropic::request::DEFAULT_MAX_TOKENS as ANTHROPIC_MAX_TOKENS;
pub use incoming::{Decoded, OnDelta};
pub(super) use outgoing::{Format, Outgoing};

/// Keeps the base's query, such as Azure's `api-version`.
pub(super) fn url(protocol: Protocol, base: &Url, model: &str, stream: bool) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty();
        match protocol {
            Protocol::Chat => path.extend(["chat", "completions"]),
            Protocol::Responses => path.push("responses"),
            Protocol::Anthropic => path.extend(["v1", "messages"]),
            Protocol::Gemini => {
                let method = if stream { "streamGenerateContent" } else { "generateContent" };
                path.extend([
                    "v1beta",
                    "models",
                    &format!("{}:{method}", model.trim_start_matches("models/")),
                ])
            }
        };
    }
    if protocol == Protocol::Gemini && stream {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    url
}

pub(super) fn encode(protocol: Protocol, call: &Outgoing<'_>) -> Vec<u8> {
    match protocol {
        Protocol::Chat => call.encode(&chat::request::body(call)),
        Protocol::Responses => call.encode(&responses::request::body(call)),
        Protocol::Anthropic => call.encode(&anthropic::request::body(call)),
        Protocol::Gemini => call.encode(&gemini::request::body(call)),
    }
}

/// Reads a provider's reply, streamed or not as its `Content-Type` says, in bounded memory.
pub async fn decode(
    protocol: Protocol,
    status: u16,
    headers: &HeaderMap,
    body: impl Stream<Item = Result<Bytes, Failure>>,
    on_delta: OnDelta<'_>,
) -> Decoded {
    let decoder: Box<dyn incoming::Decoder> = match protocol {
        Protocol::Chat => Box::<chat::reply::Reply>::default(),
        Protocol::Responses => Box::<responses::reply::Reply>::default(),
        Protocol::Anthropic => Box::<anthropic::reply::Reply>::default(),
        Protocol::Gemini => Box::<gemini::reply::Reply>::default(),
    };
    incoming::read(decoder, status, headers, body, on_delta).await
}
