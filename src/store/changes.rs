//! Wakes those who wait for a run or for work: in memory here, and through the relay elsewhere.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, mpsc};
use uuid::Uuid;

use super::relay::{Outbox, Relayed};
use crate::domain::{Role, Run};

#[derive(Debug, Clone)]
pub enum Change {
    /// The journal has grown.
    Advanced,
    /// The status may have changed, or the run or job may be gone: read it again.
    Moved,
    /// The run came to rest in this process, in just this state.
    Rested(Arc<Run>),
    Text(Arc<TextDelta>),
    /// A reader has missed streamed text, and asks the run's worker to send it again.
    TextWanted,
}

/// Streamed text. It is never stored, and may be lost between replicas.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TextDelta {
    /// Tells apart the calls of one run, which may stream side by side.
    pub call: String,
    pub role: Role,
    /// How many bytes of the call's text come before this piece.
    pub offset: usize,
    pub text: String,
    /// The call has started over, so its text so far is void.
    pub restart: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    /// `Moved` and `Rested` only.
    Status,
    TextWanted,
    Everything,
}

/// Work that a duty should look for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Signal {
    RunsQueued,
    JobsQueued,
    WebhooksDue,
    /// Some run has been taken from its worker; see [`Changes::take_revoked`].
    RunsRevoked,
}

#[derive(Default)]
pub struct Changes {
    topics: Mutex<HashMap<Uuid, Topic>>,
    next_subscriber: AtomicU64,
    signals: [Notify; 4],
    revoked: Mutex<Vec<(Uuid, i32)>>,
    pub(super) outbox: Outbox,
}

#[derive(Default)]
struct Topic {
    subscribers: Vec<(u64, Interest, mpsc::UnboundedSender<Change>)>,
    is_polled: bool,
    last_polled: Option<Fingerprint>,
}

/// Differs whenever a run has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Fingerprint {
    pub is_at_rest: bool,
    pub epoch: i32,
    pub position: i32,
}

impl Changes {
    /// Subscribe first and read afterwards, so that no change falls between the two.
    pub fn subscribe(self: &Arc<Self>, id: Uuid, interest: Interest) -> Subscription {
        let (sender, changes) = mpsc::unbounded_channel();
        let number = self.next_subscriber.fetch_add(1, Ordering::Relaxed);
        self.topics.lock().entry(id).or_default().subscribers.push((number, interest, sender));
        Subscription { owner: self.clone(), id, number, changes }
    }

    /// Call it after the commit.
    pub fn publish(&self, id: Uuid, change: Change) {
        self.outbox.push(|| match &change {
            Change::Advanced => Relayed::Advanced(id),
            Change::Moved | Change::Rested(_) => Relayed::Moved(id),
            Change::Text(delta) => Relayed::Text(id, TextDelta::clone(delta)),
            Change::TextWanted => Relayed::TextWanted(id),
        });
        self.deliver(id, &change);
    }

    pub fn signal(&self, signal: Signal) {
        self.outbox.push(|| Relayed::Signal(signal));
        self.signals[signal as usize].notify_one();
    }

    /// Returns once `signal` has been given since the last return. One duty waits for each.
    pub async fn signalled(&self, signal: Signal) {
        self.signals[signal as usize].notified().await;
    }

    /// Tells whoever executes the run under an epoch below `epoch` to stop.
    pub fn revoke(&self, id: Uuid, epoch: i32) {
        self.outbox.push(|| Relayed::Revoked(id, epoch));
        self.receive(Relayed::Revoked(id, epoch));
    }

    pub fn take_revoked(&self) -> Vec<(Uuid, i32)> {
        std::mem::take(&mut self.revoked.lock())
    }

    pub(super) fn receive(&self, relayed: Relayed) {
        match relayed {
            Relayed::Advanced(id) => self.deliver(id, &Change::Advanced),
            Relayed::Moved(id) => self.deliver(id, &Change::Moved),
            Relayed::Text(id, delta) => self.deliver(id, &Change::Text(Arc::new(delta))),
            Relayed::TextWanted(id) => self.deliver(id, &Change::TextWanted),
            Relayed::Signal(signal) => self.signals[signal as usize].notify_one(),
            Relayed::Revoked(id, epoch) => {
                self.revoked.lock().push((id, epoch));
                self.signals[Signal::RunsRevoked as usize].notify_one();
            }
        }
    }

    fn deliver(&self, id: Uuid, change: &Change) {
        if let Some(topic) = self.topics.lock().get(&id) {
            topic.send(change);
        }
    }

    pub(super) fn polled_ids(&self) -> Vec<Uuid> {
        self.topics.lock().iter().filter(|(_, topic)| topic.is_polled).map(|(id, _)| *id).collect()
    }

    pub(super) fn compare(&self, id: Uuid, now: Fingerprint) {
        if let Some(topic) = self.topics.lock().get_mut(&id)
            && topic.last_polled.replace(now) != Some(now)
        {
            topic.send(if now.is_at_rest { &Change::Moved } else { &Change::Advanced });
        }
    }
}

impl Topic {
    fn send(&self, change: &Change) {
        let narrowest = match change {
            Change::Moved | Change::Rested(_) => Interest::Status,
            Change::TextWanted => Interest::TextWanted,
            Change::Advanced | Change::Text(_) => Interest::Everything,
        };
        for (_, interest, subscriber) in &self.subscribers {
            if [narrowest, Interest::Everything].contains(interest) {
                let _ = subscriber.send(change.clone());
            }
        }
    }
}

pub struct Subscription {
    owner: Arc<Changes>,
    id: Uuid,
    number: u64,
    changes: mpsc::UnboundedReceiver<Change>,
}

impl Subscription {
    /// Also poll the run, in case another replica executes it and a notification is lost.
    pub fn poll_as_backstop(&self) {
        if let Some(topic) = self.owner.topics.lock().get_mut(&self.id) {
            topic.is_polled = true;
        }
    }

    pub async fn next(&mut self) -> Change {
        self.changes.recv().await.unwrap_or(Change::Moved)
    }

    /// A change that has arrived already.
    pub fn try_next(&mut self) -> Option<Change> {
        self.changes.try_recv().ok()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut topics = self.owner.topics.lock();
        let Some(topic) = topics.get_mut(&self.id) else { return };
        topic.subscribers.retain(|(number, ..)| *number != self.number);
        if topic.subscribers.is_empty() {
            topics.remove(&self.id);
        }
    }
}
