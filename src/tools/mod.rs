//! Calling tools that live elsewhere: in the caller's app over HTTP, or on an MCP server.

mod http;
mod mcp;
mod resend;
mod validate;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use uuid::Uuid;

use crate::domain::Object;
use crate::outbound::{Outbound, SigningSecret};
pub use validate::validate;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// The most of a tool's reply that is read.
const MAX_REPLY_BYTES: usize = 4 << 20;

/// Calls tools on behalf of one run.
pub struct ToolCaller {
    pub outbound: Arc<Outbound>,
    pub secret: SigningSecret,
    pub run_id: Uuid,
    pub metadata: Object,
}

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    /// Unique within the run, and the same after a crash.
    pub call_id: &'a str,
    pub arguments: &'a Value,
    pub approved: bool,
}

impl ToolCaller {
    /// An approved call has a key of its own, or an app that keeps its replies by key would
    /// answer it with the `approvalRequired` that it gave before.
    fn idempotency_key(&self, call: Invocation<'_>) -> String {
        let suffix = if call.approved { "-approved" } else { "" };
        format!("{}-{}{suffix}", self.run_id, call.call_id)
    }
}

fn timeout(seconds: Option<f64>) -> Duration {
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(DEFAULT_TIMEOUT)
}
