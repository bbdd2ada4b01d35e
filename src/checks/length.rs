//! Words and characters, counted as people count them.

use std::sync::LazyLock;

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use super::Rule;
use crate::domain::Check;

/// What a reader sees as one character: `é` and a family emoji are one each.
pub fn count_chars(text: &str) -> usize {
    text.graphemes(true).count()
}

/// What stands between spaces or dashes and has a letter or a digit. Chinese and Japanese, which have no
/// spaces, count a word a character, as word processors do.
pub fn count_words(text: &str) -> usize {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        let unspaced = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}";
        Regex::new(&format!(r"[{unspaced}]|[^{unspaced}\s\u200B—―…，！？；：]+")).expect("a valid pattern")
    });
    PIECE.find_iter(text).filter(|piece| piece.as_str().chars().any(char::is_alphanumeric)).count()
}

pub(super) fn min_words(check: &Check) -> Result<Rule, String> {
    at_least(check, "words", count_words)
}

pub(super) fn max_words(check: &Check) -> Result<Rule, String> {
    at_most(check, "words", count_words)
}

pub(super) fn min_chars(check: &Check) -> Result<Rule, String> {
    at_least(check, "characters", count_chars)
}

pub(super) fn max_chars(check: &Check) -> Result<Rule, String> {
    at_most(check, "characters", count_chars)
}

fn at_least(check: &Check, unit: &'static str, count: fn(&str) -> usize) -> Result<Rule, String> {
    let minimum = bound(check)?;
    Ok(Rule::new(format!("Write at least {minimum} {unit}."), move |answer| {
        let found = count(answer);
        (found >= minimum, format!("{found} {unit}; the minimum is {minimum}"))
    }))
}

fn at_most(check: &Check, unit: &'static str, count: fn(&str) -> usize) -> Result<Rule, String> {
    let limit = bound(check)?;
    Ok(Rule::new(format!("Write at most {limit} {unit}."), move |answer| {
        let found = count(answer);
        (found <= limit, format!("{found} {unit}; the limit is {limit}"))
    }))
}

/// Forms and spreadsheets send numbers as text.
fn bound(check: &Check) -> Result<usize, String> {
    let number = check.value.as_f64().or_else(|| check.value.as_str()?.trim().parse().ok());
    let whole = number.filter(|number| *number >= 0.0 && number.fract() == 0.0);
    whole.map(|number| number as usize).ok_or_else(|| "must be a whole number, such as 280".to_owned())
}
