//! Runs a loop durably.
//!
//! A loop does everything through its [`Context`], which records each outcome before the next
//! effect starts. After a crash or a wait the loop runs again from the top, and recorded outcomes
//! come back from the journal. Nothing here knows of SQL or of our HTTP API.

mod budget;
mod context;
mod driver;
mod execution;
mod fake;
mod model_call;
mod prompt;
mod registry;
mod replay;
mod tools;
mod transcript;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::future::BoxFuture;

use crate::domain::{Cost, Delta, Entry, Key, Role, RunError};
use crate::outbound::Outbound;
use crate::providers::Providers;
pub use context::{Context, GROUNDING};
pub use driver::{Rest, execute};
pub use execution::{Assignment, Busy};
pub use fake::validate as validate_fake;
pub use prompt::{Prompt, Reply};
pub use registry::{Answer, DynLoop, Loop, LoopInfo, Loops, NoOptions, OptionsSchema};
pub use replay::{cut_off_calls, keys_to_retry, open_questions};
pub use transcript::Transcript;

/// What runs reach outside this process with.
pub struct World {
    pub providers: Providers,
    pub outbound: Arc<Outbound>,
    /// Set at shutdown: calls in flight finish, and no new one starts.
    pub stopping: AtomicBool,
}

/// Where one run's entries are kept.
pub trait Journal: Send + Sync {
    /// Commits `entries`, the first of which has the place `position`.
    fn append(&self, position: usize, entries: Vec<Entry>) -> BoxFuture<'_, Result<(), Disowned>>;

    /// Passes on streamed text, which is not kept.
    fn stream(&self, call: &Key, role: Role, delta: Delta<'_>);

    /// Whether the run's project may still pay for a call to `model`.
    fn may_call(&self, model: &str) -> Result<(), RunError>;

    /// Counts a call that has just been made, ahead of its commit.
    fn count_spending(&self, cost: Cost);
}

/// The run was cancelled or given to another worker, so this one may write no more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the run no longer belongs to this worker")]
pub struct Disowned;
