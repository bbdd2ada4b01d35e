use reqwest::Method;
use serde_json::json;

use crate::comparisons::finished;
use crate::support::{Database, Mock, Reply, Server, completion, tool_calls};

async fn upload(server: &Server, path: &str, content_type: &str, file: &'static str) -> Reply {
    Reply::of(server.request(Method::PUT, path).header("content-type", content_type).body(file)).await
}

#[tokio::test]
async fn a_file_is_stored_listed_compared_and_kept_when_its_successor_is_bad() {
    let server = Server::start().await;
    let file = "\u{FEFF}Tickets\r\nMail;Team\r\nWhere\0?;shipping\r\n;\r\nRefund;billing\r\nBroken;00123\r\n";
    let dataset =
        upload(&server, "/datasets/mail?task=mail&expected=team", "text/csv", file).await.expect(201);
    assert_eq!((&dataset["taskCount"], &dataset["expectedCount"]), (&json!(3), &json!(3)));

    let refusal = upload(&server, "/datasets/mail", "text/csv", "task,expected\na,1\n,2\n").await;
    assert!(refusal.expect_problem(422, "invalid_row")["detail"].as_str().unwrap().starts_with("Row 3"));
    upload(&server, "/datasets/mail", "image/png", "x").await.expect_problem(415, "unsupported_media_type");

    let page = server.get("/datasets/mail/tasks?limit=2").await.expect(200);
    assert_eq!(page["items"][0], json!({"task": "Where\0?", "expected": "shipping"}));
    let rest =
        server.get(&format!("/datasets/mail/tasks?cursor={}", page["nextCursor"].as_str().unwrap())).await;
    assert_eq!(
        rest.expect(200),
        json!({"items": [{"task": "Broken", "expected": "00123"}], "nextCursor": null})
    );

    let request =
        json!({"dataset": "mail", "maxTasks": 2, "loops": ["react"], "fake": {"agent": ["Billing."]}});
    assert_eq!(
        finished(&server, "comparisons", request).await["report"]["variants"]["react"]["passRate"],
        0.5
    );

    upload(&server, "/datasets/mail", "application/json", r#"["One"]"#).await.expect(200);
    assert_eq!(server.get("/datasets").await.expect(200)["items"][0]["taskCount"], 1);
    server.delete("/datasets/mail").await.expect(204);
    server.get("/datasets/mail/tasks").await.expect_problem(404, "not_found");
}

#[tokio::test]
async fn a_dataset_of_past_runs_refunds_nobody_again() {
    let tool = Mock::start(async |_| axum::Json(json!({"output": "refunded 12 pounds"}))).await;
    let model = Mock::start(|request| async move {
        match request.contains("refunded 12 pounds") {
            true => completion("Refunded"),
            false => tool_calls(&[("refund", json!({"note": request.index}))]),
        }
    })
    .await;
    let builder = Server::on(&Database::new().await).model(&model);
    let server = builder.env("AGENT_LOOPS_ALLOWED_HOSTS", &tool.url["http://".len()..]).start().await;
    server.put("/agents/support", json!({"tools": [{"name": "refund", "url": tool.url}]})).await;
    let run = server.run(json!({"task": "Refund me", "agent": "support"})).await;
    server.run(json!({"task": "Another agent's", "fake": {"agent": ["Hi"]}})).await;

    let wanted = json!({"agent": "support", "expectOutput": true});
    assert_eq!(server.post("/datasets/past/from-runs", wanted.clone()).await.expect(201)["taskCount"], 1);
    let request = json!({"dataset": "past", "agent": "support", "loops": ["react"], "repeats": 3});
    let report = &finished(&server, "comparisons", request).await["report"];
    assert_eq!((&report["variants"]["react"]["passed"], &report["tasks"][0]["id"]), (&json!(3), &run["id"]));
    assert_eq!(tool.count(), 1);
    assert_eq!(server.post("/datasets/past/from-runs", wanted).await.expect(200)["taskCount"], 1);

    let listed = json!({"runs": [run["id"], uuid::Uuid::nil()]});
    assert_eq!(
        server.post("/datasets/past/from-runs", listed).await.expect_problem(422, "invalid_field")["path"],
        "runs[1]"
    );
}
