//! Input past the limits on size, rate, queue depth and patience.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::keys::{OWNER_KEY, faked, new_key};
use crate::support::{Database, PATIENCE, Reply, Server, eventually};

const MIB: usize = 1 << 20;

/// Sends all of `request` before it reads, as simple clients do, and reads until the service hangs up.
async fn exchange(server: &Server, request: &[&[u8]]) -> String {
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
    for part in request {
        socket.write_all(part).await.unwrap();
    }
    let mut reply = Vec::new();
    let _reset = timeout(PATIENCE, socket.read_to_end(&mut reply)).await.expect("the service hangs up");
    String::from_utf8(reply).unwrap()
}

fn head(framing: &str) -> Vec<u8> {
    format!("POST /runs HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n{framing}\r\n\r\n").into()
}

#[tokio::test]
async fn a_body_past_its_limit_gets_413_however_it_is_sent() {
    let (server, body) = (Server::start().await, vec![b' '; 33 * MIB]);
    let declared = head(&format!("content-length: {}", body.len()));
    let (chunked, size) = (head("transfer-encoding: chunked"), format!("{:x}\r\n", body.len()));
    let requests: [&[&[u8]]; 3] = [
        &[&declared, &body],
        &[&chunked, size.as_bytes(), &body, b"\r\n0\r\n\r\n"],
        &[&head("content-length: 9000000000\r\nexpect: 100-continue")],
    ];
    for request in requests {
        let reply = exchange(&server, request).await;
        assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("body_too_large"), "{reply}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn many_large_bodies_at_once_are_refused_in_bounded_memory() {
    let server = Server::start().await;
    // Parsed, each would take over a gigabyte.
    let zeros = bytes::Bytes::from(format!(r#"{{"metadata": [{}0]}}"#, "0,".repeat(15 * MIB)));
    let posts = (0..24).map(|_| Reply::of(server.request(Method::POST, "/runs").body(zeros.clone())));
    for reply in join_all(posts).await {
        let (status, code) = if reply.status == 429 { (429, "too_many_uploads") } else { (422, "too_large") };
        reply.expect_problem(status, code);
    }
    let deep = server.request(Method::POST, "/runs").body("[".repeat(MIB));
    Reply::of(deep).await.expect_problem(422, "too_deep");

    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let peak_kib = &regex::Regex::new(r"VmHWM:\s+(\d+)").unwrap().captures(&status).unwrap()[1];
    assert!(peak_kib.parse::<usize>().unwrap() < 400 * 1024, "720 MiB of bodies took {peak_kib} KiB");
    assert_eq!(server.run(faked()).await["status"], "succeeded");
}

#[tokio::test]
async fn a_client_that_stalls_is_dropped_and_one_that_waits_is_not() {
    let builder = Server::on(&Database::new().await).env("AGENT_LOOPS_CLIENT_TIMEOUT_SECONDS", 2);
    let server = builder.role("api").start().await;
    let long_poll = server.post("/runs?wait=5", faked());
    let (silent, in_headers, in_body, long_poll) = tokio::join!(
        exchange(&server, &[]),
        exchange(&server, &[b"POST /runs HTTP/1.1\r\nhost: local"]),
        async { exchange(&server, &[&head("content-length: 100"), b"{"]).await },
        long_poll,
    );
    assert_eq!((silent.as_str(), in_headers.as_str()), ("", ""));
    assert!(in_body.starts_with("HTTP/1.1 408"), "{in_body}");
    assert_eq!(long_poll.expect(202)["status"], "queued");
}

#[tokio::test]
async fn a_key_past_its_rate_gets_429_and_other_keys_do_not() {
    let database = Database::new().await;
    let builder =
        Server::on(&database).env("AGENT_LOOPS_API_KEY", OWNER_KEY).env("AGENT_LOOPS_RATE_LIMIT", 1);
    let mut server = builder.start().await;
    let refused = eventually("the rate is exceeded", async || {
        join_all((0..10).map(|_| server.get("/loops"))).await.into_iter().find(|reply| reply.status != 200)
    })
    .await;
    assert_eq!(refused.headers["retry-after"], "1");
    refused.expect_problem(429, "rate_limited");
    server.get("/readyz").await.expect(200);
    server.key = Some(new_key(&database, "default", false).await);
    server.get("/loops").await.expect(200);
}

#[tokio::test]
async fn a_full_queue_refuses_new_runs_and_drops_none() {
    let database = Database::new().await;
    let builder =
        Server::on(&database).env("AGENT_LOOPS_API_KEY", OWNER_KEY).env("AGENT_LOOPS_MAX_QUEUED", 3);
    let mut api = builder.clone().role("api").start().await;
    let under_key =
        |api: &Server| api.request(Method::POST, "/runs").header("idempotency-key", "one").json(&faked());
    let first = Reply::of(under_key(&api)).await.expect(202);
    let mut ids = vec![first["id"].as_str().unwrap().to_owned()];
    let refused = loop {
        match api.post("/runs", faked()).await {
            reply if reply.status == 202 => ids.push(reply.json["id"].as_str().unwrap().to_owned()),
            reply => break reply,
        }
        assert!(ids.len() < 10, "the queue takes any number");
    };
    assert!(ids.len() >= 3 && refused.headers.contains_key("retry-after"));
    refused.expect_problem(429, "queue_full");
    let chat = json!({"model": "react", "messages": [{"role": "user", "content": "Hi"}], "fake": {}});
    assert_eq!(api.post("/v1/chat/completions", chat).await.expect(429)["error"]["code"], "queue_full");
    assert_eq!(Reply::of(under_key(&api)).await.expect(202)["id"], first["id"]);
    let owner = api.key.replace(new_key(&database, "shop", false).await);
    api.submit(faked()).await;

    api.key = owner;
    let _worker = builder.role("worker").start().await;
    for id in &ids {
        assert_eq!(api.wait(id).await["status"], json!("succeeded"));
    }
    eventually("there is room again", async || {
        (api.post("/runs", faked()).await.status == 202).then_some(())
    })
    .await;
}

#[tokio::test]
async fn what_would_grow_far_past_its_request_is_refused() {
    let server = Server::start().await;
    let variants: Vec<_> = (0..20).map(|at| json!({"name": format!("v{at}"), "loop": "react"})).collect();
    let messages = json!([{"role": "user", "content": "x".repeat(2 * MIB)}]);
    let request = json!({"task": "Go.", "messages": messages, "variants": variants, "fake": {}});
    assert_eq!(
        server.post("/comparisons", request).await.expect_problem(422, "too_large")["path"],
        "variants"
    );

    let request = json!({"task": "Go.", "model": "m".repeat(2000), "fake": {}});
    assert_eq!(server.post("/runs", request).await.expect_problem(422, "too_large")["path"], "model");

    let deep = format!("\"Go.\"\n{{\"task\": \"Go.\", \"expected\": {}{}}}", "[".repeat(99), "]".repeat(99));
    let put = server.request(Method::PUT, "/datasets/deep").header("content-type", "application/jsonl");
    let refusal = Reply::of(put.body(deep)).await.expect_problem(422, "too_deep");
    assert!(refusal["detail"].as_str().unwrap().contains("Line 2"), "{refusal}");
}

#[tokio::test]
async fn a_page_of_large_runs_or_calls_ends_early_and_the_next_has_the_rest() {
    let server = Server::start().await;
    let request = json!({
        "task": "Go.", "loop": "reflect-retry", "messages": [{"role": "user", "content": "x".repeat(9 * MIB)}],
        "options": {"review": false}, "checks": [{"type": "equals", "value": "c"}],
        "limits": {"maxTokens": 100_000_000}, "fake": {"agent": ["a", "b", "c"]},
    });
    server.run(faked()).await;
    server.run(request.clone()).await;
    let calls = format!("/runs/{}/calls", server.run(request).await["id"].as_str().unwrap());

    for path in ["/runs", &calls] {
        let first = server.get(path).await.expect(200);
        let next = format!("{path}?cursor={}", first["nextCursor"].as_str().unwrap());
        let second = server.get(&next).await.expect(200);
        assert_eq!([&first, &second].map(|page| page["items"].as_array().unwrap().len()), [2, 1], "{path}");
        assert!(second["nextCursor"].is_null());
    }
}
