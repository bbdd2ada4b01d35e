//! A run as a stream of events.
//!
//! The journal is the stream, so any replica can serve it from any point. Text deltas are not
//! stored: they run ahead of the journal, and the recorded reply makes up for any that were lost.

mod cursor;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;
use uuid::Uuid;

use super::{Result, Service};
use crate::domain::{Entry, Pending, ProjectId, Record, Role, Run, Status, Step};
use crate::store::{Change, Interest, StoredRun, Subscription, TextDelta};
pub use cursor::{Cursor, Text};

/// The least time between two requests for missed text, and between two reads in an outage.
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug, Clone)]
pub struct Event {
    /// The [`Cursor`] that goes on after this event.
    pub id: String,
    pub data: EventData,
}

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum EventData {
    Step(Step),
    /// `pending` is empty unless the run is still in this wait.
    Status {
        status: Status,
        pending: Vec<Pending>,
    },
    Delta(Text),
    /// The last event.
    End(Arc<Run>),
}

impl EventData {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Step(_) => "step",
            Self::Status { .. } => "status",
            Self::Delta(_) => "delta",
            Self::End(_) => "end",
        }
    }
}

/// How much must be read to catch up.
#[derive(Clone, Copy, PartialEq)]
enum Behind {
    Journal,
    Run,
}

pub struct Events {
    service: Arc<Service>,
    project: ProjectId,
    run_id: Uuid,
    changes: Subscription,
    cursor: Cursor,
    ready: VecDeque<Event>,
    behind: Option<Behind>,
    has_ended: bool,
    streams_text: bool,
    /// How many of the journal's entries have been looked at, those before the cursor too.
    entries_read: usize,
    /// A delta can arrive after its call's record has been read.
    finished_calls: HashSet<String>,
    asked_for_text: Option<Instant>,
}

impl Service {
    /// The run's events after `cursor`; the default cursor is the start.
    pub async fn events(
        self: &Arc<Self>,
        project: ProjectId,
        run_id: Uuid,
        cursor: Cursor,
    ) -> Result<Events> {
        let changes = self.store.changes.subscribe(run_id, Interest::Everything);
        let run = self.stored_run(project, run_id).await?;
        if cursor.position > run.journal.len() {
            return Err(cursor::not_an_event().into());
        }
        changes.poll_as_backstop();
        let mut events = Events {
            service: self.clone(),
            project,
            run_id,
            changes,
            cursor,
            ready: VecDeque::new(),
            behind: None,
            has_ended: false,
            streams_text: run.spec.stream,
            entries_read: 0,
            finished_calls: HashSet::new(),
            asked_for_text: None,
        };
        events.take_run(run);
        Ok(events)
    }
}

impl Events {
    /// The reader has had the run's last event.
    pub fn is_exhausted(&self) -> bool {
        self.has_ended && self.ready.is_empty()
    }

    /// Passes over what has happened so far, apart from the latest event.
    pub fn skip_to_latest(&mut self) {
        self.ready.drain(..self.ready.len().saturating_sub(1));
    }

    /// `None` after the last event, or at shutdown. It goes on through a wait and through a
    /// database outage, and fails if the run is erased. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        while self.ready.is_empty() && !self.has_ended && !self.service.stopping.is_cancelled() {
            if let Some(behind) = self.behind {
                match self.catch_up(behind).await {
                    Err(error) if error.is_outage() => tokio::time::sleep(PAUSE).await,
                    other => other?,
                }
                continue;
            }
            match self.service.stopping.run_until_cancelled(self.changes.next()).await {
                Some(Change::Advanced) => self.behind = Some(Behind::Journal),
                Some(Change::Moved | Change::Rested(_)) => self.behind = Some(Behind::Run),
                Some(Change::Text(delta)) => self.take_delta(&delta),
                Some(Change::TextWanted) | None => {}
            }
        }
        Ok(self.ready.pop_front())
    }

    async fn catch_up(&mut self, behind: Behind) -> Result<()> {
        if behind == Behind::Journal {
            let entries = self.service.store.journal_from(self.run_id, self.entries_read).await?;
            // Whether a status is the run's last, only the run itself can say.
            if !entries.iter().any(|entry| matches!(entry.record, Record::Status(_))) {
                entries.iter().for_each(|entry| self.take_entry(entry));
                self.behind = None;
                return Ok(());
            }
        }
        let run = self.service.stored_run(self.project, self.run_id).await?;
        self.take_run(run);
        self.behind = None;
        Ok(())
    }

    fn take_run(&mut self, run: StoredRun) {
        let had_entries_to_come = self.cursor.position < run.journal.len();
        run.journal.iter().skip(self.entries_read).for_each(|entry| self.take_entry(entry));
        self.has_ended = run.status.has_ended();
        if run.status == Status::Running {
            self.mark_running();
        }
        // The journal of a run at rest closes with its status, to which the run has more to add.
        if let Some(last) = self.ready.back_mut().filter(|_| had_entries_to_come && run.status.is_at_rest()) {
            last.data = match run.status {
                Status::Waiting => EventData::Status { status: run.status, pending: run.outcome.pending },
                _ => EventData::End(Arc::new(run.into())),
            };
        }
    }

    fn take_entry(&mut self, entry: &Entry) {
        match &entry.record {
            Record::Model(_) => drop(self.finished_calls.insert(entry.key.to_string())),
            Record::Retried { void, .. } => void.iter().for_each(|key| {
                self.finished_calls.remove(&key.to_string());
            }),
            _ => {}
        }
        self.entries_read += 1;
        if self.entries_read <= self.cursor.position {
            return;
        }
        let new_status = match entry.record {
            Record::Status(status) => Some(status),
            Record::Retried { .. } => Some(Status::Queued),
            _ => None,
        };
        match new_status {
            Some(_) => self.cursor.is_running = false,
            None => self.mark_running(),
        }
        self.cursor.position = self.entries_read;
        let data = match &entry.record {
            Record::Step(step) => Some(EventData::Step(step.clone())),
            Record::Model(call) if self.streams_text && call.role == Role::Agent => {
                let usable = call.reply.as_ref().filter(|_| call.error.is_none());
                let reply = usable.map_or("", |reply| &reply.content);
                self.cursor.finish_text(&entry.key.to_string(), reply).map(EventData::Delta)
            }
            _ => new_status.map(|status| EventData::Status { status, pending: Vec::new() }),
        };
        data.into_iter().for_each(|data| self.emit(data));
    }

    fn take_delta(&mut self, delta: &TextDelta) {
        if self.finished_calls.contains(&delta.call) {
            return;
        }
        self.mark_running();
        match self.cursor.add_text(delta) {
            Ok(text) => text.into_iter().for_each(|text| self.emit(EventData::Delta(text))),
            Err(cursor::Gap) if self.asked_for_text.is_some_and(|time| time.elapsed() < PAUSE) => {}
            Err(cursor::Gap) => {
                self.asked_for_text = Some(Instant::now());
                self.service.store.changes.publish(self.run_id, Change::TextWanted);
            }
        }
    }

    fn mark_running(&mut self) {
        if !std::mem::replace(&mut self.cursor.is_running, true) {
            self.emit(EventData::Status { status: Status::Running, pending: Vec::new() });
        }
    }

    fn emit(&mut self, data: EventData) {
        self.ready.push_back(Event { id: self.cursor.to_string(), data });
    }
}
