//! Runs AI agents through a choice of thinking loops, durably.

pub mod api;
pub mod app;
pub mod checks;
pub mod cli;
pub mod compare;
pub mod config;
pub mod dashboard;
pub mod datasets;
pub mod domain;
pub mod engine;
pub mod loops;
pub mod outbound;
pub mod providers;
pub mod service;
pub mod store;
pub mod telemetry;
pub mod tools;
pub mod worker;
