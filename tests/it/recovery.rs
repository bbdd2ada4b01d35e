//! Runs outlive their workers, and replicas share the work.

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Database, Gate, Mock, Server, completion, eventually, step_types};

const STEPS: [&str; 4] = ["attempt", "review_rejected", "attempt", "review_approved"];

/// Writes, rejects, rewrites and approves. The first rewrite waits at `gate`.
async fn model_held_at_third_call(gate: &Gate) -> Mock {
    let gate = gate.clone();
    Mock::start(move |request| {
        let gate = gate.clone();
        async move {
            if request.index == 2 {
                gate.passed().await;
            }
            completion(match (request.wants_json(), request.contains("second draft")) {
                (true, true) => r#"{"feedback": "Good.", "approved": true}"#,
                (true, false) => r#"{"feedback": "Say more.", "approved": false}"#,
                _ if request.contains("Say more.") => "The second draft.",
                _ => "The first draft.",
            })
        }
    })
    .await
}

fn reviewed() -> Value {
    json!({"task": "Write a line.", "loop": "reflect-retry"})
}

#[track_caller]
fn assert_paid_once(run: &Value) {
    assert_eq!((&run["output"], step_types(run)), (&json!("The second draft."), STEPS.to_vec()), "{run}");
    assert_eq!((&run["inputTokens"], &run["modelCalls"]), (&json!(40), &json!(4)));
}

#[tokio::test]
async fn after_kill_9_only_the_call_in_flight_is_repeated() {
    let model = model_held_at_third_call(&Gate::default()).await;
    // With a lease this long, only the lost session lock can reveal the death in time.
    let builder = Server::on(&Database::new().await).model(&model).env("AGENT_LOOPS_LEASE_SECONDS", 3600);
    let first = builder.start().await;
    let id = first.submit(reviewed()).await;
    model.until_count(3).await;
    drop(first);

    assert_paid_once(&builder.start().await.wait(&id).await);
    let sent = model.received();
    assert_eq!((sent.len(), &sent[2].body), (5, &sent[3].body));
}

#[tokio::test]
async fn sigterm_finishes_the_call_in_flight_and_hands_the_run_back() {
    let (gate, database) = (Gate::default(), Database::new().await);
    let model = model_held_at_third_call(&gate).await;
    let builder = Server::on(&database).model(&model).env("AGENT_LOOPS_SHUTDOWN_SECONDS", 60);
    let mut first = builder.start().await;
    let id = first.submit(reviewed()).await;
    model.until_count(3).await;
    first.signal(Signal::SIGTERM);
    let is_closed = async || first.request(reqwest::Method::GET, "/healthz").send().await.err();
    eventually("the port closes", is_closed).await;
    gate.open();
    assert!(first.exited().await.success());

    assert_eq!(model.count(), 3);
    assert_eq!(
        database.count("select count(*) from agent_loops.runs where status = 'queued' and crashes = 0").await,
        1
    );
    assert_paid_once(&builder.start().await.wait(&id).await);
    assert_eq!(model.count(), 4);
}

#[tokio::test]
async fn a_call_that_outlasts_the_shutdown_grace_is_handed_back_too() {
    let (model, database) = (model_held_at_third_call(&Gate::default()).await, Database::new().await);
    let mut server = Server::on(&database).model(&model).env("AGENT_LOOPS_SHUTDOWN_SECONDS", 0).start().await;
    server.submit(reviewed()).await;
    model.until_count(3).await;
    server.signal(Signal::SIGTERM);
    assert!(server.exited().await.success());
    assert_eq!(
        database.count("select count(*) from agent_loops.runs where status = 'queued' and crashes = 0").await,
        1
    );
}

#[tokio::test]
async fn a_frozen_worker_loses_its_run_and_reports_the_new_owners_result() {
    let gate = Gate::default();
    let model = model_held_at_third_call(&gate).await;
    let builder = Server::on(&Database::new().await).model(&model);
    let frozen = builder.clone().env("AGENT_LOOPS_LEASE_SECONDS", 1).start().await;
    let id = frozen.submit(reviewed()).await;
    model.until_count(3).await;
    frozen.signal(Signal::SIGSTOP);
    let run = builder.start().await.wait(&id).await;
    assert_paid_once(&run);

    gate.open();
    frozen.signal(Signal::SIGCONT);
    assert_eq!(frozen.wait(&id).await, run);
    assert_eq!(model.count(), 5);
}

#[tokio::test]
async fn one_replica_accepts_another_executes_and_a_third_reports() {
    let gate = Gate::default();
    let model = model_held_at_third_call(&gate).await;
    let builder = Server::on(&Database::new().await).model(&model);
    let api = builder.clone().role("api");
    let (front, reader) = tokio::join!(api.start(), api.start());
    let id = front.submit(reviewed()).await;
    assert_eq!(reader.get(&format!("/runs/{id}?wait=0.3")).await.expect(200)["status"], "queued");

    let worker = builder.role("worker").start().await;
    worker.get("/runs").await.expect_problem(404, "not_found");
    let release = async {
        model.until_count(3).await;
        gate.open();
    };
    assert_paid_once(&tokio::join!(reader.wait(&id), release).0);
}

#[tokio::test]
async fn cancelling_on_one_replica_frees_the_slot_on_another() {
    let model = model_held_at_third_call(&Gate::default()).await;
    let builder = Server::on(&Database::new().await).model(&model).env("AGENT_LOOPS_CONCURRENCY", 1);
    let (front, _worker) = (builder.clone().role("api").start().await, builder.role("worker").start().await);
    let id = front.submit(reviewed()).await;
    model.until_count(3).await;
    assert_eq!(front.post(&format!("/runs/{id}/cancel"), json!({})).await.expect(200)["status"], "cancelled");
    assert_paid_once(&front.run(reviewed()).await);
}

#[tokio::test]
async fn past_its_concurrency_the_service_queues() {
    let (gate, database) = (Gate::default(), Database::new().await);
    let held = gate.clone();
    let model = Mock::start(move |_| {
        let held = held.clone();
        async move {
            held.passed().await;
            completion("Done.")
        }
    })
    .await;
    let server = Server::on(&database).model(&model).env("AGENT_LOOPS_CONCURRENCY", 3).start().await;
    let ids = join_all((0..40).map(|_| server.submit(json!({"task": "Hello"})))).await;
    model.until_count(3).await;
    assert_eq!(database.count("select count(*) from agent_loops.runs where status = 'queued'").await, 37);

    gate.open();
    for run in join_all(ids.iter().map(|id| server.wait(id))).await {
        assert_eq!(run["output"], "Done.");
    }
    assert_eq!(model.count(), 40);
}

/// Kills a run's worker at its third call, changes what is stored, and lets another worker go on.
async fn finish_after(change: &str) -> (Value, Mock) {
    let (model, database) = (model_held_at_third_call(&Gate::default()).await, Database::new().await);
    let builder = Server::on(&database).model(&model);
    let first = builder.start().await;
    let id = first.submit(reviewed()).await;
    model.until_count(3).await;
    drop(first);
    database.execute(change).await;
    (builder.start().await.wait(&id).await, model)
}

#[tokio::test]
async fn recorded_replies_stand_when_a_prompt_is_reworded() {
    let (run, model) =
        finish_after("update agent_loops.runs set spec = replace(spec, 'a line', 'a verse')").await;
    assert_paid_once(&run);
    assert_eq!(model.count(), 5);
}

#[tokio::test]
async fn another_kind_of_call_at_a_recorded_place_fails_the_run() {
    let (run, model) =
        finish_after("update agent_loops.runs set spec = replace(spec, 'reflect-retry', 'plan-execute')")
            .await;
    assert_eq!((&run["error"]["code"], model.count()), (&json!("replay_mismatch"), 3));
}

#[tokio::test]
async fn a_run_that_keeps_killing_its_worker_is_given_up() {
    let (run, model) = finish_after("update agent_loops.runs set status = 'queued', crashes = 6").await;
    assert_eq!(
        (&run["error"]["code"], &run["inputTokens"], model.count()),
        (&json!("crashed"), &json!(20), 3)
    );
}

#[tokio::test]
async fn an_unreadable_run_fails_without_its_neighbours() {
    let database = Database::new().await;
    let front = Server::on(&database).role("api").start().await;
    let ids =
        join_all((0..3).map(|_| front.submit(json!({"task": "Hello", "fake": {"agent": ["Done."]}})))).await;
    database.execute(&format!("update agent_loops.runs set spec = '{{' where id = '{}'", ids[1])).await;
    let _worker = Server::on(&database).start().await;
    for id in [&ids[0], &ids[2]] {
        assert_eq!(front.wait(id).await["output"], "Done.");
    }
    let failed = "select count(*) from agent_loops.runs where status = 'failed'";
    eventually("the unreadable run fails", async || (database.count(failed).await == 1).then_some(())).await;
}
