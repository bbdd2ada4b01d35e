//! The built-in loops, each with its prompts beside it, and the host of scripted ones.

mod best_of_n;
mod cascade;
mod derive_rules;
mod judge;
mod plan_execute;
mod react;
mod reflect_retry;
pub mod script;
mod self_refine;
pub mod shared;

use std::sync::Arc;

use crate::domain::RunSpec;
use crate::engine::{DynLoop, Loops};
pub use derive_rules::DeriveRules;
pub use react::React;
pub use self_refine::reviewed_rules;

pub fn built_in() -> Loops {
    Loops::default()
        .with(React)
        .with(plan_execute::PlanExecute)
        .with(reflect_retry::ReflectRetry)
        .with(self_refine::SelfRefine)
        .with(best_of_n::BestOfN)
        .with(cascade::Cascade)
        .with(DeriveRules)
        .with(judge::Judge)
}

/// The loop that executes `spec`.
pub fn for_run(loops: &Loops, spec: &RunSpec) -> Option<Arc<dyn DynLoop>> {
    match spec.script {
        // The script came with the run, and its options were validated then.
        Some(_) => Some(Arc::new(script::ScriptedLoop::new(&Default::default()).ok()?)),
        None => loops.get(&spec.loop_name).cloned(),
    }
}
