//! Which providers exist and what their models cost: presets, `agent-loops.toml` and the environment.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use url::Url;

use super::Env;

pub const FILE_NAME: &str = "agent-loops.toml";

/// The commented file that `init` writes.
pub const TEMPLATE: &str = include_str!("agent-loops.toml");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

/// How a server is told the schema of a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StructuredOutput {
    Schema,
    /// For servers that accept a schema and may ignore it.
    SchemaAndPrompt,
    JsonObject,
    Prompt,
}

pub struct ProviderSettings {
    pub name: String,
    pub protocol: Protocol,
    pub base_url: Url,
    /// The URL is not the vendor's own, so any server may be behind it.
    pub custom_url: bool,
    pub key: Option<SecretString>,
    pub key_variable: Option<String>,
    pub key_header: Option<String>,
    pub headers: IndexMap<String, String>,
    pub structured_output: StructuredOutput,
    pub max_concurrency: Option<NonZeroU32>,
    pub requests_per_minute: Option<NonZeroU32>,
    pub tokens_per_minute: Option<NonZeroU32>,
    /// For one try.
    pub timeout: Duration,
    pub retries: u32,
}

/// An operator's price, in dollars per million tokens, or the model whose price applies.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PriceOverride {
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub same_as: Option<String>,
}

pub struct ProvidersConfig {
    pub providers: Vec<ProviderSettings>,
    /// The providers that are known but lack a key, each with the variable to set.
    pub keyless: IndexMap<String, String>,
    pub default_model: Option<String>,
    /// By `provider/model` or `provider/*`.
    pub prices: HashMap<String, PriceOverride>,
}

struct Preset {
    name: &'static str,
    protocol: Protocol,
    base_url: &'static str,
    default_model: &'static str,
}

const fn preset(
    name: &'static str,
    protocol: Protocol,
    base_url: &'static str,
    default_model: &'static str,
) -> Preset {
    Preset { name, protocol, base_url, default_model }
}

/// The first one whose key is set gives the default model.
const PRESETS: [Preset; 9] = [
    preset("openai", Protocol::Responses, "https://api.openai.com/v1", "gpt-5-mini"),
    preset("anthropic", Protocol::Anthropic, "https://api.anthropic.com", "claude-sonnet-5-5"),
    preset("gemini", Protocol::Gemini, "https://generativelanguage.googleapis.com", "gemini-3.8-flash"),
    preset("openrouter", Protocol::Chat, "https://openrouter.ai/api/v1", "openai/gpt-5-mini"),
    preset("groq", Protocol::Chat, "https://api.groq.com/openai/v1", "openai/gpt-oss-120b"),
    preset("deepseek", Protocol::Chat, "https://api.deepseek.com", "deepseek-flash"),
    preset("mistral", Protocol::Chat, "https://api.mistral.ai/v1", "mistral-small-latest"),
    preset("xai", Protocol::Chat, "https://api.x.ai/v1", "grok-4.3"),
    preset("ollama", Protocol::Chat, "https://ollama.com/v1", "gpt-oss:120b"),
];

/// Where Ollama is when no key asks for its cloud.
const LOCAL_OLLAMA: &str = "http://127.0.0.1:11434/v1";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    providers: IndexMap<String, Section>,
    prices: HashMap<String, PriceOverride>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    base_url: Option<String>,
    protocol: Option<Protocol>,
    api_key_env: Option<String>,
    api_key_header: Option<String>,
    headers: IndexMap<String, String>,
    structured_output: Option<StructuredOutput>,
    max_concurrency: Option<NonZeroU32>,
    requests_per_minute: Option<NonZeroU32>,
    tokens_per_minute: Option<NonZeroU32>,
    timeout_seconds: Option<f64>,
    retries: Option<u32>,
}

impl ProvidersConfig {
    /// Reads the file at `AGENT_LOOPS_CONFIG`, or the one in the working folder if there is one.
    pub fn load(env: &Env) -> Result<Self> {
        let named = env.get("AGENT_LOOPS_CONFIG");
        let path = named.unwrap_or(FILE_NAME);
        let file = match std::fs::read_to_string(path) {
            Err(error) if named.is_none() && error.kind() == ErrorKind::NotFound => Ok(File::default()),
            text => text.map_err(anyhow::Error::from).and_then(|text| File::parse(&text)),
        };
        Self::new(file.with_context(|| format!("cannot read {path}"))?, env)
    }

    fn new(mut file: File, env: &Env) -> Result<Self> {
        let mut config = Self {
            providers: Vec::new(),
            keyless: IndexMap::new(),
            default_model: env.get("AGENT_LOOPS_MODEL").map(str::to_owned),
            prices: file.prices,
        };
        for preset in &PRESETS {
            let section = file.providers.shift_remove(preset.name).unwrap_or_default();
            config.add_preset(preset, section, env)?;
        }
        for (name, section) in file.providers {
            match section.api_key_env.as_ref().filter(|variable| env.get(variable).is_none()) {
                Some(variable) => drop(config.keyless.insert(name, variable.clone())),
                None => config.providers.push(section.into_settings(name, true, env)?),
            }
        }
        Ok(config)
    }

    fn add_preset(&mut self, preset: &Preset, mut section: Section, env: &Env) -> Result<()> {
        let prefix = preset.name.to_uppercase();
        let key_variable = section.api_key_env.get_or_insert_with(|| format!("{prefix}_API_KEY")).clone();
        let has_key = env.get(&key_variable).is_some();
        let mut base_url = env.get(&format!("{prefix}_BASE_URL")).map(str::to_owned).or(section.base_url);
        match preset.name {
            "openai" => {
                let usual = base_url.is_some().then_some(Protocol::Chat);
                section.protocol = openai_protocol(env)?.or(section.protocol).or(usual);
            }
            "deepseek" => drop(section.structured_output.get_or_insert(StructuredOutput::JsonObject)),
            "ollama" => {
                section.structured_output.get_or_insert(StructuredOutput::SchemaAndPrompt);
                // Ollama's own tools take its address without the `/v1`.
                let with_v1 =
                    |url: String| format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/v1"));
                base_url = base_url.map(with_v1).or((!has_key).then(|| LOCAL_OLLAMA.to_owned()));
            }
            _ => {}
        }
        let custom_url = base_url.as_ref().is_some_and(|url| url.trim_end_matches('/') != preset.base_url);
        if !has_key && !custom_url {
            self.keyless.insert(preset.name.to_owned(), key_variable);
            return Ok(());
        }
        if has_key {
            self.default_model.get_or_insert_with(|| format!("{}/{}", preset.name, preset.default_model));
        }
        section.base_url = base_url.or_else(|| Some(preset.base_url.to_owned()));
        section.protocol.get_or_insert(preset.protocol);
        self.providers.push(section.into_settings(preset.name.to_owned(), custom_url, env)?);
        Ok(())
    }
}

fn openai_protocol(env: &Env) -> Result<Option<Protocol>> {
    let Some(name) = env.get("AGENT_LOOPS_OPENAI_PROTOCOL") else { return Ok(None) };
    let protocol: Result<_, serde::de::value::Error> = Protocol::deserialize(name.into_deserializer());
    match protocol {
        Ok(protocol @ (Protocol::Chat | Protocol::Responses)) => Ok(Some(protocol)),
        _ => bail!("AGENT_LOOPS_OPENAI_PROTOCOL is `{name}`; it must be `responses` or `chat`"),
    }
}

impl File {
    fn parse(text: &str) -> Result<Self> {
        // The parser's own report quotes the line, which may hold a key that was pasted there.
        let file: Self = toml::from_str(text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        for (name, section) in &file.providers {
            section.check(name).with_context(|| format!("in [providers.{name}]"))?;
        }
        for (model, price) in &file.prices {
            let provider = model.split_once('/').map_or("", |(provider, _)| provider);
            let is_known = file.providers.contains_key(provider) || is_preset(provider);
            let within = || format!("in [prices.\"{model}\"]");
            ensure!(is_known, "{}: the name must be `provider/model`, with a known provider", within());
            price.check().with_context(within)?;
        }
        Ok(file)
    }
}

fn is_preset(name: &str) -> bool {
    PRESETS.iter().any(|preset| preset.name == name)
}

impl Section {
    fn check(&self, name: &str) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
        ensure!(name.chars().all(is_plain), "a provider's name takes lower-case letters, digits, - and _");
        ensure!(is_preset(name) || self.base_url.is_some(), "`base_url` is required");
        let is_variable = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        ensure!(
            self.api_key_env.iter().all(|variable| variable.chars().all(is_variable)),
            "`api_key_env` takes the name of a variable, such as MY_API_KEY, and not the key itself"
        );
        let is_sane = |seconds: &f64| (0.01..=86_400.0).contains(seconds);
        ensure!(self.timeout_seconds.iter().all(is_sane), "`timeout_seconds` must be from 0.01 to 86400");
        ensure!(self.retries <= Some(20), "`retries` must be from 0 to 20");
        Ok(())
    }

    fn into_settings(self, name: String, custom_url: bool, env: &Env) -> Result<ProviderSettings> {
        let base_url = Url::parse(&self.base_url.unwrap_or_default()).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        });
        let base_url = base_url.with_context(|| {
            format!(
                "the base URL of `{name}` must start with http:// or https:// and hold no user or password"
            )
        })?;
        let timeout = env.number("AGENT_LOOPS_PROVIDER_TIMEOUT_SECONDS", 0.01..=86_400.0)?;
        let retries = env.number("AGENT_LOOPS_PROVIDER_RETRIES", 0..=20)?;
        Ok(ProviderSettings {
            name,
            protocol: self.protocol.unwrap_or(Protocol::Chat),
            base_url,
            custom_url,
            key: self.api_key_env.as_ref().and_then(|variable| env.get(variable)).map(SecretString::from),
            key_variable: self.api_key_env,
            key_header: self.api_key_header,
            headers: self.headers,
            structured_output: self.structured_output.unwrap_or(StructuredOutput::Schema),
            max_concurrency: self.max_concurrency,
            requests_per_minute: self.requests_per_minute,
            tokens_per_minute: self.tokens_per_minute,
            timeout: Duration::from_secs_f64(self.timeout_seconds.or(timeout).unwrap_or(600.0)),
            retries: self.retries.or(retries).unwrap_or(4),
        })
    }
}

impl PriceOverride {
    fn check(&self) -> Result<()> {
        let amounts = [self.input, self.output, self.cache_read, self.cache_write];
        let is_whole = match &self.same_as {
            Some(model) => model.contains('/') && amounts.iter().all(Option::is_none),
            None => self.input.is_some() && self.output.is_some(),
        };
        ensure!(is_whole, "give `input` and `output`, or `same_as = \"provider/model\"` alone");
        let is_sane = |amount: &f64| (0.0..=1e6).contains(amount);
        ensure!(
            amounts.iter().flatten().all(is_sane),
            "a price is from 0 to 1000000 dollars per million tokens"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests;
