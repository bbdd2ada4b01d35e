//! A project's monthly cap. Each call of the mock costs 4,500 nanodollars.

use agent_loops::domain::Cost;
use agent_loops::store::Store;
use serde_json::json;

use crate::comparisons::{finished, numbered_tasks};
use crate::keys::{OWNER_KEY, faked, new_key};
use crate::support::{Database, Gate, Mock, Server, completion, eventually};

const CALL: i64 = 4500;

async fn set_cap(database: &Database, cap: Option<i64>) {
    let store = Store::open(&database.url).await.unwrap();
    assert!(store.set_monthly_cap("default", cap.map(Cost)).await.unwrap());
}

#[tokio::test]
async fn a_cap_stops_queued_runs_refuses_new_ones_and_spares_other_projects() {
    let (database, gate) = (Database::new().await, Gate::default());
    let held = gate.clone();
    let model = Mock::start(move |_| {
        let held = held.clone();
        async move {
            held.passed().await;
            completion("Hello.")
        }
    })
    .await;
    set_cap(&database, Some(2 * CALL)).await;
    let builder = Server::on(&database).model(&model).env("AGENT_LOOPS_API_KEY", OWNER_KEY);
    let mut server = builder.env("AGENT_LOOPS_CONCURRENCY", 1).start().await;
    let (request, mut ids) = (json!({"task": "Say hello."}), Vec::new());
    for _ in 0..4 {
        ids.push(server.submit(request.clone()).await);
    }
    gate.open();
    let mut endings = Vec::new();
    for id in &ids {
        endings.push(server.wait(id).await["stopReason"].clone());
    }
    assert_eq!(endings, ["success", "success", "spend_cap_reached", "spend_cap_reached"]);
    assert_eq!(model.count(), 2);

    let refused = server.post("/runs", request.clone()).await;
    assert!(refused.headers.contains_key("retry-after"));
    refused.expect_problem(429, "spend_cap_reached");
    server.post("/comparisons", request.clone()).await.expect_problem(429, "spend_cap_reached");
    assert_eq!(server.run(faked()).await["status"], "succeeded");
    let owner = server.key.replace(new_key(&database, "shop", false).await);
    assert_eq!(server.run(request).await["status"], "succeeded");

    server.key = owner;
    database.execute("update agent_loops.spend set month = month - interval '1 month'").await;
    eventually("a new month lets the run go on", async || {
        let run = server.post(&format!("/runs/{}/retry?wait=60", ids[2]), json!({})).await.expect(200);
        (run["status"] == "succeeded").then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_running_loop_keeps_its_draft_and_an_unpriced_model_is_refused() {
    let database = Database::new().await;
    let model = Mock::saying(&["A draft.", r#"{"feedback": "Again.", "approved": false}"#]).await;
    set_cap(&database, Some(2 * CALL)).await;
    let server = Server::on(&database).model(&model).start().await;
    let unpriced = json!({"task": "Write.", "model": "openai/home-made"});
    server.post("/runs", unpriced).await.expect_problem(422, "unpriced_model");

    let run = server.run(json!({"task": "Write.", "loop": "reflect-retry"})).await;
    let ending = json!([run["output"], run["approved"], run["stopReason"]]);
    assert_eq!((ending, model.count()), (json!(["A draft.", false, "spend_cap_reached"]), 2));
}

#[tokio::test]
async fn a_job_stops_at_the_cap_with_a_partial_report() {
    let (database, model) = (Database::new().await, Mock::saying(&["0"]).await);
    set_cap(&database, Some(3 * CALL)).await;
    let server = Server::on(&database).model(&model).start().await;
    let request = json!({"tasks": numbered_tasks(40), "loops": ["react"], "concurrency": 1});
    let report = &finished(&server, "comparisons", request).await["report"];
    assert_eq!(
        (&report["stopped"], &report["variants"]["react"]["runs"]),
        (&json!("spend_cap_reached"), &json!(3))
    );
    assert_eq!(model.count(), 3);
}
