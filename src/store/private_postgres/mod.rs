//! The Postgres that the program runs for itself when `DATABASE_URL` is unset.
//!
//! It listens only on a Unix socket that other users cannot reach, and never outlives its owner.

mod account;
mod binaries;
mod folder;
mod process;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use sqlx::{Connection, PgConnection};

use self::account::Account;
use self::folder::Folder;
use self::process::Tethered;

const USER: &str = "agent_loops";
/// Only names the socket file: nothing listens on TCP.
const PORT: u16 = 5432;
const SETTINGS: [&str; 7] = [
    "listen_addresses=",
    "fsync=on",
    "synchronous_commit=on",
    "max_connections=300",
    "jit=off",
    "log_checkpoints=off",
    "timezone=UTC",
];
const POLL: Duration = Duration::from_millis(5);
/// Long enough for crash recovery or a last checkpoint on a slow disk.
const PATIENCE: Duration = Duration::from_secs(300);

/// Another process is running the private Postgres of this data folder.
#[derive(Debug, thiserror::Error)]
#[error(
    "another agent-loops process is using the data folder {}; stop it, or set \
     AGENT_LOOPS_DATA_DIR to another folder",
    .data_dir.display()
)]
pub struct FolderInUse {
    pub data_dir: PathBuf,
}

impl FolderInUse {
    /// Where the other process's Postgres answers.
    pub fn url(&self) -> String {
        url_of(&folder::socket_dir_of(&self.data_dir), "postgres")
    }
}

/// A running private Postgres. Dropping it starts a shutdown; [`stop`](Self::stop) also waits.
///
/// It belongs to no thread and no runtime, so it may be kept in a static.
#[derive(Debug)]
pub struct PrivatePostgres {
    server: Tethered,
    socket_dir: PathBuf,
    folder: Folder,
}

impl PrivatePostgres {
    /// Starts the server of `data_dir`, creating it the first time, and waits until it answers.
    ///
    /// The error downcasts to [`FolderInUse`] when another instance holds the folder.
    pub async fn start(data_dir: &Path) -> Result<Self> {
        let folder = Folder::claim(data_dir).await?;
        let major = folder.major_version()?;
        let bin = binaries::locate(major, folder.account(), &folder.downloads()).await?;
        if major.is_none() {
            create_cluster(&folder, &bin).await?;
        }

        let socket_dir = folder.socket_dir()?;
        let mut command = process::command(&folder, &bin.join("postgres"))?;
        command.arg("-D").arg(folder.as_seen_by_server(&folder.cluster()));
        command.arg("-p").arg(PORT.to_string());
        // Postgres reads this as a list, so a comma or a space needs the quotes.
        let sockets = folder.as_seen_by_server(&socket_dir);
        let sockets = sockets.to_string_lossy().replace('"', "\"\"");
        command.arg("-k").arg(format!("\"{sockets}\""));
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }

        let server = Tethered::spawn(command)?;
        let mut postgres = Self { server, socket_dir, folder };
        postgres.wait_until_ready().await?;
        Ok(postgres)
    }

    /// The URL of the database `postgres`. It stays the same across restarts.
    pub fn url(&self) -> String {
        self.url_for("postgres")
    }

    /// The URL of another database on this server, in a form that both sqlx and libpq read.
    pub fn url_for(&self, database: &str) -> String {
        url_of(&self.socket_dir, database)
    }

    /// Disconnects all clients, writes a checkpoint and frees the folder.
    pub async fn stop(mut self) {
        self.server.interrupt();
        if let Err(error) = self.server.wait().await {
            tracing::warn!("the private Postgres did not stop: {error:#}");
        }
    }

    async fn wait_until_ready(&mut self) -> Result<()> {
        let (url, started) = (self.url(), Instant::now());
        loop {
            let refusal = match PgConnection::connect(&url).await {
                Ok(connection) => return Ok(connection.close().await?),
                Err(refusal) => refusal,
            };
            if self.server.exit_status()?.is_some() || started.elapsed() > PATIENCE {
                bail!("the private Postgres did not start ({refusal}). {}", self.folder.log_tail());
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

/// Builds the cluster beside its place and then renames it, so that a kill leaves no half of one.
async fn create_cluster(folder: &Folder, bin: &Path) -> Result<()> {
    let draft = folder.cluster().with_extension("new");
    if draft.exists() {
        std::fs::remove_dir_all(&draft)?;
    }
    let mut command = process::command(folder, &bin.join("initdb"))?;
    command.arg("-D").arg(folder.as_seen_by_server(&draft));
    command.args(["-U", USER, "--auth=trust", "--encoding=UTF8", "--locale=C"]);
    if !Tethered::spawn(command)?.wait().await?.success() {
        bail!("could not create the private Postgres. {}", folder.log_tail());
    }
    folder.adopt(&draft).context("could not move the new database into place")
}

fn url_of(socket_dir: &Path, database: &str) -> String {
    let (host, database) = (percent_encode(&socket_dir.to_string_lossy()), percent_encode(database));
    format!("postgres://{USER}@{host}:{PORT}/{database}?sslmode=disable")
}

fn percent_encode(text: &str) -> String {
    let form: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
    form.replace('+', "%20")
}
