//! The system user that Postgres runs as, since it refuses to run as root.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use nix::unistd::{User, getegid, geteuid};

#[derive(Debug, Clone, Copy)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
}

impl Account {
    /// Ourselves, unless we are root: then the owner of `home`, or else an unprivileged user.
    pub fn for_home(home: &Path) -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self { uid: geteuid().as_raw(), gid: getegid().as_raw() });
        }
        if let Ok(existing) = home.metadata()
            && existing.uid() != 0
        {
            return Ok(Self { uid: existing.uid(), gid: existing.gid() });
        }
        ["postgres", "nobody"]
            .into_iter()
            .find_map(|name| User::from_name(name).ok().flatten())
            .map(|user| Self { uid: user.uid.as_raw(), gid: user.gid.as_raw() })
            .context(
                "Postgres cannot run as root, and there is no user `postgres` or `nobody`; \
                 run as an ordinary user, or set DATABASE_URL",
            )
    }

    pub fn is_ours(self) -> bool {
        self.uid == geteuid().as_raw()
    }

    /// A command run as this user, which sees neither our API keys nor any `PG…` variable.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let kept = ["PATH", "LD_LIBRARY_PATH"];
        let mut command = Command::new(program);
        command.env_clear().env("LC_ALL", "C").current_dir("/");
        command.envs(kept.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        if !self.is_ours() {
            command.uid(self.uid).gid(self.gid);
        }
        command
    }
}
