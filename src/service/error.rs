use std::time::Duration;

use crate::domain::{Invalid, json};
use crate::store;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request was not carried out. Each message names the cause and, where there is one, the remedy.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{0}")]
    NotFound(String),
    #[error("{detail}")]
    Conflict { code: &'static str, detail: String },
    #[error("This needs an admin key.")]
    Forbidden,
    #[error("{detail}")]
    TooMany { code: &'static str, detail: String, retry_after: Duration },
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Error {
    pub fn not_found(what: &str, name: impl std::fmt::Display) -> Self {
        Self::NotFound(format!("There is no {what} `{}`.", json::shorten(&name.to_string(), 100)))
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::Conflict { code, detail: detail.into() }
    }

    /// Trying again later may work.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Store(store::Error::Unavailable(_)))
    }
}
