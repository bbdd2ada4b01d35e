//! `agent-loops loops`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::Value;

use super::Client;
use super::terminal::{print_json, print_prose};
use crate::compare::render::Table;
use crate::domain::Page;

#[derive(Debug, clap::Args)]
pub struct LoopsCommand {
    /// Print the list as JSON, with the schema of each loop's options
    #[arg(long)]
    json: bool,
}

impl LoopsCommand {
    pub async fn execute(self, client: &Client) -> Result<ExitCode> {
        let loops: Page<Value> = client.get("/loops").await?;
        if self.json {
            print_json(&loops)?;
        } else {
            let header = ["Loop", "What it does", "Options"].map(str::to_owned).into();
            print_prose(&Table { header, rows: loops.items.iter().map(row).collect() })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(entry: &Value) -> Vec<String> {
    let text = |field: &str| entry[field].as_str().unwrap_or_default().to_owned();
    let mark = if entry["default"] == true { "\n(default)" } else { "" };
    let options = entry["options"]["properties"].as_object().into_iter().flatten();
    let options: Vec<_> = options.map(|(name, _)| name.as_str()).collect();
    vec![text("name") + mark, text("description"), options.join(", ")]
}
