//! `agent-loops projects`.

use anyhow::Result;

use super::WrongCall;
use super::terminal::{note, print_figures, print_json};
use crate::compare::render::Table;
use crate::domain::{Cost, Page};
use crate::store::{ProjectInfo, Store};

#[derive(Debug, clap::Subcommand)]
pub enum ProjectsCommand {
    /// List the projects, with what each has spent this month
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Set what a project may spend in a calendar month (UTC)
    Cap {
        project: String,
        /// Dollars, or `none`
        #[arg(value_parser = parse_cap)]
        dollars: Cap,
    },
}

/// Spelled as an `Option`, clap would take the argument for an optional one.
type Cap = Option<Cost>;

impl ProjectsCommand {
    pub async fn execute(self, store: &Store) -> Result<()> {
        match self {
            Self::List { json: true } => print_json(&Page::whole(store.list_projects().await?)),
            Self::List { json: false } => {
                let header = ["Project", "Spent this month", "Monthly cap"].map(str::to_owned).into();
                print_figures(&Table {
                    header,
                    rows: store.list_projects().await?.into_iter().map(row).collect(),
                })
            }
            Self::Cap { project, dollars } => {
                if !store.set_monthly_cap(&project, dollars).await? {
                    let detail =
                        format!("there is no project `{project}`; `keys create --project` makes one");
                    return Err(WrongCall(detail).into());
                }
                note(&format!("The monthly cap of `{project}` is now {}.", shown(dollars)));
                Ok(())
            }
        }
    }
}

fn parse_cap(text: &str) -> Result<Cap, &'static str> {
    match text.trim_start_matches('$').parse::<f64>() {
        Ok(dollars) if (0.0..=1e9).contains(&dollars) => Ok(Some(dollars.into())),
        _ if text.eq_ignore_ascii_case("none") => Ok(None),
        _ => Err("it must be dollars, such as 250 or 0.50, or `none`"),
    }
}

fn row(project: ProjectInfo) -> Vec<String> {
    vec![project.name, project.spent_this_month.to_string(), shown(project.monthly_cap)]
}

fn shown(cap: Cap) -> String {
    cap.map_or("none".into(), |cap| cap.to_string())
}
