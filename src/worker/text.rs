//! Publishes a run's text as its model calls write it.

use std::collections::HashMap;
use std::sync::Arc;

use uuid::Uuid;

use crate::domain::{Delta, Key, Role};
use crate::store::{Change, Changes, Interest, Subscription, TextDelta};

/// Keeps each call's text so far, for a reader who joins in the middle of it.
pub struct TextPublisher {
    changes: Arc<Changes>,
    run_id: Uuid,
    requests: Subscription,
    calls: HashMap<Key, Written>,
}

#[derive(Default)]
struct Written {
    text: String,
    is_wanted_again: bool,
}

impl TextPublisher {
    pub fn new(changes: &Arc<Changes>, run_id: Uuid) -> Self {
        let requests = changes.subscribe(run_id, Interest::TextWanted);
        Self { changes: changes.clone(), run_id, requests, calls: HashMap::new() }
    }

    pub fn publish(&mut self, call: &Key, role: Role, delta: Delta<'_>) {
        while self.requests.try_next().is_some() {
            self.calls.values_mut().for_each(|written| written.is_wanted_again = true);
        }
        let written = self.calls.entry(call.clone()).or_default();
        if delta == Delta::Restart {
            written.text.clear();
        }
        // A call's first text also voids what a worker that died had written of it.
        let restart = written.text.is_empty();
        let offset = if std::mem::take(&mut written.is_wanted_again) { 0 } else { written.text.len() };
        if let Delta::Text(text) = delta {
            written.text.push_str(text);
        }
        let text = written.text[offset..].to_owned();
        let delta = TextDelta { call: call.to_string(), role, offset, text, restart };
        self.changes.publish(self.run_id, Change::Text(Arc::new(delta)));
    }
}
