//! Where a price comes from, and what counts.

use super::replies::{Said, says};
use super::*;

#[tokio::test]
async fn an_operators_price_wins_then_openrouters_bill_and_an_unknown_price_is_null() {
    let vendor = vendor(|request| {
        let mut body = says("Hello.").body(Protocol::Chat);
        body["usage"]["cost"] = 0.125.into();
        if request.body["model"] == "grok-4.3" {
            body["usage"].take();
        }
        Json(body).into_response()
    })
    .await;
    let file = r#"
        prices."openrouter/ours" = { input = 10, output = 100, cache_read = 1 }
        prices."ollama/*" = { input = 0, output = 0 }
        prices."mistral/alias" = { same_as = "openai/gpt-5-mini" }"#;
    let service = service_with_file(&vendor, file).await;
    for (model, cost) in [
        ("openrouter/ours", json!(0.0264)),
        ("openrouter/openai/gpt-5-mini", json!(0.125)),
        ("ollama/anything", json!(0.0)),
        ("mistral/alias", json!(0.00056)),
        ("mistral/unheard-of", json!(null)),
        ("xai/grok-4.3", json!(null)),
    ] {
        let run = service.run(task_for(model)).await;
        assert_eq!((&run["status"], &run["cost"]), (&json!("succeeded"), &cost), "{model}");
    }
}

#[tokio::test]
async fn each_role_is_priced_at_its_own_model() {
    let verdict = r#"{"feedback": "Good.", "approved": true}"#;
    let vendor =
        vendor(|request| answer(request, &says(if request.index == 0 { "Draft" } else { verdict }))).await;
    let service = service(&vendor).await;
    let (agent, options) =
        (json!({"model": "openai/gpt-5-mini"}), json!({"reviewerModel": "anthropic/claude-haiku-4-5"}));
    let run = service
        .run(json!({"task": "Write.", "loop": "reflect-retry", "agent": agent, "options": options}))
        .await;
    let costs = json!([run["roles"]["agent"]["cost"], run["roles"]["reviewer"]["cost"], run["cost"]]);
    assert_eq!(costs, json!([0.00056, 0.00164, 0.0022]));
    assert_eq!(calls_of(&service, &run).await[1]["cost"], 0.00164);
}

#[tokio::test]
async fn unusable_replies_and_failed_tries_count() {
    let vendor = vendor(|request| match request.index {
        0 => {
            let mut body = says("").body(Protocol::Gemini);
            body["candidates"][0]["finishReason"] = "MALFORMED_FUNCTION_CALL".into();
            Json(body).into_response()
        }
        _ => answer(request, &Said { cut_off: true, ..says("Once upon") }),
    })
    .await;
    let run = service(&vendor).await.run(task_for(model_of(Protocol::Gemini))).await;
    assert_eq!((&run["error"]["code"], &run["output"]), (&json!("truncated"), &json!(null)));
    assert_eq!((&run["outputTokens"], &run["cost"]), (&json!(400), &json!(0.00552)));
}

#[tokio::test]
async fn a_call_that_runs_out_of_time_keeps_what_its_tries_used_and_says_why_they_failed() {
    let vendor = Mock::start(async |request: Received| {
        if request.index > 0 {
            return std::future::pending().await;
        }
        let mut body = says("").body(Protocol::Gemini);
        body["candidates"][0]["finishReason"] = "MALFORMED_FUNCTION_CALL".into();
        Json(body)
    })
    .await;
    let mut request = task_for(model_of(Protocol::Gemini));
    request["limits"] = json!({"timeoutSeconds": 5});
    let run = service(&vendor).await.run(request).await;
    assert_eq!(
        json!([run["error"]["code"], run["outputTokens"], run["cost"]]),
        json!(["timed_out", 200, 0.00276])
    );
    assert!(run["error"]["message"].as_str().unwrap().contains("MALFORMED_FUNCTION_CALL"));
}
