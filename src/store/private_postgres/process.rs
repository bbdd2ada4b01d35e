//! Child processes that end when their owner does, however it ends.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::{Folder, PATIENCE, POLL};

pub const HOME_BY_DESCRIPTOR: &str = "/proc/self/fd/9";

/// Leaves a watcher that reads our pipe until it closes and then interrupts the process group,
/// which is a fast shutdown to Postgres. Unlike `PR_SET_PDEATHSIG`, a pipe is tied to no thread,
/// survives a change of user, and works on macOS. The home folder arrives as standard output and
/// moves to descriptor 9.
const TETHER: &str = r#"
exec 8<&0 9>&1 </dev/null >&2
( (read -r _ <&8; kill -INT 0) >/dev/null 2>&1 & )
exec "$@" 8<&-
"#;

/// A command for [`Tethered::spawn`] that runs `program` as the folder's account.
pub fn command(folder: &Folder, program: &Path) -> Result<Command> {
    let mut command = folder.account().command("/bin/sh");
    command.args(["-c", TETHER, "agent-loops-tether"]).arg(program);
    command.stdin(Stdio::piped());
    command.stdout(File::open(folder.home())?);
    command.stderr(folder.log().try_clone()?);
    // A group of its own keeps a terminal's Ctrl-C away: the service still needs its database
    // to hand back its runs.
    command.process_group(0);
    Ok(command)
}

#[derive(Debug)]
pub struct Tethered(Child);

impl Tethered {
    pub fn spawn(mut command: Command) -> Result<Self> {
        command.spawn().map(Self).context("could not launch the private Postgres")
    }

    pub fn interrupt(&self) {
        // It fails only when the group has already gone.
        let _ = killpg(Pid::from_raw(self.0.id().cast_signed()), Signal::SIGINT);
    }

    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.0.try_wait()?)
    }

    pub async fn wait(&mut self) -> Result<ExitStatus> {
        let started = Instant::now();
        loop {
            if let Some(status) = self.exit_status()? {
                return Ok(status);
            }
            ensure!(started.elapsed() < PATIENCE, "process {} did not end", self.0.id());
            tokio::time::sleep(POLL).await;
        }
    }
}
