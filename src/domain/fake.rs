use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Role;

/// Scripted replies that stand in for every provider, used in order for each role.
///
/// A reply is a string, the role's structured reply, `{"toolCalls": [{"name", "arguments"}]}` or
/// `{"error": "provider_unavailable"}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Fake {
    pub agent: Vec<Value>,
    pub planner: Vec<Value>,
    pub reviewer: Vec<Value>,
    pub judge: Vec<Value>,
}

impl Fake {
    pub fn replies(&self, role: Role) -> &[Value] {
        match role {
            Role::Agent => &self.agent,
            Role::Planner => &self.planner,
            Role::Reviewer => &self.reviewer,
            Role::Judge => &self.judge,
        }
    }
}
