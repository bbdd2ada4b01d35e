//! The list of runs, one run, and what a person can do to it.

mod actions;
mod calls;
mod detail;
mod diff;
mod list;
mod timeline;

use axum::routing::{get, post};
use maud::Markup;

use super::Routes;
use super::parts::{self, Tone};
use crate::domain::{Outcome, Status};

pub fn routes() -> Routes {
    Routes::new()
        .route("/ui/runs", get(list::show))
        .route("/ui/runs/{id}", get(detail::show))
        .route("/ui/runs/{id}/calls/{position}", get(calls::show))
        .route("/ui/runs/{id}/answer", post(actions::answer))
        .route("/ui/runs/{id}/cancel", post(actions::cancel))
        .route("/ui/runs/{id}/retry", post(actions::retry))
}

/// An answer that failed its review must not look like a success.
fn standing(status: Status, outcome: &Outcome) -> Markup {
    match status {
        Status::Succeeded if !outcome.approved => parts::pill(Tone::Warn, "Not approved"),
        _ => parts::status(status),
    }
}
