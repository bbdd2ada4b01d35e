use serde_json::json;

use super::{assert_has, faked, refund_tool, sent};
use crate::support::{Server, step_types};

#[tokio::test]
async fn a_vote_stops_as_soon_as_it_is_decided() {
    let server = Server::start().await;
    for (samples, winner, calls) in [
        (json!(["42", "42", "42", "7", "7"]), "42", 3),
        (json!(["It is 7", "42", "42", "42", "7"]), "42", 4),
        (json!(["Lyon", "Paris", "Nice", "paris.", "Rome"]), "Paris", 5),
    ] {
        let run = server.run(faked("best-of-n", json!({"agent": samples}), json!({}))).await;
        assert_has(&run, json!({"output": winner, "approved": true, "modelCalls": calls}));
        assert_eq!(step_types(&run), [vec!["sample"; calls], vec!["answer"]].concat());
    }
}

#[tokio::test]
async fn checks_come_before_votes_and_a_failed_sample_leaves_the_others() {
    let fake = json!({"agent": ["Go 🚀", "Go 🚀", {"error": "provider_unavailable"}, "Go 🚀", "Go"]});
    let run =
        Server::start().await.run(faked("best-of-n", fake, json!({"checks": [{"type": "no_emoji"}]}))).await;
    assert_has(&run, json!({"output": "Go", "approved": true}));
}

#[tokio::test]
async fn a_judge_scores_each_distinct_sample_alone() {
    let server = Server::start().await;
    let scores = json!([{"reason": "Dull.", "score": 4}, {"reason": "Sharp.", "score": 9}, {"score": 11}]);
    let fake = json!({"agent": ["SAMPLE-A", "SAMPLE-B", "SAMPLE-A", "SAMPLE-C"], "judge": scores});
    let run = server.run(faked("best-of-n", fake, json!({"options": {"n": 4, "select": "judge"}}))).await;

    assert_has(&run, json!({"output": "SAMPLE-B", "approved": true}));
    let requests = sent(&server, &run, "judge").await;
    assert_eq!(
        requests.iter().map(|request| request.matches("SAMPLE-").count()).collect::<Vec<_>>(),
        [1, 1, 1]
    );
}

#[tokio::test]
async fn a_limit_ends_the_sampling_unapproved() {
    let request = json!({"limits": {"maxModelCalls": 2}});
    let run = Server::start().await.run(faked("best-of-n", json!({"agent": ["1", "2", "3"]}), request)).await;
    assert_has(&run, json!({"output": "1", "approved": false, "stopReason": "limit_reached"}));
}

#[tokio::test]
async fn a_tool_with_side_effects_is_refused() {
    let (_tool, agent) = refund_tool().await;
    let request = faked("best-of-n", json!({}), json!({"agent": agent}));
    Server::start().await.post("/runs", request).await.expect_problem(422, "side_effects_refused");
}
