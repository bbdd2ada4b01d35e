//! Runs a script against a run's context.
//!
//! Calls run side by side, but the script gets their results in the order in which it made them. So it
//! takes the same path on replay, whichever call finished first.

use futures_util::future::{BoxFuture, ready};
use futures_util::stream::{FuturesOrdered, StreamExt};
use serde_json::{Value, json};

use super::requests::{Call, Called, Ending, Progress, PromptRequest, Request};
use super::sandbox::Sandbox;
use super::script_failed;
use crate::domain::{Conversation, RunError, json};
use crate::engine::{Answer, Context};

const MOST_REQUESTS: usize = 10_000;
const MOST_REQUESTED_BYTES: usize = 64 << 20;

/// A finished call, its branch, and how many tool results the branch began with.
type Finished = (Result<Called, RunError>, Context, usize);

pub async fn run(ctx: &mut Context, source: &str) -> Result<Answer, RunError> {
    let mut session = Session {
        ctx,
        calls: FuturesOrdered::new(),
        conversations: Vec::new(),
        requests: 0,
        requested_bytes: 0,
    };
    let ending = session.run(source).await;
    // What is under way has been paid for, and may be a side effect: let it be recorded.
    while session.calls.next().await.is_some() {}
    ending?.into_answer()
}

struct Session<'a> {
    ctx: &'a mut Context,
    calls: FuturesOrdered<BoxFuture<'static, Finished>>,
    conversations: Vec<Conversation>,
    requests: usize,
    requested_bytes: usize,
}

impl Session<'_> {
    async fn run(&mut self, source: &str) -> Result<Ending, RunError> {
        let spec = self.ctx.spec();
        let run = json!({
            "task": spec.task, "options": spec.options, "instructions": spec.agent.instructions,
            "model": spec.model(), "metadata": spec.metadata,
        });
        let mut sandbox = Sandbox::new().map_err(|fault| script_failed(&fault))?;
        let started = sandbox.start(source.to_owned(), self.ctx.run_id(), run.to_string());
        let mut progress = self.compute(started).await?;
        loop {
            self.begin(progress.requests, progress.ending.is_none()).await?;
            if let Some(ending) = progress.ending {
                return Ok(ending);
            }
            let finished = self.calls.next().await;
            let finished = finished.ok_or_else(|| script_failed("it awaits a promise that never settles"))?;
            let outcome = json::to_string(&self.take_in(finished));
            progress = self.compute(sandbox.settle(outcome)).await?;
        }
    }

    async fn compute(
        &mut self,
        script: impl Future<Output = Result<String, String>>,
    ) -> Result<Progress, RunError> {
        let _busy = self.ctx.busy();
        let text = script.await.map_err(|fault| script_failed(&fault))?;
        let progress: Progress =
            serde_json::from_str(&text).map_err(|error| script_failed(&error.to_string()))?;
        self.requests += progress.requests.len();
        self.requested_bytes += text.len();
        if self.requests > MOST_REQUESTS || self.requested_bytes > MOST_REQUESTED_BYTES {
            let megabytes = MOST_REQUESTED_BYTES >> 20;
            return Err(script_failed(&format!(
                "its calls and steps came to over {MOST_REQUESTS}, or {megabytes} MB"
            )));
        }
        Ok(progress)
    }

    /// Shows the steps, and starts the calls if the script is still there to use them.
    async fn begin(&mut self, requests: Vec<Request>, is_awaited: bool) -> Result<(), RunError> {
        let mut calls = Vec::new();
        for request in requests {
            match request {
                Request::Step(step) => self.ctx.add_step(step),
                _ if !is_awaited => {}
                Request::Check(text) => calls.push(Call::Check(text)),
                Request::Prompt(settings) => {
                    let request: PromptRequest = json::decode(settings).map_err(|invalid| {
                        script_failed(&format!("in a prompt's `{}`: {}", invalid.path, invalid.detail))
                    })?;
                    calls.push(request.into_call(self.ctx, &self.conversations)?);
                }
            }
        }
        if calls.is_empty() {
            return Ok(());
        }
        for (mut branch, call) in self.ctx.parallel(calls, |branch, call| ready((branch, call))).await {
            self.calls.push_back(Box::pin(async move {
                let inherited = branch.tool_results().len();
                (call.carry_out(&mut branch).await, branch, inherited)
            }));
        }
        Ok(())
    }

    /// Even a call that failed may have used a tool, which later ones must not use again.
    fn take_in(&mut self, (called, branch, inherited): Finished) -> Result<Value, RunError> {
        self.ctx.learn_from(&branch);
        self.ctx.adopt_tool_results(branch.tool_results()[inherited..].iter().cloned());
        called.map(|called| called.into_value(&mut self.conversations))
    }
}
