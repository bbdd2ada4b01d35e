//! Calls to model providers: one request in no vendor's format goes in, and one priced reply comes out.

mod cache;
mod call;
mod endpoint;
mod failure;
mod family;
mod gate;
mod pacer;
mod plan;
mod prices;
mod schema;
pub mod wire;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use url::Url;

use crate::config::Env;
use crate::config::providers::{PriceOverride, ProvidersConfig};
use crate::domain::{ErrorCode, Invalid, ModelOutcome, ModelRequest, Rates, RunError, json};
use cache::Cache;
use endpoint::{Clients, Endpoint};
pub use failure::{Failure, Fault};
use family::Family;
use gate::Gate;
use plan::Habits;
use prices::Price;
use schema::Schemas;

/// Every configured provider.
pub struct Providers {
    endpoints: IndexMap<String, Arc<Endpoint>>,
    keyless: IndexMap<String, String>,
    default_model: Option<String>,
    prices: HashMap<String, PriceOverride>,
    models: Cache<Model>,
    schemas: Schemas,
}

/// What is known of one model, worked out at its first use.
struct Model {
    /// `provider/model`.
    id: String,
    /// The provider's name for it.
    name: String,
    family: Family,
    endpoint: Arc<Endpoint>,
    url: Url,
    stream_url: Url,
    price: Price,
    habits: Habits,
    gate: Gate,
}

impl Providers {
    pub fn from_env(env: &Env) -> Result<Self> {
        let config = ProvidersConfig::load(env)?;
        prices::load_table_in_background();
        prices::check_references(&config.prices)?;
        let mut clients = Clients::default();
        let mut endpoints = IndexMap::new();
        for settings in config.providers {
            let name = settings.name.clone();
            let endpoint =
                Endpoint::new(settings, &mut clients).with_context(|| format!("provider `{name}`"))?;
            endpoints.insert(name, Arc::new(endpoint));
        }
        Ok(Self {
            endpoints,
            keyless: config.keyless,
            default_model: config.default_model,
            prices: config.prices,
            models: Cache::new(4096),
            schemas: Schemas::default(),
        })
    }

    /// `AGENT_LOOPS_MODEL`, or else a model of the first provider whose key is set.
    pub fn default_model(&self) -> Option<&str> {
        self.default_model.as_deref()
    }

    /// Whether `model` is well-formed and its provider configured. The error's path is empty.
    pub fn check_model(&self, model: &str) -> Result<(), Invalid> {
        self.locate(model).map(drop)
    }

    /// `None` when the model has no price.
    pub fn rates(&self, model: &str) -> Option<Rates> {
        self.model(model).ok()?.price.rates()
    }

    /// Calls one model, with retries and throttling. When `stop` gives an error the call fails with it,
    /// and keeps what its tries have used.
    pub async fn call(
        &self,
        model: &str,
        request: ModelRequest<'_>,
        stop: impl Future<Output = RunError>,
    ) -> ModelOutcome {
        let model = match self.model(model) {
            Ok(model) => model,
            // Another replica, with other settings, accepted the run.
            Err(invalid) => {
                return ModelOutcome::failed(RunError::new(ErrorCode::ProviderAuth, invalid.detail));
            }
        };
        let protocol = model.endpoint.settings.protocol;
        let schema = request.schema.map(|schema| self.schemas.fit(schema, protocol));
        call::call(&model, &request, schema.as_deref(), stop).await
    }

    fn model(&self, id: &str) -> Result<Arc<Model>, Invalid> {
        if let Some(model) = self.models.get(id) {
            return Ok(model);
        }
        let (endpoint, name) = self.locate(id)?;
        let settings = &endpoint.settings;
        let model = Model {
            id: id.to_owned(),
            name: name.to_owned(),
            family: Family::of(name),
            url: wire::url(settings.protocol, &settings.base_url, name, false),
            stream_url: wire::url(settings.protocol, &settings.base_url, name, true),
            price: Price::of(settings, name, &self.prices),
            endpoint: endpoint.clone(),
            habits: Habits::default(),
            gate: Gate::default(),
        };
        Ok(self.models.keep(id.to_owned(), model))
    }

    fn locate<'a>(&self, id: &'a str) -> Result<(&Arc<Endpoint>, &'a str), Invalid> {
        let is_plain = id.len() <= 256 && id.bytes().all(|byte| byte.is_ascii_graphic());
        let parts = id.split_once('/').filter(|(provider, name)| !provider.is_empty() && !name.is_empty());
        let Some((provider, name)) = parts.filter(|_| is_plain) else {
            let shown = json::shorten(id, 80);
            let detail =
                format!("`{shown}` is not a model. Write `provider/model`, such as `openai/gpt-5-mini`.");
            return Err(Invalid::field("", detail).with_code("invalid_model"));
        };
        if let Some(endpoint) = self.endpoints.get(provider) {
            return Ok((endpoint, name));
        }
        if let Some(variable) = self.keyless.get(provider) {
            let detail = format!("The provider `{provider}` has no key. Set {variable} for the service.");
            return Err(Invalid::field("", detail).with_code("provider_not_configured"));
        }
        let known = self.endpoints.keys().chain(self.keyless.keys()).map(String::as_str);
        let mut unknown = Invalid::unknown_name("unknown_provider", "", "provider", provider, known);
        unknown.detail += " Add others in agent-loops.toml.";
        Err(unknown)
    }
}
