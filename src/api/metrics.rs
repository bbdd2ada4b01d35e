use std::time::Duration;

use axum::http::header;
use axum::response::IntoResponse;
use utoipa_axum::routes;

use super::{Routes, State};
use crate::store::Census;
use crate::telemetry::metrics::{render, set_gauge};

/// A scrape must outlast a database that hangs.
const CENSUS_TIMEOUT: Duration = Duration::from_secs(3);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(read_metrics))
}

/// Prometheus metrics
///
/// They cover every project, so they need `AGENT_LOOPS_METRICS_KEY` or an admin key of the default project.
#[utoipa::path(get, path = "/metrics", tag = "Operations",
    responses((status = 200, description = "The text format.", body = String, content_type = "text/plain")))]
async fn read_metrics(service: State) -> impl IntoResponse {
    let is_up = service.store.is_reachable();
    if is_up && let Ok(Ok(census)) = tokio::time::timeout(CENSUS_TIMEOUT, service.store.census()).await {
        show(&census);
    }
    set_gauge("agent_loops_database_up", "1 while this process reaches Postgres.", is_up.into());
    set_gauge("agent_loops_slots_used", "Runs that this process executes.", service.slots.in_use() as f64);
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], render())
}

fn show(census: &Census) {
    let counts = [
        ("agent_loops_queue_depth", "Queued runs, in the whole database.", census.queued),
        ("agent_loops_runs_running", "Running runs, in the whole database.", census.running),
        ("agent_loops_runs_waiting", "Runs that wait for their caller.", census.waiting),
        ("agent_loops_webhooks_pending", "Webhooks that are still being tried.", census.webhooks_pending),
        ("agent_loops_replicas", "Live processes on this database.", census.replicas),
    ];
    counts.into_iter().for_each(|(name, meaning, count)| set_gauge(name, meaning, count as f64));
    let age = census.queue_age.as_secs_f64();
    set_gauge("agent_loops_queue_age_seconds", "Age of the oldest run that has yet to start.", age);
}
