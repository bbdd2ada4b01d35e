//! What is erased, by age or on request, and what never is.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::comparisons::finished;
use crate::keys::faked;
use crate::support::{Database, Gate, Mock, Server, completion, eventually};

const TEXT: &str = "a-customers-secret";

/// A run that waits for its caller, with `text` wherever a caller can put it.
fn waiting(text: &str) -> Value {
    let call = json!({"toolCalls": [{"name": "ask", "arguments": {"about": text}}]});
    json!({
        "task": text,
        "agent": {"instructions": text, "tools": [{"name": "ask", "description": text}]},
        "messages": [{"role": "user", "content": text}],
        "metadata": {"ticket": text},
        "fake": {"agent": [call, text]},
    })
}

/// The rows that hold `TEXT`, in whichever table.
async fn rows_with_text(database: &Database) -> i64 {
    let tables = "select tablename::text from pg_tables where schemaname = 'agent_loops'";
    let tables: Vec<String> =
        sqlx::query_scalar(tables).fetch_all(&mut database.connect().await).await.unwrap();
    let count = |table| format!("(select count(*) from agent_loops.{table} t where t::text like '%{TEXT}%')");
    database.count(&format!("select {}", tables.iter().map(count).collect::<Vec<_>>().join(" + "))).await
}

async fn until_gone(server: &Server, path: &str) {
    eventually("it is erased", async || (server.get(path).await.status == 404).then_some(())).await;
}

#[tokio::test]
async fn deleting_a_run_or_a_job_leaves_none_of_its_text_in_any_table() {
    let (database, hook) = (Database::new().await, Mock::saying(&[""]).await);
    let server = Server::on(&database).start().await;
    let mut request = waiting(TEXT);
    request["webhook"] = json!(hook.url);
    let run = server.run(request).await;
    let path = format!("/runs/{}", run["id"].as_str().unwrap());
    let answers = json!({"answers": [{"id": run["pending"][0]["id"], "output": TEXT}]});
    assert_eq!(server.post(&format!("{path}/resume?wait=60"), answers).await.expect(200)["output"], TEXT);
    let job = json!({"task": TEXT, "loops": ["react"], "webhook": hook.url, "fake": {"agent": [TEXT]}});
    let job = finished(&server, "comparisons", job).await;
    assert!(rows_with_text(&database).await >= 8);

    server.delete(&path).await.expect(204);
    server.delete(&format!("/comparisons/{}", job["id"].as_str().unwrap())).await.expect(204);
    assert_eq!(rows_with_text(&database).await, 0);
    assert!(!server.log().contains(TEXT));
}

#[tokio::test]
async fn retention_erases_what_has_ended_and_nothing_else() {
    let database = Database::new().await;
    let model = Mock::start(|_| async {
        Gate::default().passed().await;
        completion("Never.")
    })
    .await;
    let dead_hook = Mock::start(|_| async { StatusCode::BAD_GATEWAY }).await;
    let builder = Server::on(&database).model(&model).env("AGENT_LOOPS_RETENTION_DAYS", 0.00002);
    let server = builder.start().await;

    let mut undelivered = faked();
    undelivered["webhook"] = json!(dead_hook.url);
    let mut kept = Vec::new();
    for request in [waiting("Wait."), json!({"task": "Hang."}), undelivered] {
        kept.push(format!("/runs/{}", server.submit(request).await));
    }
    // One variant ends at once, and its run must stay for as long as the other keeps the job open.
    let variants = json!([{"name": "quick", "agent": {}}, {"name": "slow", "agent": {"tools": [{"name": "ask", "readOnly": true}]}}]);
    let call = json!({"toolCalls": [{"name": "ask", "arguments": {}}]});
    let open_job = json!({"task": "Ask.", "variants": variants, "fake": {"agent": [call, "Done."]}});
    let open_job = server.post("/comparisons", open_job).await.expect(202)["id"].as_str().unwrap().to_owned();
    let ended_runs = format!(
        "select count(*) from agent_loops.runs where job_id = '{open_job}' and finished_at is not null"
    );
    eventually("one variant ends", async || (database.count(&ended_runs).await == 1).then_some(())).await;

    let job = json!({"task": TEXT, "loops": ["react"], "fake": {"agent": [TEXT]}});
    let job = server.post("/comparisons", job).await.expect(202);
    let run = server.submit(json!({"task": TEXT, "fake": {"agent": [TEXT]}})).await;
    until_gone(&server, &format!("/runs/{run}")).await;
    until_gone(&server, &format!("/comparisons/{}", job["id"].as_str().unwrap())).await;
    assert_eq!((rows_with_text(&database).await, database.count(&ended_runs).await), (0, 1));
    for path in kept {
        server.get(&path).await.expect(200);
    }
}

#[tokio::test]
async fn without_retention_an_old_run_stays() {
    let database = Database::new().await;
    let server = Server::on(&database).start().await;
    server.run(faked()).await;
    let old = "00000000-0001-7000-8000-000000000000";
    database.execute(&format!("update agent_loops.runs set id = '{old}', finished_at = '1971-01-01'")).await;
    let restarted = Server::on(&database).start().await;
    restarted.run(faked()).await;
    restarted.get(&format!("/runs/{old}")).await.expect(200);

    let pruning = Server::on(&database).env("AGENT_LOOPS_RETENTION_DAYS", 30).start().await;
    until_gone(&pruning, &format!("/runs/{old}")).await;
    assert_eq!(database.count("select count(*) from agent_loops.runs").await, 1);
}
