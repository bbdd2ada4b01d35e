//! The `agent-loops` program: reads the command line, and gives each command what it needs.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tracing::Level;

use super::reach::Reached;
use super::{App, Database};
use crate::cli::{self, Arguments, Command, Interruptions, WrongCall, address};
use crate::config::{Config, Env, ServeRole};
use crate::engine::Loops;
use crate::store::Store;
use crate::telemetry;

/// Runs the whole program with these loops. A binary that adds a loop of its own calls this.
pub async fn main(loops: Loops) -> ExitCode {
    execute(Arguments::parse(), loops).await.unwrap_or_else(|error| cli::report(&error))
}

async fn execute(arguments: Arguments, loops: Loops) -> Result<ExitCode> {
    let command = arguments.command.unwrap_or(Command::Serve { role: ServeRole::All });
    let (env, bad_setting) = (Env::of_process(), |error| WrongCall(format!("{error:#}")));
    let level = if matches!(command, Command::Serve { .. }) { Level::INFO } else { Level::ERROR };
    crate::outbound::install_crypto();
    let _telemetry = telemetry::init(&env, level).map_err(bad_setting)?;
    let config = || Config::from_env(env).map_err(bad_setting);
    match command {
        Command::Client(command) => {
            let service = Reached::new(command.url(), config()?, loops).await?;
            let exit = command.execute(&service.client).await;
            service.leave().await;
            return exit;
        }
        Command::Init(init) => init.execute()?,
        Command::Keys(command) => on_database(&config()?, async |store| command.execute(store).await).await?,
        Command::Projects(command) => {
            on_database(&config()?, async |store| command.execute(store).await).await?;
        }
        Command::Migrate => {
            super::migrate(&config()?).await?;
            cli::note("The database is up to date.");
        }
        Command::Serve { role } => {
            serve(Config { role, ..config()? }, loops).await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn on_database(config: &Config, command: impl AsyncFnOnce(&Store) -> Result<()>) -> Result<()> {
    if config.database_url.is_none() {
        cli::note(&format!("Using the private Postgres in {}.", config.data_dir.display()));
    }
    let database = Database::share(config).await?;
    let done = async { command(&Store::open(&database.url).await?).await }.await;
    database.close().await;
    done
}

async fn serve(config: Config, loops: Loops) -> Result<()> {
    let mut interruptions = Interruptions::listen()?;
    let (role, data_dir) = (config.role, config.data_dir.clone());
    let app = tokio::select! {
        started = App::start(config, loops) => started?,
        () = interruptions.next() => return Ok(()),
    };
    // Only a convenience for commands, so a folder that cannot be written does not stop the service.
    let published = (role != ServeRole::Worker).then(|| address::publish(&data_dir, app.address));
    interruptions.next().await;
    drop(published);
    app.shutdown().await;
    Ok(())
}
