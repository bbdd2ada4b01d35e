//! Starting, reading and ending comparisons and batches.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use super::prepare::NO_MODEL;
use super::{Caller, Error, Result, Service, blocking, idempotency, validate_name};
use crate::compare::render::ReportFormat;
use crate::compare::{
    self, BatchRequest, ComparisonRequest, Estimate, Job, JobKind, NamedVariant, Progress, Promotion,
};
use crate::domain::{Invalid, ProjectId, Status, StoredAgent, created_at};
use crate::store::{Idempotency, Interest, JobRef};

/// In case a notification from another replica is lost.
const POLL: Duration = Duration::from_millis(500);
/// How long a cancellation waits for the job's coordinator to wind it up.
const TIME_TO_STOP: Duration = Duration::from_secs(20);

pub enum Submitted {
    Started(Box<Job>),
    /// The request was a dry run.
    Estimated(Estimate),
}

impl Service {
    pub async fn compare(
        self: &Arc<Self>,
        project: ProjectId,
        request: ComparisonRequest,
        key: Option<&str>,
    ) -> Result<Submitted> {
        let idempotency = key.map(|key| idempotency(key, &request)).transpose()?;
        let variants = request.expand()?;
        Box::pin(self.submit_job(project, JobKind::Comparison, request, variants, idempotency)).await
    }

    pub async fn batch(
        self: &Arc<Self>,
        project: ProjectId,
        request: BatchRequest,
        key: Option<&str>,
    ) -> Result<Submitted> {
        let idempotency = key.map(|key| idempotency(key, &request)).transpose()?;
        if request.tasks.is_some() == request.dataset.is_some() {
            return Err(Invalid::field("", "Give exactly one of `tasks` and `dataset`.").into());
        }
        let (request, variant) = request.into_comparison();
        Box::pin(self.submit_job(project, JobKind::Batch, request, vec![variant], idempotency)).await
    }

    async fn submit_job(
        self: &Arc<Self>,
        project: ProjectId,
        kind: JobKind,
        request: ComparisonRequest,
        variants: Vec<NamedVariant>,
        idempotency: Option<Idempotency>,
    ) -> Result<Submitted> {
        if request.dry_run {
            let (plan, _) = self.plan(project, kind, request, variants).await?;
            return Ok(Submitted::Estimated(compare::estimate(&plan)));
        }
        // A request that once worked is still a repeat, even if its dataset has since been deleted.
        if let Some(first) = self.repeat_of_job(project, kind, idempotency.as_ref()).await? {
            return Ok(first);
        }
        let (plan, about) = self.plan(project, kind, request, variants).await?;
        let id = Uuid::now_v7();
        let job = Job {
            id,
            status: Status::Queued,
            about,
            progress: Progress { total: plan.trial_count(), ..Progress::default() },
            report: None,
            error: None,
            created_at: created_at(id),
            finished_at: None,
        };
        if self.store.insert_job(project, &job, &plan, idempotency.as_ref()).await? {
            return Ok(Submitted::Started(Box::new(job)));
        }
        let first = self.repeat_of_job(project, kind, idempotency.as_ref()).await?;
        first.ok_or_else(|| {
            Error::conflict("job_erased", "The job under this key was just erased. Send it again.")
        })
    }

    async fn repeat_of_job(
        &self,
        project: ProjectId,
        kind: JobKind,
        idempotency: Option<&Idempotency>,
    ) -> Result<Option<Submitted>> {
        let Some(Idempotency { key, request_hash }) = idempotency else { return Ok(None) };
        let Some((id, hash)) = self.store.job_under_key(project, kind, key).await? else { return Ok(None) };
        if hash != *request_hash {
            let detail =
                "This Idempotency-Key was used for a different request. Use a new key for a new job.";
            return Err(Error::conflict("idempotency_conflict", detail));
        }
        Ok(Some(Submitted::Started(Box::new(self.job(JobRef { project, kind, id }).await?))))
    }

    pub async fn job(&self, at: JobRef) -> Result<Job> {
        self.wait_for_job(at, Duration::ZERO).await
    }

    /// The job once it has ended, or as it stands after `patience` or at shutdown.
    pub async fn wait_for_job(&self, at: JobRef, patience: Duration) -> Result<Job> {
        let mut job = self.job_without_answers(at, patience).await?;
        if let Some(report) = &mut job.report {
            report.tasks = self.store.job_tasks(at.id).await?;
        }
        Ok(job)
    }

    /// As [`Service::wait_for_job`], but `report.tasks` is empty.
    pub async fn job_without_answers(&self, at: JobRef, patience: Duration) -> Result<Job> {
        let deadline = Instant::now() + patience;
        let mut changes = self.store.changes.subscribe(at.id, Interest::Status);
        loop {
            let job = self.store.job(at).await?.ok_or_else(|| Error::not_found(at.kind.as_str(), at.id))?;
            if job.status.has_ended() || Instant::now() >= deadline || self.stopping.is_cancelled() {
                return Ok(job);
            }
            tokio::select! {
                _ = changes.next() => {}
                () = sleep_until(deadline.min(Instant::now() + POLL)) => {}
                () = self.stopping.cancelled() => {}
            }
        }
    }

    pub async fn render_report(
        &self,
        at: JobRef,
        format: ReportFormat,
        patience: Duration,
    ) -> Result<String> {
        let job = self.wait_for_job(at, patience).await?;
        let report = job.report.ok_or_else(|| no_report(at, job.error))?;
        Ok(blocking(move || format.render(&job.about.title, &report)).await)
    }

    /// Stops the job's runs. It keeps a report of those that had ended. Cancelling twice is harmless.
    pub async fn cancel_job(&self, at: JobRef) -> Result<Job> {
        self.store.ask_job_to_stop(at).await?;
        let job = self.wait_for_job(at, TIME_TO_STOP).await?;
        if job.status.has_ended() && job.status != Status::Cancelled {
            let detail = format!("The {} has {} already.", at.kind.as_str(), job.status.as_str());
            return Err(Error::conflict("job_ended", detail));
        }
        Ok(job)
    }

    /// Stops the job if it is under way, and removes it with its runs.
    pub async fn erase_job(&self, at: JobRef) -> Result<()> {
        self.store.ask_job_to_stop(at).await?;
        if !self.job_without_answers(at, TIME_TO_STOP).await?.status.has_ended() {
            return Err(Error::conflict(
                "job_stopping",
                "No worker has stopped the job yet. Try again shortly.",
            ));
        }
        Ok(self.store.erase_job(at.project, at.id).await?)
    }

    /// Stores a new version of an agent, with what set the variant apart.
    pub async fn promote(&self, caller: Caller, id: Uuid, promotion: Promotion) -> Result<StoredAgent> {
        let at = JobRef { project: caller.require_admin()?, kind: JobKind::Comparison, id };
        let job = self.job_without_answers(at, Duration::ZERO).await?;
        let report = job.report.ok_or_else(|| no_report(at, job.error))?;
        let unproven =
            || Invalid::field("variant", "The comparison recommends no variant. Name the one to promote.");
        let name = promotion.variant.or_else(|| report.verdict?.recommended).ok_or_else(unproven)?;
        let plan = self.store.job_plan(id).await?.ok_or_else(|| Error::not_found("comparison", id))?;
        let variant = plan.variant("variant", &name)?;
        let tried = &variant.spec;

        let used = job.about.agent.or(tried.stored_agent.clone()).map(|used| used.name);
        let unnamed =
            || Invalid::field("agent", "The comparison used no stored agent. Name the one to store.");
        let target = promotion.agent.or(used).ok_or_else(unnamed)?;
        validate_name(&target).map_err(|fault| Invalid { path: "agent".into(), ..fault })?;
        let latest =
            self.store.agents(at.project).get(&target, None).await?.filter(|_| !variant.has_own_agent);
        let mut agent = latest.map_or_else(|| tried.agent.clone(), |latest| latest.document);
        agent.loop_name = Some(tried.loop_name.clone());
        agent.options = tried.options.clone();
        agent.model = tried.agent.model.clone().filter(|model| model != NO_MODEL);
        if variant.has_own_instructions {
            agent.instructions = tried.agent.instructions.clone();
        }
        Ok(self.put_agent(caller, &target, agent).await?.0)
    }
}

fn no_report(at: JobRef, failure: Option<String>) -> Error {
    let unfinished =
        || format!("The {} has not ended yet. Add `?wait=SECONDS` to wait for it.", at.kind.as_str());
    Error::conflict("no_report", failure.unwrap_or_else(unfinished))
}
