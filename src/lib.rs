//! Runs AI agents through a choice of thinking loops, durably.

pub mod config;
pub mod domain;
pub mod providers;
pub mod store;
