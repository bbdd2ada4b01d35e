//! Runs AI agents through a choice of thinking loops, durably.

pub mod checks;
pub mod compare;
pub mod config;
pub mod datasets;
pub mod domain;
pub mod engine;
pub mod loops;
pub mod outbound;
pub mod providers;
pub mod store;
pub mod tools;
