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

/// One go at the task: the calls of a branch from a position on. The default is the whole run.
#[derive(Clone, Default)]
pub struct Attempt {
    pub branch: Key,
    pub position: u32,
}

impl Attempt {
    fn holds(&self, call: &Key) -> bool {
        call.0.strip_prefix(self.branch.0.as_slice()).and_then(<[u32]>::first) >= Some(&self.position)
    }
}

#[derive(Default)]
pub struct Ledger {
    begun: HashMap<Effect, Key>,
    settled: HashMap<Effect, ToolResult>,
    /// By tool, the calls that may have taken effect.
    made: HashMap<String, Vec<(Key, ToolResult)>>,
}

pub enum Claim {
    /// The call may go ahead.
    Granted,
    /// A person has turned the same call down, in these words.
    Rejected(String),
    /// These calls stand for this one.
    Repeats(Vec<ToolResult>),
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
                let may_have_acted = matches!(result.status, ToolStatus::Succeeded | ToolStatus::Unknown);
                let mut was_begun = false;
                // There are two when an approver has edited the arguments.
                for (effect, _) in self.begun.extract_if(|_, holder| *holder == entry.key) {
                    was_begun = true;
                    if may_have_acted || result.status == ToolStatus::Rejected {
                        self.settled.insert(effect, result.clone());
                    }
                }
                if was_begun && may_have_acted {
                    let calls = self.made.entry(result.name.clone()).or_default();
                    calls.push((entry.key.clone(), result.clone()));
                }
            }
            _ => {}
        }
    }

    /// Asks leave for the call at `key`. `None` while a call that it might repeat is under way.
    pub fn claim(&mut self, key: &Key, attempt: &Attempt, name: &str, arguments: &Value) -> Option<Claim> {
        // After another attempt's call, or one in doubt, this may be the same request in other words.
        let made = self.made.get(name).into_iter().flatten();
        let rivals: Vec<ToolResult> = made
            .filter(|(other, result)| !attempt.holds(other) || result.status == ToolStatus::Unknown)
            .map(|(_, result)| result.clone())
            .collect();
        if !rivals.is_empty() {
            return Some(Claim::Repeats(rivals));
        }
        let effect = Effect::new(name, arguments);
        if let Some(result) = self.settled.get(&effect) {
            return Some(match result.status {
                ToolStatus::Rejected => Claim::Rejected(result.content.clone()),
                _ => Claim::Repeats(vec![result.clone()]),
            });
        }
        if self.begun.iter().any(|(Effect(tool, _), other)| tool == name && !attempt.holds(other)) {
            return None;
        }
        (self.begun.entry(effect).or_insert_with(|| key.clone()) == key).then_some(Claim::Granted)
    }
}
