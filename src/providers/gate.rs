//! Finds out how many calls a model takes at once, from the 429s that it answers.
//!
//! There is no limit until the first 429. Each one lowers the limit to the number of other calls that
//! were in flight when it was sent. Each answer raises it: slowly at first, then doubling every round.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

/// What an answer adds to the limit just after a 429: one call in eleven then probes for room.
const LEAST_GAIN: f64 = 0.1;
/// The limit is forgotten when there has been no 429 for this long, beyond the wait that it asked for.
const MEMORY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Gate {
    state: Mutex<State>,
    /// Keeps waiters in order: only the one that holds it watches for room.
    line: tokio::sync::Mutex<()>,
    room: Notify,
}

#[derive(Default)]
struct State {
    in_flight: usize,
    waiting: usize,
    last_answer: Option<Instant>,
    limit: Option<Limit>,
}

struct Limit {
    calls: f64,
    gain: f64,
    answers_this_round: f64,
    /// How long the last refused call had to wait.
    penalty: Duration,
    expires: Instant,
    lone_refusals: u32,
}

/// The right to have one call in flight.
pub struct Slot<'a> {
    gate: &'a Gate,
    /// The other calls that were in flight when this one went.
    others: usize,
    since: Instant,
}

impl Gate {
    pub async fn enter(&self) -> Slot<'_> {
        match self.try_enter(0) {
            Some(slot) => slot,
            None => Box::pin(self.wait_in_line()).await,
        }
    }

    /// Whether calls of this process may be what has used up the machine's ports.
    pub fn is_busy(&self) -> bool {
        let state = self.state.lock();
        state.in_flight > 1000 || state.last_answer.is_some_and(|at| at.elapsed() < 2 * MEMORY)
    }

    async fn wait_in_line(&self) -> Slot<'_> {
        struct Waiting<'a>(&'a Gate);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.state.lock().waiting -= 1;
            }
        }

        self.state.lock().waiting += 1;
        let _waiting = Waiting(self);
        let _first = self.line.lock().await;
        loop {
            if let Some(slot) = self.try_enter(usize::MAX) {
                return slot;
            }
            self.room.notified().await;
        }
    }

    fn try_enter(&self, may_pass: usize) -> Option<Slot<'_>> {
        let now = Instant::now();
        let mut state = self.state.lock();
        state.limit.take_if(|limit| limit.expires <= now);
        let others = state.in_flight;
        let is_full = state.limit.as_ref().is_some_and(|limit| (others + 1) as f64 > limit.calls);
        if is_full || state.waiting > may_pass {
            return None;
        }
        state.in_flight += 1;
        Some(Slot { gate: self, others, since: now })
    }
}

impl Slot<'_> {
    pub fn answered(&self) {
        let now = Instant::now();
        let mut state = self.gate.state.lock();
        state.last_answer = Some(now);
        let waiting = state.waiting as f64;
        let Some(limit) = &mut state.limit else { return };
        limit.lone_refusals = 0;
        // A refused probe would end later than a short line does by itself.
        let line_seconds = waiting / limit.calls * (now - self.since).as_secs_f64();
        if waiting > 0.0 && line_seconds < limit.penalty.as_secs_f64() {
            return;
        }
        limit.calls += limit.gain;
        limit.answers_this_round += 1.0;
        if limit.answers_this_round >= limit.calls / 2.0 {
            limit.answers_this_round = 0.0;
            limit.gain = (limit.gain * 2.0).min(1.0);
        }
    }

    /// Notes a 429 that costs this call a wait of `penalty`. Returns how many calls in a row have now been
    /// refused with no other in flight, or 0 if this one had company.
    pub fn refused(&mut self, penalty: Duration) -> u32 {
        let mut state = self.gate.state.lock();
        let is_alone = state.in_flight == 1 && self.others == 0;
        let (calls, lone_before) =
            state.limit.as_ref().map_or((f64::MAX, 0), |limit| (limit.calls, limit.lone_refusals));
        let lone_refusals = lone_before + u32::from(is_alone);
        self.since = Instant::now() + penalty;
        state.limit = Some(Limit {
            calls: calls.min(self.others.max(1) as f64),
            gain: LEAST_GAIN,
            answers_this_round: 0.0,
            penalty,
            expires: self.since + MEMORY,
            lone_refusals,
        });
        if is_alone { lone_refusals } else { 0 }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.gate.state.lock();
        state.in_flight -= 1;
        if state.waiting > 0 {
            self.gate.room.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn fill(gate: &Gate, most: usize) -> Vec<Slot<'_>> {
        std::iter::from_fn(|| gate.enter().now_or_never()).take(most).collect()
    }

    #[test]
    fn a_burst_leaves_the_limit_at_what_the_provider_admitted() {
        let gate = Gate::default();
        let mut slots = fill(&gate, 2000);
        assert_eq!(slots.len(), 2000, "nothing is held back before a 429");
        for mut refused in slots.split_off(50) {
            assert_eq!(refused.refused(Duration::from_secs(1)), 0);
        }
        drop(slots);
        assert_eq!(fill(&gate, 2000).len(), 50);
    }

    #[test]
    fn the_limit_recovers_in_a_few_rounds() {
        let gate = Gate::default();
        assert_eq!(fill(&gate, 1)[0].refused(Duration::ZERO), 1);
        assert_eq!(fill(&gate, 9).len(), 1);
        for _ in 0..14 {
            fill(&gate, 1000).iter().for_each(Slot::answered);
        }
        assert_eq!(fill(&gate, 1000).len(), 1000);
    }

    #[test]
    fn a_waiter_that_gives_up_does_not_block_the_line() {
        let gate = Gate::default();
        let mut held = fill(&gate, 1);
        held[0].refused(Duration::ZERO);
        let (mut first, mut second) = (Box::pin(gate.enter()), Box::pin(gate.enter()));
        assert!(first.as_mut().now_or_never().is_none() && second.as_mut().now_or_never().is_none());
        drop(held);
        drop(first);
        assert!(second.now_or_never().is_some());
    }
}
