//! Stored agents. Header values never leave through these functions.

use super::{Caller, Error, Result, Service, validate_name};
use crate::domain::{Agent, Invalid, Page, ProjectId, RunSpec, StoredAgent};
use crate::store::Shelved;

fn stored(Shelved { name, version, created_at, document }: Shelved<Agent>) -> StoredAgent {
    StoredAgent { name, version, created_at, agent: document }
}

fn redacted(stored: StoredAgent) -> StoredAgent {
    StoredAgent { agent: stored.agent.without_secrets(), ..stored }
}

impl Service {
    /// Stores a new version, unless nothing has changed. True if it stored one.
    pub async fn put_agent(&self, caller: Caller, name: &str, agent: Agent) -> Result<(StoredAgent, bool)> {
        let project = caller.require_admin()?;
        validate_name(name)?;
        let agent = self.tidy_agent(agent)?;
        let loop_name = agent.loop_name.clone().unwrap_or_else(|| self.config.default_loop.clone());
        let thinking =
            self.find_loop(project, &mut RunSpec { loop_name, ..RunSpec::default() }, "loop").await?;
        let mut options = agent.options.clone();
        options.retain(|_, value| !value.is_null());
        if !options.is_empty() {
            thinking.options_schema().validate(&options)?;
        }
        let (agent, is_new) = self.store.agents(project).put(name, &agent).await?;
        Ok((redacted(stored(agent)), is_new))
    }

    pub async fn agent(&self, project: ProjectId, name: &str, version: Option<i32>) -> Result<StoredAgent> {
        let stored = self.find_agent(project, name, version).await?;
        stored.map(redacted).ok_or_else(|| Error::not_found("stored agent", name))
    }

    pub async fn list_agents(
        &self,
        project: ProjectId,
        after: &str,
        limit: usize,
    ) -> Result<Page<StoredAgent>> {
        let agents = self.store.agents(project).list(after, limit + 1).await?;
        Ok(Page::from_overfetch(agents.into_iter().map(stored).map(redacted).collect(), limit, |agent| {
            agent.name.clone()
        }))
    }

    pub async fn delete_agent(&self, caller: Caller, name: &str) -> Result<()> {
        let project = caller.require_admin()?;
        let was_there = validate_name(name).is_ok() && self.store.agents(project).delete(name).await?;
        if was_there { Ok(()) } else { Err(Error::not_found("stored agent", name)) }
    }

    pub(super) async fn stored_agent_for_run(&self, project: ProjectId, name: &str) -> Result<StoredAgent> {
        if let Some(stored) = self.find_agent(project, name, None).await? {
            return Ok(stored);
        }
        let names = self.store.agents(project).names().await?;
        Err(Invalid::unknown_name(
            "unknown_agent",
            "agent",
            "stored agent",
            name,
            names.iter().map(String::as_str),
        )
        .into())
    }

    async fn find_agent(
        &self,
        project: ProjectId,
        name: &str,
        version: Option<i32>,
    ) -> Result<Option<StoredAgent>> {
        if validate_name(name).is_err() {
            return Ok(None);
        }
        Ok(self.store.agents(project).get(name, version).await?.map(stored))
    }
}
