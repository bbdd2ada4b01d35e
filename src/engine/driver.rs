//! Polls a loop, commits what it records, and decides when the run has come to rest.
//!
//! A wait, a shutdown and a cancellation are not errors that a loop could swallow: the loop is
//! simply dropped where it stands.

use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Poll, Wake, Waker, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::execution::Execution;
use super::{Answer, Assignment, Context, Disowned, DynLoop, Journal, World};
use crate::domain::{CheckResult, Entry, ErrorCode, Key, Outcome, Record, RunError, Status, Step};

/// How long a loop has, past its time limit, to settle for the answer that it has.
const TIME_TO_SETTLE: Duration = Duration::from_secs(2);

/// Where an execution stopped. The worker commits `unwritten` together with the new status.
pub struct Rest {
    /// `Queued` when the run is handed back at shutdown.
    pub status: Status,
    pub outcome: Outcome,
    pub steps: Vec<Step>,
    pub position: usize,
    pub unwritten: Vec<Entry>,
}

type Checked = (Answer, Vec<CheckResult>);

enum Stop {
    Ended(Result<Checked, RunError>),
    Blocked,
}

/// Runs `thinking` until it ends or can go no further.
pub async fn execute(
    thinking: &dyn DynLoop,
    assignment: Assignment,
    world: Arc<World>,
    journal: Arc<dyn Journal>,
) -> Result<Rest, Disowned> {
    let run = Arc::new(Execution::new(assignment, world, journal));
    let mut committer = Committer { run: &run, in_flight: None };
    let stop = {
        let mut body = pin!(AssertUnwindSafe(think(thinking, &run)).catch_unwind().map(|ended| {
            let panicked =
                || RunError::new(ErrorCode::Crashed, "The loop panicked; the service's log says why.");
            ended.unwrap_or_else(|_| Err(panicked()))
        }));
        let mut overdue = pin!(tokio::time::sleep_until(run.deadline + TIME_TO_SETTLE));
        std::future::poll_fn(|cx| {
            loop {
                if let Poll::Ready(Err(disowned)) = committer.poll(cx) {
                    return Poll::Ready(Err(disowned));
                }
                if let Some(stop) = advance(&run, body.as_mut(), cx) {
                    return Poll::Ready(Ok(stop));
                }
                if overdue.as_mut().poll(cx).is_ready() && run.state().busy == 0 {
                    return Poll::Ready(Ok(Stop::Ended(Err(run.state().budget.timed_out()))));
                }
                if !committer.start() {
                    return Poll::Pending;
                }
            }
        })
        .await?
    };
    std::future::poll_fn(|cx| committer.poll(cx)).await?;
    Ok(rest(&run, stop))
}

async fn think(thinking: &dyn DynLoop, run: &Arc<Execution>) -> Result<Checked, RunError> {
    let mut ctx = Context::new(run.clone());
    let mut answer = thinking.run(&mut ctx).await?;
    if answer.text.trim().is_empty() {
        return Err(RunError::new(ErrorCode::InvalidOutput, "The loop returned an empty answer."));
    }
    if let (Some(schema), None) = (&run.output_schema, &answer.data) {
        let unfit =
            |fault| RunError::new(ErrorCode::InvalidOutput, format!("The answer does not fit: {fault}"));
        answer.data = Some(schema.parse(&answer.text).map_err(unfit)?);
    }
    let checks = ctx.check(&answer.text).await?;
    Ok((answer, checks))
}

/// Polls the loop, and says whether it has stopped.
fn advance(
    run: &Execution,
    mut body: Pin<&mut impl Future<Output = Result<Checked, RunError>>>,
    cx: &mut std::task::Context<'_>,
) -> Option<Stop> {
    let stop_after = |polled| {
        let mut state = run.state();
        match (state.fatal.take(), polled) {
            (Some(fatal), _) => Some(Stop::Ended(Err(fatal))),
            (None, Poll::Ready(ended)) => Some(Stop::Ended(ended)),
            (None, Poll::Pending) => {
                (state.busy == 0 && (state.yielded || !state.pending.is_empty())).then_some(Stop::Blocked)
            }
        }
    };
    match stop_after(body.as_mut().poll(cx))? {
        ended @ Stop::Ended(_) => return Some(ended),
        Stop::Blocked => {}
    }
    // A branch may have been woken and not yet polled. Poll once more and watch for wake-ups.
    let woken = Arc::new(WakeFlag::default());
    let waker = Waker::from(woken.clone());
    let polled = tokio::task::unconstrained(body).poll_unpin(&mut std::task::Context::from_waker(&waker));
    let stop = stop_after(polled);
    let stop = stop.filter(|stop| matches!(stop, Stop::Ended(_)) || !woken.0.load(Ordering::Relaxed));
    if stop.is_none() {
        cx.waker().wake_by_ref();
    }
    stop
}

#[derive(Default)]
struct WakeFlag(AtomicBool);

impl Wake for WakeFlag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Writes a run's entries in order, one commit at a time.
struct Committer<'a> {
    run: &'a Execution,
    /// The write, and how many entries the journal holds once it is done.
    in_flight: Option<(BoxFuture<'a, Result<(), Disowned>>, usize)>,
}

impl Committer<'_> {
    /// Starts a write if there is something to write and none is under way.
    fn start(&mut self) -> bool {
        let mut state = self.run.state();
        if self.in_flight.is_some() || state.unwritten.is_empty() {
            return false;
        }
        let entries = std::mem::take(&mut state.unwritten);
        self.in_flight = Some((self.run.journal.append(state.committed, entries), state.recorded));
        true
    }

    fn poll(&mut self, cx: &mut std::task::Context<'_>) -> Poll<Result<(), Disowned>> {
        if let Some((write, count)) = &mut self.in_flight {
            ready!(write.poll_unpin(cx))?;
            self.run.mark_committed(*count);
            self.in_flight = None;
        }
        Poll::Ready(Ok(()))
    }
}

fn rest(run: &Execution, stop: Stop) -> Rest {
    let mut state = run.state();
    let mut outcome = std::mem::take(&mut state.outcome);
    outcome.duration_ms = run.running_ms();
    let status = match stop {
        Stop::Ended(Ok((answer, checks))) => {
            let failed_checks = checks.iter().any(|check| !check.passed).then(|| "checks_failed".to_owned());
            let shortfall = answer.shortfall.or(failed_checks);
            outcome = Outcome {
                output: Some(answer.text),
                data: answer.data,
                approved: shortfall.is_none(),
                stop_reason: shortfall.or_else(|| Some("success".to_owned())),
                checks,
                score: answer.score,
                iterations: answer.iterations,
                history: answer.history,
                ..outcome
            };
            Status::Succeeded
        }
        Stop::Ended(Err(error)) => {
            outcome.fail(error);
            Status::Failed
        }
        Stop::Blocked if state.yielded => Status::Queued,
        Stop::Blocked => {
            let wait = Duration::from_secs_f64(state.budget.limits.wait_seconds());
            let expires_at = Some(chrono::Utc::now() + wait);
            outcome.pending = std::mem::take(&mut state.pending).into_values().collect();
            outcome.pending.iter_mut().for_each(|pending| pending.expires_at = expires_at);
            Status::Waiting
        }
    };
    let mut unwritten = std::mem::take(&mut state.unwritten);
    if status.is_at_rest() {
        unwritten.push(Entry {
            key: Key::default(),
            ms: outcome.duration_ms,
            record: Record::Status(status),
        });
    }
    let steps = std::mem::take(&mut state.steps).into_values().collect();
    Rest { status, outcome, steps, position: state.committed, unwritten }
}
