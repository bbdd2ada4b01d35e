//! `agent-loops init`.

use std::fs::File;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

use super::WrongCall;
use super::terminal::print;
use crate::config::providers::{FILE_NAME, TEMPLATE};

#[derive(Debug, clap::Args)]
pub struct Init {
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Init {
    pub fn execute(self) -> Result<()> {
        let mut options = File::options();
        options.write(true).create(true).truncate(true).create_new(!self.force);
        match options.open(FILE_NAME).and_then(|mut file| file.write_all(TEMPLATE.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Err(WrongCall(format!("{FILE_NAME} exists already; --force replaces it")).into());
            }
            written => written.with_context(|| format!("cannot write {FILE_NAME}"))?,
        }
        print(&format!("Wrote {FILE_NAME}."))
    }
}
