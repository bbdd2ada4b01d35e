//! Settings, read once at start.

mod env;
pub mod providers;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use secrecy::SecretString;

use crate::domain::Object;
pub use env::Env;

/// The duties of one process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ServeRole {
    #[default]
    All,
    /// Accepts and reports runs, and executes none.
    Api,
    /// Executes runs, and serves only health checks and metrics.
    Worker,
}

#[derive(Clone)]
pub struct Config {
    pub role: ServeRole,
    /// Execute only what was submitted to this process, and leave the queue alone.
    pub own_work_only: bool,
    /// `None` asks for the private Postgres.
    pub database_url: Option<SecretString>,
    pub data_dir: PathBuf,
    pub host: String,
    pub port: u16,
    pub default_loop: String,
    /// Defaults for the loops that have options of these names.
    pub loop_defaults: Object,
    pub concurrency: usize,
    /// How long a silent worker keeps its runs.
    pub lease: Duration,
    /// How long calls in flight may take to finish at shutdown.
    pub shutdown_grace: Duration,
    pub api_key: Option<SecretString>,
    /// Opens `/metrics` and nothing else.
    pub metrics_key: Option<SecretString>,
    /// Requests a second that one key may send to this process.
    pub rate_limit: NonZeroU32,
    /// Queued runs that one project may have.
    pub most_queued: i64,
    /// How long a client may stall, while sending or while receiving.
    pub client_timeout: Duration,
    /// How long finished work is kept. `None` is for ever.
    pub retention: Option<Duration>,
    pub signing_secret: Option<SecretString>,
    pub allowed_hosts: Vec<String>,
    /// For the settings that other modules read themselves.
    pub env: Env,
}

impl Config {
    pub fn from_env(env: Env) -> Result<Self> {
        let secret = |name| env.get(name).map(SecretString::from);
        let seconds = |name, range, default| {
            env.number(name, range).map(|seconds| Duration::from_secs_f64(seconds.unwrap_or(default)))
        };
        let allowed_hosts = env.get("AGENT_LOOPS_ALLOWED_HOSTS").unwrap_or_default().split([',', ' ']);
        Ok(Self {
            role: ServeRole::All,
            own_work_only: false,
            database_url: secret("DATABASE_URL"),
            data_dir: data_dir(&env)?,
            host: env.get("AGENT_LOOPS_HOST").unwrap_or("127.0.0.1").to_owned(),
            port: env.parse("PORT")?.unwrap_or(8080),
            default_loop: env.get("AGENT_LOOPS_DEFAULT").unwrap_or("react").to_owned(),
            loop_defaults: loop_defaults(&env)?,
            concurrency: env.number("AGENT_LOOPS_CONCURRENCY", 1..=1_000_000)?.unwrap_or(2000),
            lease: seconds("AGENT_LOOPS_LEASE_SECONDS", 0.5..=3600.0, 15.0)?,
            shutdown_grace: seconds("AGENT_LOOPS_SHUTDOWN_SECONDS", 0.0..=3600.0, 8.0)?,
            api_key: secret("AGENT_LOOPS_API_KEY"),
            metrics_key: secret("AGENT_LOOPS_METRICS_KEY"),
            rate_limit: env
                .number("AGENT_LOOPS_RATE_LIMIT", 1..=100_000_000)?
                .unwrap_or(20_000)
                .try_into()?,
            most_queued: env.number("AGENT_LOOPS_MAX_QUEUED", 1..=1_000_000_000)?.unwrap_or(100_000),
            client_timeout: seconds("AGENT_LOOPS_CLIENT_TIMEOUT_SECONDS", 0.5..=3600.0, 75.0)?,
            retention: env
                .number("AGENT_LOOPS_RETENTION_DAYS", 0.00001..=36_500.0)?
                .map(|days: f64| Duration::from_secs_f64(days * 86_400.0)),
            signing_secret: secret("AGENT_LOOPS_SIGNING_SECRET"),
            allowed_hosts: allowed_hosts.filter(|host| !host.is_empty()).map(str::to_owned).collect(),
            env,
        })
    }
}

fn data_dir(env: &Env) -> Result<PathBuf> {
    if let Some(folder) = env.get("AGENT_LOOPS_DATA_DIR") {
        return Ok(folder.into());
    }
    // Postgres refuses to run as root, and the user that it runs as cannot enter root's home.
    if nix::unistd::geteuid().is_root() {
        return Ok("/var/lib/agent-loops".into());
    }
    let folder = dirs::data_dir().context("this user has no data folder; set AGENT_LOOPS_DATA_DIR")?;
    Ok(folder.join("agent-loops"))
}

fn loop_defaults(env: &Env) -> Result<Object> {
    let mut defaults = Object::new();
    if let Some(steps) = env.number::<u32>("AGENT_LOOPS_MAX_STEPS", 1..=1000)? {
        defaults.insert("maxSteps".into(), steps.into());
    }
    if let Some(retries) = env.number::<u32>("AGENT_LOOPS_MAX_RETRIES", 0..=100)? {
        defaults.insert("maxRetries".into(), retries.into());
    }
    if let Some(mode) = env.get("AGENT_LOOPS_ON_PLANNING_FAILURE") {
        ensure!(
            matches!(mode, "fallback" | "throw"),
            "AGENT_LOOPS_ON_PLANNING_FAILURE is `{mode}`; it must be `fallback` or `throw`"
        );
        defaults.insert("onPlanningFailure".into(), mode.into());
    }
    Ok(defaults)
}
