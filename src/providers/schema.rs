//! Fits a caller's JSON Schema to what a provider can enforce. Properties keep their order.
//!
//! A fitted schema may allow more than the original, since every reply is validated against the original.

use std::sync::Arc;

use serde_json::{Value, json};

use super::cache::Cache;
use crate::config::providers::Protocol;
use crate::domain::{Object, json, schema::parse_reply};

/// The one property of the object that carries a root of another type.
const WRAPPER: &str = "value";

pub struct Fitted {
    pub schema: Box<serde_json::value::RawValue>,
    /// A strict mode can enforce `schema`. If not, it is the original.
    pub is_strict: bool,
    pub is_wrapped: bool,
    /// It holds words meant for the model, which a server that only constrains tokens never shows it.
    pub has_descriptions: bool,
    /// Asks for the same in a prompt.
    pub instruction: String,
}

pub struct Schemas(Cache<Fitted>);

impl Default for Schemas {
    fn default() -> Self {
        Self(Cache::new(128))
    }
}

impl Schemas {
    pub fn fit(&self, schema: &Value, protocol: Protocol) -> Arc<Fitted> {
        // Keyed by text, since two `Value`s are equal whatever the order of their properties.
        let key = json::to_string(&(protocol as u8, schema));
        self.0.get(&key).unwrap_or_else(|| self.0.keep(key, Fitted::new(schema, protocol)))
    }
}

impl Fitted {
    fn new(schema: &Value, protocol: Protocol) -> Self {
        let is_wrapped = schema["type"] != "object";
        let whole = if is_wrapped { wrap(schema.clone()) } else { schema.clone() };
        let strict = tighten(&whole, protocol);
        let schema = serde_json::value::to_raw_value(strict.as_ref().unwrap_or(&whole)).unwrap_or_default();
        Self {
            is_strict: strict.is_some(),
            is_wrapped,
            has_descriptions: schema.get().contains("\"description\":\""),
            instruction: format!("Give your final answer as JSON alone, fitting this JSON Schema:\n{whole}"),
            schema,
        }
    }

    /// The answer inside a wrapped reply. Anything else is left for validation to judge.
    pub fn unwrap(&self, reply: &mut String) {
        if let Ok(Value::Object(object)) = parse_reply(reply)
            && let (1, Some(value)) = (object.len(), object.get(WRAPPER))
        {
            *reply = value.to_string();
        }
    }
}

fn wrap(mut schema: Value) -> Value {
    repoint(&mut schema);
    let mut hoisted = Object::new();
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| keyword != "$schema" && keyword != "$id");
        hoisted.extend(
            ["$defs", "definitions"].into_iter().filter_map(|name| keywords.shift_remove_entry(name)),
        );
    }
    let mut whole = json!({
        "type": "object", "properties": {WRAPPER: schema}, "required": [WRAPPER], "additionalProperties": false
    });
    hoisted.into_iter().for_each(|(name, definitions)| whole[name] = definitions);
    whole
}

fn is_definition(reference: &str) -> bool {
    reference.starts_with("#/$defs/") || reference.starts_with("#/definitions/")
}

/// Makes references into the old root follow it into the wrapper.
fn repoint(node: &mut Value) {
    if let Some(Value::String(reference)) = node.get_mut("$ref")
        && (reference == "#" || reference.starts_with("#/"))
        && !is_definition(reference)
    {
        *reference = format!("#/properties/{WRAPPER}{}", &reference[1..]);
    }
    match node {
        Value::Object(members) => members.values_mut().for_each(repoint),
        Value::Array(items) => items.iter_mut().for_each(repoint),
        _ => {}
    }
}

/// The schema in a strict mode's subset, or `None` if that would forbid an answer that the original allows
/// (as closing a map does) or lose its shape.
fn tighten(schema: &Value, protocol: Protocol) -> Option<Value> {
    let keywords = schema.as_object()?;
    if let Some(reference) = schema["$ref"].as_str() {
        let is_usable = (reference == "#" || is_definition(reference)) && !keywords.contains_key("type");
        return is_usable.then(|| json!({"$ref": reference}));
    }
    let mut fitted = Object::new();
    let mut notes: Vec<String> = schema["description"].as_str().map(str::to_owned).into_iter().collect();
    for (keyword, value) in keywords {
        let (keyword, value) = match keyword.as_str() {
            "properties" | "$defs" | "definitions" => {
                let members = value.as_object()?.iter();
                let members = members.map(|(name, member)| Some((name.clone(), tighten(member, protocol)?)));
                (keyword.as_str(), Value::Object(members.collect::<Option<_>>()?))
            }
            "anyOf" | "oneOf" => (
                "anyOf",
                value.as_array()?.iter().map(|option| tighten(option, protocol)).collect::<Option<_>>()?,
            ),
            "items" => ("items", tighten(value, protocol)?),
            "const" => ("enum", json!([value])),
            "additionalProperties" if *value != false => return None,
            "allOf" | "prefixItems" | "patternProperties" | "if" | "dependentSchemas" => return None,
            "description" | "$schema" | "$id" | "$comment" => continue,
            known if is_enforced(known, value, protocol) => (known, value.clone()),
            _ => {
                notes.push(format!("({keyword}: {value})"));
                continue;
            }
        };
        fitted.insert(keyword.to_owned(), value);
    }
    if !notes.is_empty() {
        fitted.insert("description".into(), notes.join(" ").into());
    }
    settle_type(&mut fitted, protocol)?;
    Some(Value::Object(fitted))
}

fn is_enforced(keyword: &str, value: &Value, protocol: Protocol) -> bool {
    const FORMATS: [&str; 9] =
        ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
    match keyword {
        "type" | "enum" | "title" | "required" | "additionalProperties" => true,
        "format" => FORMATS.iter().any(|format| value == format),
        "minItems" => protocol != Protocol::Anthropic || value.as_u64() <= Some(1),
        "maxItems" | "minimum" | "maximum" => protocol != Protocol::Anthropic,
        _ => false,
    }
}

/// Strict modes want a type everywhere, closed objects, and arrays that say what they hold.
fn settle_type(fitted: &mut Object, protocol: Protocol) -> Option<()> {
    if fitted.contains_key("anyOf") {
        return (!fitted.contains_key("properties") && fitted.shift_remove("required").is_none()).then(
            || {
                fitted.shift_remove("type");
            },
        );
    }
    if !fitted.contains_key("type") {
        let is_text =
            |options: &Value| options.as_array().is_some_and(|all| all.iter().all(Value::is_string));
        let implied = match fitted.get("enum") {
            Some(options) => is_text(options).then_some("string"),
            None => fitted.contains_key("properties").then_some("object"),
        };
        fitted.insert("type".into(), implied?.into());
    }
    let may_be = |name: &str| match &fitted["type"] {
        Value::Array(types) => types.iter().any(|kind| kind == name),
        kind => kind == name,
    };
    if may_be("array") && !fitted.contains_key("items") {
        return None;
    }
    if may_be("object") { close(fitted, protocol) } else { Some(()) }
}

fn close(object: &mut Object, protocol: Protocol) -> Option<()> {
    let required = object.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let properties =
        object.get_mut("properties")?.as_object_mut().filter(|properties| !properties.is_empty())?;
    if !required.iter().all(|name| name.as_str().is_some_and(|name| properties.contains_key(name))) {
        return None;
    }
    let is_optional = |name: &String| !required.iter().any(|required| required == name);
    let must_list_all = match protocol {
        Protocol::Chat | Protocol::Responses => true,
        // It writes required properties first, which must not put a verdict before its reasons.
        Protocol::Anthropic => !properties.keys().is_sorted_by_key(is_optional),
        Protocol::Gemini => false,
    };
    if must_list_all {
        for (_, property) in properties.iter_mut().filter(|(name, _)| is_optional(name)) {
            *property = json!({"anyOf": [property.take(), {"type": "null"}]});
        }
        let names = properties.keys().cloned().collect();
        object.insert("required".into(), names);
    }
    object.insert("additionalProperties".into(), false.into());
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(schema: Value, protocol: Protocol) -> (Value, bool) {
        let fitted = Fitted::new(&schema, protocol);
        (serde_json::from_str(fitted.schema.get()).unwrap(), fitted.is_strict)
    }

    fn review() -> Value {
        json!({"type": "object", "required": ["why", "score"], "properties": {
            "rules": {"type": "array", "items": {"const": "ok"}},
            "why": {"type": "string", "description": "Reasons.", "maxLength": 80},
            "score": {"type": "integer", "maximum": 10},
        }})
    }

    #[test]
    fn openai_gets_closed_objects_in_the_authors_order_with_optional_properties_nullable() {
        let expected = json!({"type": "object", "required": ["rules", "why", "score"], "properties": {
            "rules": {"anyOf": [{"type": "array", "items": {"enum": ["ok"], "type": "string"}}, {"type": "null"}]},
            "why": {"type": "string", "description": "Reasons. (maxLength: 80)"},
            "score": {"type": "integer", "maximum": 10},
        }, "additionalProperties": false});
        assert_eq!(Fitted::new(&review(), Protocol::Chat).schema.get(), expected.to_string());
    }

    #[test]
    fn anthropic_reads_bounds_as_words_and_gemini_keeps_optional_properties() {
        let (anthropic, _) = fitted(review(), Protocol::Anthropic);
        assert_eq!(
            anthropic["properties"]["score"],
            json!({"type": "integer", "description": "(maximum: 10)"})
        );
        assert_eq!(anthropic["required"], json!(["rules", "why", "score"]));
        assert_eq!(fitted(review(), Protocol::Gemini).0["required"], json!(["why", "score"]));
    }

    #[test]
    fn what_strict_mode_would_narrow_is_sent_as_written() {
        for property in [
            json!({"type": "object"}),
            json!({"type": "object", "additionalProperties": {"type": "number"}}),
            json!({"type": "array"}),
            json!({"allOf": [{"type": "string"}]}),
            json!({}),
            json!(true),
        ] {
            let schema = json!({"type": "object", "properties": {"free": property}});
            assert_eq!(fitted(schema.clone(), Protocol::Responses), (schema, false));
        }
    }

    #[test]
    fn another_root_travels_in_an_object_with_its_references_intact() {
        let tree = json!({"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"$ref": "#/$defs/leaf"}]},
            "$defs": {"leaf": {"type": "integer"}}});
        let (wrapped, _) = fitted(tree.clone(), Protocol::Chat);
        assert!(jsonschema::is_valid(&wrapped, &json!({"value": [1, [2]]})));
        assert!(!jsonschema::is_valid(&wrapped, &json!({"value": [{"value": []}]})));
        for (reply, answer) in [(r#"{"value": [1]}"#, "[1]"), ("[1]", "[1]"), ("no", "no")] {
            let mut reply = reply.to_owned();
            Fitted::new(&tree, Protocol::Chat).unwrap(&mut reply);
            assert_eq!(reply, answer);
        }
    }

    #[test]
    fn schemas_that_differ_only_in_order_are_cached_apart() {
        let schemas = Schemas::default();
        for (first, second) in [("a", "b"), ("b", "a")] {
            let schema =
                json!({"type": "object", "properties": {first: {"type": "null"}, second: {"type": "null"}}});
            let text = schemas.fit(&schema, Protocol::Gemini).schema.get().to_owned();
            assert!(text.find(&format!("\"{first}\"")) < text.find(&format!("\"{second}\"")));
        }
    }
}
