//! What a comparison asks of the model, and what its report says.

use serde_json::{Value, json};

use crate::support::{Database, Mock, Received, Server, completion, tool_calls};

/// Posts a comparison or a batch, and returns it once it has ended.
pub async fn finished(server: &Server, collection: &str, request: Value) -> Value {
    server.post(&format!("/{collection}?wait=60"), request).await.expect(200)
}

/// Tasks such as `Repeat 7`, which expect their number.
pub fn numbered_tasks(count: usize) -> Value {
    (0..count).map(|number| json!({"task": format!("Repeat {number}"), "expected": number})).collect()
}

pub fn asked_number(request: &Received) -> usize {
    let text = request.body["messages"].to_string();
    regex::Regex::new(r"Repeat (\d+)").unwrap().captures(&text).unwrap()[1].parse().unwrap()
}

/// Is right on every task when told to be careful, and else on those below `right_below`.
async fn model_that_needs_care(right_below: usize) -> Mock {
    Mock::start(move |request| async move {
        let number = asked_number(&request);
        completion(&if request.contains("Be careful") || number < right_below {
            number.to_string()
        } else {
            "No".into()
        })
    })
    .await
}

fn careful_and_hasty() -> Value {
    json!([{"name": "hasty", "loop": "react"}, {"name": "careful", "loop": "react", "instructions": "Be careful"}])
}

#[tokio::test]
async fn one_task_gives_the_contracts_report_and_keeps_failures_apart() {
    let server = Server::start().await;
    let fake = json!({
        "agent": ["Hello"], "planner": [{"error": "provider_unavailable"}],
        "reviewer": [{"feedback": "Good.", "approved": true}], "judge": [{"reason": "Fine.", "score": 8}],
    });
    let job = finished(
        &server,
        "comparisons",
        json!({"task": "Greet\0", "judge": true, "options": [], "fake": fake}),
    )
    .await;
    let report = &job["report"];
    assert_eq!((&job["status"], &report["task"]), (&json!("succeeded"), &json!("Greet\0")));
    assert_eq!(report["results"].as_object().unwrap().keys().collect::<Vec<_>>(), ["react", "reflect-retry"]);
    assert_eq!(report["results"]["reflect-retry"]["steps"][1]["type"], "review_approved");
    assert_eq!(report["results"]["react"]["output"], "Hello");
    assert!(report["failures"]["plan-execute"].is_string());
    assert_eq!(report["scores"]["react"], json!({"score": 8, "reason": "Fine."}));
    assert_eq!(
        (&report["summary"]["cheapest"], &report["summary"]["best"]),
        (&json!("react"), &json!("react"))
    );
    assert_eq!((&report["judgeFailure"], &report["verdict"]), (&Value::Null, &Value::Null));
    let alone = server.get(&format!("/comparisons/{}/report", job["id"].as_str().unwrap())).await.expect(200);
    assert_eq!(&alone, report);
}

#[tokio::test]
async fn an_unreadable_verdict_is_a_judge_failure() {
    let server = Server::start().await;
    for verdict in [json!("I like it"), json!({"reason": "Wow.", "score": 11})] {
        let fake = json!({"agent": ["Hello"], "judge": [verdict, verdict, verdict]});
        let request = json!({"task": "Greet", "loops": ["react"], "judge": true, "fake": fake});
        let report = &finished(&server, "comparisons", request).await["report"];
        assert!(report["judgeFailure"].is_string());
        assert_eq!((&report["scores"], &report["summary"]["best"]), (&json!({}), &Value::Null));
        assert_eq!(report["results"]["react"]["output"], "Hello");
    }
}

#[tokio::test]
async fn the_judge_is_blind_sees_the_tool_results_and_is_billed_apart() {
    let model = Mock::start(|request| async move {
        match (request.wants_json(), request.contains("ships on Monday")) {
            (true, _) => completion(r#"{"reason": "Fine.", "score": 9}"#),
            (false, true) => completion("Monday"),
            (false, false) => tool_calls(&[("lookup", json!({}))]),
        }
    })
    .await;
    let server = Server::with_model(&model).await;
    let request = json!({
        "task": "When?", "expected": "SECRET", "judge": {"rubric": "Prefer short answers"},
        "agent": {"instructions": "Serve customers", "tools": [{"name": "lookup", "mockOutput": "ships on Monday"}]},
        "variants": [{"name": "my-favourite", "loop": "react", "instructions": "Be terse"}],
    });
    let report = &finished(&server, "comparisons", request).await["report"];
    let calls = model.received();
    assert!(calls.iter().all(|call| !call.contains("SECRET")));
    let judging = calls.last().unwrap();
    assert!(
        ["Prefer short answers", "Serve customers", "ships on Monday"]
            .iter()
            .all(|text| judging.contains(text))
    );
    assert!(["my-favourite", "react", "Be terse"].iter().all(|text| !judging.contains(text)));
    assert_eq!(report["variants"]["my-favourite"]["inputTokens"], 20);
    assert_eq!((&report["judge"]["inputTokens"], &report["spend"]["inputTokens"]), (&json!(10), &json!(30)));
}

#[tokio::test]
async fn a_request_that_cannot_work_is_refused_before_anything_is_spent() {
    let (model, database) = (Mock::saying(&["Hi"]).await, Database::new().await);
    let server = Server::on(&database).model(&model).start().await;
    let cases = [
        (json!({"task": "t", "loops": ["react", "reflect-rety"]}), "unknown_loop", "loops[1]"),
        (json!({"task": "t", "loops": ["judge"]}), "unknown_loop", "loops[0]"),
        (json!({"task": "t", "loops": ["react", "react"]}), "invalid_field", "loops"),
        (json!({"task": "t", "options": {"maxRetries": {}}}), "unknown_loop", "options"),
        (
            json!({"task": "t", "options": {"react": {"maxRetries": 1}}}),
            "unknown_field",
            "options.react.maxRetries",
        ),
        (
            json!({"task": "t", "models": ["openai/own"], "budget": {"maxCost": 1}}),
            "unpriced_model",
            "models[0]",
        ),
        (json!({"task": "t", "judge": {"rubrik": "x"}}), "unknown_field", "judge.rubrik"),
        (json!({"task": "t", "repeats": 0}), "invalid_field", "repeats"),
        (json!({"task": "t", "gate": {"minPassRate": 0.9}}), "invalid_field", "gate"),
        (
            json!({"task": "t", "agent": {"tools": [{"name": "refund"}]}}),
            "side_effects_refused",
            "agent.tools[0]",
        ),
        (json!({"task": " "}), "invalid_field", "task"),
        (json!({"tasks": []}), "invalid_field", "tasks"),
        (json!({"tasks": ["t", ""]}), "invalid_field", "tasks[1].task"),
        (
            json!({"tasks": [{"task": "t", "checks": [{"type": "x"}]}]}),
            "unknown_check",
            "tasks[0].checks[0].type",
        ),
        (json!({"dataset": "nothing"}), "unknown_dataset", "dataset"),
    ];
    for (request, code, path) in cases {
        assert_eq!(server.post("/comparisons", request).await.expect_problem(422, code)["path"], path);
    }
    let request = json!({"tasks": numbered_tasks(10), "repeats": 2, "judge": true, "dryRun": true});
    let estimate = server.post("/comparisons", request).await.expect(200);
    assert_eq!((&estimate["runs"], &estimate["judgeRuns"]), (&json!(60), &json!(60)));
    assert_eq!(estimate["modelCalls"], json!({"low": 160, "high": 340}));
    assert!(estimate["cost"]["low"].as_f64().unwrap() < estimate["cost"]["high"].as_f64().unwrap());
    assert_eq!((model.count(), database.count("select count(*) from agent_loops.jobs").await), (0, 0));
}

#[tokio::test]
async fn a_winner_is_named_exported_and_promoted() {
    let model = model_that_needs_care(15).await;
    let server = Server::with_model(&model).await;
    server.put("/agents/maths", json!({"instructions": "Answer", "temperature": 0.3})).await;
    let request =
        json!({"tasks": numbered_tasks(30), "agent": "maths", "variants": careful_and_hasty(), "repeats": 2});
    let job = finished(&server, "comparisons", request).await;
    let (report, path) = (&job["report"], format!("/comparisons/{}", job["id"].as_str().unwrap()));
    assert_eq!((model.count(), &job["progress"]["finished"]), (120, &json!(120)));
    assert_eq!(report["variants"]["hasty"]["passRate"], 0.5);
    assert_eq!(
        (&report["differences"][0]["difference"], &report["differences"][0]["tasks"]),
        (&json!(0.5), &json!(30))
    );
    assert_eq!(report["verdict"]["winner"], "careful");
    assert_eq!(
        report["tasks"].as_array().unwrap().iter().filter(|task| task["disagreement"] == true).count(),
        15
    );

    for (format, content_type) in
        [("md", "text/markdown"), ("html", "text/html"), ("csv", "text/csv"), ("junit", "application/xml")]
    {
        let reply = server.get(&format!("{path}/report?format={format}")).await;
        assert!(reply.headers["content-type"].to_str().unwrap().starts_with(content_type));
        assert!(reply.text.contains("Repeat 29"));
    }
    let promoted = server.post(&format!("{path}/promote"), json!({})).await.expect(200);
    let agent = json!({"instructions": "Be careful", "model": "openai/gpt-4o-mini", "loop": "react", "temperature": 0.3});
    assert_eq!((&promoted["version"], &promoted["agent"]), (&json!(2), &agent));
}

#[tokio::test]
async fn early_stop_spares_most_calls() {
    let model = model_that_needs_care(150).await;
    let server = Server::with_model(&model).await;
    let request = json!({"tasks": numbered_tasks(300), "variants": careful_and_hasty(), "earlyStop": true, "concurrency": 4});
    let job = finished(&server, "comparisons", request).await;
    assert_eq!(job["report"]["verdict"]["winner"], "careful");
    assert!(job["report"]["variants"]["hasty"]["droppedAfter"].as_u64().unwrap() < 50);
    assert!(model.count() < 300);
    assert_eq!(job["progress"]["skipped"], 600 - model.count());
}

#[tokio::test]
async fn a_gate_holds_a_variant_to_a_rate_a_cost_and_a_baseline() {
    let model = model_that_needs_care(32).await;
    let server = Server::with_model(&model).await;
    let compare = async |instructions: &str, gate: Value| {
        let agent = json!({"instructions": instructions});
        let request = json!({"tasks": numbered_tasks(40), "loops": ["react"], "agent": agent, "gate": gate});
        finished(&server, "comparisons", request).await
    };
    let baseline = compare("Be careful", Value::Null).await["id"].take();
    let cases = [
        ("Hurry", json!({"minPassRate": 0.8, "maxCost": 0.01}), true),
        ("Hurry", json!({"minPassRate": 0.81}), false),
        ("Hurry", json!({"maxCost": 0.0001}), false),
        ("Hurry", json!({"baseline": baseline}), false),
        ("Be careful now", json!({"baseline": baseline}), true),
    ];
    for (instructions, gate, passes) in cases {
        assert_eq!(compare(instructions, gate.clone()).await["report"]["gate"]["passed"], passes, "{gate}");
    }
    let promote = format!("/comparisons/{}/promote", baseline.as_str().unwrap());
    assert_eq!(
        server.post(&promote, json!({})).await.expect_problem(422, "invalid_field")["path"],
        "variant"
    );
}

#[tokio::test]
async fn a_dry_run_prices_the_models_that_options_name() {
    let model = Mock::saying(&["Unused."]).await;
    let server = Server::with_model(&model).await;
    let estimate = async |last: &str| {
        let options = json!({"cascade": {"models": ["openai/gpt-4o-mini", last], "review": false}});
        let request = json!({"task": "Go.", "model": "openai/gpt-4o-mini", "loops": ["cascade"], "options": options, "dryRun": true});
        server.post("/comparisons", request).await.expect(200)
    };
    let (cheap, dear) = (estimate("openai/gpt-4o-mini").await, estimate("openai/gpt-4o").await);
    assert_eq!(dear["modelCalls"], json!({"low": 1, "high": 2}));
    assert_eq!(dear["cost"]["low"], cheap["cost"]["low"]);
    assert!(dear["cost"]["high"].as_f64().unwrap() > 10.0 * cheap["cost"]["high"].as_f64().unwrap());
}
