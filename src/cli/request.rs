//! The flags that `run` and `compare` share, and the request body that flags add up to.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::WrongCall;
use crate::domain::Object;

#[derive(Debug, clap::Args)]
pub struct SharedFlags {
    /// The name of a stored agent, or a .json file that holds an agent
    #[arg(long, value_name = "NAME|FILE")]
    agent: Option<String>,
    /// The instructions of an agent made for this command
    #[arg(long, value_name = "TEXT", conflicts_with = "agent")]
    instructions: Option<String>,
    /// provider/model [default: the agent's, else the service's]
    #[arg(long)]
    model: Option<String>,
    /// Rules for the self-refine loop: a text file, or the JSON that /rules/derive gives
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// An exact check, such as max_chars=280 or no_emoji; may be repeated
    #[arg(long = "check", value_name = "TYPE[=VALUE]", value_parser = parse_check)]
    checks: Vec<Value>,
    /// A JSON request body to start from, for what has no flag; flags win over it
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
}

impl SharedFlags {
    /// The `--request` file, overlaid with these flags and then with the command's own `fields`.
    pub fn body(&self, rules: Option<&RulesFile>, fields: Value) -> Result<Value, WrongCall> {
        let mut body =
            Value::Object(self.request.as_deref().map(read_object).transpose()?.unwrap_or_default());
        overlay(&mut body, json!({"agent": self.agent()?, "model": self.model, "checks": self.checks}));
        if let Some(RulesFile { checks, .. }) = rules {
            let given = body["checks"].as_array().into_iter().flatten();
            let checks: Vec<Value> = given.chain(checks).cloned().collect();
            overlay(&mut body, json!({"checks": checks}));
        }
        overlay(&mut body, fields);
        Ok(body)
    }

    pub fn rules(&self) -> Result<Option<RulesFile>, WrongCall> {
        self.rules.as_deref().map(RulesFile::read).transpose()
    }

    fn agent(&self) -> Result<Value, WrongCall> {
        Ok(match &self.agent {
            Some(file) if file.to_lowercase().ends_with(".json") => read_object(Path::new(file))?.into(),
            Some(name) => name.as_str().into(),
            None => json!({"instructions": self.instructions}),
        })
    }
}

#[derive(Deserialize)]
pub struct RulesFile {
    /// A text or a list.
    pub rules: Value,
    #[serde(default)]
    checks: Vec<Value>,
}

impl RulesFile {
    fn read(file: &Path) -> Result<Self, WrongCall> {
        let text = read_text(file)?;
        if !file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Ok(Self { rules: text.into(), checks: Vec::new() });
        }
        let read = serde_json::from_str(&text).and_then(|content: Value| match content {
            Value::Array(_) => Ok(Self { rules: content, checks: Vec::new() }),
            _ => Self::deserialize(content.get("data").unwrap_or(&content)),
        });
        read.map_err(|error| WrongCall(format!("{} holds no rules: {error}", file.display())))
    }
}

/// Copies what `flags` says onto `body`. A flag that was not given (null, `[]`) says nothing.
fn overlay(body: &mut Value, flags: Value) {
    match flags {
        Value::Object(fields) => {
            for (name, value) in fields.into_iter().filter(|(_, value)| says_something(value)) {
                if !body.is_object() {
                    *body = json!({});
                }
                match &mut body[&name] {
                    present @ Value::Object(_) => overlay(present, value),
                    absent => *absent = value,
                }
            }
        }
        value => *body = value,
    }
}

fn says_something(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(says_something),
        _ => true,
    }
}

/// The task as given, or standard input for `-`.
pub fn read_task(task: Option<&str>) -> Result<Option<String>, WrongCall> {
    match task {
        Some("-") => Ok(Some(read_text(Path::new("/dev/stdin"))?.trim_end().to_owned())),
        other => Ok(other.map(str::to_owned)),
    }
}

pub fn read_bytes(file: &Path) -> Result<Vec<u8>, WrongCall> {
    std::fs::read(file).map_err(|error| WrongCall(format!("cannot read {}: {error}", file.display())))
}

fn read_text(file: &Path) -> Result<String, WrongCall> {
    match encoding_rs::UTF_8.decode(&read_bytes(file)?) {
        (text, ..) if text.trim().is_empty() => Err(WrongCall(format!("{} is empty", file.display()))),
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => Err(WrongCall(format!("{} is not UTF-8 text; save it as UTF-8", file.display()))),
    }
}

fn read_object(file: &Path) -> Result<Object, WrongCall> {
    serde_json::from_str(&read_text(file)?)
        .map_err(|error| WrongCall(format!("{} is not a JSON object: {error}", file.display())))
}

/// `NAME=VALUE`, where a value that is not JSON is text.
pub fn parse_option(flag: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = flag.split_once('=').ok_or("it needs a value after `=`")?;
    Ok((name.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

/// Every check reads its value from text, so `contains=1.50` keeps its zero.
fn parse_check(flag: &str) -> Result<Value, Infallible> {
    Ok(flag
        .split_once('=')
        .map_or(json!({"type": flag}), |(kind, value)| json!({"type": kind, "value": value})))
}

/// JSON has no NaN or infinity: either would be sent as null, and so drop a limit or a gate.
pub fn parse_number(flag: &str) -> Result<f64, &'static str> {
    flag.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("it must be a number, such as 0.5")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_win_over_the_file_and_absent_flags_leave_it_alone() {
        let mut body =
            json!({"agent": "support", "loops": ["react"], "limits": {"maxTokens": 9, "maxCost": 1}});
        let flags = json!({"agent": {"instructions": null}, "loops": [], "limits": {"maxCost": 2, "maxTokens": null}});
        overlay(&mut body, flags);
        assert_eq!(
            body,
            json!({"agent": "support", "loops": ["react"], "limits": {"maxTokens": 9, "maxCost": 2}})
        );
    }

    #[test]
    fn a_text_check_keeps_its_value_as_typed() {
        let value = |flag| parse_check(flag).unwrap()["value"].clone();
        assert_eq!(value("contains=1.50"), "1.50");
        assert_eq!(value("matches=a=b"), "a=b");
        assert_eq!(value("no_emoji"), Value::Null);
    }
}
