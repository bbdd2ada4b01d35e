//! Runs changing hands: claimed, rescued, taken over.

use std::collections::HashMap;
use std::sync::Arc;

use uuid::Uuid;

use super::runs::{parse_answers, parse_journal};
use super::{Result, Signal, Store, parse};
use crate::domain::{CallerAnswer, Entry, ProjectId, RunSpec};

/// A run that this process may write to.
pub struct Claimed {
    pub id: Uuid,
    pub project: ProjectId,
    pub epoch: i32,
    pub signals: i32,
    pub crashes: i32,
    /// A run that cannot be read must fail alone, so its error is kept here.
    pub stored: Result<(Arc<RunSpec>, Vec<Entry>, Vec<CallerAnswer>)>,
}

impl Claimed {
    /// A run that was inserted as claimed.
    pub fn fresh(id: Uuid, project: ProjectId, spec: Arc<RunSpec>) -> Self {
        Self { id, project, epoch: 1, signals: 0, crashes: 0, stored: Ok((spec, Vec::new(), Vec::new())) }
    }
}

type ClaimedRow = (Uuid, i32, i32, i32, i32, String, Option<String>);

impl Store {
    /// Claims the oldest queued runs, either those of jobs or the single ones.
    pub async fn claim_runs(&self, of_jobs: bool, own_only: bool, most: usize) -> Result<Vec<Claimed>> {
        let claim = sqlx::query_as(
            "select id, project_id, epoch, signals, crashes, spec, attachments
             from agent_loops.claim_runs($1, $2, $3, $4) order by id",
        );
        let rows = claim.bind(self.worker_id).bind(of_jobs).bind(own_only).bind(most as i32);
        self.load_claimed(rows.fetch_all(&self.pool).await?).await
    }

    /// Takes an unfinished run from whoever has it, in order to end it.
    pub async fn take_over_run(&self, project: ProjectId, id: Uuid) -> Result<Option<Claimed>> {
        let take = sqlx::query_as(
            "update agent_loops.runs set epoch = epoch + 1
             where id = $1 and project_id = $2 and finished_at is null
             returning id, project_id, epoch, signals, crashes, spec, null::text",
        );
        let rows = take.bind(id).bind(project.0).fetch_all(&self.pool).await?;
        Ok(self.load_claimed(rows).await?.pop())
    }

    /// Takes over the waiting runs that nobody has answered in time.
    pub async fn take_over_expired_runs(&self, most: i64) -> Result<Vec<Claimed>> {
        let take = sqlx::query_as(
            "update agent_loops.runs set epoch = epoch + 1
             where id = any(array(
                 select id from agent_loops.runs where status = 'waiting' and wake_at <= now()
                 order by wake_at limit $1 for no key update skip locked))
             returning id, project_id, epoch, signals, crashes, spec, null::text",
        );
        self.load_claimed(take.bind(most).fetch_all(&self.pool).await?).await
    }

    /// Reads journals only after the claim has committed, when no earlier owner can add to them.
    async fn load_claimed(&self, rows: Vec<ClaimedRow>) -> Result<Vec<Claimed>> {
        let begun: Vec<Uuid> = rows.iter().filter(|row| row.2 > 1).map(|row| row.0).collect();
        let mut histories: HashMap<Uuid, (Vec<String>, Vec<String>)> = HashMap::new();
        if !begun.is_empty() {
            let read = sqlx::query_as::<_, (Uuid, Vec<String>, Vec<String>)>(
                "select id, array(select entries from agent_loops.journal where run_id = id order by position),
                     array(select answer from agent_loops.answers where run_id = id)
                 from unnest($1::uuid[]) id",
            );
            let read = read.bind(begun).fetch_all(&self.pool).await?;
            histories.extend(read.into_iter().map(|(id, journal, answers)| (id, (journal, answers))));
        }
        let claimed = |(id, project, epoch, signals, crashes, spec, attachments): ClaimedRow| {
            let (journal, answers) = histories.remove(&id).unwrap_or_default();
            let read = || {
                let attachments = attachments.as_deref().map(parse).transpose()?.unwrap_or_default();
                let spec = RunSpec { attachments, ..parse(&spec)? };
                Ok((Arc::new(spec), parse_journal(&journal)?, parse_answers(&answers)?))
            };
            Claimed { id, project: ProjectId(project), epoch, signals, crashes, stored: read() }
        };
        Ok(rows.into_iter().map(claimed).collect())
    }

    /// The runs that the database says this process executes, with their epochs.
    pub async fn own_running_runs(&self) -> Result<Vec<(Uuid, i32)>> {
        let own = sqlx::query_as(
            "select id, epoch from agent_loops.runs where status = 'running' and worker_id = $1",
        );
        Ok(own.bind(self.worker_id).fetch_all(&self.pool).await?)
    }

    /// Queues the runs of dead workers, and this process's `strays`, counting a crash for each.
    ///
    /// From its second crash in a row a run comes back after a random delay, so that one which
    /// kills its worker does not take the same neighbours down each time.
    pub async fn rescue_runs(&self, strays: &[(Uuid, i32)]) -> Result<u64> {
        let (ids, epochs): (Vec<Uuid>, Vec<i32>) = strays.iter().copied().unzip();
        let rescue = sqlx::query(
            "update agent_loops.runs
             set status = 'queued', epoch = epoch + 1, crashes = crashes + 1,
                 wake_at = case when crashes > 0 then now() + make_interval(secs => random() * 2 ^ least(crashes, 4)) end
             where id = any(array(
                 select id from agent_loops.runs
                 where status = 'running'
                     and (worker_id not in (select id from agent_loops.workers)
                         or (id, epoch) in (select * from unnest($1::uuid[], $2::integer[])))
                 for no key update skip locked))",
        );
        let rescued = rescue.bind(ids).bind(epochs).execute(&self.pool).await?.rows_affected();
        if rescued > 0 {
            self.changes.signal(Signal::RunsQueued);
        }
        Ok(rescued)
    }
}
