//! Which side effects a run has begun or done, across all its branches.

use std::collections::HashMap;

use serde_json::Value;

use crate::domain::{Entry, Key, Record, ToolResult, ToolStatus};

/// A tool's name and its arguments, without the differences that mean nothing.
#[derive(PartialEq, Eq, Hash)]
struct Effect(String, Value);

impl Effect {
    fn new(name: &str, arguments: &Value) -> Self {
        Self(name.to_owned(), canonical(arguments))
    }
}

/// `10.0` is `10`, and a null member is an absent one. Key order never counts.
fn canonical(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let given = members.iter().filter(|(_, member)| !member.is_null());
            given.map(|(name, member)| (name.clone(), canonical(member))).collect()
        }
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 9e15);
            whole.map_or_else(|| value.clone(), |whole| (whole as i64).into())
        }
        other => other.clone(),
    }
}

#[derive(Default)]
pub struct Ledger {
    begun: HashMap<Effect, Key>,
    settled: HashMap<Effect, ToolResult>,
    /// By tool. Any further call of one might be the same request in other words.
    in_doubt: HashMap<String, ToolResult>,
}

pub enum Claim {
    /// The call may go ahead.
    Granted,
    /// An earlier call's result stands for this one.
    Settled(ToolResult),
}

impl Ledger {
    /// Takes in an entry, whether replayed or new.
    pub fn note(&mut self, entry: &Entry) {
        match &entry.record {
            Record::ToolIntent(intent) => {
                let effect = Effect::new(&intent.name, &intent.arguments);
                self.begun.entry(effect).or_insert_with(|| entry.key.clone());
            }
            Record::Tool(call) => {
                let result = &call.result;
                // There are two when an approver has edited the arguments.
                for (effect, _) in self.begun.extract_if(|_, holder| *holder == entry.key) {
                    if may_have_taken_effect(result) || result.status == ToolStatus::Rejected {
                        self.settled.insert(effect, result.clone());
                    }
                }
                if result.status == ToolStatus::Unknown {
                    self.in_doubt.entry(result.name.clone()).or_insert_with(|| result.clone());
                }
            }
            _ => {}
        }
    }

    /// Asks leave for the call at `key`. `None` while an identical call is under way.
    pub fn claim(&mut self, key: &Key, name: &str, arguments: &Value) -> Option<Claim> {
        let effect = Effect::new(name, arguments);
        if let Some(result) = self.settled.get(&effect).or_else(|| self.in_doubt.get(name)) {
            return Some(Claim::Settled(result.clone()));
        }
        (self.begun.entry(effect).or_insert_with(|| key.clone()) == key).then_some(Claim::Granted)
    }
}

pub fn may_have_taken_effect(result: &ToolResult) -> bool {
    matches!(result.status, ToolStatus::Succeeded | ToolStatus::Unknown)
}
