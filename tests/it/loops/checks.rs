use serde_json::json;

use super::{assert_has, faked, sent};
use crate::support::{Mock, Server};

#[tokio::test]
async fn every_loop_reports_its_checks() {
    let server = Server::start().await;
    let fake = json!({"agent": vec!["Too long."; 5], "planner": [{"steps": ["Write it"]}]});
    for name in ["react", "plan-execute", "reflect-retry", "self-refine", "best-of-n"] {
        let run = server
            .run(faked(name, fake.clone(), json!({"checks": [{"type": "max_chars", "value": 3}]})))
            .await;
        let checks =
            json!([{"type": "max_chars", "passed": false, "detail": "9 characters; the limit is 3"}]);
        assert_has(&run, json!({"status": "succeeded", "approved": false, "checks": checks}));
    }
}

#[tokio::test]
async fn what_cannot_work_is_refused_at_submission() {
    let server = Server::start().await;
    for (name, request, code, path) in [
        ("react", json!({"checks": [{"type": "matches", "value": "("}]}), "invalid_check", "checks[0].value"),
        ("react", json!({"checks": [{"type": "maxchars"}]}), "unknown_check", "checks[0].type"),
        ("reflect-retry", json!({"options": {"maxRetry": 1}}), "unknown_field", "options.maxRetry"),
        ("self-refine", json!({"options": {"minScore": 101}}), "invalid_field", "options.minScore"),
        ("self-refine", json!({"options": {"rules": vec!["x"; 201]}}), "invalid_field", "options.rules"),
        ("best-of-n", json!({"options": {"n": 0}}), "invalid_field", "options.n"),
        ("cascade", json!({}), "missing_field", "options.models"),
    ] {
        let problem = server.post("/runs", faked(name, json!({}), request)).await.expect_problem(422, code);
        assert!(problem.to_string().contains(path), "{problem}");
    }
}

#[tokio::test]
async fn the_callers_validator_drives_a_revision_and_is_asked_once_a_draft() {
    let validator = Mock::start(async |request| {
        let passed = request.body["arguments"]["answer"] == "SELECT 1";
        axum::Json(json!({"output": {"passed": passed, "detail": "The SQL does not parse."}}))
    })
    .await;
    let server = Server::start().await;
    let request = json!({"checks": [{"type": "url", "value": validator.url}], "options": {"review": false}});
    let run = server.run(faked("reflect-retry", json!({"agent": ["SELEC 1", "SELECT 1"]}), request)).await;

    assert_has(&run, json!({"output": "SELECT 1", "approved": true}));
    assert!(sent(&server, &run, "agent").await[1].contains("The SQL does not parse."));
    assert_eq!(validator.count(), 2);
    assert!(validator.received()[0].headers.contains_key("webhook-signature"));
}

#[tokio::test]
async fn a_validator_without_a_verdict_passes_nothing() {
    let validator = Mock::start(async |_| axum::Json(json!({"output": "fine"}))).await;
    let request = json!({"checks": [{"type": "url", "value": validator.url}]});
    let run = Server::start().await.run(faked("react", json!({"agent": ["Hello"]}), request)).await;
    assert_eq!((&run["status"], &run["error"]["code"]), (&json!("failed"), &json!("tool_unavailable")));
}
