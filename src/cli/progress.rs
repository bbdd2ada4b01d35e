//! Follows work on the service: shows how it is going, and cancels it when the user gives up.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::Result;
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

/// Submits `request`, and shows each state of the work until it is at rest.
pub async fn follow<W: Work>(
    client: &Client,
    request: &Value,
    mut show: impl FnMut(&W, &mut Progress),
) -> Result<W> {
    // Listening first, so that no interruption falls between the submission and its cancellation.
    let mut interruptions = Interruptions::listen()?;
    let mut progress = Progress::start()?;
    let mut work: W = client.post(W::ROUTE, request).await?;
    let path = format!("{}/{}", W::ROUTE, work.id());
    loop {
        show(&work, &mut progress);
        if work.is_at_rest() {
            return Ok(work);
        }
        tokio::select! {
            next = client.poll(&path) => work = next.map_err(|error| error.context(format!("lost sight of {path}")))?,
            () = interruptions.next() => break,
        }
    }
    // Left alone, the work would go on spending, if not now then when a service next starts.
    progress.note(&format!("Cancelling {path}"));
    let (cancel, no_options) = (format!("{path}/cancel"), json!({}));
    tokio::select! {
        cancelled = client.post::<IgnoredAny>(&cancel, &no_options) => drop(cancelled?),
        () = interruptions.next() => {}
    }
    Err(Interrupted.into())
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
