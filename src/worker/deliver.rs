//! Delivers the webhook outbox, at least once. Each origin and endpoint has only so many attempts
//! in flight, so one that hangs leaves room for the others.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{SubsecRound, Utc};
use http::{HeaderMap, StatusCode};
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use super::heartbeat::{Pulses, backstop};
use super::report;
use crate::domain::DeliveryAttempt;
use crate::outbound::{Reply, SignedPost};
use crate::service::Service;
use crate::store::{DeliveryClaim, DeliveryOutcome, DueDelivery, Signal};

/// Seconds between attempts: a day in all.
const PAUSES: [u64; 12] = [1, 4, 15, 60, 300, 900, 1800, 3600, 7200, 14_400, 28_800, 28_800];
const TIMEOUT: Duration = Duration::from_secs(15);
const LEASE: Duration = TIMEOUT.saturating_add(Duration::from_secs(5));
const TIME_TO_FINISH: Duration = Duration::from_secs(2);
/// Events and outcomes that come during this pause share a statement.
const GATHERING: Duration = Duration::from_millis(5);

const PER_ENDPOINT: usize = 16;
const PER_ORIGIN: usize = 64;
const MOST_IN_FLIGHT: usize = 2048;
const MOST_REPLY_BYTES: usize = 500;

pub async fn deliver_webhooks(service: Arc<Service>, pulses: Pulses) {
    let mut courier = Courier::default();
    while !service.stopping.is_cancelled() {
        courier.record(&service).await;
        if !courier.claim(&service).await {
            tokio::select! {
                Some(ended) = courier.attempts.join_next_with_id() => courier.collect(ended),
                () = service.store.changes.signalled(Signal::WebhooksDue) => {}
                () = service.stopping.cancelled() => {}
                () = sleep(backstop(&pulses)) => {}
            }
        }
        sleep(GATHERING).await;
    }
    let finish = async {
        while let Some(ended) = courier.attempts.join_next_with_id().await {
            courier.collect(ended);
        }
    };
    let _ = timeout(TIME_TO_FINISH, finish).await;
    courier.record(&service).await;
}

#[derive(Default)]
struct Courier {
    attempts: JoinSet<DeliveryOutcome>,
    in_flight: HashMap<task::Id, Arc<DueDelivery>>,
    /// Kept through a database outage, so that what has arrived is not sent again.
    unrecorded: Vec<DeliveryOutcome>,
}

impl Courier {
    /// Starts the attempts that are due and have room, and says whether there were any.
    async fn claim(&mut self, service: &Arc<Service>) -> bool {
        let wanted = DeliveryClaim {
            busy_origins: self.busy(PER_ORIGIN, |due| &due.origin),
            busy_endpoints: self.busy(PER_ENDPOINT, |due| &due.endpoint),
            per_origin: PER_ENDPOINT,
            most: MOST_IN_FLIGHT - self.in_flight.len(),
            lease: LEASE,
        };
        let claimed = report("deliver", service.store.claim_deliveries(wanted).await).unwrap_or_default();
        let found_any = !claimed.is_empty();
        for due in claimed.into_iter().map(Arc::new) {
            let task = self.attempts.spawn(attempt(service.clone(), due.clone()));
            self.in_flight.insert(task.id(), due);
        }
        found_any
    }

    /// The places with at least `limit` attempts in flight.
    fn busy(&self, limit: usize, place: fn(&DueDelivery) -> &str) -> Vec<&str> {
        let mut counts = HashMap::<&str, usize>::new();
        self.in_flight.values().for_each(|due| *counts.entry(place(due)).or_default() += 1);
        counts.into_iter().filter(|(_, count)| *count >= limit).map(|(place, _)| place).collect()
    }

    fn collect(&mut self, ended: Result<(task::Id, DeliveryOutcome), JoinError>) {
        self.in_flight.remove(&ended.as_ref().map_or_else(JoinError::id, |(task, _)| *task));
        self.unrecorded.extend(ended.map(|(_, outcome)| outcome));
    }

    async fn record(&mut self, service: &Service) {
        while let Some(ended) = self.attempts.try_join_next_with_id() {
            self.collect(ended);
        }
        if !self.unrecorded.is_empty()
            && report("deliver", service.store.record_deliveries(&self.unrecorded).await).is_some()
        {
            self.unrecorded.clear();
        }
    }
}

async fn attempt(service: Arc<Service>, due: Arc<DueDelivery>) -> DeliveryOutcome {
    let (at, started) = (Utc::now().trunc_subsecs(3), Instant::now());
    let (status, error) = match send(&service, &due).await {
        Ok(Reply { status, .. }) if status.is_success() => (Some(status), None),
        Ok(Reply { status, text }) => (Some(status), Some(format!("HTTP {status} {text}").trim().to_owned())),
        Err(error) => (None, Some(error.to_string())),
    };
    let may_retry = error.is_some() && status != Some(StatusCode::GONE);
    let pause = PAUSES.get(due.failures as usize).filter(|_| may_retry);
    let retry_in = pause.map(|seconds| Duration::from_secs(*seconds).mul_f64(0.9 + fastrand::f64() / 5.0));
    if error.is_some() && retry_in.is_none() {
        tracing::warn!(delivery_id = %due.id, origin = due.origin, "gave up a webhook");
    }
    let result = if error.is_none() { "delivered" } else { "failed" };
    metrics::counter!("agent_loops_webhook_attempts_total", "result" => result).increment(1);
    let (http_status, latency_ms) = (status.map(u16::from), started.elapsed().as_millis() as u64);
    let attempt = DeliveryAttempt { at, http_status, error, latency_ms };
    DeliveryOutcome { id: due.id, claim: due.claim, attempt, retry_in }
}

async fn send(service: &Service, due: &DueDelivery) -> anyhow::Result<Reply> {
    let post = SignedPost {
        url: &due.url.parse()?,
        headers: HeaderMap::new(),
        id: &due.id.to_string(),
        body: &due.body,
        secret: &service.signing_secret(due.project).await?,
        timeout: TIMEOUT,
        max_reply_bytes: MOST_REPLY_BYTES,
    };
    Ok(service.world.outbound.post(post).await?)
}
