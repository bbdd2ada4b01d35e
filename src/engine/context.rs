//! What a loop sees of its run, and its only way to act on the world.

use std::sync::Arc;

use futures_util::future::join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::execution::{Busy, Execution};
use super::tools::Attempt;
use super::{Prompt, Reply};
use crate::checks::Checks;
use crate::domain::schema::Schema;
use crate::domain::{
    Agent, CheckResult, Conversation, EarlierSpeaker, ErrorCode, Key, Message, Record, RunError, RunSpec,
    Speaker, Step, ToolResult, json,
};

/// Part of every system prompt.
pub const GROUNDING: &str = "Keep to the facts in the task, your instructions and tool results. \
                             If a fact you need is missing, say so; do not invent it.";

const GENERAL_ASSISTANT: &str = "You are a helpful assistant.";

/// One branch of a run. Calls take `&mut self`, so their order is the same on every replay; for
/// calls side by side, use [`Context::parallel`].
pub struct Context {
    pub(super) run: Arc<Execution>,
    branch: Key,
    position: u32,
    steps_here: u32,
    pub(super) tool_results: Vec<ToolResult>,
    pub(super) attempt: Attempt,
    /// How many of the agent's models have failed, so that later calls skip them.
    pub(super) failed_models: usize,
}

impl Context {
    pub(super) fn new(run: Arc<Execution>) -> Self {
        Self {
            run,
            branch: Key::default(),
            position: 0,
            steps_here: 0,
            tool_results: Vec::new(),
            attempt: Attempt::default(),
            failed_models: 0,
        }
    }

    pub fn run_id(&self) -> Uuid {
        self.run.id
    }

    pub fn spec(&self) -> &Arc<RunSpec> {
        &self.run.spec
    }

    pub fn task(&self) -> &str {
        &self.run.spec.task
    }

    pub fn agent(&self) -> &Agent {
        &self.run.spec.agent
    }

    pub fn checks(&self) -> &Checks {
        &self.run.checks
    }

    /// The schema that the final answer must fit.
    pub fn output_schema(&self) -> Option<Arc<Schema>> {
        self.run.output_schema.clone()
    }

    /// The agent's system prompt, the earlier turns and the task.
    pub fn opening(&self) -> Conversation {
        self.opening_with(self.task())
    }

    /// The opening with `request` in place of the task. The run's attachments go with it.
    pub fn opening_with(&self, request: impl Into<String>) -> Conversation {
        let spec = &self.run.spec;
        let instructions = Some(spec.agent.instructions.as_str()).filter(|text| !text.trim().is_empty());
        let system = Message::system(format!("{}\n\n{GROUNDING}", instructions.unwrap_or(GENERAL_ASSISTANT)));
        let earlier = spec.messages.iter().map(|turn| match turn.role {
            EarlierSpeaker::User => Message::user(&turn.content),
            EarlierSpeaker::Assistant => Message::assistant(&turn.content),
        });
        let with_attachments = !spec.attachments.is_empty();
        let request = Message { with_attachments, ..Message::new(Speaker::User, request) };
        [system].into_iter().chain(earlier).chain([Arc::new(request)]).collect()
    }

    /// Puts `text` to the agent, who may use its tools.
    pub async fn prompt(&mut self, text: impl Into<String>) -> Result<Reply, RunError> {
        self.act(Prompt::agent(self.opening_with(text))).await
    }

    /// Shows the caller a step.
    pub fn step(&mut self, kind: &str, content: impl Into<String>) {
        self.add_step(Step::new(kind, content));
    }

    pub fn add_step(&mut self, step: Step) {
        let key = self.next_step_key();
        self.run.add_step(key, step);
    }

    /// Sends the run's webhook an event, such as `run.planning_failed`, once.
    /// Returns false when this is a replay.
    pub fn notify(&mut self, event: &str) -> bool {
        let key = self.next_step_key();
        let mut state = self.run.state();
        let is_new = state.replay.remove(&key).is_none();
        if is_new {
            self.run.record(&mut state, key, Record::Notice(event.to_owned()));
        }
        is_new
    }

    /// Sets the run's `fellBack`.
    pub fn mark_fell_back(&self) {
        self.run.state().outcome.fell_back = true;
    }

    /// Every tool call that this branch, and those that led to it, have finished.
    pub fn tool_results(&self) -> &[ToolResult] {
        &self.tool_results
    }

    /// Starts another go at the same task. A side-effecting tool that succeeds in another go, before
    /// or beside this one, is not called again, whatever the arguments: the model is given that result.
    pub fn next_attempt(&mut self) {
        self.attempt = Attempt { branch: self.branch.clone(), position: self.position };
    }

    /// Tests `answer` against the run's checks.
    pub async fn check(&mut self, answer: &str) -> Result<Vec<CheckResult>, RunError> {
        let run = self.run.clone();
        if run.checks.urls().next().is_none() {
            return Ok(run.checks.test_locally(answer));
        }
        let call_id = format!("check_{}", self.branch.child(self.position));
        let test = async {
            let known = run.state().checked.get(answer).cloned();
            match known {
                Some(results) => Ok(results),
                None => Box::pin(run.checks.test(answer, &run.tool_caller(), &call_id)).await,
            }
        };
        let results = self.remember(test).await?;
        run.state().checked.insert(answer.to_owned(), results.clone());
        Ok(results)
    }

    /// Does `work` once and records its outcome, which replay then returns in its place.
    /// A crash before the record is committed does the work again.
    pub async fn remember<T: Serialize + DeserializeOwned>(
        &mut self,
        work: impl Future<Output = Result<T, RunError>>,
    ) -> Result<T, RunError> {
        let key = self.next_key();
        self.run.remember(key, work).await
    }

    /// Runs `work` on all `items` side by side, each in a branch of its own, and returns the
    /// results in the order of the items.
    pub async fn parallel<I, F: Future>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut work: impl FnMut(Context, I) -> F,
    ) -> Vec<F::Output> {
        let fork = self.next_key();
        let branches = items.into_iter().zip(0..).map(|(item, index)| work(self.child(&fork, index), item));
        join_all(branches.collect::<Vec<_>>()).await
    }

    /// A branch that may run beside this one. Take branches in the same order on every replay.
    pub fn branch(&mut self) -> Context {
        let fork = self.next_key();
        self.child(&fork, 0)
    }

    /// Adds what branches learned from tools, such as [`Reply::tool_results`], to this one's.
    pub fn adopt_tool_results(&mut self, results: impl IntoIterator<Item = ToolResult>) {
        self.tool_results.extend(results);
    }

    /// Skips from now on the models that `branch` found to be down.
    pub fn learn_from(&mut self, branch: &Context) {
        self.failed_models = self.failed_models.max(branch.failed_models);
    }

    /// Hold this while awaiting work on another thread, or the run may be parked meanwhile.
    pub fn busy(&self) -> Busy {
        self.run.busy()
    }

    fn child(&self, fork: &Key, index: u32) -> Context {
        Self {
            branch: fork.child(index),
            tool_results: self.tool_results.clone(),
            attempt: self.attempt.clone(),
            failed_models: self.failed_models,
            ..Self::new(self.run.clone())
        }
    }

    pub(super) fn next_key(&mut self) -> Key {
        self.position += 1;
        self.steps_here = 0;
        self.branch.child(self.position - 1)
    }

    /// Steps do not move the position, so adding one to a loop does not disturb runs under way.
    fn next_step_key(&mut self) -> Key {
        self.steps_here += 1;
        self.branch.child(self.position).child(self.steps_here - 1)
    }
}

impl Execution {
    pub(super) fn add_step(&self, key: Key, step: Step) {
        let mut state = self.state();
        if !state.steps.contains_key(&key) {
            state.steps.insert(key.clone(), step.clone());
            self.record(&mut state, key, Record::Step(step));
        }
    }

    pub(super) async fn remember<T: Serialize + DeserializeOwned>(
        self: &Arc<Self>,
        key: Key,
        work: impl Future<Output = Result<T, RunError>>,
    ) -> Result<T, RunError> {
        let recorded = self.state().replay.remove(&key);
        match recorded {
            None => {
                let _busy = self.begin_effect().await;
                let outcome = work.await.and_then(|value| match serde_json::to_value(&value) {
                    Ok(stored) if !json::is_too_deep(&stored) => Ok((value, stored)),
                    _ => Err(RunError::new(
                        ErrorCode::InvalidOutput,
                        "A result nests too deeply to be stored.",
                    )),
                });
                let stored = outcome.as_ref().map(|(_, stored)| stored.clone()).map_err(Clone::clone);
                self.record(&mut self.state(), key, Record::Value(stored));
                return outcome.map(|(value, _)| value);
            }
            Some(Record::Value(value)) => {
                if let Ok(value) = serde_json::from_value(value?) {
                    return Ok(value);
                }
            }
            Some(_) => {}
        }
        self.mismatch(&key, "a remembered value").await
    }
}
