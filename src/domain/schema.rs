//! Callers' JSON Schemas, and replies that must fit them.

use serde_json::Value;

use super::{Invalid, Object};

/// A compiled JSON Schema.
#[derive(Debug)]
pub struct Schema {
    source: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    /// Patterns run in linear time, and no `$ref` is fetched.
    pub fn compile(source: Value) -> Result<Self, String> {
        let validator = jsonschema::options()
            .with_pattern_options(jsonschema::PatternOptions::regex())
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
            Invalid::field(path, format!("{}.", super::json::shorten(&error.to_string(), 300)))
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
    let fault = error.to_string();
    let fault = super::json::shorten(&fault, 300);
    match error.instance_path().as_str() {
        "" => fault.into_owned(),
        path => format!("at {path}: {fault}"),
    }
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
