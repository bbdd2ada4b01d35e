//! The dashboard over HTTP. What needs a browser is in `tests/browser`.

use agent_loops::service::create_key;
use agent_loops::store::Store;
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{Database, Gate, Mock, Reply, Server, completion, eventually};

const KEY: &str = "dashboard-key-0123456789abcdef";
const MARKUP: &str = "</textarea><b id=\"mine\">";

/// Sends what a browser on the dashboard's own pages would, and follows no redirect.
struct Visitor {
    url: String,
    cookie: String,
    client: Client,
}

impl Visitor {
    fn of(server: &Server) -> Self {
        let client =
            Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap();
        Self { url: server.url.clone(), cookie: String::new(), client }
    }

    async fn signed_in(server: &Server, key: &str) -> Self {
        let visitor = Self::of(server);
        let reply = visitor.post("/ui/sign-in", &[("key", key)]).await;
        let cookie = header(&reply, "set-cookie").split(';').next().unwrap();
        Self { cookie: format!("theme=dark; {cookie}"), ..visitor }
    }

    async fn get(&self, path: &str) -> Reply {
        Reply::of(self.client.get(format!("{}{path}", self.url)).header("cookie", &self.cookie)).await
    }

    async fn page(&self, path: &str) -> String {
        let reply = self.get(path).await;
        assert_eq!(reply.status, 200, "{path}: {}", reply.text);
        reply.text
    }

    fn posting(&self, path: &str, content_type: &str, body: String) -> RequestBuilder {
        let request = self.client.post(format!("{}{path}", self.url));
        request.header("cookie", &self.cookie).header("content-type", content_type).body(body)
    }

    fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.posting(path, "application/x-www-form-urlencoded", body)
    }

    async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        Reply::of(self.form(path, fields).header("origin", &self.url)).await
    }

    /// Posts the playground's form. A name with a dot is that of an uploaded file.
    async fn play(&self, fields: &[(&str, &str)]) -> Reply {
        let part = |(name, value): &(&str, &str)| {
            let name = if name.contains('.') { format!("file\"; filename=\"{name}") } else { (*name).into() };
            format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
        };
        let body = fields.iter().map(part).collect::<String>() + "--cut--\r\n";
        let request = self.posting("/ui/playground", "multipart/form-data; boundary=cut", body);
        Reply::of(request.header("origin", &self.url)).await
    }
}

#[track_caller]
fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    let value =
        reply.headers.get(name).unwrap_or_else(|| panic!("no {name}: {} {}", reply.status, reply.text));
    value.to_str().unwrap()
}

/// `page` has each of `texts`, in this order.
#[track_caller]
fn assert_shows(page: &str, texts: &[&str]) {
    let mut rest = page;
    for text in texts {
        rest = rest.split_once(text).unwrap_or_else(|| panic!("no `{text}` at its place in {page}")).1;
    }
}

fn page_of(run: &Value) -> String {
    format!("/ui/runs/{}", run["id"].as_str().unwrap())
}

fn faked(task: &str) -> Value {
    json!({"task": task, "fake": {"agent": ["Done."]}})
}

fn needing_approval(text: &str) -> Value {
    let call = json!({"toolCalls": [{"name": "refund", "arguments": {"note": text}}]});
    let tool = json!({"name": "refund", "requiresApproval": true, "parameters": {"type": "object"}});
    json!({"task": text, "agent": {"instructions": text, "tools": [tool]}, "fake": {"agent": [call, text]}})
}

#[tokio::test]
async fn without_keys_every_page_is_open_and_confined() {
    let server = Server::start().await;
    let visitor = Visitor::of(&server);
    for path in ["/", "/ui", "/ui/", "/ui/sign-in"] {
        assert_eq!(header(&visitor.get(path).await, "location"), "/ui/runs");
    }
    let pages = [
        ("/ui/runs", 200, "No runs yet"),
        ("/ui/comparisons", 200, "No comparisons yet"),
        ("/ui/batches", 200, "No batches yet"),
        ("/ui/playground", 200, "No model is set up"),
        ("/ui/agents", 200, "No stored agents yet"),
        ("/ui/loops", 200, "maxRetries"),
        ("/ui/webhooks", 200, "No deliveries yet"),
        ("/ui/nowhere", 404, "There is no such page."),
        ("/ui/runs/01900000-0000-7000-8000-000000000000", 404, "There is no run"),
        ("/ui/runs/nonsense", 400, "nonsense"),
        ("/ui/runs?status=asleep", 400, "asleep"),
        ("/ui/runs?metadata=ticket", 422, "key=value"),
        ("/ui/runs?loop=%00", 422, "NUL"),
    ];
    for (path, status, text) in pages {
        let reply = visitor.get(path).await;
        assert_eq!(
            (reply.status, header(&reply, "content-type")),
            (status, "text/html; charset=utf-8"),
            "{path}"
        );
        assert_shows(&reply.text, &["<nav", text]);
        let policy = header(&reply, "content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        assert_eq!(header(&reply, "cache-control"), "no-store");
    }
}

#[tokio::test]
async fn a_session_holds_on_every_replica_until_sign_out_or_expiry() {
    let database = Database::new().await;
    let keyed = Server::on(&database).env("AGENT_LOOPS_API_KEY", KEY);
    let (server, replica) = tokio::join!(keyed.start(), keyed.start());
    let stranger = Visitor::of(&server);
    assert_eq!(
        header(&stranger.get("/ui/runs?loop=a").await, "location"),
        "/ui/sign-in?next=%2Fui%2Fruns%3Floop%3Da"
    );
    assert_eq!(header(&stranger.play(&[("task", "Hi"), ("intent", "run")]).await, "location"), "/ui/sign-in");
    let refused = stranger.post("/ui/sign-in", &[("key", "wrong-key")]).await;
    assert_eq!((refused.status, refused.headers.get("set-cookie")), (403, None));
    assert!(!refused.text.contains("wrong-key"));
    assert_eq!(stranger.post("/ui/sign-in", &[("key", &"k".repeat(20_000))]).await.status, 413);

    for (next, destination) in
        [("/ui/loops", "/ui/loops"), ("//127.0.0.1/", "/ui/runs"), ("/ui/\n", "/ui/runs")]
    {
        let reply = stranger.post("/ui/sign-in", &[("key", KEY), ("next", next)]).await;
        assert_eq!(header(&reply, "location"), destination);
        let cookie = header(&reply, "set-cookie");
        assert!(cookie.ends_with("HttpOnly; SameSite=Lax") && !cookie.contains(KEY), "{cookie}");
    }
    let over_tls =
        stranger.form("/ui/sign-in", &[("key", KEY)]).header("origin", server.url.replace("http", "https"));
    assert!(header(&Reply::of(over_tls).await, "set-cookie").ends_with("; Secure"));

    let visitor = Visitor { url: replica.url.clone(), ..Visitor::signed_in(&server, KEY).await };
    assert_shows(&visitor.page("/ui/runs").await, &["Sign out"]);
    assert_shows(&visitor.page("/docs/").await, &["swagger-ui"]);
    assert_shows(&visitor.page("/openapi.yaml").await, &["/runs"]);
    visitor.get("/runs").await.expect_problem(401, "unauthorized");
    visitor.post("/ui/sign-out", &[]).await;
    visitor.get("/openapi.yaml").await.expect_problem(401, "unauthorized");
    assert_eq!(visitor.get("/ui/runs").await.status, 303, "the old cookie still works");

    let visitor = Visitor::signed_in(&server, KEY).await;
    database.execute("update agent_loops.sessions set expires_at = now()").await;
    assert_eq!(visitor.get("/ui/runs").await.status, 303);
}

#[tokio::test]
async fn a_key_sees_its_own_project_until_it_is_revoked() {
    let database = Database::new().await;
    let server = Server::on(&database).env("AGENT_LOOPS_API_KEY", KEY).start().await;
    let run = server.run(needing_approval("Ours alone")).await;
    let job = server.post(
        "/comparisons?wait=60",
        json!({"loops": ["react"], "task": "Ours alone", "fake": {"agent": ["Hi"]}}),
    );
    let job = format!("/ui/comparisons/{}", job.await.expect(200)["id"].as_str().unwrap());
    let store = Store::open(&database.url).await.unwrap();
    let (key_id, key) = create_key(&store, "other", "test", false).await.unwrap();
    let visitor = Visitor::signed_in(&server, &key).await;

    assert_shows(&visitor.page("/ui/runs").await, &["No runs yet"]);
    assert_shows(&visitor.page("/ui/comparisons").await, &["No comparisons yet"]);
    for path in [page_of(&run), page_of(&run) + "/calls/0", format!("{job}/report?format=csv"), job] {
        assert_eq!(visitor.get(&path).await.status, 404, "{path}");
    }
    let approval = [("id", run["pending"][0]["id"].as_str().unwrap()), ("decision", "approve")];
    assert_eq!(visitor.post(&(page_of(&run) + "/answer"), &approval).await.status, 404);
    assert_eq!(visitor.post(&(page_of(&run) + "/cancel"), &[]).await.status, 404);
    assert_eq!(visitor.get("/ui/webhooks").await.status, 403);

    store.revoke_key(key_id).await.unwrap();
    eventually("the session ends", async || (visitor.get("/ui/runs").await.status == 303).then_some(()))
        .await;
}

#[tokio::test]
async fn only_the_dashboards_own_pages_may_post() {
    let server = Server::on(&Database::new().await).env("AGENT_LOOPS_API_KEY", KEY).start().await;
    let visitor = Visitor::signed_in(&server, KEY).await;
    let run = server.run(needing_approval("Refund it")).await;
    let cancel = page_of(&run) + "/cancel";
    let foreign: [&[(&str, &str)]; 5] = [
        &[],
        &[("origin", "null")],
        &[("origin", "http://127.0.0.1:1")],
        &[("sec-fetch-site", "same-site"), ("origin", &server.url)],
        &[("sec-fetch-site", "cross-site")],
    ];
    for (headers, path) in foreign.iter().flat_map(|headers| [(headers, &*cancel), (headers, "/ui/sign-in")])
    {
        let form = visitor.form(path, &[("key", KEY)]);
        let reply =
            Reply::of(headers.iter().fold(form, |form, (name, value)| form.header(*name, *value))).await;
        assert_eq!(reply.status, 403, "{path} with {headers:?}");
    }
    let id = run["id"].as_str().unwrap();
    assert_eq!(server.wait(id).await["status"], "waiting");
    Reply::of(visitor.form(&cancel, &[]).header("sec-fetch-site", "same-origin")).await.expect(303);
    assert_eq!(server.wait(id).await["status"], "cancelled");
}

#[tokio::test]
async fn users_and_models_text_stays_text() {
    let server = Server::start().await;
    let visitor = Visitor::of(&server);
    let mut request = needing_approval(MARKUP);
    request["metadata"] = json!({MARKUP: MARKUP});
    server.put("/agents/support", request["agent"].clone()).await.expect(201);
    let run = server.run(request).await;
    let mut pages = vec![visitor.page(&page_of(&run)).await];
    let rejection =
        [("id", run["pending"][0]["id"].as_str().unwrap()), ("decision", "reject"), ("text", MARKUP)];
    visitor.post(&(page_of(&run) + "/answer"), &rejection).await.expect(303);
    let ended = server.wait(run["id"].as_str().unwrap()).await;
    assert!(ended["steps"][0]["content"].as_str().unwrap().ends_with(&format!("Their reason: {MARKUP}")));

    let job = json!({"loops": ["react"], "task": MARKUP, "fake": {"agent": [MARKUP]}});
    let job = server.post("/comparisons?wait=60", job).await.expect(200);
    let job = format!("/ui/comparisons/{}", job["id"].as_str().unwrap());
    let filtered = format!("/ui/runs?loop={MARKUP}");
    let call = page_of(&run) + "/calls/0";
    for path in [&*page_of(&run), &call, &job, &filtered, "/ui/runs", "/ui/comparisons", "/ui/agents"] {
        pages.push(visitor.page(path).await);
    }
    pages.push(visitor.play(&[("task", MARKUP), ("models", MARKUP), ("intent", "run")]).await.text);
    for page in pages {
        assert!(page.contains("&lt;/textarea&gt;&lt;b id=") && !page.contains("<b id="), "{page}");
    }
}

#[tokio::test]
async fn an_approval_is_validated_and_stands() {
    let server = Server::start().await;
    let visitor = Visitor::of(&server);
    let run = server.run(needing_approval("Refund it")).await;
    let (path, call) = (page_of(&run) + "/answer", run["pending"][0]["id"].as_str().unwrap());
    let decide = async |decision, arguments| {
        visitor
            .post(
                &path,
                &[("id", call), ("decision", decision), ("proposed", "{}"), ("arguments", arguments)],
            )
            .await
    };
    assert_shows(&decide("approve", "{note").await.text, &["The arguments must be a JSON object", "line 1"]);
    decide("approve", r#"{"note": "less"}"#).await.expect(303);
    decide("approve", r#"{"note": "less"}"#).await.expect(303);
    decide("reject", "{}").await.expect(409);

    let id = run["id"].as_str().unwrap();
    let pending = server.wait(id).await["pending"][0].take();
    assert_eq!((&pending["kind"], &pending["arguments"]), (&json!("result"), &json!({"note": "less"})));
    let result = [
        ("id", pending["id"].as_str().unwrap()),
        ("decision", "output"),
        ("text", "Paid.\r\nTwice checked."),
    ];
    visitor.post(&path, &result).await.expect(303);
    assert_eq!(server.wait(id).await["steps"][0]["content"], "Paid.\nTwice checked.");
}

#[tokio::test]
async fn a_run_that_hit_its_limit_is_retried_with_a_higher_one() {
    let server = Server::start().await;
    let visitor = Visitor::of(&server);
    let fake = json!({"planner": [{"steps": ["Only one"]}], "agent": ["Done."]});
    let run = server
        .run(json!({"task": "Hi", "loop": "plan-execute", "limits": {"maxModelCalls": 1}, "fake": fake}))
        .await;
    assert_shows(
        &visitor.page(&page_of(&run)).await,
        &["Limit reached", "New limit in model calls", "Retry"],
    );
    visitor.post(&(page_of(&run) + "/retry"), &[("maxCost", ""), ("maxModelCalls", "2")]).await.expect(303);
    assert_eq!(server.wait(run["id"].as_str().unwrap()).await["output"], "Done.");
    assert_shows(&visitor.page(&page_of(&run)).await, &["Planner", "Only one", "Retried", "Agent", "Answer"]);
}

#[tokio::test]
async fn drafts_show_their_changes_scores_and_broken_rules() {
    let server = Server::start().await;
    let reviews = json!([{"rules": [{"rule": 1, "passed": false}], "feedback": ["Calm down."], "score": 55}, {"score": 60}]);
    let fake = json!({"agent": ["Dark mode is amazing", "Dark mode is here"], "reviewer": reviews});
    let options = json!({"rules": ["No hype"], "maxIterations": 2});
    let run = server
        .run(json!({"task": "Announce it", "loop": "self-refine", "options": options, "fake": fake}))
        .await;
    let page = Visitor::of(&server).page(&page_of(&run)).await;
    let timeline = ["Draft 1", "Score 55", "Calm down.", "Broken rule", "No hype", "Draft 2"];
    assert_shows(
        &page,
        &[&["Not approved"], &timeline[..], &["Dark mode is <del>amazing</del><ins>here</ins>"]].concat(),
    );
    assert!(!page.contains("data-live"), "an ended run has nothing to refresh");
}

#[tokio::test]
async fn the_list_filters_pages_and_shows_spend_while_a_run_is_under_way() {
    let gate = Gate::default();
    let model = Mock::start(move |request| {
        let gate = gate.clone();
        async move {
            if request.wants_json() {
                gate.passed().await;
            }
            completion("A draft.")
        }
    })
    .await;
    let server = Server::with_model(&model).await;
    let visitor = Visitor::of(&server);
    server.submit(json!({"task": "The oldest", "loop": "reflect-retry", "metadata": {"ticket": 77}})).await;
    model.until_count(2).await;
    let spending = ["$0.0000045 spent this month", "Running<b>1</b>", "The oldest", "$0.0000045", "so far"];
    assert_shows(&visitor.page("/ui/runs").await, &spending);

    for _ in 0..50 {
        server.run(faked("A newer one")).await;
    }
    let first = visitor.page("/ui/runs").await;
    let next =
        regex::Regex::new(r#"rel="next" href="([^"]+)""#).unwrap().captures(&first).unwrap()[1].to_owned();
    assert!(!first.contains("The oldest"));
    for path in [
        &*next,
        "/ui/runs?status=running",
        "/ui/runs?loop=reflect-retry&agent=",
        "/ui/runs?metadata=ticket%3D77",
    ] {
        let page = visitor.page(path).await;
        assert!(page.contains("The oldest") && !page.contains("A newer one"), "{path}");
    }
}

#[tokio::test]
async fn the_playground_keeps_a_refused_form_and_starts_a_double_click_once() {
    let model = Mock::saying(&["Hello."]).await;
    let server = Server::with_model(&model).await;
    let visitor = Visitor::of(&server);
    let refused =
        visitor.play(&[("task", "My long task"), ("more", r#"{"cheks": []}"#), ("intent", "run")]).await;
    assert_eq!(refused.status, 422);
    assert_shows(&refused.text, &["Nothing was started", "cheks", "My long task</textarea>"]);

    let form = [("nonce", "1"), ("task", "One\r\nTwo"), ("loop", "react"), ("intent", "run")];
    let (first, second) = tokio::join!(visitor.play(&form), visitor.play(&form));
    assert_eq!(header(&first, "location"), header(&second, "location"));
    let run = server.wait(header(&first, "location").trim_start_matches("/ui/runs/")).await;
    assert_eq!((&run["task"], model.count()), (&json!("One\nTwo"), 1));
}

#[tokio::test]
async fn an_upload_is_shown_before_it_runs_and_replaces_nothing() {
    let model = Mock::saying(&["4"]).await;
    let server = Server::with_model(&model).await;
    let visitor = Visitor::of(&server);
    let upload = async |name: &str, content: &str| {
        visitor.play(&[(name, content), ("loop", "react"), ("intent", "run")]).await
    };
    assert_shows(
        &upload("sums.csv", "task,expected\n2+2,4\n").await.text,
        &["1 task, 1 with a right answer", "2+2", "1 run"],
    );
    assert_shows(&upload("sums.csv", "task\n3+3\n4+4\n").await.text, &["2 tasks, 0 with a right answer"]);
    let long = format!("task\n{}", format!("{}\n", "word ".repeat(200)).repeat(3000));
    assert_shows(&upload("long.csv", &long).await.text, &["3,000 tasks"]);
    assert_eq!(upload("sums.pdf", "task\n5+5\n").await.status, 422);
    assert_eq!(server.get("/datasets").await.expect(200)["items"].as_array().unwrap().len(), 3);
    assert_eq!(server.get("/comparisons").await.expect(200)["items"], json!([]));
}

#[tokio::test]
async fn a_comparison_pages_its_answers_with_disagreements_first_and_promotes_its_winner() {
    let server = Server::start().await;
    let visitor = Visitor::of(&server);
    server.put("/agents/support", json!({})).await.expect(201);
    let task = |number| json!({"task": format!("Question {number}."), "expected": if number > 20 { "yes" } else { "maybe" }});
    let variant = |name, reply| json!({"name": name, "loop": "react", "fake": {"agent": [reply]}, "instructions": name});
    let tasks: Vec<Value> = (1..=60).map(task).collect();
    let request = json!({"agent": "support", "tasks": tasks, "variants": [variant("sure", "yes"), variant("wary", "no")]});
    let job = server.post("/comparisons?wait=60", request).await.expect(200);
    let path = format!("/ui/comparisons/{}", job["id"].as_str().unwrap());

    let first = visitor.page(&path).await;
    assert_shows(&first, &["Verdict", "Promote", "Question 21.", "Question 60.", "Question 10.", "?skip=50"]);
    let second = visitor.page(&format!("{path}?skip=50")).await;
    assert!(
        second.contains("Question 11.") && !second.contains("Question 10.") && !second.contains("Next page")
    );

    visitor.post(&format!("{path}/promote"), &[]).await.expect(303);
    assert_eq!(server.get("/agents/support").await.expect(200)["agent"]["instructions"], "sure");
}

#[tokio::test]
async fn a_webhook_delivery_is_listed_and_sent_again() {
    let endpoint = Mock::start(async |_| "ok").await;
    let server = Server::start().await;
    let visitor = Visitor::of(&server);
    let run = server.run(json!({"task": "Hi", "webhook": endpoint.url, "fake": {"agent": ["Done."]}})).await;
    let page = eventually("the delivery is listed", async || {
        Some(visitor.page("/ui/webhooks?status=delivered").await).filter(|page| page.contains("HTTP 200"))
    });
    let id = |at: usize| endpoint.received()[at].headers["webhook-id"].to_str().unwrap().to_owned();
    let page = page.await;
    let again = format!("/ui/webhooks/{}/redeliver", id(0));
    assert_shows(&page, &[&page_of(&run), "run.succeeded", &again]);
    visitor.post(&again, &[]).await.expect(303);
    endpoint.until_count(2).await;
    assert_eq!(id(1), id(0));
}
