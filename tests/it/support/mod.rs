//! What the tests share: a real Postgres, the real binary, and a model faked at the wire.

mod database;
mod mock;
mod server;

use std::time::{Duration, Instant};

pub use database::Database;
pub use mock::{Gate, Mock, Received, completion, tool_calls};
pub use server::{Reply, Server, ServerBuilder};

/// Long enough for a loaded machine. No passing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `probe` finds something.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub fn http_client() -> reqwest::Client {
    agent_loops::outbound::install_crypto();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// The `type` of each of a run's steps.
pub fn step_types(run: &serde_json::Value) -> Vec<&str> {
    let steps = run["steps"].as_array().unwrap_or_else(|| panic!("not a run: {run}"));
    steps.iter().map(|step| step["type"].as_str().unwrap()).collect()
}
