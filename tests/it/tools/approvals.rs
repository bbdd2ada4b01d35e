use axum::response::IntoResponse;

use super::*;
use crate::support::{Database, eventually};

fn gated(shop: &Mock) -> Value {
    refund_tool(shop, json!({"requiresApproval": true}))
}

#[tokio::test]
async fn of_two_gated_refunds_one_is_approved_and_after_a_kill_one_rejected() {
    let (shop, replica) = (shop().await, Server::on(&Database::new().await));
    let server = replica.start().await;
    let turn = refunds(&[json!({"order": 1}), json!({"order": 2})]);
    let run = server.run(request(gated(&shop), json!([turn, "One is refunded."]))).await;
    let pending = run["pending"].as_array().unwrap();
    assert_eq!(pending.iter().map(|call| &call["arguments"]["order"]).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(
        (&run["status"], &pending[0]["kind"], shop.count()),
        (&json!("waiting"), &json!("approval"), 0)
    );

    let half = answer(&server, &run, 0, json!({"approve": true})).await.expect(200);
    assert_eq!((&half["pending"][0]["id"], shop.count()), (&pending[1]["id"], 1));
    drop(server);
    let server = replica.start().await;
    let done = answer(&server, &run, 1, json!({"approve": false, "reason": "Too old."})).await.expect(200);

    assert_eq!((outcomes(&done), shop.count()), (vec!["succeeded", "rejected"], 1));
    assert_eq!(shop.received()[0].body["arguments"]["order"], 1);
    assert!(last_prompt(&server, &run, "agent").await.contains("Too old."));
}

#[tokio::test]
async fn the_same_approval_sent_many_times_at_once_refunds_once() {
    let (shop, replica) = (shop().await, Server::on(&Database::new().await));
    let servers = [replica.start().await, replica.start().await];
    let run = servers[0].run(request(gated(&shop), json!([refund(1), "Done."]))).await;

    let approvals = (0..8).map(|index| answer(&servers[index % 2], &run, 0, json!({"approve": true})));
    for reply in futures_util::future::join_all(approvals).await {
        assert_eq!(outcomes(&reply.expect(200)), ["succeeded"]);
    }
    answer(&servers[0], &run, 0, json!({"approve": false})).await.expect_problem(409, "already_answered");
    assert_eq!(shop.count(), 1);
}

#[tokio::test]
async fn an_approval_is_good_for_one_call() {
    let (shop, server) = (shop().await, Server::start().await);
    let first = server.run(request(gated(&shop), json!([refund(1), refund(2), "Done."]))).await;
    let second = answer(&server, &first, 0, json!({"approve": true})).await.expect(200);
    assert_ne!(second["pending"][0]["id"], first["pending"][0]["id"]);

    let again = answer(&server, &first, 0, json!({"approve": true})).await.expect(200);
    assert_eq!((&again["status"], shop.count()), (&json!("waiting"), 1));
}

#[tokio::test]
async fn a_rejected_call_is_not_put_to_the_person_again() {
    let (shop, server) = (shop().await, Server::start().await);
    let run = server.run(request(gated(&shop), json!([refund(1), refund(1), "Sorry."]))).await;
    let done = answer(&server, &run, 0, json!({"approve": false})).await.expect(200);
    assert_eq!((outcomes(&done), shop.count()), (vec!["rejected"; 2], 0));
}

#[tokio::test]
async fn edited_arguments_are_checked_sent_and_told_to_the_model() {
    let (shop, server) = (shop().await, Server::start().await);
    let run = server.run(request(gated(&shop), json!([refund(1), refund(1), refund(2), "Done."]))).await;
    let edit =
        |order: Value| answer(&server, &run, 0, json!({"approve": true, "arguments": {"order": order}}));
    assert_eq!(edit(json!("two")).await.expect(422)["path"], "answers[0].arguments.order");

    assert_eq!(outcomes(&edit(json!(2)).await.expect(200)), ["succeeded", "repeated", "repeated"]);
    assert_eq!((&shop.received()[0].body["arguments"], shop.count()), (&json!({"order": 2}), 1));
    assert!(last_prompt(&server, &run, "agent").await.contains(r#"changed the arguments to {"order":2}"#));
}

#[tokio::test]
async fn a_tool_may_ask_for_approval_and_is_then_called_under_a_new_key() {
    let shop = Mock::start(async |request| match request.body["approved"].as_bool() {
        Some(true) => Json(json!({"output": "Refunded."})).into_response(),
        _ => Json(json!({"approvalRequired": "Over $100."})).into_response(),
    })
    .await;
    let server = Server::start().await;
    let run = server.run(request(refund_tool(&shop, json!({})), json!([refund(1), "Done."]))).await;
    assert_eq!(run["pending"][0]["reason"], "Over $100.");

    assert_eq!(
        outcomes(&answer(&server, &run, 0, json!({"approve": true})).await.expect(200)),
        ["succeeded"]
    );
    let [asked, approved] = &shop.received()[..] else { panic!("not two calls") };
    assert_eq!(asked.body["callId"], approved.body["callId"]);
    assert_ne!(asked.headers["idempotency-key"], approved.headers["idempotency-key"]);
}

#[tokio::test]
async fn the_caller_runs_a_tool_without_a_url() {
    let server = Server::start().await;
    let turn = refunds(&[json!({"order": 1}), json!({"order": 2})]);
    let run = server.run(request(json!({"name": "refund"}), json!([turn, "Done."]))).await;
    assert_eq!(run["pending"][0]["kind"], "result");
    answer(&server, &run, 0, json!({"approve": true})).await.expect_problem(422, "invalid_field");
    answer(&server, &run, 0, json!({"id": "call_9", "output": 1})).await.expect_problem(422, "unknown_call");

    answer(&server, &run, 0, json!({"output": {"tags": [], "filter": {}}})).await.expect(200);
    let done = answer(&server, &run, 1, json!({"error": "No such order."})).await.expect(200);
    assert_eq!(outcomes(&done), ["succeeded", "failed"]);
    assert!(last_prompt(&server, &run, "agent").await.contains(r#"{"tags":[],"filter":{}}"#));
}

#[tokio::test]
async fn a_waiting_run_holds_no_worker_and_expires_when_it_said() {
    let shop = shop().await;
    let server = Server::on(&Database::new().await).env("AGENT_LOOPS_CONCURRENCY", 1).start().await;
    let request = request(gated(&shop), json!([refund(1), "Done."]));
    let patient = server.run(request.clone()).await;
    let expiry: chrono::DateTime<chrono::Utc> =
        patient["pending"][0]["expiresAt"].as_str().unwrap().parse().unwrap();
    assert_eq!((expiry - chrono::Utc::now()).num_days(), 6);

    let id = server.submit(merged(request, json!({"limits": {"waitSeconds": 0.2}}))).await;
    let expired = eventually("the wait expires", async || {
        Some(server.wait(&id).await).filter(|run| run["status"] == "failed")
    })
    .await;
    assert_eq!(expired["error"]["code"], "wait_expired");
    let late = json!({"id": patient["pending"][0]["id"], "approve": true});
    server.post(&path(&expired, "resume"), json!({"answers": [late]})).await.expect_problem(409, "run_ended");
    assert_eq!(shop.count(), 0);
}

#[tokio::test]
async fn every_loop_waits_for_an_approval_and_refunds_once() {
    let model = Mock::saying(&["Unused."]).await;
    let server = Server::with_model(&model).await;
    let approval = json!({"feedback": "Good.", "approved": true});
    let score = json!({"reasoning": "Good.", "feedback": [], "score": 99});
    for (name, options, reviewer) in [
        ("react", json!({}), &approval),
        ("plan-execute", json!({}), &approval),
        ("reflect-retry", json!({}), &approval),
        ("self-refine", json!({"rules": "Be kind."}), &score),
        ("cascade", json!({"models": ["openai/gpt-4o-mini", "openai/gpt-4o"]}), &approval),
        ("best-of-n", json!({"n": 2}), &approval),
    ] {
        let shop = shop().await;
        let agent = json!([refund(1), "Done.", "Done.", "Done."]);
        let fake =
            json!({"agent": agent, "planner": [{"steps": ["Refund.", "Confirm."]}], "reviewer": [reviewer]});
        let more = json!({"loop": name, "options": options, "fake": fake, "allowSideEffects": true});
        let run = server.run(merged(request(gated(&shop), json!([])), more)).await;
        assert_eq!(run["status"], "waiting", "{run}");
        let done = answer(&server, &run, 0, json!({"approve": true})).await.expect(200);
        assert_eq!((outcomes(&done), shop.count()), (vec!["succeeded"], 1), "{name}");
    }
}
