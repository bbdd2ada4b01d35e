//! The address policy from outside. Every URL here is a mock of the test's own.

use axum::response::Redirect;

use super::*;
use crate::support::{Database, ServerBuilder};

async fn with_key() -> ServerBuilder {
    Server::on(&Database::new().await).env("AGENT_LOOPS_API_KEY", "a-key-that-is-long-enough-to-be-safe")
}

#[tokio::test]
async fn a_service_with_a_key_calls_only_the_private_hosts_listed() {
    let (listed, other) = (shop().await, shop().await);
    let server =
        with_key().await.env("AGENT_LOOPS_ALLOWED_HOSTS", &listed.url["http://".len()..]).start().await;
    for (more, path) in [
        (json!({"agent": {"tools": [{"name": "t", "url": other.url}]}}), "agent.tools[0].url"),
        (json!({"agent": {"mcpServers": [{"url": other.url}]}}), "agent.mcpServers[0].url"),
        (json!({"webhook": other.url.replace("127.0.0.1", "localhost")}), "webhook"),
        (json!({"checks": [{"type": "url", "value": other.url}]}), "checks"),
    ] {
        let refusal = server.post("/runs", merged(json!({"task": "Go.", "fake": {}}), more)).await;
        assert!(refusal.text.contains("AGENT_LOOPS_ALLOWED_HOSTS"), "{}", refusal.text);
        assert_eq!(refusal.expect_problem(422, "address_not_allowed")["path"], path);
    }
    let run = server.run(request(refund_tool(&listed, json!({})), json!([refund(1), "Done."]))).await;
    assert_eq!((outcomes(&run), other.count()), (vec!["succeeded"], 0));
}

#[tokio::test]
async fn the_policy_is_applied_again_when_the_call_is_made() {
    let (shop, strict) = (shop().await, with_key().await);
    let lenient = strict.clone().env("AGENT_LOOPS_ALLOWED_HOSTS", "127.0.0.1").start().await;
    let tool = refund_tool(&shop, json!({"requiresApproval": true}));
    let run = lenient.run(request(tool, json!([refund(1), "Sorry."]))).await;
    drop(lenient);

    let done = answer(&strict.start().await, &run, 0, json!({"approve": true})).await.expect(200);
    assert_eq!((outcomes(&done), shop.count()), (vec!["failed"], 0));
}

#[tokio::test]
async fn no_redirect_is_followed_and_no_proxy_used() {
    let elsewhere = shop().await;
    let target = elsewhere.url.clone();
    let shop = Mock::start(move |_| std::future::ready(Redirect::temporary(&target))).await;
    let server = Server::on(&Database::new().await).env("HTTP_PROXY", &elsewhere.url).start().await;

    let run = server.run(request(refund_tool(&shop, json!({})), json!([refund(1), "Sorry."]))).await;
    assert_eq!((outcomes(&run), shop.count()), (vec!["failed"], 1));
    let mcp =
        server.run(json!({"task": "Go.", "agent": {"mcpServers": [{"url": shop.url}]}, "fake": {}})).await;
    assert_eq!((&mcp["error"]["code"], elsewhere.count()), (&json!("tool_unavailable"), 0));
}
