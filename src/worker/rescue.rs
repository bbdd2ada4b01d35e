//! Queues again the runs that nobody executes.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::heartbeat::{self, Pulses};
use super::report;
use crate::service::Service;

const PAUSE: Duration = Duration::from_millis(250);

pub async fn rescue_orphans(service: Arc<Service>, pulses: Pulses) {
    let (store, interval) = (&service.store, heartbeat::interval(&service));
    let (mut next_sweep, mut suspects) = (Instant::now(), HashSet::new());
    loop {
        // After an outage of our own, the others get one heartbeat to show that they are alive.
        let pulse = *pulses.borrow();
        if pulse.is_some_and(|pulse| pulse.regained_at.is_none_or(|time| time.elapsed() > interval)) {
            let reaped = report("reap", store.reap_workers(interval).await).unwrap_or(0);
            let is_due = Instant::now() >= next_sweep;
            let mut strays = Vec::new();
            if is_due {
                strays = find_strays(&service, &mut suspects).await;
                next_sweep = Instant::now() + interval;
            }
            if (reaped > 0 || is_due)
                && let Some(runs @ 1..) = report("rescue", store.rescue_runs(&strays).await)
            {
                crate::telemetry::metrics::count_rescues(runs);
                tracing::warn!(runs, "rescued runs whose worker is gone");
            }
        }
        sleep(PAUSE).await;
    }
}

/// Runs that are ours in the database and that we do not execute, as when the reply to a claim was
/// lost. One that is only starting or ending looks the same, so a stray must be seen twice.
async fn find_strays(service: &Service, suspects: &mut HashSet<(Uuid, i32)>) -> Vec<(Uuid, i32)> {
    let mut unheld = report("rescue", service.store.own_running_runs().await).unwrap_or_default();
    unheld.retain(|(id, epoch)| service.slots.holder(*id).is_none_or(|(held, _)| held != *epoch));
    let seen_before = std::mem::replace(suspects, unheld.iter().copied().collect());
    unheld.retain(|run| seen_before.contains(run));
    unheld
}
