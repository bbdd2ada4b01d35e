//! The webhook outbox, from a run's end to the delivery log.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::support::{Database, Mock, Server, eventually};

fn reporting_to(url: &str) -> Value {
    json!({"task": "Go.", "webhook": url, "fake": {"agent": ["Done."]}})
}

/// An endpoint that answers with these statuses in order, and the last one from then on.
async fn endpoint(statuses: &'static [u16]) -> Mock {
    Mock::start(move |request| async move {
        (StatusCode::from_u16(statuses[request.index.min(statuses.len() - 1)]).unwrap(), "Not\0 now")
    })
    .await
}

async fn newest(server: &Server, status: &str) -> Value {
    eventually(&format!("a delivery is {status}"), async || {
        server.get(&format!("/webhook-deliveries?status={status}")).await.expect(200)["items"].get(0).cloned()
    })
    .await
}

fn http_statuses(delivery: &Value) -> Vec<&Value> {
    delivery["attempts"].as_array().unwrap().iter().map(|attempt| &attempt["httpStatus"]).collect()
}

#[tokio::test]
async fn each_change_of_a_run_is_reported_and_signed() {
    const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX";
    let hook = endpoint(&[204]).await;
    let server = Server::on(&Database::new().await).env("AGENT_LOOPS_SIGNING_SECRET", SECRET).start().await;
    let run_with = async |name: &str, fake: Value| {
        let agent = json!({"tools": [{"name": "ask"}]});
        server
            .run(json!({"task": "Go.", "webhook": hook.url, "agent": agent, "loop": name, "fake": fake}))
            .await
    };
    let succeeded = run_with("plan-execute", json!({"planner": [{"steps": []}], "agent": ["Done."]})).await;
    run_with("react", json!({"agent": [{"error": "provider_auth"}]})).await;
    let waiting = run_with("react", json!({"agent": [{"toolCalls": [{"name": "ask"}]}]})).await;
    server.post(&format!("/runs/{}/cancel", waiting["id"].as_str().unwrap()), json!({})).await.expect(200);
    hook.until_count(5).await;

    let mut events = hook.received();
    events.sort_by_key(|event| event.body["type"].to_string());
    let types: Vec<&Value> = events.iter().map(|event| &event.body["type"]).collect();
    assert_eq!(types, ["run.cancelled", "run.failed", "run.planning_failed", "run.succeeded", "run.waiting"]);
    assert_eq!((&events[3].body["data"], &events[4].body["data"]), (&succeeded, &waiting));
    for event in events {
        standardwebhooks::Webhook::new(SECRET).unwrap().verify(&event.raw, &event.headers).unwrap();
    }
    assert_eq!(server.get("/signing-secret").await.expect(200)["secret"], SECRET);
    let about_one = format!("/webhook-deliveries?limit=1&subjectId={}", waiting["id"].as_str().unwrap());
    let page = server.get(&about_one).await.expect(200);
    let next = server.get(&format!("{about_one}&cursor={}", page["nextCursor"].as_str().unwrap())).await.json;
    assert_eq!([&page["items"][0]["type"], &next["items"][0]["type"]], ["run.cancelled", "run.waiting"]);
    assert_eq!(next["nextCursor"], Value::Null);
}

#[tokio::test]
async fn a_failed_delivery_is_retried_after_a_kill_under_the_same_id() {
    let (hook, replica) = (endpoint(&[503, 200]).await, Server::on(&Database::new().await));
    let server = replica.start().await;
    server.run(reporting_to(&hook.url)).await;
    eventually("an attempt is logged", async || {
        server.get("/webhook-deliveries").await.json["items"][0]["attempts"].get(0).cloned()
    })
    .await;
    drop(server);

    let delivery = newest(&replica.start().await, "delivered").await;
    assert_eq!(http_statuses(&delivery), [503, 200]);
    assert_eq!(delivery["attempts"][0]["error"], "HTTP 503 Service Unavailable Not\0 now");
    let sent = hook.received();
    assert_eq!(sent[0].raw, sent[1].raw);
    assert!(sent.iter().all(|request| request.headers["webhook-id"] == delivery["id"].as_str().unwrap()));
}

#[tokio::test]
async fn retries_last_about_a_day_and_a_redelivery_starts_them_anew() {
    let (hook, database) = (endpoint(&[500]).await, Database::new().await);
    let server = Server::on(&database).start().await;
    server.run(reporting_to(&hook.url)).await;
    let time = |value: &Value| value.as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap();
    let mut waited = chrono::Duration::zero();
    for attempts in 1..=12 {
        let delivery = eventually("the attempt is logged", async || {
            Some(newest(&server, "pending").await).filter(|found| http_statuses(found).len() >= attempts)
        })
        .await;
        waited += time(&delivery["nextAttemptAt"]) - time(&delivery["attempts"][attempts - 1]["at"]);
        let skip = "update agent_loops.webhook_deliveries set next_attempt_at = now() where claim =";
        database.execute(&format!("{skip} {attempts}")).await;
    }
    let failed = newest(&server, "failed").await;
    assert!((21..=26).contains(&waited.num_hours()), "{waited}");
    assert_eq!((hook.count(), &failed["nextAttemptAt"]), (13, &Value::Null));

    server
        .post(&format!("/webhook-deliveries/{}/redeliver", failed["id"].as_str().unwrap()), json!({}))
        .await
        .expect(202);
    hook.until_count(15).await;
}

#[tokio::test]
async fn gone_ends_the_retries_until_a_redelivery() {
    let (hook, server) = (endpoint(&[410, 200]).await, Server::start().await);
    let run = server.run(reporting_to(&hook.url)).await;
    let redeliver =
        format!("/webhook-deliveries/{}/redeliver", newest(&server, "failed").await["id"].as_str().unwrap());

    assert_eq!(server.post(&redeliver, json!({})).await.expect(202)["status"], "pending");
    assert_eq!(http_statuses(&newest(&server, "delivered").await), [410, 200]);
    server.delete(&format!("/runs/{}", run["id"].as_str().unwrap())).await.expect(204);
    server.post(&redeliver, json!({})).await.expect_problem(404, "not_found");
}

#[tokio::test]
async fn a_hanging_endpoint_delays_no_other() {
    let shared = Mock::start(async |request| {
        if request.path.starts_with("/hangs") {
            std::future::pending::<()>().await;
        }
    })
    .await;
    let (separate, database) = (endpoint(&[200]).await, Database::new().await);
    let server = Server::on(&database).start().await;
    let backlog = "insert into agent_loops.webhook_deliveries (id, project_id, subject_id, kind, body, url)
                   select gen_random_uuid(), 1, gen_random_uuid(), 'run.succeeded', '{}',";
    database
        .execute(&format!("{backlog} '{}/hangs?n=' || n from generate_series(1, 3000) n", shared.url))
        .await;
    shared.until_count(16).await;

    server.run(reporting_to(&separate.url)).await;
    server.run(reporting_to(&format!("{}/works", shared.url))).await;
    let delivered = "select count(*) from agent_loops.webhook_deliveries where status = 'delivered'";
    eventually("both arrive", async || (database.count(delivered).await == 2).then_some(())).await;
    assert!(shared.count() < 100, "{} requests", shared.count());
}

#[tokio::test]
async fn two_replicas_deliver_each_event_once() {
    let (hook, database) = (endpoint(&[200]).await, Database::new().await);
    let servers = [Server::on(&database).start().await, Server::on(&database).start().await];
    futures_util::future::join_all((0..200).map(|index| servers[index % 2].run(reporting_to(&hook.url))))
        .await;

    let delivered = "select count(*) from agent_loops.webhook_deliveries where status = 'delivered'";
    eventually("all arrive", async || (database.count(delivered).await == 200).then_some(())).await;
    assert_eq!(hook.count(), 200);
}
