use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// One webhook event, and the attempts to deliver it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// Sent as `webhook-id` with every attempt.
    pub id: Uuid,
    /// Such as `run.succeeded`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The run, comparison or batch that it is about.
    pub subject_id: Uuid,
    pub url: String,
    pub status: DeliveryStatus,
    /// The latest 20, oldest first.
    pub attempts: Vec<DeliveryAttempt>,
    pub next_attempt_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    Delivered,
    /// Given up, until someone asks for a redelivery.
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryAttempt {
    pub at: DateTime<Utc>,
    /// Null when no reply came.
    pub http_status: Option<u16>,
    /// Why no reply came, or the start of one that was not 2xx. Null for a success.
    pub error: Option<String>,
    pub latency_ms: u64,
}
