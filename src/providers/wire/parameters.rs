//! Fits a tool's schema to what a vendor accepts. Arguments are validated against the original.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::domain::{Object, Tool};
use crate::providers::family::Family;

/// OpenAI refuses all of these at the root, and Anthropic the first three.
const NOT_AT_ROOT: [&str; 5] = ["oneOf", "anyOf", "allOf", "enum", "not"];

pub fn parameters(tool: &Tool, family: Family) -> Cow<'_, Value> {
    // Every provider wants an object with properties, even for a tool that takes nothing.
    let mut schema = match &tool.parameters {
        Some(whole) if whole["type"] == "object" && whole["properties"].is_object() => Cow::Borrowed(whole),
        given => {
            let mut schema = given.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
            schema.insert("type".into(), "object".into());
            schema.entry("properties").or_insert_with(|| json!({}));
            Cow::Owned(schema.into())
        }
    };
    let is_gpt = matches!(family, Family::Gpt { .. });
    if (is_gpt || matches!(family, Family::Claude { .. }))
        && NOT_AT_ROOT.iter().any(|keyword| schema.get(keyword).is_some())
    {
        schema = Cow::Owned(flatten(&schema));
    }
    if is_gpt {
        add_items(schema.to_mut());
    }
    schema
}

/// Lists the properties of the root's alternatives as its own, and says in words how they combine.
fn flatten(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let mut notes: Vec<String> = schema["description"].as_str().map(str::to_owned).into_iter().collect();
    let mut forms: IndexMap<&String, Vec<&Value>> = IndexMap::new();
    for keyword in NOT_AT_ROOT {
        let Some(value) = root.shift_remove(keyword) else { continue };
        notes.push(format!("({keyword}: {value})"));
        for option in schema[keyword].as_array().into_iter().flatten() {
            let target = option["$ref"].as_str().and_then(|path| schema.pointer(path.strip_prefix('#')?));
            for (name, form) in target.unwrap_or(option)["properties"].as_object().into_iter().flatten() {
                let known = forms.entry(name).or_default();
                if !known.contains(&form) {
                    known.push(form);
                }
            }
        }
    }
    let mut properties: Object = schema["properties"].as_object().cloned().unwrap_or_default();
    for (name, forms) in forms {
        properties.entry(name).or_insert_with(|| match forms[..] {
            [only] => only.clone(),
            _ => json!({ "anyOf": forms }),
        });
    }
    root.insert("properties".into(), properties.into());
    root.insert("description".into(), notes.join(" ").into());
    root.into()
}

/// OpenAI refuses an array that does not say what it holds.
fn add_items(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    let may_be_array = keywords.get("type").is_some_and(|kind| match kind {
        Value::Array(kinds) => kinds.iter().any(|kind| kind == "array"),
        kind => kind == "array",
    });
    if may_be_array {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(members)) => {
                members.values_mut().for_each(add_items);
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(members)) => {
                members.iter_mut().for_each(add_items);
            }
            ("items" | "additionalProperties", member) => add_items(member),
            _ => {}
        }
    }
}
