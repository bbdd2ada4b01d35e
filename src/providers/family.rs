//! What a model's name says about the requests that it takes, whoever hosts it.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Gpt { reasons: bool },
    Claude { version: (u8, u8) },
    Gemini { major: u8 },
    Other,
}

impl Family {
    pub fn of(name: &str) -> Self {
        let name = name.rsplit('/').next().unwrap_or(name).trim_start_matches("ft:").to_lowercase();
        // Dates are too large for a `u8`, and an alias without a number stands for the newest model.
        let mut numbers =
            name.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse::<u8>().ok());
        let major = numbers.next().unwrap_or(u8::MAX);
        if name.starts_with("gpt-") && !name.starts_with("gpt-oss") {
            Self::Gpt { reasons: major >= 5 && !name.contains("chat") }
        } else if matches!(name.as_bytes(), [b'o', b'1'..=b'9'] | [b'o', b'1'..=b'9', b'-', ..]) {
            Self::Gpt { reasons: true }
        } else if name.contains("claude") {
            Self::Claude { version: (major, numbers.next().unwrap_or(0)) }
        } else if name.starts_with("gemini") {
            Self::Gemini { major }
        } else {
            Self::Other
        }
    }

    pub fn takes_temperature(self, reasoning_effort: Option<&str>) -> bool {
        match self {
            Self::Gpt { reasons } => !reasons,
            Self::Claude { version } => version < (4, 7) && matches!(reasoning_effort, None | Some("none")),
            Self::Gemini { .. } | Self::Other => true,
        }
    }

    /// Elsewhere an enforced schema is refused beside tools, or silently keeps them from being called.
    pub fn combines_tools_and_schema(self) -> bool {
        match self {
            Self::Gpt { .. } | Self::Claude { .. } => true,
            Self::Gemini { major } => major >= 3,
            Self::Other => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_models_that_accept_a_temperature_get_one() {
        let takes = |name: &&str| Family::of(name).takes_temperature(None);
        let accept = [
            "gpt-4o-2024-08-06",
            "ft:gpt-4.1-mini:acme",
            "gpt-5-chat-latest",
            "openai/gpt-oss-120b",
            "claude-sonnet-4-20250514",
            "claude-haiku-4-5",
            "anthropic/claude-sonnet-4.6",
            "olmo-2",
            "gemini-3.8-flash",
        ];
        let reject = [
            "o3",
            "o4-mini",
            "gpt-5-mini",
            "openai/gpt-6.1-sol",
            "claude-opus-4-7",
            "claude-sonnet-5",
            "claude-next",
        ];
        assert_eq!(accept.into_iter().find(|name| !takes(name)), None);
        assert_eq!(reject.into_iter().find(takes), None);
        assert!(!Family::of("claude-haiku-4-5").takes_temperature(Some("low")));
    }
}
