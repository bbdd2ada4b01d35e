//! The product's vocabulary: runs, agents, messages, usage and errors. No I/O.

mod agent;
mod check;
mod error;
mod fake;
mod journal;
pub mod json;
mod judging;
mod limits;
mod message;
mod model;
mod run;
pub mod schema;
mod script;
pub mod shape;
mod spec;
mod task;
mod tool;
mod usage;
mod webhook;

pub use agent::*;
pub use check::*;
pub use error::*;
pub use fake::*;
pub use journal::*;
pub use judging::*;
pub use limits::*;
pub use message::*;
pub use model::*;
pub use run::*;
pub use script::*;
pub use spec::*;
pub use task::*;
pub use tool::*;
pub use usage::*;
pub use webhook::*;

/// A JSON object that keeps its key order.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// The tenant that a row belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ProjectId(pub i32);

impl ProjectId {
    pub const DEFAULT: Self = Self(1);
}

/// A page of large items ends once it holds this much.
pub const PAGE_BYTES: usize = 16 << 20;

/// One page of a list.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last one.
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// A list that is complete in one page.
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next_cursor: None }
    }

    /// Builds a page from a query that asked for one row more than `limit`.
    pub fn from_overfetch(mut items: Vec<T>, limit: usize, cursor: impl Fn(&T) -> String) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        let next_cursor = items.last().filter(|_| has_more).map(cursor);
        Self { items, next_cursor }
    }
}

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
