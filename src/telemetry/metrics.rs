//! Prometheus metrics. Busy paths keep their handles, so counting formats and allocates nothing.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use http::StatusCode;
use metrics::{
    Counter, Histogram, SharedString, counter, describe_counter, describe_gauge, describe_histogram,
    histogram,
};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use parking_lot::RwLock;

use crate::domain::{ModelRecord, RunSummary, Status, ToolStatus, json};

const SECONDS: [f64; 14] = [0.005, 0.025, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30., 60., 120., 300., 900.];
/// Callers name models and loops, and each name is a time series. Later ones count as `other`.
const MOST_LABEL_VALUES: usize = 200;

const REQUESTS: &str = "agent_loops_http_requests_total";
const REFUSALS: &str = "agent_loops_http_errors_total";
const RUNS: &str = "agent_loops_runs_total";
const RUN_ERRORS: &str = "agent_loops_run_errors_total";
const RUN_SECONDS: &str = "agent_loops_run_duration_seconds";
const RESCUES: &str = "agent_loops_runs_rescued_total";
const TOKENS: &str = "agent_loops_tokens_total";
const COST: &str = "agent_loops_cost_nanodollars_total";
const CALL_SECONDS: &str = "agent_loops_model_call_duration_seconds";
const TOOL_CALLS: &str = "agent_loops_tool_calls_total";

static EXPORTER: OnceLock<Option<PrometheusHandle>> = OnceLock::new();

/// Starts collecting, unless the program has a recorder of its own.
pub fn install() {
    EXPORTER.get_or_init(|| {
        let exporter = PrometheusBuilder::new().set_buckets(&SECONDS).ok()?.install_recorder().ok()?;
        describe_counter!(REQUESTS, "Requests answered, by route and class of status.");
        describe_counter!(REFUSALS, "Error replies, by their code.");
        describe_counter!(RUNS, "Runs that ended or began to wait, by loop and status.");
        describe_counter!(RUN_ERRORS, "Failed runs, by error code.");
        describe_histogram!(RUN_SECONDS, "Running time of ended runs, without time queued or waiting.");
        describe_counter!(RESCUES, "Runs queued again because their worker was gone.");
        describe_counter!(TOKENS, "Tokens used, by model. Input includes cached tokens.");
        describe_counter!(COST, "Cost of priced calls, in billionths of a dollar, by model.");
        describe_histogram!(CALL_SECONDS, "Time of model calls, retries included, by model.");
        describe_counter!(TOOL_CALLS, "Tool calls, by how they ended.");
        Some(exporter)
    });
}

fn exporter() -> Option<&'static PrometheusHandle> {
    EXPORTER.get()?.as_ref()
}

/// Everything, in Prometheus's text format.
pub fn render() -> String {
    exporter().map(PrometheusHandle::render).unwrap_or_default()
}

/// Histograms keep each sample until this is called or they are rendered.
pub fn fold_samples() {
    exporter().inspect(|exporter| exporter.run_upkeep());
}

pub fn set_gauge(name: &'static str, meaning: &'static str, value: f64) {
    describe_gauge!(name, meaning);
    metrics::gauge!(name).set(value);
}

/// `route` is a pattern, such as `/runs/{id}`.
pub fn count_request(route: &str, status: StatusCode, error_code: Option<&str>) {
    static ROUTES: Family<[Counter; 4]> = Family::new(|route| {
        ["2xx", "3xx", "4xx", "5xx"]
            .map(|class| counter!(REQUESTS, "route" => route.clone(), "status" => class))
    });
    static CODES: Family<Counter> = Family::new(|code| counter!(REFUSALS, "code" => code));
    ROUTES.with(route, |classes| classes[usize::from(status.as_u16() / 100).clamp(2, 5) - 2].increment(1));
    if let Some(code) = error_code {
        CODES.with(code, |errors| errors.increment(1));
    }
}

pub fn count_rest(run: &RunSummary) {
    const AT_REST: [Status; 4] = [Status::Succeeded, Status::Failed, Status::Cancelled, Status::Waiting];
    static LOOPS: Family<([Counter; 4], Histogram)> = Family::new(|name| {
        let runs = AT_REST.map(|status| counter!(RUNS, "loop" => name.clone(), "status" => status.as_str()));
        (runs, histogram!(RUN_SECONDS, "loop" => name))
    });
    LOOPS.with(&run.loop_name, |(runs, seconds)| {
        if let Some(index) = AT_REST.iter().position(|status| *status == run.status) {
            runs[index].increment(1);
        }
        if run.status.has_ended() {
            seconds.record(run.outcome.duration_ms / 1000.0);
        }
    });
    if let Some(error) = &run.outcome.error {
        counter!(RUN_ERRORS, "code" => error.code.to_string()).increment(1);
    }
}

pub fn count_rescues(runs: u64) {
    counter!(RESCUES).increment(runs);
}

pub fn count_model_call(call: &ModelRecord) {
    static MODELS: Family<([Counter; 3], Counter, Histogram)> = Family::new(|model| {
        let kinds = ["input", "output", "cache_read"];
        let tokens = kinds.map(|kind| counter!(TOKENS, "model" => model.clone(), "type" => kind));
        (tokens, counter!(COST, "model" => model.clone()), histogram!(CALL_SECONDS, "model" => model))
    });
    let usage = call.usage.unwrap_or_default();
    MODELS.with(&call.model, |([input, output, cache_read], cost, seconds)| {
        input.increment(usage.input_tokens);
        output.increment(usage.output_tokens);
        cache_read.increment(usage.cache_read_tokens);
        cost.increment(call.cost.unwrap_or_default().0.unsigned_abs());
        seconds.record(call.latency_ms / 1000.0);
    });
}

pub fn count_tool_call(status: ToolStatus) {
    counter!(TOOL_CALLS, "status" => json::wire_name(&status)).increment(1);
}

/// The handles for each value of one label.
struct Family<T> {
    register: fn(SharedString) -> T,
    members: LazyLock<RwLock<HashMap<String, T>>>,
}

impl<T> Family<T> {
    const fn new(register: fn(SharedString) -> T) -> Self {
        Self { register, members: LazyLock::new(RwLock::default) }
    }

    fn with(&self, value: &str, count: impl FnOnce(&T)) {
        if let Some(member) = self.members.read().get(value) {
            return count(member);
        }
        let mut members = self.members.write();
        let value = if members.len() < MOST_LABEL_VALUES { value } else { "other" };
        count(members.entry(value.to_owned()).or_insert_with(|| (self.register)(value.to_owned().into())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_takes_only_so_many_values() {
        let family = Family::new(|value| value.to_string());
        let label_of = |value: &str| {
            let mut label = String::new();
            family.with(value, |member| label.clone_from(member));
            label
        };
        (0..MOST_LABEL_VALUES)
            .for_each(|number| assert_eq!(label_of(&number.to_string()), number.to_string()));
        assert_eq!((label_of("one more"), label_of("7")), ("other".to_owned(), "7".to_owned()));
    }
}
