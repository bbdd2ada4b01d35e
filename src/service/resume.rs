//! Taking a run up again: with the caller's answers, or after a failure.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Error, Result, Service, validate_limits};
use crate::domain::schema::Schema;
use crate::domain::{
    CallerAnswer, Entry, Invalid, Key, Limits, Pending, PendingKind, ProjectId, Record, RunSpec, Status,
};
use crate::engine::{keys_to_retry, open_questions};
use crate::store::Answered;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResumeRequest {
    /// For any or all of the run's `pending` calls.
    pub answers: Vec<CallerAnswer>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RetryRequest {
    /// Take the place of the run's own. What it has spent still counts; its time starts afresh.
    pub limits: Limits,
}

impl Service {
    /// Stores all the answers or none. The same answer twice is harmless.
    pub async fn resume(&self, project: ProjectId, id: Uuid, request: ResumeRequest) -> Result<()> {
        let run = self.stored_run(project, id).await?;
        if request.answers.is_empty() {
            return Err(Invalid::field("answers", "Give an answer to at least one pending call.").into());
        }
        // Read after the journal, so that a question which is no longer open has its answer here.
        let given = self.store.answers(id).await?;
        let open = open_questions(&run.journal);
        let mut new: Vec<&CallerAnswer> = Vec::new();
        for (index, answer) in request.answers.iter().enumerate() {
            match given.iter().chain(new.iter().copied()).find(|earlier| earlier.id == answer.id) {
                Some(earlier) if earlier == answer => {}
                Some(_) => return Err(contradicted()),
                None if run.status.has_ended() => return Err(too_late()),
                None => {
                    validate_answer(answer, &open, &run.spec)
                        .map_err(|it| it.under(&format!("answers[{index}]")))?;
                    new.push(answer);
                }
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        match self.store.answer_run(id, &new).await? {
            Answered::Stored => Ok(()),
            Answered::Contradicted => Err(contradicted()),
            Answered::TooLate => Err(too_late()),
        }
    }

    /// Goes on from a failure. Calls that succeeded are not made again.
    pub async fn retry(&self, project: ProjectId, id: Uuid, request: RetryRequest) -> Result<()> {
        validate_limits(&request.limits)?;
        let run = self.stored_run(project, id).await?;
        let not_failed = |status: &str| {
            Error::conflict(
                "run_not_failed",
                format!("Only a failed run can be retried; this one is {status}."),
            )
        };
        if run.status != Status::Failed {
            return Err(not_failed(run.status.as_str()));
        }
        if run.job.is_some() {
            let detail = "This run belongs to a comparison or a batch, whose report counts it as failed.";
            return Err(Error::conflict("run_of_job", detail));
        }
        if run.spec.fake.is_none() {
            self.validate_model(run.spec.model(), &request.limits)?;
        }
        let void = keys_to_retry(&run.journal, run.outcome.error.as_ref());
        let record = Record::Retried { void, limits: request.limits };
        let entry = Entry { key: Key::default(), ms: run.outcome.duration_ms, record };
        if self.store.retry_run(&run, entry).await? {
            Ok(())
        } else {
            Err(not_failed("being retried already"))
        }
    }
}

fn contradicted() -> Error {
    Error::conflict("already_answered", "One of these calls has a different answer already, which stands.")
}

fn too_late() -> Error {
    Error::conflict("run_ended", "The run has ended or its wait has expired, so it takes no more answers.")
}

fn validate_answer(answer: &CallerAnswer, open: &[&Pending], spec: &RunSpec) -> Result<(), Invalid> {
    let Some(pending) = open.iter().find(|pending| pending.id == answer.id) else {
        let ids = open.iter().map(|pending| pending.id.as_str());
        return Err(Invalid::unknown_name("unknown_call", "id", "pending call", &answer.id, ids));
    };
    let results = [answer.output.is_some(), answer.error.is_some(), answer.approval_required.is_some()];
    let results = results.into_iter().filter(|is_given| *is_given).count();
    let is_decision = answer.approve.is_some() || answer.arguments.is_some() || answer.reason.is_some();
    match pending.kind {
        PendingKind::Result if is_decision || results > 1 => {
            Err(Invalid::field("", "This call waits for a result: give either `output` or `error`."))
        }
        PendingKind::Approval if answer.approve.is_none() || results > 0 => {
            Err(Invalid::field("approve", "This call waits for an approval: give `approve`, true or false."))
        }
        _ => validate_edit(answer, pending, spec),
    }
}

fn validate_edit(answer: &CallerAnswer, pending: &Pending, spec: &RunSpec) -> Result<(), Invalid> {
    let tool = spec.agent.tools.iter().find(|tool| tool.name == pending.name);
    let Some((edited, parameters)) =
        answer.arguments.clone().zip(tool.and_then(|tool| tool.parameters.clone()))
    else {
        return Ok(());
    };
    let schema = Schema::compile(parameters).map_err(|fault| Invalid::field("arguments", fault))?;
    schema.check_field(&Value::Object(edited)).map_err(|invalid| invalid.under("arguments"))
}
