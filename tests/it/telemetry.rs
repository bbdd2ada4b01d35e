//! Logs, metrics and traces: what they say, and what they must not.

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};

use crate::keys::{OWNER_KEY, faked};
use crate::support::{Database, Mock, Reply, Server, completion, eventually, tool_calls};

const TEXT: &str = "a-customers-secret";

/// Calls the tool and then answers, or, for a task that says `Fail`, quotes the text in an error.
async fn model() -> Mock {
    Mock::start(async |request| match (request.contains("Fail"), request.contains("the result")) {
        (true, _) => (StatusCode::BAD_REQUEST, Json(json!({"error": {"message": TEXT}}))).into_response(),
        (false, false) => tool_calls(&[("lookup", json!({"about": TEXT}))]),
        (false, true) => completion(TEXT),
    })
    .await
}

async fn tool() -> Mock {
    Mock::start(async |_| Json(json!({"output": format!("the result: {TEXT}")}))).await
}

fn with_tool(tool: &Mock) -> Value {
    let lookup = json!({"name": "lookup", "url": tool.url, "readOnly": true});
    json!({"task": TEXT, "agent": {"instructions": TEXT, "tools": [lookup]}, "metadata": {"ticket": TEXT}})
}

fn log_line(server: &Server, is_wanted: impl Fn(&Value) -> bool) -> Option<Value> {
    let log = server.log();
    let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole_lines.map(|line| serde_json::from_str(line).expect(line)).find(is_wanted)
}

#[tokio::test]
async fn logs_are_json_with_ids_and_hold_no_text_or_secret_at_any_level() {
    let (model, tool) = (model().await, tool().await);
    let builder = Server::on(&Database::new().await).model(&model).env("AGENT_LOOPS_API_KEY", OWNER_KEY);
    let builder = builder.env("AGENT_LOOPS_ALLOWED_HOSTS", "127.0.0.1").env("AGENT_LOOPS_LOG", "trace");
    let (api, worker) = (builder.clone().role("api").start().await, builder.role("worker").start().await);

    let post = api.request(Method::POST, "/runs?wait=60").header("x-request-id", "from-the-proxy");
    let reply = Reply::of(post.json(&with_tool(&tool))).await;
    assert_eq!(reply.headers["x-request-id"], "from-the-proxy");
    let run = reply.expect(200);
    let line =
        eventually("it is logged", async || log_line(&worker, |line| line["run_id"] == run["id"])).await;
    let told = json!([line["request_id"], line["status"], line["input_tokens"], line["cost"]]);
    assert_eq!(told, json!(["from-the-proxy", "succeeded", 20, 9e-6]));

    assert_eq!(api.run(json!({"task": format!("Fail {TEXT}")})).await["status"], "failed");
    api.get(&format!("/agents/{TEXT}?metadata.ticket={TEXT}")).await.expect(404);
    let odd_id = api.request(Method::POST, "/runs").header("x-request-id", format!("\"{TEXT}\""));
    let refused = Reply::of(odd_id.json(&json!({TEXT: 1}))).await;
    let id = refused.headers["x-request-id"].to_str().unwrap();
    let line = log_line(&api, |line| line["span"]["request_id"] == id).unwrap();
    assert_eq!(json!([line["route"], line["status"], line["code"]]), json!(["/runs", 422, "unknown_field"]));

    let logs = api.log() + &worker.log();
    for secret in [TEXT, OWNER_KEY, "sk-test-provider-key"] {
        assert!(!logs.contains(secret), "{secret} is in the log");
    }
}

#[tokio::test]
async fn by_default_a_run_costs_one_log_line() {
    let server = Server::start().await;
    let before = server.log().lines().count();
    for _ in 0..5 {
        server.wait(&server.submit(faked()).await).await;
    }
    assert_eq!(server.log().lines().count() - before, 5);
}

async fn sample(server: &Server, series: &str) -> f64 {
    let text = server.get("/metrics").await.text;
    let value =
        text.lines().find_map(|line| line.strip_prefix(&format!("agent_loops_{series} "))?.parse().ok());
    value.unwrap_or_else(|| panic!("no {series} in\n{text}"))
}

#[tokio::test]
async fn metrics_count_the_queue_outcomes_tokens_cost_and_provider_errors() {
    let (model, tool) = (model().await, tool().await);
    let builder = Server::on(&Database::new().await).model(&model);
    let api = builder.clone().role("api").start().await;
    let mut ids = Vec::new();
    for request in [with_tool(&tool), json!({"task": "Fail"}), faked()] {
        ids.push(api.submit(request).await);
    }
    assert_eq!(sample(&api, "queue_depth").await, 3.0);
    assert!(sample(&api, "queue_age_seconds").await > 0.0);
    assert_eq!(sample(&api, r#"http_requests_total{route="/runs",status="2xx"}"#).await, 3.0);

    let worker = builder.role("worker").start().await;
    for id in &ids {
        api.wait(id).await;
    }
    eventually("the slots are free", async || (sample(&worker, "slots_used").await == 0.0).then_some(()))
        .await;
    let expected = [
        ("queue_depth", 0),
        ("queue_age_seconds", 0),
        ("replicas", 2),
        (r#"runs_total{loop="react",status="succeeded"}"#, 2),
        (r#"run_errors_total{code="provider_rejected"}"#, 1),
        (r#"run_duration_seconds_count{loop="react"}"#, 3),
        (r#"tokens_total{model="openai/gpt-4o-mini",type="input"}"#, 20),
        (r#"tokens_total{model="openai/gpt-4o-mini",type="output"}"#, 10),
        (r#"cost_nanodollars_total{model="openai/gpt-4o-mini"}"#, 9000),
        (r#"provider_errors_total{provider="openai",kind="rejected"}"#, 1),
        (r#"tool_calls_total{status="succeeded"}"#, 1),
    ];
    for (series, value) in expected {
        assert_eq!(sample(&worker, series).await, f64::from(value), "{series}");
    }
}

#[tokio::test]
async fn spans_join_the_callers_trace_and_hold_no_text() {
    let (model, tool, collector) = (model().await, tool().await, Mock::start(async |_| ()).await);
    let builder = Server::on(&Database::new().await).model(&model);
    let mut server = builder.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).start().await;
    // The ids are the bytes of `0123456789abcdef` and `the-span`, so that they show in the protobuf.
    let traceparent = "00-30313233343536373839616263646566-7468652d7370616e-01";
    let post = server.request(Method::POST, "/runs?wait=60").header("traceparent", traceparent);
    let run = Reply::of(post.json(&with_tool(&tool))).await.expect(200);
    server.signal(Signal::SIGTERM);
    assert!(server.exited().await.success());

    let exports = collector.received();
    assert!(exports.iter().all(|export| export.path == "/v1/traces"));
    let sent: String = exports.iter().map(|export| String::from_utf8_lossy(&export.raw)).collect();
    let expected = [
        ("0123456789abcdef", 4),
        ("the-span", 1),
        ("invoke_agent react", 1),
        ("chat gpt-4o-mini", 2),
        ("execute_tool lookup", 1),
        ("gen_ai.usage.input_tokens", 3),
        (run["id"].as_str().unwrap(), 1),
        (TEXT, 0),
    ];
    for (text, count) in expected {
        assert_eq!(sent.matches(text).count(), count, "{text} in {sent:?}");
    }
    assert!(!server.log().contains("gen_ai"));
}
