use super::Rule;
use crate::domain::Check;
use crate::domain::schema::{Schema, parse_reply, restore_empty_objects};

pub(super) fn json_schema(check: &Check) -> Result<Rule, String> {
    // A command line sends every value as text.
    let mut source = match check.value.as_str() {
        Some(text) => serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}"))?,
        None => check.value.clone(),
    };
    restore_empty_objects(&mut source);
    let instruction = format!("Reply with JSON alone that fits this schema: {source}");
    let schema = Schema::compile(source).map_err(|fault| format!("is not a JSON Schema: {fault}"))?;
    Ok(Rule::new(instruction, move |answer| {
        let value = parse_reply(answer).map_err(|error| format!("it is not JSON ({error})"));
        match value.and_then(|value| schema.validate(&value)) {
            Ok(()) => (true, "the answer fits the schema".to_owned()),
            Err(faults) => (false, format!("the answer does not fit the schema: {faults}")),
        }
    }))
}
