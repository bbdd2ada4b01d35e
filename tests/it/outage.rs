//! Postgres stops, and comes back.

use agent_loops::store::private_postgres::PrivatePostgres;
use serde_json::json;
use tempfile::TempDir;

use crate::keys::{faked, new_key};
use crate::support::{Database, Gate, Mock, Server, completion, eventually};

#[tokio::test]
async fn requests_get_503_and_a_reply_paid_for_meanwhile_is_kept() {
    let (folder, gate) = (TempDir::new().unwrap(), Gate::default());
    let postgres = PrivatePostgres::start(folder.path()).await.unwrap();
    let (database, held) = (Database { url: postgres.url() }, gate.clone());
    let model = Mock::start(move |_| {
        let held = held.clone();
        async move {
            held.passed().await;
            completion("Paid for.")
        }
    })
    .await;
    let key = new_key(&database, "default", true).await;
    let builder = Server::on(&database).model(&model).env("AGENT_LOOPS_LEASE_SECONDS", 6);
    let (mut server, _peer) = (builder.start().await, builder.start().await);
    server.key = Some(key);
    let id = server.submit(json!({"task": "Write."})).await;
    model.until_count(1).await;

    postgres.stop().await;
    gate.open();
    eventually("the outage is noticed", async || (server.get("/readyz").await.status == 503).then_some(()))
        .await;
    for reply in [server.post("/runs", faked()).await, server.get(&format!("/runs/{id}?wait=600")).await] {
        assert_eq!(reply.headers["retry-after"], "1");
        reply.expect_problem(503, "database_unavailable");
    }
    server.get("/healthz").await.expect(200);
    assert!(server.get("/metrics").await.text.contains("agent_loops_database_up 0"));
    // Past the lease, when a careless peer would take the run and pay for it again.
    tokio::time::sleep(std::time::Duration::from_secs(7)).await;

    let postgres = PrivatePostgres::start(folder.path()).await.unwrap();
    eventually("the service is ready", async || (server.get("/readyz").await.status == 200).then_some(()))
        .await;
    let run = server.wait(&id).await;
    assert_eq!((&run["output"], &run["inputTokens"], model.count()), (&json!("Paid for."), &json!(10), 1));
    assert_eq!(database.count("select count(*) from agent_loops.runs").await, 1);
    postgres.stop().await;
}
