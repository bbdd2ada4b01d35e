//! Holds an answer against a task's `expected`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Matching;
use crate::checks::final_number;
use crate::domain::{json, output_text};

/// Why the answer is not the expected one, if it is not.
pub fn fault(expected: &Value, answer: &str, matching: Matching) -> Option<String> {
    if expected.is_object() || expected.is_array() {
        let fits = serde_json::from_str(unfenced(answer)).is_ok_and(|data| includes(&data, expected));
        return (!fits).then(|| "not the expected JSON".to_owned());
    }
    let text = output_text(expected);
    // Maths data sets give a worked solution, then `#### ` and the result.
    let text = text.rsplit_once("#### ").map_or(&*text, |(_, result)| result).trim();
    let wanted = plain(text);
    let number = expected.as_f64().or_else(|| as_number(text));
    let matched = match (number, matching) {
        (_, Matching::Contains) => mentions(answer, text),
        (Some(number), _) => {
            let is_close = |found: f64| (found - number).abs() <= number.abs() * 1e-12;
            answer.trim() == text || final_number(answer).is_some_and(is_close)
        }
        (None, _) => conclusions(answer).any(|conclusion| plain(conclusion) == wanted),
    };
    (!matched).then(|| format!("expected {}", json::shorten(text, 200)))
}

/// Whether `text` stands in the answer as whole words.
pub fn mentions(answer: &str, text: &str) -> bool {
    let (answer, text) = (plain(answer), plain(text));
    answer.match_indices(&text).any(|(start, _)| {
        let neighbours = [answer[..start].chars().next_back(), answer[start + text.len()..].chars().next()];
        // Chinese and Japanese put no spaces between words.
        !neighbours.into_iter().flatten().any(|c| c.is_alphanumeric() && c < '\u{2E80}')
    })
}

/// The whole answer, its last line, and what that line ends on after a colon or an "is".
fn conclusions(answer: &str) -> impl Iterator<Item = &str> {
    let last_line = answer.trim().lines().next_back().unwrap_or_default();
    let endings = [":", " is "].into_iter().filter_map(move |joint| Some(last_line.rsplit_once(joint)?.1));
    [answer, last_line].into_iter().chain(endings)
}

/// Without case, extra white space, and the quotes, emphasis or full stop around it.
fn plain(text: &str) -> String {
    let bare = text.trim_matches(|c: char| c.is_whitespace() || "\"'`*_“”‘’.!。".contains(c));
    let words: Vec<&str> = if bare.is_empty() { text } else { bare }.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// The number that the whole text is. Leading zeros or many digits make it a code, such as `00123`.
fn as_number(text: &str) -> Option<f64> {
    fn number(digits: &str) -> Regex {
        let pattern = format!(r"^[-−+]?\p{{Sc}}? ?(?:{digits})\s?[%\p{{Sc}}]?$");
        Regex::new(&pattern).expect("a valid pattern")
    }
    static WITH_POINT: LazyLock<Regex> = LazyLock::new(|| {
        number(
            r"(?:0|[1-9]\d{0,11}|[1-9]\d{0,2}(?:[,\u00A0\u202F]\d{3})+)(?:\.\d+)?|\.\d+|\d\.\d+[eE]\d+|\d(?:\.\d+)?[eE][-+]\d+",
        )
    });
    static WITH_COMMA: LazyLock<Regex> =
        LazyLock::new(|| number(r"(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[.\u00A0\u202F]\d{3})+),\d+"));
    let half_width = |c| if ('！'..='～').contains(&c) { (c as u32 - 0xFEE0) as u8 as char } else { c };
    let text: &str = &text.chars().map(half_width).collect::<String>();
    if WITH_POINT.is_match(text) {
        return final_number(text);
    }
    WITH_COMMA.is_match(text).then(|| final_number(&text.replace('.', "").replace(',', ".")))?
}

fn unfenced(answer: &str) -> &str {
    answer.trim().trim_start_matches("```json").trim_matches('`')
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
    }
}
