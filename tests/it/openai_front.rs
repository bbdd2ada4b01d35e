//! The OpenAI-compatible front at the wire. `tests/clients` covers it with OpenAI's own client.

use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Database, Gate, Mock, Reply, Server, completion, eventually, tool_calls};

const ROUTE: &str = "/v1/chat/completions";

fn ask(model: &str, extra: Value) -> Value {
    let mut request = json!({"model": model, "messages": [{"role": "user", "content": "Where is it?"}]});
    request.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    request
}

fn lookup_tool() -> Value {
    json!([{"type": "function", "function": {"name": "lookup", "parameters": {"type": "object"}}}])
}

/// Adds the completion's message, and `output` as the result of each of its calls.
fn answer_calls(request: &mut Value, completion: &Value, output: &str) {
    let (messages, message) =
        (request["messages"].as_array_mut().unwrap(), &completion["choices"][0]["message"]);
    messages.push(message.clone());
    for call in message["tool_calls"].as_array().unwrap() {
        messages.push(json!({"role": "tool", "tool_call_id": call["id"], "content": output}));
    }
}

fn chunks(body: &str) -> Vec<Value> {
    assert!(body.ends_with("data: [DONE]\n\n"), "{body}");
    body.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect()
}

fn text(chunks: &[Value]) -> String {
    chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect()
}

/// A model's stream that says `first`, and once the gate opens finishes with `rest` or breaks off.
fn held_stream(first: &str, gate: Gate, rest: Option<&'static str>) -> Response {
    let event = |text: &str, finish: Option<&str>| {
        format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}, "finish_reason": finish}]}))
    };
    let ending = stream::once(async move {
        gate.passed().await;
        rest.map(|rest| event(rest, Some("stop")) + "data: [DONE]\n\n").ok_or("broken")
    });
    let body = axum::body::Body::from_stream(stream::iter([Ok(event(first, None))]).chain(ending));
    ([("content-type", "text/event-stream")], body).into_response()
}

/// Streams a `react` completion, opening the gate only once `first` has reached the client.
async fn stream_past(server: &Server, first: &str, gate: &Gate) -> Vec<Value> {
    let request = server.request(Method::POST, ROUTE).json(&ask("react", json!({"stream": true})));
    let (mut response, mut body) = (request.send().await.unwrap(), String::new());
    while let Some(bytes) = response.chunk().await.unwrap() {
        body += str::from_utf8(&bytes).unwrap();
        if body.contains(first) {
            gate.open();
        }
    }
    chunks(&body)
}

#[tokio::test]
async fn a_conversation_reaches_the_model_that_the_name_chooses() {
    let model = Mock::saying(&["Monday."]).await;
    let server = Server::with_model(&model).await;
    let call = json!({"id": "x", "type": "function", "function": {"name": "lookup", "arguments": "{}"}});
    let image = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}});
    let messages = json!([
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": "Find it."},
        {"role": "assistant", "content": null, "tool_calls": [call], "annotations": []},
        {"role": "tool", "tool_call_id": "x", "content": "In Leeds"},
        {"role": "assistant", "content": "Found."},
        {"role": "user", "content": [{"type": "text", "text": "When?"}, image]},
    ]);
    let settings =
        json!({"messages": messages, "temperature": 0.5, "top_p": 1.0, "n": 1, "stop": null, "user": "u"});

    let reply = server.post(ROUTE, ask("react/openai/vendor/model", settings)).await.expect(200);

    assert_eq!(reply["choices"][0]["message"]["content"], "Monday.");
    let sent = &model.received()[0];
    assert_eq!((&sent.body["model"], &sent.body["temperature"]), (&json!("vendor/model"), &json!(0.5)));
    assert!(sent.body["messages"][0]["content"].as_str().unwrap().starts_with("Be brief."));
    for part in ["Find it.", r"lookup({}) returned]\nIn Leeds", "Found.", "When?", "iVBORw0KGgo="] {
        assert!(sent.contains(part), "{part} is not in {}", sent.body);
    }
}

#[tokio::test]
async fn tool_results_resume_the_run_and_usage_adds_up_to_it() {
    let model = Mock::start(async |request| match request.index {
        0 => tool_calls(&[("lookup", json!({"tags": []})), ("lookup", json!({"filter": {}}))]),
        _ => completion("Monday."),
    })
    .await;
    let server = Server::with_model(&model).await;
    let mut request = ask("react", json!({"tools": lookup_tool(), "parallel_tool_calls": false}));

    let mut tokens = 0;
    for arguments in [r#"{"tags":[]}"#, r#"{"filter":{}}"#] {
        let reply = server.post(ROUTE, request.clone()).await.expect(200);
        let calls = reply["choices"][0]["message"]["tool_calls"].as_array().unwrap();
        assert_eq!((calls.len(), &calls[0]["function"]["arguments"]), (1, &json!(arguments)));
        tokens += reply["usage"]["prompt_tokens"].as_u64().unwrap();
        answer_calls(&mut request, &reply, "In Leeds");
    }
    let last = server.post(ROUTE, request.clone()).await.expect(200);
    let again = server.post(ROUTE, request).await.expect(200);

    assert_eq!(last["choices"][0]["message"]["content"], "Monday.");
    assert_eq!(tokens + last["usage"]["prompt_tokens"].as_u64().unwrap(), 20);
    assert_eq!(last["agent_loops"]["inputTokens"], 20);
    assert_eq!((&again, model.count()), (&last, 2));
}

#[tokio::test]
async fn only_a_read_only_tool_is_asked_the_same_thing_twice() {
    let server = Server::start().await;
    let call = json!({"toolCalls": [{"name": "lookup", "arguments": {}}]});

    for (read_only, then) in [(true, "tool_calls"), (false, "stop")] {
        let mut tools = lookup_tool();
        tools[0]["readOnly"] = read_only.into();
        let mut request = ask("react", json!({"tools": tools, "fake": {"agent": [call, call, "Monday."]}}));
        let asked = server.post(ROUTE, request.clone()).await.expect(200);
        answer_calls(&mut request, &asked, "Not yet");

        assert_eq!(server.post(ROUTE, request).await.expect(200)["choices"][0]["finish_reason"], then);
    }
}

#[tokio::test]
async fn a_stored_agent_keeps_its_loop_its_secrets_and_its_approvals() {
    let tool = Mock::start(async |_| axum::Json(json!({"output": "Done."}))).await;
    let server = Server::start().await;
    let refund =
        json!({"name": "refund", "url": tool.url, "headers": {"x-key": "k"}, "requiresApproval": true});
    server.put("/agents/support", json!({"loop": "reflect-retry", "tools": [refund]})).await.expect(201);
    let fake = json!({
        "agent": [{"toolCalls": [{"name": "refund", "arguments": {}}]}, "Refunded."],
        "reviewer": [{"feedback": "Rude.", "approved": false}],
    });
    let request = ask("agent/support", json!({"fake": fake, "options": {"maxRetries": 0}}));
    let send =
        || Reply::of(server.request(Method::POST, ROUTE).header("idempotency-key", "one").json(&request));

    let held = send().await;
    let id = held.headers["x-agent-loops-run-id"].to_str().unwrap().to_owned();
    assert_eq!(held.expect(409)["error"]["code"], "approval_required");
    let run = server.wait(&id).await;
    let answers = json!({"answers": [{"id": run["pending"][0]["id"], "approve": true}]});
    server.post(&format!("/runs/{id}/resume?wait=60"), answers).await.expect(200);
    let reply = send().await.expect(200);

    assert_eq!(reply["choices"][0]["message"]["content"], "Refunded.");
    assert_eq!(
        (&reply["agent_loops"]["runId"], &reply["agent_loops"]["approved"]),
        (&json!(id), &json!(false))
    );
    assert_eq!((&run["agent"]["name"], tool.count()), (&json!("support"), 1));
    assert_eq!(tool.received()[0].headers["x-key"], "k");
    assert!(server.get("/v1/models").await.text.contains("agent/support"));
}

#[tokio::test]
async fn react_streams_before_the_model_has_finished() {
    let gate = Gate::default();
    let held = gate.clone();
    let model =
        Mock::start(move |_| std::future::ready(held_stream("It ships ", held.clone(), Some("today."))))
            .await;

    let chunks = stream_past(&Server::with_model(&model).await, "It ships ", &gate).await;

    assert_eq!(text(&chunks), "It ships today.");
    assert_eq!(chunks.last().unwrap()["choices"][0]["finish_reason"], "stop");
}

#[tokio::test]
async fn a_reply_written_anew_never_joins_the_text_already_sent() {
    let gate = Gate::default();
    let held = gate.clone();
    let model = Mock::start(move |request| {
        std::future::ready(match request.index {
            0 => held_stream("It ships ", held.clone(), None),
            _ => held_stream("It is ", held.clone(), Some("lost.")),
        })
    })
    .await;
    let server =
        Server::on(&Database::new().await).model(&model).env("AGENT_LOOPS_PROVIDER_RETRIES", 1).start().await;

    let chunks = stream_past(&server, "It ships ", &gate).await;

    assert_eq!(text(&chunks), "It ships ");
    assert_eq!(chunks.last().unwrap()["error"]["code"], "stream_interrupted");
}

#[tokio::test]
async fn a_client_that_leaves_stops_paying() {
    let model = Mock::start(|_| std::future::pending::<Response>()).await;
    let server = Server::with_model(&model).await;

    for (earlier, stream) in [false, true].into_iter().enumerate() {
        let request = server.request(Method::POST, ROUTE).json(&ask("react", json!({"stream": stream})));
        tokio::select! {
            reply = Reply::of(request) => panic!("{reply:?}"),
            () = model.until_count(earlier + 1) => {}
        }
        eventually("the run is cancelled", async || {
            (server.get("/runs").await.json["items"][0]["status"] == "cancelled").then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn text_cut_off_by_the_clients_limit_finishes_as_length() {
    let choice = json!({"message": {"content": "It ships"}, "finish_reason": "length"});
    let model = Mock::start(move |_| std::future::ready(axum::Json(json!({"choices": [choice]})))).await;
    let server = Server::with_model(&model).await;

    let reply = server.post(ROUTE, ask("react", json!({"max_tokens": 2}))).await.expect(200);

    let choice = &reply["choices"][0];
    assert_eq!(
        (&choice["message"]["content"], &choice["finish_reason"]),
        (&json!("It ships"), &json!("length"))
    );
}

#[tokio::test]
async fn what_cannot_work_is_refused_by_name_and_nothing_is_stored() {
    let model = Mock::saying(&["Unused."]).await;
    let server = Server::with_model(&model).await;
    let link = json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": model.url}}]}]);
    let refusals = [
        (ask("gpt-5", json!({})), 404, "model"),
        (ask("agent/nobody", json!({})), 404, "model"),
        (ask("react/nowhere/model", json!({})), 404, "model"),
        (ask("react", json!({"stop": ["\n"]})), 400, "stop"),
        (ask("react", json!({"temprature": 1})), 400, "temprature"),
        (ask("react", json!({"temperature": 9})), 400, "temperature"),
        (ask("react", json!({"tools": lookup_tool(), "tool_choice": "required"})), 400, "tool_choice"),
        (ask("react", json!({"messages": []})), 400, "messages"),
        (ask("react", json!({"messages": [{"role": "user", "content": " "}]})), 400, "messages"),
        (ask("react", json!({"messages": link})), 400, "messages[0].content"),
    ];

    for (request, status, param) in refusals {
        let reply = server.post(ROUTE, request).await;
        assert_eq!(reply.headers["content-type"], "application/json");
        assert_eq!(reply.expect(status)["error"]["param"], param);
    }
    assert_eq!(server.get("/v1/embeddings").await.expect(404)["error"]["code"], "not_found");
    assert_eq!((server.get("/runs").await.json["items"].clone(), model.count()), (json!([]), 0));
}
