//! Reading what people type into forms.

use serde_json::Value;

use crate::domain::{Invalid, Object, json};

const MOST_JSON_BYTES: usize = 1 << 20;

/// Browsers send every line break of a form as CRLF.
pub fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// `what` names the field, to start a sentence.
pub fn json_object(what: &str, text: &str) -> Result<Object, Invalid> {
    if text.len() > MOST_JSON_BYTES {
        return Err(Invalid::field("", format!("{what} may have at most {} MiB.", MOST_JSON_BYTES >> 20)));
    }
    let fault = match serde_json::from_str(text) {
        Ok(value) if json::is_too_deep(&value) => format!("it nests deeper than {} levels", json::MOST_DEPTH),
        Ok(Value::Object(object)) => return Ok(object),
        Ok(_) => "put its fields between `{` and `}`".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Invalid::field("", format!("{what} must be a JSON object: {fault}.")))
}
