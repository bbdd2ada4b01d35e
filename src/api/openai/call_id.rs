//! A tool call's id names its run, so that a client's tool results lead back to it.

use uuid::Uuid;

pub fn encode(run: Uuid, pending: &str) -> String {
    format!("call_{}_{pending}", run.simple())
}

/// The run and its pending call; none for an id that another server made.
pub fn decode(id: &str) -> Option<(Uuid, &str)> {
    let (run, pending) = id.strip_prefix("call_")?.split_once('_')?;
    Some((Uuid::try_parse(run).ok()?, pending))
}
