//! One tool call, from the model's request to its recorded result.
//!
//! A side effect's intent is committed before it is sent. So an intent without a result means
//! that the call was cut off, and that nobody knows whether it took effect.

use std::sync::Arc;

use serde_json::Value;
use tokio::time::Instant;

use super::Toolbox;
use super::ledger::{Attempt, Claim};
use super::toolbox::Source;
use crate::domain::{
    CallerAnswer, Key, Pending, PendingKind, Record, Tool, ToolCall, ToolIntent, ToolRecord, ToolResponse,
    ToolResult, ToolStatus, json, output_text,
};
use crate::engine::execution::{Execution, milliseconds_since};
use crate::telemetry::{metrics, traces};
use crate::tools::Invocation;

/// The calls of one turn are all under way at once.
const MOST_CALLS_IN_TURN: u32 = 128;
/// About 16,000 tokens, resent with every later turn.
const MOST_RESULT_BYTES: usize = 64 * 1024;

const CUT_OFF: &str = "the service was interrupted while the call was under way";
const OUT_OF_TIME: &str = "the run is out of time";

type Settled = (ToolStatus, String);

/// What a call does next.
enum Next {
    Ask(PendingKind, Option<String>),
    Await(Pending),
    Send,
    Done(Settled),
}

/// Returns the call's result: the recorded one, or a new one, which it records.
pub async fn settle(
    run: &Arc<Execution>,
    toolbox: &Toolbox,
    key: Key,
    place_in_turn: u32,
    request: &ToolCall,
    attempt: &Attempt,
) -> ToolResult {
    let recorded = run.state().replay.remove(&key);
    let intent = match recorded {
        None => None,
        Some(Record::ToolIntent(intent)) => Some(*intent),
        Some(Record::Tool(record)) => return record.result,
        Some(_) => return run.mismatch(&key, "a tool call").await,
    };
    let started = Instant::now();
    let mut arguments = request.arguments.clone();
    let (status, content) = match toolbox.find(&request.name) {
        _ if place_in_turn >= MOST_CALLS_IN_TURN => {
            failed(format!("A turn may make {MOST_CALLS_IN_TURN} calls, and this one was not made."))
        }
        None => {
            let names: Vec<&str> = toolbox.tools().iter().map(|tool| tool.name.as_str()).collect();
            failed(format!("There is no tool `{}`. The tools are: {}.", request.name, names.join(", ")))
        }
        Some((tool, source)) => {
            let call = Call {
                run,
                key: &key,
                tool,
                source,
                arguments: &mut arguments,
                approved: false,
                was_cut_off: false,
            };
            call.see_through(intent, attempt).await
        }
    };

    metrics::count_tool_call(status);
    let truncated = content.len() > MOST_RESULT_BYTES;
    let content = match truncated {
        true => format!(
            "{}\n[Cut off: the result has {} bytes.]",
            json::shorten(&content, MOST_RESULT_BYTES),
            content.len()
        ),
        false => content,
    };
    let result = ToolResult { name: request.name.clone(), arguments, status, content, truncated };
    let record = ToolRecord { result: result.clone(), latency_ms: milliseconds_since(started) };
    run.record(&mut run.state(), key, Record::Tool(Box::new(record)));
    result
}

struct Call<'a> {
    run: &'a Arc<Execution>,
    key: &'a Key,
    tool: &'a Tool,
    source: &'a Source,
    arguments: &'a mut Value,
    approved: bool,
    /// An earlier execution may have sent the call.
    was_cut_off: bool,
}

impl Call<'_> {
    async fn see_through(mut self, intent: Option<ToolIntent>, attempt: &Attempt) -> Settled {
        let mut next = match intent {
            Some(intent) => self.pick_up(intent),
            None => self.begin(attempt).await,
        };
        loop {
            next = match next {
                Next::Ask(kind, reason) => self.ask(kind, reason),
                Next::Await(pending) => self.await_answer(pending).await,
                Next::Send => self.send().await,
                Next::Done(settled) => return settled,
            }
        }
    }

    async fn begin(&mut self, attempt: &Attempt) -> Next {
        if let Err(fault) = self.source.validate(self.tool, self.arguments) {
            return Next::Done(failed(format!("The arguments are not valid: {fault}. Nothing was done.")));
        }
        if let Some(stand_in) = self.stand_in() {
            return Next::Done(stand_in);
        }
        if !self.tool.read_only {
            let (key, name) = (self.key, &self.tool.name);
            match self.run.until(|state| state.ledger.claim(key, attempt, name, self.arguments)).await {
                Claim::Granted => {}
                Claim::Rejected(told) => return Next::Done((ToolStatus::Rejected, told)),
                Claim::Repeats(earlier) => return Next::Done(repeated(&earlier)),
            }
        }
        if self.tool.requires_approval { Next::Ask(PendingKind::Approval, None) } else { self.carry_out() }
    }

    /// Goes on from where an earlier execution left the call.
    fn pick_up(&mut self, intent: ToolIntent) -> Next {
        (*self.arguments, self.approved) = (intent.arguments, intent.approved);
        self.was_cut_off = intent.asked.is_none();
        match intent.asked {
            Some(pending) => Next::Await(pending),
            None if self.tool.is_safe_to_resend() => Next::Send,
            None => Next::Done(unknown(CUT_OFF)),
        }
    }

    /// What takes the real tool's place when the run is a rehearsal.
    fn stand_in(&self) -> Option<Settled> {
        let spec = &self.run.spec;
        let mut recorded = spec.recorded_tools.iter().filter(|result| result.name == self.tool.name);
        let same_call = recorded.clone().find(|result| result.arguments == *self.arguments);
        if let Some(result) = same_call.or_else(|| recorded.next().filter(|_| !self.tool.read_only)) {
            return Some((ToolStatus::Mocked, result.content.clone()));
        }
        match &self.tool.mock_output {
            _ if !spec.rehearsal => None,
            Some(output) => Some((ToolStatus::Mocked, output_text(output))),
            None if self.tool.read_only || spec.allow_side_effects => None,
            None => Some(failed(
                "This tool has side effects, which are not allowed here. Nothing was done.".into(),
            )),
        }
    }

    fn carry_out(&self) -> Next {
        let is_ours_to_send = self.tool.url.is_some() || self.source.mcp_server.is_some();
        if is_ours_to_send { Next::Send } else { Next::Ask(PendingKind::Result, None) }
    }

    fn ask(&self, kind: PendingKind, reason: Option<String>) -> Next {
        // Each question has its own id, so that an answer is good for one question only.
        let suffix = match kind {
            PendingKind::Approval => "_approval",
            PendingKind::Result if self.approved => "_approved",
            PendingKind::Result => "",
        };
        let pending = Pending {
            id: format!("call_{}{suffix}", self.key),
            kind,
            name: self.tool.name.clone(),
            arguments: self.arguments.clone(),
            reason,
            approved: self.approved,
            expires_at: None,
        };
        self.record_intent(Some(pending.clone()));
        Next::Await(pending)
    }

    async fn await_answer(&mut self, pending: Pending) -> Next {
        let Some(answer) = self.run.answers.iter().find(|answer| answer.id == pending.id) else {
            self.run.state().pending.insert(self.key.clone(), pending);
            return std::future::pending().await;
        };
        match pending.kind {
            PendingKind::Approval => self.on_decision(answer),
            PendingKind::Result => self.on_response(match (&answer.error, &answer.approval_required) {
                (Some(error), _) => ToolResponse::Error(error.clone()),
                (_, Some(reason)) => ToolResponse::ApprovalRequired(reason.clone()),
                _ => ToolResponse::Output(answer.output.clone().unwrap_or_default()),
            }),
        }
    }

    fn on_decision(&mut self, answer: &CallerAnswer) -> Next {
        if answer.approve != Some(true) {
            let reason =
                answer.reason.as_ref().map(|reason| format!(" Their reason: {reason}")).unwrap_or_default();
            let told = format!("A person rejected this call, so nothing was done. Do not ask again.{reason}");
            return Next::Done((ToolStatus::Rejected, told));
        }
        self.approved = true;
        if let Some(edited) = &answer.arguments {
            *self.arguments = Value::Object(edited.clone());
        }
        match self.source.validate(self.tool, self.arguments) {
            Ok(()) => self.carry_out(),
            Err(fault) => Next::Done(failed(format!("The approver's arguments are not valid: {fault}."))),
        }
    }

    async fn send(&mut self) -> Next {
        let _busy = self.run.begin_effect().await;
        let response = if Instant::now() >= self.run.deadline {
            ToolResponse::NotTaken(OUT_OF_TIME.into())
        } else if self.tool.read_only {
            let in_time = tokio::time::timeout_at(self.run.deadline, self.transmit()).await;
            in_time.unwrap_or_else(|_| ToolResponse::NotTaken(OUT_OF_TIME.into()))
        } else {
            self.record_intent(None);
            self.run.committed().await;
            // A full journal drops the intent, and ends the run.
            if self.run.state().fatal.is_some() {
                return std::future::pending().await;
            }
            // Not cut off at the run's deadline: a known outcome is worth the wait.
            self.transmit().await
        };
        self.on_response(response)
    }

    async fn transmit(&self) -> ToolResponse {
        let (caller, call_id) = (self.run.tool_caller(), format!("call_{}", self.key));
        let invocation = Invocation { call_id: &call_id, arguments: self.arguments, approved: self.approved };
        let span = traces::tool_call(&self.tool.name, &call_id);
        let response = match self.source.mcp_server.map(|server| &self.run.spec.agent.mcp_servers[server]) {
            Some(server) => Box::pin(caller.call_mcp(server, self.tool, invocation)).await,
            None => Box::pin(caller.call_http(self.tool, invocation)).await,
        };
        traces::end_tool_call(span, &response);
        response
    }

    fn on_response(&self, response: ToolResponse) -> Next {
        Next::Done(match response {
            ToolResponse::Output(output) => (ToolStatus::Succeeded, output_text(&output)),
            ToolResponse::Error(error) => failed(error),
            ToolResponse::NotTaken(cause) if self.was_cut_off => {
                unknown(&format!("{CUT_OFF}, and sending it again failed: {cause}"))
            }
            ToolResponse::NotTaken(cause) => failed(cause),
            ToolResponse::Unknown(cause) if self.tool.read_only => failed(cause),
            ToolResponse::Unknown(cause) => unknown(&cause),
            ToolResponse::ApprovalRequired(_) if self.approved => {
                failed("The tool asked for approval again after it had been given.".into())
            }
            ToolResponse::ApprovalRequired(reason) => return Next::Ask(PendingKind::Approval, Some(reason)),
        })
    }

    fn record_intent(&self, asked: Option<Pending>) {
        let (name, arguments) = (self.tool.name.clone(), self.arguments.clone());
        let intent = ToolIntent { name, arguments, asked, approved: self.approved };
        self.run.record(&mut self.run.state(), self.key.clone(), Record::ToolIntent(Box::new(intent)));
    }
}

fn failed(cause: String) -> Settled {
    (ToolStatus::Failed, format!("Error: {cause}"))
}

fn unknown(cause: &str) -> Settled {
    let cause = cause.trim_end_matches('.');
    let told = format!("Outcome unknown: {cause}. It may have taken effect. Do not call it again; say so.");
    (ToolStatus::Unknown, told)
}

fn repeated(earlier: &[ToolResult]) -> Settled {
    let calls = earlier.iter().map(|result| format!("\nWith {}: {}", result.arguments, result.content));
    let told = format!(
        "This call was not made: the tool was already called in this run, and only that call counts.{}",
        calls.collect::<String>()
    );
    (ToolStatus::Repeated, told)
}
