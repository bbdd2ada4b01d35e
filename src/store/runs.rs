//! Reading one run, and what callers do to it.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{Change, Error, JobSlot, Result, Signal, Store, parse};
use crate::domain::{
    CallerAnswer, Entry, Outcome, ProjectId, Record, Run, RunSpec, RunSummary, Status, ToolResult, json,
    steps_of,
};

/// A run and its journal, as of one moment.
pub struct StoredRun {
    pub id: Uuid,
    pub status: Status,
    pub epoch: i32,
    pub job: Option<Uuid>,
    pub finished_at: Option<DateTime<Utc>>,
    /// Without its attachments.
    pub spec: RunSpec,
    pub outcome: Outcome,
    pub journal: Vec<Entry>,
}

impl StoredRun {
    pub fn tool_results(&self) -> impl Iterator<Item = ToolResult> {
        self.journal.iter().filter_map(|entry| match &entry.record {
            Record::Tool(call) => Some(call.result.clone()),
            _ => None,
        })
    }
}

impl From<StoredRun> for Run {
    fn from(stored: StoredRun) -> Self {
        let summary = RunSummary::new(stored.id, &stored.spec, stored.status, stored.outcome);
        Self {
            summary: RunSummary { finished_at: stored.finished_at, ..summary },
            steps: steps_of(stored.journal),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answered {
    Stored,
    /// One of the calls has another answer already.
    Contradicted,
    /// The run has ended, or its wait has expired.
    TooLate,
}

impl Store {
    pub async fn run(&self, project: ProjectId, id: Uuid) -> Result<Option<StoredRun>> {
        type Row = (String, i32, Option<Uuid>, Option<DateTime<Utc>>, String, Option<String>, Vec<String>);
        let read = sqlx::query_as::<_, Row>(
            "select status::text, epoch, job_id, finished_at, spec, outcome,
                 array(select entries from agent_loops.journal where run_id = $1 order by position)
             from agent_loops.runs where id = $1 and project_id + 0 = $2",
        );
        let row = read.bind(id).bind(project.0).fetch_optional(&self.pool).await?;
        let Some((status, epoch, job, finished_at, spec, outcome, journal)) = row else { return Ok(None) };
        let (status, journal) = (parse_status(&status)?, parse_journal(&journal)?);
        let outcome = match outcome.filter(|_| status.is_at_rest()) {
            Some(outcome) => parse(&outcome)?,
            None => Outcome::so_far(&journal),
        };
        Ok(Some(StoredRun { id, status, epoch, job, finished_at, spec: parse(&spec)?, outcome, journal }))
    }

    /// The entries of the commits from `position` on.
    pub async fn journal_from(&self, run: Uuid, position: usize) -> Result<Vec<Entry>> {
        let read = sqlx::query_scalar(
            "select entries from agent_loops.journal where run_id = $1 and position >= $2 order by position",
        );
        parse_journal(&read.bind(run).bind(position as i32).fetch_all(&self.pool).await?)
    }

    /// The run under an idempotency key, and the hash of the request that made it.
    pub async fn run_under_key(&self, project: ProjectId, key: &str) -> Result<Option<(Uuid, Vec<u8>)>> {
        let find = sqlx::query_as(
            "select id, request_hash from agent_loops.runs where project_id = $1 and idempotency_key = $2",
        );
        Ok(find.bind(project.0).bind(key).fetch_optional(&self.pool).await?)
    }

    pub async fn run_in_slot(&self, place: JobSlot) -> Result<Option<Uuid>> {
        let find = sqlx::query_scalar("select id from agent_loops.runs where job_id = $1 and job_slot = $2");
        Ok(find.bind(place.job).bind(place.slot).fetch_optional(&self.pool).await?)
    }

    pub async fn is_run_of_unfinished_job(&self, project: ProjectId, id: Uuid) -> Result<bool> {
        let find = sqlx::query(
            "select from agent_loops.runs r join agent_loops.jobs j on j.id = r.job_id
             where r.id = $1 and j.project_id = $2 and j.finished_at is null",
        );
        Ok(find.bind(id).bind(project.0).fetch_optional(&self.pool).await?.is_some())
    }

    pub async fn answers(&self, run: Uuid) -> Result<Vec<CallerAnswer>> {
        let read = sqlx::query_scalar("select answer from agent_loops.answers where run_id = $1");
        parse_answers(&read.bind(run).fetch_all(&self.pool).await?)
    }

    pub async fn answer_run(&self, run: Uuid, answers: &[&CallerAnswer]) -> Result<Answered> {
        let ids: Vec<&str> = answers.iter().map(|answer| answer.id.as_str()).collect();
        let bodies: Vec<String> = answers.iter().map(json::to_string).collect();
        let store = sqlx::query_scalar::<_, String>("select agent_loops.answer_run($1, $2, $3)");
        let verdict = store.bind(run).bind(ids).bind(bodies).fetch_all(&self.pool).await?.concat();
        Ok(match verdict.as_str() {
            "stored" => {
                self.announce_queued(run);
                Answered::Stored
            }
            "contradicted" => Answered::Contradicted,
            _ => Answered::TooLate,
        })
    }

    /// Queues a failed run again with `entry` added. False if the run has changed since it was read.
    pub async fn retry_run(&self, run: &StoredRun, entry: Entry) -> Result<bool> {
        let retry = sqlx::query(
            "with retried as (
                 update agent_loops.runs
                 set status = 'queued', epoch = epoch + 1, crashes = 0, finished_at = null, outcome = null,
                     worker_id = $5
                 where id = $1 and epoch = $2 and status = 'failed'
                 returning id, project_id)
             insert into agent_loops.journal (run_id, position, project_id, cost, entries)
             select id, $3, project_id, 0, $4 from retried",
        );
        let retry = retry.bind(run.id).bind(run.epoch).bind(run.journal.len() as i32);
        let done = retry.bind(json::to_string(&[entry])).bind(self.worker_id).execute(&self.pool).await?;
        self.announce_queued(run.id);
        Ok(done.rows_affected() == 1)
    }

    fn announce_queued(&self, run: Uuid) {
        self.changes.signal(Signal::RunsQueued);
        self.changes.publish(run, Change::Moved);
    }

    /// Erases those of `ids` that are the project's, stops any that is executing, and says how
    /// many there were.
    pub async fn erase_runs(&self, project: ProjectId, ids: &[Uuid]) -> Result<i64> {
        let erase = sqlx::query_scalar::<_, i64>(
            "select agent_loops.erase_runs(array(
                 select id from agent_loops.runs where id = any($1) and project_id + 0 = $2))",
        );
        let erased = erase.bind(ids).bind(project.0).fetch_all(&self.pool).await?.iter().sum();
        for id in ids.iter().filter(|_| erased > 0) {
            self.changes.revoke(*id, i32::MAX);
            self.changes.publish(*id, Change::Moved);
        }
        Ok(erased)
    }
}

pub(super) fn parse_status(name: &str) -> Result<Status> {
    serde_json::from_value(name.into()).map_err(Error::from)
}

pub(super) fn parse_journal(commits: &[String]) -> Result<Vec<Entry>> {
    let mut journal = Vec::new();
    for entries in commits {
        journal.extend(parse::<Vec<Entry>>(entries)?);
    }
    Ok(journal)
}

pub(super) fn parse_answers(answers: &[String]) -> Result<Vec<CallerAnswer>> {
    answers.iter().map(|answer| parse(answer)).collect()
}
