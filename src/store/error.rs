pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Trying again later may work.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    #[error("the database refused a statement: {0}")]
    Refused(String),
    #[error("a stored value cannot be read: {0}")]
    Unreadable(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};
        // Connection faults, a read-only standby, deadlocks, lack of resources, shutdown, I/O.
        const PASSING_CLASSES: [&str; 7] = ["08", "25", "40", "53", "55", "57", "58"];
        let is_passing = match &error {
            Database(refusal) => {
                refusal.code().is_some_and(|code| PASSING_CLASSES.iter().any(|class| code.starts_with(class)))
            }
            other => {
                matches!(other, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed)
            }
        };
        if is_passing { Self::Unavailable(error.to_string()) } else { Self::Refused(error.to_string()) }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        // Serde's own message can quote the text, which must stay out of logs.
        Self::Unreadable(format!("{:?} error at column {}", error.classify(), error.column()))
    }
}

impl From<tokio::time::error::Elapsed> for Error {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Unavailable("it did not answer in time".into())
    }
}
