//! Follows work on the service: shows how it is going, and cancels it when the user gives up.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use uuid::Uuid;

use super::terminal::note;
use super::{Client, Interrupted, Interruptions};
use crate::compare::render::printable;

/// How often a log, which cannot redraw a line, hears of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(15);

/// A run or a comparison.
pub trait Work: DeserializeOwned {
    const ROUTE: &str;

    fn id(&self) -> Uuid;
    fn is_at_rest(&self) -> bool;
}

/// Work that has come to rest.
pub struct Followed<W> {
    pub work: W,
    was_interrupted: bool,
}

impl<W> Followed<W> {
    pub fn exit_code(&self, succeeded: bool) -> Result<ExitCode> {
        ensure!(!self.was_interrupted, Interrupted);
        Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Submits `request`, and shows each state of the work until it is at rest.
///
/// An interruption cancels the work, which would otherwise go on spending, if not now then when a
/// service next starts. A second one stops waiting for that.
pub async fn follow<W: Work>(
    client: &Client,
    request: &Value,
    mut show: impl FnMut(&W, &mut Progress),
) -> Result<Followed<W>> {
    // Listening first, so that no interruption falls between the submission and its cancellation.
    let mut interruptions = Interruptions::listen()?;
    let mut progress = Progress::start()?;
    let mut work: W = client.post(W::ROUTE, request).await?;
    let path = format!("{}/{}", W::ROUTE, work.id());
    let (mut was_interrupted, mut must_cancel) = (false, false);
    loop {
        show(&work, &mut progress);
        if work.is_at_rest() {
            return Ok(Followed { work, was_interrupted });
        }
        let next = async {
            if std::mem::take(&mut must_cancel) {
                progress.note(&format!("Cancelling {path}"));
                client.post::<IgnoredAny>(&format!("{path}/cancel"), &json!({})).await?;
            }
            client.poll(&path).await
        };
        tokio::select! {
            next = next => work = next.with_context(|| format!("lost sight of {path}"))?,
            () = interruptions.next() => {
                ensure!(!was_interrupted, Interrupted);
                (was_interrupted, must_cancel) = (true, true);
            }
        }
    }
}

/// A line on standard error that says how the work is going.
pub struct Progress {
    spinner: ProgressBar,
    last_logged: Instant,
}

impl Progress {
    fn start() -> Result<Self> {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?;
        let spinner = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(120));
        Ok(Self { spinner, last_logged: Instant::now() })
    }

    pub fn set(&mut self, status: &str) {
        if std::io::stderr().is_terminal() {
            self.spinner.set_message(printable(status));
        } else if self.last_logged.elapsed() >= LOG_INTERVAL {
            self.last_logged = Instant::now();
            note(status);
        }
    }

    /// Prints a line that stays.
    pub fn note(&self, text: &str) {
        self.spinner.suspend(|| note(text));
    }
}
