//! Log lines: JSON for a collector, plain text for a terminal.

use std::io::{IsTerminal, stderr};

use anyhow::{Context, Result, bail};
use tracing::Level;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::{Layer, Registry};

use crate::config::Env;
use crate::domain::{Cost, RunSpec, RunSummary};

const OURS: &str = env!("CARGO_CRATE_NAME");

/// A bare level is for our own lines only, since libraries log whole messages when asked for detail.
pub fn filter(env: &Env, level: Level) -> Result<Targets> {
    let setting = env.get("AGENT_LOOPS_LOG").unwrap_or(level.as_str());
    if let Ok(level) = setting.parse::<LevelFilter>() {
        let libraries = Targets::new().with_default(level.min(LevelFilter::WARN));
        // The MCP client quotes what servers say, even in its warnings.
        return Ok(libraries.with_target("rmcp", LevelFilter::OFF).with_target(OURS, level));
    }
    let filter = setting.parse().ok().filter(|_| setting.contains('='));
    filter.with_context(|| {
        format!("AGENT_LOOPS_LOG is `{setting}`; it must be a level, or a list such as `warn,{OURS}=debug`")
    })
}

pub fn layer(env: &Env) -> Result<Box<dyn Layer<Registry> + Send + Sync>> {
    // A closed standard error must not take a run down.
    let lines = tracing_subscriber::fmt::layer().with_writer(stderr).log_internal_errors(false);
    let default = if stderr().is_terminal() { "text" } else { "json" };
    match env.get("AGENT_LOOPS_LOG_FORMAT").unwrap_or(default) {
        "json" => Ok(lines.json().flatten_event(true).with_span_list(false).boxed()),
        "text" => Ok(lines.with_target(false).with_ansi(stderr().is_terminal()).boxed()),
        other => bail!("AGENT_LOOPS_LOG_FORMAT is `{other}`; it must be `json` or `text`"),
    }
}

/// The one line that a run gets by default. An error's message may quote a model, so only its code is here.
pub fn log_rest(run: &RunSummary, spec: &RunSpec) {
    let outcome = &run.outcome;
    tracing::info!(
        parent: None,
        run_id = %run.id,
        request_id = spec.origin.as_ref().map(|origin| origin.request_id.as_str()),
        status = run.status.as_str(),
        error = outcome.error.as_ref().map(|error| tracing::field::display(error.code)),
        "loop" = run.loop_name,
        input_tokens = outcome.spend.usage.input_tokens,
        output_tokens = outcome.spend.usage.output_tokens,
        cost = outcome.spend.cost.map(Cost::dollars),
        duration_ms = outcome.duration_ms,
        "run came to rest"
    );
}
