//! Bringing a run to rest: its status, its last entries and its webhook commit together.

use std::sync::Arc;

use chrono::{SubsecRound, Utc};
use uuid::Uuid;

use super::{Error, Result, Service};
use crate::domain::{
    Entry, Key, Outcome, ProjectId, Record, Run, RunError, RunSpec, RunSummary, Status, WebhookEvent,
    steps_of,
};
use crate::engine::{Rest, cut_off_calls};
use crate::store::{Advance, Advanced, Change, Claimed, Resting};
use crate::telemetry;

/// A run that this process may write to.
pub struct Owned {
    pub id: Uuid,
    pub epoch: i32,
    pub signals: i32,
    pub spec: Arc<RunSpec>,
}

impl Owned {
    /// The write that adds `entries`, with a webhook event for each notice among them.
    pub fn advance(&self, position: usize, entries: &[Entry]) -> Advance {
        let mut advance = Advance::new(self.id, self.epoch, position, entries);
        for entry in entries {
            if let (Record::Notice(event), Some(url)) = (&entry.record, &self.spec.webhook) {
                let run = RunSummary::new(self.id, &self.spec, Status::Running, Outcome::default());
                advance.webhooks.push(WebhookEvent::new(
                    url,
                    event,
                    &Run { summary: run, steps: Vec::new() },
                ));
            }
        }
        advance
    }
}

impl Service {
    /// Commits where a run stopped. Returns the run if it is now at rest; the caller publishes that.
    pub async fn bring_to_rest(&self, owned: &Owned, rest: Rest) -> Result<Option<Arc<Run>>> {
        let Rest { status, outcome, steps, position, unwritten } = rest;
        let mut advance = owned.advance(position, &unwritten);
        let finished_at = status.has_ended().then(|| Utc::now().trunc_subsecs(3));
        advance.resting = Some(Resting::new(status, &outcome, finished_at, owned.signals));
        let summary = RunSummary { finished_at, ..RunSummary::new(owned.id, &owned.spec, status, outcome) };
        let run = Arc::new(Run { summary, steps });
        if let Some(url) = owned.spec.webhook.as_ref().filter(|_| status.is_at_rest()) {
            advance.webhooks.push(WebhookEvent::new(url, &format!("run.{}", status.as_str()), &run));
        }
        let is_committed = self.store.advance_run(advance).await? == Advanced::Committed;
        let rested = (is_committed && status.is_at_rest()).then_some(run);
        if let Some(run) = &rested {
            telemetry::log_rest(run, &owned.spec);
            telemetry::metrics::count_rest(run);
        }
        Ok(rested)
    }

    /// Ends a run without executing it: failed with `error`, or else cancelled. It keeps its steps
    /// and usage. `None` if the run changed hands meanwhile.
    pub async fn end(&self, claimed: Claimed, error: Option<RunError>) -> Result<Option<Arc<Run>>> {
        let is_readable = claimed.stored.is_ok();
        let (spec, journal, _) = claimed.stored.unwrap_or_default();
        let status = if error.is_some() { Status::Failed } else { Status::Cancelled };
        let mut outcome = Outcome { stop_reason: Some("cancelled".into()), ..Outcome::so_far(&journal) };
        if let Some(error) = error {
            outcome.fail(error);
        }
        let entry = |key, record| Entry { key, ms: outcome.duration_ms, record };
        let cut_off = cut_off_calls(&journal).into_iter();
        let unwritten: Vec<Entry> = cut_off
            .map(|(position, result)| entry(journal[position].key.child(0), Record::Step(result.to_step())))
            .chain(is_readable.then(|| entry(Key::default(), Record::Status(status))))
            .collect();
        let (position, steps) = (journal.len(), steps_of(journal.into_iter().chain(unwritten.clone())));
        let rest = Rest { status, outcome, position, steps, unwritten };

        let owned = Owned { id: claimed.id, epoch: claimed.epoch, signals: claimed.signals, spec };
        let ended = self.bring_to_rest(&owned, rest).await?;
        if let Some(run) = &ended {
            self.store.changes.revoke(owned.id, owned.epoch);
            self.store.changes.publish(owned.id, Change::Rested(run.clone()));
        }
        Ok(ended)
    }

    /// Stops a run wherever it is. Cancelling twice is harmless.
    pub async fn cancel(&self, project: ProjectId, id: Uuid) -> Result<Arc<Run>> {
        while let Some(claimed) = self.store.take_over_run(project, id).await? {
            if let Some(run) = self.end(claimed, None).await? {
                return Ok(run);
            }
        }
        let run = self.run(project, id).await?;
        if run.status == Status::Cancelled {
            return Ok(run);
        }
        Err(Error::conflict("run_ended", format!("The run has {} already.", run.status.as_str())))
    }
}
