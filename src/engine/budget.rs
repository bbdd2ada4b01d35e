//! Keeps model calls within a run's limits.

use crate::domain::{Attachment, ErrorCode, Limits, Rates, RunError, Spend, Tool, Usage, json};

/// What is set aside for a reply that has no limit of its own. Every model takes a cap this low.
const CAP_BELOW_TOKENS: u32 = 8192;
/// With more room than this, the model's own maximum is the cap.
const LONGEST_REPLY: u32 = 131_072;
/// A full-size image, or a page of a PDF.
const ATTACHMENT_TOKENS: u64 = 1600;
/// Some providers reject a smaller cap.
const SMALLEST_CAP: u32 = 16;

/// The most that one call, or all the calls in flight, are expected to use.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reservation {
    calls: u32,
    tokens: f64,
    dollars: f64,
}

pub struct Allowance {
    pub max_tokens: Option<u32>,
    pub affordable_tokens: Option<u32>,
    /// Set when either of the two is what a limit leaves.
    capped_by: Option<RunError>,
    pub reserved: Reservation,
}

impl Allowance {
    /// The error for a cut-off reply with this usage, if a limit is what cut it off.
    pub fn limit_behind(&self, usage: Option<Usage>) -> Option<RunError> {
        let written = usage.map_or(u64::MAX, |usage| usage.output_tokens);
        self.capped_by.clone().filter(|_| written >= self.affordable_tokens.unwrap_or(0).into())
    }

    fn is_squeezed(&self) -> bool {
        self.capped_by.is_some() && self.affordable_tokens.is_none()
    }
}

/// Roughly, the input tokens that a call has beyond its messages.
pub fn tokens_beside_messages(tools: &[Tool], attachments: &[Attachment]) -> u64 {
    let bytes = tools.iter().map(|tool| tool.description.len() + json::to_string(&tool.parameters).len());
    bytes.sum::<usize>() as u64 / 4 + attachments.len() as u64 * ATTACHMENT_TOKENS
}

pub struct Budget {
    pub limits: Limits,
    in_flight: Reservation,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, in_flight: Reservation::default() }
    }

    /// Sets room aside for a call. `None` means that there may be room once another call ends.
    pub fn admit(
        &mut self,
        spent: &Spend,
        input_tokens: u64,
        wanted: Option<u32>,
        rates: Option<Rates>,
    ) -> Option<Result<Allowance, RunError>> {
        let allowance = self.fit(spent, input_tokens as f64, wanted, rates);
        let is_squeezed = allowance.as_ref().map_or(true, Allowance::is_squeezed);
        if is_squeezed && self.in_flight.calls > 0 {
            return None;
        }
        if let Ok(Allowance { reserved, .. }) = &allowance {
            self.in_flight.calls += 1;
            self.in_flight.tokens += reserved.tokens;
            self.in_flight.dollars += reserved.dollars;
        }
        Some(allowance)
    }

    pub fn release(&mut self, reserved: Reservation) {
        self.in_flight.calls -= reserved.calls;
        self.in_flight.tokens -= reserved.tokens;
        self.in_flight.dollars -= reserved.dollars;
    }

    fn fit(
        &self,
        spent: &Spend,
        input: f64,
        wanted: Option<u32>,
        rates: Option<Rates>,
    ) -> Result<Allowance, RunError> {
        let limits = &self.limits;
        if spent.model_calls + self.in_flight.calls >= limits.max_model_calls() {
            return Err(reached("maxModelCalls", limits.max_model_calls(), spent.model_calls));
        }
        let by_tokens =
            limits.max_tokens() as f64 - spent.usage.total() as f64 - self.in_flight.tokens - input;
        let rates = rates.unwrap_or(Rates { input: 0.0, output: 0.0 });
        let dollars_left = limits.max_cost().dollars() - spent.priced_cost.dollars() - self.in_flight.dollars;
        let by_cost = (dollars_left - input * rates.input) / rates.output.max(f64::MIN_POSITIVE);
        let tightest = || match by_cost < by_tokens {
            true => reached("maxCost", limits.max_cost(), spent.priced_cost),
            false => reached("maxTokens", limits.max_tokens(), spent.usage.total()),
        };

        let room = by_tokens.min(by_cost) as u32;
        let expected = wanted.unwrap_or(CAP_BELOW_TOKENS);
        if room < SMALLEST_CAP.min(expected) {
            return Err(tightest());
        }
        let output = f64::from(room.min(expected));
        let reserved = Reservation {
            calls: 1,
            tokens: input + output,
            dollars: input * rates.input + output * rates.output,
        };
        let is_tight = room < expected;
        let max_tokens = if is_tight { Some(room) } else { wanted };
        let affordable_tokens = (max_tokens.is_none() && room < LONGEST_REPLY).then_some(room);
        let capped_by = (is_tight || affordable_tokens.is_some()).then(tightest);
        Ok(Allowance { max_tokens, affordable_tokens, capped_by, reserved })
    }

    pub fn timed_out(&self) -> RunError {
        let seconds = self.limits.timeout_seconds();
        RunError::new(
            ErrorCode::TimedOut,
            format!("The run used its {seconds} seconds (limits.timeoutSeconds)."),
        )
    }
}

/// For a model that a loop chose as it ran, and so could not be refused at submission.
pub fn unpriced(model: &str) -> RunError {
    let message = format!("`{model}` has no known price, so `maxCost` could not be kept.");
    RunError::new(ErrorCode::LimitReached, message)
}

fn reached(name: &str, limit: impl std::fmt::Display, used: impl std::fmt::Display) -> RunError {
    let message = format!("limits.{name} is {limit}; with {used} used, it leaves no room for another reply.");
    RunError::new(ErrorCode::LimitReached, message)
}
