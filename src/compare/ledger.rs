//! Keeps a job within its budget while many runs are in flight.
//!
//! Each run is admitted with an allowance as its own limit, and the allowances in flight never add up
//! to more than is left.

use super::Budget;
use crate::domain::{Cost, ErrorCode, Limits, Outcome, Rates, Spend};

/// An allowance is at least this many times the most that such a run has needed so far.
const HEADROOM: u64 = 8;

const COST: usize = 0;
const TOKENS: usize = 1;

/// Nanodollars and tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Allowance([u64; 2]);

impl Allowance {
    pub fn of(limits: &Limits) -> Self {
        Self([limits.max_cost().0 as u64, limits.max_tokens()])
    }

    fn spent(spend: &Spend) -> Self {
        Self([spend.priced_cost.0 as u64, spend.usage.total()])
    }

    fn each(amount: impl Fn(usize) -> u64) -> Self {
        Self(std::array::from_fn(amount))
    }

    pub fn impose_on(self, limits: &mut Limits) {
        limits.max_cost = Some(Cost(self.0[COST] as i64));
        limits.max_tokens = Some(self.0[TOKENS]);
    }
}

/// Runs that are alike in what they need: a variant's, or the judge's.
pub struct Lane {
    limits: Limits,
    rates: Option<Rates>,
    most_needed: Option<Allowance>,
    spend: Spend,
    runs: u64,
}

impl Lane {
    pub fn new(limits: Limits, rates: Option<Rates>) -> Self {
        Self { limits, rates, most_needed: None, spend: Spend::default(), runs: 0 }
    }

    /// Which part of the allowance cut the run short, unless it was a limit of the run's own.
    fn shortage(&self, allowance: Allowance, outcome: &Outcome) -> Option<usize> {
        if !hit_a_limit(outcome) || outcome.spend.model_calls >= self.limits.max_model_calls() {
            return None;
        }
        let spent = Allowance::spent(&outcome.spend);
        let room = |part: usize| allowance.0[part].saturating_sub(spent.0[part]) as f64;
        let paid_per_token = spent.0[COST] as f64 / spent.0[TOKENS].max(1) as f64;
        let affordable_tokens = room(COST) / self.rates.map_or(paid_per_token, |rates| rates.output * 1e9);
        let part = if affordable_tokens < room(TOKENS) { COST } else { TOKENS };
        (allowance.0[part] < Allowance::of(&self.limits).0[part]).then_some(part)
    }
}

fn hit_a_limit(outcome: &Outcome) -> bool {
    outcome.stop_reason.as_deref() == Some("limit_reached")
        || outcome.error.as_ref().is_some_and(|error| error.code == ErrorCode::LimitReached)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Settlement {
    /// The allowance made no difference to the run.
    Enough,
    /// It cut the run short, and the budget could give more.
    TooSmall,
    /// It cut the run short, and was all that the budget had left.
    BudgetSpent,
}

pub struct Ledger {
    budget: Allowance,
    reserved: Allowance,
    spend: Spend,
    concurrency: u64,
    lanes: Vec<Lane>,
}

impl Ledger {
    pub fn new(budget: Budget, concurrency: usize, lanes: Vec<Lane>) -> Self {
        Self {
            budget: Allowance([budget.max_cost().0 as u64, budget.max_tokens()]),
            reserved: Allowance::default(),
            spend: Spend::default(),
            concurrency: concurrency as u64,
            lanes,
        }
    }

    pub fn spend(&self) -> Spend {
        self.spend
    }

    fn left(&self) -> Allowance {
        Allowance::each(|part| self.budget.0[part].saturating_sub(Allowance::spent(&self.spend).0[part]))
    }

    /// Whether what is left would pay for an average run. Starting one on less would only waste it.
    pub fn can_afford(&self, lane: usize) -> bool {
        let Lane { spend, runs, .. } = &self.lanes[lane];
        let average = |part: usize| Allowance::spent(spend).0[part] / runs.max(&1);
        [COST, TOKENS].into_iter().all(|part| self.left().0[part] >= average(part).max(1))
    }

    /// What a run may have, or `None` while the runs in flight hold too much.
    pub fn offer(&self, lane: usize, as_much_as_possible: bool) -> Option<Allowance> {
        let (left, own) = (self.left(), Allowance::of(&self.lanes[lane].limits));
        let allowance = Allowance::each(|part| {
            let wanted = match self.lanes[lane].most_needed {
                _ if as_much_as_possible => u64::MAX,
                None => self.budget.0[part] / self.lanes.len().max(4) as u64,
                Some(most) => {
                    most.0[part].saturating_mul(HEADROOM).max(left.0[part] / (2 * self.concurrency))
                }
            };
            wanted.max(1).min(own.0[part]).min(left.0[part])
        });
        let fits = |part: usize| self.reserved.0[part].saturating_add(allowance.0[part]) <= left.0[part];
        (fits(COST) && fits(TOKENS)).then_some(allowance)
    }

    pub fn reserve(&mut self, allowance: Allowance) {
        self.reserved = Allowance::each(|part| self.reserved.0[part].saturating_add(allowance.0[part]));
    }

    pub fn release(&mut self, allowance: Allowance) {
        self.reserved = Allowance::each(|part| self.reserved.0[part].saturating_sub(allowance.0[part]));
    }

    /// Books what a run spent.
    pub fn settle(&mut self, lane: usize, allowance: Allowance, outcome: &Outcome) -> Settlement {
        let left = self.left();
        self.spend += outcome.spend;
        let lane = &mut self.lanes[lane];
        lane.spend += outcome.spend;
        lane.runs += 1;
        let shortage = lane.shortage(allowance, outcome);
        let (most, spent) = (lane.most_needed.unwrap_or_default(), Allowance::spent(&outcome.spend));
        let needed = |part| if shortage == Some(part) { allowance.0[part] } else { spent.0[part] };
        lane.most_needed = Some(Allowance::each(|part| most.0[part].max(needed(part))));
        match shortage {
            None => Settlement::Enough,
            Some(part) if allowance.0[part] < left.0[part] => Settlement::TooSmall,
            Some(_) => Settlement::BudgetSpent,
        }
    }
}
