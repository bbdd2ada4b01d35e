//! The `Loop` trait, and the loops that a service knows.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Context;
use crate::domain::schema::Schema;
use crate::domain::{ErrorCode, Invalid, Iteration, Object, RunError, RunSpec, json};

/// A way of thinking through a task.
///
/// After a crash or a wait `run` starts again from the top, so it must depend on nothing but its
/// context and its options: no clock, no randomness and no I/O of its own.
pub trait Loop: Send + Sync + 'static {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    /// The loop does the task several times over, so tools with side effects are mocked or refused.
    const SAMPLES: bool = false;
    /// Callers may choose it. Unlisted loops do the service's own work.
    const LISTED: bool = true;

    /// An option named `models`, or ending in `Model`, is checked as a model at submission.
    type Options: DeserializeOwned + JsonSchema + Send;

    fn run(
        &self,
        ctx: &mut Context,
        options: Self::Options,
    ) -> impl Future<Output = Result<Answer, RunError>> + Send;

    /// Refuses, at submission, what the options' schema cannot.
    fn validate(&self, _options: &Self::Options, _spec: &RunSpec) -> Result<(), Invalid> {
        Ok(())
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoOptions {}

/// What a loop ends with.
#[derive(Debug, Clone, Default)]
pub struct Answer {
    pub text: String,
    /// Why the loop settled for an answer that it does not approve, such as `max_iterations_reached`.
    pub shortfall: Option<String>,
    /// The run's `data`, for a loop that makes its own.
    pub data: Option<Value>,
    pub score: Option<u32>,
    pub iterations: Option<u32>,
    pub history: Vec<Iteration>,
}

impl Answer {
    pub fn approved(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unapproved(text: impl Into<String>, why: impl ToString) -> Self {
        Self { shortfall: Some(why.to_string()), ..Self::approved(text) }
    }
}

/// A loop as `GET /loops` shows it.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct LoopInfo {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its `options`.
    pub options: Value,
    /// Used when neither the request nor the agent names a loop.
    pub default: bool,
    /// The version of a scripted loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i32>,
}

/// The schema of a loop's options, with those that every loop takes added.
pub struct OptionsSchema(Schema);

impl OptionsSchema {
    pub fn new(mut schema: Value) -> Result<Self, String> {
        let keywords = schema.as_object_mut().ok_or("it must be an object")?;
        let properties = keywords.entry("properties").or_insert_with(|| json!({}));
        properties.as_object_mut().ok_or("`properties` must be an object")?.insert(
            "maxTurns".into(),
            json!({
                "description": "The most model turns in one go at the task; the last may call no tool.",
                "type": "integer", "minimum": 1, "maximum": 1000, "default": super::tools::DEFAULT_MAX_TURNS,
            }),
        );
        Schema::compile(schema).map(Self)
    }

    pub fn source(&self) -> &Value {
        self.0.source()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.source()["properties"].as_object().into_iter().flat_map(Object::keys).map(String::as_str)
    }

    pub fn validate(&self, options: &Object) -> Result<(), Invalid> {
        let is_closed = self.source()["additionalProperties"] == false;
        if let Some(name) = options.keys().find(|name| is_closed && !self.names().any(|known| known == *name))
        {
            let path = format!("options.{name}");
            return Err(Invalid::unknown_name("unknown_field", path, "option", name, self.names()));
        }
        self.0.check_field(&Value::Object(options.clone())).map_err(|invalid| invalid.under("options"))
    }
}

/// A loop with its options' type erased.
pub trait DynLoop: Send + Sync {
    fn description(&self) -> &str;
    fn options_schema(&self) -> &OptionsSchema;
    fn samples(&self) -> bool;
    fn is_listed(&self) -> bool;
    /// Called once the options fit their schema.
    fn validate(&self, spec: &RunSpec) -> Result<(), Invalid>;
    fn run<'a>(&'a self, ctx: &'a mut Context) -> BoxFuture<'a, Result<Answer, RunError>>;
}

struct Registered<L> {
    inner: L,
    schema: OptionsSchema,
}

fn own_options<L: Loop>(spec: &RunSpec) -> Result<L::Options, Invalid> {
    let mut options = spec.options.clone();
    options.shift_remove("maxTurns");
    json::decode(Value::Object(options)).map_err(|invalid| invalid.under("options"))
}

impl<L: Loop> DynLoop for Registered<L> {
    fn description(&self) -> &str {
        L::DESCRIPTION
    }

    fn options_schema(&self) -> &OptionsSchema {
        &self.schema
    }

    fn samples(&self) -> bool {
        L::SAMPLES
    }

    fn is_listed(&self) -> bool {
        L::LISTED
    }

    fn validate(&self, spec: &RunSpec) -> Result<(), Invalid> {
        self.inner.validate(&own_options::<L>(spec)?, spec)
    }

    fn run<'a>(&'a self, ctx: &'a mut Context) -> BoxFuture<'a, Result<Answer, RunError>> {
        Box::pin(async move {
            let options = own_options::<L>(ctx.spec())
                .map_err(|invalid| RunError::new(ErrorCode::ReplayMismatch, invalid.detail))?;
            self.inner.run(ctx, options).await
        })
    }
}

/// The loops that are compiled into a service, by name.
#[derive(Clone, Default)]
pub struct Loops(IndexMap<&'static str, Arc<dyn DynLoop>>);

impl Loops {
    /// Adds a loop, in place of any with the same name.
    pub fn with<L: Loop>(mut self, inner: L) -> Self {
        let settings = schemars::generate::SchemaSettings::default().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let schema = settings.into_generator().into_root_schema_for::<L::Options>().to_value();
        let schema = OptionsSchema::new(schema).expect("a loop's options are a struct");
        self.0.insert(L::NAME, Arc::new(Registered { inner, schema }));
        self
    }

    pub fn get(&self, name: &str) -> Option<&Arc<dyn DynLoop>> {
        self.0.get(name)
    }

    pub fn listed(&self) -> impl Iterator<Item = (&'static str, &Arc<dyn DynLoop>)> {
        self.0.iter().filter(|(_, found)| found.is_listed()).map(|(name, found)| (*name, found))
    }
}
