//! Takes on comparisons and batches, and gives each a coordinator.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::coordinate::{coordinate, give_up};
use super::heartbeat::{Pulses, backstop};
use super::{MOST_CRASHES, report};
use crate::service::Service;
use crate::store::{ClaimedJob, Signal};

/// Further jobs stay queued until a worker has room.
const MOST_JOBS: usize = 1000;

pub async fn take_on_jobs(service: Arc<Service>, pulses: Pulses) {
    let (mut coordinators, mut held) = (JoinSet::new(), HashMap::new());
    loop {
        while let Some(ended) = coordinators.try_join_next_with_id() {
            held.remove(&ended.map_or_else(|error| error.id(), |(task, ())| task));
        }
        let ids: Vec<_> = held.values().copied().collect();
        let claimed =
            service.store.claim_jobs(&ids, service.config.own_work_only, MOST_JOBS - ids.len()).await;
        for job in report("jobs", claimed).unwrap_or_default() {
            let span = tracing::info_span!("job", job_id = %job.at.id);
            held.insert(
                coordinators.spawn(see_through(service.clone(), job).instrument(span)).id(),
                job.at.id,
            );
        }
        tokio::select! {
            () = service.store.changes.signalled(Signal::JobsQueued) => {}
            () = tokio::time::sleep(backstop(&pulses)) => {}
        }
    }
}

/// After an outage the job is still this worker's, so the next claim takes it up again.
async fn see_through(service: Arc<Service>, job: ClaimedJob) {
    let cause = if job.crashes >= MOST_CRASHES {
        format!("its worker died {MOST_CRASHES} times in a row")
    } else {
        match AssertUnwindSafe(coordinate(&service, job)).catch_unwind().await {
            Ok(Ok(())) => return,
            Ok(Err(error)) if error.is_outage() => return,
            Ok(Err(error)) => error.to_string(),
            Err(_) => "its coordinator panicked".to_owned(),
        }
    };
    tracing::error!(cause, "a job failed");
    report("jobs", give_up(&service, job, format!("The job could not go on: {cause}")).await);
}
