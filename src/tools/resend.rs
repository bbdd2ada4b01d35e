//! When a call that got no answer is sent again, and what its outcome is said to be.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::domain::{Headers, REDACTED, Tool, ToolResponse, json};
use crate::outbound::SendError;

/// An error page can be long, and a model pays for every token of it.
const MAX_ERROR_BYTES: usize = 500;

/// A try that did not get the tool's answer.
#[derive(Debug, PartialEq)]
pub enum Miss {
    /// Turned away, as the next try would be.
    Refused(String),
    /// Certainly never delivered.
    NotSent(String),
    /// Delivered, and turned away for now.
    Busy(String),
    /// May have taken effect.
    Uncertain(String),
}

impl From<SendError> for Miss {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Refused(cause) => Self::Refused(cause),
            SendError::NotSent(_) => Self::NotSent(error.to_string()),
            SendError::Interrupted(cause) => Self::Uncertain(cause),
        }
    }
}

impl Miss {
    pub fn cause(&self) -> &str {
        let (Self::Refused(cause) | Self::NotSent(cause) | Self::Busy(cause) | Self::Uncertain(cause)) = self;
        cause
    }

    /// The cause as a model and the API may see it, for a request that was sent with `headers`.
    pub fn shown(&self, headers: &Headers) -> String {
        json::shorten(&without_secrets(self.cause(), headers), MAX_ERROR_BYTES).into_owned()
    }
}

pub async fn until_answered<F>(tool: &Tool, headers: &Headers, send: impl Fn() -> F) -> ToolResponse
where
    F: Future<Output = Result<ToolResponse, Miss>>,
{
    match with_resends(tool.is_safe_to_resend(), send).await {
        Ok(ToolResponse::Error(error)) => ToolResponse::Error(without_secrets(&error, headers)),
        Ok(response) => response,
        Err(miss @ Miss::Uncertain(_)) => ToolResponse::Unknown(miss.shown(headers)),
        Err(miss) => ToolResponse::NotTaken(miss.shown(headers)),
    }
}

/// An error or a debug page may quote the request's headers, or the token in one.
fn without_secrets(error: &str, headers: &Headers) -> String {
    let tokens = headers.values().filter_map(|value| value.split_whitespace().last());
    // Shorter ones occur in ordinary words.
    let secrets = headers.values().map(String::as_str).chain(tokens).filter(|secret| secret.len() >= 6);
    secrets.fold(error.to_owned(), |error, secret| error.replace(secret, REDACTED))
}

/// Tries up to three times, as far as that cannot repeat a side effect.
pub async fn with_resends<T, F>(is_safe_to_resend: bool, send: impl Fn() -> F) -> Result<T, Miss>
where
    F: Future<Output = Result<T, Miss>>,
{
    let mut pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(200))
        .with_factor(4.0)
        .with_max_times(2)
        .with_jitter()
        .build();
    let mut may_have_acted = false;
    loop {
        let miss = match send().await {
            Ok(answer) => return Ok(answer),
            Err(miss) => miss,
        };
        may_have_acted |= matches!(miss, Miss::Uncertain(_));
        let may_resend = match miss {
            Miss::Refused(_) => false,
            Miss::NotSent(_) => true,
            Miss::Busy(_) | Miss::Uncertain(_) => is_safe_to_resend,
        };
        match pauses.next().filter(|_| may_resend) {
            Some(pause) => tokio::time::sleep(pause).await,
            // A later try that never arrived does not undo an earlier one that may have.
            None if may_have_acted => return Err(Miss::Uncertain(miss.cause().to_owned())),
            None => return Err(miss),
        }
    }
}
