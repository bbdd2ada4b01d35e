use serde_json::{Value, json};

use super::{assert_has, faked, sent};
use crate::support::{Mock, Server};

fn scored(score: i32) -> Value {
    json!({"reasoning": "Because.", "feedback": [format!("NOTE-{score}")], "score": score})
}

#[tokio::test]
async fn it_stops_at_the_score_and_records_the_rules_that_each_draft_broke() {
    let server = Server::start().await;
    let mut first = scored(60);
    first["rules"] =
        json!([{"rule": 1, "passed": true}, {"rule": 2, "passed": false}, {"rule": 9, "passed": false}]);
    let fake = json!({"agent": ["One", "Two"], "reviewer": [first, scored(85)]});
    let run = server
        .run(faked("self-refine", fake, json!({"options": {"rules": "- Be brief\n- No jargon"}})))
        .await;

    assert_has(&run, json!({"output": "Two", "approved": true, "score": 85, "iterations": 2}));
    let round = json!({"iteration": 1, "output": "One", "score": 60, "feedback": ["NOTE-60"], "brokenRules": ["No jargon"]});
    assert_eq!(run["history"][0], round);
    assert!(sent(&server, &run, "agent").await[1].contains("It breaks the rule: No jargon"));
}

#[tokio::test]
async fn it_revises_the_best_draft_then_starts_afresh_and_returns_the_best() {
    let server = Server::start().await;
    let fake = json!({
        "agent": ["DRAFT-1", "DRAFT-2", "DRAFT-3", "DRAFT-4", "DRAFT-5"],
        "reviewer": [scored(70), scored(50), scored(60), scored(80), scored(40)],
    });
    let run = server.run(faked("self-refine", fake, json!({}))).await;
    let expected =
        json!({"output": "DRAFT-4", "score": 80, "approved": false, "stopReason": "max_iterations_reached"});
    assert_has(&run, expected);

    let requests = sent(&server, &run, "agent").await;
    let shown =
        |request: &String| (1..=5).filter(|n| request.contains(&format!("DRAFT-{n}"))).collect::<Vec<_>>();
    assert_eq!(requests.iter().map(shown).collect::<Vec<_>>(), [vec![], vec![1], vec![1], vec![], vec![4]]);
    assert!(requests[3].contains("NOTE-70"), "the fresh start has the failure as a hint");
}

#[tokio::test]
async fn the_same_draft_is_reviewed_once() {
    let fake = json!({"agent": ["Same", "Same\n", "New"], "reviewer": [scored(50), scored(90)]});
    let run = Server::start().await.run(faked("self-refine", fake, json!({}))).await;
    assert_has(&run, json!({"output": "New", "approved": true, "iterations": 3, "modelCalls": 5}));
}

#[tokio::test]
async fn a_score_out_of_range_is_no_score() {
    let fake = json!({"agent": ["One", "Two", "Three"], "reviewer": [scored(150), scored(30), scored(-1)]});
    let run =
        Server::start().await.run(faked("self-refine", fake, json!({"options": {"maxIterations": 3}}))).await;
    assert_has(&run, json!({"output": "Two", "score": 30, "approved": false}));
    assert_eq!(run["history"][0]["score"], Value::Null);
}

#[tokio::test]
async fn of_drafts_that_fail_a_length_check_the_nearest_is_best() {
    let fake = json!({"agent": ["a b c d e", "a b c", "a b c d"]});
    let request = json!({"checks": [{"type": "max_words", "value": 2}], "options": {"maxIterations": 3}});
    let run = Server::start().await.run(faked("self-refine", fake, request)).await;
    assert_has(&run, json!({"output": "a b c", "approved": false, "modelCalls": 3}));
}

#[tokio::test]
async fn a_cut_off_draft_is_not_sent_back_and_each_check_is_told_once() {
    let model = Mock::start(async |request| {
        let (text, finish) = if request.index == 0 { ("RAMBLE and", "length") } else { ("Hi. Bye.", "stop") };
        axum::Json(json!({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": finish}]}))
    })
    .await;
    let checks = json!([{"type": "ends_with", "value": "Bye."}, {"type": "no_emoji"}]);
    let (agent, options) = (json!({"allowTruncated": true}), json!({"review": false}));
    let request =
        json!({"task": "Greet", "loop": "self-refine", "agent": agent, "options": options, "checks": checks});
    assert_eq!(Server::with_model(&model).await.run(request).await["output"], "Hi. Bye.");

    let second = model.received()[1].body["messages"].to_string();
    assert_eq!(
        ["RAMBLE", "Bye.", "emoji", "Be brief"].map(|part| second.matches(part).count()),
        [0, 1, 1, 1]
    );
}

#[tokio::test]
async fn each_role_has_its_temperature_and_a_stable_start_to_its_prompt() {
    let model = Mock::saying(&["One", &scored(10).to_string(), "Two", &scored(95).to_string()]).await;
    let request = json!({"task": "Tweet", "loop": "self-refine", "options": {"rules": ["Be brief"]}});
    Server::with_model(&model).await.run(request).await;

    let requests: Vec<Value> = model.received().into_iter().map(|request| request.body).collect();
    assert_eq!(requests.iter().map(|body| &body["temperature"]).collect::<Vec<_>>(), [0.7, 0.2, 0.7, 0.2]);
    assert!(
        requests[2]["messages"].as_array().unwrap().starts_with(requests[0]["messages"].as_array().unwrap())
    );
    assert_eq!(requests[1]["messages"][0], requests[3]["messages"][0]);
    let schema = &requests[1]["response_format"]["json_schema"]["schema"];
    assert_eq!(schema["required"], json!(["rules", "reasoning", "feedback", "score"]));
}
