//! Starting, reading and erasing runs.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{Error, Result, Service};
use crate::domain::{Invalid, Outcome, ProjectId, Run, RunRequest, RunSummary, Status, json};
use crate::store::{Change, Claimed, Idempotency, Interest, NewRun, StoredRun};

/// Pairs a caller's `Idempotency-Key` with the request that it stands for.
pub fn idempotency(key: &str, request: &impl Serialize) -> Result<Idempotency, Invalid> {
    if key.is_empty() || key.len() > 255 || key.contains(char::is_control) {
        return Err(Invalid::field("Idempotency-Key", "The key must have 1 to 255 printable characters."));
    }
    let mut request = serde_json::json!(request);
    request.sort_all_objects();
    Ok(Idempotency { key: key.to_owned(), request_hash: Sha256::digest(json::to_string(&request)).to_vec() })
}

impl Service {
    /// Validates and stores a run. A repeat under the same key returns the first one.
    pub async fn submit(
        &self,
        project: ProjectId,
        request: RunRequest,
        key: Option<&str>,
    ) -> Result<Arc<Run>> {
        let idempotency = key.map(|key| idempotency(key, &request)).transpose()?;
        match self.prepare(project, request).await {
            Ok(spec) => self.start(NewRun { idempotency, ..NewRun::new(project, spec) }).await,
            // A request that once worked is still a repeat, even if its agent has since been deleted.
            Err(refusal) => Box::pin(self.repeat_of(project, idempotency.as_ref())).await?.ok_or(refusal),
        }
    }

    /// Stores a prepared run, and executes it here at once if there is room. If its key or its
    /// slot in a job is taken, returns the run that has it.
    pub async fn start(&self, run: NewRun) -> Result<Arc<Run>> {
        if let (None, Err(refusal)) = (run.job, self.check_queue(run.project)) {
            return Box::pin(self.repeat_of(run.project, run.idempotency.as_ref())).await?.ok_or(refusal);
        }
        let claimed = Claimed::fresh(run.id, run.project, run.spec.clone());
        let execute = self.slots.take_for_new_run(run.job.is_some(), &claimed).map(|slot| {
            let slots = self.slots.clone();
            Box::new(move || slots.execute(slot, claimed)) as _
        });
        if execute.is_none() {
            self.allowances.count_queued(run.project);
        }
        if !self.store.insert_run(&run, execute).await? {
            return Box::pin(self.holder_of_place(&run)).await;
        }
        let summary = RunSummary::new(run.id, &run.spec, Status::Queued, Outcome::default());
        Ok(Arc::new(Run { summary, steps: Vec::new() }))
    }

    async fn holder_of_place(&self, run: &NewRun) -> Result<Arc<Run>> {
        let holder = match run.job {
            None => self.repeat_of(run.project, run.idempotency.as_ref()).await?,
            Some(place) => match self.store.run_in_slot(place).await? {
                Some(id) => Some(self.run(run.project, id).await?),
                None => None,
            },
        };
        holder.ok_or_else(|| {
            Error::conflict("run_erased", "The run under this key was just erased. Send it again.")
        })
    }

    async fn repeat_of(
        &self,
        project: ProjectId,
        idempotency: Option<&Idempotency>,
    ) -> Result<Option<Arc<Run>>> {
        let Some(Idempotency { key, request_hash }) = idempotency else { return Ok(None) };
        match self.store.run_under_key(project, key).await? {
            Some((id, hash)) if hash == *request_hash => self.run(project, id).await.map(Some),
            Some(_) => Err(Error::conflict(
                "idempotency_conflict",
                "This Idempotency-Key was used for a different request. Use a new key for a new run.",
            )),
            None => Ok(None),
        }
    }

    pub async fn run(&self, project: ProjectId, id: Uuid) -> Result<Arc<Run>> {
        Ok(Arc::new(self.stored_run(project, id).await?.into()))
    }

    pub async fn stored_run(&self, project: ProjectId, id: Uuid) -> Result<StoredRun> {
        Box::pin(self.store.run(project, id)).await?.ok_or_else(|| Error::not_found("run", id))
    }

    /// The run once it has ended or is waiting, or as it stands after `patience` or at shutdown.
    pub async fn wait(&self, project: ProjectId, id: Uuid, patience: Duration) -> Result<Arc<Run>> {
        if !patience.is_zero() {
            tokio::select! {
                biased;
                run = self.wait_until(project, id, Status::is_at_rest) => return run,
                () = tokio::time::sleep(patience) => {}
                () = self.stopping.cancelled() => {}
            }
        }
        self.run(project, id).await
    }

    /// The run once it is at rest in a status that `is_wanted`.
    pub async fn wait_until(
        &self,
        project: ProjectId,
        id: Uuid,
        is_wanted: fn(Status) -> bool,
    ) -> Result<Arc<Run>> {
        let mut changes = self.store.changes.subscribe(id, Interest::Status);
        loop {
            // Whoever executes the run here reports how that ends, so there is nothing to read yet.
            if self.slots.holder(id).is_none_or(|(_, owner)| owner != project) {
                let stored = self.stored_run(project, id).await?;
                if is_wanted(stored.status) {
                    return Ok(Arc::new(stored.into()));
                }
                changes.poll_as_backstop();
            }
            if let Change::Rested(run) = changes.next().await
                && is_wanted(run.status)
            {
                return Ok(run);
            }
        }
    }

    /// Stops the run if it is under way, and removes all its text.
    pub async fn erase(&self, project: ProjectId, id: Uuid) -> Result<()> {
        // A coordinator that found the run missing would start it again.
        if self.store.is_run_of_unfinished_job(project, id).await? {
            let detail =
                "This run's comparison or batch is under way. Cancel or delete that, or wait for it.";
            return Err(Error::conflict("run_of_job", detail));
        }
        match self.store.erase_runs(project, &[id]).await? {
            0 => Err(Error::not_found("run", id)),
            _ => Ok(()),
        }
    }
}
