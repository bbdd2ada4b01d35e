//! One request's share of a run: from its start or its tool results until it next comes to rest.

use std::sync::Arc;
use std::time::Duration;

use super::messages::tool_results;
use super::reply::{Framing, Turn};
use super::request::ChatRequest;
use crate::api::Reply;
use crate::domain::{AgentRef, CallerAnswer, Entry, Outcome, ProjectId, Record, Status, Usage};
use crate::engine::Loop;
use crate::loops::React;
use crate::service::{Cursor, Events, ResumeRequest, Service, idempotency};
use crate::store::NewRun;

pub struct Exchange {
    service: Arc<Service>,
    project: ProjectId,
    pub framing: Framing,
    /// Nobody could fetch this answer if the client left, so it would not be worth paying for.
    cancel_on_drop: bool,
}

impl Exchange {
    pub async fn open(
        service: Arc<Service>,
        project: ProjectId,
        request: ChatRequest,
        key: Option<String>,
    ) -> Reply<Self> {
        let model = request.model.clone();
        let one_call_at_a_time = request.parallel_tool_calls == Some(false);

        let (run_id, already_reported, cancel_on_drop) = match tool_results(&request.messages)? {
            Some((id, answers)) => {
                let reported = usage_when_asked(&service.stored_run(project, id).await?.journal, &answers);
                service.resume(project, id, ResumeRequest { answers }).await?;
                (id, reported, false)
            }
            None => {
                let run = new_run(&service, project, request, key.as_deref()).await?;
                (service.start(run).await?.id, Usage::default(), key.is_none())
            }
        };
        let framing = Framing { run_id, model, already_reported, one_call_at_a_time };
        Ok(Self { service, project, framing, cancel_on_drop })
    }

    /// OpenAI's clients would answer a failed run by starting, and paying for, another.
    pub fn headers(&self) -> [(&'static str, String); 2] {
        [("x-agent-loops-run-id", self.framing.run_id.to_string()), ("x-should-retry", "false".to_owned())]
    }

    /// The run's events from now on.
    pub async fn events(&self) -> Reply<Events> {
        let mut events = self.service.events(self.project, self.framing.run_id, Cursor::default()).await?;
        events.skip_to_latest();
        Ok(events)
    }

    pub async fn finish(&mut self) -> Reply<Turn> {
        let run = self.service.wait(self.project, self.framing.run_id, Duration::MAX).await;
        self.cancel_on_drop = false;
        Turn::new(run?, self.framing.clone()).map_err(|problem| *problem)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if self.cancel_on_drop {
            let (service, project, id) = (self.service.clone(), self.project, self.framing.run_id);
            tokio::spawn(async move { service.cancel(project, id).await.map(drop) });
        }
    }
}

/// What the run had used when it last waited for these answers, however far it has gone since.
fn usage_when_asked(journal: &[Entry], answers: &[CallerAnswer]) -> Usage {
    let (mut calls, mut waited_at) = (Vec::new(), 0);
    for (position, entry) in journal.iter().enumerate() {
        match &entry.record {
            Record::ToolIntent(intent) => {
                let is_answered = |id: &String| answers.iter().any(|answer| answer.id == *id);
                calls
                    .extend(intent.asked.as_ref().filter(|asked| is_answered(&asked.id)).map(|_| &entry.key));
            }
            Record::Status(Status::Waiting) => waited_at = position,
            Record::Tool(_) if calls.contains(&&entry.key) => break,
            _ => {}
        }
    }
    Outcome::so_far(&journal[..waited_at]).spend.usage
}

async fn new_run(
    service: &Service,
    project: ProjectId,
    request: ChatRequest,
    key: Option<&str>,
) -> Reply<NewRun> {
    let is_streamed = request.stream;
    let stored = request.stored_agent().map(|name| AgentRef::Stored(name.to_owned()));
    let (agent, stored_agent) = service.resolve_agent(project, stored).await?;
    let request = request.into_run(agent)?;
    let idempotency = key.map(|key| idempotency(key, &request)).transpose()?;

    let mut spec = service.prepare(project, request).await?;
    spec.stored_agent = stored_agent;
    // Any other loop may discard what the model writes, as may the repair of a structured answer.
    spec.stream = is_streamed && spec.loop_name == React::NAME && spec.agent.output_schema.is_none();
    Ok(NewRun { idempotency, ..NewRun::new(project, spec) })
}
