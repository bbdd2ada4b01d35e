//! How far a reader has got in a run's events. It is all that another replica needs to go on.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::domain::Invalid;
use crate::store::TextDelta;

/// Written as `12r`, or with text under way as `12r.CALL-BYTES-HASH`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cursor {
    /// How many of the journal's entries the reader has had.
    pub(super) position: usize,
    /// The last status that the reader was told is `running`.
    pub(super) is_running: bool,
    texts: BTreeMap<String, Shown>,
}

/// The part of one call's text that the reader has.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Shown {
    bytes: usize,
    hash: u32,
}

impl Shown {
    fn and(self, text: &str) -> Self {
        let fold = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        Self { bytes: self.bytes + text.len(), hash: text.bytes().fold(self.hash, fold) }
    }
}

/// The next piece of what the agent writes in one model call.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Text {
    /// Tells apart the calls of one run, which may stream side by side.
    pub call: String,
    pub text: String,
    /// The call's earlier pieces are void.
    pub restart: bool,
    /// The call has ended, and its pieces add up to its recorded reply.
    pub done: bool,
}

/// Text is missing between what the reader has and a delta.
#[derive(Debug, PartialEq)]
pub(super) struct Gap;

impl Cursor {
    /// What is new to the reader in a delta.
    pub(super) fn add_text(&mut self, delta: &TextDelta) -> Result<Option<Text>, Gap> {
        let restart = delta.restart && self.texts.remove(&delta.call).is_some();
        let shown = self.texts.get(&delta.call).copied().unwrap_or_default();
        let overlap = shown.bytes.checked_sub(delta.offset).ok_or(Gap)?;
        let new = delta.text.get(overlap..).unwrap_or_default();
        if !new.is_empty() {
            self.texts.insert(delta.call.clone(), shown.and(new));
        }
        let text = Text { call: delta.call.clone(), text: new.to_owned(), restart, done: false };
        Ok((restart || !new.is_empty()).then_some(text))
    }

    /// What makes the reader's text equal to `reply`, whichever deltas it did or did not get.
    pub(super) fn finish_text(&mut self, call: &str, reply: &str) -> Option<Text> {
        let shown = self.texts.remove(call).unwrap_or_default();
        let parts = reply.split_at_checked(shown.bytes);
        let rest = parts.filter(|(start, _)| Shown::default().and(start) == shown).map(|(_, rest)| rest);
        let text = rest.unwrap_or(reply).to_owned();
        (shown.bytes > 0 || !reply.is_empty()).then(|| Text {
            call: call.to_owned(),
            text,
            restart: rest.is_none(),
            done: true,
        })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.position, if self.is_running { "r" } else { "" })?;
        self.texts.iter().try_for_each(|(call, shown)| write!(f, ".{call}-{}-{:x}", shown.bytes, shown.hash))
    }
}

impl FromStr for Cursor {
    type Err = Invalid;

    fn from_str(id: &str) -> Result<Self, Invalid> {
        let read_text = |part: &str| {
            let [call, bytes, hash] = part.splitn(3, '-').collect::<Vec<_>>()[..] else { return None };
            let shown = Shown { bytes: bytes.parse().ok()?, hash: u32::from_str_radix(hash, 16).ok()? };
            let is_key = call.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
            is_key.then(|| (call.to_owned(), shown))
        };
        let read = || {
            let mut parts = id.split('.');
            let place = parts.next()?;
            Some(Self {
                position: place.strip_suffix('r').unwrap_or(place).parse().ok()?,
                is_running: place.ends_with('r'),
                texts: parts.map(read_text).collect::<Option<_>>()?,
            })
        };
        read().ok_or_else(not_an_event)
    }
}

pub(super) fn not_an_event() -> Invalid {
    Invalid::field("Last-Event-ID", "Pass the `id` of one of this run's events, unchanged.")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::domain::Role;

    fn delta(offset: usize, text: &str, restart: bool) -> TextDelta {
        TextDelta { call: "0_1".into(), role: Role::Agent, offset, text: text.into(), restart }
    }

    #[test]
    fn an_overlap_is_dropped_and_a_gap_is_noticed() {
        let mut cursor = Cursor::default();
        assert_eq!(cursor.add_text(&delta(0, "Hé", true)).unwrap().unwrap().text, "Hé");
        assert_eq!(cursor.add_text(&delta(6, " world", false)), Err(Gap));
        assert_eq!(cursor.add_text(&delta(0, "Héllo", false)).unwrap().unwrap().text, "llo");
        assert_eq!(cursor.add_text(&delta(0, "Hé", false)), Ok(None));
        let last = cursor.finish_text("0_1", "Héllo world").unwrap();
        assert_eq!((last.text.as_str(), last.restart), (" world", false));
    }

    #[test]
    fn a_made_up_id_is_refused() {
        for id in ["", "r", "-1", "3.", "3.0-1", "3.a\nb-1-1"] {
            assert!(id.parse::<Cursor>().is_err(), "{id}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        /// Any deltas may be lost, and the reader reconnects after every event.
        #[test]
        fn the_pieces_add_up_to_the_reply(
            tries in prop::collection::vec(prop::collection::vec(("[abé]{0,3}", any::<bool>()), 0..6), 1..4),
        ) {
            let (mut cursor, mut screen, mut reply) = (Cursor::default(), String::new(), String::new());
            let mut show = |piece: Text| screen = if piece.restart { piece.text } else { screen.clone() + &piece.text };
            for pieces in tries {
                reply.clear();
                for (text, arrives) in pieces {
                    if arrives && let Ok(Some(piece)) = cursor.add_text(&delta(reply.len(), &text, reply.is_empty())) {
                        show(piece);
                        cursor = cursor.to_string().parse().unwrap();
                    }
                    reply += &text;
                }
            }
            cursor.finish_text("0_1", &reply).map(show);
            prop_assert_eq!(screen, reply);
        }
    }
}
