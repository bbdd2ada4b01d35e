use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

/// An HTTP server on loopback that records what it gets: a model, a tool or a webhook endpoint.
pub struct Mock {
    /// `http://127.0.0.1:PORT`. Every path goes to the handler.
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    _server: AbortOnDropHandle<()>,
}

#[derive(Debug, Clone)]
pub struct Received {
    /// How many requests came before this one.
    pub index: usize,
    pub path: String,
    pub headers: HeaderMap,
    pub raw: Bytes,
    /// Null when the body is not JSON.
    pub body: Value,
}

impl Received {
    pub fn contains(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.raw).contains(text)
    }

    /// Whether a Chat Completions request asks for structured output, as a review does.
    pub fn wants_json(&self) -> bool {
        self.body["response_format"]["type"] == "json_schema"
    }
}

impl Mock {
    pub async fn start<F>(handler: impl Fn(Received) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        let (received, handler) = (Arc::new(Mutex::new(Vec::new())), Arc::new(handler));
        let log = received.clone();
        let handle = move |request: Request| async move {
            let (parts, body) = request.into_parts();
            let raw = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
            let body = serde_json::from_slice(&raw).unwrap_or_default();
            let request = {
                let mut log = log.lock().unwrap();
                let request = Received {
                    index: log.len(),
                    path: parts.uri.to_string(),
                    headers: parts.headers,
                    raw,
                    body,
                };
                log.push(request.clone());
                request
            };
            handler(request).await.into_response()
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = async { axum::serve(listener, axum::Router::new().fallback(handle)).await.unwrap() };
        Self { url, received, _server: AbortOnDropHandle::new(tokio::spawn(server)) }
    }

    /// A Chat Completions model that gives these replies in order, and the last one from then on.
    pub async fn saying(replies: &[&str]) -> Self {
        let replies: Vec<String> = replies.iter().map(|reply| (*reply).to_owned()).collect();
        Self::start(move |request| {
            std::future::ready(completion(&replies[request.index.min(replies.len() - 1)]))
        })
        .await
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.received.lock().unwrap().len()
    }

    pub async fn until_count(&self, count: usize) {
        super::eventually(&format!("{count} requests arrive"), async || {
            (self.count() >= count).then_some(())
        })
        .await;
    }
}

/// A Chat Completions reply that used 10 input and 5 output tokens.
pub fn completion(text: &str) -> Response {
    chat_reply(json!({"role": "assistant", "content": text}), "stop")
}

/// A Chat Completions reply that calls tools, given as names and arguments.
pub fn tool_calls(calls: &[(&str, Value)]) -> Response {
    let call = |(index, (name, arguments)): (usize, &(&str, Value))| json!({"id": format!("id_{index}"), "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
    let calls: Vec<Value> = calls.iter().enumerate().map(call).collect();
    chat_reply(json!({"role": "assistant", "content": null, "tool_calls": calls}), "tool_calls")
}

fn chat_reply(message: Value, finish: &str) -> Response {
    let choice = json!({"index": 0, "message": message, "finish_reason": finish});
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15});
    Json(json!({"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice], "usage": usage}))
        .into_response()
}

/// Holds a mock's replies until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub async fn passed(&self) {
        self.0.subscribe().wait_for(|is_open| *is_open).await.unwrap();
    }
}
