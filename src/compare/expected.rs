//! Holds an answer against a task's `expected`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Matching;
use crate::checks::{final_number, numbers};
use crate::domain::schema::parse_reply;
use crate::domain::{json, output_text};

/// Why the answer is not the expected one, if it is not.
pub fn fault(expected: &Value, answer: &str, matching: Matching) -> Option<String> {
    // A spreadsheet's cell holds JSON as text.
    let parsed: Option<Value> = expected.as_str().and_then(|text| serde_json::from_str(text).ok());
    let structure = parsed.as_ref().unwrap_or(expected);
    if structure.is_object() || structure.is_array() {
        let fits = parse_reply(answer).is_ok_and(|data| includes(&data, structure))
            || expected.as_str().is_some_and(|text| is_text(answer, text, matching));
        return (!fits).then(|| "not the expected JSON".to_owned());
    }
    let text = output_text(expected);
    // Maths data sets give a worked solution, then a line with `#### ` and the result.
    let result = text.trim().rsplit_once("#### ").map(|(_, result)| result);
    let text = result.filter(|result| !result.contains('\n')).unwrap_or(&text).trim();
    let matched = match expected.as_f64().or_else(|| as_number(text)) {
        None => is_text(answer, text, matching),
        Some(number) => {
            let is_close = |found: f64| (found - number).abs() <= number.abs() * 1e-12;
            is_text(answer, text, Matching::Equals)
                || match matching {
                    Matching::Contains => numbers(answer).any(is_close),
                    _ => final_number(answer).is_some_and(is_close),
                }
        }
    };
    (!matched).then(|| format!("expected {}", json::shorten(text, 200)))
}

fn is_text(answer: &str, text: &str, matching: Matching) -> bool {
    if matching == Matching::Contains {
        return mentions(answer, text);
    }
    let wanted = plain(text);
    conclusions(answer).chain(last_field(answer).as_deref()).any(|conclusion| plain(conclusion) == wanted)
}

/// Whether `text` stands in the answer as whole words.
pub fn mentions(answer: &str, text: &str) -> bool {
    let (answer, text) = (plain(answer), plain(text));
    answer.match_indices(&text).any(|(start, _)| {
        let neighbours = [answer[..start].chars().next_back(), answer[start + text.len()..].chars().next()];
        // Thai, Lao, Chinese and Japanese put no spaces between words.
        let is_spaced = |c| !matches!(c, '\u{E00}'..='\u{EFF}' | '\u{2E80}'..);
        !neighbours.into_iter().flatten().any(|c| c.is_alphanumeric() && is_spaced(c))
    })
}

/// The whole answer, its last line, and what that line affirms after a colon or an "is".
fn conclusions(answer: &str) -> impl Iterator<Item = &str> {
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(?:\b(?:not|cannot|never|doubt|unlikely|whether|if)|n['’]t)\b[^.,;:!?]*$")
            .expect("a valid pattern")
    });
    let last_line = answer.trim().lines().next_back().unwrap_or_default();
    let splits = [":", " is "].into_iter().filter_map(move |joint| last_line.rsplit_once(joint));
    let endings = splits.filter(|(lead_in, _)| !DENIAL.is_match(lead_in)).map(|(_, ending)| ending);
    [answer, last_line].into_iter().chain(endings)
}

/// The conclusion of an answer in JSON, such as `{"reason": "…", "queue": "billing"}`.
fn last_field(answer: &str) -> Option<String> {
    parse_reply(answer).ok()?.as_object()?.values().next_back().map(output_text)
}

/// Without case, extra white space, and the quotes, emphasis or full stop around it.
fn plain(text: &str) -> String {
    let is_wrapping = |c: char| c.is_whitespace() || "\"'`*_“”‘’".contains(c);
    let bare =
        text.trim_start_matches(is_wrapping).trim_end_matches(|c| is_wrapping(c) || ".!。".contains(c));
    let words: Vec<&str> = if bare.is_empty() { text } else { bare }.split_whitespace().collect();
    words.join(" ").to_lowercase().replace('’', "'")
}

/// The number that the whole text is. Leading zeros or many digits make it a code, such as `00123`.
fn as_number(text: &str) -> Option<f64> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x) ^ [-−+]? \p{Sc}? \s?
            (?: (?: 0 | [1-9]\d{0,11} | [1-9]\d{0,2} (?:\s\d{3})+ ) (?:[.,]\d+)?
              | [1-9]\d{0,2} (?: (?:,\d{3})+ (?:\.\d+)? | (?:\.\d{3})+ (?:,\d+)? )
              | \.\d+ | \d\.\d+[eE]\d+ | \d(?:\.\d+)?[eE][-+]\d+ )
            \s? [%\p{Sc}]? $";
        Regex::new(pattern).expect("a valid pattern")
    });
    let half_width = |c| if ('！'..='～').contains(&c) { (c as u32 - 0xFEE0) as u8 as char } else { c };
    let text: String = text.chars().map(half_width).collect();
    // Accountants write -3 as `(3)` or `3-`.
    let negated = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).or(text.strip_suffix('-'));
    let size = Some(negated.unwrap_or(&text)).filter(|size| NUMBER.is_match(size))?;
    let number = final_number(&size.replace(char::is_whitespace, ""))?;
    Some(if negated.is_some() { -number } else { number })
}

/// An object may have fields besides the expected ones.
fn includes(data: &Value, expected: &Value) -> bool {
    match (data, expected) {
        (Value::Object(data), Value::Object(expected)) => {
            expected.iter().all(|(name, value)| includes(data.get(name).unwrap_or(&Value::Null), value))
        }
        (Value::Array(data), Value::Array(expected)) => {
            data.len() == expected.len() && data.iter().zip(expected).all(|(a, b)| includes(a, b))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => data == expected,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn answers_are_held_to_text_numbers_and_json() {
        let cases = [
            (json!("Paris"), "**paris.**", true),
            (json!("Paris"), "The capital of France is Paris.", true),
            (json!("billing"), "It mentions an invoice.\n\nCategory: Billing", true),
            (json!("billing"), "This is not billing", false),
            (json!("billing"), "billing or shipping", false),
            (json!("C++"), "C", false),
            (json!(18), "She makes $18.00 a day.", true),
            (json!("18"), "18 eggs, so 180", false),
            (json!("0.5"), ".5", true),
            (json!(".5"), "5", false),
            (json!("2 + 2 = 4\n#### 1,250"), "That makes 1250.", true),
            (json!("-3"), "3", false),
            (json!("3,5"), "3.5", true),
            (json!("3,5"), "3,5", true),
            (json!("1.234,5"), "1,234.5", true),
            (json!("1\u{A0}234,5"), "1234.5", true),
            (json!("1.25E+03"), "1250", true),
            (json!("１２.５"), "12.5", true),
            (json!("00123"), "123", false),
            (json!("00123"), "Code: 00123", true),
            (json!("12345678901234567"), "12345678901234568", false),
            (json!("3,5"), "Das Ergebnis ist 3,5.", true),
            (json!(5), "Das Ergebnis ist 3,5.", false),
            (json!(4), r"\boxed{\frac{3}{4}}", false),
            (json!(18), "The area is 18 m^2.", true),
            (json!("(1,250.00)"), "A balance of -$1250", true),
            (json!("3-"), "3", false),
            (json!("(3)"), "Option: (3)", true),
            (json!("1.234.567"), "1,234,567", true),
            (json!("1 234"), "1234", true),
            (json!("urgent"), "I don't think it is urgent.", false),
            (json!("urgent"), "It cannot wait, so it is urgent.", true),
            (json!("Women’s shoes"), "women's shoes", true),
            (json!(".NET"), "net", false),
            (json!("billing"), r#"{"why": "An invoice", "queue": "billing"}"#, true),
            (json!("billing"), r#"{"not": "billing", "queue": "returns"}"#, false),
            (json!("#### Plan\nWait"), "Plan Wait", false),
            (json!(r#"{"total": 3}"#), r#"{"why":"x","total":3}"#, true),
            (json!(r#"{"total": 3}"#), r#"{"total":4}"#, false),
            (json!("[1]"), "Source: [1]", true),
            (json!({"total": 3}), "Here it is:\n```json\n{\"total\": 3}\n```", true),
            (json!(true), "True.", true),
            (json!({"total": 3}), "```json\n{\"why\": \"x\", \"total\": 3.0}\n```", true),
            (json!({"total": 3}), "{\"total\": 4}", false),
        ];
        for (expected, answer, passes) in cases {
            assert_eq!(fault(&expected, answer, Matching::Equals).is_none(), passes, "{expected} / {answer}");
        }
    }

    #[test]
    fn contains_needs_whole_words() {
        assert!(fault(&json!("Paris"), "Go to Paris, then on.", Matching::Contains).is_none());
        assert!(fault(&json!("Paris"), "A Parisian café", Matching::Contains).is_some());
        assert!(fault(&json!("北京"), "首都是北京市", Matching::Contains).is_none());
        assert!(fault(&json!(1250), "It is $1,250 for 3.", Matching::Contains).is_none());
        for other in ["3.5 days", "-5 degrees", "5,000 people"] {
            assert!(fault(&json!(5), other, Matching::Contains).is_some(), "{other}");
        }
    }
}
