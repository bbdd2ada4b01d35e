//! Checks for a literal text.

use std::borrow::Cow;

use serde_json::Value;

use super::Rule;
use crate::domain::{Check, json};

const MAX_TEXT_BYTES: usize = 100_000;

pub(super) fn contains(check: &Check) -> Result<Rule, String> {
    let text = Literal::new(check)?;
    Ok(Rule::new(format!("Include \"{}\".", text.written), move |answer| {
        let found = text.fold(answer).contains(&text.folded);
        (found, text.finding(if found { "contains" } else { "must contain" }))
    }))
}

pub(super) fn not_contains(check: &Check) -> Result<Rule, String> {
    let text = Literal::new(check)?;
    Ok(Rule::new(format!("Never write \"{}\".", text.written), move |answer| {
        let found = text.fold(answer).contains(&text.folded);
        (!found, text.finding(if found { "must not contain" } else { "does not contain" }))
    }))
}

pub(super) fn starts_with(check: &Check) -> Result<Rule, String> {
    let text = Literal::new(check)?;
    Ok(Rule::new(format!("Start with exactly: {}", text.written), move |answer| {
        let found = text.fold(answer).starts_with(text.folded.trim_start());
        (found, text.finding(if found { "starts with" } else { "must start with" }))
    }))
}

pub(super) fn ends_with(check: &Check) -> Result<Rule, String> {
    let text = Literal::new(check)?;
    Ok(Rule::new(format!("End with exactly: {}", text.written), move |answer| {
        let found = text.fold(answer).ends_with(text.folded.trim_end());
        (found, text.finding(if found { "ends with" } else { "must end with" }))
    }))
}

pub(super) fn equals(check: &Check) -> Result<Rule, String> {
    let text = Literal::new(check)?;
    Ok(Rule::new("Give the answer alone, with no other words.", move |answer| {
        let same = text.fold(answer) == text.folded.trim();
        (same, format!("the answer is {}the expected text", if same { "" } else { "not " }))
    }))
}

struct Literal {
    written: String,
    folded: String,
    ignore_case: bool,
    /// Models write `don’t` where people type `don't`.
    has_apostrophe: bool,
}

impl Literal {
    fn new(check: &Check) -> Result<Self, String> {
        let written = match &check.value {
            Value::String(text) if !text.is_empty() => text.clone(),
            Value::Number(number) => number.to_string(),
            Value::Array(_) => return Err("must be one text; use a check for each".to_owned()),
            _ => return Err("must be a text that is not empty".to_owned()),
        };
        if written.len() > MAX_TEXT_BYTES {
            return Err(format!("may have {MAX_TEXT_BYTES} bytes"));
        }
        // Only within a word, so that a check can still forbid the curly mark itself.
        let has_apostrophe = written.match_indices(['\'', '’']).any(|(at, mark)| {
            written[..at].ends_with(char::is_alphabetic)
                && written[at + mark.len()..].starts_with(char::is_alphabetic)
        });
        let literal = Self { written, folded: String::new(), ignore_case: check.ignore_case, has_apostrophe };
        Ok(Self { folded: literal.fold(&literal.written).into_owned(), ..literal })
    }

    /// Upper case, since it makes `ß` and `ss`, and `ς` and `σ`, the same.
    fn fold<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text: Cow<str> = if self.has_apostrophe { text.replace('’', "'").into() } else { text.into() };
        if self.ignore_case { text.to_uppercase().into() } else { text }
    }

    fn finding(&self, relation: &str) -> String {
        format!("the answer {relation} \"{}\"", json::shorten(&self.written, 300))
    }
}
