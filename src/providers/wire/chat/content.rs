//! A reply's text, less the `<think>` block that some hosts leave at its start.

use serde_json::Value;

use crate::providers::wire::incoming::text;

#[derive(Default)]
pub struct Content {
    text: String,
    /// Where the answer starts, once that is known.
    start: Option<usize>,
    /// How far the text has been searched for the block's end or, after it, shown.
    seen: usize,
}

impl Content {
    pub fn push(&mut self, piece: Value) {
        match piece {
            Value::String(piece) if self.text.is_empty() => self.text = piece,
            Value::String(piece) => self.text.push_str(&piece),
            Value::Array(parts) => {
                self.text.extend(
                    parts.iter().filter(|part| part["type"] == "text").map(|part| text(&part["text"])),
                );
            }
            _ => {}
        }
    }

    /// The answer's text that has come since the last call.
    pub fn unseen(&mut self) -> &str {
        const OPEN: &str = "<think>";
        const CLOSE: &str = "</think>";
        if self.start.is_none() {
            let blank = self.text.bytes().take(16).take_while(u8::is_ascii_whitespace).count();
            let opening = &self.text[blank..];
            if opening.starts_with(OPEN) {
                let from = self.text.floor_char_boundary(self.seen.saturating_sub(CLOSE.len()));
                self.start = self.text[from..].find(CLOSE).map(|at| from + at + CLOSE.len());
            } else if !OPEN.starts_with(opening) {
                self.start = Some(0);
            }
            self.seen = self.start.unwrap_or(self.text.len());
        }
        let Some(start) = &mut self.start else { return "" };
        if *start > 0 && *start == self.seen {
            *start = self.text.len() - self.text[*start..].trim_start().len();
            self.seen = *start;
        }
        &self.text[std::mem::replace(&mut self.seen, self.text.len())..]
    }

    pub fn into_answer(mut self) -> String {
        self.unseen();
        // A block that never closes holds no answer.
        let unclosed = || if self.text.contains("<think>") { self.text.len() } else { 0 };
        let start = self.start.unwrap_or_else(unclosed);
        self.text.drain(..start);
        self.text
    }
}
