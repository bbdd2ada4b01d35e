use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Cost;

/// Bounds on one run. Each has a default, so no run is unbounded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    /// Dollars. The default, 5, applies to priced calls; naming it needs priced models.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost: Option<Cost>,
    /// Input and output tokens together. Default 5,000,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// Default 500.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_model_calls: Option<u32>,
    /// Running time, without time spent queued or waiting. Default 3,600.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<f64>,
    /// How long the run waits for a tool result or an approval. Default seven days.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_seconds: Option<f64>,
}

impl Limits {
    pub fn max_cost(&self) -> Cost {
        self.max_cost.unwrap_or(Cost::from(5.0))
    }

    pub fn max_tokens(&self) -> u64 {
        self.max_tokens.unwrap_or(5_000_000)
    }

    pub fn max_model_calls(&self) -> u32 {
        self.max_model_calls.unwrap_or(500)
    }

    pub fn timeout_seconds(&self) -> f64 {
        self.timeout_seconds.unwrap_or(3600.0)
    }

    pub fn wait_seconds(&self) -> f64 {
        self.wait_seconds.unwrap_or(7.0 * 86_400.0)
    }

    /// These limits, with `other`'s where these name none.
    pub fn or(self, other: Self) -> Self {
        Self {
            max_cost: self.max_cost.or(other.max_cost),
            max_tokens: self.max_tokens.or(other.max_tokens),
            max_model_calls: self.max_model_calls.or(other.max_model_calls),
            timeout_seconds: self.timeout_seconds.or(other.timeout_seconds),
            wait_seconds: self.wait_seconds.or(other.wait_seconds),
        }
    }
}
