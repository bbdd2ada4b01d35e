//! What each project may still spend and queue. Read once a second, and counted here in between.

use std::collections::HashMap;
use std::time::Duration;

use chrono::{Datelike, Months, NaiveTime, Utc};
use parking_lot::Mutex;

use super::{Error, Result, Service};
use crate::domain::{Cost, ErrorCode, Invalid, ProjectId, RunError};
use crate::store::Standing;

const PAUSE_WHEN_QUEUE_IS_FULL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Allowances(Mutex<HashMap<ProjectId, Standing>>);

impl Allowances {
    fn of(&self, project: ProjectId) -> Standing {
        self.0.lock().get(&project).copied().unwrap_or_default()
    }

    pub fn count_queued(&self, project: ProjectId) {
        self.0.lock().entry(project).or_default().queued += 1;
    }
}

impl Service {
    pub async fn read_allowances(&self) -> Result<()> {
        let standings = self.store.standings().await?;
        *self.allowances.0.lock() = standings;
        Ok(())
    }

    /// Refuses new work for a project that has spent its monthly cap.
    pub(super) fn check_allowance(&self, project: ProjectId) -> Result<()> {
        let Some(detail) = exhaustion(self.allowances.of(project)) else { return Ok(()) };
        Err(Error::TooMany { code: "spend_cap_reached", detail, retry_after: rest_of_month() })
    }

    /// Refuses a model whose calls the project's cap could not count.
    pub(super) fn check_priced(&self, project: ProjectId, model: &str) -> Result<(), Invalid> {
        if self.allowances.of(project).cap.is_none() || self.world.providers.rates(model).is_some() {
            return Ok(());
        }
        let detail = format!(
            "`{model}` has no known price, so the project's spending cap could not be kept. Give it a price \
             in agent-loops.toml."
        );
        Err(Invalid::field("", detail).with_code("unpriced_model"))
    }

    /// Asked before each model call, so that a cap also stops the runs that were accepted under it.
    pub fn may_call(&self, project: ProjectId, model: &str) -> Result<(), RunError> {
        if let Some(message) = exhaustion(self.allowances.of(project)) {
            return Err(RunError::new(ErrorCode::SpendCapReached, message));
        }
        let priced = self.check_priced(project, model);
        priced.map_err(|invalid| RunError::new(ErrorCode::LimitReached, invalid.detail))
    }

    pub fn count_spending(&self, project: ProjectId, cost: Cost) {
        if let Some(standing) = self.allowances.0.lock().get_mut(&project) {
            standing.spent += cost;
        }
    }

    /// Only new runs are refused: an accepted one always finds room to queue again.
    pub(super) fn check_queue(&self, project: ProjectId) -> Result<()> {
        let most = self.config.most_queued;
        if self.allowances.of(project).queued < most {
            return Ok(());
        }
        Err(Error::TooMany {
            code: "queue_full",
            detail: format!(
                "The project has {most} runs queued, which is the limit (AGENT_LOOPS_MAX_QUEUED). Try again \
                 when some have started, or add workers."
            ),
            retry_after: PAUSE_WHEN_QUEUE_IS_FULL,
        })
    }
}

fn exhaustion(Standing { cap, spent, .. }: Standing) -> Option<String> {
    let cap = cap.filter(|cap| spent >= *cap)?;
    Some(format!(
        "The project has spent {spent} this month, and its cap is {cap}. `agent-loops projects cap` raises it."
    ))
}

fn rest_of_month() -> Duration {
    let now = Utc::now().naive_utc();
    let next = now.date().with_day(1).and_then(|first| first.checked_add_months(Months::new(1)));
    next.and_then(|next| (next.and_time(NaiveTime::MIN) - now).to_std().ok()).unwrap_or_default()
}
