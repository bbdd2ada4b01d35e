//! An operator's view: logs, metrics and traces. None of them holds a prompt, a reply or a secret.

mod logs;

use anyhow::Result;
use tracing::Level;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::config::Env;

/// Keep it until the process ends.
#[must_use]
pub struct Telemetry {}

/// Sends logs to standard error, from `level` up unless `AGENT_LOOPS_LOG` says otherwise.
pub fn init(env: &Env, level: Level) -> Result<Telemetry> {
    let (filter, lines) = (logs::filter(env, level)?, logs::layer(env)?);
    tracing_subscriber::registry().with(lines).with(filter).try_init()?;
    Ok(Telemetry {})
}
