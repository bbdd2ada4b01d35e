//! The commands, through the real binary.

mod compare;
mod keys;

use std::path::PathBuf;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::{Database, Gate, Mock, PATIENCE, Server, ServerBuilder, completion, eventually};

const KEY: &str = "a-key-that-is-long-enough-for-any-rule";

/// A user's folder and environment.
struct Shell {
    folder: TempDir,
    env: Vec<(&'static str, String)>,
}

#[derive(Debug)]
struct Ended {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Shell {
    fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), env: Vec::new() }
    }

    fn using(server: &Server) -> Self {
        Self::new().env("AGENT_LOOPS_URL", &server.url)
    }

    fn with_model(model: &Mock) -> Self {
        let shell = Self::new().env("OPENAI_BASE_URL", &format!("{}/v1", model.url));
        shell.env("AGENT_LOOPS_MODEL", "openai/gpt-4o-mini")
    }

    fn env(mut self, name: &'static str, value: &str) -> Self {
        self.env.push((name, value.to_owned()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// A service on this shell's data folder.
    fn service(&self, database: &Database) -> ServerBuilder {
        let server = Server::on(database).env("AGENT_LOOPS_DATA_DIR", self.path("data").display());
        server.env("PATH", std::env::var("PATH").unwrap())
    }

    fn spawn(&self, arguments: &[&str]) -> Child {
        Command::new(env!("CARGO_BIN_EXE_agent-loops"))
            .args(arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("AGENT_LOOPS_DATA_DIR", self.path("data"))
            .envs(self.env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap()
    }

    async fn call(&self, arguments: &[&str]) -> Ended {
        Ended::of(self.spawn(arguments)).await
    }
}

impl Ended {
    async fn of(child: Child) -> Self {
        let output = tokio::time::timeout(2 * PATIENCE, child.wait_with_output()).await.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    fn saying(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no `{text}` in {self:#?}");
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

fn interrupt(child: &Child) {
    kill(Pid::from_raw(child.id().unwrap().cast_signed()), Signal::SIGINT).unwrap();
}

/// A model that answers "A slow task" only `free` times, at length, until the gate opens.
async fn held_model(gate: &Gate, free: usize) -> Mock {
    let gate = gate.clone();
    Mock::start(move |request| {
        let gate = gate.clone();
        async move {
            if request.index < free {
                return completion("A long first attempt.");
            }
            if request.contains("A slow task") {
                gate.passed().await;
            }
            completion("Done.")
        }
    })
    .await
}

#[tokio::test]
async fn run_prints_the_answer_alone_and_its_steps_apart() {
    let model = Mock::saying(&["Far too long.", "Short."]).await;
    let server = Server::with_model(&model).await;
    let flags = ["--loop", "reflect-retry", "--check", "max_chars=8", "--option", "review=false"];
    let shell = Shell::new();
    let mut child = shell.spawn(&[&["run", "-", "--url", &server.url][..], &flags].concat());
    child.stdin.take().unwrap().write_all(b"Be brief, from a pipe.\n").await.unwrap();

    let ended = Ended::of(child).await.expect(0);

    assert_eq!(ended.stdout, "Short.\n");
    assert_eq!(ended.stderr.matches("attempt").count(), 2, "{}", ended.stderr);
    ended.saying("review_rejected").saying("Tokens: 20 in, 10 out");
    assert!(model.received()[0].contains("Be brief, from a pipe."));
}

#[tokio::test]
async fn rules_imply_self_refine_and_are_read_as_notepad_saves_them() {
    let model = Mock::saying(&["Hi.", r#"{"reasoning": "Fine.", "feedback": [], "score": 95}"#]).await;
    let server = Server::with_model(&model).await;
    let shell = Shell::using(&server);
    shell.write(
        "rules.txt",
        "\u{feff}Never say café.\rBe brief.\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );

    let run = shell.call(&["run", "Greet.", "--rules", "rules.txt", "--json"]).await.expect(0).json();

    assert_eq!((&run["loop"], &run["score"]), (&json!("self-refine"), &json!(95)));
    assert!(model.received()[0].contains(r"1. Never say café.\n2. Be brief."));
}

#[tokio::test]
async fn a_model_cannot_drive_the_terminal() {
    let hostile = "a\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m\rb";
    let server = Server::start().await;
    let shell = Shell::using(&server);
    shell.write("request.json", json!({"task": "Go.", "fake": {"agent": [hostile]}}).to_string());

    let plain = shell.call(&["run", "--request", "request.json"]).await.expect(0);
    let as_json = shell.call(&["run", "--request", "request.json", "--json"]).await.expect(0);

    for text in [&plain.stdout, &plain.stderr, &as_json.stdout] {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
    assert_eq!(as_json.json()["output"], hostile);
}

#[tokio::test]
async fn exit_codes_tell_a_failure_from_a_wrong_call() {
    let model = Mock::saying(&["Unused."]).await;
    let server =
        Server::on(&Database::new().await).model(&model).env("AGENT_LOOPS_API_KEY", KEY).start().await;
    Shell::using(&server).call(&["loops"]).await.expect(2).saying("AGENT_LOOPS_API_KEY");

    let shell = Shell::using(&server).env("AGENT_LOOPS_API_KEY", KEY);
    shell.call(&["run"]).await.expect(2);
    shell.write("empty.txt", "\n");
    shell.call(&["run", "Go.", "--rules", "empty.txt"]).await.expect(2).saying("empty.txt is empty");
    shell
        .call(&["run", "Go.", "--loop", "reflect-rety"])
        .await
        .expect(2)
        .saying("Did you mean `reflect-retry`?");
    shell.call(&["run", "Go.", "--rules", "missing.txt"]).await.expect(2).saying("cannot read missing.txt");
    shell.call(&["run", "Go.", "--max-cost", "NaN"]).await.expect(2).saying("must be a number");
    shell.call(&["run", "Go.", "--url", "localhost:8080"]).await.expect(2).saying("is not a URL");
    assert_eq!(model.count(), 0);

    shell.write("outage.json", json!({"fake": {"agent": [{"error": "provider_unavailable"}]}}).to_string());
    let failed = shell.call(&["run", "Go.", "--request", "outage.json"]).await.expect(1);
    assert_eq!(failed.saying("provider_unavailable").stdout, "");
}

#[tokio::test]
async fn loops_marks_the_default() {
    let server = Server::on(&Database::new().await).env("AGENT_LOOPS_DEFAULT", "plan-execute").start().await;
    let listed = Shell::using(&server).call(&["loops"]).await.expect(0).saying("maxSteps").stdout;
    let mut from_the_default = listed.lines().skip_while(|line| !line.contains("│ plan-execute"));
    assert!(from_the_default.nth(1).unwrap().contains("(default)"), "{listed}");
}

#[tokio::test]
async fn init_never_overwrites_unless_forced() {
    let shell = Shell::new();
    shell.write("agent-loops.toml", "# mine");
    shell.call(&["init"]).await.expect(2).saying("--force");
    assert_eq!(shell.read("agent-loops.toml"), "# mine");
    shell.call(&["init", "--force"]).await.expect(0);
    assert!(shell.read("agent-loops.toml").contains("[providers.openai]"));
}

#[tokio::test]
async fn migrate_makes_the_schema() {
    let database = Database::new().await;
    Shell::new().env("DATABASE_URL", &database.url).call(&["migrate"]).await.expect(0);
    assert_eq!(database.count("select count(*) from agent_loops.runs").await, 0);
}

#[tokio::test]
async fn a_command_finds_the_live_service_and_ignores_a_killed_ones_address() {
    let (own_model, services_model) =
        (Mock::saying(&["Mine."]).await, Mock::saying(&["The service's."]).await);
    let (database, apps_database) = (Database::new().await, Database::new().await);
    let shell = Shell::with_model(&own_model).env("DATABASE_URL", &apps_database.url);
    let server = shell.service(&database).model(&services_model).start().await;
    eventually("the address is there", async || shell.path("data/address").exists().then_some(())).await;
    assert_eq!(shell.call(&["run", "Whose?"]).await.expect(0).stdout, "The service's.\n");

    drop(server);

    // Two at once take turns at the temporary service.
    let (first, second) = tokio::join!(shell.call(&["run", "Whose?"]), shell.call(&["run", "Whose?"]));
    assert_eq!([first.expect(0).stdout, second.expect(0).stdout], ["Mine.\n", "Mine.\n"]);
    assert_eq!(
        apps_database.count("select count(*) from pg_namespace where nspname = 'agent_loops'").await,
        0
    );
}

#[tokio::test]
async fn a_temporary_service_leaves_other_runs_alone_and_cancels_its_own_on_ctrl_c() {
    let gate = Gate::default();
    let model = held_model(&gate, 0).await;
    let shell = Shell::with_model(&model);
    let service = shell.service(&Database::new().await).env("DATABASE_URL", "").model(&model);
    let mut api = service.clone().role("api").start().await;
    let queued = api.submit(json!({"task": "Left in the queue."})).await;
    api.post("/comparisons", json!({"task": "Left in the queue.", "loops": ["react"]})).await.expect(202);
    api.signal(Signal::SIGTERM);
    api.exited().await;

    let child = shell.spawn(&["run", "A slow task"]);
    model.until_count(1).await;
    interrupt(&child);
    Ended::of(child).await.expect(130).saying("Cancelling");
    shell.call(&["compare", "A quick task", "--loops", "react"]).await.expect(0);
    assert!(!model.received().iter().any(|request| request.contains("Left in the queue.")));

    let server = service.start().await;
    assert_eq!(server.wait(&queued).await["status"], "succeeded");
    let cancelled = server.get("/runs?status=cancelled").await.expect(200);
    assert_eq!(cancelled["items"][0]["task"], "A slow task");
}

#[tokio::test]
async fn run_follows_its_run_through_a_restart_of_the_service() {
    let gate = Gate::default();
    let model = held_model(&gate, 1).await;
    let service = Server::on(&Database::new().await).model(&model);
    let server = service.start().await;
    let port = server.url.rsplit(':').next().unwrap().to_owned();
    let shell = Shell::using(&server);
    let mut child = shell.spawn(&[
        "run",
        "A slow task",
        "--loop",
        "reflect-retry",
        "--check",
        "max_chars=9",
        "--option",
        "review=false",
    ]);
    // Its first step shows that the command knows its run.
    let mut steps = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(steps.next_line().await.unwrap().unwrap().contains("attempt"));

    drop(server);
    gate.open();
    let _restarted = service.env("PORT", port).start().await;

    assert_eq!(Ended::of(child).await.expect(0).stdout, "Done.\n");
}
