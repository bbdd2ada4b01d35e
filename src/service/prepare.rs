//! Turns a request into the spec of a run, refusing whatever cannot work.

use base64::Engine;

use super::{Result, Service};
use crate::checks::Checks;
use crate::domain::schema::{Schema, restore_empty_objects};
use crate::domain::{
    Agent, AgentRef, Attachment, Invalid, Limits, Object, ProjectId, RunRequest, RunSpec, Versioned, json,
};
use crate::engine::{DynLoop, validate_fake};

const MOST_TASK_BYTES: usize = 1 << 20;
const MOST_INSTRUCTION_BYTES: usize = 1 << 20;
const MOST_MODEL_BYTES: usize = 1024;
const MOST_METADATA_BYTES: usize = 64 << 10;
const MOST_METADATA_KEYS: usize = 64;
const MOST_MESSAGES: usize = 10_000;
const MOST_ATTACHMENTS: usize = 50;
const MOST_FALLBACKS: usize = 10;
const MEDIA_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];

/// Stands for the model of a faked run on a service that has none.
pub(super) const NO_MODEL: &str = "fake/model";

impl Service {
    pub async fn prepare(&self, project: ProjectId, request: RunRequest) -> Result<RunSpec> {
        let (agent, stored_agent) = self.resolve_agent(project, request.agent).await?;
        let mut spec = RunSpec {
            task: request.task,
            agent,
            stored_agent,
            messages: request.messages,
            attachments: request.attachments,
            checks: request.checks,
            limits: request.limits,
            priced_only: request.limits.max_cost.is_some(),
            stream: request.stream,
            webhook: request.webhook,
            metadata: request.metadata,
            fake: request.fake,
            allow_side_effects: request.allow_side_effects,
            origin: crate::telemetry::origin::current(),
            ..RunSpec::default()
        };
        let model_path = if request.model.is_some() { "model" } else { "agent.model" };
        let default_model = || self.world.providers.default_model().map(str::to_owned);
        spec.agent.model = request.model.or(spec.agent.model.take()).or_else(default_model);
        self.validate_inputs(&spec)?;

        let thinking = self.choose_loop(project, request.loop_name, request.options, &mut spec).await?;
        if thinking.samples() {
            spec.rehearsal = true;
            validate_rehearsal(&spec)?;
        }
        if spec.fake.is_some() {
            spec.agent.model.get_or_insert_with(|| NO_MODEL.to_owned());
        } else {
            self.validate_models(&spec, model_path)?;
            self.check_priced(project, spec.model()).map_err(|invalid| invalid.under(model_path))?;
            self.check_allowance(project)?;
        }
        Ok(spec)
    }

    /// The agent that a request means, validated, and its version if it is a stored one.
    pub async fn resolve_agent(
        &self,
        project: ProjectId,
        agent: Option<AgentRef>,
    ) -> Result<(Agent, Option<Versioned>)> {
        match agent {
            None => Ok((Agent::default(), None)),
            Some(AgentRef::Inline(agent)) => {
                Ok((self.tidy_agent(*agent).map_err(|invalid| invalid.under("agent"))?, None))
            }
            Some(AgentRef::Stored(name)) => {
                let stored = Box::pin(self.stored_agent_for_run(project, &name)).await?;
                Ok((stored.agent, Some(Versioned { name, version: stored.version })))
            }
        }
    }

    pub(super) fn tidy_agent(&self, mut agent: Agent) -> Result<Agent, Invalid> {
        let parameters = agent.tools.iter_mut().filter_map(|tool| tool.parameters.as_mut());
        parameters.chain(&mut agent.output_schema).for_each(restore_empty_objects);

        at_most("instructions", agent.instructions.len(), MOST_INSTRUCTION_BYTES, "bytes")?;
        at_most("fallbackModels", agent.fallback_models.len(), MOST_FALLBACKS, "models")?;
        if agent.temperature.is_some_and(|temperature| !(0.0..=2.0).contains(&temperature)) {
            return Err(Invalid::field("temperature", "The temperature must be from 0 to 2."));
        }
        if agent.max_tokens == Some(0) {
            return Err(Invalid::field("maxTokens", "`maxTokens` must be at least 1."));
        }
        if let Some(schema) = &agent.output_schema {
            let unusable =
                |fault| Invalid::field("outputSchema", format!("This is no usable JSON Schema: {fault}."));
            let object =
                Some(schema).filter(|schema| schema.is_object()).ok_or("it must be an object".to_owned());
            object.cloned().and_then(Schema::compile).map_err(unusable)?;
        }
        crate::tools::validate(&agent, &self.world.outbound)?;
        Ok(agent)
    }

    pub(super) fn validate_inputs(&self, spec: &RunSpec) -> Result<(), Invalid> {
        validate_task(&spec.task)?;
        at_most("model", spec.model().len(), MOST_MODEL_BYTES, "bytes")?;
        validate_limits(&spec.limits)?;
        validate_metadata(&spec.metadata)?;
        at_most("messages", spec.messages.len(), MOST_MESSAGES, "messages")?;
        at_most("attachments", spec.attachments.len(), MOST_ATTACHMENTS, "files")?;
        for (index, attachment) in spec.attachments.iter().enumerate() {
            validate_attachment(attachment)
                .map_err(|invalid| invalid.under(&format!("attachments[{index}]")))?;
        }
        let checks = Checks::compile(&spec.checks).map_err(|invalid| invalid.under("checks"))?;
        let urls =
            checks.urls().map(|url| ("checks", url)).chain(spec.webhook.iter().map(|url| ("webhook", url)));
        for (path, url) in urls {
            self.world.outbound.check_url(url).map_err(|invalid| invalid.under(path))?;
        }
        spec.fake.as_ref().map_or(Ok(()), validate_fake)
    }

    /// Settles the loop, which is the request's, else the agent's, else the service's, and its options.
    async fn choose_loop(
        &self,
        project: ProjectId,
        requested: Option<String>,
        options: Object,
        spec: &mut RunSpec,
    ) -> Result<std::sync::Arc<dyn DynLoop>> {
        let path = if requested.is_some() { "loop" } else { "agent.loop" };
        let agents_loop = spec.agent.loop_name.take().unwrap_or_else(|| self.config.default_loop.clone());
        let agents_options = std::mem::take(&mut spec.agent.options);
        spec.loop_name = requested.unwrap_or_else(|| agents_loop.clone());
        let thinking = self.find_loop(project, spec, path).await?;

        let schema = thinking.options_schema();
        let defaults =
            self.config.loop_defaults.iter().filter(|(name, _)| schema.names().any(|known| known == *name));
        spec.options = defaults.map(|(name, value)| (name.clone(), value.clone())).collect();
        let inherited = agents_options.into_iter().filter(|_| spec.loop_name == agents_loop);
        spec.options.extend(inherited.chain(options).filter(|(_, value)| !value.is_null()));
        if !spec.options.is_empty() {
            schema.validate(&spec.options)?;
        }
        thinking.validate(spec)?;
        Ok(thinking)
    }

    fn validate_models(&self, spec: &RunSpec, model_path: &str) -> Result<(), Invalid> {
        let Some(model) = &spec.agent.model else {
            let detail = "No model is configured. Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or \
                          OPENAI_BASE_URL and AGENT_LOOPS_MODEL, on the service; or pass `fake` replies.";
            return Err(Invalid::field(model_path, detail).with_code("no_model"));
        };
        self.validate_model(model, &spec.limits).map_err(|invalid| invalid.under(model_path))?;
        for (index, model) in spec.agent.fallback_models.iter().enumerate() {
            let under = |invalid: Invalid| invalid.under(&format!("agent.fallbackModels[{index}]"));
            self.validate_model(model, &spec.limits).map_err(under)?;
        }
        for (name, model) in spec.option_models() {
            self.validate_model(model, &spec.limits)
                .map_err(|invalid| invalid.under(&format!("options.{name}")))?;
        }
        Ok(())
    }

    pub fn validate_model(&self, model: &str, limits: &Limits) -> Result<(), Invalid> {
        self.world.providers.check_model(model)?;
        if limits.max_cost.is_some() && self.world.providers.rates(model).is_none() {
            let detail = format!(
                "`{model}` has no known price, so `maxCost` could not be kept. Give it a price in \
                 agent-loops.toml, or limit tokens instead."
            );
            return Err(Invalid::field("", detail).with_code("unpriced_model"));
        }
        Ok(())
    }
}

pub fn validate_task(task: &str) -> Result<(), Invalid> {
    if task.trim().is_empty() {
        return Err(Invalid::field("task", "The task is empty. Say what the agent should do."));
    }
    at_most("task", task.len(), MOST_TASK_BYTES, "bytes")
}

pub fn validate_metadata(metadata: &Object) -> Result<(), Invalid> {
    at_most("metadata", metadata.len(), MOST_METADATA_KEYS, "keys")?;
    at_most("metadata", json::to_string(metadata).len(), MOST_METADATA_BYTES, "bytes")
}

pub fn validate_limits(limits: &Limits) -> Result<(), Invalid> {
    const YEAR: f64 = 366.0 * 86_400.0;
    let bounds = [
        ("maxCost", limits.max_cost.map(f64::from), 1e6),
        ("maxTokens", limits.max_tokens.map(|tokens| tokens as f64), 1e12),
        ("maxModelCalls", limits.max_model_calls.map(f64::from), 10_000.0),
        ("timeoutSeconds", limits.timeout_seconds, YEAR),
        ("waitSeconds", limits.wait_seconds, YEAR),
    ];
    for (name, value, most) in bounds {
        if value.is_some_and(|value| value <= 0.0 || value > most) {
            return Err(Invalid::field(
                format!("limits.{name}"),
                format!("It must be above 0 and at most {most}."),
            ));
        }
    }
    Ok(())
}

/// The name of a stored agent, loop or dataset.
pub fn validate_name(name: &str) -> Result<(), Invalid> {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
    if name.len() <= 100
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(is_allowed)
    {
        return Ok(());
    }
    let detail = "A name has 1 to 100 letters, digits, `-`, `_` or `.`, and starts with a letter or a digit.";
    Err(Invalid::field("name", detail))
}

fn validate_attachment(attachment: &Attachment) -> Result<(), Invalid> {
    if !MEDIA_TYPES.contains(&attachment.media_type.as_str()) {
        return Err(Invalid::unknown_name(
            "invalid_field",
            "mediaType",
            "media type",
            &attachment.media_type,
            MEDIA_TYPES,
        ));
    }
    match base64::engine::general_purpose::STANDARD.decode(&attachment.data) {
        Ok(file) if !file.is_empty() => Ok(()),
        Ok(_) => Err(Invalid::field("data", "The file is empty.")),
        Err(error) => Err(Invalid::field("data", format!("It must be the file in plain base64: {error}"))),
    }
}

/// Refuses a side effect that a run which is one try among several would repeat.
pub fn validate_rehearsal(spec: &RunSpec) -> Result<(), Invalid> {
    let is_recorded = |name: &str| spec.recorded_tools.iter().any(|result| result.name == name);
    let mut tools = spec.agent.tools.iter().enumerate().filter(|_| !spec.allow_side_effects);
    let unmocked =
        tools.find(|(_, tool)| !tool.read_only && tool.mock_output.is_none() && !is_recorded(&tool.name));
    let Some((index, tool)) = unmocked else { return Ok(()) };
    let detail = format!(
        "`{}` may have side effects, and the task would be done several times. Mark it `readOnly`, give it a \
         `mockOutput`, or set `allowSideEffects`.",
        tool.name
    );
    Err(Invalid::field(format!("agent.tools[{index}]"), detail).with_code("side_effects_refused"))
}

fn at_most(path: &str, size: usize, most: usize, unit: &str) -> Result<(), Invalid> {
    if size <= most {
        return Ok(());
    }
    Err(Invalid::field(path, format!("`{path}` has {size} {unit}; the limit is {most}."))
        .with_code("too_large"))
}
