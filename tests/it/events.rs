//! The events route, read as a client would read it.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, Sse};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::support::{Database, Mock, PATIENCE, Server, eventually};

#[derive(Debug, Clone, PartialEq)]
struct Seen {
    id: String,
    name: String,
    data: Value,
}

struct Reader(BoxStream<'static, Result<sse_stream::Sse, sse_stream::Error>>);

impl Reader {
    async fn open(server: &Server, run: &str, after: Option<&Seen>) -> Self {
        let request = server.request(Method::GET, &format!("/runs/{run}/events"));
        let response =
            request.header("Last-Event-ID", after.map_or("", |seen| &seen.id)).send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self(sse_stream::SseByteStream::new(response.bytes_stream()).boxed())
    }

    async fn next(&mut self) -> Option<Seen> {
        loop {
            let event = tokio::time::timeout(PATIENCE, self.0.next()).await.unwrap()?.unwrap();
            if let Some((name, data)) = event.event.zip(event.data) {
                return Some(Seen { id: event.id.unwrap_or_default(), name, data: data.parse().unwrap() });
            }
        }
    }

    /// Adds events to `seen` until `is_enough`, or to the stream's end.
    async fn read(&mut self, seen: &mut Vec<Seen>, is_enough: impl Fn(&[Seen]) -> bool) {
        while !is_enough(seen)
            && let Some(event) = self.next().await
        {
            seen.push(event);
        }
    }

    async fn rest(mut self) -> Vec<Seen> {
        let mut seen = Vec::new();
        self.read(&mut seen, |_| false).await;
        seen
    }
}

fn outline(seen: &[Seen]) -> Vec<String> {
    let detail =
        |event: &Seen| ["type", "status", "text"].iter().find_map(|name| event.data.get(name)).cloned();
    seen.iter().map(|event| format!("{} {}", event.name, detail(event).unwrap().as_str().unwrap())).collect()
}

/// The text as a client shows it.
fn text(seen: &[Seen]) -> String {
    seen.iter().filter(|event| event.name == "delta").fold(String::new(), |shown, Seen { data, .. }| {
        (if data["restart"] == true { String::new() } else { shown }) + data["text"].as_str().unwrap()
    })
}

/// A model that streams the next of its `replies`, as many words of it as the test has let out.
async fn dictating(replies: &[&str]) -> (Mock, watch::Sender<usize>) {
    let replies: Vec<String> = replies.iter().map(|reply| (*reply).to_owned()).collect();
    let (let_out, allowed) = watch::channel(0);
    let model = Mock::start(move |request| {
        let allowed = allowed.clone();
        let words =
            replies[request.index].split_inclusive(' ').map(|word| json!({"delta": {"content": word}}));
        let choices = words.chain([json!({"delta": {}, "finish_reason": "stop"})]);
        let chunks = choices.map(|choice| json!({"choices": [choice]}).to_string()).chain(["[DONE]".into()]);
        std::future::ready(Sse::new(stream::iter(chunks.enumerate().collect::<Vec<_>>()).then(
            move |(index, chunk)| {
                let mut allowed = allowed.clone();
                async move {
                    drop(allowed.wait_for(|count| *count > index).await);
                    Ok::<_, Infallible>(Event::default().data(chunk))
                }
            },
        )))
    });
    (model.await, let_out)
}

fn asking_the_caller() -> Value {
    let replies = json!([{"toolCalls": [{"name": "ask"}]}, "Done."]);
    json!({"task": "Go.", "stream": true, "agent": {"tools": [{"name": "ask"}]}, "fake": {"agent": replies}})
}

#[tokio::test]
async fn a_stream_lasts_through_a_wait_and_resumes_after_any_event_on_another_replica() {
    let replica = Server::on(&Database::new().await);
    let (server, other) = (replica.start().await, replica.role("api").start().await);
    let id = server.submit(asking_the_caller()).await;
    let (mut reader, mut live) = (Reader::open(&other, &id, None).await, Vec::new());
    reader.read(&mut live, |seen| seen.len() == 2).await;
    let answer = json!({"id": live[1].data["pending"][0]["id"], "output": "Yes."});
    server.post(&format!("/runs/{id}/resume"), json!({"answers": [answer]})).await;
    live.extend(reader.rest().await);
    assert_eq!((text(&live), &live.last().unwrap().data), ("Done.".into(), &server.wait(&id).await));

    let all = Reader::open(&server, &id, None).await.rest().await;
    let expected = "status running, status waiting, status running, step tool_call, delta Done., step answer, end succeeded";
    assert_eq!(outline(&all).join(", "), expected);
    for (index, event) in all[..all.len() - 1].iter().enumerate() {
        assert_eq!(Reader::open(&other, &id, Some(event)).await.rest().await, all[index + 1..]);
    }
    other.get(&format!("/runs/{id}/events?after={}", all.last().unwrap().id)).await.expect(204);
}

#[tokio::test]
async fn text_goes_on_from_the_same_byte_on_another_replica() {
    let reply = format!("Your teapot 🫖 ships {}soon.", "very ".repeat(400));
    let (model, let_out) = dictating(&[&reply]).await;
    let replica = Server::on(&Database::new().await).model(&model);
    let (first, second) =
        (replica.clone().role("api").start().await, replica.clone().role("api").start().await);
    let _worker = replica.role("worker").start().await;
    let id = first.submit(json!({"task": "When?", "stream": true})).await;
    let (mut reader, mut witness) =
        (Reader::open(&first, &id, None).await, Reader::open(&second, &id, None).await);
    let mut seen = Vec::new();
    let_out.send_replace(2);
    reader.read(&mut seen, |seen| text(seen) == "Your teapot ").await;
    drop((reader, first));
    let_out.send_replace(3);
    witness.read(&mut Vec::new(), |seen| text(seen).contains('🫖')).await;

    // The next word shows the gap, and the worker fills it with a later one, while the call goes on.
    let mut reader = Reader::open(&second, &id, seen.last()).await;
    eventually("the missed text arrives", async || {
        let_out.send_modify(|words| *words += 1);
        let catch_up = reader.read(&mut seen, |seen| text(seen).contains('🫖'));
        tokio::time::timeout(Duration::from_millis(200), catch_up).await.ok()
    })
    .await;
    assert_eq!(seen.last().unwrap().data["done"], false);
    let_out.send_replace(usize::MAX);
    seen.extend(reader.rest().await);

    assert_eq!(text(&seen), reply);
    assert!(seen.iter().all(|event| event.data["restart"] != true), "{seen:?}");
    let others: Vec<String> = outline(&seen).into_iter().filter(|line| !line.starts_with("delta")).collect();
    assert_eq!(others, ["status running", "step answer", "end succeeded"]);
}

#[tokio::test]
async fn text_from_a_worker_that_died_is_withdrawn() {
    let (model, let_out) = dictating(&["It ships on Monday.", "Expect it on Friday."]).await;
    let replica = Server::on(&Database::new().await).model(&model);
    let server = replica.start().await;
    let id = server.submit(json!({"task": "When?", "stream": true})).await;
    let (mut reader, mut seen) = (Reader::open(&server, &id, None).await, Vec::new());
    let_out.send_replace(2);
    reader.read(&mut seen, |seen| text(seen) == "It ships ").await;
    drop(server);
    let_out.send_replace(usize::MAX);

    let heir = replica.start().await;
    seen.extend(Reader::open(&heir, &id, seen.last()).await.rest().await);
    assert_eq!(text(&seen), "Expect it on Friday.");
}

#[tokio::test]
async fn closing_cancels_nothing_and_erasing_ends_the_stream() {
    let server = Server::start().await;
    let id = server.submit(asking_the_caller()).await;
    Reader::open(&server, &id, None).await.next().await;
    assert_eq!(server.wait(&id).await["status"], "waiting");
    for wrong in ["nonsense", "99"] {
        server.get(&format!("/runs/{id}/events?after={wrong}")).await.expect_problem(422, "invalid_field");
    }

    let reader = Reader::open(&server, &id, None).await;
    server.delete(&format!("/runs/{id}")).await.expect(204);
    let last = reader.rest().await.pop().unwrap();
    assert_eq!((last.name.as_str(), &last.data["code"]), ("error", &json!("not_found")));
    server.get(&format!("/runs/{id}/events")).await.expect_problem(404, "not_found");
}

#[tokio::test]
async fn a_retried_run_goes_on_after_its_first_end() {
    let server = Server::start().await;
    let id =
        server.submit(json!({"task": "Go.", "fake": {"agent": [{"error": "provider_auth"}, "Done."]}})).await;
    let first = Reader::open(&server, &id, None).await.rest().await;
    assert_eq!(outline(&first), ["status running", "end failed"]);

    server.post(&format!("/runs/{id}/retry"), json!({})).await;
    let second = Reader::open(&server, &id, first.last()).await.rest().await;
    assert_eq!(outline(&second), ["status queued", "status running", "step answer", "end succeeded"]);
}
