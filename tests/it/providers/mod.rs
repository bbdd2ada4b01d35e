//! Providers, faked at the wire.

mod costs;
mod decoding;
mod failures;
mod protocols;
pub mod replies;
mod structured;
mod throttling;

use agent_loops::config::providers::Protocol;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::support::{Database, Mock, Received, Server, ServerBuilder};
use replies::{Said, event_stream};

/// Shaped like no vendor's, so that only knowing it can hide it.
const KEY: &str = "open.sesame.4711";

fn model_of(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Chat => "openrouter/openai/gpt-5-mini",
        Protocol::Responses => "openai/gpt-5-mini",
        Protocol::Anthropic => "anthropic/claude-haiku-4-5",
        Protocol::Gemini => "gemini/gemini-3.5-flash",
    }
}

fn protocol_of(request: &Received) -> Protocol {
    match request.path.split('?').next().unwrap() {
        path if path.ends_with("/chat/completions") => Protocol::Chat,
        "/v1/responses" => Protocol::Responses,
        "/v1/messages" => Protocol::Anthropic,
        path if path.starts_with("/v1beta/models/gemini-") => Protocol::Gemini,
        path => panic!("no vendor serves {path}"),
    }
}

/// Says `said` in the request's protocol, streamed if it asks for that.
pub fn answer(request: &Received, said: &Said) -> Response {
    let protocol = protocol_of(request);
    if request.body["stream"] == true || request.path.ends_with(":streamGenerateContent?alt=sse") {
        return stream_of(event_stream(&said.events(protocol, 4)));
    }
    Json(said.body(protocol)).into_response()
}

fn stream_of(body: impl IntoResponse) -> Response {
    ([("content-type", "text/event-stream")], body).into_response()
}

pub fn error(status: u16, error: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"error": error}))).into_response()
}

pub async fn vendor(reply: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Mock {
    Mock::start(move |request| std::future::ready(reply(&request))).await
}

/// A service on default settings for which `vendor` is every provider.
fn service_on(database: &Database, vendor: &Mock) -> ServerBuilder {
    let mut service = Server::on(database).env("AGENT_LOOPS_OPENAI_PROTOCOL", "responses");
    for name in
        ["OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER", "GROQ", "DEEPSEEK", "MISTRAL", "XAI", "OLLAMA"]
    {
        let path = if matches!(name, "ANTHROPIC" | "GEMINI") { "" } else { "/v1" };
        service = service.env(&format!("{name}_BASE_URL"), format!("{}{path}", vendor.url));
        service = service.env(&format!("{name}_API_KEY"), KEY);
    }
    service
}

async fn service(vendor: &Mock) -> Server {
    service_on(&Database::new().await, vendor).start().await
}

async fn service_with_file(vendor: &Mock, toml: &str) -> Server {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, toml).unwrap();
    service_on(&Database::new().await, vendor).env("AGENT_LOOPS_CONFIG", file.path().display()).start().await
}

fn task_for(model: &str) -> Value {
    json!({"task": "Say hello.", "agent": {"model": model}})
}

pub async fn calls_of(service: &Server, run: &Value) -> Vec<Value> {
    let page = service.get(&format!("/runs/{}/calls", run["id"].as_str().unwrap())).await.expect(200);
    page["items"].as_array().unwrap().clone()
}

fn last(vendor: &Mock) -> Received {
    vendor.received().pop().unwrap()
}

/// Hands the requests to `scripts/suites/provider-requests`, when that is what runs the tests.
fn share_requests(vendor: &Mock) {
    use std::io::Write;
    let Some(path) = std::env::var_os("PROVIDER_REQUESTS_FILE") else { return };
    let mut file = std::fs::OpenOptions::new().append(true).create(true).open(path).unwrap();
    for request in vendor.received() {
        let line = json!({"protocol": format!("{:?}", protocol_of(&request)), "body": request.body});
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}
