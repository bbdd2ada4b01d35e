//! Lists of runs, newest first. Each filter has an index that ends in the id.

use chrono::{DateTime, Utc};
use serde_json::Value;
use sha2::{Digest, Sha256};
use sqlx::{Postgres, QueryBuilder};
use uuid::Uuid;

use super::runs::parse_status;
use super::{Result, Store, parse};
use crate::domain::{Object, Outcome, PAGE_BYTES, Page, ProjectId, RunSummary, Status, output_text};

#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    pub status: Option<Status>,
    pub loop_name: Option<String>,
    /// The name of a stored agent.
    pub agent: Option<String>,
    /// A comparison or a batch.
    pub job: Option<Uuid>,
    /// Top-level metadata keys, and their values as text.
    pub metadata: Vec<(String, String)>,
    /// Only runs older than this one.
    pub before: Option<Uuid>,
}

impl Store {
    pub async fn list_runs(
        &self,
        project: ProjectId,
        filter: &RunFilter,
        limit: usize,
    ) -> Result<Page<RunSummary>> {
        type Row = (Uuid, String, Option<DateTime<Utc>>, String, Option<String>, i64);
        let rows: Vec<Row> =
            list_query(project, filter, limit + 1).build_query_as().fetch_all(&self.pool).await?;
        let found = rows.first().map_or(0, |row| row.5 as usize);
        let summary = |(id, status, finished_at, spec, outcome, _): Row| {
            let status = parse_status(&status)?;
            let mut outcome: Outcome = outcome.as_deref().map(parse).transpose()?.unwrap_or_default();
            outcome.pending.retain(|_| status == Status::Waiting);
            Ok(RunSummary { finished_at, ..RunSummary::new(id, &parse(&spec)?, status, outcome) })
        };
        let items = rows.into_iter().take(limit).map(summary).collect::<Result<Vec<_>>>()?;
        let next_cursor = items.last().filter(|_| found > items.len()).map(|run| run.id.to_string());
        Ok(Page { items, next_cursor })
    }
}

fn list_query(project: ProjectId, filter: &RunFilter, rows: usize) -> QueryBuilder<Postgres> {
    let labels: Vec<Uuid> = filter.metadata.iter().map(|(key, value)| label(project, key, value)).collect();
    // Lengths come from the values' headers, so what does not fit the page is never read.
    let mut query = QueryBuilder::new(
        "select id, status::text, finished_at, spec, outcome, found from (
         select *, count(*) over () as found, sum(bytes) over (order by id desc) - bytes as bytes_before from (
         select id, status, finished_at, spec, outcome,
             octet_length(spec) + coalesce(octet_length(outcome), 0) as bytes from agent_loops.runs",
    );
    let (mut order, mut leading) = ("id", String::new());
    if let Some((first, others)) = labels.split_first() {
        query.push(" join agent_loops.run_labels on run_id = id and label = ").push_bind(*first);
        // Testing the first again would make the planner expect few rows, and start parallel workers.
        if !others.is_empty() {
            query.push(" and labels @> ").push_bind(others.to_vec());
        }
        order = "run_id";
    }
    query.push(" where project_id = ").push_bind(project.0);
    if let Some(status) = filter.status {
        // A literal, since the planner cannot match a parameter to a partial index.
        query.push(format_args!(" and status = '{}'", status.as_str()));
    }
    let has_narrower_index =
        !labels.is_empty() || filter.job.is_some() || filter.status.is_some_and(|it| it != Status::Succeeded);
    for (column, name) in [("agent", &filter.agent), ("loop", &filter.loop_name)] {
        let Some(name) = name else { continue };
        if has_narrower_index || !leading.is_empty() {
            query.push(format_args!(" and {column} = ")).push_bind(name);
        } else {
            // Where most runs share one name, a cached plan for `=` reads them all to find a rare one.
            // A range, in the order of the column's index, leaves the planner no such choice.
            query.push(format_args!(" and {column} between ")).push_bind(name).push(" and ").push_bind(name);
            leading = format!("{column} desc, ");
        }
    }
    if let Some(job) = filter.job {
        query.push(" and job_id = ").push_bind(job);
    }
    if let Some(before) = filter.before {
        query.push(format_args!(" and {order} < ")).push_bind(before);
    }
    query.push(format_args!(" order by {leading}{order} desc limit {rows}) newest"));
    query.push(format_args!(") measured where bytes_before < {PAGE_BYTES} order by id desc"));
    query
}

/// The labels by which a run with this metadata can be found.
pub(super) fn labels_of(project: ProjectId, metadata: &Object) -> impl Iterator<Item = Uuid> {
    let is_scalar = |value: &Value| !matches!(value, Value::Null | Value::Array(_) | Value::Object(_));
    let scalars = metadata.iter().filter(move |(_, value)| is_scalar(value));
    scalars.map(move |(key, value)| label(project, key, &output_text(value)))
}

pub(super) fn label(project: ProjectId, key: &str, value: &str) -> Uuid {
    let hash = Sha256::new()
        .chain_update(project.0.to_be_bytes())
        .chain_update((key.len() as u64).to_be_bytes())
        .chain_update(key)
        .chain_update(value)
        .finalize();
    Uuid::from_bytes(std::array::from_fn(|index| hash[index]))
}
