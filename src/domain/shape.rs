//! Measures JSON before it is parsed, since parsing is what takes the memory.

use super::{Invalid, json};

/// Parsed, a value takes a hundred times the two bytes that it can be written in.
const MOST_VALUES: usize = 500_000;

/// The number of values in JSON `text`, if it is within the limits.
pub fn measure(mut text: &[u8]) -> Result<usize, Invalid> {
    let (mut depth, mut values) = (0usize, 1);
    while let [byte, rest @ ..] = text {
        text = rest;
        match byte {
            b'"' => text = after_string(text),
            b'[' | b'{' => (depth, values) = (depth + 1, values + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => continue,
        }
        if depth > json::MOST_DEPTH {
            let detail = format!("The JSON nests deeper than the limit of {} levels.", json::MOST_DEPTH);
            return Err(Invalid::field("", detail).with_code("too_deep"));
        }
        if values > MOST_VALUES {
            let detail = format!("The JSON has more than the limit of {MOST_VALUES} JSON values.");
            return Err(Invalid::field("", detail).with_code("too_large"));
        }
    }
    Ok(values)
}

fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        if text[at] == b'"' {
            return &text[at + 1..];
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> Option<&'static str> {
        measure(text.as_bytes()).err().map(|invalid| invalid.code)
    }

    #[test]
    fn only_what_stands_outside_strings_is_structure() {
        let nested = |levels| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
        assert_eq!(refusal(&nested(json::MOST_DEPTH)), None);
        assert_eq!(refusal(&nested(json::MOST_DEPTH + 1)), Some("too_deep"));
        assert_eq!(refusal(&format!(r#"["\"{}"]"#, nested(100))), None);
        assert_eq!(refusal(&format!(r#"["\\",{}]"#, nested(100))), Some("too_deep"));
        assert_eq!(refusal(&format!(r#""{}""#, "0,".repeat(MOST_VALUES))), None);
        assert_eq!(refusal(&format!("[{}0]", "0,".repeat(MOST_VALUES))), Some("too_large"));
        assert_eq!(refusal(r#"["cut off \"#), None);
    }
}
