//! Postgres stops or goes silent, and comes back.

use std::sync::Arc;

use agent_loops::store::private_postgres::PrivatePostgres;
use futures_util::future::join_all;
use serde_json::json;
use sqlx::postgres::PgConnectOptions;
use tempfile::TempDir;
use tokio::net::{TcpListener, UnixStream};
use tokio::sync::Notify;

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

/// A way to `database` over TCP. Once `silence` is notified, the connections so far neither answer nor close.
async fn through_proxy(database: &Database, silence: Arc<Notify>) -> Database {
    let options: PgConnectOptions = database.url.parse().unwrap();
    let socket = options.get_socket().unwrap().join(".s.PGSQL.5432");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, name) = (listener.local_addr().unwrap(), options.get_database().unwrap());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut server, silence) = (UnixStream::connect(&socket).await.unwrap(), silence.clone());
            tokio::spawn(async move {
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                    () = silence.notified() => std::future::pending().await,
                }
            });
        }
    });
    Database { url: format!("postgres://{}@{address}/{name}?sslmode=disable", options.get_username()) }
}

#[tokio::test]
async fn connections_that_go_silent_as_after_a_failover_are_replaced() {
    let (database, silence) = (Database::new().await, Arc::new(Notify::new()));
    let server = Server::on(&through_proxy(&database, silence.clone()).await).start().await;
    let api = Server::on(&database).role("api").start().await;

    // The lock keeps every pooled connection in the middle of a statement.
    let mut holder = database.connect().await;
    sqlx::raw_sql("begin; lock table agent_loops.runs").execute(&mut holder).await.unwrap();
    let go_silent = async {
        let blocked = "select count(*) from pg_stat_activity
                       where datname = current_database() and wait_event_type = 'Lock'";
        eventually("the pool is in use", async || (database.count(blocked).await >= 10).then_some(())).await;
        silence.notify_waiters();
        drop(holder);
    };
    let (replies, ()) = tokio::join!(join_all((0..10).map(|_| server.get("/runs"))), go_silent);
    assert!(replies.iter().any(|reply| reply.status == 503));

    let run = api.run(faked()).await;
    assert_eq!(server.wait(run["id"].as_str().unwrap()).await["output"], "Hello.");
    assert_eq!(server.run(faked()).await["output"], "Hello.");
}
