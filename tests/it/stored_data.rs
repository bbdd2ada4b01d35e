//! What earlier versions stored still opens. Each format has a dump, and the replies that it gave then.

use serde_json::{Value, json};

use crate::support::{Database, Mock, Server};

/// Later versions may add fields, and may change none.
fn assert_kept(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(fields), _) => {
            fields.iter().for_each(|(name, then)| assert_kept(then, &now[name], &format!("{place}.{name}")));
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| assert_kept(then, now, place));
        }
        (Value::Number(then), Value::Number(now)) => assert_eq!(then.as_f64(), now.as_f64(), "{place}"),
        _ => assert_eq!(then, now, "{place}"),
    }
}

#[tokio::test]
async fn the_first_format_opens_whole_and_its_waiting_run_goes_on() {
    let database = Database::new().await;
    database.execute(include_str!("../fixtures/stored/first.sql")).await;
    database.execute("update agent_loops.runs set wake_at = now() + '1 day' where status = 'waiting'").await;
    let model = Mock::saying(&["It is refunded."]).await;
    let server = Server::on(&database).model(&model).start().await;

    let mut waiting = Value::Null;
    for line in include_str!("../fixtures/stored/first.jsonl").lines() {
        let then: Value = serde_json::from_str(line).unwrap();
        let path = then["path"].as_str().unwrap();
        let now = server.get(path).await.expect(200);
        assert_kept(&then["reply"], &now, path);
        if now["status"] == "waiting" {
            waiting = now;
        }
    }

    let resume = format!("/runs/{}/resume?wait=60", waiting["id"].as_str().unwrap());
    let answers = json!({"answers": [{"id": waiting["pending"][0]["id"], "output": "receipt 1"}]});
    let run = server.post(&resume, answers).await.expect(200);
    assert_eq!((&run["output"], &run["inputTokens"]), (&json!("It is refunded."), &json!(120 + 10)));
    assert_eq!(model.count(), 1, "the recorded call was made again");
    assert!(model.received()[0].contains("receipt 1"));
}
