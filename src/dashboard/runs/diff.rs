//! One draft against the one before, word by word.

use std::time::Instant;

use maud::{Markup, html};
use similar::{DiffTag, TextDiff};

/// Shared text shorter than this does not split a change: a stray "the" would shred the sentence.
const SHORTEST_ANCHOR: usize = 6;

pub fn render(before: &str, after: &str, deadline: Instant) -> Markup {
    let diff = TextDiff::configure().deadline(deadline).diff_words(before, after);
    let (mut removed, mut added) = (String::new(), String::new());
    let mut pieces = Vec::new();
    for (at, op) in diff.ops().iter().enumerate() {
        let old: String = op.old_range().filter_map(|index| diff.old_slice(index)).collect();
        let is_at_an_end = at == 0 || at + 1 == diff.ops().len();
        if op.tag() == DiffTag::Equal && (is_at_an_end || old.len() >= SHORTEST_ANCHOR) {
            pieces.push((std::mem::take(&mut removed), std::mem::take(&mut added), old));
        } else {
            removed += &old;
            added.extend(op.new_range().filter_map(|index| diff.new_slice(index)));
        }
    }
    pieces.push((removed, added, String::new()));
    html! {
        @for (removed, added, kept) in pieces {
            @if !removed.is_empty() { del { (removed) } }
            @if !added.is_empty() { ins { (added) } }
            (kept)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use regex::Regex;

    use super::*;

    fn diff(before: &str, after: &str) -> String {
        render(before, after, Instant::now() + Duration::from_secs(600)).into_string()
    }

    #[test]
    fn neighbouring_changes_read_as_one() {
        assert_eq!(
            diff("Dark mode is an amazing <b> feature.", "Dark mode is one new & feature."),
            "Dark mode is <del>an amazing &lt;b&gt;</del><ins>one new &amp;</ins> feature."
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn both_drafts_can_be_read_from_the_diff(before in "[aé \n]{0,40}", after in "[aé \n]{0,40}") {
            let shown = diff(&before, &after);
            let without = |tag| Regex::new(&format!("<{tag}>[^<]*</{tag}>|<[^>]*>")).unwrap().replace_all(&shown, "");
            prop_assert_eq!(without("ins"), before);
            prop_assert_eq!(without("del"), after);
        }
    }
}
