//! What the results allow us to say about which variant answers best.

use super::race::DROP_ALPHA;
use super::statistics::{ALPHA, BoundedMean, mean};
use super::{Difference, Verdict, VerdictOutcome};

/// One variant, as far as the verdict is concerned.
pub struct Entrant<'a> {
    pub name: &'a str,
    /// By task.
    pub qualities: &'a [Option<f64>],
    /// Dollars or tokens an answer.
    pub expense: f64,
    /// `earlyStop` has shown that another variant is better.
    pub dropped: bool,
}

struct Rival<'a> {
    entrant: &'a Entrant<'a>,
    /// The leader's quality less this variant's.
    lead: Option<BoundedMean>,
    interval: [f64; 2],
}

impl Rival<'_> {
    fn is_beaten(&self) -> bool {
        self.entrant.dropped || self.interval[0] > 0.0
    }

    fn lead(&self) -> f64 {
        self.lead.map_or(0.0, |lead| lead.mean)
    }
}

/// The variant with the highest quality, against all others.
pub struct Contest<'a> {
    leader: &'a Entrant<'a>,
    rivals: Vec<Rival<'a>>,
    /// For one pair of variants.
    alpha: f64,
}

impl<'a> Contest<'a> {
    /// `None` when no answer was scored.
    pub fn new(entrants: &'a [Entrant<'a>], early_stop: bool) -> Option<Self> {
        let rated = entrants.iter().filter(|entrant| !entrant.dropped);
        let rated =
            rated.filter_map(|entrant| Some((mean(entrant.qualities.iter().flatten().copied())?, entrant)));
        let (_, leader) =
            rated.min_by(|a, b| b.0.total_cmp(&a.0).then(a.1.expense.total_cmp(&b.1.expense)))?;
        // The data chose the leader, so any pair could have been the one reported.
        let pairs = (entrants.len() * (entrants.len() - 1) / 2).max(1);
        let alpha = if early_stop { ALPHA - DROP_ALPHA } else { ALPHA } / pairs as f64;
        let rivals = entrants.iter().filter(|entrant| entrant.name != leader.name).map(|entrant| {
            let lead = BoundedMean::paired(leader.qualities, entrant.qualities);
            Rival { entrant, lead, interval: lead.map_or([-1.0, 1.0], |lead| lead.interval(alpha)) }
        });
        Some(Self { leader, rivals: rivals.collect(), alpha })
    }

    pub fn differences(&self) -> Vec<Difference> {
        let differences = self.rivals.iter().filter_map(|rival| {
            Some(Difference {
                variant: self.leader.name.to_owned(),
                versus: rival.entrant.name.to_owned(),
                tasks: rival.lead?.count,
                difference: rival.lead(),
                interval: rival.interval,
                significant: rival.is_beaten(),
            })
        });
        differences.collect()
    }

    pub fn verdict(&self, margin: f64) -> Verdict {
        let unbeaten: Vec<&Rival> = self.rivals.iter().filter(|rival| !rival.is_beaten()).collect();
        let Some(closest) = self.rivals.iter().min_by(|a, b| a.lead().total_cmp(&b.lead())) else {
            let reason = format!("{} is the only variant, so there is nothing to choose.", self.leader.name);
            return Verdict::inconclusive(reason, margin);
        };
        if unbeaten.is_empty() {
            self.winner(closest, margin)
        } else if unbeaten.iter().all(|rival| rival.interval[1] <= margin) {
            self.tie(&unbeaten, margin)
        } else {
            self.too_few_tasks(&unbeaten, margin)
        }
    }

    fn winner(&self, closest: &Rival, margin: f64) -> Verdict {
        let name = self.leader.name;
        let reason = format!(
            "{name} answers best: {} ahead of the next, {}, on {}, which is more than chance explains.",
            points(closest.lead()),
            closest.entrant.name,
            tasks(closest.lead.map_or(0, |lead| lead.count)),
        );
        Verdict {
            outcome: VerdictOutcome::Winner,
            winner: Some(name.to_owned()),
            recommended: Some(name.to_owned()),
            ..Verdict::inconclusive(reason, margin)
        }
    }

    fn tie(&self, unbeaten: &[&Rival], margin: f64) -> Verdict {
        let tied = || std::iter::once(self.leader).chain(unbeaten.iter().map(|rival| rival.entrant));
        let cheapest = tied().min_by(|a, b| a.expense.total_cmp(&b.expense)).unwrap_or(self.leader).name;
        let names: Vec<&str> = tied().map(|entrant| entrant.name).collect();
        let names = names.join(" and ");
        if self.leader.qualities.iter().flatten().all(|quality| *quality == 0.0) {
            return Verdict::inconclusive("No variant passed any task.".to_owned(), margin);
        }
        let reason = format!(
            "{names} answer equally well, to within {}; use {cheapest}, which costs least.",
            points(margin)
        );
        Verdict {
            outcome: VerdictOutcome::Tie,
            recommended: Some(cheapest.to_owned()),
            ..Verdict::inconclusive(reason, margin)
        }
    }

    fn too_few_tasks(&self, unbeaten: &[&Rival], margin: f64) -> Verdict {
        // A rival is settled once the interval excludes either zero or the margin.
        let needs = unbeaten.iter().filter(|rival| rival.interval[1] > margin).filter_map(|rival| {
            let lead = rival.lead?;
            let count = lead.count_to_exclude(lead.mean.max(margin - lead.mean), self.alpha);
            Some((count.max(lead.count as f64 + 1.0), rival))
        });
        let Some((needed, rival)) = needs.max_by(|a, b| a.0.total_cmp(&b.0)) else {
            return Verdict::inconclusive("The variants have no scored task in common.".to_owned(), margin);
        };
        let needed = round_up(needed);
        let reason = format!(
            "Too few tasks to tell; about {needed} are needed. On {}, {} could be anywhere from {} behind \
             {} to {} ahead.",
            tasks(rival.lead.map_or(0, |lead| lead.count)),
            self.leader.name,
            points(-rival.interval[0]),
            rival.entrant.name,
            points(rival.interval[1]),
        );
        Verdict { tasks_needed: Some(needed), ..Verdict::inconclusive(reason, margin) }
    }
}

impl Verdict {
    pub(super) fn inconclusive(reason: String, margin: f64) -> Self {
        let outcome = VerdictOutcome::Inconclusive;
        Self { outcome, winner: None, recommended: None, reason, tasks_needed: None, margin }
    }
}

/// To two significant digits, as befits an estimate.
fn round_up(count: f64) -> usize {
    let unit = 10_f64.powf((count.log10().floor() - 1.0).max(0.0));
    ((count / unit).ceil() * unit) as usize
}

pub(super) fn points(difference: f64) -> String {
    let points = (difference.abs() * 1000.0).round() / 10.0;
    format!("{points} {}", if points == 1.0 { "point" } else { "points" })
}

pub(super) fn tasks(count: usize) -> String {
    format!("{count} {}", if count == 1 { "task" } else { "tasks" })
}
