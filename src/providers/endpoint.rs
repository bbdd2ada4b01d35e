//! One provider's server: its connections, its credentials, and one exchange with it.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use nix::errno::Errno;
use regex::Regex;
use reqwest::{Client, Response};
use secrecy::ExposeSecret;
use tokio::time::{Instant, timeout, timeout_at};
use url::{Host, Url};

use super::failure::{Failure, Fault};
use super::pacer::Pacer;
use super::wire::{self, Decoded, OnDelta};
use crate::config::providers::{Protocol, ProviderSettings};
use crate::domain::{REDACTED, json};

/// The longest silence within a reply. A reasoning model can be quiet for minutes.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

pub struct Endpoint {
    pub settings: ProviderSettings,
    pub pacer: Option<Pacer>,
    pub is_openrouter: bool,
    client: Client,
    headers: HeaderMap,
}

/// Built only when needed, since reading the system's certificates slows start-up.
#[derive(Default)]
pub struct Clients {
    loopback: Option<Client>,
    remote: Option<Client>,
}

impl Clients {
    fn reaching(&mut self, url: &Url) -> Result<Client> {
        let is_plain_loopback = url.scheme() == "http"
            && match url.host() {
                Some(Host::Ipv4(address)) => address.is_loopback(),
                Some(Host::Ipv6(address)) => address.is_loopback(),
                host => host == Some(Host::Domain("localhost")),
            };
        let kept = if is_plain_loopback { &mut self.loopback } else { &mut self.remote };
        if let Some(client) = kept {
            return Ok(client.clone());
        }
        crate::outbound::install_crypto();
        let builder = Client::builder()
            // HTTP/2 would put every call on one connection, where about a hundred run and the rest wait.
            .http1_only()
            // A redirect would carry the key to another host.
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(Duration::from_secs(30))
            .pool_idle_timeout(Duration::from_secs(50));
        let builder = if is_plain_loopback { builder.no_proxy().tls_certs_only([]) } else { builder };
        Ok(kept.insert(builder.build()?).clone())
    }
}

impl Endpoint {
    pub fn new(settings: ProviderSettings, clients: &mut Clients) -> Result<Self> {
        Ok(Self {
            client: clients.reaching(&settings.base_url)?,
            headers: headers(&settings)?,
            pacer: Pacer::new(&settings),
            is_openrouter: settings.name == "openrouter"
                || settings.base_url.domain() == Some("openrouter.ai"),
            settings,
        })
    }

    pub fn post<'a>(
        &'a self,
        url: &Url,
        body: Vec<u8>,
        on_delta: OnDelta<'a>,
    ) -> impl Future<Output = Decoded> + use<'a> {
        let mut request = reqwest::Request::new(Method::POST, url.clone());
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = Some(body.into());
        let deadline = Instant::now() + self.settings.timeout;
        let pending = self.client.execute(request);
        async move {
            // Boxed, so that the thousands of calls that are waiting hold no room for decoding.
            let reading = match timeout_at(deadline, pending).await {
                Ok(Ok(response)) => Box::pin(self.read(response, deadline, on_delta)),
                Ok(Err(error)) => return self.broken(error).into(),
                Err(_) => return self.timed_out().into(),
            };
            reading.await
        }
    }

    async fn read(&self, mut response: Response, deadline: Instant, on_delta: OnDelta<'_>) -> Decoded {
        let (status, headers) = (response.status().as_u16(), std::mem::take(response.headers_mut()));
        let chunks = futures_util::stream::try_unfold(&mut response, |response| async move {
            Ok(self.next_chunk(response, deadline).await?.map(|chunk| (chunk, response)))
        });
        // Boxed, or the compiler cannot prove that a loop which awaits this is `Send`.
        let chunks = futures_util::StreamExt::boxed(chunks);
        let decoded = wire::decode(self.settings.protocol, status, &headers, chunks, on_delta).await;
        if decoded.reply.is_ok() {
            // A stream's last event comes just before its end, and only an ended reply frees the connection.
            let _end = timeout(Duration::from_millis(50), response.chunk()).await;
        }
        decoded
    }

    async fn next_chunk(&self, response: &mut Response, deadline: Instant) -> Result<Option<Bytes>, Failure> {
        let now = Instant::now();
        match timeout_at(deadline.min(now + LONGEST_SILENCE), response.chunk()).await {
            Ok(chunk) if now < deadline => chunk.map_err(|error| self.broken(error)),
            _ => Err(self.timed_out()),
        }
    }

    fn timed_out(&self) -> Failure {
        let seconds = self.settings.timeout.as_secs_f64();
        Failure::new(Fault::TimedOut, format!("the reply stalled, or did not end within {seconds} s"))
    }

    fn broken(&self, error: reqwest::Error) -> Failure {
        let what = if error.is_connect() { "cannot connect to" } else { "lost the connection to" };
        let error = error.without_url();
        let causes = || std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let errno = causes().find_map(|cause| cause.downcast_ref::<std::io::Error>()?.raw_os_error());
        let fault = match errno.map(Errno::from_raw) {
            Some(Errno::EMFILE | Errno::ENFILE | Errno::ENOBUFS) if error.is_connect() => Fault::NoSocket,
            Some(Errno::EADDRNOTAVAIL) if error.is_connect() => Fault::NoAddress,
            _ => Fault::Unavailable,
        };
        let (origin, cause) = (self.settings.base_url.origin().ascii_serialization(), causes().last());
        Failure::new(fault, format!("{what} {origin}: {}", cause.unwrap_or(&error)))
    }

    /// A provider's words, shortened, without the keys, parts of keys and account ids that they may quote.
    pub fn redact(&self, message: &str) -> String {
        static LOOKS_SECRET: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)\b(?:(?:sk|gsk|xai|org|proj)[-_]|AIza)[\w*-]{6,}|[\w-]*\*{3,}[\w-]*")
                .expect("the pattern is valid")
        });
        let key = self.settings.key.iter().map(ExposeSecret::expose_secret);
        let secrets = key.chain(self.settings.headers.values().map(String::as_str));
        // Shorter ones are placeholders for servers that need no key, and occur in ordinary words.
        let secrets = secrets.filter(|secret| secret.len() >= 6);
        let message = secrets.fold(message.to_owned(), |message, secret| message.replace(secret, REDACTED));
        json::shorten(&LOOKS_SECRET.replace_all(&message, REDACTED), 600).replace(char::is_control, " ")
    }
}

fn headers(settings: &ProviderSettings) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(USER_AGENT, HeaderValue::from_static(concat!("agent-loops/", env!("CARGO_PKG_VERSION"))));
    if settings.protocol == Protocol::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    let key = settings.key.as_ref().map(|key| {
        let name = settings.key_header.as_deref().unwrap_or(match settings.protocol {
            Protocol::Chat | Protocol::Responses => "authorization",
            Protocol::Anthropic => "x-api-key",
            Protocol::Gemini => "x-goog-api-key",
        });
        let scheme = if name.eq_ignore_ascii_case("authorization") { "Bearer " } else { "" };
        (name, format!("{scheme}{}", key.expose_secret()))
    });
    let extra = settings.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
    for (name, value) in key.into_iter().chain(extra) {
        let unfit = || format!("the header `{name}` has a character that HTTP does not allow");
        let mut value = HeaderValue::try_from(value).with_context(unfit)?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).with_context(unfit)?, value);
    }
    Ok(headers)
}
