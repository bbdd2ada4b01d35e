//! Loops written in JavaScript and uploaded at run time.

mod requests;
mod sandbox;
mod session;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::domain::{ErrorCode, Invalid, RunError, RunSpec, json};
use crate::engine::{Answer, Context, DynLoop, OptionsSchema};
use sandbox::Sandbox;

const MAX_SOURCE_BYTES: usize = 256 << 10;

/// What a script exports besides its function.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Declarations {
    pub description: String,
    /// The JSON Schema of its options. Without one, any are accepted.
    pub options: Option<Value>,
    /// It does the task several times side by side, so tools with side effects are mocked or refused.
    pub samples: bool,
}

impl Declarations {
    /// Loads a script without calling it, and refuses one that could not run.
    pub async fn of(source: &str) -> Result<Self, Invalid> {
        let refuse = |fault: String| {
            Invalid::field("script", format!("The script cannot be used: {fault}"))
                .with_code("invalid_script")
        };
        if source.len() > MAX_SOURCE_BYTES {
            return Err(refuse(format!("it has {} bytes; the limit is {MAX_SOURCE_BYTES}.", source.len())));
        }
        let exports = Sandbox::new().map_err(refuse)?.inspect(source.to_owned()).await.map_err(refuse)?;
        let exports = serde_json::from_str(&exports).map_err(|error| refuse(error.to_string()))?;
        let declared: Self = json::decode(exports)
            .map_err(|invalid| refuse(format!("its `{}`: {}", invalid.path, invalid.detail)))?;
        ScriptedLoop::new(declared.clone())
            .map_err(|fault| refuse(format!("its `options` schema: {fault}")))?;
        Ok(declared)
    }
}

/// Runs the script that was copied into the run when it was submitted.
pub struct ScriptedLoop {
    declared: Declarations,
    schema: OptionsSchema,
}

impl ScriptedLoop {
    pub fn new(declared: Declarations) -> Result<Self, String> {
        let mut schema = declared.options.clone().unwrap_or_else(|| json!({ "additionalProperties": true }));
        if let Some(keywords) = schema.as_object_mut() {
            if !keywords.contains_key("properties") && !keywords.contains_key("additionalProperties") {
                return Err("it needs `properties`, with a schema for each option".to_owned());
            }
            keywords.entry("type").or_insert("object".into());
            keywords.entry("additionalProperties").or_insert(false.into());
        }
        Ok(Self { schema: OptionsSchema::new(schema)?, declared })
    }
}

impl DynLoop for ScriptedLoop {
    fn description(&self) -> &str {
        &self.declared.description
    }

    fn options_schema(&self) -> &OptionsSchema {
        &self.schema
    }

    fn samples(&self) -> bool {
        self.declared.samples
    }

    fn is_listed(&self) -> bool {
        true
    }

    fn validate(&self, _: &RunSpec) -> Result<(), Invalid> {
        Ok(())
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
