//! Executes claimed runs, each as a task of its own.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tracing::Instrument;

use super::MOST_CRASHES;
use super::report;
use super::text::TextPublisher;
use crate::domain::{Cost, Delta, Entry, ErrorCode, Key, ProjectId, Role, Run, RunError};
use crate::engine::{self, Assignment, Disowned, Journal};
use crate::outbound::SigningSecret;
use crate::service::{Owned, Result, Service, Slot};
use crate::store::{Advanced, Change, Claimed, Signal};
use crate::telemetry::traces;

pub async fn dispatch(service: Arc<Service>) {
    let Some(mut inbox) = service.slots.take_inbox() else { return };
    let start = async {
        while let Some((slot, claimed)) = inbox.recv().await {
            let span = tracing::info_span!("run", run_id = %claimed.id);
            tokio::spawn(occupy(service.clone(), slot, claimed).instrument(span));
        }
    };
    let stop = async {
        loop {
            service.store.changes.signalled(Signal::RunsRevoked).await;
            service
                .store
                .changes
                .take_revoked()
                .into_iter()
                .for_each(|(id, epoch)| service.slots.revoke(id, epoch));
        }
    };
    tokio::join!(start, stop);
}

async fn occupy(service: Arc<Service>, mut slot: Slot, claimed: Claimed) {
    let id = claimed.id;
    let rested = tokio::select! {
        biased;
        () = slot.revoked() => None,
        rested = execute(&service, claimed) => report("execute", rested).flatten(),
    };
    // Waiters who saw the slot taken read nothing, so they must hear of its end after it is freed.
    drop(slot);
    service.store.changes.publish(id, rested.map_or(Change::Moved, Change::Rested));
}

async fn execute(service: &Arc<Service>, claimed: Claimed) -> Result<Option<Arc<Run>>> {
    let thinking = match &claimed.stored {
        _ if claimed.crashes >= MOST_CRASHES => {
            let message = format!("The run's worker died {MOST_CRASHES} times in a row, so it was given up.");
            Err(RunError::new(ErrorCode::Crashed, message))
        }
        Err(unreadable) => Err(RunError::new(ErrorCode::Internal, unreadable.to_string())),
        Ok((spec, ..)) => crate::loops::for_run(&service.loops, spec).ok_or_else(|| {
            RunError::new(ErrorCode::Internal, format!("This worker has no loop `{}`.", spec.loop_name))
        }),
    };
    let thinking = match thinking {
        Ok(thinking) => thinking,
        Err(error) => return Box::pin(service.end(claimed, Some(error))).await.map(|_| None),
    };

    let Claimed { id, project, epoch, signals, stored, .. } = claimed;
    let (spec, journal, answers) = stored?;
    let secret = signing_secret(service, project).await?;
    let writer = Arc::new(RunJournal {
        service: service.clone(),
        project,
        owned: Owned { id, epoch, signals, spec: spec.clone() },
        text: Mutex::default(),
    });
    let span = traces::run(id, &spec);
    let assignment = Assignment { id, spec, journal, answers, secret };
    let execution = engine::execute(&*thinking, assignment, service.world.clone(), writer.clone());
    let Ok(rest) = execution.instrument(span.clone()).await else { return Ok(None) };
    traces::end_run(span, rest.status, &rest.outcome);
    service.bring_to_rest(&writer.owned, rest).await
}

async fn signing_secret(service: &Service, project: ProjectId) -> Result<SigningSecret> {
    loop {
        match service.signing_secret(project).await {
            Err(error) if error.is_outage() => tokio::time::sleep(Duration::from_millis(200)).await,
            secret => return secret,
        }
    }
}

struct RunJournal {
    service: Arc<Service>,
    project: ProjectId,
    owned: Owned,
    text: Mutex<Option<Box<TextPublisher>>>,
}

impl Journal for RunJournal {
    fn append(&self, position: usize, entries: Vec<Entry>) -> BoxFuture<'_, Result<(), Disowned>> {
        let advance = self.owned.advance(position, &entries);
        Box::pin(async move {
            match report("journal", self.service.store.advance_run(advance).await) {
                Some(Advanced::Committed) => Ok(()),
                _ => Err(Disowned),
            }
        })
    }

    fn may_call(&self, model: &str) -> Result<(), RunError> {
        self.service.may_call(self.project, model)
    }

    fn count_spending(&self, cost: Cost) {
        self.service.count_spending(self.project, cost);
    }

    fn stream(&self, call: &Key, role: Role, delta: Delta<'_>) {
        let mut text = self.text.lock();
        let start = || Box::new(TextPublisher::new(&self.service.store.changes, self.owned.id));
        text.get_or_insert_with(start).publish(call, role, delta);
    }
}
