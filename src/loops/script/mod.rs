//! Loops written in JavaScript and uploaded at run time.

mod requests;
mod sandbox;
mod session;

use futures_util::future::BoxFuture;
use serde_json::json;

use crate::domain::{ErrorCode, Invalid, RunError, RunSpec, ScriptDefinition, json};
use crate::engine::{Answer, Context, DynLoop, OptionsSchema};
use sandbox::Sandbox;

const MAX_SOURCE_BYTES: usize = 256 << 10;

/// Loads a script without calling it, and refuses one that could not run.
pub async fn define(source: String) -> Result<ScriptDefinition, Invalid> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(refusal(format!("it has {} bytes; the limit is {MAX_SOURCE_BYTES}", source.len())));
    }
    let exports = Sandbox::new().map_err(refusal)?.inspect(source.clone()).await.map_err(refusal)?;
    let exports = json::decode(serde_json::from_str(&exports).map_err(refusal)?);
    let exports =
        exports.map_err(|invalid| refusal(format!("its `{}`: {}", invalid.path, invalid.detail)))?;
    let definition = ScriptDefinition { script: source, ..exports };
    ScriptedLoop::new(&definition).map(|_| definition)
}

fn refusal(fault: impl ToString) -> Invalid {
    let detail = format!("The script cannot be used: {}.", fault.to_string().trim_end_matches('.'));
    Invalid::field("script", detail).with_code("invalid_script")
}

/// Runs the script that was copied into the run when it was submitted.
pub struct ScriptedLoop {
    description: String,
    samples: bool,
    schema: OptionsSchema,
}

impl ScriptedLoop {
    pub fn new(definition: &ScriptDefinition) -> Result<Self, Invalid> {
        let mut schema =
            definition.options.clone().unwrap_or_else(|| json!({ "additionalProperties": true }));
        if let Some(keywords) = schema.as_object_mut() {
            if !keywords.contains_key("properties") && !keywords.contains_key("additionalProperties") {
                return Err(refusal("its `options` need `properties`, with a schema for each option"));
            }
            keywords.entry("type").or_insert("object".into());
            keywords.entry("additionalProperties").or_insert(false.into());
        }
        let schema =
            OptionsSchema::new(schema).map_err(|fault| refusal(format!("its `options`: {fault}")))?;
        Ok(Self { description: definition.description.clone(), samples: definition.samples, schema })
    }
}

impl DynLoop for ScriptedLoop {
    fn description(&self) -> &str {
        &self.description
    }

    fn options_schema(&self) -> &OptionsSchema {
        &self.schema
    }

    fn samples(&self) -> bool {
        self.samples
    }

    fn is_listed(&self) -> bool {
        true
    }

    /// Only the schema knows of a required option, so it must see even an empty set.
    fn validate(&self, spec: &RunSpec) -> Result<(), Invalid> {
        self.schema.validate(&spec.options)
    }

    fn run<'a>(&'a self, ctx: &'a mut Context) -> BoxFuture<'a, Result<Answer, RunError>> {
        Box::pin(async move {
            let spec = ctx.spec().clone();
            let script = spec.script.as_ref().ok_or_else(|| script_failed("the run holds no script"))?;
            session::run(ctx, &script.source).await
        })
    }
}

fn script_failed(cause: &str) -> RunError {
    RunError::new(ErrorCode::ScriptFailed, format!("The script failed: {}.", cause.trim_end_matches('.')))
}
