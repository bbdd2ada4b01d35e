use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::json;

/// Why a run, or one of its calls, failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct RunError {
    pub code: ErrorCode,
    pub message: String,
}

impl RunError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    PlanningFailed,
    ProviderAuth,
    ProviderQuota,
    ProviderUnavailable,
    ProviderRejected,
    ContextLength,
    Refused,
    Truncated,
    InvalidOutput,
    LimitReached,
    /// The project has spent its monthly cap.
    SpendCapReached,
    TimedOut,
    /// Nobody answered a waiting run before it expired.
    WaitExpired,
    /// A role was called more often than `fake` has replies for it.
    FakeExhausted,
    /// An MCP server or a `url` check could not be used.
    ToolUnavailable,
    ScriptFailed,
    /// The loop made another kind of call than the journal holds at that point.
    ReplayMismatch,
    /// The run panicked, or kept taking its worker down.
    Crashed,
    Internal,
}

impl ErrorCode {
    /// The run has used up what it may spend; a loop should settle for what it has.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::LimitReached | Self::SpendCapReached | Self::TimedOut)
    }

    /// The model answered, but with nothing that can be used.
    pub fn is_unusable_reply(self) -> bool {
        matches!(self, Self::InvalidOutput | Self::Truncated | Self::Refused)
    }

    /// The provider gave no answer, so another model may still give one.
    pub fn is_provider_failure(self) -> bool {
        matches!(
            self,
            Self::ProviderAuth
                | Self::ProviderQuota
                | Self::ProviderUnavailable
                | Self::ProviderRejected
                | Self::ContextLength
        )
    }
}

impl std::fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json::wire_name(self))
    }
}

/// A request that cannot work, found before anything is stored or spent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{detail}")]
pub struct Invalid {
    /// Stable, snake_case.
    pub code: &'static str,
    /// The offending field, such as `agent.tools[0].name`; empty for the request as a whole.
    pub path: String,
    /// The cause and the remedy.
    pub detail: String,
}

impl Invalid {
    pub fn field(path: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { code: "invalid_field", path: path.into(), detail: detail.into() }
    }

    /// `name` is none of `known`; the detail offers the nearest one.
    pub fn unknown_name<'a>(
        code: &'static str,
        path: impl Into<String>,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let shown: String = name.chars().take(80).collect();
        let typed = shown.to_lowercase();
        let likeness = |candidate: &str| strsim::jaro_winkler(&typed, &candidate.to_lowercase());
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let mut detail = format!("There is no {what} `{shown}`.");
        if let Some(nearest) = nearest.filter(|nearest| likeness(nearest) > 0.7) {
            detail += &format!(" Did you mean `{nearest}`?");
        }
        if (1..=30).contains(&known.len()) {
            detail += &format!(" Choose from: {}.", known.join(", "));
        }
        Self { code, path: path.into(), detail }
    }

    pub fn with_code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// Places the path inside `parent`.
    pub fn under(mut self, parent: &str) -> Self {
        let joint = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        self.path = format!("{parent}{joint}{}", self.path);
        self
    }
}
