//! An operator's view: logs, metrics and traces. None of them holds a prompt, a reply or a secret.

mod logs;
pub mod metrics;
pub mod origin;
pub mod traces;

use anyhow::Result;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Level;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::config::Env;
pub use logs::log_rest;

/// Keep it until the process ends: dropping it sends the last spans.
#[must_use]
pub struct Telemetry(Option<SdkTracerProvider>);

/// Sends logs to standard error, from `level` up unless `AGENT_LOOPS_LOG` says otherwise, and traces
/// to the OTLP endpoint, if one is set.
pub fn init(env: &Env, level: Level) -> Result<Telemetry> {
    let filter = logs::filter(env, level)?.with_target(traces::TARGET, LevelFilter::OFF);
    let (registry, lines, exporter) =
        (tracing_subscriber::registry(), logs::layer(env)?, traces::exporter(env)?);
    match &exporter {
        // One filter for the whole subscriber costs less than one for each layer.
        None => registry.with(lines).with(filter).try_init()?,
        Some(exporter) => {
            registry.with(lines.with_filter(filter)).with(traces::layer(exporter)).try_init()?
        }
    }
    Ok(Telemetry(exporter))
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.as_ref().map(SdkTracerProvider::shutdown) {
            tracing::warn!(%error, "the last spans could not be sent");
        }
    }
}
