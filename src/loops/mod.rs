//! The built-in loops, one to a file.

mod react;

use std::sync::Arc;

use crate::domain::RunSpec;
use crate::engine::{DynLoop, Loops};
pub use react::React;

pub fn built_in() -> Loops {
    Loops::default().with(React)
}

/// The loop that executes `spec`.
pub fn for_run(loops: &Loops, spec: &RunSpec) -> Option<Arc<dyn DynLoop>> {
    loops.get(&spec.loop_name).cloned()
}
