//! The command line. Apart from `serve` and the commands that set it up, it is a client of the HTTP API.

pub mod address;
mod client;
mod compare;
mod init;
mod interruptions;
mod keys;
mod loops;
mod progress;
mod projects;
mod request;
mod run;
mod task_file;
mod terminal;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use url::Url;

use crate::config::ServeRole;
pub use client::Client;
pub use interruptions::Interruptions;
pub use terminal::note;

/// Runs AI agents through a choice of thinking loops, and shows which loop is worth its cost.
#[derive(Debug, Parser)]
#[command(
    name = "agent-loops",
    version,
    after_help = "With no command it serves. Settings come from the environment and agent-loops.toml.\n\
                  Exit status: 0 done; 1 a run, the judge, a gate or the service failed; 2 a wrong call."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Migrate the database, then serve
    Serve {
        /// The duties of this process
        #[arg(long, value_enum, default_value_t)]
        role: ServeRole,
    },
    #[command(flatten)]
    Client(ClientCommand),
    /// Create, list and revoke API keys
    #[command(subcommand)]
    Keys(keys::KeysCommand),
    /// List projects, and cap what they spend
    #[command(subcommand)]
    Projects(projects::ProjectsCommand),
    /// Write a commented agent-loops.toml
    Init(init::Init),
    /// Migrate the database, and do nothing else
    Migrate,
}

/// The commands that need a service.
#[derive(Debug, Subcommand)]
pub enum ClientCommand {
    /// Do one task, showing each step
    Run(Box<Remote<run::RunCommand>>),
    /// Compare loops and models on a task, or on a file of tasks
    Compare(Box<Remote<compare::CompareCommand>>),
    /// List the loops, their options and the default
    Loops(Remote<loops::LoopsCommand>),
}

#[derive(Debug, clap::Args)]
pub struct Remote<C: clap::Args> {
    /// The service to use [default: AGENT_LOOPS_URL, else the one running on this data folder, else a
    /// temporary one]
    #[arg(long, value_parser = Client::parse_url)]
    url: Option<Url>,
    #[command(flatten)]
    command: C,
}

impl ClientCommand {
    pub fn url(&self) -> Option<Url> {
        match self {
            Self::Run(remote) => remote.url.clone(),
            Self::Compare(remote) => remote.url.clone(),
            Self::Loops(remote) => remote.url.clone(),
        }
    }

    pub async fn execute(self, client: &Client) -> Result<ExitCode> {
        match self {
            Self::Run(remote) => remote.command.execute(client).await,
            Self::Compare(remote) => remote.command.execute(client).await,
            Self::Loops(remote) => remote.command.execute(client).await,
        }
    }
}

/// The call itself was wrong, so repeating it cannot help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongCall(pub String);

/// The user pressed Ctrl-C, or the command was told to end.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// Prints the error, and gives the exit status that it stands for.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.is::<Interrupted>() {
        return ExitCode::from(130);
    }
    note(&format!("error: {error:#}"));
    if error.is::<WrongCall>() { ExitCode::from(2) } else { ExitCode::FAILURE }
}
