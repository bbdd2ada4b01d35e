//! The files of the private Postgres, and the two locks that guard them.
//!
//! `postgres.lock` is held by the owning process and refuses a second one. `postgres.log` is
//! locked too, and every Postgres process inherits that lock with its standard error, so the next
//! owner can wait for exactly as long as a killed owner's server takes to finish.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, lchown};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::{Account, FolderInUse, PATIENCE, POLL, process};

const HOME: &str = "postgres";
const LOG: &str = "postgres.log";
/// A socket's path holds 103 bytes on macOS, of which `/.s.PGSQL.5432` takes 14.
const LONGEST_SOCKET_DIR: usize = 89;

#[derive(Debug)]
pub struct Folder {
    data_dir: PathBuf,
    account: Account,
    owner_lock: File,
    log: File,
}

impl Folder {
    pub async fn claim(data_dir: &Path) -> Result<Self> {
        let unusable = || {
            format!(
                "cannot use the data folder {}; set DATABASE_URL, or AGENT_LOOPS_DATA_DIR to a writable folder",
                data_dir.display()
            )
        };
        std::fs::create_dir_all(data_dir).with_context(unusable)?;
        let data_dir = data_dir.canonicalize().with_context(unusable)?;
        let owner_lock = open_private(&data_dir.join("postgres.lock")).with_context(unusable)?;
        if !try_lock(&owner_lock)? {
            return Err(FolderInUse { data_dir }.into());
        }

        let log = open_private(&data_dir.join(LOG)).with_context(unusable)?;
        let started = Instant::now();
        while !try_lock(&log)? {
            if started.elapsed() > PATIENCE {
                bail!("an earlier Postgres is still running in {}", data_dir.display());
            }
            tokio::time::sleep(POLL).await;
        }
        log.set_len(0)?;

        let account = Account::for_home(&data_dir.join(HOME))?;
        let folder = Self { data_dir, account, owner_lock, log };
        folder.make_private_dir(&folder.home())?;
        Ok(folder)
    }

    pub fn account(&self) -> Account {
        self.account
    }

    pub fn log(&self) -> &File {
        &self.log
    }

    /// The only folder that the server's account owns.
    pub fn home(&self) -> PathBuf {
        self.data_dir.join(HOME)
    }

    pub fn cluster(&self) -> PathBuf {
        self.home().join("data")
    }

    pub fn downloads(&self) -> PathBuf {
        self.data_dir.join("postgres-programs")
    }

    /// The version that wrote the cluster, or `None` when there is no cluster yet.
    pub fn major_version(&self) -> Result<Option<u32>> {
        if !self.cluster().exists() {
            return Ok(None);
        }
        let file = self.cluster().join("PG_VERSION");
        let unreadable = || format!("cannot read {}", file.display());
        let text = std::fs::read_to_string(&file).with_context(unreadable)?;
        Ok(Some(text.trim().parse().with_context(unreadable)?))
    }

    /// Makes `draft` the cluster, durably.
    pub fn adopt(&self, draft: &Path) -> std::io::Result<()> {
        std::fs::rename(draft, self.cluster())?;
        File::open(self.home())?.sync_all()
    }

    pub fn socket_dir(&self) -> Result<PathBuf> {
        let sockets = socket_dir_of(&self.data_dir);
        self.make_private_dir(&sockets)?;
        Ok(sockets)
    }

    /// The name by which the server reaches `path`.
    ///
    /// Root's data folder may lie under one that the server's account cannot pass through, such
    /// as `/root`. Linux lets the server reach its home through an open descriptor instead.
    pub fn as_seen_by_server(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(self.home()) {
            Ok(inside) if cfg!(target_os = "linux") && !self.account.is_ours() => {
                Path::new(process::HOME_BY_DESCRIPTOR).join(inside)
            }
            _ => path.to_owned(),
        }
    }

    /// What the server last said, for an error message.
    pub fn log_tail(&self) -> String {
        let path = self.data_dir.join(LOG);
        let log = std::fs::read_to_string(&path).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(8)..].join("\n");
        format!("{} ends:\n{tail}", path.display())
    }

    /// The server trusts whoever reaches its socket, so the folder's mode is its only guard.
    fn make_private_dir(&self, path: &Path) -> Result<()> {
        let failed = || format!("cannot create {}", path.display());
        DirBuilder::new().mode(0o700).recursive(true).create(path).with_context(failed)?;
        if path.symlink_metadata()?.uid() == 0 {
            lchown(path, Some(self.account.uid), Some(self.account.gid)).with_context(failed)?;
        }
        let found = path.symlink_metadata()?;
        ensure!(
            found.is_dir() && found.uid() == self.account.uid && found.mode() & 0o077 == 0,
            "{} must be a folder of user {} with mode 700",
            path.display(),
            self.account.uid
        );
        Ok(())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing is not enough while another thread's fork still holds a copy of the file.
        let _ = self.owner_lock.unlock();
    }
}

/// The home, unless its path is too long for a socket: then a folder in `/tmp` named after it.
pub fn socket_dir_of(data_dir: &Path) -> PathBuf {
    let home = data_dir.join(HOME);
    if home.to_str().is_some_and(|path| path.len() <= LONGEST_SOCKET_DIR) {
        return home;
    }
    let digest = Sha256::digest(home.as_os_str().as_bytes());
    let name: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    PathBuf::from(format!("/tmp/agent-loops-{name}"))
}

fn open_private(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

fn try_lock(file: &File) -> std::io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
