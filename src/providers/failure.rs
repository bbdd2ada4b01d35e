//! Why a try failed, told from the reply's body first and its status second.

use std::time::{Duration, SystemTime};

use http::HeaderMap;
use serde_json::Value;

use crate::domain::ErrorCode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Auth,
    /// The account is empty, or has used up its day.
    Quota,
    Rejected,
    ContextLength,
    /// A content filter turned the prompt down.
    Filtered,
    RateLimited,
    Unavailable,
    TimedOut,
    /// The provider turned down what its own model wrote.
    BadGeneration,
    Oversized,
    /// This process is out of file descriptors.
    NoSocket,
    /// This machine is out of ports, or has no address of the kind needed.
    NoAddress,
}

impl Fault {
    pub fn code(self) -> ErrorCode {
        match self {
            Self::Auth => ErrorCode::ProviderAuth,
            Self::Quota => ErrorCode::ProviderQuota,
            Self::Rejected => ErrorCode::ProviderRejected,
            Self::ContextLength => ErrorCode::ContextLength,
            Self::Filtered => ErrorCode::Refused,
            Self::BadGeneration => ErrorCode::InvalidOutput,
            _ => ErrorCode::ProviderUnavailable,
        }
    }

    /// Its name in metrics and logs.
    pub fn label(self) -> &'static str {
        match self {
            Self::Auth => "auth",
            Self::Quota => "quota",
            Self::Rejected => "rejected",
            Self::ContextLength => "context_length",
            Self::Filtered => "filtered",
            Self::RateLimited => "rate_limited",
            Self::Unavailable => "unavailable",
            Self::TimedOut => "timed_out",
            Self::BadGeneration => "bad_generation",
            Self::Oversized => "oversized",
            Self::NoSocket | Self::NoAddress => "no_socket",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", fault.label())]
pub struct Failure {
    pub fault: Fault,
    /// May quote the provider, and so is redacted before anyone sees it.
    pub message: String,
    pub retry_after: Option<Duration>,
    /// The provider's own word on it, from `x-should-retry`.
    pub should_retry: Option<bool>,
}

const QUOTA_CODES: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit_reached",
    "billing_not_active",
    "enforced_spend_limit_reached",
];
const QUOTA_WORDS: &[&str] = &[
    "credit balance",
    "insufficient balance",
    "api usage limits",
    "spending limit",
    "all available credits",
    "credits are depleted",
];
const AUTH_CODES: &[&str] =
    &["authentication_error", "permission_error", "invalid_api_key", "api_key_invalid"];
const CONTEXT_CODES: &[&str] = &["context_length_exceeded", "exceed_context_size_error"];
const CONTEXT_WORDS: &[&str] = &[
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "maximum prompt length",
    "maximum number of tokens allowed",
];
/// Faults that no retry mends, though they come as 429 (OpenAI) or 500 (llama.cpp).
const PERMANENT_WORDS: &[&str] = &["request too large for", "--jinja", "input is not supported"];
const RATE_CODES: &[&str] = &["rate_limit_error", "rate_limit_exceeded", "resource_exhausted"];
const REJECTION_CODES: &[&str] =
    &["invalid_request_error", "invalid_prompt", "invalid_argument", "not_found_error"];

impl Failure {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into(), retry_after: None, should_retry: None }
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Fault::Unavailable, message)
    }

    /// A reply whose status is not success.
    pub fn of_reply(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let mut failure = match serde_json::from_slice::<Value>(body) {
            Ok(body) => {
                let body = body.get(0).unwrap_or(&body);
                Self::classify(Some(status), body.get("error").unwrap_or(body))
            }
            // A proxy's page says no more than its status does.
            Err(_) if body.trim_ascii_start().starts_with(b"<") => {
                Self::classify(Some(status), &"an HTML page".into())
            }
            Err(_) => Self::classify(Some(status), &String::from_utf8_lossy(body).trim().into()),
        };
        let separator = if failure.message.is_empty() { "" } else { ": " };
        failure.message = format!("HTTP {status}{separator}{}", failure.message);
        failure.retry_after = retry_after(headers).or(failure.retry_after);
        failure.should_retry = header(headers, "x-should-retry").and_then(|value| value.parse().ok());
        failure
    }

    /// An error object inside a reply whose status was success.
    pub fn within_success(error: &Value) -> Self {
        Self::classify(None, error)
    }

    fn classify(status: Option<u16>, error: &Value) -> Self {
        let details = || error["details"].as_array().into_iter().flatten();
        let codes = [&error["code"], &error["type"], &error["status"], &error["details"]["error_code"]];
        let codes = codes.into_iter().chain(details().map(|detail| &detail["reason"]));
        let codes: Vec<String> = codes.filter_map(Value::as_str).map(str::to_lowercase).collect();
        let is = |known: &[&str]| codes.iter().any(|code| known.contains(&code.as_str()));

        let message = message_of(error);
        let lower = message.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| lower.contains(word));

        let stated = [&error["status_code"], &error["code"]].into_iter().filter_map(Value::as_u64);
        let status = stated.into_iter().find(|code| (400..600).contains(code)).or(status.map(u64::from));
        let mut violations = details().filter_map(|detail| detail["violations"].as_array()).flatten();
        let is_daily =
            violations.any(|limit| limit["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")));

        let fault = match status {
            _ if is(QUOTA_CODES) || says(QUOTA_WORDS) || is_daily => Fault::Quota,
            _ if is(AUTH_CODES) || says(&["incorrect api key"]) => Fault::Auth,
            _ if is(&["tool_use_failed", "json_validate_failed"]) => Fault::BadGeneration,
            _ if is(&["content_filter", "content_policy_violation"]) => Fault::Filtered,
            _ if is(CONTEXT_CODES) || (status != Some(429) && says(CONTEXT_WORDS)) => Fault::ContextLength,
            _ if says(PERMANENT_WORDS) => Fault::Rejected,
            _ if is(RATE_CODES) => Fault::RateLimited,
            Some(401 | 403) => Fault::Auth,
            Some(402) => Fault::Quota,
            Some(429) => Fault::RateLimited,
            Some(408 | 409 | 500..) => Fault::Unavailable,
            Some(_) => Fault::Rejected,
            None if is(REJECTION_CODES) => Fault::Rejected,
            None => Fault::Unavailable,
        };
        let delay = details().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'));
        Self { retry_after: delay.and_then(|delay| duration(delay, 1.0)), ..Self::new(fault, message) }
    }
}

fn message_of(error: &Value) -> String {
    let message = match error.get("message").or(error.get("detail")).unwrap_or(error) {
        Value::String(message) => message.clone(),
        other => other.to_string(),
    };
    // OpenRouter keeps the cause apart from its own "Provider returned error".
    match error["metadata"]["raw"].as_str() {
        Some(cause) => format!("{message}: {cause}"),
        None => message,
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    header(headers, "retry-after-ms").and_then(|ms| duration(ms, 0.001)).or_else(|| {
        let value = header(headers, "retry-after")?;
        duration(value, 1.0)
            .or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
    })
}

fn duration(number: &str, unit_seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * unit_seconds).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(status: u16, body: Value) -> Failure {
        Failure::of_reply(status, &HeaderMap::new(), body.to_string().as_bytes())
    }

    fn gemini_limit(quota_id: &str) -> Value {
        let details = json!([{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "34.4s"}]);
        let message = "You exceeded your current quota, please check your plan and billing details.";
        json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": details}})
    }

    #[test]
    fn the_body_decides_before_the_status() {
        let spend_limit =
            json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
        for (status, body, fault) in [
            (429, json!({"error": {"code": "insufficient_quota"}}), Fault::Quota),
            (429, json!({"error": spend_limit}), Fault::Quota),
            (400, json!({"error": {"message": "Your credit balance is too low"}}), Fault::Quota),
            (402, json!({"error": {"type": "invalid_request_error"}}), Fault::Quota),
            (429, gemini_limit("RequestsPerDayPerProject"), Fault::Quota),
            (429, gemini_limit("RequestsPerMinutePerProject"), Fault::RateLimited),
            (
                429,
                json!({"error": {"code": "rate_limit_exceeded", "message": "Request too large for x"}}),
                Fault::Rejected,
            ),
            (400, json!([{"error": {"details": [{"reason": "API_KEY_INVALID"}]}}]), Fault::Auth),
            (400, json!({"error": {"message": "prompt is too long: 9 tokens > 8"}}), Fault::ContextLength),
            (400, json!({"error": {"code": "content_filter"}}), Fault::Filtered),
            (400, json!({"error": {"code": "tool_use_failed"}}), Fault::BadGeneration),
            (
                500,
                json!({"error": {"code": 500, "message": "tools param requires --jinja flag"}}),
                Fault::Rejected,
            ),
            (529, json!({"error": {"type": "overloaded_error"}}), Fault::Unavailable),
            (404, json!({"error": "model not found"}), Fault::Rejected),
            (408, json!(null), Fault::Unavailable),
        ] {
            assert_eq!(failure(status, body.clone()).fault, fault, "{status} {body}");
        }
    }

    #[test]
    fn the_delay_comes_from_the_most_exact_hint_that_makes_sense() {
        let delay = |headers: &[(&'static str, &str)]| {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            let body = gemini_limit("PerMinute").to_string();
            Failure::of_reply(429, &headers.collect(), body.as_bytes()).retry_after.unwrap().as_secs_f64()
        };
        assert_eq!(delay(&[("retry-after-ms", "250"), ("retry-after", "9")]), 0.25);
        assert_eq!(delay(&[("retry-after", "1.5")]), 1.5);
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!((3000.0..=3600.0).contains(&delay(&[("retry-after", &in_an_hour)])));
        for nonsense in ["-1", "NaN", "inf", "soon"] {
            assert_eq!(delay(&[("retry-after", nonsense)]), 34.4);
        }
    }
}
