//! The loops that a project can choose from: those compiled in, and its scripts.

use std::sync::Arc;

use super::{Caller, Error, Result, Service, validate_name};
use crate::domain::{Invalid, Page, ProjectId, RunSpec, Script, ScriptDefinition, StoredScript};
use crate::engine::{DynLoop, LoopInfo};
use crate::loops::script::{self, ScriptedLoop};
use crate::store::Shelved;

const MOST_SCRIPTS: usize = 1000;

fn stored(Shelved { name, version, created_at, document }: Shelved<ScriptDefinition>) -> StoredScript {
    StoredScript { name, version, created_at, definition: document }
}

impl Service {
    pub async fn list_loops(&self, project: ProjectId) -> Result<Page<LoopInfo>> {
        let info = |name: &str, found: &dyn DynLoop, version| LoopInfo {
            name: name.to_owned(),
            description: found.description().to_owned(),
            options: found.options_schema().source().clone(),
            default: name == self.config.default_loop,
            version,
        };
        let mut loops: Vec<LoopInfo> =
            self.loops.listed().map(|(name, found)| info(name, &**found, None)).collect();
        for script in self.store.scripts(project).list("", MOST_SCRIPTS).await? {
            loops.push(info(&script.name, &ScriptedLoop::new(&script.document)?, Some(script.version)));
        }
        Ok(Page::whole(loops))
    }

    pub async fn check_default_loop(&self) -> Result<()> {
        let mut spec = RunSpec { loop_name: self.config.default_loop.clone(), ..RunSpec::default() };
        self.find_loop(ProjectId::DEFAULT, &mut spec, "").await.map(drop)
    }

    /// The loop that `spec` names; a script is copied into `spec`. `path` is the field that named it.
    pub(super) async fn find_loop(
        &self,
        project: ProjectId,
        spec: &mut RunSpec,
        path: &str,
    ) -> Result<Arc<dyn DynLoop>> {
        match self.loops.get(&spec.loop_name).filter(|found| found.is_listed()) {
            Some(found) => Ok(found.clone()),
            None => Box::pin(self.find_scripted_loop(project, spec, path)).await,
        }
    }

    async fn find_scripted_loop(
        &self,
        project: ProjectId,
        spec: &mut RunSpec,
        path: &str,
    ) -> Result<Arc<dyn DynLoop>> {
        let Some(StoredScript { version, definition, .. }) =
            self.find_script(project, &spec.loop_name, None).await?
        else {
            let scripts = self.store.scripts(project).names().await?;
            let mut names: Vec<&str> = self.loops.listed().map(|(name, _)| name).collect();
            names.extend(scripts.iter().map(String::as_str));
            return Err(Invalid::unknown_name("unknown_loop", path, "loop", &spec.loop_name, names).into());
        };
        let found = ScriptedLoop::new(&definition)?;
        spec.script = Some(Script { version, source: definition.script });
        Ok(Arc::new(found))
    }

    /// Stores a new version, unless nothing has changed. True if it stored one.
    pub async fn put_script(
        &self,
        caller: Caller,
        name: &str,
        source: String,
    ) -> Result<(StoredScript, bool)> {
        let scripts = self.store.scripts(caller.require_admin()?);
        validate_name(name)?;
        if self.loops.get(name).is_some() {
            return Err(
                Invalid::field("name", format!("`{name}` is a built-in loop. Choose another name.")).into()
            );
        }
        if scripts.get(name, None).await?.is_none() && scripts.names().await?.len() >= MOST_SCRIPTS {
            let detail = format!("A project may have {MOST_SCRIPTS} scripted loops. Delete one first.");
            return Err(Invalid::field("name", detail).with_code("too_large").into());
        }
        let (script, is_new) = scripts.put(name, &script::define(source).await?).await?;
        Ok((stored(script), is_new))
    }

    pub async fn script(&self, project: ProjectId, name: &str, version: Option<i32>) -> Result<StoredScript> {
        self.find_script(project, name, version).await?.ok_or_else(|| Error::not_found("scripted loop", name))
    }

    pub async fn delete_script(&self, caller: Caller, name: &str) -> Result<()> {
        let scripts = self.store.scripts(caller.require_admin()?);
        if name == self.config.default_loop {
            let detail = format!("`{name}` is the default loop. Change AGENT_LOOPS_DEFAULT first.");
            return Err(Error::conflict("loop_in_use", detail));
        }
        let was_there = validate_name(name).is_ok() && scripts.delete(name).await?;
        if was_there { Ok(()) } else { Err(Error::not_found("scripted loop", name)) }
    }

    async fn find_script(
        &self,
        project: ProjectId,
        name: &str,
        version: Option<i32>,
    ) -> Result<Option<StoredScript>> {
        if validate_name(name).is_err() {
            return Ok(None);
        }
        Ok(self.store.scripts(project).get(name, version).await?.map(stored))
    }
}
