use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use unicode_segmentation::UnicodeSegmentation;

use super::Rule;
use crate::domain::Check;

/// Unicode calls digits, `#`, `©` and arrows emoji too; those count only when marked to be drawn as one.
static EMOJI: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Emoji_Presentation}\uFE0F\u20E3[\p{Emoji}&&[\u2600-\u27BF\U0001F000-\U0001FFFF]]]")
        .expect("a valid pattern")
});

pub(super) fn no_emoji(check: &Check) -> Result<Rule, String> {
    if !matches!(check.value, Value::Null | Value::Bool(true)) {
        return Err("must be left out".to_owned());
    }
    Ok(Rule::new("Use no emoji.", |answer| {
        let found: Vec<&str> = answer.graphemes(true).filter(|seen| EMOJI.is_match(seen)).take(10).collect();
        if found.is_empty() {
            return (true, "no emoji".to_owned());
        }
        (false, format!("the answer must have no emoji; it has {}", found.join(" ")))
    }))
}
