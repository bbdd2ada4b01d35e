//! The loops that a project can choose from.

use std::sync::Arc;

use super::{Result, Service};
use crate::domain::{Invalid, Page, ProjectId, RunSpec};
use crate::engine::{DynLoop, LoopInfo};

impl Service {
    pub async fn list_loops(&self, _project: ProjectId) -> Result<Page<LoopInfo>> {
        let built_in = self.loops.listed().map(|(name, found)| LoopInfo {
            name: name.to_owned(),
            description: found.description().to_owned(),
            options: found.options_schema().source().clone(),
            default: name == self.config.default_loop,
            version: None,
        });
        Ok(Page::whole(built_in.collect()))
    }

    pub async fn check_default_loop(&self) -> Result<()> {
        let mut spec = RunSpec { loop_name: self.config.default_loop.clone(), ..RunSpec::default() };
        self.find_loop(ProjectId::DEFAULT, &mut spec, "").await.map(drop)
    }

    /// The loop that `spec` names. `path` is the field that named it.
    pub(super) async fn find_loop(
        &self,
        project: ProjectId,
        spec: &mut RunSpec,
        path: &str,
    ) -> Result<Arc<dyn DynLoop>> {
        if let Some(found) = self.loops.get(&spec.loop_name).filter(|found| found.is_listed()) {
            return Ok(found.clone());
        }
        let known = Box::pin(self.list_loops(project)).await?.items;
        let names = known.iter().map(|known| known.name.as_str());
        Err(Invalid::unknown_name("unknown_loop", path, "loop", &spec.loop_name, names).into())
    }
}
