//! When a call that got no answer is sent again, and what its outcome is said to be.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::domain::{Tool, ToolResponse};
use crate::outbound::SendError;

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
}

pub async fn until_answered<F>(tool: &Tool, send: impl Fn() -> F) -> ToolResponse
where
    F: Future<Output = Result<ToolResponse, Miss>>,
{
    match with_resends(tool.is_safe_to_resend(), send).await {
        Ok(response) => response,
        Err(Miss::Uncertain(cause)) => ToolResponse::Unknown(cause),
        Err(miss) => ToolResponse::NotTaken(miss.cause().to_owned()),
    }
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
