//! Comparisons and batches: what to run, and what the results show. No I/O.

mod job;
mod report;
mod request;
mod shorthand;

pub use job::*;
pub use report::*;
pub use request::*;
