//! Words and characters, counted as people count them.

use std::sync::LazyLock;

use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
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
    PIECE.find_iter(text).map(|piece| words_in(piece.as_str())).sum()
}

/// Thai, Lao, Khmer and Burmese put spaces only between phrases.
fn words_in(piece: &str) -> usize {
    static RUNS_ON: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]").expect("a valid pattern"));
    static SEGMENTER: LazyLock<WordSegmenterBorrowed> =
        LazyLock::new(|| WordSegmenter::new_lstm(Default::default()));
    let is_word = |text: &str| text.chars().any(char::is_alphanumeric);
    if !RUNS_ON.is_match(piece) {
        return is_word(piece).into();
    }
    let breaks: Vec<usize> = SEGMENTER.segment_str(piece).collect();
    breaks.windows(2).filter(|ends| is_word(&piece[ends[0]..ends[1]])).count()
}

pub(super) fn min_words(check: &Check) -> Result<Rule, String> {
    Ok(Bound { size: size(check)?, is_minimum: true, count: count_words }.rule("words"))
}

pub(super) fn max_words(check: &Check) -> Result<Rule, String> {
    Ok(Bound { size: size(check)?, is_minimum: false, count: count_words }.rule("words"))
}

pub(super) fn min_chars(check: &Check) -> Result<Rule, String> {
    Ok(Bound { size: size(check)?, is_minimum: true, count: count_chars }.rule("characters"))
}

pub(super) fn max_chars(check: &Check) -> Result<Rule, String> {
    Ok(Bound { size: size(check)?, is_minimum: false, count: count_chars }.rule("characters"))
}

#[derive(Clone, Copy)]
pub(super) struct Bound {
    size: usize,
    is_minimum: bool,
    count: fn(&str) -> usize,
}

impl Bound {
    /// By what part of the bound the answer misses it.
    pub fn gap(self, answer: &str) -> f64 {
        self.miss((self.count)(answer)) as f64 / self.size.max(1) as f64
    }

    fn miss(self, found: usize) -> usize {
        if self.is_minimum { self.size.saturating_sub(found) } else { found.saturating_sub(self.size) }
    }

    fn rule(self, unit: &'static str) -> Rule {
        let (side, name) = if self.is_minimum { ("least", "minimum") } else { ("most", "limit") };
        let rule = Rule::new(format!("Write at {side} {} {unit}.", self.size), move |answer| {
            let found = (self.count)(answer);
            let unit = if found == 1 { unit.trim_end_matches('s') } else { unit };
            (self.miss(found) == 0, format!("{found} {unit}; the {name} is {}", self.size))
        });
        Rule { length: Some(self), ..rule }
    }
}

/// Forms and spreadsheets send numbers as text.
fn size(check: &Check) -> Result<usize, String> {
    let number = check.value.as_f64().or_else(|| check.value.as_str()?.trim().parse().ok());
    let whole = number.filter(|number| *number >= 0.0 && number.fract() == 0.0);
    whole.map(|number| number as usize).ok_or_else(|| "must be a whole number, such as 280".to_owned())
}
