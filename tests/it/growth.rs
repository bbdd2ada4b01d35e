//! Storage grows with the work, and reads do not grow with what is stored.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Database, Mock, Server, eventually};

async fn stored_bytes(database: &Database, run: &Value) -> f64 {
    assert_eq!(run["status"], "succeeded", "{}", run["error"]);
    let id = run["id"].as_str().unwrap();
    let sum = format!(
        "select (select sum(length(entries)) from agent_loops.journal where run_id = id)
             + length(spec) + length(outcome) from agent_loops.runs where id = '{id}'"
    );
    database.count(&sum).await as f64
}

#[tokio::test]
async fn ten_times_the_tool_turns_store_ten_times_the_bytes() {
    let (database, tool) =
        (Database::new().await, Mock::start(|_| async { r#"{"output": "A page."}"# }).await);
    let server = Server::on(&database).start().await;
    let bytes_for = async |turns: usize| {
        let calls =
            (0..turns).map(|page| json!({"toolCalls": [{"name": "read", "arguments": {"page": page}}]}));
        let request = json!({
            "task": "Read the book.", "options": {"maxTurns": 1000},
            "agent": {"tools": [{"name": "read", "url": tool.url, "readOnly": true}]},
            "fake": {"agent": calls.chain([json!("The end.")]).collect::<Vec<_>>()},
        });
        stored_bytes(&database, &server.run(request).await).await
    };
    let ratio = bytes_for(400).await / bytes_for(40).await;
    assert!((9.0..11.0).contains(&ratio), "{ratio}");
}

#[tokio::test]
async fn ten_times_the_plan_steps_store_ten_times_the_bytes() {
    let database = Database::new().await;
    let server = Server::on(&database).start().await;
    let bytes_for = async |steps: usize| {
        let texts = |what: &str, count| {
            (0..count).map(|step| format!("{what} of part {step:03}.")).collect::<Vec<_>>()
        };
        let request = json!({
            "task": "Write the book.", "loop": "plan-execute", "options": {"maxSteps": steps},
            "fake": {"planner": [{"steps": texts("Write the text", steps)}], "agent": texts("The text", steps + 1)},
        });
        stored_bytes(&database, &server.run(request).await).await
    };
    let ratio = bytes_for(400).await / bytes_for(40).await;
    assert!((7.0..11.0).contains(&ratio), "{ratio}");
}

#[tokio::test]
async fn a_long_task_is_stored_once_however_many_calls_send_it() {
    let database = Database::new().await;
    let server = Server::on(&database).start().await;
    let rejection = json!({"feedback": "No.", "approved": false});
    let request = json!({
        "task": "word ".repeat(10_000), "loop": "reflect-retry",
        "fake": {"agent": ["One.", "Two.", "Three."], "reviewer": [rejection, rejection, rejection]},
    });
    assert!(stored_bytes(&database, &server.run(request).await).await < 60_000.0);
}

#[tokio::test]
async fn no_route_and_no_duty_scans_a_large_table() {
    const STORED: i64 = 30_000;
    let database = Database::new().await;
    let builder = Server::on(&database);
    let faked = json!({"task": "Hello", "metadata": {"team": "a"}, "fake": {"agent": ["Done."]}});
    let stop = async |mut server: Server| {
        server.signal(Signal::SIGTERM);
        server.exited().await;
        // A connection reports what it read when it closes.
        let others = "select count(*) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
        eventually("all connections close", async || (database.count(others).await == 0).then_some(())).await;
    };
    let first = builder.start().await;
    first.run(faked.clone()).await;
    let history = include_str!("../../benches/history.sql");
    database.execute(&format!("{history}; select pg_temp.add_history({STORED})")).await;
    stop(first).await;
    let rows_read = "select sum(seq_tup_read + idx_tup_fetch)::bigint from pg_stat_user_tables";
    let before = database.count(rows_read).await;

    let server = builder.env("AGENT_LOOPS_CONCURRENCY", 1).start().await;
    // Postgres may switch to a generic plan from a statement's sixth use.
    for _ in 0..60 {
        server.get("/runs?limit=1&loop=react").await.expect(200);
    }
    for _ in 0..8 {
        let (run, _) = tokio::join!(server.run(faked.clone()), server.run(faked.clone()));
        let path = format!("/runs/{}", run["id"].as_str().unwrap());
        server.get(&path).await.expect(200);
        server.delete(&path).await.expect(204);
        let filters = ["", "status=succeeded", "status=failed", "loop=react", "loop=rare", "agent=rare"];
        for filter in
            filters.into_iter().chain(["metadata.team=a", "metadata.team=rare", "loop=react&status=waiting"])
        {
            server.get(&format!("/runs?limit=5&{filter}")).await.expect(200);
        }
    }
    stop(server).await;
    let read = database.count(rows_read).await - before;
    assert!((1..STORED / 3).contains(&read), "{read} rows were read");
}
