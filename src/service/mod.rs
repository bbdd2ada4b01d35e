//! What callers can do, validated once for every front end.

mod access;
mod agents;
mod allowance;
mod calls;
mod datasets;
mod ending;
mod error;
mod events;
mod jobs;
mod loops;
mod plan;
mod prepare;
mod resume;
mod rules;
mod runs;
mod secrets;
mod sessions;
mod slots;
mod webhooks;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::domain::ProjectId;
use crate::engine::{Loops, World};
use crate::store::Store;
pub use access::create_key;
pub use calls::{Call, ModelCall, ToolCallLog};
pub use ending::Owned;
pub use error::{Error, Result};
pub use events::{Cursor, Event, EventData, Events, Text};
pub use jobs::Submitted;
pub use prepare::{validate_limits, validate_metadata, validate_name, validate_rehearsal, validate_task};
pub use resume::{ResumeRequest, RetryRequest};
pub use rules::DeriveRequest;
pub use runs::idempotency;
pub use sessions::SESSION_LIFETIME;
pub use slots::{Slot, Slots};

/// Whom a request acts for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caller {
    pub project: ProjectId,
    pub is_admin: bool,
}

impl Caller {
    /// The holder of `AGENT_LOOPS_API_KEY`, or any caller of a service without keys.
    pub const OWNER: Self = Self { project: ProjectId::DEFAULT, is_admin: true };

    pub fn require_admin(self) -> Result<ProjectId> {
        if self.is_admin { Ok(self.project) } else { Err(Error::Forbidden) }
    }
}

pub struct Service {
    pub config: Config,
    pub store: Store,
    pub world: Arc<World>,
    pub loops: Loops,
    pub slots: Arc<Slots>,
    /// Cancelled at shutdown: long polls return, and duties wind down.
    pub stopping: CancellationToken,
    access: access::Access,
    allowances: allowance::Allowances,
    secrets: secrets::Secrets,
}

impl Service {
    pub fn new(
        config: Config,
        store: Store,
        world: World,
        loops: Loops,
        is_on_loopback: bool,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            access: access::Access::new(&config, is_on_loopback),
            allowances: allowance::Allowances::default(),
            secrets: secrets::Secrets::new(&config)?,
            slots: Arc::new(Slots::new(&config)),
            stopping: CancellationToken::new(),
            world: Arc::new(world),
            config,
            store,
            loops,
        })
    }
}

/// Does work that is too long for the threads that serve requests and runs.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task next.
        Err(Err(_)) => std::future::pending().await,
    }
}
