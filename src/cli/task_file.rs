//! `--tasks FILE`. The service reads the file, as a dataset that lasts for one command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use uuid::Uuid;

use super::request::read_bytes;
use super::{Client, WrongCall};
use crate::compare::render::one_line;
use crate::datasets::{Dataset, Format, Mapping};
use crate::domain::{Page, Task, output_text};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Many tasks")]
pub struct TaskFile {
    /// A CSV, TSV, JSON, JSON Lines or xlsx file with a task on each row
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    tasks: Option<PathBuf>,
    /// The column that holds the task, if its name is not a usual one
    #[arg(long, value_name = "NAME", requires = "tasks", conflicts_with = "task")]
    task_column: Option<String>,
    /// The task as text with {{column}} placeholders
    #[arg(long, value_name = "TEXT", requires = "tasks", conflicts_with_all = ["task", "task_column"])]
    template: Option<String>,
    /// The column that holds the right answer
    #[arg(long, value_name = "NAME", requires = "tasks", conflicts_with = "task")]
    expected_column: Option<String>,
    /// The column that names each task in reports
    #[arg(long, value_name = "NAME", requires = "tasks", conflicts_with = "task")]
    id_column: Option<String>,
    /// The worksheet of an xlsx file
    #[arg(long, value_name = "NAME", requires = "tasks", conflicts_with = "task")]
    sheet: Option<String>,
}

impl TaskFile {
    pub async fn upload(&self, client: &Client) -> Result<Option<Dataset>> {
        let Some(file) = &self.tasks else { return Ok(None) };
        let bytes = read_bytes(file)?;
        let format =
            Format::of_file_name(&file.to_string_lossy()).map_err(|invalid| WrongCall(invalid.detail))?;
        let mapping = Mapping {
            task: self.task_column.clone(),
            template: self.template.clone(),
            expected: self.expected_column.clone(),
            id: self.id_column.clone(),
            sheet: self.sheet.clone(),
        };
        let put = client.request(Method::PUT, &format!("/datasets/{}", unique_name(file)));
        let put = put.query(&mapping).header(CONTENT_TYPE, format.content_type()).body(bytes);
        client.send(put).await.map_err(name_flags).with_context(|| file.display().to_string()).map(Some)
    }
}

/// The service's remedies name its query parameters, which here are flags.
fn name_flags(mut error: anyhow::Error) -> anyhow::Error {
    if let Some(WrongCall(message)) = error.downcast_mut() {
        for (parameter, flag) in [
            ("task", "--task-column"),
            ("expected", "--expected-column"),
            ("id", "--id-column"),
            ("template", "--template"),
            ("sheet", "--sheet"),
        ] {
            *message = message.replace(&format!("with `{parameter}`"), &format!("with {flag}"));
        }
    }
    error
}

/// What was read, with the first task, in which a wrong column shows at a glance.
pub async fn describe(client: &Client, dataset: &Dataset) -> String {
    let Dataset { name, task_count, expected_count, .. } = dataset;
    let mut text = format!("Tasks read: {task_count}, of which {expected_count} have an expected answer.");
    if *expected_count == 0 {
        text += " --expected-column names a column of answers.";
    }
    let page = client.get::<Page<Task>>(&format!("/datasets/{name}/tasks?limit=1")).await;
    if let Some(first) = page.iter().find_map(|page| page.items.first()) {
        text += &format!("\nThe first: {}", one_line(&first.task, 100));
        text.extend(
            first
                .expected
                .iter()
                .map(|answer| format!("\nExpected:  {}", one_line(&output_text(answer), 100))),
        );
    }
    text
}

/// A comparison has its own copy of the tasks, so a dataset left behind only takes room.
pub async fn discard(client: &Client, dataset: &Dataset) {
    let _best_effort = client.request(Method::DELETE, &format!("/datasets/{}", dataset.name)).send().await;
}

/// Lists of comparisons show this name, so it begins with the file's.
fn unique_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem: String = stem.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    let id = Uuid::now_v7().simple().to_string();
    format!("{}-{}", if stem.is_empty() { "tasks" } else { &stem }, &id[id.len() - 8..])
}
