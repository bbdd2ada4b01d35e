//! Which side effects a run has begun or done, across all its branches.

use std::collections::HashMap;

use serde_json::Value;

use crate::domain::{Entry, Key, Record, ToolResult, ToolStatus};

/// A tool's name and its arguments. Objects are equal whatever the order of their keys.
type Effect = (String, Value);

#[derive(Default)]
pub struct Ledger {
    begun: HashMap<Effect, Key>,
    done: HashMap<Effect, ToolResult>,
}

pub enum Claim {
    /// The call may go ahead.
    Granted,
    AlreadyDone(ToolResult),
}

impl Ledger {
    /// Takes in an entry, whether replayed or new.
    pub fn note(&mut self, entry: &Entry) {
        match &entry.record {
            Record::ToolIntent(intent) => {
                let effect = (intent.name.clone(), intent.arguments.clone());
                self.begun.entry(effect).or_insert_with(|| entry.key.clone());
            }
            Record::Tool(call) => {
                // There are two when an approver has edited the arguments.
                let effects =
                    self.begun.extract_if(|_, holder| *holder == entry.key).map(|(effect, _)| effect);
                for effect in effects {
                    if may_have_taken_effect(&call.result) {
                        self.done.insert(effect, call.result.clone());
                    }
                }
            }
            _ => {}
        }
    }

    /// Asks leave for the call at `key`. `None` while an identical call is under way.
    pub fn claim(&mut self, key: &Key, name: &str, arguments: &Value) -> Option<Claim> {
        let effect = (name.to_owned(), arguments.clone());
        if let Some(result) = self.done.get(&effect) {
            return Some(Claim::AlreadyDone(result.clone()));
        }
        (self.begun.entry(effect).or_insert_with(|| key.clone()) == key).then_some(Claim::Granted)
    }
}

pub fn may_have_taken_effect(result: &ToolResult) -> bool {
    matches!(result.status, ToolStatus::Succeeded | ToolStatus::Unknown)
}
