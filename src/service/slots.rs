//! The runs that this process executes, and its room for more.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot};
use uuid::Uuid;

use crate::config::{Config, ServeRole};
use crate::domain::ProjectId;
use crate::store::Claimed;

pub struct Slots {
    capacity: usize,
    state: Mutex<State>,
    freed: Notify,
    ready: mpsc::UnboundedSender<(Slot, Claimed)>,
    inbox: Mutex<Option<mpsc::UnboundedReceiver<(Slot, Claimed)>>>,
}

#[derive(Default)]
struct State {
    holders: HashMap<Uuid, Holder>,
    /// Slots in use, by single runs and by the runs of jobs.
    used: [usize; 2],
    /// Runs of each kind wait in the queue, so new ones must not pass them.
    backlog: [bool; 2],
    /// Slots set aside for the claim that is under way.
    reserved: usize,
    is_closed: bool,
}

struct Holder {
    project: ProjectId,
    epoch: i32,
    /// Dropping it revokes the slot.
    _revoker: oneshot::Sender<()>,
}

/// Room for one run. Dropping it frees the room.
pub struct Slot {
    slots: Arc<Slots>,
    of_job: bool,
    id: Uuid,
    epoch: i32,
    revoked: oneshot::Receiver<()>,
}

impl Slots {
    pub(super) fn new(config: &Config) -> Self {
        let (ready, inbox) = mpsc::unbounded_channel();
        Self {
            capacity: if config.role == ServeRole::Api { 0 } else { config.concurrency },
            state: Mutex::default(),
            freed: Notify::new(),
            ready,
            inbox: Mutex::new(Some(inbox)),
        }
    }

    /// Jobs leave a quarter of the slots, so that a single run need not wait for them.
    fn room(&self, state: &State, of_job: bool) -> usize {
        let for_jobs = self.capacity - self.capacity.div_ceil(4).min(self.capacity.saturating_sub(1));
        let free = if state.is_closed { 0 } else { self.capacity.saturating_sub(state.used.iter().sum()) };
        if of_job { free.min(for_jobs.saturating_sub(state.used[1])) } else { free }
    }

    /// A slot for a run that is about to be stored, unless it has to queue.
    pub(super) fn take_for_new_run(self: &Arc<Self>, of_job: bool, run: &Claimed) -> Option<Slot> {
        let mut state = self.state.lock();
        let has_backlog = state.backlog[0] || state.backlog[usize::from(of_job)];
        (!has_backlog && self.room(&state, of_job) > state.reserved)
            .then(|| self.assign(&mut state, of_job, run))
    }

    /// Sets aside up to `most` slots for a claim, and says how many. With none to spare, it is
    /// unknown whether runs are queued, so the next freed slot must look.
    pub fn reserve(&self, of_job: bool, most: usize) -> usize {
        let mut state = self.state.lock();
        let room = self.room(&state, of_job);
        // Until runs are known to be queued, an idle poll leaves half the room to new runs.
        let share = if state.backlog[usize::from(of_job)] { room } else { room.div_ceil(2) };
        state.reserved = share.min(most);
        state.backlog[usize::from(of_job)] |= room == 0;
        state.reserved
    }

    /// Executes what a claim brought, and frees the rest of its reservation. Says whether it
    /// filled all of it, so that more may be queued.
    pub fn fill(self: &Arc<Self>, of_job: bool, claimed: Vec<Claimed>) -> bool {
        let mut state = self.state.lock();
        let is_full = std::mem::take(&mut state.reserved) == claimed.len();
        state.backlog[usize::from(of_job)] = is_full;
        let runs: Vec<_> =
            claimed.into_iter().map(|run| (self.assign(&mut state, of_job, &run), run)).collect();
        drop(state);
        runs.into_iter().for_each(|(slot, run)| self.execute(slot, run));
        is_full
    }

    /// An earlier execution of the same run here is revoked.
    fn assign(self: &Arc<Self>, state: &mut State, of_job: bool, run: &Claimed) -> Slot {
        let (revoker, revoked) = oneshot::channel();
        state.used[usize::from(of_job)] += 1;
        state.holders.insert(run.id, Holder { project: run.project, epoch: run.epoch, _revoker: revoker });
        Slot { slots: self.clone(), of_job, id: run.id, epoch: run.epoch, revoked }
    }

    /// Returns when a slot has been freed while runs are queued, or the last one after closing.
    pub async fn freed(&self) {
        self.freed.notified().await;
    }

    /// Hands a claimed run to the worker.
    pub(super) fn execute(&self, slot: Slot, run: Claimed) {
        let _ = self.ready.send((slot, run));
    }

    /// The runs to execute. Only the first caller gets them.
    pub fn take_inbox(&self) -> Option<mpsc::UnboundedReceiver<(Slot, Claimed)>> {
        self.inbox.lock().take()
    }

    /// The epoch under which this process executes the run, and the run's project.
    pub fn holder(&self, id: Uuid) -> Option<(i32, ProjectId)> {
        self.state.lock().holders.get(&id).map(|holder| (holder.epoch, holder.project))
    }

    pub fn in_use(&self) -> usize {
        self.state.lock().used.iter().sum()
    }

    /// Stops the run's execution here, if its epoch is below `epoch`.
    pub fn revoke(&self, id: Uuid, epoch: i32) {
        let mut state = self.state.lock();
        if state.holders.get(&id).is_some_and(|holder| holder.epoch < epoch) {
            state.holders.remove(&id);
        }
    }

    pub fn revoke_all(&self) {
        self.state.lock().holders.clear();
    }

    /// Gives out no more slots.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
    }
}

impl Slot {
    pub async fn revoked(&mut self) {
        let _ = (&mut self.revoked).await;
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.slots.state.lock();
        state.used[usize::from(self.of_job)] -= 1;
        if state.holders.get(&self.id).is_some_and(|holder| holder.epoch == self.epoch) {
            state.holders.remove(&self.id);
        }
        if state.is_closed || state.backlog.contains(&true) {
            self.slots.freed.notify_one();
        }
    }
}
