//! Callers' JSON Schemas, and replies that must fit them.

use serde_json::Value;

use super::{Invalid, Object};

/// Only a pattern with look-around backtracks. Schema generators write those, as for an e-mail address.
const MOST_BACKTRACKS: usize = 100_000;

/// A compiled JSON Schema.
#[derive(Debug)]
pub struct Schema {
    source: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    /// No `$ref` is fetched.
    pub fn compile(source: Value) -> Result<Self, String> {
        let validator = jsonschema::options()
            .with_pattern_options(jsonschema::PatternOptions::fancy_regex().backtrack_limit(MOST_BACKTRACKS))
            .build(&source)
            .map_err(|error| describe(&error))?;
        Ok(Self { source, validator })
    }

    /// Shows models `source`, which may ask for more than a reply must have.
    pub fn presented_as(self, source: Value) -> Self {
        Self { source, ..self }
    }

    pub fn source(&self) -> &Value {
        &self.source
    }

    /// The first few ways in which `value` does not fit.
    pub fn validate(&self, value: &Value) -> Result<(), String> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        let faults: Vec<String> = self.validator.iter_errors(value).take(5).map(|e| describe(&e)).collect();
        Err(faults.join("; "))
    }

    /// Refuses a caller's value, naming the first field at fault.
    pub fn check_field(&self, value: &Value) -> Result<(), Invalid> {
        self.validator.validate(value).map_err(|error| {
            let path = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
            Invalid::field(path, format!("{}.", fault(&error)))
        })
    }

    /// Reads a model's reply, which may be wrapped in a Markdown fence.
    pub fn parse(&self, reply: &str) -> Result<Value, String> {
        let mut value = parse_reply(reply).map_err(|error| format!("it is not JSON ({error})"))?;
        if super::json::is_too_deep(&value) {
            return Err("it nests too deeply".into());
        }
        if let Err(faults) = self.validate(&value) {
            // Strict modes make a model write null for an optional property that it leaves out.
            let mut without_nulls = value.clone();
            self.drop_refused_nulls(&value, &mut without_nulls);
            self.validate(&without_nulls).map_err(|_| faults)?;
            value = without_nulls;
        }
        Ok(value)
    }

    fn drop_refused_nulls(&self, value: &Value, target: &mut Value) {
        for error in self.validator.iter_errors(value) {
            let Some(refused) = target.pointer_mut(error.instance_path().as_str()) else { continue };
            if !refused.is_null() {
                // Under `anyOf` the error names the enclosing value, not the null itself.
                drop_nulls(refused);
            } else if let Some((parent, name)) = error.instance_path().as_str().rsplit_once('/')
                && let Some(Value::Object(object)) = target.pointer_mut(parent)
            {
                object.shift_remove(&name.replace("~1", "/").replace("~0", "~"));
            }
        }
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(object) => object.retain(|_, member| {
            drop_nulls(member);
            !member.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => fault(error),
        path => format!("at {path}: {}", fault(error)),
    }
}

/// The value comes first in a message, so a long one is cut before it can push the cause out.
fn fault(error: &jsonschema::ValidationError<'_>) -> String {
    let value = error.instance().to_string();
    let message = error.masked_with(super::json::shorten(&value, 100)).to_string();
    super::json::shorten(&message, 400).into_owned()
}

/// The JSON in a reply: all of it, or the inside of its Markdown fence.
pub fn parse_reply(reply: &str) -> serde_json::Result<Value> {
    serde_json::from_str(reply).or_else(|error| {
        let fenced = reply.split_once("```").and_then(|(_, rest)| rest.rsplit_once("```"));
        let (inside, _) = fenced.ok_or(error)?;
        let untagged = inside.strip_prefix("json").or_else(|| inside.strip_prefix("JSON"));
        serde_json::from_str(untagged.unwrap_or(inside))
    })
}

/// Turns PHP's `[]` back into `{}` wherever a schema has an object.
pub fn restore_empty_objects(schema: &mut Value) {
    if schema.as_array().is_some_and(Vec::is_empty) {
        *schema = Value::Object(Object::new());
    }
    let Value::Object(keywords) = schema else { return };
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas", value) => {
                match value {
                    Value::Object(members) => members.values_mut().for_each(restore_empty_objects),
                    empty => restore_empty_objects(empty),
                }
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(members)) => {
                members.iter_mut().for_each(restore_empty_objects);
            }
            (
                "items"
                | "additionalProperties"
                | "not"
                | "if"
                | "then"
                | "else"
                | "contains"
                | "propertyNames",
                value,
            ) => restore_empty_objects(value),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Schema;

    #[test]
    fn a_pattern_may_look_ahead_and_may_not_run_away() {
        let address = Schema::compile(json!({"pattern": r"^(?!\.)(?!.*\.\.)[\w.]+@\w+$"})).unwrap();
        assert_eq!(address.validate(&json!("a.b@c")), Ok(()));
        assert!(address.validate(&json!("a..b@c")).is_err());
        let endless = Schema::compile(json!({"pattern": "^(a|aa|(?=a)a)*b$"})).unwrap();
        assert!(endless.validate(&json!("a".repeat(200))).is_err());
    }

    #[test]
    fn a_fault_in_a_long_value_still_names_its_cause() {
        let schema = Schema::compile(json!({"maxItems": 10})).unwrap();
        let fault = schema.validate(&json!(vec!["openai/gpt-5-mini"; 50])).unwrap_err();
        assert!(fault.ends_with("has more than 10 items"), "{fault}");
    }
}
