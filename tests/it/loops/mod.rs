//! The loops and their checks, through the API.

mod best_of_n;
mod checks;
mod derive_rules;
mod plan_execute;
mod reviewing;
mod scripts;
mod self_refine;

use serde_json::{Value, json};

use crate::support::{Mock, Server};

/// A run of `loop_name` on faked replies, with the other fields of `request`.
fn faked(loop_name: &str, fake: Value, mut request: Value) -> Value {
    request["task"] = "Write a tweet.".into();
    request["loop"] = loop_name.into();
    request["fake"] = fake;
    request
}

/// The messages that each model call of `role` sent, as JSON text.
async fn sent(server: &Server, run: &Value, role: &str) -> Vec<String> {
    let calls = server.get(&format!("/runs/{}/calls", run["id"].as_str().unwrap())).await.expect(200);
    let calls = calls["items"].as_array().unwrap().iter().filter(|call| call["role"] == role);
    calls.map(|call| call["messages"].to_string()).collect()
}

/// A tool with a side effect, and an agent that has it.
async fn refund_tool() -> (Mock, Value) {
    let tool = Mock::start(async |_| axum::Json(json!({"output": "Refund R-77 made."}))).await;
    let agent = json!({"tools": [{"name": "refund", "parameters": {"type": "object"}, "url": tool.url}]});
    (tool, agent)
}

fn refund_call(reason: &str) -> Value {
    json!({"toolCalls": [{"name": "refund", "arguments": {"reason": reason}}]})
}

/// Asserts that `run` has each field of `expected`.
#[track_caller]
fn assert_has(run: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&run[name], value, "`{name}` of {run:#}");
    }
}
