use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Barrier;

use super::{assert_has, faked, refund_call, refund_tool, sent};
use crate::support::{Database, Mock, Server, completion, step_types};

#[tokio::test]
async fn a_plan_is_trimmed_and_each_step_sees_the_earlier_results() {
    let server = Server::start().await;
    let fake = json!({"planner": [{"steps": ["A", "B", "C"]}], "agent": ["RESULT-A", "RESULT-B", "Answer."]});
    let run = server.run(faked("plan-execute", fake, json!({"options": {"maxSteps": 2}}))).await;

    assert_has(&run, json!({"output": "Answer.", "approved": true, "fellBack": false}));
    assert_eq!(step_types(&run), ["plan", "step", "step", "answer"]);
    let requests = sent(&server, &run, "agent").await;
    assert!(
        requests[1].contains("RESULT-A")
            && requests[2].contains("RESULT-A")
            && requests[2].contains("RESULT-B")
    );
    assert!(requests.iter().all(|request| request.matches("Write a tweet.").count() == 1));
}

#[tokio::test]
async fn independent_steps_run_at_once_and_a_step_sees_only_what_it_needs() {
    let mut steps: Vec<Value> = (1..=5).map(|n| json!({"step": format!("PART-{n}"), "needs": []})).collect();
    steps.push(json!({"step": "JOIN", "needs": [2, 4]}));
    let (plan, all_five) = (json!({"steps": steps}).to_string(), Arc::new(Barrier::new(5)));
    let model = Mock::start(move |request| {
        let (plan, all_five) = (plan.clone(), all_five.clone());
        async move {
            match request.index {
                0 => completion(&plan),
                1..=5 => {
                    all_five.wait().await;
                    let part = (1..=5).find(|n| request.contains(&format!("PART-{n}"))).unwrap();
                    completion(&format!("RESULT-{part}"))
                }
                _ => completion("Done."),
            }
        }
    })
    .await;
    let server = Server::with_model(&model).await;
    let run = server.run(json!({"task": "Go", "loop": "plan-execute", "options": {"maxSteps": 6}})).await;

    assert_eq!(run["output"], "Done.");
    let results_in = |call: usize| {
        (1..=5).filter(|n| model.received()[call].contains(&format!("RESULT-{n}"))).collect::<Vec<_>>()
    };
    assert_eq!((results_in(6), results_in(7)), (vec![2, 4], vec![1, 2, 3, 4, 5]));
}

#[tokio::test]
async fn a_plan_of_one_step_is_answered_directly() {
    let fake = json!({"planner": [{"steps": ["Write it"]}], "agent": ["Answer."]});
    let run = Server::start().await.run(faked("plan-execute", fake, json!({}))).await;
    assert_eq!((step_types(&run), &run["output"]), (vec!["plan", "answer"], &json!("Answer.")));
}

#[tokio::test]
async fn a_broken_plan_falls_back_or_throws_but_an_outage_does_neither() {
    let server = Server::start().await;
    let with_plan = |plan: &Value, options| {
        faked("plan-execute", json!({"planner": [plan], "agent": ["Answer."]}), json!({"options": options}))
    };
    for plan in [json!({"steps": []}), json!("First, think."), json!({"steps": [7]})] {
        let run = server.run(with_plan(&plan, json!({}))).await;
        assert_has(&run, json!({"output": "Answer.", "fellBack": true}));
        assert_eq!(step_types(&run), ["fallback", "answer"]);
        let run = server.run(with_plan(&plan, json!({"onPlanningFailure": "throw"}))).await;
        assert_eq!(run["error"]["code"], "planning_failed");
    }
    assert!(server.log().contains("planning failed"));
    let run = server.run(with_plan(&json!({"error": "provider_unavailable"}), json!({}))).await;
    assert_eq!((&run["error"]["code"], &run["fellBack"]), (&json!("provider_unavailable"), &json!(false)));
}

#[tokio::test]
async fn neither_a_later_step_nor_the_answer_repeats_a_refund() {
    let (tool, agent) = refund_tool().await;
    let replies =
        json!([refund_call("late"), "One.", refund_call("late"), "Two.", refund_call("slow"), "Done."]);
    let fake = json!({"planner": [{"steps": ["Refund", "Confirm"]}], "agent": replies});
    let run = Server::start().await.run(faked("plan-execute", fake, json!({"agent": agent}))).await;
    assert_eq!((&run["output"], tool.count()), (&json!("Done."), 1));
}

#[tokio::test]
async fn a_retry_makes_only_the_step_that_failed() {
    let server = Server::start().await;
    let plan = json!({"steps": [{"step": "A", "needs": []}, {"step": "B", "needs": []}, "C"]});
    let replies = json!([{"error": "provider_unavailable"}, "B done", "A done", "C done", "Answer."]);
    let run =
        server.run(faked("plan-execute", json!({"planner": [plan], "agent": replies}), json!({}))).await;
    assert_eq!(run["status"], "failed");
    let run = server.post(&format!("/runs/{}/retry?wait=60", run["id"].as_str().unwrap()), json!({})).await;
    assert_eq!(run.expect(200)["output"], "Answer.");
}

#[tokio::test]
async fn what_is_stored_grows_with_the_steps_and_no_faster() {
    let database = Database::new().await;
    let server = Server::on(&database).start().await;
    let mut stored = Vec::new();
    for steps in [10, 100] {
        let replies: Vec<String> = (0..=steps).map(|step| format!("Result {step}. ").repeat(20)).collect();
        let fake = json!({"planner": [{"steps": vec!["Go on"; steps]}], "agent": replies});
        let run = server.run(faked("plan-execute", fake, json!({"options": {"maxSteps": steps}}))).await;
        let id = run["id"].as_str().unwrap();
        let size = format!("select sum(length(j::text)) from agent_loops.journal j where run_id = '{id}'");
        stored.push(database.count(&size).await);
    }
    assert!(stored[1] < 11 * stored[0], "{stored:?}");
}
