use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use nix::sys::signal::Signal;

use super::*;
use crate::support::{Database, completion, eventually, tool_calls};

fn reworded() -> Value {
    refunds(&[json!({"order": 1, "reason": "The customer asked."})])
}

#[tokio::test]
async fn a_model_failure_after_a_refund_and_a_retry_refund_once() {
    let model = Mock::start(async |request| match request.index {
        0 | 2 => tool_calls(&[("refund", json!({"order": 1}))]),
        1 => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        _ => completion("Done."),
    })
    .await;
    let (shop, server) = (shop().await, Server::with_model(&model).await);
    let run =
        server.run(json!({"task": "Refund.", "agent": {"tools": [refund_tool(&shop, json!({}))]}})).await;
    assert_eq!((&run["error"]["code"], tool_steps(&run).len()), (&json!("provider_unavailable"), 1));

    let retried = server.post(&path(&run, "retry?wait=60"), json!({})).await.expect(200);
    assert_eq!((outcomes(&retried), shop.count()), (vec!["succeeded", "repeated"], 1));
}

#[tokio::test]
async fn a_fallback_model_goes_on_from_the_refunds_result() {
    let model = Mock::start(async |request| match request.body["model"].as_str() {
        _ if request.index == 0 => tool_calls(&[("refund", json!({"order": 1}))]),
        Some("gpt-4o-mini") => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        _ if request.index == 2 => tool_calls(&[("refund", json!({"reason": null, "order": 1.0}))]),
        _ => completion("Done."),
    })
    .await;
    let shop = shop().await;
    let agent = json!({"fallbackModels": ["openai/gpt-4o"], "tools": [refund_tool(&shop, json!({}))]});
    let run = Server::with_model(&model).await.run(json!({"task": "Refund.", "agent": agent})).await;

    assert_eq!((outcomes(&run), shop.count()), (vec!["succeeded", "repeated"], 1));
    assert!(model.received()[2].contains("Refunded $38."));
}

#[tokio::test]
async fn a_revision_that_asks_in_other_words_gets_the_first_result() {
    let server = Server::with_model(&Mock::saying(&["Unused."]).await).await;
    let verdicts =
        json!([{"feedback": "Too curt.", "approved": false}, {"feedback": "Good.", "approved": true}]);
    let scores = json!([{"reasoning": "Curt.", "feedback": ["Be kind."], "score": 9}, {"reasoning": "Good.", "feedback": [], "score": 99}]);
    for (name, options, reviewer) in [
        ("reflect-retry", json!({}), &verdicts),
        ("self-refine", json!({"rules": "Be kind."}), &scores),
        ("cascade", json!({"models": ["openai/gpt-4o-mini", "openai/gpt-4o"]}), &verdicts),
    ] {
        let shop = shop().await;
        let fake =
            json!({"agent": [refund(1), "Done.", reworded(), "It is done, sorry."], "reviewer": reviewer});
        let more = json!({"loop": name, "options": options, "fake": fake});
        let run = server.run(merged(request(refund_tool(&shop, json!({})), json!([])), more)).await;

        assert_eq!((outcomes(&run), shop.count()), (vec!["succeeded", "repeated"], 1), "{name}");
        assert!(tool_steps(&run)[1]["content"].as_str().unwrap().contains("Refunded $38."));
        assert!(last_prompt(&server, &run, "reviewer").await.contains("Refunded $38."), "{name}");
    }
}

#[tokio::test]
async fn identical_calls_in_one_turn_or_a_later_plan_step_are_made_once() {
    let (shop, server) = (shop().await, Server::start().await);
    let twice = refunds(&[json!({"order": 1}), json!({"order": 1})]);
    let agent = json!([twice, "Refunded.", refund(1), refund(2), "Both.", "Done."]);
    let fake = json!({"agent": agent, "planner": [{"steps": ["Refund one.", "Refund the rest."]}]});
    let more = json!({"loop": "plan-execute", "fake": fake});
    let run = server.run(merged(request(refund_tool(&shop, json!({})), json!([])), more)).await;
    assert_eq!((outcomes(&run), shop.count()), (vec!["succeeded", "repeated", "repeated", "succeeded"], 2));
}

#[tokio::test]
async fn after_a_timeout_the_outcome_is_unknown_and_the_tool_is_not_called_again() {
    let ((shop, _gate), server) = (slow_shop().await, Server::start().await);
    let tool = refund_tool(&shop, json!({"timeoutSeconds": 2}));
    let run = server.run(request(tool, json!([refund(1), reworded(), "I am not sure."]))).await;

    assert_eq!((outcomes(&run), shop.count()), (vec!["unknown", "repeated"], 1));
    assert!(last_prompt(&server, &run, "agent").await.contains("Outcome unknown: no reply within 2s"));
}

#[tokio::test]
async fn a_call_cut_off_by_a_kill_is_sent_again_only_if_idempotent() {
    for (idempotent, outcome, sent) in [(false, "unknown", 1), (true, "succeeded", 2)] {
        let ((shop, gate), replica) = (slow_shop().await, Server::on(&Database::new().await));
        let server = replica.start().await;
        let tool = refund_tool(&shop, json!({"idempotent": idempotent}));
        let id = server.submit(request(tool, json!([refund(1), "Done."]))).await;
        shop.until_count(1).await;
        drop(server);
        gate.open();

        let run = replica.start().await.wait(&id).await;
        assert_eq!((outcomes(&run), shop.count()), (vec![outcome], sent));
        let calls = shop.received();
        assert_eq!(calls[0].headers["idempotency-key"], calls[sent - 1].headers["idempotency-key"]);
    }
}

#[tokio::test]
async fn a_cut_off_call_stays_unknown_when_sending_it_again_is_turned_away() {
    let shop = Mock::start(async |request| match request.index {
        0 => std::future::pending().await,
        _ => StatusCode::NOT_FOUND,
    })
    .await;
    let replica = Server::on(&Database::new().await);
    let server = replica.start().await;
    let tool = refund_tool(&shop, json!({"idempotent": true}));
    let id = server.submit(request(tool, json!([refund(1), refund(1), "Done."]))).await;
    shop.until_count(1).await;
    drop(server);

    let run = replica.start().await.wait(&id).await;
    assert_eq!((outcomes(&run), shop.count()), (vec!["unknown", "repeated"], 2));
}

#[tokio::test]
async fn a_run_cancelled_during_a_refund_says_that_its_outcome_is_unknown() {
    let ((shop, _gate), server) = (slow_shop().await, Server::start().await);
    let id = server.submit(request(refund_tool(&shop, json!({})), json!([refund(1), "Done."]))).await;
    shop.until_count(1).await;

    let run = server.post(&format!("/runs/{id}/cancel"), json!({})).await.expect(200);
    assert_eq!(tool_steps(&run)[0]["status"], "unknown");
    assert_eq!(server.wait(&id).await, run);
}

#[tokio::test]
async fn a_tool_slower_than_the_lease_is_called_once() {
    let (shop, gate) = slow_shop().await;
    let replica = Server::on(&Database::new().await).env("AGENT_LOOPS_LEASE_SECONDS", 3);
    let (server, _rival) = (replica.start().await, replica.start().await);
    let id = server
        .submit(request(refund_tool(&shop, json!({"idempotent": true})), json!([refund(1), "Done."])))
        .await;
    shop.until_count(1).await;
    tokio::time::sleep(Duration::from_secs(7)).await;
    gate.open();
    assert_eq!((outcomes(&server.wait(&id).await), shop.count()), (vec!["succeeded"], 1));
}

#[tokio::test]
async fn a_frozen_worker_that_wakes_writes_nothing_and_calls_no_tool() {
    let gate = Gate::default();
    let held = gate.clone();
    let model = Mock::start(move |request| {
        let held = held.clone();
        async move {
            match request.index {
                0 => {
                    held.passed().await;
                    tool_calls(&[("refund", json!({"order": 666}))])
                }
                1 => tool_calls(&[("refund", json!({"order": 1}))]),
                _ => completion("Done."),
            }
        }
    })
    .await;
    let (shop, database) = (shop().await, Database::new().await);
    let replica = Server::on(&database).model(&model);
    let mut frozen = replica.clone().env("AGENT_LOOPS_LEASE_SECONDS", 3).start().await;
    let id =
        frozen.submit(json!({"task": "Refund.", "agent": {"tools": [refund_tool(&shop, json!({}))]}})).await;
    model.until_count(1).await;
    frozen.signal(Signal::SIGSTOP);
    gate.open();

    let heir = replica.start().await;
    let run = heir.wait(&id).await;
    let commits = database.count("select count(*) from agent_loops.journal").await;
    frozen.signal(Signal::SIGCONT);
    eventually("the frozen worker signs on again", async || {
        (database.count("select count(*) from agent_loops.workers").await == 2).then_some(())
    })
    .await;
    // A clean exit waits for whatever it still had under way.
    frozen.signal(Signal::SIGTERM);
    frozen.exited().await;

    assert_eq!((outcomes(&run), shop.count()), (vec!["succeeded"], 1));
    assert_eq!(shop.received()[0].body["arguments"]["order"], 1);
    assert_eq!(database.count("select count(*) from agent_loops.journal").await, commits);
    assert_eq!(heir.wait(&id).await, run);
}

#[tokio::test]
async fn sampling_never_touches_the_real_tool_by_default() {
    let (shop, server) = (shop().await, Server::start().await);
    let sampled = |settings| {
        let request = request(refund_tool(&shop, settings), json!([refund(1), "Done.", "Done."]));
        merged(request, json!({"loop": "best-of-n", "options": {"n": 2}}))
    };
    server.post("/runs", sampled(json!({}))).await.expect_problem(422, "side_effects_refused");
    let run = server.run(sampled(json!({"mockOutput": "Pretended."}))).await;
    assert_eq!((outcomes(&run), shop.count()), (vec!["mocked"], 0));
}

#[tokio::test]
async fn an_answer_sent_back_for_its_form_does_not_refund_again() {
    let (shop, server) = (shop().await, Server::start().await);
    let replies = json!([refund(1), "Done.", reworded(), {"refunded": true}]);
    let mut request = request(refund_tool(&shop, json!({})), replies);
    request["agent"]["outputSchema"] = json!({"type": "object"});
    assert_eq!((outcomes(&server.run(request).await), shop.count()), (vec!["succeeded", "repeated"], 1));
}

#[tokio::test]
async fn a_scripts_drafts_side_by_side_refund_once_unless_they_are_separate_work() {
    let server = Server::start().await;
    let script = "export default async (ctx) => {
        await Promise.all(['a', 'b'].map((text) => ctx.prompt(text, { separate: ctx.options.separate })));
        return 'Done.';
    }";
    assert!(server.put("/loops/drafts", json!({"script": script})).await.status < 300);
    for (separate, requires_approval, second, sent) in
        [(false, false, "repeated", 1), (false, true, "repeated", 1), (true, false, "succeeded", 2)]
    {
        let shop = shop().await;
        let tool = refund_tool(&shop, json!({"requiresApproval": requires_approval}));
        let more = json!({"loop": "drafts", "options": {"separate": separate}});
        let mut run =
            server.run(merged(request(tool, json!([refund(1), reworded(), "A.", "B."])), more)).await;
        if requires_approval {
            assert_eq!(run["pending"].as_array().unwrap().len(), 1);
            run = answer(&server, &run, 0, json!({"approve": true})).await.expect(200);
        }
        assert_eq!((outcomes(&run), shop.count()), (vec!["succeeded", second], sent));
    }
}

#[tokio::test]
async fn a_refund_whose_reply_has_blank_fields_has_succeeded() {
    let shop =
        Mock::start(async |_| Json(json!({"output": "Refunded.", "error": [], "approvalRequired": ""})))
            .await;
    let replies = json!([refund(1), refund(1), "Done."]);
    let run = Server::start().await.run(request(refund_tool(&shop, json!({})), replies)).await;
    assert_eq!((outcomes(&run), shop.count()), (vec!["succeeded", "repeated"], 1));
}
