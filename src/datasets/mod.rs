//! Reads tasks from files as people save them. No I/O.

mod wire;

pub use wire::*;
