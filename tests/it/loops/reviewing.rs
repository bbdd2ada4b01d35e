//! `reflect-retry` and `cascade`, and what all reviewing loops share.

use serde_json::{Value, json};

use super::{assert_has, faked, refund_call, refund_tool, sent};
use crate::support::{Mock, Server, completion, step_types};

fn review(approved: bool, feedback: &str) -> Value {
    json!({"feedback": feedback, "approved": approved})
}

#[tokio::test]
async fn a_rejection_goes_back_with_only_the_latest_draft() {
    let server = Server::start().await;
    let fake = json!({
        "agent": ["DRAFT-1", "DRAFT-2", "DRAFT-3"],
        "reviewer": [review(false, "NOTE-1"), review(false, "NOTE-2"), review(true, "Good.")],
    });
    let request =
        json!({"agent": {"instructions": "BE-KIND"}, "options": {"reviewerInstructions": "BE-HARD"}});
    let run = server.run(faked("reflect-retry", fake, request)).await;

    assert_has(&run, json!({"output": "DRAFT-3", "approved": true, "stopReason": "success"}));
    let rejected = ["attempt", "review_rejected"];
    assert_eq!(step_types(&run), [rejected, rejected, ["attempt", "review_approved"]].concat());
    let (writer, reviewer) =
        (&sent(&server, &run, "agent").await[2], &sent(&server, &run, "reviewer").await[2]);
    assert!(["Write a tweet.", "DRAFT-2", "NOTE-2"].iter().all(|part| writer.matches(part).count() == 1));
    assert!(["BE-KIND", "BE-HARD", "DRAFT-3"].iter().all(|part| reviewer.contains(part)));
    assert!(!writer.contains("DRAFT-1") && !reviewer.contains("DRAFT-2"));
}

#[tokio::test]
async fn an_unreadable_review_is_no_approval() {
    let reviews = json!(["Approved!", {"approved": "true"}, {"feedback": "Fine."}]);
    let fake = json!({"agent": ["One", "Two", "Three"], "reviewer": reviews});
    let run = Server::start().await.run(faked("reflect-retry", fake, json!({}))).await;
    assert_has(&run, json!({"output": "Three", "approved": false, "stopReason": "max_retries_reached"}));
    assert_eq!(step_types(&run).last(), Some(&"not_approved"));
}

#[tokio::test]
async fn a_failed_check_is_the_feedback_and_no_reviewer_is_paid() {
    let server = Server::start().await;
    let fake = json!({"agent": ["x".repeat(312), "Short."], "reviewer": [review(true, "Good.")]});
    let run = server
        .run(faked("reflect-retry", fake, json!({"checks": [{"type": "max_chars", "value": 280}]})))
        .await;
    assert_has(&run, json!({"output": "Short.", "approved": true, "modelCalls": 3}));
    assert!(sent(&server, &run, "agent").await[1].contains("312 characters; the limit is 280"));
}

#[tokio::test]
async fn a_limit_gives_the_best_draft_and_an_outage_fails_the_run() {
    let server = Server::start().await;
    let fake = json!({"agent": ["Short.", "Much too long."], "reviewer": [review(false, "Dull.")]});
    let request = json!({"checks": [{"type": "max_words", "value": 1}], "limits": {"maxModelCalls": 3}});
    let run = server.run(faked("reflect-retry", fake, request)).await;
    assert_has(&run, json!({"output": "Short.", "approved": false, "stopReason": "limit_reached"}));

    let fake = json!({"agent": ["Short."], "reviewer": [{"error": "provider_unavailable"}]});
    let run = server.run(faked("reflect-retry", fake, json!({}))).await;
    assert_eq!(run["error"]["code"], "provider_unavailable");
}

#[tokio::test]
async fn no_later_attempt_repeats_a_refund() {
    let server = Server::start().await;
    for (name, options) in [
        ("reflect-retry", json!({})),
        ("self-refine", json!({})),
        ("cascade", json!({"models": ["a/b", "a/c"]})),
    ] {
        let (tool, agent) = refund_tool().await;
        let fake = json!({
            "agent": [refund_call("late"), "Done.", refund_call("it was late"), "Refunded, sorry."],
            "reviewer": [{"approved": false, "score": 10}, {"approved": true, "score": 99}],
        });
        let run = server.run(faked(name, fake, json!({"agent": agent, "options": options}))).await;
        assert_has(&run, json!({"output": "Refunded, sorry.", "approved": true}));
        assert_eq!(tool.count(), 1, "{name}");
        assert!(sent(&server, &run, "agent").await[2].contains("R-77"), "{name}");
        assert!(sent(&server, &run, "reviewer").await[0].contains("R-77"), "{name}");
    }
}

#[tokio::test]
async fn a_cascade_pays_the_next_model_only_after_a_failure() {
    let model = Mock::start(async |request| match request.body["model"].as_str().unwrap() {
        "small" => completion("It is 41."),
        _ => completion("It is 42."),
    })
    .await;
    let server = Server::with_model(&model).await;
    let options = json!({"models": ["openai/small", "openai/large", "openai/huge"], "review": false});
    let checks = json!([{"type": "number", "value": 42}]);
    let run =
        server.run(json!({"task": "6 × 7?", "loop": "cascade", "options": options, "checks": checks})).await;

    assert_has(&run, json!({"output": "It is 42.", "approved": true}));
    assert_eq!(step_types(&run), ["attempt", "review_rejected", "escalated", "attempt", "review_approved"]);
    let asked: Vec<Value> = model.received().iter().map(|request| request.body["model"].clone()).collect();
    assert_eq!(asked, ["small", "large"]);
}

#[tokio::test]
async fn the_reviewer_has_its_own_model_and_gives_reasons_before_its_verdict() {
    let model = Mock::saying(&["Hello.", r#"{"feedback": "Good.", "approved": true}"#]).await;
    let options = json!({"reviewerModel": "openai/gpt-4o", "reviewerTemperature": 0.1});
    Server::with_model(&model)
        .await
        .run(json!({"task": "Hi", "loop": "reflect-retry", "options": options}))
        .await;

    let request = &model.received()[1].body;
    assert_has(request, json!({"model": "gpt-4o", "temperature": 0.1}));
    let properties = request["response_format"]["json_schema"]["schema"]["properties"].as_object().unwrap();
    assert_eq!(properties.keys().collect::<Vec<_>>(), ["feedback", "approved"]);
}
