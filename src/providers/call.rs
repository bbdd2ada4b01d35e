//! One call to one model: tries, the waits between them, and their cost.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};

use super::Model;
use super::failure::{Failure, Fault};
use super::gate::Slot;
use super::plan::Plan;
use super::schema::Fitted;
use super::wire::{self, Decoded, OnDelta};
use crate::domain::{Cost, Delta, ModelOutcome, ModelReply, ModelRequest, RunError, Usage};

/// Asked to wait longer than this, a call fails, so that a fallback model can take over.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// The retries of a try that was probably billed.
const COSTLY_RETRIES: u32 = 2;
/// Ends a call that keeps getting 429 while other calls are answered.
const MOST_REFUSALS: u32 = 50;

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_secs(10))
    .without_max_times()
    .with_jitter();

/// The tries of one call so far.
#[derive(Default)]
struct Tries {
    usage: Option<Usage>,
    cost: Option<Cost>,
    retries: u32,
    failures: u32,
    refusals: u32,
    waited: Duration,
    last_fault: Option<String>,
}

pub async fn call(
    model: &Model,
    request: &ModelRequest<'_>,
    schema: Option<&Fitted>,
    stop: impl Future<Output = RunError>,
) -> ModelOutcome {
    let mut tries = Tries::default();
    let reply = tokio::select! {
        biased;
        reply = keep_trying(model, request, schema, &mut tries) => reply,
        error = stop => Err(tries.explain(error, model)),
    };
    let Tries { usage, cost, retries, waited, .. } = tries;
    // Less than this is the time that it takes to look.
    let throttled_ms = if waited < Duration::from_millis(1) { 0.0 } else { waited.as_secs_f64() * 1000.0 };
    ModelOutcome { reply, usage, cost, retries, throttled_ms }
}

async fn keep_trying(
    model: &Model,
    request: &ModelRequest<'_>,
    schema: Option<&Fitted>,
    tries: &mut Tries,
) -> Result<ModelReply, RunError> {
    let mut plan = Plan::new(model, request, schema);
    // The pieces of a wrapped answer are not pieces of the answer.
    let is_wrapped = schema.is_some_and(|schema| schema.is_wrapped);
    let on_delta = request.on_delta.filter(|_| !is_wrapped);
    let mut kept_slot = None;
    loop {
        let queued = Instant::now();
        let mut slot = match kept_slot.take() {
            Some(slot) => slot,
            None => model.gate.enter().await,
        };
        let permit = match &model.endpoint.pacer {
            Some(pacer) => Box::pin(pacer.admit(request)).await,
            None => None,
        };
        tries.waited += queued.elapsed();

        let failure = match tries.count(model, send(model, &plan, on_delta).await) {
            Ok(mut reply) => {
                slot.answered();
                plan.receive(&mut reply);
                if let Some(on_delta) = request.on_delta.filter(|_| is_wrapped) {
                    on_delta(Delta::Text(&reply.message.content));
                }
                break Ok(reply);
            }
            Err(failure) => failure,
        };
        let Some(pause) = tries.pause_after(&failure, model, &mut plan, &mut slot) else {
            break Err(tries.give_up(failure, model));
        };
        drop(permit);
        tries.last_fault = Some(failure.message);
        kept_slot = Some(slot).filter(|_| pause.holds_others_back);
        tokio::time::sleep(pause.length).await;
        tries.waited += pause.length;
    }
}

fn send<'a>(
    model: &'a Model,
    plan: &Plan<'_>,
    on_delta: OnDelta<'a>,
) -> impl Future<Output = Decoded> + use<'a> {
    let body = wire::encode(model.endpoint.settings.protocol, &plan.outgoing());
    let url = if plan.is_streamed() { &model.stream_url } else { &model.url };
    model.endpoint.post(url, body, on_delta)
}

struct Pause {
    length: Duration,
    /// The model refuses even a lone call, so the others wait too instead of being refused in turn.
    holds_others_back: bool,
}

impl Tries {
    fn count(&mut self, model: &Model, decoded: Decoded) -> Result<ModelReply, Failure> {
        if let Some(usage) = decoded.usage {
            *self.usage.get_or_insert_default() += usage;
            // Other servers have a `cost` too, in units of their own.
            let billed = decoded.billed.filter(|_| model.endpoint.is_openrouter);
            if let Some(cost) = model.price.cost(&usage, billed) {
                *self.cost.get_or_insert_default() += cost;
            }
        }
        let mut reply = decoded.reply?;
        if let Some(native) = &mut reply.message.native {
            native.model.clone_from(&model.id);
        }
        Ok(reply)
    }

    /// `None` when the call should not be tried again.
    fn pause_after(
        &mut self,
        failure: &Failure,
        model: &Model,
        plan: &mut Plan<'_>,
        slot: &mut Slot<'_>,
    ) -> Option<Pause> {
        let settings = &model.endpoint.settings;
        let (provider, kind) = (settings.name.clone(), failure.fault.label());
        metrics::counter!("agent_loops_provider_errors_total", "provider" => provider.clone(), "kind" => kind)
            .increment(1);
        let mut pause = Pause { length: self.delay(failure), holds_others_back: false };
        let goes_on = match failure.fault {
            Fault::NoSocket => return Some(wait_for_socket()),
            Fault::NoAddress if model.gate.is_busy() => return Some(wait_for_socket()),
            Fault::Rejected | Fault::ContextLength if plan.give_way(failure) => {
                pause.length = Duration::ZERO;
                true
            }
            Fault::Auth | Fault::Quota => false,
            _ if failure.should_retry == Some(false) || pause.length > LONGEST_WAIT => false,
            Fault::RateLimited => {
                // A 429 among answered calls is only a queue, and uses up no retry.
                let lone_refusals = slot.refused(pause.length);
                pause.holds_others_back = lone_refusals > 0;
                self.refusals += 1;
                lone_refusals <= 2 * settings.retries && self.refusals <= MOST_REFUSALS
            }
            Fault::Unavailable | Fault::NoAddress => self.fail_within(settings.retries),
            Fault::TimedOut | Fault::BadGeneration => self.fail_within(settings.retries.min(COSTLY_RETRIES)),
            _ => failure.should_retry == Some(true) && self.fail_within(settings.retries),
        };
        if !goes_on {
            return None;
        }
        self.retries += 1;
        metrics::counter!("agent_loops_provider_retries_total", "provider" => provider).increment(1);
        tracing::debug!(
            model = model.id,
            kind,
            wait_ms = pause.length.as_millis(),
            "trying a model call again"
        );
        Some(pause)
    }

    fn fail_within(&mut self, retries: u32) -> bool {
        self.failures += 1;
        self.failures <= retries
    }

    fn delay(&self, failure: &Failure) -> Duration {
        match failure.retry_after {
            // Calls that were refused together should not return together.
            Some(asked) => asked.saturating_add(Duration::from_millis(fastrand::u64(10..100))),
            None => BACKOFF.build().nth((self.failures + self.refusals) as usize).unwrap_or(LONGEST_WAIT),
        }
    }

    /// Adds why a call that was stopped had not been answered yet.
    fn explain(&self, mut error: RunError, model: &Model) -> RunError {
        if let Some(fault) = &self.last_fault {
            error.message += &format!(" A try of {} had failed: {}", model.id, model.endpoint.redact(fault));
        }
        error
    }

    fn give_up(&self, failure: Failure, model: &Model) -> RunError {
        let Failure { fault, message, retry_after, .. } = failure;
        tracing::warn!(model = model.id, kind = fault.label(), retries = self.retries, "a model call failed");
        let mut text = format!("{} failed", model.id);
        if self.retries > 0 {
            text += &format!(" after {} tries", self.retries + 1);
        }
        text += &format!(": {}", model.endpoint.redact(&message));
        if let Some(wait) = retry_after.filter(|wait| *wait > LONGEST_WAIT) {
            text += &format!(" (The provider asks for a wait of {} s.)", wait.as_secs());
        }
        if let (Fault::Auth, Some(variable)) = (fault, &model.endpoint.settings.key_variable) {
            text += &format!(" (Check {variable}.)");
        }
        RunError::new(fault.code(), text)
    }
}

/// Nothing was sent, so this is no retry. Another call will soon return its connection to the pool.
fn wait_for_socket() -> Pause {
    Pause { length: Duration::from_millis(fastrand::u64(50..500)), holds_others_back: false }
}
