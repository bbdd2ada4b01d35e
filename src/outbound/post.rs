//! One signed POST, and what is known of its fate.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP};
use url::Url;

use super::{Outbound, Refusal, SigningSecret};

pub struct SignedPost<'a> {
    pub url: &'a Url,
    pub headers: HeaderMap,
    /// Sent as `webhook-id` and `Idempotency-Key`.
    pub id: &'a str,
    /// JSON.
    pub body: &'a str,
    pub secret: &'a SigningSecret,
    /// For the whole exchange.
    pub timeout: Duration,
    /// The rest of a longer reply is not read.
    pub max_reply_bytes: usize,
}

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub text: String,
}

/// Why there is no reply. No message holds the URL's path or query, where secrets may stand.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The address policy stopped it, and would again.
    #[error("{0}")]
    Refused(String),
    /// No connection came about.
    #[error("could not connect: {0}")]
    NotSent(String),
    /// The request may have arrived.
    #[error("{0}")]
    Interrupted(String),
}

impl SendError {
    pub fn timed_out(timeout: Duration) -> Self {
        Self::Interrupted(format!("no reply within {timeout:?}"))
    }
}

impl From<&reqwest::Error> for SendError {
    fn from(error: &reqwest::Error) -> Self {
        let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
        match causes.last() {
            Some(cause) if cause.is::<Refusal>() => Self::Refused(cause.to_string()),
            Some(cause) if error.is_connect() => Self::NotSent(cause.to_string()),
            Some(cause) => Self::Interrupted(cause.to_string()),
            None => Self::Interrupted("the exchange broke off".into()),
        }
    }
}

impl Outbound {
    /// Sends `post` once.
    pub async fn post(&self, post: SignedPost<'_>) -> Result<Reply, SendError> {
        let timestamp = chrono::Utc::now().timestamp();
        let request = self
            .client_for(post.url)?
            .post(post.url.clone())
            .header(ACCEPT, "application/json")
            .headers(post.headers)
            .header(CONTENT_TYPE, "application/json")
            .header("idempotency-key", post.id)
            .header(HEADER_WEBHOOK_ID, post.id)
            .header(HEADER_WEBHOOK_TIMESTAMP, timestamp)
            .header(HEADER_WEBHOOK_SIGNATURE, post.secret.sign(post.id, timestamp, post.body))
            .body(post.body.to_owned());
        match tokio::time::timeout(post.timeout, exchange(request, post.max_reply_bytes)).await {
            Ok(reply) => reply.map_err(|error| SendError::from(&error)),
            Err(_) => Err(SendError::timed_out(post.timeout)),
        }
    }
}

async fn exchange(request: reqwest::RequestBuilder, max_bytes: usize) -> reqwest::Result<Reply> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while body.len() < max_bytes
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(max_bytes);
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&body);
    Ok(Reply { status: response.status(), text: text.into_owned() })
}
