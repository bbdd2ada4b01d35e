//! Stored datasets.

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Error, Result, Service, blocking, validate_name};
use crate::datasets::{self, Dataset, Format, FromRuns, Mapping};
use crate::domain::{Invalid, Page, ProjectId, Task, ToolStatus};
use crate::store::StoredRun;

const MOST_RUNS: usize = 10_000;
const READS_AT_ONCE: usize = 4;

impl Service {
    /// Reads a file and stores its tasks. True if the name was new.
    pub async fn put_dataset(
        &self,
        project: ProjectId,
        name: &str,
        file: Bytes,
        format: Format,
        mapping: Mapping,
    ) -> Result<(Dataset, bool)> {
        validate_name(name)?;
        let tasks = blocking(move || datasets::read(&file, format, &mapping)).await?;
        Ok(self.store.put_dataset(project, name, &tasks).await?)
    }

    pub async fn put_dataset_from_runs(
        &self,
        project: ProjectId,
        name: &str,
        wanted: FromRuns,
    ) -> Result<(Dataset, bool)> {
        validate_name(name)?;
        if let Some(agent) = &wanted.agent {
            validate_name(agent).map_err(|fault| Invalid { path: "agent".into(), ..fault })?;
        }
        let limit = if wanted.runs.is_empty() { wanted.limit.unwrap_or(200) } else { wanted.runs.len() };
        if !(1..=MOST_RUNS).contains(&limit) {
            return Err(Invalid::field("limit", format!("Take from 1 to {MOST_RUNS} runs.")).into());
        }
        let ids = self.store.runs_for_dataset(project, &wanted, limit).await?;
        if let Some(at) =
            wanted.runs.iter().position(|id| ids.binary_search_by(|found| id.cmp(found)).is_err())
        {
            let detail = "There is no such run that succeeded, has no attachments and fits the filters.";
            return Err(Invalid::field(format!("runs[{at}]"), detail).into());
        }
        let runs =
            stream::iter(ids.into_iter().rev()).map(|id| self.store.run(project, id)).buffered(READS_AT_ONCE);
        let is_callers =
            |run: &StoredRun| self.loops.get(&run.spec.loop_name).is_none_or(|found| found.is_listed());
        let tasks = runs.try_filter_map(|run| {
            std::future::ready(Ok(run.filter(is_callers).map(|run| task_of(run, wanted.expect_output))))
        });
        let tasks: Vec<Task> = tasks.try_collect().await?;
        if tasks.is_empty() {
            return Err(Invalid::field("", "No run that succeeded fits these filters.").into());
        }
        Ok(self.store.put_dataset(project, name, &tasks).await?)
    }

    pub async fn dataset(&self, project: ProjectId, name: &str) -> Result<Dataset> {
        let found = if validate_name(name).is_ok() { self.store.dataset(project, name).await? } else { None };
        found.ok_or_else(|| Error::not_found("dataset", name))
    }

    pub async fn dataset_tasks(
        &self,
        project: ProjectId,
        name: &str,
        skip: u32,
        limit: usize,
    ) -> Result<Page<Task>> {
        self.dataset(project, name).await?;
        let tasks = self.store.dataset_tasks(project, name, skip, limit + 1).await?;
        Ok(Page::from_overfetch(tasks, limit, |_| (skip as usize + limit).to_string()))
    }

    pub async fn delete_dataset(&self, project: ProjectId, name: &str) -> Result<()> {
        let was_there = validate_name(name).is_ok() && self.store.delete_dataset(project, name).await?;
        if was_there { Ok(()) } else { Err(Error::not_found("dataset", name)) }
    }

    pub(super) async fn tasks_for_job(
        &self,
        project: ProjectId,
        name: &str,
        most: usize,
    ) -> Result<Vec<Task>> {
        match self.dataset_tasks(project, name, 0, most).await {
            Err(Error::NotFound(_)) => {
                let known = self.store.list_datasets(project, "", 1000).await?.items;
                let names = known.iter().map(|known| known.name.as_str());
                Err(Invalid::unknown_name("unknown_dataset", "dataset", "dataset", name, names).into())
            }
            found => Ok(found?.items),
        }
    }
}

/// Without the run's metadata, so that an app looking for its own run does not find a rehearsal.
fn task_of(run: StoredRun, expect_output: bool) -> Task {
    let answered = |status| matches!(status, ToolStatus::Succeeded | ToolStatus::Mocked);
    Task {
        id: Some(run.id.to_string()),
        recorded_tools: run.tool_results().filter(|result| answered(result.status)).collect(),
        expected: run.outcome.data.or(run.outcome.output.map(Into::into)).filter(|_| expect_output),
        task: run.spec.task,
        checks: run.spec.checks,
        messages: run.spec.messages,
        ..Task::default()
    }
}
