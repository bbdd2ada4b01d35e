//! Questions asked of a run's journal from outside its execution.

use std::collections::{BTreeMap, HashSet};

use crate::domain::{Entry, Key, Pending, Record, RunError, ToolIntent, ToolResult, ToolStatus};

/// What a retry makes void: the failures that the run did not get past, and the steps that
/// followed from them. A failure that the loop worked around stands, or replay would take
/// another path than the calls recorded after it.
pub fn keys_to_retry(journal: &[Entry], final_error: Option<&RunError>) -> Vec<Key> {
    let mut standing: Vec<&Entry> = Vec::new();
    for entry in journal {
        match &entry.record {
            Record::Retried { void, .. } => standing.retain(|earlier| !void.contains(&earlier.key)),
            _ => standing.push(entry),
        }
    }
    let is_progress = |entry: &&&Entry| match &entry.record {
        Record::Model(_) | Record::Value(_) => failure(entry).is_none(),
        record => matches!(record, Record::Tool(_) | Record::ToolIntent(_)),
    };
    let progress: Vec<&Key> = standing.iter().filter(is_progress).map(|entry| &entry.key).collect();
    let was_passed = |key: &Key| progress.iter().any(|later| later.follows(key));

    let failures = standing.iter().filter(|entry| failure(entry).is_some());
    let fatal = failures.clone().rfind(|entry| failure(entry) == final_error).map(|entry| &entry.key);
    let void: HashSet<&Key> =
        failures.map(|entry| &entry.key).filter(|key| !was_passed(key) || Some(*key) == fatal).collect();

    let is_void = |entry: &&&Entry| match entry.record {
        Record::Step(_) | Record::Notice(_) => void.iter().any(|failed| entry.key.follows(failed)),
        _ => void.contains(&entry.key),
    };
    standing.iter().filter(is_void).map(|entry| entry.key.clone()).collect()
}

fn failure(entry: &Entry) -> Option<&RunError> {
    match &entry.record {
        Record::Model(call) => call.error.as_ref(),
        Record::Value(value) => value.as_ref().err(),
        _ => None,
    }
}

/// What the caller has been asked and the run has not yet acted on, in call order.
pub fn open_questions(journal: &[Entry]) -> Vec<&Pending> {
    unsettled(journal).filter_map(|(_, intent)| intent.asked.as_ref()).collect()
}

/// For a run that has ended: the side effects that were under way, by their place in the journal.
pub fn cut_off_calls(journal: &[Entry]) -> BTreeMap<usize, ToolResult> {
    let unknown = |intent: &ToolIntent| ToolResult {
        name: intent.name.clone(),
        arguments: intent.arguments.clone(),
        status: ToolStatus::Unknown,
        content: "Outcome unknown: the run ended while the call was under way.".into(),
        truncated: false,
    };
    let sent = unsettled(journal).filter(|(_, intent)| intent.asked.is_none());
    sent.map(|(position, intent)| (position, unknown(intent))).collect()
}

/// The last intent of each call that has no result, and its place in the journal.
fn unsettled(journal: &[Entry]) -> impl Iterator<Item = (usize, &ToolIntent)> {
    let mut open = BTreeMap::new();
    for (position, entry) in journal.iter().enumerate() {
        match &entry.record {
            Record::ToolIntent(intent) => open.insert(&entry.key, (position, &**intent)),
            Record::Tool(_) => open.remove(&entry.key),
            _ => None,
        };
    }
    open.into_values()
}
