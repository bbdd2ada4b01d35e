use std::process::{Child, Command, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tempfile::TempDir;

use super::{Database, Mock, PATIENCE, eventually, http_client};

/// How to start the real binary. It inherits no settings, so it can reach no real provider.
#[derive(Clone)]
pub struct ServerBuilder {
    env: Vec<(String, String)>,
    role: &'static str,
}

impl ServerBuilder {
    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn role(self, role: &'static str) -> Self {
        Self { role, ..self }
    }

    /// Uses `model` as `openai/gpt-4o-mini`, over Chat Completions and without retries.
    pub fn model(self, model: &Mock) -> Self {
        self.env("OPENAI_BASE_URL", format!("{}/v1", model.url))
            .env("OPENAI_API_KEY", "sk-test-provider-key")
            .env("AGENT_LOOPS_MODEL", "openai/gpt-4o-mini")
            .env("AGENT_LOOPS_PROVIDER_RETRIES", 0)
    }

    /// Starts the process without waiting for it to listen.
    pub fn spawn(&self) -> Server {
        let folder = TempDir::new().unwrap();
        let process = Command::new(env!("CARGO_BIN_EXE_agent-loops"))
            .args(["serve", "--role", self.role])
            .current_dir(folder.path())
            .env_clear()
            .env("PORT", "0")
            .env("AGENT_LOOPS_DATA_DIR", folder.path())
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(folder.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        let key =
            self.env.iter().rfind(|(name, _)| name == "AGENT_LOOPS_API_KEY").map(|(_, key)| key.clone());
        Server { url: String::new(), key, process, folder, client: http_client() }
    }

    /// Call it again for a restart or another replica.
    pub async fn start(&self) -> Server {
        let mut server = self.spawn();
        let listening = regex::Regex::new(r"listening on (http://[\w.:\[\]]+)").unwrap();
        server.url = eventually("the service listens", async || {
            assert!(server.process.try_wait().unwrap().is_none(), "the service exited");
            listening.captures(&server.log()).map(|found| found[1].to_owned())
        })
        .await;
        server
    }
}

/// A running service. Dropping it is `kill -9`; a failing test prints its log.
pub struct Server {
    pub url: String,
    /// Sent with every request.
    pub key: Option<String>,
    process: Child,
    folder: TempDir,
    client: reqwest::Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null when the body is not JSON.
    pub json: Value,
}

impl Reply {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// The body, which must have come with `status`.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    /// The body, which must be a problem with this status and code.
    #[track_caller]
    pub fn expect_problem(self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        self.json
    }
}

impl Server {
    pub fn on(database: &Database) -> ServerBuilder {
        ServerBuilder { env: Vec::new(), role: "all" }.env("DATABASE_URL", &database.url)
    }

    /// A service with no model, for runs with `fake` replies.
    pub async fn start() -> Self {
        Self::on(&Database::new().await).start().await
    }

    pub async fn with_model(model: &Mock) -> Self {
        Self::on(&Database::new().await).model(model).start().await
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.url)).timeout(2 * PATIENCE);
        match &self.key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::DELETE, path)).await
    }

    /// Starts a run and returns its id.
    pub async fn submit(&self, request: Value) -> String {
        self.post("/runs", request).await.expect(202)["id"].as_str().unwrap().to_owned()
    }

    /// Starts a run and returns it once it has ended or is waiting.
    pub async fn run(&self, request: Value) -> Value {
        self.post("/runs?wait=60", request).await.expect(200)
    }

    /// The run, once it has ended or is waiting.
    pub async fn wait(&self, id: &str) -> Value {
        let run = self.get(&format!("/runs/{id}?wait=60")).await.expect(200);
        assert!(
            run["status"] != "queued" && run["status"] != "running",
            "the run did not come to rest: {run}"
        );
        run
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    pub async fn exited(&mut self) -> ExitStatus {
        eventually("the service exits", async || self.process.try_wait().unwrap()).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("--- log of {} ---\n{}", self.url, self.log());
        }
    }
}
