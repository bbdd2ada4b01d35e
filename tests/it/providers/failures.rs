//! Errors, retries, and replies that no provider should send.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::replies::says;
use super::*;

const CHAT: &str = "groq/openai/gpt-oss-120b";

fn endless(piece: impl Into<Bytes>, pause: Duration) -> Body {
    // A gigabyte of large pieces, or half an hour of small ones.
    Body::from_stream(stream::repeat(piece.into()).take(1 << 16).then(move |piece| async move {
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        Ok::<_, Infallible>(piece)
    }))
}

fn html(status: StatusCode) -> Response {
    (status, axum::response::Html("<html><h1>Bad Gateway</h1></html>")).into_response()
}

#[tokio::test]
async fn a_passing_fault_of_any_kind_is_retried() {
    let vendor = vendor(|request| {
        let half = event_stream(&says("Half a").events(Protocol::Chat, 2)[..2]);
        match request.index {
            0 => html(StatusCode::BAD_GATEWAY),
            2 => html(StatusCode::OK),
            4 => error(200, json!({"code": 502, "message": "Upstream failed"})),
            6 => stream_of(half),
            8 => stream_of(Body::from_stream(stream::iter([Ok(half), Err("reset")]))),
            10 => ().into_response(),
            12 => error(400, json!({"code": "tool_use_failed"})),
            14 => ([("x-should-retry", "true")], error(400, json!({}))).into_response(),
            _ => answer(request, &says("Hello.")),
        }
    })
    .await;
    let service = service(&vendor).await;
    for _ in 0..8 {
        let run = service.run(task_for(CHAT)).await;
        assert_eq!((&run["output"], &run["outputTokens"]), (&json!("Hello."), &json!(200)), "{run}");
        assert_eq!(calls_of(&service, &run).await[0]["retries"], 1);
    }
}

#[tokio::test]
async fn a_lasting_fault_is_named_and_tried_no_more_than_is_useful() {
    let vendor = vendor(|request| match request.body["model"].as_str().unwrap() {
        "key" => error(401, json!({"message": "Bad key"})),
        "empty" => error(429, json!({"code": "insufficient_quota"})),
        "long" => error(400, json!({"code": "context_length_exceeded"})),
        "gone" => error(404, json!({"message": "No such model"})),
        "moved" => (StatusCode::TEMPORARY_REDIRECT, [("location", "/v1/chat/completions")]).into_response(),
        "tomorrow" => ([("retry-after", "86400")], error(429, json!({}))).into_response(),
        "busy" => ([("retry-after-ms", "1")], error(429, json!({}))).into_response(),
        "down" => ([("retry-after-ms", "1")], error(503, json!({}))).into_response(),
        "final" => ([("x-should-retry", "false")], error(500, json!({}))).into_response(),
        "huge" => endless(vec![b' '; 1 << 14], Duration::ZERO).into_response(),
        other => panic!("{other}"),
    })
    .await;
    let service = service(&vendor).await;
    for (model, code, tries) in [
        ("key", "provider_auth", 1),
        ("empty", "provider_quota", 1),
        ("long", "context_length", 1),
        ("gone", "provider_rejected", 1),
        ("moved", "provider_rejected", 1),
        ("tomorrow", "provider_unavailable", 1),
        ("busy", "provider_unavailable", 9),
        ("down", "provider_unavailable", 5),
        ("final", "provider_unavailable", 1),
        ("huge", "provider_unavailable", 1),
    ] {
        let before = vendor.count();
        let run = service.run(task_for(&format!("groq/{model}"))).await;
        assert_eq!((&run["error"]["code"], vendor.count() - before), (&json!(code), tries), "{run}");
    }
}

#[tokio::test]
async fn a_reply_that_never_ends_or_never_starts_times_out() {
    let vendor = Mock::start(async |request: Received| match request.body["model"] == "silent" {
        true => std::future::pending().await,
        false => stream_of(endless(": still here\n\n", Duration::from_millis(30))),
    })
    .await;
    let service = service_with_file(&vendor, "[providers.groq]\ntimeout_seconds = 0.3\nretries = 0").await;
    for model in ["groq/silent", "groq/chatty"] {
        let error = &service.run(task_for(model)).await["error"];
        assert_eq!(error["code"], "provider_unavailable");
        assert!(error["message"].as_str().unwrap().contains("within 0.3 s"), "{error}");
    }
}

#[tokio::test]
async fn a_retry_waits_as_long_as_it_is_asked_to() {
    let vendor = vendor(|request| match request.index {
        0 => ([("retry-after", "1")], error(429, json!({}))).into_response(),
        _ => answer(request, &says("Hello.")),
    })
    .await;
    let (service, started) = (service(&vendor).await, Instant::now());
    let run = service.run(task_for(CHAT)).await;
    assert_eq!(run["output"], "Hello.");
    assert!(started.elapsed() >= Duration::from_secs(1) && run["throttledMs"].as_f64() >= Some(1000.0));
}

#[tokio::test]
async fn retrying_a_run_pays_only_for_the_call_that_failed() {
    let vendor = vendor(|request| match request.index {
        0 => answer(request, &says("Draft")),
        1 => error(402, json!({"message": "Insufficient Balance"})),
        _ => answer(request, &says(r#"{"feedback": "Good.", "approved": true}"#)),
    })
    .await;
    let service = service(&vendor).await;
    let run = service.run(json!({"task": "Write.", "loop": "reflect-retry", "agent": {"model": CHAT}})).await;
    assert_eq!((&run["error"]["code"], &run["outputTokens"]), (&json!("provider_quota"), &json!(200)));

    let run = service.post(&format!("/runs/{}/retry?wait=60", run["id"].as_str().unwrap()), json!({})).await;
    let run = run.expect(200);
    assert_eq!(
        (&run["output"], &run["approved"], &run["error"]),
        (&json!("Draft"), &json!(true), &json!(null))
    );
    assert_eq!((vendor.count(), &run["outputTokens"]), (3, &json!(400)));
}

#[tokio::test]
async fn a_key_that_a_provider_repeats_reaches_no_error_log_or_row() {
    let echo =
        format!("Incorrect API key provided: {KEY}, sk-proj-AbCdEf123456, ope****4711, in org-Zyx987654");
    let vendor = vendor(move |request| match request.index {
        0 => error(401, json!({"message": echo})),
        _ => Json(json!({"choices": KEY})).into_response(),
    })
    .await;
    let database = Database::new().await;
    let builder =
        service_on(&database, &vendor).env("RUST_LOG", "trace").env("AGENT_LOOPS_PROVIDER_RETRIES", 0);
    let service = builder.start().await;
    let mut seen = String::new();
    for cause in ["Check GROQ_API_KEY", "not in the protocol's format"] {
        let run = service.run(task_for(CHAT)).await;
        assert!(run["error"]["message"].as_str().unwrap().contains(cause), "{run}");
        // The calls route shows the journal's rows.
        seen += &json!([calls_of(&service, &run).await, run, service.log()]).to_string();
    }
    assert_eq!(
        ["sesame", "AbCdEf", "*4711", "Zyx987"].into_iter().find(|secret| seen.contains(secret)),
        None
    );
}
