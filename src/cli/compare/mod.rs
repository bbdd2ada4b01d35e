//! `agent-loops compare`.

mod flags;
mod output;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use serde_json::Value;
use uuid::Uuid;

use super::progress::{self, Work};
use super::terminal::note;
use super::{Client, task_file};
use crate::compare::Job;
use crate::compare::render::spent;
pub use flags::CompareCommand;

impl CompareCommand {
    pub async fn execute(self, client: &Client) -> Result<ExitCode> {
        let mut body = self.body()?;
        let Some(dataset) = self.task_file.upload(client).await? else {
            return self.submit(client, &body).await;
        };
        note(&task_file::describe(client, &dataset).await);
        body["dataset"] = dataset.name.as_str().into();
        let exit = self.submit(client, &body).await;
        task_file::discard(client, &dataset).await;
        exit
    }

    async fn submit(&self, client: &Client, body: &Value) -> Result<ExitCode> {
        if body["dryRun"] == true {
            self.output.print_estimate(&client.post(Job::ROUTE, body).await?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let followed = progress::follow(client, body, |job, progress| progress.set(&status(job))).await?;
        let job = &followed.work;
        let Some(report) = &job.report else {
            let cause = job.error.as_deref().unwrap_or(job.status.as_str());
            return Err(anyhow!("comparison {} ended without a report: {cause}", job.id));
        };
        self.output.deliver(job, report)?;
        followed.exit_code(report.is_clean())
    }
}

impl Work for Job {
    const ROUTE: &str = "/comparisons";

    fn id(&self) -> Uuid {
        self.id
    }

    fn is_at_rest(&self) -> bool {
        self.status.has_ended()
    }
}

fn status(job: &Job) -> String {
    let progress = job.progress;
    let (done, total) = (progress.finished, progress.total.saturating_sub(progress.skipped));
    format!("{done} of {total} runs finished, {} failed, {} spent", progress.failed, spent(progress.spend))
}
