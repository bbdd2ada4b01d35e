//! The integration tests: one binary, one module a topic.

mod cli;
mod comparisons;
mod dashboard;
mod datasets;
mod events;
mod growth;
mod jobs;
mod keys;
mod limits;
mod loops;
mod openai_front;
mod openapi;
mod outage;
mod overload;
mod private_postgres;
mod providers;
mod recovery;
mod retention;
mod runs;
mod rust_loop;
mod spending_cap;
mod store_rules;
mod stored_data;
pub mod support;
mod telemetry;
mod tools;
mod webhooks;
