//! Keys, projects, and what a service without keys refuses.

use agent_loops::service::create_key;
use agent_loops::store::Store;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Database, Mock, Reply, Server, eventually, http_client};

pub const OWNER_KEY: &str = "the-owners-key-0123456789";

pub fn faked() -> Value {
    json!({"task": "Say hello.", "fake": {"agent": ["Hello."]}})
}

pub async fn new_key(database: &Database, project: &str, is_admin: bool) -> String {
    let store = Store::open(&database.url).await.unwrap();
    create_key(&store, project, "", is_admin).await.unwrap().1
}

async fn until_status(server: &Server, path: &str, status: u16) {
    eventually(&format!("{path} answers {status}"), async || {
        (server.get(path).await.status == status).then_some(())
    })
    .await;
}

#[tokio::test]
async fn without_keys_no_page_or_proxy_gets_in() {
    let database = Database::new().await;
    let server = Server::on(&database).start().await;
    let post =
        |name: &str, value: &str| server.request(Method::POST, "/runs").header(name, value).json(&faked());
    let refused = [
        ("host", "shop.example", "foreign_host"),
        ("host", "localhost.shop.example", "foreign_host"),
        ("host", "127.0.0.1.shop.example:8080", "foreign_host"),
        ("origin", "https://shop.example", "foreign_origin"),
        ("origin", "http://127.0.0.1:1", "foreign_origin"),
        ("origin", "null", "foreign_origin"),
        ("x-forwarded-for", "127.0.0.1", "forwarded_request"),
        ("forwarded", "for=127.0.0.1", "forwarded_request"),
        ("via", "1.1 proxy", "forwarded_request"),
    ];
    for (name, value, code) in refused {
        Reply::of(post(name, value)).await.expect_problem(403, code);
    }
    let old = server.request(Method::GET, "/runs").version(reqwest::Version::HTTP_10);
    Reply::of(old).await.expect_problem(403, "forwarded_request");
    for path in ["/", "/ui/runs", "/docs/", "/metrics"] {
        let foreign = server.request(Method::GET, path).header("host", "shop.example");
        Reply::of(foreign).await.expect_problem(403, "foreign_host");
    }
    assert_eq!(database.count("select count(*) from agent_loops.runs").await, 0);

    let admitted = [
        ("host", "LocalHost:8080"),
        ("host", "[::1]"),
        ("origin", &server.url),
        ("authorization", "Bearer unused"),
    ];
    for (name, value) in admitted {
        Reply::of(post(name, value)).await.expect(202);
    }
    Reply::of(server.request(Method::GET, "/readyz").header("host", "pod.example")).await.expect(200);
}

#[tokio::test]
async fn the_first_key_closes_a_running_service_and_revoking_it_does_not_reopen_it() {
    let (database, hook) = (Database::new().await, Mock::saying(&[""]).await);
    let mut server = Server::on(&database).start().await;
    let mut with_hook = faked();
    with_hook["webhook"] = json!(hook.url);
    server.submit(with_hook.clone()).await;

    // At once, and never as the keyless owner, who would see the run above.
    let key = new_key(&database, "shop", true).await;
    server.key = Some(key.clone());
    assert_eq!(server.get("/runs").await.expect(200)["items"], json!([]));
    server.post("/runs", with_hook).await.expect_problem(422, "address_not_allowed");
    let stored = format!("select count(*) from agent_loops.api_keys k where k::text like '%{}%'", &key[12..]);
    assert_eq!(database.count(&stored).await, 0);

    database.execute("update agent_loops.api_keys set revoked_at = now()").await;
    until_status(&server, "/runs", 401).await;
    server.key = None;
    server.get("/runs").await.expect_problem(401, "unauthorized");
    database.execute("delete from agent_loops.api_keys").await;
    until_status(&server, "/runs", 200).await;
}

#[tokio::test]
async fn a_service_beyond_loopback_is_never_keyless() {
    let database = Database::new().await;
    let builder = Server::on(&database).env("AGENT_LOOPS_HOST", "0.0.0.0");
    let mut unguarded = builder.spawn();
    assert!(!unguarded.exited().await.success());
    assert!(unguarded.log().contains("agent-loops keys create"), "{}", unguarded.log());

    let key = new_key(&database, "default", true).await;
    let mut server = builder.start().await;
    (server.url, server.key) = (server.url.replace("0.0.0.0", "127.0.0.1"), Some(key));
    server.get("/runs").await.expect(200);
    database.execute("delete from agent_loops.api_keys").await;
    until_status(&server, "/runs", 401).await;
    server.key = None;
    server.get("/runs").await.expect_problem(401, "unauthorized");
}

/// Each method and path of `openapi.yaml`, so that a new route is tested without being listed here.
fn operations() -> Vec<(Method, String)> {
    let (mut path, mut operations) = ("", Vec::new());
    for line in agent_loops::api::document().lines().take_while(|line| *line != "components:") {
        match line.trim_end_matches(':') {
            found if found.starts_with("  /") => path = found.trim(),
            found @ ("    get" | "    post" | "    put" | "    delete") => {
                operations.push((found.trim().to_uppercase().parse().unwrap(), path.to_owned()));
            }
            _ => {}
        }
    }
    assert!(operations.len() > 30, "{operations:?}");
    operations
}

#[tokio::test]
async fn every_route_with_data_needs_a_key() {
    let server = Server::on(&Database::new().await).env("AGENT_LOOPS_API_KEY", OWNER_KEY).start().await;
    let anonymous = |method, path: &str| http_client().request(method, format!("{}{path}", server.url));
    for (method, path) in operations().into_iter().filter(|(_, path)| !path.ends_with('z')) {
        let reply = Reply::of(anonymous(method, &path).bearer_auth(&OWNER_KEY[1..])).await;
        assert_eq!(
            (reply.status, &reply.headers["www-authenticate"]),
            (401, &"Bearer".parse().unwrap()),
            "{path}"
        );
        let code = if path.starts_with("/v1/") { &reply.json["error"]["code"] } else { &reply.json["code"] };
        assert!(code.is_string(), "{path}: {}", reply.text);
    }
    for path in ["/healthz", "/readyz"] {
        Reply::of(anonymous(Method::GET, path)).await.expect(200);
    }
    let proxied =
        server.request(Method::GET, "/runs").header("host", "api.example").header("via", "1.1 proxy");
    Reply::of(proxied).await.expect(200);
}

#[tokio::test]
async fn another_projects_things_do_not_exist() {
    let (database, hook) = (Database::new().await, Mock::saying(&[""]).await);
    let mut server = Server::on(&database).env("AGENT_LOOPS_ALLOWED_HOSTS", "127.0.0.1").start().await;
    server.key = Some(new_key(&database, "shop", true).await);
    let mut run = faked();
    run["webhook"] = json!(hook.url);
    let under_key =
        |server: &Server| server.request(Method::POST, "/runs?wait=60").header("idempotency-key", "one");
    let run_id = Reply::of(under_key(&server).json(&run)).await.expect(200)["id"].clone();
    let job = json!({"tasks": [{"task": "Hi"}], "fake": {"agent": ["Hello."]}});
    let batch = server.post("/batches?wait=60", job.clone()).await.expect(200);
    let comparison = server.post("/comparisons?wait=60", job).await.expect(200);
    server.put("/agents/private", json!({"instructions": "Be kind."})).await.expect(201);
    server.put("/loops/private", json!({"script": "export default async () => 'Hi'"})).await.expect(201);
    server.put("/datasets/private", json!([{"task": "Hi"}])).await.expect(201);
    let delivery = server.get("/webhook-deliveries").await.expect(200)["items"][0]["id"].clone();
    let secret = server.get("/signing-secret").await.expect(200);

    let ids = [
        ("/runs", &run_id),
        ("/batches", &batch["id"]),
        ("/comparisons", &comparison["id"]),
        ("/webhook", &delivery),
    ];
    let id_for =
        |path: &str| ids.iter().find(|(root, _)| path.starts_with(root)).unwrap().1.as_str().unwrap();
    let shop_key = server.key.replace(new_key(&database, "rival", true).await);
    let mut readable = Vec::new();
    for (method, pattern) in operations().into_iter().filter(|(method, _)| method != Method::PUT) {
        let path = match pattern.replace("{name}", "private").replace("{model}", "private") {
            path if path.contains("{id}") => path.replace("{id}", id_for(&path)),
            path => path,
        };
        let body = match path.rsplit('/').next() {
            Some("resume") => json!({"answers": [{"id": "call_0", "output": 1}]}),
            Some("promote") => json!({"variant": "react", "agent": "mine"}),
            Some("from-runs") => continue,
            _ => json!({}),
        };
        if path != pattern {
            let reply = Reply::of(server.request(method.clone(), &path).json(&body)).await;
            assert_eq!(reply.status, 404, "{method} {pattern}: {}", reply.text);
            readable.extend((method == Method::GET && !path.starts_with("/v1")).then_some(path));
        } else if method == Method::GET {
            let text = server.get(&path).await.text;
            let names = ids.iter().map(|(_, id)| id.as_str().unwrap()).chain(["private"]);
            assert_eq!(names.filter(|name| text.contains(name)).count(), 0, "{path}: {text}");
        }
    }
    assert_ne!(server.get("/signing-secret").await.expect(200), secret);
    server
        .post("/runs", json!({"task": "Hi", "agent": "private"}))
        .await
        .expect_problem(422, "unknown_agent");
    assert_ne!(Reply::of(under_key(&server).json(&run)).await.expect(200)["id"], run_id);

    server.key = shop_key;
    for path in readable {
        server.get(&path).await.expect(200);
    }
}

#[tokio::test]
async fn a_run_only_key_runs_and_changes_nothing_that_is_stored() {
    let database = Database::new().await;
    let builder = Server::on(&database).env("AGENT_LOOPS_API_KEY", OWNER_KEY);
    let mut server = builder.env("AGENT_LOOPS_METRICS_KEY", "the-scrapers-key").start().await;
    server.put("/agents/kept", json!({})).await.expect(201);
    server.get("/metrics").await.expect(200);

    server.key = Some(new_key(&database, "default", false).await);
    assert_eq!(server.run(faked()).await["output"], "Hello.");
    server.put("/agents/kept", json!({"temperature": 1})).await.expect_problem(403, "forbidden");
    server.delete("/agents/kept").await.expect_problem(403, "forbidden");
    let script = json!({"script": "export default async () => 'Hi'"});
    server.put("/loops/mine", script).await.expect_problem(403, "forbidden");
    server.get("/metrics").await.expect_problem(403, "forbidden");

    server.key = Some(new_key(&database, "shop", true).await);
    server.get("/metrics").await.expect_problem(403, "forbidden");
    server.key = Some("the-scrapers-key".into());
    server.get("/metrics").await.expect(200);
    server.get("/runs").await.expect_problem(401, "unauthorized");
}
