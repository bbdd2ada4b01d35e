//! Fills free slots from the queue, single runs before those of jobs.

use std::sync::Arc;

use super::heartbeat::{Pulses, backstop};
use super::report;
use crate::service::Service;
use crate::store::Signal;

const MOST_AT_ONCE: usize = 256;

pub async fn claim_queued_runs(service: Arc<Service>, pulses: Pulses) {
    loop {
        while claim(&service, false).await || claim(&service, true).await {}
        tokio::select! {
            () = service.store.changes.signalled(Signal::RunsQueued) => {}
            () = service.slots.freed() => {}
            () = tokio::time::sleep(backstop(&pulses)) => {}
        }
    }
}

/// Claims one batch, and says whether there may be more to claim right away.
async fn claim(service: &Service, of_jobs: bool) -> bool {
    let room = service.slots.reserve(of_jobs, MOST_AT_ONCE);
    if room == 0 {
        return false;
    }
    let claimed = service.store.claim_runs(of_jobs, service.config.own_work_only, room).await;
    service.slots.fill(of_jobs, report("claim", claimed).unwrap_or_default())
}
