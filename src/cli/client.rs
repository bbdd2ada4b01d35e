//! The commands' HTTP client.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use backon::{ConstantBuilder, Retryable};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::{Host, Url};

use super::WrongCall;

/// How long a command that is following work waits for a restarting service.
const RESTART_SECONDS: usize = 60;

pub struct Client {
    http: reqwest::Client,
    base: String,
}

#[derive(Default, Deserialize)]
struct Problem {
    detail: Option<String>,
}

impl Client {
    pub fn new(url: &Url, api_key: Option<&SecretString>) -> Result<Self> {
        let mut headers = HeaderMap::new();
        if let Some(key) = api_key {
            let mut value = HeaderValue::try_from(format!("Bearer {}", key.expose_secret()))
                .map_err(|_| WrongCall("AGENT_LOOPS_API_KEY holds a character that no key has".into()))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        crate::outbound::install_crypto();
        let mut http = reqwest::Client::builder()
            .default_headers(headers)
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(300));
        if is_loopback(url) {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, base: url.as_str().trim_end_matches('/').to_owned() })
    }

    pub fn parse_url(text: &str) -> Result<Url, WrongCall> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| WrongCall(format!("`{text}` is not a URL such as http://127.0.0.1:8080")))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &serde_json::Value) -> Result<T> {
        self.send(self.request(Method::POST, path).json(body)).await
    }

    /// Waits up to a second for the work at `path` to end. Work outlives a restart of the service,
    /// so this does too.
    pub async fn poll<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let path = format!("{path}?wait=1");
        let each_second = ConstantBuilder::new().with_max_times(RESTART_SECONDS);
        (|| self.get(&path)).retry(each_second).when(|error| !error.is::<WrongCall>()).await
    }

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let unreachable = || format!("cannot reach the service at {}", self.base);
        let response = request.send().await.with_context(unreachable)?;
        let status = response.status();
        let body = response.bytes().await.with_context(unreachable)?;
        if !status.is_success() {
            return Err(self.refusal(status, serde_json::from_slice(&body).unwrap_or_default()));
        }
        serde_json::from_slice(&body)
            .with_context(|| format!("{} does not answer as this version of agent-loops does", self.base))
    }

    fn refusal(&self, status: StatusCode, problem: Problem) -> anyhow::Error {
        let mut message = problem.detail.unwrap_or_else(|| format!("{} answered {status}.", self.base));
        if status == StatusCode::UNAUTHORIZED {
            message += " Commands send the key in AGENT_LOOPS_API_KEY.";
        }
        if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS {
            return WrongCall(message).into();
        }
        anyhow!(message)
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
