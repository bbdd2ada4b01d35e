//! `earlyStop`: drops the variants that have clearly lost.
//!
//! For each ordered pair, a gambler bets on every task that the first variant does better. Unless it
//! is better, the gambler's wealth ever reaches `w` with probability at most `1 / w` (Ville's
//! inequality), however often anybody looks.

use super::statistics::ALPHA;

/// The chance of a wrong verdict that is spent on dropping; the final test gets the rest.
pub const DROP_ALPHA: f64 = ALPHA / 2.0;

/// The wealth is spread evenly over these shares to stake, since the best one depends on the gap.
const STAKES: [f64; 3] = [0.25, 0.45, 0.65];

pub struct Race {
    /// By the variant bet on, then by the one bet against.
    log_wealth: Vec<Vec<[f64; STAKES.len()]>>,
    tasks_seen: usize,
    dropped_after: Vec<Option<usize>>,
}

impl Race {
    pub fn new(variants: usize) -> Self {
        Self {
            log_wealth: vec![vec![[0.0; STAKES.len()]; variants]; variants],
            tasks_seen: 0,
            dropped_after: vec![None; variants],
        }
    }

    pub fn tasks_seen(&self) -> usize {
        self.tasks_seen
    }

    pub fn dropped_after(&self, variant: usize) -> Option<usize> {
        self.dropped_after[variant]
    }

    pub fn runners(&self) -> impl Iterator<Item = usize> {
        (0..self.dropped_after.len()).filter(|&variant| self.dropped_after[variant].is_none())
    }

    pub fn is_won(&self) -> bool {
        self.dropped_after.len() > 1 && self.runners().count() == 1
    }

    /// Takes in one more task: each variant's quality on it, from 0 to 1.
    pub fn observe(&mut self, qualities: &[Option<f64>]) {
        self.tasks_seen += 1;
        // A false winner needs one of two equal variants to be dropped, by any of its rivals.
        let enough = 2.0 * (qualities.len() - 1) as f64 / DROP_ALPHA;
        for (better, ours) in qualities.iter().enumerate() {
            for (worse, theirs) in qualities.iter().enumerate() {
                let both_run = self.dropped_after[better].or(self.dropped_after[worse]).is_none();
                let (Some(ours), Some(theirs), true) = (ours, theirs, both_run) else { continue };
                let logs = &mut self.log_wealth[better][worse];
                for (log, stake) in logs.iter_mut().zip(STAKES) {
                    *log += (stake * (ours - theirs)).ln_1p();
                }
                if logs.iter().map(|log| log.exp()).sum::<f64>() / STAKES.len() as f64 >= enough {
                    self.dropped_after[worse] = Some(self.tasks_seen);
                }
            }
        }
    }
}
