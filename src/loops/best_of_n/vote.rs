//! Picking the most common answer.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;
use unicode_segmentation::UnicodeSegmentation;

use super::Picked;
use crate::checks::final_number;
use crate::domain::schema::parse_reply;
use crate::engine::Reply;

/// What two samples must share to be the same answer.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Ballot {
    Json(Value),
    FinalNumber(u64),
    Words(String),
}

impl Ballot {
    fn of(text: &str) -> Self {
        if let Ok(value @ (Value::Object(_) | Value::Array(_))) = parse_reply(text) {
            return Self::Json(value);
        }
        if let Some(number) = final_number(text) {
            return Self::FinalNumber(number.to_bits());
        }
        let text = text.to_lowercase();
        let bare = text.trim_matches(|c: char| c.is_whitespace() || ".!*\"'`。".contains(c));
        Self::Words(bare.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

/// The samples, grouped by their answer, the largest group first.
pub struct Tally<'a>(Vec<Vec<&'a str>>);

impl<'a> Tally<'a> {
    pub fn of(samples: Vec<&'a Reply>) -> Self {
        Self::of_texts(samples.into_iter().map(|sample| sample.text.as_str()))
    }

    fn of_texts(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut groups: IndexMap<Ballot, Vec<&str>> = IndexMap::new();
        for text in texts {
            groups.entry(Ballot::of(text)).or_default().push(text);
        }
        let mut groups: Vec<Vec<&str>> = groups.into_values().collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        Self(groups)
    }

    fn votes(&self, place: usize) -> usize {
        self.0.get(place).map_or(0, Vec::len)
    }

    /// The fewest further samples that could put the leader out of reach. `None` once it is.
    pub fn next_wave(&self, samples_left: usize) -> Option<usize> {
        let catchable_by = (self.votes(1) + samples_left).checked_sub(self.votes(0))?;
        (samples_left > 0).then_some(catchable_by / 2 + 1)
    }

    /// Of the samples with the most votes, the one that shares most words with all the others. So prose, of
    /// which no two samples are alike, gives its most typical one.
    pub fn winner(&self) -> Picked {
        let words = |text: &str| text.unicode_words().map(str::to_lowercase).collect::<HashSet<_>>();
        let all: Vec<(&str, HashSet<String>)> =
            self.0.iter().flatten().map(|text| (*text, words(text))).collect();
        let typicality = |own: &HashSet<String>| -> usize {
            let overlap = |other| 1000 * own.intersection(other).count() / own.union(other).count().max(1);
            all.iter().map(|(_, other)| overlap(other)).sum()
        };
        let leaders = self.0.iter().map(Vec::len).filter(|votes| *votes == self.votes(0)).sum();
        let winner = all[..leaders].iter().rev().max_by_key(|(_, own)| typicality(own));
        Picked {
            text: winner.map(|(text, _)| (*text).to_owned()).unwrap_or_default(),
            reason: format!("{} of {} votes.", self.votes(0), all.len()),
            shortfall: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_answer_in_other_words_is_the_same_vote() {
        for (one, other) in [
            ("6 × 7 = 42", "So it is 42.0."),
            ("Paris", " **paris**.\n"),
            (r#"{"a": 1, "b": 2}"#, "```json\n{\"b\":2,\"a\":1}\n```"),
        ] {
            assert_eq!(Ballot::of(one), Ballot::of(other));
        }
        assert_ne!(Ballot::of("C++"), Ballot::of("C#"));
        assert_ne!(Ballot::of(r#"{"a": 1, "b": 2}"#), Ballot::of(r#"{"a": 3, "b": 2}"#));
    }

    #[test]
    fn a_wave_is_no_larger_than_could_decide_the_vote() {
        for (votes, left, wave) in [
            ("", 5, Some(3)),
            ("", 1, Some(1)),
            ("a a a", 2, None),
            ("a a b", 2, Some(1)),
            ("a b c", 2, Some(2)),
            ("a a a b", 1, None),
            ("a b", 0, None),
        ] {
            assert_eq!(Tally::of_texts(votes.split_whitespace()).next_wave(left), wave, "{votes}");
        }
    }

    #[test]
    fn a_tie_goes_to_the_most_typical_sample() {
        let tally =
            Tally::of_texts(["Bananas are blue", "The order ships", "The order ships soon", "It ships soon"]);
        assert_eq!(tally.winner().text, "The order ships soon");
    }
}
