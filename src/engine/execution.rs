//! The state that all branches of one run share while a worker executes it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, OnceCell};
use tokio::time::Instant;
use uuid::Uuid;

use super::budget::Budget;
use super::tools::{Ledger, Toolbox};
use super::{Journal, Transcript, World};
use crate::checks::Checks;
use crate::domain::schema::Schema;
use crate::domain::{
    CallerAnswer, CheckResult, Entry, ErrorCode, Key, Outcome, Pending, Record, Role, RunError, RunSpec, Step,
};
use crate::outbound::SigningSecret;
use crate::tools::ToolCaller;

/// Far above what the limit on model calls allows an honest loop.
const MOST_ENTRIES: usize = 100_000;

/// A run as a worker is handed it.
pub struct Assignment {
    pub id: Uuid,
    pub spec: Arc<RunSpec>,
    pub journal: Vec<Entry>,
    pub answers: Vec<CallerAnswer>,
    pub secret: SigningSecret,
}

pub(super) struct Execution {
    pub id: Uuid,
    pub spec: Arc<RunSpec>,
    pub world: Arc<World>,
    pub journal: Arc<dyn Journal>,
    pub answers: Vec<CallerAnswer>,
    pub checks: Checks,
    pub output_schema: Option<Arc<Schema>>,
    pub toolbox: OnceCell<Result<Toolbox, RunError>>,
    pub deadline: Instant,
    secret: SigningSecret,
    started: Instant,
    earlier_ms: f64,
    state: Mutex<State>,
    changed: Notify,
}

pub(super) struct State {
    /// The last record at each key, until the loop gets there again.
    pub replay: HashMap<Key, Record>,
    pub unwritten: Vec<Entry>,
    /// How many entries the run has, written or not.
    pub recorded: usize,
    pub committed: usize,
    pub outcome: Outcome,
    pub steps: IndexMap<Key, Step>,
    pub transcript: Transcript,
    pub budget: Budget,
    pub ledger: Ledger,
    pub fakes_used: HashMap<Role, usize>,
    pub checked: HashMap<String, Vec<CheckResult>>,
    /// Effects under way. While there are any, the run does not come to rest.
    pub busy: usize,
    pub pending: BTreeMap<Key, Pending>,
    /// A branch stopped short of an effect because the process is shutting down.
    pub yielded: bool,
    /// Ends the run, whatever the loop does about errors.
    pub fatal: Option<RunError>,
}

impl Execution {
    pub fn new(assignment: Assignment, world: Arc<World>, journal: Arc<dyn Journal>) -> Self {
        let Assignment { id, spec, journal: entries, answers, secret } = assignment;
        let mut state = State::new(&spec, entries.len());
        let mut retried_at_ms = 0.0;
        for entry in entries {
            if matches!(entry.record, Record::Retried { .. }) {
                retried_at_ms = entry.ms;
            }
            state.restore(&spec, entry);
        }

        // Both compiled at submission, so only a change in this program can fail them here.
        let mut unusable = |cause| state.fatal = Some(RunError::new(ErrorCode::Internal, cause));
        let checks = Checks::compile(&spec.checks).map_err(|invalid| unusable(invalid.detail));
        let schema = spec.agent.output_schema.clone().map(Schema::compile);
        let output_schema = schema.and_then(|compiled| compiled.map_err(&mut unusable).ok()).map(Arc::new);

        let (started, earlier_ms) = (Instant::now(), state.outcome.duration_ms);
        let seconds_left = state.budget.limits.timeout_seconds() - (earlier_ms - retried_at_ms) / 1000.0;
        Self {
            id,
            spec,
            world,
            journal,
            answers,
            checks: checks.unwrap_or_default(),
            output_schema,
            toolbox: OnceCell::new(),
            deadline: started + Duration::from_secs_f64(seconds_left.max(0.0)),
            secret,
            started,
            earlier_ms,
            state: Mutex::new(state),
            changed: Notify::new(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn running_ms(&self) -> f64 {
        round_ms(self.earlier_ms + milliseconds_since(self.started))
    }

    pub fn tool_caller(&self) -> ToolCaller {
        ToolCaller {
            outbound: self.world.outbound.clone(),
            secret: self.secret.clone(),
            run_id: self.id,
            metadata: self.spec.metadata.clone(),
        }
    }

    /// Adds an entry. It is written as soon as the loop blocks, together with the steps that the
    /// loop adds meanwhile, and always before the next effect starts.
    pub fn record(&self, state: &mut State, key: Key, record: Record) {
        if state.recorded >= MOST_ENTRIES {
            let message = format!("The run has recorded {MOST_ENTRIES} steps and calls, which is the most.");
            state.fatal = Some(RunError::new(ErrorCode::LimitReached, message));
            return;
        }
        let entry = Entry { key, ms: self.running_ms(), record };
        state.outcome.count(&entry);
        state.ledger.note(&entry);
        state.unwritten.push(entry);
        state.recorded += 1;
        self.changed.notify_waiters();
    }

    pub fn mark_committed(&self, count: usize) {
        self.state().committed = count;
        self.changed.notify_waiters();
    }

    /// Waits until `ready` finds what it needs.
    pub async fn until<T>(&self, mut ready: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = ready(&mut self.state()) {
                return found;
            }
            changed.await;
        }
    }

    /// Waits until everything recorded so far is committed.
    pub async fn committed(&self) {
        let recorded = self.state().recorded;
        self.until(|state| (state.committed >= recorded).then_some(())).await;
    }

    /// Opens an effect, once all that led to it is committed. At shutdown it never returns.
    pub async fn begin_effect(self: &Arc<Self>) -> Busy {
        let busy = self.busy();
        self.committed().await;
        if self.world.stopping.load(Ordering::Relaxed) {
            drop(busy);
            self.state().yielded = true;
            return std::future::pending().await;
        }
        busy
    }

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.state().busy += 1;
        Busy(self.clone())
    }

    /// Ends the run, since the journal holds another kind of call at `key`.
    pub async fn mismatch<T>(&self, key: &Key, expected: &str) -> T {
        let message = format!(
            "At {key} the loop made {expected}, but the journal holds another kind of call. \
             The loop has changed since the run began, or it depends on something outside its context."
        );
        self.state().fatal = Some(RunError::new(ErrorCode::ReplayMismatch, message));
        std::future::pending().await
    }
}

impl State {
    fn new(spec: &RunSpec, entries: usize) -> Self {
        Self {
            replay: HashMap::new(),
            unwritten: Vec::new(),
            recorded: entries,
            committed: entries,
            outcome: Outcome::default(),
            steps: IndexMap::new(),
            transcript: Transcript::default(),
            budget: Budget::new(spec.limits),
            ledger: Ledger::default(),
            fakes_used: HashMap::new(),
            checked: HashMap::new(),
            busy: 0,
            pending: BTreeMap::new(),
            yielded: false,
            fatal: None,
        }
    }

    /// Usage is counted here, from the journal, so replay never counts it again.
    fn restore(&mut self, spec: &RunSpec, entry: Entry) {
        self.outcome.count(&entry);
        self.ledger.note(&entry);
        if let Record::Model(call) = &entry.record {
            self.transcript.read(spec, call);
            *self.fakes_used.entry(call.role).or_default() += usize::from(call.sent.is_some());
        }
        match entry.record {
            Record::Status(_) => {}
            Record::Step(step) => drop(self.steps.insert(entry.key, step)),
            Record::Retried { void, limits } => {
                self.budget.limits = limits.or(self.budget.limits);
                self.replay.retain(|key, _| !void.contains(key));
                self.steps.retain(|key, _| !void.contains(key));
            }
            record => drop(self.replay.insert(entry.key, record)),
        }
    }
}

/// Keeps a run from coming to rest while work for it is under way.
pub struct Busy(Arc<Execution>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.state().busy -= 1;
    }
}

pub(super) fn milliseconds_since(start: Instant) -> f64 {
    round_ms(start.elapsed().as_secs_f64() * 1000.0)
}

fn round_ms(ms: f64) -> f64 {
    (ms * 100.0).round() / 100.0
}
