//! Checks by regular expression, which run in time linear in the answer.

use regex::{Match, Regex, RegexBuilder};

use super::Rule;
use crate::domain::{Check, json};

const MAX_PATTERN_BYTES: usize = 4000;
const MAX_COMPILED_BYTES: usize = 4 << 20;
const SHOWN_BYTES: usize = 60;

pub(super) fn matches(check: &Check) -> Result<Rule, String> {
    let pattern = compile(check)?;
    Ok(Rule::new(instruction(check, "Match", &pattern), move |answer| {
        let found = pattern.is_match(answer);
        (found, format!("the answer {} `{pattern}`", if found { "matches" } else { "must match" }))
    }))
}

pub(super) fn not_matches(check: &Check) -> Result<Rule, String> {
    let pattern = compile(check)?;
    Ok(Rule::new(instruction(check, "Write nothing that matches", &pattern), move |answer| {
        match pattern.find(answer) {
            Some(found) => (false, forbidden(answer, found)),
            None => (true, format!("nothing matches `{pattern}`")),
        }
    }))
}

/// A match of a letter or two is hard to find without the word around it.
fn forbidden(answer: &str, found: Match<'_>) -> String {
    let before = answer[..found.start()].trim_end_matches(char::is_alphanumeric).len();
    let after = answer[found.end()..].trim_start_matches(char::is_alphanumeric).len();
    let (matched, word) = (found.as_str(), &answer[before..answer.len() - after]);
    let fault = format!("the answer must not contain \"{}\"", json::shorten(matched, SHOWN_BYTES));
    if word == matched || word.len() > SHOWN_BYTES { fault } else { format!("{fault}, as in \"{word}\"") }
}

/// A writer follows the caller's own words better than a pattern.
fn instruction(check: &Check, verb: &str, pattern: &Regex) -> String {
    check.message.clone().unwrap_or_else(|| format!("{verb} the regular expression `{pattern}`."))
}

fn compile(check: &Check) -> Result<Regex, String> {
    let source = check.value.as_str().filter(|source| !source.is_empty());
    let source = source.ok_or("must be a regular expression")?;
    if source.len() > MAX_PATTERN_BYTES {
        return Err(format!("may have {MAX_PATTERN_BYTES} bytes"));
    }
    if has_delimiters(source) {
        return Err("is wrapped in slashes; leave them out, or write `[/]` to match one".to_owned());
    }
    let mut builder = RegexBuilder::new(source);
    builder.case_insensitive(check.ignore_case).size_limit(MAX_COMPILED_BYTES);
    builder.build().map_err(|error| format!("is not a regular expression that can be used: {error}"))
}

/// Taken literally, PHP's and JavaScript's `/pattern/i` would let every answer pass `not_matches`.
fn has_delimiters(source: &str) -> bool {
    let inside = source.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    inside.is_some_and(|(_, flags)| flags.chars().all(|flag| "gimsux".contains(flag)))
}
