//! Deriving rules from examples, as a run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::{Result, Service, idempotency};
use crate::domain::{Fake, Invalid, Limits, Object, ProjectId, Run, RunRequest};
use crate::engine::Loop;
use crate::loops::{DeriveRules, React};
use crate::store::NewRun;

const MOST_EXAMPLES: usize = 50;
const MOST_EXAMPLE_BYTES: usize = 500_000;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeriveRequest {
    /// Up to 50 texts in the style wanted. Blank ones are ignored.
    pub examples: Vec<String>,
    /// Default: the service's.
    pub model: Option<String>,
    #[serde(default)]
    pub limits: Limits,
    pub webhook: Option<Url>,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub metadata: Object,
    /// The `agent` replies `{"rules": [...]}`.
    pub fake: Option<Fake>,
}

impl Service {
    pub async fn derive_rules(
        &self,
        project: ProjectId,
        request: DeriveRequest,
        key: Option<&str>,
    ) -> Result<Arc<Run>> {
        let idempotency = key.map(|key| idempotency(key, &request)).transpose()?;
        let DeriveRequest { mut examples, model, limits, webhook, metadata, fake } = request;
        examples.retain(|example| !example.trim().is_empty());
        let bytes: usize = examples.iter().map(String::len).sum();
        if !(1..=MOST_EXAMPLES).contains(&examples.len()) || bytes > MOST_EXAMPLE_BYTES {
            let detail = format!(
                "Give 1 to {MOST_EXAMPLES} examples that are not blank, of {MOST_EXAMPLE_BYTES} bytes in all; \
                 these are {}, of {bytes} bytes.",
                examples.len()
            );
            return Err(Invalid::field("examples", detail).into());
        }

        // Callers cannot name an unlisted loop, so the run is validated as a plain one.
        let (task, loop_name) = ("Derive rules from examples.".to_owned(), Some(React::NAME.to_owned()));
        let plain =
            RunRequest { task, loop_name, model, limits, webhook, metadata, fake, ..RunRequest::default() };
        let mut spec = self.prepare(project, plain).await?;
        DeriveRules::NAME.clone_into(&mut spec.loop_name);
        spec.options.insert("examples".to_owned(), examples.into());
        self.start(NewRun { idempotency, ..NewRun::new(project, spec) }).await
    }
}
