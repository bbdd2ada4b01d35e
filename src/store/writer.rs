//! Group commit: one task gathers the writes of many runs into one statement.
//!
//! There is no timer. A lone write goes at once, and what arrives during a commit forms the next.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use uuid::Uuid;

use super::batch::{self, Insert, Verdicts};
use super::{Advance, Advanced, Change, Changes, Error, NewRun, Result, Signal, Store};
use crate::domain::Status;

const MOST_WRITES: usize = 512;
const MOST_BYTES: usize = 4 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);
const PAUSE_IN_OUTAGE: Duration = Duration::from_millis(50);

/// Called once the run is stored, even if its submitter has hung up meanwhile.
pub type OnStored = Box<dyn FnOnce() + Send + Sync>;

enum Write {
    Insert(Insert, Option<OnStored>, oneshot::Sender<Result<bool>>),
    Advance(Advance, oneshot::Sender<Result<Advanced>>),
}

pub(super) struct Writer(mpsc::UnboundedSender<Write>);

impl Store {
    /// Stores a run; false if its idempotency key or job slot is taken. With `execute` it is
    /// stored as claimed by this process, under epoch 1.
    pub async fn insert_run(&self, run: &NewRun, execute: Option<OnStored>) -> Result<bool> {
        let insert = Insert::new(run, execute.is_some());
        self.writer.send(|reply| Write::Insert(insert, execute, reply)).await
    }

    /// Outlasts an outage, so that a reply already paid for is written when the database returns.
    pub async fn advance_run(&self, advance: Advance) -> Result<Advanced> {
        self.writer.send(|reply| Write::Advance(advance, reply)).await
    }
}

impl Writer {
    pub fn start(options: PgConnectOptions, worker: Uuid, changes: Arc<Changes>) -> Self {
        let (sender, writes) = mpsc::unbounded_channel();
        tokio::spawn(Committer { options, worker, changes, connection: None }.run(writes));
        Self(sender)
    }

    fn send<T, W>(&self, write: W) -> impl Future<Output = Result<T>> + use<T, W>
    where
        W: FnOnce(oneshot::Sender<Result<T>>) -> Write,
    {
        let (reply, replied) = oneshot::channel();
        let _ = self.0.send(write(reply));
        async { replied.await.unwrap_or_else(|_| Err(Error::Unavailable("the service is stopping".into()))) }
    }
}

struct Committer {
    options: PgConnectOptions,
    worker: Uuid,
    changes: Arc<Changes>,
    connection: Option<PgConnection>,
}

impl Committer {
    async fn run(mut self, mut writes: mpsc::UnboundedReceiver<Write>) {
        let mut backlog = VecDeque::new();
        // After a refusal, this many writes go one at a time, so that a bad one fails alone.
        let mut suspects = 0usize;
        loop {
            if backlog.is_empty() {
                let Some(write) = writes.recv().await else { return };
                backlog.push_back(write);
            }
            backlog.extend(std::iter::from_fn(|| writes.try_recv().ok()));
            let size = if suspects > 0 { 1 } else { batch_size(&backlog) };

            let batch = &backlog.make_contiguous()[..size];
            let was_connected = self.connection.is_some();
            let mut committed = self.commit(batch).await;
            if was_connected && matches!(committed, Err(Error::Unavailable(_))) {
                committed = self.commit(batch).await;
            }
            match committed {
                Ok(verdicts) => backlog.drain(..size).for_each(|write| self.confirm(write, &verdicts)),
                Err(error @ Error::Unavailable(_)) => {
                    backlog = backlog.into_iter().filter_map(|write| write.outlast(&error)).collect();
                    tokio::time::sleep(PAUSE_IN_OUTAGE).await;
                    continue;
                }
                Err(_) if size > 1 => suspects = size + 1,
                Err(error) => backlog.drain(..1).for_each(|write| write.fail(error.clone())),
            }
            suspects = suspects.saturating_sub(1);
        }
    }

    async fn commit(&mut self, writes: &[Write]) -> Result<Verdicts> {
        let (mut inserts, mut advances) = (Vec::new(), Vec::new());
        for write in writes {
            match write {
                Write::Insert(insert, ..) => inserts.push(insert),
                Write::Advance(advance, _) => advances.push(advance),
            }
        }
        advances.sort_by_key(|advance| advance.id);

        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => timeout(CONNECT_TIMEOUT, PgConnection::connect_with(&self.options))
                .await?
                .map_err(|error| Error::Unavailable(error.to_string()))?,
        };
        let committing = batch::commit(&mut connection, self.worker, &inserts, &advances);
        let verdicts = timeout(COMMIT_TIMEOUT, committing).await??;
        self.connection = Some(connection);
        Ok(verdicts)
    }

    fn confirm(&self, write: Write, verdicts: &Verdicts) {
        match write {
            Write::Insert(insert, execute, reply) => {
                let is_stored = !verdicts.duplicates.contains(&insert.id);
                match execute.filter(|_| is_stored) {
                    Some(execute) => execute(),
                    None if !insert.claimed => self.changes.signal(Signal::RunsQueued),
                    None => {}
                }
                let _ = reply.send(Ok(is_stored));
            }
            Write::Advance(advance, reply) if verdicts.disowned.contains(&advance.id) => {
                let _ = reply.send(Ok(Advanced::Disowned));
            }
            Write::Advance(advance, reply) => {
                let is_requeued = verdicts.requeued.contains(&advance.id);
                match &advance.resting {
                    None => self.changes.publish(advance.id, Change::Advanced),
                    Some(rest) if is_requeued || rest.status == Status::Queued => {
                        self.changes.signal(Signal::RunsQueued);
                    }
                    Some(_) => {}
                }
                if !advance.webhooks.is_empty() {
                    self.changes.signal(Signal::WebhooksDue);
                }
                let _ = reply.send(Ok(if is_requeued { Advanced::Requeued } else { Advanced::Committed }));
            }
        }
    }
}

/// Two writes to one run, an old owner's and a new one's, never share a batch: verdicts go by id.
fn batch_size(backlog: &VecDeque<Write>) -> usize {
    let (mut bytes, mut runs) = (0, std::collections::HashSet::with_capacity(backlog.len().min(MOST_WRITES)));
    let fits = |write: &&Write| {
        let had_room = bytes < MOST_BYTES;
        let (id, size) = match write {
            Write::Insert(insert, ..) => (insert.id, insert.bytes()),
            Write::Advance(advance, _) => (advance.id, advance.bytes()),
        };
        bytes += size;
        had_room && runs.insert(id)
    };
    backlog.iter().take(MOST_WRITES).take_while(fits).count()
}

impl Write {
    /// A submitter is told of an outage at once; a run's progress waits for it to end.
    fn outlast(self, outage: &Error) -> Option<Self> {
        if matches!(self, Self::Advance(..)) {
            return Some(self);
        }
        self.fail(outage.clone());
        None
    }

    fn fail(self, error: Error) {
        match self {
            Self::Insert(_, _, reply) => drop(reply.send(Err(error))),
            Self::Advance(_, reply) => drop(reply.send(Err(error))),
        }
    }
}
