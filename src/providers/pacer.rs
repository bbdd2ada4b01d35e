//! The limits that an operator has put on a provider.

use std::num::NonZeroU32;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

use crate::config::providers::ProviderSettings;
use crate::domain::ModelRequest;

pub struct Pacer {
    slots: Semaphore,
    /// Keeps waiters in order, so that small calls cannot starve a large one.
    line: Mutex<()>,
    requests: Option<DefaultDirectRateLimiter>,
    tokens: Option<(DefaultDirectRateLimiter, NonZeroU32)>,
}

impl Pacer {
    /// `None` when the provider has no limits.
    pub fn new(settings: &ProviderSettings) -> Option<Self> {
        settings.max_concurrency.or(settings.requests_per_minute).or(settings.tokens_per_minute)?;
        let slots = settings.max_concurrency.map_or(Semaphore::MAX_PERMITS, |calls| calls.get() as usize);
        // Providers enforce a minute's limit over shorter spans too, so a burst is one second's worth.
        let by_the_second =
            |rate: NonZeroU32| Quota::per_minute(rate).allow_burst(at_least_one(rate.get() / 60));
        Some(Self {
            slots: Semaphore::new(slots),
            line: Mutex::new(()),
            requests: settings.requests_per_minute.map(by_the_second).map(RateLimiter::direct),
            tokens: settings
                .tokens_per_minute
                .map(|rate| (RateLimiter::direct(Quota::per_minute(rate)), rate)),
        })
    }

    pub async fn admit(&self, request: &ModelRequest<'_>) -> Option<SemaphorePermit<'_>> {
        let _first = self.line.lock().await;
        let permit = self.slots.acquire().await.ok();
        if let Some((limiter, per_minute)) = &self.tokens {
            let _fits_the_burst = limiter.until_n_ready(estimate(request).min(*per_minute)).await;
        }
        if let Some(limiter) = &self.requests {
            limiter.until_ready().await;
        }
        permit
    }
}

/// As providers count before they answer: the text's length, and the most that the reply may take.
fn estimate(request: &ModelRequest<'_>) -> NonZeroU32 {
    let bytes: usize = request.messages.iter().map(|message| message.content.len()).sum();
    at_least_one(u32::try_from(bytes / 4).unwrap_or(u32::MAX).saturating_add(request.max_tokens.unwrap_or(0)))
}

fn at_least_one(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN)
}
