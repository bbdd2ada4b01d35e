//! Turns a request into the plan of a job, refusing whatever cannot work.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Error, Result, Service, blocking, validate_rehearsal, validate_task};
use crate::compare::{
    Baseline, ComparisonRequest, JobDescription, JobKind, Judge, NamedVariant, Plan, PlannedJudge, Trial,
    Variant,
};
use crate::datasets::MAX_TASKS;
use crate::domain::{
    Agent, AgentRef, Invalid, Limits, ProjectId, RunRequest, RunSpec, Task, ToolResult, Versioned, json,
};
use crate::store::JobRef;

const MOST_VARIANT_BYTES: usize = 32 << 20;

type Resolved = (Agent, Option<Versioned>);

impl Service {
    pub(super) async fn plan(
        self: &Arc<Self>,
        project: ProjectId,
        kind: JobKind,
        mut request: ComparisonRequest,
        asked: Vec<NamedVariant>,
    ) -> Result<(Plan, JobDescription)> {
        request.validate()?;
        let tasks = self.gather_tasks(project, &mut request).await?;
        // Read once, so that every variant has the same version of a stored agent.
        let agent = self.resolve_agent(project, request.agent.clone()).await?;
        for name in request.options.keys() {
            let mut spec = RunSpec { loop_name: name.clone(), ..RunSpec::default() };
            self.find_loop(project, &mut spec, "options").await?;
        }
        let recorded = one_result_of_each_tool(&tasks);
        let (mut variants, mut bytes) = (Vec::new(), 0);
        for (at, named) in asked.iter().enumerate() {
            let mut variant = self.plan_variant(project, &request, &agent, named, at).await?;
            let spec = &mut variant.spec;
            bytes += json::to_string(spec).len();
            if bytes > MOST_VARIANT_BYTES {
                let detail = format!(
                    "Each variant has its own copy of the agent and the messages, and together they are over \
                     the limit of {} MiB.",
                    MOST_VARIANT_BYTES >> 20
                );
                return Err(Invalid::field("variants", detail).with_code("too_large").into());
            }
            spec.rehearsal |= kind == JobKind::Comparison || !recorded.is_empty();
            if spec.rehearsal {
                validate_rehearsal(&RunSpec { recorded_tools: recorded.clone(), ..spec.clone() })?;
            }
            variants.push(variant);
        }
        let judge =
            request.judge.clone().map(|judge| self.plan_judge(judge, &request, &agent.0, &variants[0]));
        let description = JobDescription {
            kind,
            title: request.dataset.clone().unwrap_or_else(|| json::shorten(&tasks[0].task, 100).into_owned()),
            variants: variants.iter().map(|variant| variant.name.clone()).collect(),
            task_count: tasks.len(),
            repeats: request.repeats.unwrap_or(1),
            agent: agent.1,
            metadata: request.metadata,
        };
        let mut plan = Plan {
            kind,
            tasks,
            variants,
            repeats: description.repeats,
            judge: judge.transpose()?,
            matching: request.matching,
            budget: request.budget,
            margin: request.margin.unwrap_or(0.05),
            gate: request.gate,
            baseline: None,
            early_stop: request.early_stop,
            concurrency: request.concurrency.unwrap_or(32),
            webhook: request.webhook,
        };
        plan.validate()?;
        plan.baseline = self.baseline(project, &plan).await?;
        let service = self.clone();
        Ok((blocking(move || service.validate_tasks(&plan).map(|()| plan)).await?, description))
    }

    async fn gather_tasks(&self, project: ProjectId, request: &mut ComparisonRequest) -> Result<Vec<Task>> {
        if let Some(task) = request.task.take() {
            validate_task(&task)?;
            return Ok(vec![Task { expected: request.expected.take(), ..task.into() }]);
        }
        let mut tasks = match &request.dataset {
            Some(name) => self.tasks_for_job(project, name, request.max_tasks.unwrap_or(MAX_TASKS)).await?,
            None => request.tasks.take().unwrap_or_default(),
        };
        tasks.truncate(request.max_tasks.unwrap_or(usize::MAX));
        for task in &mut tasks {
            task.expected.take_if(|expected| expected.as_str().is_some_and(|text| text.trim().is_empty()));
        }
        if tasks.is_empty() {
            return Err(Invalid::field("tasks", "There are no tasks.").into());
        }
        Ok(tasks)
    }

    async fn plan_variant(
        &self,
        project: ProjectId,
        request: &ComparisonRequest,
        shared_agent: &Resolved,
        named: &NamedVariant,
        at: usize,
    ) -> Result<Variant> {
        let asked = named.asked.clone();
        let (has_own_agent, has_own_instructions) = (asked.agent.is_some(), asked.instructions.is_some());
        let (mut agent, stored_agent) = match asked.agent {
            None => shared_agent.clone(),
            own => {
                let resolved = self.resolve_agent(project, own).await;
                resolved.map_err(relocate(|fault| fault.under(&format!("variants[{at}]"))))?
            }
        };
        agent.instructions = asked.instructions.unwrap_or(agent.instructions);
        let loop_name =
            asked.loop_name.as_ref().or(agent.loop_name.as_ref()).unwrap_or(&self.config.default_loop);
        let mut options = request.options.get(loop_name).cloned().unwrap_or_default();
        options.extend(asked.options);
        let run = RunRequest {
            task: "Each run has its own.".to_owned(),
            loop_name: asked.loop_name,
            agent: Some(AgentRef::Inline(Box::new(agent))),
            model: asked.model.or(request.model.clone()),
            messages: request.messages.clone(),
            options,
            checks: request.checks.clone(),
            limits: request.limits.or(cost_limit(request)),
            webhook: request.webhook.clone(),
            metadata: request.metadata.clone(),
            fake: asked.fake.or(request.fake.clone()),
            // Side effects are looked at once the recorded tool results are known.
            allow_side_effects: true,
            ..RunRequest::default()
        };
        let spec = RunSpec {
            task: String::new(),
            stored_agent,
            limits: request.limits,
            webhook: None,
            allow_side_effects: request.allow_side_effects,
            ..self.prepare(project, run).await.map_err(relocate(|fault| named.locate(fault)))?
        };
        let rates = |model: &str| self.world.providers.rates(model).filter(|_| spec.fake.is_none());
        Ok(Variant {
            name: if asked.name.is_empty() { spec.loop_name.clone() } else { asked.name },
            rates: rates(spec.model()),
            option_rates: spec.option_models().map(|(_, model)| rates(model)).collect(),
            rules: crate::loops::reviewed_rules(&spec),
            has_own_agent,
            has_own_instructions,
            spec,
        })
    }

    fn plan_judge(
        &self,
        asked: Judge,
        request: &ComparisonRequest,
        agent: &Agent,
        first: &Variant,
    ) -> Result<PlannedJudge, Invalid> {
        let named = asked.model.as_deref().or(request.model.as_deref()).or(agent.model.as_deref());
        let model = named.or(self.world.providers.default_model()).unwrap_or(first.spec.model()).to_owned();
        if request.fake.is_none() && first.spec.fake.is_none() {
            let limits = Limits { max_cost: request.budget.max_cost, ..Limits::default() };
            self.validate_model(&model, &limits).map_err(|fault| fault.under("judge.model"))?;
        }
        Ok(PlannedJudge {
            rates: self.world.providers.rates(&model),
            instructions: request.agent.as_ref().map(|_| agent.instructions.clone()),
            asked,
            model,
        })
    }

    async fn baseline(&self, project: ProjectId, plan: &Plan) -> Result<Option<Baseline>> {
        let Some((gate, id)) = plan.gate.as_ref().and_then(|gate| Some((gate, gate.baseline?))) else {
            return Ok(None);
        };
        let earlier = match self.job(JobRef { project, kind: JobKind::Comparison, id }).await {
            Err(Error::NotFound(detail)) => return Err(Invalid::field("gate.baseline", detail).into()),
            found => found?.report,
        };
        let earlier =
            earlier.ok_or_else(|| Invalid::field("gate.baseline", "That comparison has no report yet."))?;
        Ok(Some(Baseline::new(plan, gate, &earlier)?))
    }

    fn validate_tasks(&self, plan: &Plan) -> Result<(), Invalid> {
        plan.tasks.iter().enumerate().try_for_each(|(at, task)| {
            let is_bare = task.checks.is_empty() && task.metadata.is_empty() && task.messages.is_empty();
            let validated = match is_bare {
                true => validate_task(&task.task),
                false => self.validate_inputs(&plan.spec(Trial { task: at, repeat: 0, variant: 0 })),
            };
            validated.map_err(|fault| fault.under(&format!("tasks[{at}]")))
        })
    }
}

/// A bound in dollars needs priced models, which preparing a run with such a limit makes sure of.
fn cost_limit(request: &ComparisonRequest) -> Limits {
    let is_named = request.budget.max_cost.or(request.gate.as_ref().and_then(|gate| gate.max_cost)).is_some();
    Limits { max_cost: is_named.then(|| request.budget.max_cost()), ..Limits::default() }
}

fn one_result_of_each_tool(tasks: &[Task]) -> Vec<ToolResult> {
    let results = tasks.iter().flat_map(|task| &task.recorded_tools);
    let by_name: HashMap<&str, &ToolResult> = results.map(|result| (result.name.as_str(), result)).collect();
    by_name.into_values().cloned().collect()
}

fn relocate(place: impl Fn(Invalid) -> Invalid) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Invalid(fault) => place(fault).into(),
        other => other,
    }
}
