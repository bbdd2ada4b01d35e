//! Ties a run to the request that started it, on whichever replica it is executed.

use http::{HeaderMap, HeaderName};

use crate::domain::Origin;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
const MOST_BYTES: usize = 128;

tokio::task_local! {
    pub static CURRENT: Origin;
}

/// Keeps the caller's or a proxy's id, if it is a plain one, and else makes one up.
pub fn of_request(headers: &HeaderMap) -> Origin {
    let is_plain = |text: &&str| {
        (1..=MOST_BYTES).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:=/+".contains(&byte))
    };
    let plain = |name| headers.get(name)?.to_str().ok().filter(is_plain).map(str::to_owned);
    Origin {
        request_id: plain(REQUEST_ID).unwrap_or_else(|| format!("{:016x}", fastrand::u64(..))),
        traceparent: plain(TRACEPARENT),
    }
}

/// The request that this task is answering, if it is answering one.
pub fn current() -> Option<Origin> {
    CURRENT.try_with(Origin::clone).ok()
}
