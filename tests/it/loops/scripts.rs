use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{assert_has, faked, refund_call, refund_tool, sent};
use crate::support::{Database, Gate, Mock, Server, completion, step_types};

async fn upload(server: &Server, name: &str, body: &str) -> Value {
    let script = format!("export default async function (ctx) {{\n{body}\n}}");
    server.put(&format!("/loops/{name}"), json!({"script": script})).await.json
}

#[tokio::test]
async fn the_examples_work() {
    let server = Server::start().await;
    for (name, script) in [
        ("tighten", include_str!("../../../examples/scripts/tighten.js")),
        ("panel", include_str!("../../../examples/scripts/panel.js")),
    ] {
        server.put(&format!("/loops/{name}"), json!({"script": script})).await.expect(201);
    }
    let checks = json!({"checks": [{"type": "max_words", "value": 1}]});
    let run = server.run(faked("tighten", json!({"agent": ["a b c", "a b", "a"]}), checks)).await;
    assert_has(&run, json!({"output": "a", "approved": true, "loopVersion": 1}));
    assert!(sent(&server, &run, "agent").await[2].contains("2 words; the limit is 1"));

    let fake =
        json!({"agent": ["Draft", "Better"], "reviewer": [{"objections": ["Vague"]}, {"objections": []}]});
    let run = server.run(faked("panel", fake, json!({}))).await;
    assert_eq!(step_types(&run), ["draft", "objections", "objections", "answer"]);
    assert_has(&run["steps"][1], json!({"content": "Vague", "reader": "a newcomer"}));

    let misspelt = faked("tighten", json!({}), json!({"options": {"round": 1}}));
    server.post("/runs", misspelt).await.expect_problem(422, "unknown_field");
    let listed = server.get("/loops").await.expect(200);
    assert_has(listed["items"].as_array().unwrap().last().unwrap(), json!({"name": "tighten", "version": 1}));
}

#[tokio::test]
async fn a_script_that_cannot_run_is_refused_with_its_cause() {
    let server = Server::start().await;
    for (script, cause) in [
        ("export default async function (ctx) {\n  const a = 1;\n  return a +;\n}", "(line 3)"),
        ("const a = 1;", "export default"),
        ("import fs from 'fs';\nexport default () => 'a';", "fs"),
        ("export const options = {rounds: 3};\nexport default () => 'a';", "`properties`"),
        ("await new Promise(() => {});\nexport default () => 'a';", "never settles"),
        (&"//".repeat(200_000), "the limit"),
    ] {
        let problem =
            server.put("/loops/mine", json!({"script": script})).await.expect_problem(422, "invalid_script");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    assert_eq!(upload(&server, "react", "return 'a';").await["status"], 422);
    server.get("/loops/mine").await.expect(404);
}

#[tokio::test]
async fn a_runaway_script_fails_its_own_run_alone() {
    let server = Server::start().await;
    let cases = [
        ("while (true) {}", "endless loop"),
        ("while (true) { try { while (true) await null; } catch {} }", "endless loop"),
        ("/^(a+)+$/.test('a'.repeat(99) + 'b');", "endless loop"),
        (
            "const all = []; while (true) all.push('x'.repeat(1e6).split('y'), new Array(1e5).fill(0));",
            "memory",
        ),
        ("let list; while (true) list = {list, wide: new ArrayBuffer(999)};", "memory"),
        ("const deeper = () => 1 + deeper(); deeper();", "stack"),
        ("await new Promise(() => {});", "never settles"),
        ("for (let i = 0; i < 20000; i++) ctx.step('a');", "10000"),
        ("\nnull.text;", "(line 3)"),
        ("return 7;", "must return a string"),
        ("return {text: 'a', aproved: false};", "unknown field `aproved`"),
        ("await ctx.prompt('a', {modle: 'b'});", "modle"),
        ("await fetch('a');", "fetch is not defined"),
    ];
    let server = &server;
    join_all(cases.iter().enumerate().map(async |(number, (body, cause))| {
        upload(server, &format!("bad{number}"), body).await;
        let run = server.run(faked(&format!("bad{number}"), json!({}), json!({}))).await;
        assert_eq!(run["error"]["code"], "script_failed", "{body}");
        assert!(run["error"]["message"].as_str().unwrap().contains(cause), "{body}: {}", run["error"]);
    }))
    .await;
    upload(server, "good", "return {text: 'Go 🚀'.slice(0, 4), approved: false, stopReason: 'meh'};").await;
    let run = server.run(faked("good", json!({}), json!({}))).await;
    assert_has(&run, json!({"output": "Go \u{fffd}", "approved": false, "stopReason": "meh"}));
}

#[tokio::test]
async fn a_failed_call_can_be_caught_or_retried() {
    let server = Server::start().await;
    upload(&server, "careful", "return ctx.prompt('a').catch((error) => error.code);").await;
    upload(&server, "plain", "return ctx.prompt('a');").await;
    let fake = json!({"agent": [{"error": "provider_unavailable"}, "Back."]});
    assert_eq!(server.run(faked("careful", fake.clone(), json!({}))).await["output"], "provider_unavailable");

    let run = server.run(faked("plain", fake, json!({}))).await;
    assert_eq!(run["error"]["code"], "provider_unavailable");
    let run = server.post(&format!("/runs/{}/retry?wait=60", run["id"].as_str().unwrap()), json!({})).await;
    assert_eq!(run.expect(200)["output"], "Back.");
}

#[tokio::test]
async fn a_later_prompt_repeats_no_refund_unless_it_is_separate_work() {
    let server = Server::start().await;
    upload(&server, "twice", "await ctx.prompt('a'); return ctx.prompt('b', ctx.options);").await;
    for (options, refunds) in [(json!({}), 1), (json!({"separate": true}), 2)] {
        let (tool, agent) = refund_tool().await;
        let fake = json!({"agent": [refund_call("late"), "One.", refund_call("broken"), "Two."]});
        let run = server.run(faked("twice", fake, json!({"agent": agent, "options": options}))).await;
        assert_eq!((&run["output"], tool.count()), (&json!("Two."), refunds));
    }
}

#[tokio::test]
async fn a_waiting_run_keeps_its_version_its_clock_and_its_chance() {
    let server = Server::start().await;
    let body = "const luck = `${Math.random()} ${Date.now()} ${+new Date()}`; ctx.step('luck', luck);
                await ctx.prompt('a'); return luck;";
    upload(&server, "mine", body).await;
    let fake = json!({"agent": [refund_call("late"), "Done."]});
    let run = server.run(faked("mine", fake, json!({"agent": {"tools": [{"name": "refund"}]}}))).await;
    assert_eq!(run["status"], "waiting");

    assert_eq!(upload(&server, "mine", body).await["version"], 1);
    assert_eq!(upload(&server, "mine", "return 'new';").await["version"], 2);
    assert!(server.get("/loops/mine?version=1").await.text.contains("luck"));
    server.delete("/loops/mine").await.expect(204);

    let answers = json!({"answers": [{"id": run["pending"][0]["id"], "output": "ok"}]});
    let resumed =
        server.post(&format!("/runs/{}/resume?wait=60", run["id"].as_str().unwrap()), answers).await;
    assert_eq!(resumed.expect(200)["output"], run["steps"][0]["content"]);
}

#[tokio::test]
async fn parallel_chains_survive_a_crash_whatever_order_they_finished_in() {
    let (slow, last) = (Gate::default(), Gate::default());
    let gates = (slow.clone(), last.clone());
    let model = Mock::start(move |request| {
        let (slow, last) = gates.clone();
        async move {
            let prompt = request.body["messages"][1]["content"].as_str().unwrap().to_owned();
            match prompt.as_str() {
                "a" => slow.passed().await,
                "a++b++" => last.passed().await,
                _ => {}
            }
            completion(&format!("{prompt}+"))
        }
    })
    .await;
    let service = Server::on(&Database::new().await).model(&model);
    let server = service.start().await;
    let body = "const chain = async (text) => (await ctx.prompt((await ctx.prompt(text)).text)).text;
                return ctx.prompt((await Promise.all(['a', 'b'].map(chain))).join(''));";
    upload(&server, "chains", body).await;
    let id = server.submit(json!({"task": "Go", "loop": "chains"})).await;
    model.until_count(2).await;
    slow.open();
    model.until_count(5).await;
    drop(server);

    last.open();
    assert_eq!(service.start().await.wait(&id).await["output"], "a++b+++");
    assert_eq!(model.count(), 6, "only the call in flight is made again");
}

#[tokio::test]
async fn a_model_without_a_price_cannot_escape_a_named_cost_limit() {
    let model = Mock::saying(&["Hello."]).await;
    let server = Server::with_model(&model).await;
    upload(&server, "own", r#"return (await ctx.prompt("Hi", {model: "openai/home-made"})).text;"#).await;

    let bounded = server.run(json!({"task": "Go.", "loop": "own", "limits": {"maxCost": 1}})).await;
    assert_eq!((&bounded["error"]["code"], model.count()), (&json!("limit_reached"), 0));
    let unbounded = server.run(json!({"task": "Go.", "loop": "own"})).await;
    assert_has(&unbounded, json!({"output": "Hello.", "cost": null}));
}
