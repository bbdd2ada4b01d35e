//! OTLP spans in OpenTelemetry's GenAI conventions. Without an endpoint they are never made.

use std::collections::HashMap;

use anyhow::{Context, Result};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Level, Span, Subscriber, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::registry::LookupSpan;
use uuid::Uuid;

use crate::config::Env;
use crate::domain::{ModelRecord, Outcome, Role, RunSpec, Status, ToolResponse, Usage, json};

pub(super) const TARGET: &str = "gen_ai";
const SERVICE: &str = "agent-loops";

/// The exporter reads the other `OTEL_*` variables itself.
pub(super) fn exporter(env: &Env) -> Result<Option<SdkTracerProvider>> {
    let endpoint = env.get("OTEL_EXPORTER_OTLP_ENDPOINT").or(env.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"));
    let is_off =
        env.get("OTEL_SDK_DISABLED") == Some("true") || env.get("OTEL_TRACES_EXPORTER") == Some("none");
    if endpoint.is_none() || is_off {
        return Ok(None);
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build();
    let exporter = exporter.context("traces cannot be exported; check the OTEL_EXPORTER_OTLP_* variables")?;
    let name = env.get("OTEL_SERVICE_NAME").unwrap_or(SERVICE).to_owned();
    let resource = Resource::builder().with_service_name(name).build();
    Ok(Some(SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build()))
}

pub(super) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(
    exporter: &SdkTracerProvider,
) -> impl Layer<S> + use<S> {
    let spans = tracing_opentelemetry::layer().with_tracer(exporter.tracer(SERVICE));
    let spans =
        spans.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
    spans.with_filter(Targets::new().with_target(TARGET, Level::INFO))
}

/// One execution of a run, in the trace of the request that started it.
pub fn run(id: Uuid, spec: &RunSpec) -> Span {
    let agent = spec.stored_agent.as_ref().map_or(&spec.loop_name, |agent| &agent.name);
    let span = info_span!(target: TARGET, parent: None, "invoke_agent",
        otel.name = format!("invoke_agent {agent}"),
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.name = agent,
        gen_ai.provider.name = provider_and_model(spec.model()).0,
        gen_ai.request.model = provider_and_model(spec.model()).1,
        agent_loops.run.id = %id,
        "agent_loops.run.loop" = spec.loop_name,
    );
    let traceparent = spec.origin.as_ref().and_then(|origin| origin.traceparent.as_ref());
    if let Some(traceparent) = traceparent.filter(|_| !span.is_disabled()) {
        let carrier = HashMap::from([("traceparent".to_owned(), traceparent.clone())]);
        let _not_exported = span.set_parent(TraceContextPropagator::new().extract(&carrier));
    }
    span
}

pub fn end_run(span: Span, status: Status, outcome: &Outcome) {
    if span.is_disabled() {
        return;
    }
    span.set_attribute("agent_loops.run.status", status.as_str());
    set_usage(&span, outcome.spend.usage);
    if let Some(error) = &outcome.error {
        set_error(&span, error.code.to_string());
    }
}

pub fn model_call(role: Role, model: &str) -> Span {
    info_span!(target: TARGET, "chat",
        otel.name = format!("chat {}", provider_and_model(model).1),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider_and_model(model).0,
        gen_ai.request.model = provider_and_model(model).1,
        agent_loops.role = json::wire_name(&role),
    )
}

pub fn end_model_call(span: Span, call: &ModelRecord) {
    if span.is_disabled() {
        return;
    }
    if let Some(usage) = call.usage {
        set_usage(&span, usage);
    }
    if let Some(cost) = call.cost {
        span.set_attribute("agent_loops.cost", cost.dollars());
    }
    if let Some(error) = &call.error {
        set_error(&span, error.code.to_string());
    }
}

pub fn tool_call(name: &str, call_id: &str) -> Span {
    info_span!(target: TARGET, "execute_tool",
        otel.name = format!("execute_tool {name}"),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        gen_ai.tool.call.id = call_id,
    )
}

pub fn end_tool_call(span: Span, response: &ToolResponse) {
    match response {
        ToolResponse::Error(_) | ToolResponse::NotTaken(_) => set_error(&span, "tool_error"),
        ToolResponse::Unknown(_) => set_error(&span, "outcome_unknown"),
        ToolResponse::Output(_) | ToolResponse::ApprovalRequired(_) => {}
    }
}

fn set_usage(span: &Span, usage: Usage) {
    span.set_attribute("gen_ai.usage.input_tokens", usage.input_tokens.cast_signed());
    span.set_attribute("gen_ai.usage.output_tokens", usage.output_tokens.cast_signed());
    span.set_attribute("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens.cast_signed());
}

fn set_error(span: &Span, code: impl Into<opentelemetry::Value>) {
    span.set_attribute("error.type", code);
    span.set_status(opentelemetry::trace::Status::error(""));
}

fn provider_and_model(id: &str) -> (&str, &str) {
    match id.split_once('/').unwrap_or(("", id)) {
        ("gemini", model) => ("gcp.gemini", model),
        named => named,
    }
}
