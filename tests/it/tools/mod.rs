//! Tools, as a shop would use them.

mod addresses;
mod approvals;
mod calls;
mod side_effects;

use axum::Json;
use serde_json::{Value, json};

use crate::support::{Gate, Mock, Reply, Server};

/// An app whose every tool succeeds.
async fn shop() -> Mock {
    Mock::start(async |_| Json(json!({"output": "Refunded $38."}))).await
}

/// The same, once the gate is open.
async fn slow_shop() -> (Mock, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    let shop = Mock::start(move |_| {
        let held = held.clone();
        async move {
            held.passed().await;
            Json(json!({"output": "Refunded $38."}))
        }
    });
    (shop.await, gate)
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn refund_tool(shop: &Mock, settings: Value) -> Value {
    let parameters =
        json!({"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]});
    merged(json!({"name": "refund", "url": shop.url, "parameters": parameters}), settings)
}

/// A faked turn that calls `refund` with each of `arguments`.
fn refunds(arguments: &[Value]) -> Value {
    let calls: Vec<Value> =
        arguments.iter().map(|them| json!({"name": "refund", "arguments": them})).collect();
    json!({"toolCalls": calls})
}

fn refund(order: u32) -> Value {
    refunds(&[json!({"order": order})])
}

fn request(tool: Value, replies: Value) -> Value {
    json!({"task": "Refund my order.", "agent": {"tools": [tool]}, "fake": {"agent": replies}})
}

fn tool_steps(run: &Value) -> Vec<&Value> {
    run["steps"].as_array().unwrap().iter().filter(|step| step["type"] == "tool_call").collect()
}

/// The status of each tool call of a run that must have succeeded.
#[track_caller]
fn outcomes(run: &Value) -> Vec<&str> {
    assert_eq!(run["status"], "succeeded", "{run}");
    tool_steps(run).iter().map(|step| step["status"].as_str().unwrap()).collect()
}

fn path(run: &Value, tail: &str) -> String {
    format!("/runs/{}/{tail}", run["id"].as_str().unwrap())
}

/// Answers the run's pending call number `index`.
async fn answer(server: &Server, run: &Value, index: usize, answer: Value) -> Reply {
    let answer = merged(json!({"id": run["pending"][index]["id"]}), answer);
    server.post(&path(run, "resume?wait=60"), json!({"answers": [answer]})).await
}

/// What the last model call in `role` was sent, as one text.
async fn last_prompt(server: &Server, run: &Value, role: &str) -> String {
    let calls = server.get(&path(run, "calls")).await.expect(200);
    let call = calls["items"].as_array().unwrap().iter().rfind(|call| call["role"] == role).unwrap();
    call["messages"].as_array().unwrap().iter().map(|message| message["content"].as_str().unwrap()).collect()
}
