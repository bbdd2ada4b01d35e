//! A caller's rules, numbered so that a reviewer can name them.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::domain::Invalid;

const MAX_RULES: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum GivenRules {
    Text(String),
    List(Vec<String>),
}

#[derive(Default)]
pub struct Rules {
    rules: Vec<String>,
    /// Each with the number of rules above it. "Never:" changes what they mean, so they are kept.
    headings: Vec<(usize, String)>,
}

impl Rules {
    pub fn read(given: Option<&GivenRules>) -> Self {
        match given {
            None => Self::default(),
            Some(GivenRules::Text(text)) => Self::from_text(text),
            Some(GivenRules::List(list)) => {
                let rules = list.iter().map(|rule| rule.trim()).filter(|rule| !rule.is_empty());
                Self { rules: rules.map(str::to_owned).collect(), headings: Vec::new() }
            }
        }
    }

    /// A rule a line, or an item of a list with the lines that it runs on to.
    fn from_text(text: &str) -> Self {
        static MARKER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?:[-*+•◦●▪–]|[0-9]{1,3}[.)])\s+").expect("a valid pattern"));
        static HEADING: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^#+\s|:\**$").expect("a valid pattern"));
        static RULED_LINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?:[-=*_~`]\s*){3,}$").expect("a valid pattern"));

        let (mut found, mut in_item) = (Self::default(), false);
        let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).peekable();
        while let Some(line) = lines.next() {
            let is_underlined = lines.peek().is_some_and(|next| next.starts_with("==="));
            if line.is_empty() || RULED_LINE.is_match(line) {
                in_item = false;
            } else if let Some(marker) = MARKER.find(line) {
                found.rules.push(line[marker.end()..].to_owned());
                in_item = true;
            } else if is_underlined || HEADING.is_match(line) {
                found.headings.push((found.rules.len(), line.to_owned()));
                in_item = false;
            } else if let Some(item) = found.rules.last_mut().filter(|_| in_item) {
                item.extend([" ", line]);
            } else {
                found.rules.push(line.to_owned());
            }
        }
        // A heading with nothing under it is a rule.
        let trailing = found.headings.partition_point(|(above, _)| *above < found.rules.len());
        found.rules.extend(found.headings.drain(trailing..).map(|(_, line)| line));
        found
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        match self.rules.len() {
            0..=MAX_RULES => Ok(()),
            count => Err(Invalid::field(
                "options.rules",
                format!("There are {count} rules; the limit is {MAX_RULES}."),
            )),
        }
    }

    pub fn into_list(self) -> Vec<String> {
        (0..self.rules.len()).map(|index| self.name(index)).collect()
    }

    /// A rule as it can be quoted alone: "shout" under "Never:" is "Never: shout".
    fn name(&self, index: usize) -> String {
        let heading = self.headings.iter().rfind(|(above, _)| *above <= index);
        match heading.map(|(_, heading)| heading.trim_matches(['#', '*', ' '])) {
            Some(lead_in) if lead_in.ends_with(':') => format!("{lead_in} {}", self.rules[index]),
            _ => self.rules[index].clone(),
        }
    }

    pub fn listing(&self) -> Option<String> {
        let mut headings = self.headings.iter().peekable();
        let mut lines = Vec::new();
        for (index, rule) in self.rules.iter().enumerate() {
            while let Some((_, heading)) = headings.next_if(|(above, _)| *above == index) {
                lines.push(heading.clone());
            }
            lines.push(format!("{}. {rule}", index + 1));
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    pub fn for_writer(&self) -> Option<String> {
        self.listing().map(|rules| format!("Follow these rules, and reply with the answer alone:\n{rules}"))
    }

    /// The rule that a reviewer names by its number or its words.
    pub fn find(&self, name: &Value) -> Option<String> {
        let index = match name.as_u64().or_else(|| name.as_str()?.parse().ok()) {
            Some(number) => usize::try_from(number).ok()?.checked_sub(1)?,
            None => self.rules.iter().position(|rule| name == rule.as_str())?,
        };
        (index < self.rules.len()).then(|| self.name(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_gives_the_same_rules_however_it_was_saved() {
        for text in [
            "Be brief\nUse no jargon",
            "\u{feff}- Be brief\r\n\r\n- Use no\r\n  jargon\r\n",
            "# House style\n\n1. Be brief\n2) Use no jargon\n\n",
            "House style\n=====\n- Be brief\n---\n\n* * *\n● Use no jargon\n```",
            "Rules:\n• Be brief\n* Use no jargon",
        ] {
            assert_eq!(Rules::from_text(text).rules, ["Be brief", "Use no jargon"], "{text:?}");
        }
    }

    #[test]
    fn headings_stay_above_their_rules() {
        let rules = Rules::from_text("Always:\n- sign off\nNever:\n- shout\n\n# Be kind");
        assert_eq!(rules.listing().unwrap(), "Always:\n1. sign off\nNever:\n2. shout\n3. # Be kind");
        assert_eq!(rules.find(&2.into()).unwrap(), "Never: shout");
        assert_eq!(rules.into_list()[..2], ["Always: sign off", "Never: shout"]);
    }
}
