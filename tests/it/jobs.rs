//! What comparisons and batches share: the budget, durability, cancellation and fairness.

use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};

use crate::comparisons::{asked_number, finished, numbered_tasks};
use crate::support::{Database, Gate, Mock, Reply, Server, completion, eventually};

/// Answers `free` calls for numbered tasks, and holds the others until the gate opens.
async fn model_stalling_after(free: usize, gate: &Gate) -> Mock {
    let gate = gate.clone();
    Mock::start(move |request| {
        let gate = gate.clone();
        async move {
            if !request.contains("Repeat") {
                return completion("Hello");
            }
            if request.index >= free {
                gate.passed().await;
            }
            completion(&asked_number(&request).to_string())
        }
    })
    .await
}

async fn start(server: &Server, request: Value) -> String {
    let reply = server.post("/comparisons", request).await;
    let path = reply.headers["location"].to_str().unwrap().to_owned();
    assert_eq!(reply.expect(202)["report"], Value::Null);
    path
}

fn forty_runs() -> Value {
    json!({"tasks": numbered_tasks(40), "loops": ["react"], "concurrency": 4})
}

#[tokio::test]
async fn after_a_kill_or_a_stop_only_the_calls_in_flight_are_repeated() {
    for signal in [Signal::SIGKILL, Signal::SIGTERM] {
        let (gate, database) = (Gate::default(), Database::new().await);
        let model = model_stalling_after(10, &gate).await;
        let builder = Server::on(&database).model(&model).env("AGENT_LOOPS_SHUTDOWN_SECONDS", 0);
        let mut first = builder.start().await;
        let path = start(&first, forty_runs()).await;
        model.until_count(14).await;
        first.signal(signal);
        first.exited().await;
        gate.open();

        let job = builder.start().await.get(&format!("{path}?wait=60")).await.expect(200);
        assert_eq!(
            (&job["status"], &job["report"]["variants"]["react"]["passed"]),
            (&json!("succeeded"), &json!(40))
        );
        assert_eq!((model.count(), database.count("select count(*) from agent_loops.runs").await), (44, 40));
    }
}

#[tokio::test]
async fn an_api_replica_serves_a_job_that_a_worker_runs_and_the_webhook_comes_once() {
    let (model, database) = (model_stalling_after(40, &Gate::default()).await, Database::new().await);
    let hook = Mock::start(async |_| "ok").await;
    let builder =
        Server::on(&database).model(&model).env("AGENT_LOOPS_ALLOWED_HOSTS", &hook.url["http://".len()..]);
    let api = builder.clone().role("api").start().await;
    let request = json!({"tasks": numbered_tasks(40), "loops": ["react"], "webhook": hook.url});
    let path = start(&api, request).await;
    api.get(&format!("{path}/report")).await.expect_problem(409, "no_report");

    let _workers = [builder.clone().role("worker").start().await, builder.role("worker").start().await];
    let report = api.get(&format!("{path}/report?wait=60")).await.expect(200);
    assert_eq!((model.count(), &report["variants"]["react"]["passed"]), (40, &json!(40)));
    let events = "select count(*) from agent_loops.webhook_deliveries";
    assert_eq!(database.count(events).await, 1);
    assert_eq!(database.count(&format!("{events} where kind = 'comparison.finished'")).await, 1);
}

#[tokio::test]
async fn a_coordinator_that_was_frozen_cannot_end_the_job_again() {
    let (gate, database) = (Gate::default(), Database::new().await);
    let model = model_stalling_after(10, &gate).await;
    let builder = Server::on(&database).model(&model).env("AGENT_LOOPS_LEASE_SECONDS", 1);
    let frozen = builder.start().await;
    let path = start(&frozen, forty_runs()).await;
    model.until_count(14).await;
    frozen.signal(Signal::SIGSTOP);
    gate.open();
    let job = builder.start().await.get(&format!("{path}?wait=60")).await.expect(200);
    assert_eq!(job["report"]["variants"]["react"]["passed"], 40);

    frozen.signal(Signal::SIGCONT);
    finished(&frozen, "comparisons", json!({"task": "Greet", "loops": ["react"]})).await;
    assert_eq!(frozen.get(&path).await.expect(200), job);
    assert_eq!(database.count("select count(*) from agent_loops.runs").await, 41);
}

#[tokio::test]
async fn a_job_outlasts_lost_connections() {
    let (gate, database) = (Gate::default(), Database::new().await);
    let model = model_stalling_after(10, &gate).await;
    let server = Server::on(&database).model(&model).start().await;
    let path = start(&server, forty_runs()).await;
    model.until_count(14).await;
    let cut = "select pg_terminate_backend(pid) from pg_stat_activity
               where datname = current_database() and pid <> pg_backend_pid()";
    database.execute(cut).await;
    gate.open();
    let report = eventually("it ends", async || {
        Some(server.get(&format!("{path}/report")).await).filter(|reply| reply.status == 200)
    })
    .await;
    assert_eq!(report.json["variants"]["react"]["passed"], 40);
}

#[tokio::test]
async fn a_job_leaves_room_for_a_single_run_and_cancels_to_a_partial_report() {
    let (model, database) = (model_stalling_after(10, &Gate::default()).await, Database::new().await);
    let server = Server::on(&database).model(&model).env("AGENT_LOOPS_CONCURRENCY", 4).start().await;
    let path = start(&server, json!({"tasks": numbered_tasks(1000), "loops": ["react"]})).await;
    model.until_count(13).await;
    assert_eq!(server.run(json!({"task": "Greet"})).await["output"], "Hello");
    eventually("progress shows", async || {
        (server.get(&path).await.json["progress"]["finished"] == 10).then_some(())
    })
    .await;

    let job = server.post(&format!("{path}/cancel"), json!({})).await.expect(200);
    assert_eq!((&job["status"], &job["report"]["stopped"]), (&json!("cancelled"), &json!("cancelled")));
    assert_eq!(
        (&job["report"]["variants"]["react"]["runs"], &job["report"]["failures"]),
        (&json!(10), &json!({}))
    );
    assert_eq!(database.count("select count(*) from agent_loops.runs where finished_at is null").await, 0);
    assert_eq!(server.post(&format!("{path}/cancel"), json!({})).await.expect(200), job);

    server.delete(&path).await.expect(204);
    server.get(&path).await.expect_problem(404, "not_found");
    assert_eq!(database.count("select count(*) from agent_loops.runs").await, 1);
    assert_eq!(database.count("select count(*) from agent_loops.job_tasks").await, 0);
}

#[tokio::test]
async fn a_budget_in_dollars_or_tokens_holds_with_runs_in_flight() {
    let model = model_stalling_after(usize::MAX, &Gate::default()).await;
    let server = Server::with_model(&model).await;
    for (limit, field, most) in
        [("maxCost", "cost", json!(0.0005)), ("maxTokens", "inputTokens", json!(1500))]
    {
        let before = model.count();
        let request = json!({"tasks": numbered_tasks(500), "budget": {limit: most}});
        let report = &finished(&server, "batches", request).await["report"];
        assert_eq!((&report["stopped"], &report["failures"]), (&json!("budget_reached"), &json!({})));
        assert_eq!(report["spend"]["modelCalls"], model.count() - before);
        let share = report["spend"][field].as_f64().unwrap() / most.as_f64().unwrap();
        assert!((0.5..=1.0).contains(&share), "{}", report["spend"]);
        assert_eq!(report["tasks"][499]["answers"], json!([]));
    }
}

#[tokio::test]
async fn runs_that_wait_for_the_callers_tools_can_be_found_and_answered() {
    let server = Server::start().await;
    let request = json!({
        "task": "Where?", "loops": ["react"], "metadata": {"app": "shop"},
        "agent": {"tools": [{"name": "lookup", "readOnly": true}]},
        "fake": {"agent": [{"toolCalls": [{"name": "lookup", "arguments": {}}]}, "In Leeds"]},
    });
    let path = start(&server, request).await;
    let list = format!("/runs?status=waiting&comparisonId={}", &path["/comparisons/".len()..]);
    let run = eventually("a run waits", async || server.get(&list).await.json["items"].get(0).cloned()).await;
    assert_eq!(run["metadata"]["app"], "shop");
    let answers = json!({"answers": [{"id": run["pending"][0]["id"], "output": "Leeds"}]});
    server.post(&format!("/runs/{}/resume", run["id"].as_str().unwrap()), answers).await;
    let report = server.get(&format!("{path}/report?wait=60")).await.expect(200);
    assert_eq!(report["results"]["react"]["output"], "In Leeds");
}

#[tokio::test]
async fn jobs_are_listed_by_kind_and_repeated_by_key() {
    let server = Server::start().await;
    let post = async |task: &str| {
        let request = json!({"tasks": [task], "metadata": {"day": 1}, "fake": {"agent": ["Hi"]}});
        let request = server.request(Method::POST, "/batches?wait=60").json(&request);
        Reply::of(request.header("Idempotency-Key", "monday")).await
    };
    let batch = post("Greet").await.expect(200);
    assert_eq!(post("Greet").await.expect(200), batch);
    post("Wave").await.expect_problem(409, "idempotency_conflict");
    for (query, count) in [
        ("batches?status=succeeded&loop=react&metadata.day=1", 1),
        ("batches?metadata.day=2", 0),
        ("batches?loop=cascade", 0),
        ("batches?agent=maths", 0),
        ("comparisons", 0),
    ] {
        assert_eq!(
            server.get(&format!("/{query}")).await.expect(200)["items"].as_array().unwrap().len(),
            count,
            "{query}"
        );
    }
    let id = batch["id"].as_str().unwrap();
    server.get(&format!("/comparisons/{id}")).await.expect_problem(404, "not_found");
    server.post(&format!("/batches/{id}/cancel"), json!({})).await.expect_problem(409, "job_ended");
}

#[tokio::test]
async fn a_batch_counts_how_often_each_rule_is_broken() {
    let model = Mock::start(|request| async move {
        let number = asked_number(&request);
        completion(&match request.wants_json() {
            false => if number == 0 { "A post that is far too long" } else { "A post" }.to_owned(),
            true => {
                let rules = json!([{"rule": 1, "passed": true}, {"rule": 2, "passed": number > 3}]);
                let score = if number > 3 { 95 } else { 40 };
                json!({"rules": rules, "reasoning": "", "feedback": [], "score": score}).to_string()
            }
        })
    })
    .await;
    let server = Server::with_model(&model).await;
    let request = json!({
        "tasks": (0..10).map(|number| format!("Repeat {number}")).collect::<Vec<_>>(),
        "loop": "self-refine", "options": {"rules": "Be kind\nNo jargon", "maxIterations": 1},
        "checks": [{"type": "max_chars", "value": 10}],
    });
    let stats = &finished(&server, "batches", request).await["report"]["variants"]["self-refine"];
    let rules: Value = stats["rules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| json!([rule["rule"], rule["failed"], rule["checked"]]))
        .collect();
    assert_eq!(rules, json!([["No jargon", 3, 9], ["max_chars 10", 1, 10], ["Be kind", 0, 9]]));
    assert_eq!(stats["passRate"], 0.6);
}

#[tokio::test]
async fn a_run_cannot_be_erased_from_under_its_job() {
    let gate = Gate::default();
    let model = model_stalling_after(1, &gate).await;
    let server = Server::with_model(&model).await;
    let request = json!({"tasks": numbered_tasks(2), "loops": ["react"], "concurrency": 1});
    let path = start(&server, request).await;
    model.until_count(2).await;
    let done = server.get("/runs?status=succeeded").await.expect(200);
    let run = format!("/runs/{}", done["items"][0]["id"].as_str().unwrap());

    server.delete(&run).await.expect_problem(409, "run_of_job");
    gate.open();
    server.get(&format!("{path}?wait=60")).await.expect(200);
    server.delete(&run).await.expect(204);
}

#[tokio::test]
async fn a_job_that_keeps_killing_its_workers_fails_alone() {
    let (database, model) = (Database::new().await, Mock::saying(&["Hello"]).await);
    let builder = Server::on(&database).model(&model);
    let api = builder.clone().role("api").start().await;
    let request = json!({"task": "Greet.", "loops": ["react"]});
    let (doomed, spared) = (start(&api, request.clone()).await, start(&api, request).await);
    let after_crashes = "update agent_loops.jobs j set status = 'running', worker_id = gen_random_uuid(),
        crashes = 4 + (select count(*) from agent_loops.jobs where id > j.id)";
    database.execute(after_crashes).await;

    let _worker = builder.role("worker").start().await;
    let doomed = api.get(&format!("{doomed}?wait=60")).await.expect(200);
    assert_eq!(doomed["error"], "The job could not go on: its worker died 6 times in a row");
    assert_eq!(api.get(&format!("{spared}?wait=60")).await.expect(200)["status"], "succeeded");
    assert_eq!(model.count(), 1);
}
