//! The run routes, used as an app would use them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Database, Gate, Mock, Reply, Server, completion, step_types};

fn faked(task: &str) -> Value {
    json!({"task": task, "fake": {"agent": ["Done."]}})
}

#[tokio::test]
async fn a_run_is_accepted_then_polled() {
    let model = Mock::saying(&["It ships tomorrow."]).await;
    let server = Server::with_model(&model).await;
    let request = json!({
        "task": "Where is order 1234?",
        "agent": {"instructions": "You answer questions about orders."},
        "messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}],
        "metadata": {"ticket": 77},
    });
    let accepted = server.post("/runs", request).await;
    let location = accepted.headers["location"].to_str().unwrap().to_owned();
    let id = accepted.expect(202)["id"].as_str().unwrap().to_owned();
    assert_eq!(location, format!("/runs/{id}"));

    let run = server.wait(&id).await;
    assert_eq!((&run["status"], &run["output"]), (&json!("succeeded"), &json!("It ships tomorrow.")));
    assert_eq!(
        (&run["approved"], &run["stopReason"], &run["faked"]),
        (&json!(true), &json!("success"), &json!(false))
    );
    assert_eq!(
        (&run["inputTokens"], &run["outputTokens"], &run["cost"]),
        (&json!(10), &json!(5), &json!(4.5e-6))
    );
    assert_eq!((step_types(&run), &run["metadata"]), (vec!["answer"], &json!({"ticket": 77})));
    assert_eq!(server.get(&location).await.expect(200), run, "the stored run differs from the one in memory");

    let sent = &model.received()[0].body["messages"];
    let roles: Vec<&Value> = sent.as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
    let calls = server.get(&format!("{location}/calls")).await.expect(200);
    assert_eq!(calls["items"][0]["messages"], *sent);
    assert_eq!(calls["items"][0]["reply"]["content"], "It ships tomorrow.");
}

#[tokio::test]
async fn bad_requests_name_their_cause_and_store_nothing() {
    let database = Database::new().await;
    let server = Server::on(&database).start().await;
    let with = |field: &str, value: Value| {
        let mut request = faked("Hello");
        request[field] = value;
        request
    };
    let cases = [
        (json!({}), "missing_field", "task"),
        (json!({"task": "Hello"}), "no_model", "agent.model"),
        (faked(" \n"), "invalid_field", "task"),
        (faked(&"x".repeat((1 << 20) + 1)), "too_large", "task"),
        (with("taks", json!(1)), "unknown_field", "taks"),
        (with("agent", json!({"temprature": 1})), "unknown_field", "agent.temprature"),
        (with("agent", json!({"tools": [{}]})), "missing_field", "agent.tools[0].name"),
        (with("agent", json!({"temperature": 9})), "invalid_field", "agent.temperature"),
        (with("agent", json!({"outputSchema": {"type": "thing"}})), "invalid_field", "agent.outputSchema"),
        (with("agent", json!("nobody")), "unknown_agent", "agent"),
        (with("loop", json!("raect")), "unknown_loop", "loop"),
        (with("options", json!({"maxTurn": 1})), "unknown_field", "options.maxTurn"),
        (with("options", json!({"maxTurns": 0})), "invalid_field", "options.maxTurns"),
        (with("limits", json!({"timeoutSeconds": -1})), "invalid_field", "limits.timeoutSeconds"),
        (with("limits", json!([5])), "invalid_field", "limits"),
        (with("fake", json!({"agent": [{"error": "oops"}]})), "invalid_field", "fake.agent[0].error"),
    ];
    for (request, code, path) in cases {
        assert_eq!(server.post("/runs", request).await.expect_problem(422, code)["path"], path);
    }
    let misspelt = server.post("/runs", with("loop", json!("raect"))).await;
    assert!(misspelt.text.contains("Did you mean `react`?"), "{}", misspelt.text);

    Reply::of(server.request(Method::POST, "/runs").body("{\"task\":"))
        .await
        .expect_problem(400, "invalid_json");
    server.get("/runs/nonsense").await.expect_problem(404, "not_found");
    server.get("/nowhere").await.expect_problem(404, "not_found");
    server.get("/runs?status=asleep").await.expect_problem(422, "invalid_query");
    server.put("/runs", json!({})).await.expect_problem(405, "method_not_allowed");
    assert_eq!(database.count("select count(*) from agent_loops.runs").await, 0);
}

#[tokio::test]
async fn nul_characters_nulls_and_empty_lists_for_objects_work() {
    let server = Server::start().await;
    let request = json!({
        "task": "a\0b", "loop": null, "options": [], "limits": [], "metadata": {"k\0": "v\0", "list": []},
        "agent": {"model": null, "outputSchema": {"type": "object", "properties": []}},
        "fake": {"agent": [{"text": "c\0d"}]},
    });
    let id = server.run(request).await["id"].as_str().unwrap().to_owned();
    let run = server.get(&format!("/runs/{id}")).await.expect(200);
    assert_eq!((&run["task"], &run["data"]), (&json!("a\0b"), &json!({"text": "c\0d"})));
    assert_eq!((&run["metadata"], &run["faked"]), (&json!({"k\0": "v\0", "list": []}), &json!(true)));
    assert_eq!(server.run(json!({"task": "x", "agent": [], "fake": {"agent": ["y"]}})).await["output"], "y");
}

#[tokio::test]
async fn an_idempotency_key_makes_one_run_however_often_it_is_sent() {
    let model = Mock::saying(&["Once."]).await;
    let server = Server::with_model(&model).await;
    let send = |task| {
        Reply::of(
            server
                .request(Method::POST, "/runs?wait=60")
                .header("idempotency-key", "k1")
                .json(&json!({"task": task})),
        )
    };
    let replies = futures_util::future::join_all((0..20).map(|_| send("Hello"))).await;
    let ids: std::collections::HashSet<Value> =
        replies.into_iter().map(|reply| reply.expect(200)["id"].clone()).collect();
    assert_eq!((ids.len(), model.count()), (1, 1));
    send("Goodbye").await.expect_problem(409, "idempotency_conflict");
}

#[tokio::test]
async fn lists_filter_and_page() {
    let server = Server::start().await;
    server.put("/agents/support", json!({})).await.expect(201);
    for ticket in 0..5 {
        let metadata = json!({"ticket": ticket, "team": if ticket % 2 == 0 { "a" } else { "b" }});
        let agent = (ticket == 3).then_some("support");
        let fake = if ticket == 1 { json!({}) } else { json!({"agent": ["Done."]}) };
        server.run(json!({"task": "Hello", "metadata": metadata, "agent": agent, "fake": fake})).await;
    }
    let tickets = async |query: &str| {
        let page = server.get(&format!("/runs?{query}")).await.expect(200);
        let tickets =
            page["items"].as_array().unwrap().iter().map(|run| run["metadata"]["ticket"].as_u64().unwrap());
        (tickets.collect::<Vec<_>>(), page["nextCursor"].as_str().map(str::to_owned))
    };
    assert_eq!(tickets("loop=react").await, (vec![4, 3, 2, 1, 0], None));
    assert_eq!(tickets("loop=other").await, (vec![], None));
    assert_eq!(tickets("status=failed").await.0, [1]);
    assert_eq!(tickets("agent=support").await.0, [3]);
    assert_eq!(tickets("metadata[team]=a&metadata.ticket=2").await.0, [2]);
    let (first, cursor) = tickets("metadata.team=a&limit=2").await;
    assert_eq!(first, [4, 2]);
    assert_eq!(
        tickets(&format!("metadata.team=a&limit=2&cursor={}", cursor.unwrap())).await,
        (vec![0], None)
    );
}

#[tokio::test]
async fn cancelling_keeps_steps_and_usage_and_erasing_keeps_nothing() {
    let model = Mock::start(|request| async move {
        if request.index > 0 {
            Gate::default().passed().await;
        }
        completion("A draft.")
    })
    .await;
    let database = Database::new().await;
    let server = Server::on(&database).model(&model).env("AGENT_LOOPS_CONCURRENCY", 1).start().await;
    let id = server.submit(json!({"task": "Write", "loop": "reflect-retry", "metadata": {"a": 1}})).await;
    model.until_count(2).await;
    let running = server.get(&format!("/runs/{id}")).await.expect(200);
    assert_eq!((&running["status"], step_types(&running)), (&json!("running"), vec!["attempt"]));
    let queued = server.submit(faked("Next")).await;

    let cancel = format!("/runs/{id}/cancel");
    let (waited, cancelled) = tokio::join!(server.wait(&id), server.post(&cancel, json!({})));
    assert_eq!(cancelled.expect(200), waited);
    assert_eq!((&waited["status"], &waited["inputTokens"]), (&json!("cancelled"), &json!(10)));
    assert_eq!(step_types(&waited), ["attempt"]);
    assert_eq!(server.post(&cancel, json!({})).await.expect(200), waited);
    assert_eq!(server.wait(&queued).await["status"], "succeeded", "the cancelled run kept its slot");
    server.post(&format!("/runs/{queued}/cancel"), json!({})).await.expect_problem(409, "run_ended");

    for id in [&id, &queued] {
        server.delete(&format!("/runs/{id}")).await.expect(204);
        server.get(&format!("/runs/{id}")).await.expect_problem(404, "not_found");
    }
    for table in ["runs", "journal", "run_labels"] {
        assert_eq!(database.count(&format!("select count(*) from agent_loops.{table}")).await, 0, "{table}");
    }
}

#[tokio::test]
async fn stored_agents_are_versioned_and_the_most_specific_loop_wins() {
    let server = Server::on(&Database::new().await).env("AGENT_LOOPS_DEFAULT", "plan-execute").start().await;
    let agent = json!({"instructions": "Be brief.", "loop": "reflect-retry"});
    assert_eq!(server.put("/agents/writer", json!({})).await.expect(201)["version"], 1);
    assert_eq!(server.put("/agents/writer", agent.clone()).await.expect(200)["version"], 2);
    assert_eq!(server.put("/agents/writer", agent.clone()).await.expect(200)["version"], 2);
    assert_eq!(server.get("/agents/writer?version=1").await.expect(200)["agent"], json!({}));
    assert_eq!(server.get("/agents").await.expect(200)["items"][0]["agent"], agent);
    server.put("/agents/writer", json!({"loop": "nope"})).await.expect_problem(422, "unknown_loop");

    let chosen = async |agent: Option<&str>, name: Option<&str>| {
        server.post("/runs", json!({"task": "x", "agent": agent, "loop": name, "fake": {}})).await.json["loop"].clone()
    };
    assert_eq!(chosen(None, None).await, "plan-execute");
    assert_eq!(chosen(Some("writer"), None).await, "reflect-retry");
    assert_eq!(chosen(Some("writer"), Some("react")).await, "react");
    let loops = server.get("/loops").await.expect(200);
    let defaults = loops["items"].as_array().unwrap().iter().filter(|found| found["default"] == true);
    assert_eq!(defaults.map(|found| &found["name"]).collect::<Vec<_>>(), ["plan-execute"]);

    server.delete("/agents/writer").await.expect(204);
    server.get("/agents/writer").await.expect_problem(404, "not_found");
}

#[tokio::test]
async fn a_key_guards_every_route_but_the_health_checks() {
    let database = Database::new().await;
    let mut exposed = Server::on(&database).env("AGENT_LOOPS_HOST", "0.0.0.0").spawn();
    assert!(!exposed.exited().await.success());
    assert!(exposed.log().contains("AGENT_LOOPS_API_KEY"), "{}", exposed.log());

    let mut server = Server::on(&database).env("AGENT_LOOPS_API_KEY", "a-long-enough-test-key").start().await;
    server.get("/runs").await.expect(200);
    for key in [None, Some("another".to_owned())] {
        server.key = key;
        for path in ["/runs", "/loops", "/agents", "/metrics", "/openapi.yaml", "/docs/"] {
            server.get(path).await.expect_problem(401, "unauthorized");
        }
        server.get("/healthz").await.expect(200);
        server.get("/readyz").await.expect(200);
    }
}
