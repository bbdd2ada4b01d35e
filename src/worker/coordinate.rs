//! Sees one comparison or batch through: starts its runs, awaits them, and commits the report.
//!
//! A coordinator holds no run slot and saves nothing but its progress, so it can be dropped anywhere.

use std::sync::Arc;
use std::time::Duration;

use chrono::{SubsecRound, Utc};
use futures_util::{StreamExt, stream};
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::MOST_CRASHES;
use crate::compare::{Job, Progress, Report, Schedule, Slot, Stopped};
use crate::domain::{Run, Status, ToolResult, WebhookEvent};
use crate::service::{Error, Result, Service, blocking};
use crate::store::{ClaimedJob, Interest, JobOrders, JobSlot, NewRun};

const CHECK_IN: Duration = Duration::from_millis(250);
const READS_AT_ONCE: usize = 4;

type Ended = (Run, Vec<ToolResult>);

struct Coordinator {
    children: Children,
    schedule: Schedule,
    in_flight: JoinSet<(Slot, Result<Ended>)>,
}

/// What it takes to follow one of the job's runs.
#[derive(Clone)]
struct Children {
    service: Arc<Service>,
    job: ClaimedJob,
    cancelled: CancellationToken,
    /// The judge must be shown what the tools returned.
    read_tools: bool,
}

pub async fn coordinate(service: &Arc<Service>, job: ClaimedJob) -> Result<()> {
    let mut changes = service.store.changes.subscribe(job.at.id, Interest::Status);
    let Some(plan) = service.store.job_plan(job.at.id).await? else { return Ok(()) };
    let (webhook, read_tools) = (plan.webhook.clone(), plan.judge_needs_tool_results());
    let mut coordinator = Coordinator {
        children: Children { service: service.clone(), job, cancelled: CancellationToken::new(), read_tools },
        schedule: Schedule::new(Arc::new(plan)),
        in_flight: JoinSet::new(),
    };
    if !coordinator.check_in(None).await? {
        return Ok(());
    }
    coordinator.adopt_earlier_runs().await?;

    let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + CHECK_IN, CHECK_IN);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    coordinator.start_runs();
    while !coordinator.in_flight.is_empty() {
        tokio::select! {
            biased;
            _ = futures_util::future::select(Box::pin(ticks.tick()), Box::pin(changes.next())) => {
                if !coordinator.check_in(Some(coordinator.schedule.progress())).await? {
                    return Ok(());
                }
            }
            Some(joined) = coordinator.in_flight.join_next() => {
                let (slot, ended) = joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                coordinator.take_in(slot, ended)?;
                coordinator.start_runs();
            }
        }
    }
    let (progress, report) = blocking(move || coordinator.schedule.finish()).await;
    finish(service, job, webhook, Ok((progress, report))).await
}

/// Fails the job, so that nobody waits for it in vain, and stops what it had started.
pub async fn give_up(service: &Service, job: ClaimedJob, cause: String) -> Result<()> {
    for (_, run) in service.store.runs_of_job(job.at.id).await? {
        // Most have ended already.
        let _ = service.cancel(job.at.project, run).await;
    }
    // If giving up has killed a worker too, the plan is what it cannot hold.
    let plan = if job.crashes > MOST_CRASHES { Ok(None) } else { service.store.job_plan(job.at.id).await };
    finish(service, job, plan.ok().flatten().and_then(|plan| plan.webhook), Err(cause)).await
}

async fn finish(
    service: &Service,
    claimed: ClaimedJob,
    webhook: Option<url::Url>,
    ending: Result<(Progress, Report), String>,
) -> Result<()> {
    let Some(job) = service.store.job(claimed.at).await? else { return Ok(()) };
    let job = Job { finished_at: Some(Utc::now().trunc_subsecs(3)), ..job };
    let (job, tasks) = match ending {
        Ok((progress, mut report)) => {
            let tasks = std::mem::take(&mut report.tasks);
            let status = if report.stopped == Some(Stopped::Cancelled) {
                Status::Cancelled
            } else {
                Status::Succeeded
            };
            (Job { status, progress, report: Some(report), ..job }, tasks)
        }
        Err(cause) => (Job { status: Status::Failed, error: Some(cause), ..job }, Vec::new()),
    };
    let event =
        webhook.map(|url| WebhookEvent::new(&url, &format!("{}.finished", claimed.at.kind.as_str()), &job));
    Ok(service.store.finish_job(claimed, &job, &tasks, event).await?)
}

impl Coordinator {
    /// False once the job is no longer ours.
    async fn check_in(&mut self, progress: Option<Progress>) -> Result<bool> {
        let Children { service, job, cancelled, .. } = &self.children;
        let orders = service.store.check_in_job(*job, progress.as_ref()).await?;
        if orders == JobOrders::Cancel {
            self.schedule.stop(Stopped::Cancelled);
            cancelled.cancel();
        }
        Ok(orders != JobOrders::Leave)
    }

    /// Picks up where an earlier coordinator was.
    async fn adopt_earlier_runs(&mut self) -> Result<()> {
        let Children { service, job, .. } = self.children.clone();
        let (store, project) = (&service.store, job.at.project);
        let earlier = if job.epoch > 1 { store.runs_of_job(job.at.id).await? } else { Vec::new() };
        let read = |(slot, id)| async move { (Slot(slot), store.run(project, id).await) };
        let mut earlier = stream::iter(earlier).map(read).buffered(READS_AT_ONCE);
        while let Some((slot, stored)) = earlier.next().await {
            let Some(stored) = stored? else { continue };
            self.schedule.adopt(slot, &stored.spec.limits);
            if stored.status.has_ended() {
                let tool_results = stored.tool_results().collect();
                self.schedule.record(slot, stored.into(), tool_results);
            } else {
                let children = self.children.clone();
                self.in_flight.spawn(async move { (slot, children.follow(slot, stored.id).await) });
            }
        }
        Ok(())
    }

    fn start_runs(&mut self) {
        while let Some((slot, spec)) = self.schedule.admit() {
            let children = self.children.clone();
            let place = JobSlot { job: children.job.at.id, slot: slot.0 };
            let run = NewRun { job: Some(place), ..NewRun::new(children.job.at.project, spec) };
            self.in_flight.spawn(async move {
                let ended = async { children.follow(slot, children.service.start(run).await?.id).await };
                (slot, ended.await)
            });
        }
    }

    fn take_in(&mut self, slot: Slot, ended: Result<Ended>) -> Result<()> {
        match ended {
            Ok((run, tool_results)) => self.schedule.record(slot, run, tool_results),
            Err(Error::NotFound(_)) => self.schedule.lose(slot),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl Children {
    async fn follow(&self, slot: Slot, id: Uuid) -> Result<Ended> {
        let (service, project) = (&self.service, self.job.at.project);
        let ended = || service.wait_until(project, id, Status::has_ended);
        let run = match self.cancelled.run_until_cancelled(ended()).await {
            Some(run) => run?,
            None => match service.cancel(project, id).await {
                Err(Error::Conflict { .. }) => ended().await?,
                cancelled => cancelled?,
            },
        };
        let tool_results = match self.read_tools && !slot.is_judge() {
            true => service.stored_run(project, id).await?.tool_results().collect(),
            false => Vec::new(),
        };
        Ok((Arc::unwrap_or_clone(run), tool_results))
    }
}
