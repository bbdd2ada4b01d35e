//! Comparisons and batches: what to run, and what the results show. No I/O.
//!
//! A request becomes a [`Plan`]. A [`Schedule`] hands out the plan's runs, scores them as they end,
//! and finishes with a [`Report`].

mod analysis;
mod estimate;
mod expected;
mod gate;
mod job;
mod ledger;
mod plan;
mod race;
pub mod render;
mod report;
mod request;
mod schedule;
mod scoring;
mod shorthand;
mod statistics;
mod validation;
mod verdict;

pub use estimate::estimate;
pub use gate::Baseline;
pub use job::*;
pub use plan::{Plan, PlannedJudge, Trial, Variant};
pub use report::*;
pub use request::*;
pub use schedule::{Schedule, Slot};
pub use validation::NamedVariant;

#[cfg(test)]
mod tests;
