//! The integration tests: one binary, one module a topic.

mod openapi;
mod private_postgres;
mod runs;
pub mod support;
