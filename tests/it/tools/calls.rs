use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use tokio::sync::Barrier;

use super::*;
use crate::support::{completion, tool_calls};

#[tokio::test]
async fn a_call_is_signed_and_keeps_its_shape_both_ways() {
    const SHAPE: &str = r#"{"tags":[],"filter":{}}"#;
    let model = Mock::start(async |request| match request.index {
        0 => tool_calls(&[("search", serde_json::from_str(SHAPE).unwrap())]),
        _ => completion("Nothing found."),
    })
    .await;
    let app = Mock::start(async |request| Json(json!({"output": request.body["arguments"]}))).await;
    let server = Server::with_model(&model).await;
    let tool = json!({"name": "search", "url": app.url, "headers": {"Authorization": "Bearer sesame"}});
    let run =
        server.run(json!({"task": "Search.", "agent": {"tools": [tool]}, "metadata": {"ticket": 7}})).await;

    assert_eq!(outcomes(&run), ["succeeded"]);
    let call = &app.received()[0];
    assert!(call.contains(&format!(r#""name":"search","arguments":{SHAPE},"metadata":{{"ticket":7}}}}"#)));
    assert_eq!(
        (&call.body["runId"], &call.headers["authorization"]),
        (&run["id"], &"Bearer sesame".parse().unwrap())
    );
    let secret = server.get("/signing-secret").await.expect(200);
    let verifier = standardwebhooks::Webhook::new(secret["secret"].as_str().unwrap()).unwrap();
    verifier.verify(&call.raw, &call.headers).unwrap();

    let messages = &model.received()[1].body["messages"];
    assert_eq!(messages[2]["tool_calls"][0]["function"]["arguments"], SHAPE);
    assert_eq!(messages[3]["content"], SHAPE);
}

#[tokio::test]
async fn stored_headers_are_sent_and_never_shown() {
    let (shop, hook, server) = (shop().await, shop().await, Server::start().await);
    let headers = json!({"X-Key": "sesame"});
    let tools = json!([refund_tool(&shop, json!({"headers": headers}))]);
    let stored = server.put("/agents/support", json!({"tools": tools})).await;
    let request = json!({"task": "Go.", "agent": "support", "webhook": hook.url, "fake": {"agent": [refund(1), "Done."]}});
    let run = server.run(request).await;

    assert_eq!(shop.received()[0].headers["x-key"], "sesame");
    hook.until_count(1).await;
    assert!(!stored.text.contains("sesame") && !hook.received()[0].contains("sesame"));
    for route in ["/agents", "/agents/support", "/runs", &path(&run, "calls"), &path(&run, "events")] {
        let reply = server.get(route).await;
        assert!(reply.status == 200 && !reply.text.contains("sesame"), "{route}");
    }
    assert!(!server.log().contains("sesame"));
}

#[tokio::test]
async fn a_header_that_an_error_quotes_is_not_shown() {
    let app = Mock::start(async |request| {
        let status = StatusCode::from_u16(request.path[1..].parse().unwrap()).unwrap();
        (status, Json(json!({"error": "The token open-sesame has expired."})))
    })
    .await;
    let (server, headers) = (Server::start().await, json!({"Authorization": "Bearer open-sesame"}));
    let at = |status: u16| json!({"url": format!("{}/{status}", app.url), "headers": headers});
    let tools = [200, 400, 500].map(|status| json!({"tools": [refund_tool(&app, at(status))]}));
    for agent in tools.into_iter().chain([json!({"mcpServers": [at(400)]})]) {
        let request = json!({"task": "Refund.", "agent": agent, "fake": {"agent": [refund(1), "Sorry."]}});
        let run = server.run(request).await.to_string();
        assert!(run.contains("The token [redacted] has expired.") && !run.contains("sesame"), "{run}");
    }
}

#[tokio::test]
async fn the_calls_of_one_turn_run_side_by_side() {
    let all_three = Arc::new(Barrier::new(3));
    let shop = Mock::start(move |_| {
        let all_three = all_three.clone();
        async move { Json(json!({"output": all_three.wait().await.is_leader()})) }
    })
    .await;
    let turn = refunds(&[1, 2, 3].map(|order| json!({"order": order})));
    let run = Server::start().await.run(request(refund_tool(&shop, json!({})), json!([turn, "Done."]))).await;
    assert_eq!(outcomes(&run), ["succeeded"; 3]);
}

#[tokio::test]
async fn mistakes_and_errors_go_back_to_the_model() {
    let shop = Mock::start(async |_| Json(json!({"error": "No such order."}))).await;
    let server = Server::start().await;
    let unknown = json!({"toolCalls": [{"name": "refnud"}]});
    let replies = json!([
        refunds(&[json!({"order": "seven"})]),
        unknown,
        refunds(&[json!("{oops")]),
        refund(7),
        "Sorry."
    ]);
    let run = server.run(request(refund_tool(&shop, json!({})), replies)).await;

    assert_eq!((outcomes(&run), shop.count()), (vec!["failed"; 4], 1));
    let prompt = last_prompt(&server, &run, "agent").await;
    for told in ["at /order", "no tool `refnud`. The tools are: refund", "a JSON object", "No such order."] {
        assert!(prompt.contains(told), "{told}: {prompt}");
    }
}

#[tokio::test]
async fn a_call_from_a_cut_off_turn_never_runs() {
    let call =
        json!({"id": "a", "type": "function", "function": {"name": "refund", "arguments": r#"{"order":1}"#}});
    let choice = json!({"message": {"role": "assistant", "content": "I will", "tool_calls": [call]}, "finish_reason": "length"});
    let model = Mock::start(move |_| std::future::ready(Json(json!({"choices": [choice]})))).await;
    let shop = shop().await;
    let agent = json!({"tools": [refund_tool(&shop, json!({}))], "allowTruncated": true});
    let run = Server::with_model(&model).await.run(json!({"task": "Refund.", "agent": agent})).await;
    assert_eq!((&run["error"]["code"], shop.count()), (&json!("truncated"), 0));
}

#[tokio::test]
async fn an_oversized_result_is_bounded_and_told_once() {
    let shop = Mock::start(async |_| Json(json!({"output": "é".repeat(3 << 20)}))).await;
    let server = Server::start().await;
    let tool = refund_tool(&shop, json!({"readOnly": true}));
    let run = server.run(request(tool, json!([refund(1), refund(1), "Done."]))).await;

    assert_eq!((outcomes(&run), &tool_steps(&run)[0]["truncated"]), (vec!["succeeded"; 2], &json!(true)));
    assert!(last_prompt(&server, &run, "agent").await.len() < 66 << 10);
}

#[tokio::test]
async fn a_turn_has_a_limit_on_calls() {
    let shop = shop().await;
    let turn = refunds(&(0..130).map(|order| json!({"order": order})).collect::<Vec<_>>());
    let run = Server::start().await.run(request(refund_tool(&shop, json!({})), json!([turn, "Done."]))).await;
    assert_eq!((outcomes(&run).iter().filter(|status| **status == "failed").count(), shop.count()), (2, 128));
}

#[tokio::test]
async fn a_model_that_always_calls_a_tool_is_made_to_answer() {
    let model = Mock::start(async |request| match request.body["tool_choice"].as_str() {
        Some("none") => completion("It is refunded."),
        _ => tool_calls(&[("refund", json!({"order": 1}))]),
    })
    .await;
    let (server, task) = (Server::with_model(&model).await, "Refund order one, please.");
    for (read_only, sent) in [(false, 1), (true, 3)] {
        let (shop, asked_before) = (shop().await, model.count());
        let agent = json!({"tools": [refund_tool(&shop, json!({"readOnly": read_only}))]});
        let run = server.run(json!({"task": task, "agent": agent})).await;
        assert_eq!(
            (&run["output"], model.count() - asked_before, shop.count()),
            (&json!("It is refunded."), 4, sent)
        );
    }
    for request in model.received() {
        assert_eq!(request.body.to_string().matches(task).count(), 1);
    }
}

#[tokio::test]
async fn repeats_between_new_calls_do_not_end_the_work() {
    let shop = shop().await;
    let replies = json!([refund(1), refund(1), refund(2), refund(1), refund(3), "Done."]);
    let run =
        Server::start().await.run(request(refund_tool(&shop, json!({"readOnly": true})), replies)).await;
    assert_eq!(outcomes(&run), ["succeeded"; 5]);
}

#[tokio::test]
async fn a_failed_request_is_sent_again_only_where_that_is_safe() {
    let server = Server::start().await;
    for (status, settings, outcome, sent) in [
        (500, json!({}), "unknown", 1),
        (500, json!({"idempotent": true}), "succeeded", 2),
        (409, json!({"idempotent": true}), "succeeded", 2),
        (503, json!({"readOnly": true}), "succeeded", 2),
        (429, json!({}), "failed", 1),
        (422, json!({"idempotent": true}), "failed", 1),
    ] {
        let shop = Mock::start(move |request| async move {
            match request.index {
                0 => StatusCode::from_u16(status).unwrap().into_response(),
                _ => Json(json!({"output": "Refunded."})).into_response(),
            }
        })
        .await;
        let run = server.run(request(refund_tool(&shop, settings), json!([refund(1), "Done."]))).await;
        assert_eq!((outcomes(&run), shop.count()), (vec![outcome], sent), "{status}");
        let calls = shop.received();
        assert_eq!(calls[0].headers["idempotency-key"], calls[sent - 1].headers["idempotency-key"]);
    }
}

#[tokio::test]
async fn a_call_that_never_connected_has_plainly_failed() {
    // Bound and not listening, so the port stays ours and refuses connections.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let tool =
        json!({"name": "refund", "url": format!("http://{}/?token=sesame", closed.local_addr().unwrap())});
    let run = Server::start().await.run(request(tool, json!([refund(1), "Sorry."]))).await;
    assert_eq!(outcomes(&run), ["failed"]);
    assert!(run.to_string().contains("could not connect") && !run.to_string().contains("sesame"));
}

#[tokio::test]
async fn a_slow_read_does_not_outlast_the_run() {
    let (shop, _gate) = slow_shop().await;
    let tool = refund_tool(&shop, json!({"readOnly": true, "timeoutSeconds": 3600}));
    let request =
        merged(request(tool, json!([refund(1), "Done."])), json!({"limits": {"timeoutSeconds": 1}}));
    assert_eq!(Server::start().await.run(request).await["error"]["code"], "timed_out");
}
