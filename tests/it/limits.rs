//! A run's limits on cost, tokens, calls and time.

use agent_loops::config::providers::Protocol;
use axum::Json;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::providers::replies::{Said, says};
use crate::providers::{answer, error, vendor};
use crate::support::{Mock, Received, Server};

const REJECTION: &str = r#"{"feedback": "Again.", "approved": false}"#;

/// Each call takes 1,200 tokens, which on the default model cost $0.00024.
async fn never_satisfied() -> Mock {
    vendor(|request| {
        let draft = format!("Draft {}", request.index / 2 + 1);
        answer(request, &says(if request.wants_json() { REJECTION } else { &draft }))
    })
    .await
}

fn reviewed(limits: Value) -> Value {
    json!({"task": "Write.", "loop": "reflect-retry", "options": {"maxRetries": 50}, "limits": limits})
}

fn ending(run: &Value) -> Value {
    json!([run["status"], run["output"], run["approved"], run["stopReason"]])
}

#[tokio::test]
async fn a_reviewing_loop_stops_at_each_limit_with_its_draft_and_says_which() {
    for (name, value) in
        [("maxModelCalls", json!(4)), ("maxTokens", json!(4800)), ("maxCost", json!(0.00096))]
    {
        let model = never_satisfied().await;
        let run = Server::with_model(&model).await.run(reviewed(json!({name: value}))).await;
        assert_eq!(ending(&run), json!(["succeeded", "Draft 2", false, "limit_reached"]), "{run}");
        assert_eq!((model.count(), &run["cost"]), (4, &json!(0.00096)));
        assert!(run["steps"].to_string().contains(&format!("limits.{name}")), "{run}");
    }
}

#[tokio::test]
async fn self_refine_settles_for_its_best_draft_and_not_its_last() {
    let review = |score| json!({"reasoning": "Hm.", "feedback": ["Again."], "score": score}).to_string();
    let model = Mock::saying(&["Better", &review(70), "Worse", &review(20), "Unseen"]).await;
    let request = json!({"task": "Write.", "loop": "self-refine", "options": {"rules": "Be good."},
        "limits": {"maxModelCalls": 5}});
    let run = Server::with_model(&model).await.run(request).await;
    assert_eq!(ending(&run), json!(["succeeded", "Better", false, "limit_reached"]));
}

#[tokio::test]
async fn time_running_out_keeps_a_draft_and_fails_a_run_without_one() {
    let model = Mock::start(async |request: Received| match request.index {
        0 => answer(&request, &says("Draft")),
        _ => std::future::pending().await,
    })
    .await;
    let service = Server::with_model(&model).await;
    let run = service.run(reviewed(json!({"timeoutSeconds": 5}))).await;
    assert_eq!(ending(&run), json!(["succeeded", "Draft", false, "timed_out"]));
    let run = service.run(reviewed(json!({"timeoutSeconds": 0.2}))).await;
    assert_eq!(ending(&run), json!(["failed", null, false, "timed_out"]));
}

#[tokio::test]
async fn a_call_that_cannot_fit_is_not_made_and_a_retry_can_raise_the_limit() {
    let model = Mock::saying(&["Hello."]).await;
    let service = Server::with_model(&model).await;
    let tool = json!({"name": "lookup", "description": "word ".repeat(200)});
    let run =
        service.run(json!({"task": "Hi", "agent": {"tools": [tool]}, "limits": {"maxTokens": 250}})).await;
    assert_eq!(ending(&run), json!(["failed", null, false, "limit_reached"]));
    assert_eq!(model.count(), 0);

    let retry = format!("/runs/{}/retry?wait=60", run["id"].as_str().unwrap());
    assert_eq!(
        service.post(&retry, json!({"limits": {"maxTokens": 9000}})).await.expect(200)["output"],
        "Hello."
    );
}

#[tokio::test]
async fn a_reply_is_capped_at_what_the_run_can_afford() {
    let model = vendor(|request| {
        let mut body = Said { cut_off: true, ..says("On and on") }.body(Protocol::Chat);
        let written = request.body["max_tokens"].as_u64().unwrap_or(1_000_000);
        body["usage"] = json!({"prompt_tokens": 10, "completion_tokens": written});
        Json(body).into_response()
    })
    .await;
    let service = Server::with_model(&model).await;
    for dollars in [0.001, 0.05] {
        let run = service.run(json!({"task": "Write.", "limits": {"maxCost": dollars}})).await;
        assert_eq!(run["error"]["code"], "limit_reached", "{run}");
        assert!((0.9 * dollars..=dollars).contains(&run["cost"].as_f64().unwrap()), "{run}");
    }
}

#[tokio::test]
async fn a_cap_above_the_models_own_maximum_does_not_fail_the_run() {
    let model = vendor(|request| match request.body["max_tokens"].as_u64() {
        Some(16_385..) => {
            error(400, json!({"message": "max_tokens is too large: at most 16384 are supported"}))
        }
        _ => answer(request, &says("Hello.")),
    })
    .await;
    let service = Server::with_model(&model).await;
    for requests in [2, 3] {
        let run = service.run(json!({"task": "Greet.", "limits": {"maxCost": 0.05}})).await;
        assert_eq!((&run["output"], model.count()), (&json!("Hello."), requests));
    }
}

#[tokio::test]
async fn max_cost_is_refused_if_any_model_of_the_run_has_no_price() {
    let model = Mock::saying(&["Hello."]).await;
    let service = Server::with_model(&model).await;
    for (agent, options) in [
        (json!({"model": "openai/homemade"}), json!({})),
        (json!({"fallbackModels": ["openai/homemade"]}), json!({})),
        (json!({}), json!({"reviewerModel": "openai/homemade"})),
    ] {
        let request = json!({"task": "Hi", "loop": "reflect-retry", "agent": agent, "options": options,
            "limits": {"maxCost": 1}});
        let problem = service.post("/runs", request).await.expect(422);
        assert!(problem["detail"].as_str().unwrap().contains("openai/homemade"), "{problem}");
    }
    assert_eq!(model.count(), 0);
    let run = service.run(json!({"task": "Hi", "agent": {"model": "openai/homemade"}})).await;
    assert_eq!((&run["output"], &run["cost"]), (&json!("Hello."), &json!(null)));
}

#[tokio::test]
async fn the_default_cost_limit_ends_a_run_that_names_none() {
    let model = vendor(|_| {
        let mut body = says(REJECTION).body(Protocol::Chat);
        body["usage"] = json!({"prompt_tokens": 0, "completion_tokens": 100_000});
        Json(body).into_response()
    })
    .await;
    let mut request = reviewed(json!({}));
    // A dollar a call.
    request["agent"] = json!({"model": "openai/gpt-4o"});
    let run = Server::with_model(&model).await.run(request).await;
    assert_eq!((&run["stopReason"], model.count()), (&json!("limit_reached"), 5));
}
