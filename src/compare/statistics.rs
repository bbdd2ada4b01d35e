//! Intervals and correlations. Each value is one task's mean over its repeats, because repeats of a
//! task say nothing about other tasks.

use statrs::distribution::{Beta, ContinuousCDF, Normal, StudentsT};
use statrs::statistics::{Data, OrderStatistics, RankTieBreaker, Statistics};

use super::Percentiles;

/// How often a verdict or an interval may be wrong by chance.
pub const ALPHA: f64 = 0.05;

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// Clopper and Pearson's interval, which keeps its coverage near 0 and 1 and with few tasks.
pub fn rate_interval(rates: &[f64]) -> Option<[f64; 2]> {
    let passes: f64 = rates.iter().sum();
    let misses = rates.len() as f64 - passes;
    let quantile = |a, b, at| Beta::new(a, b).ok().map(|beta| beta.inverse_cdf(at));
    let low = quantile(passes, misses + 1.0, ALPHA / 2.0).unwrap_or(0.0);
    let high = quantile(passes + 1.0, misses, 1.0 - ALPHA / 2.0).unwrap_or(1.0);
    (!rates.is_empty()).then_some([low, high])
}

/// The mean of values that lie within known bounds.
///
/// Its interval is Student's, after adding one value at each bound, as Bonett and Price do for
/// paired proportions. Without them, three tasks that happen to agree would look like certainty.
#[derive(Debug, Clone, Copy)]
pub struct BoundedMean {
    pub count: usize,
    pub mean: f64,
    bounds: [f64; 2],
    padded_mean: f64,
    padded_deviation: f64,
}

impl BoundedMean {
    pub fn of(values: &[f64], bounds: [f64; 2]) -> Option<Self> {
        let padded = || values.iter().chain(&bounds);
        Some(Self {
            count: values.len(),
            mean: mean(values.iter().copied())?,
            bounds,
            padded_mean: padded().mean(),
            padded_deviation: padded().std_dev(),
        })
    }

    /// `ours` less `theirs`, on the tasks that both have a value for.
    pub fn paired(ours: &[Option<f64>], theirs: &[Option<f64>]) -> Option<Self> {
        let differences: Vec<f64> =
            ours.iter().zip(theirs).filter_map(|(a, b)| Some((*a)? - (*b)?)).collect();
        Self::of(&differences, [-1.0, 1.0])
    }

    /// Misses the true mean with probability `alpha`, half on each side.
    pub fn interval(&self, alpha: f64) -> [f64; 2] {
        let count = self.count as f64 + 2.0;
        let critical = StudentsT::new(0.0, 1.0, count - 1.0).map(|t| t.inverse_cdf(1.0 - alpha / 2.0));
        let reach = critical.unwrap_or(f64::INFINITY) * self.padded_deviation / count.sqrt();
        [(self.padded_mean - reach).max(self.bounds[0]), (self.padded_mean + reach).min(self.bounds[1])]
    }

    /// How many values it takes to have a four in five chance that the interval excludes a point at
    /// `distance` from the mean.
    pub fn count_to_exclude(&self, distance: f64, alpha: f64) -> f64 {
        let normal = Normal::standard();
        let deviations = normal.inverse_cdf(1.0 - alpha / 2.0) + normal.inverse_cdf(0.8);
        (deviations * self.padded_deviation / distance.max(0.0)).powi(2)
    }
}

pub fn percentiles(values: Vec<f64>) -> Option<Percentiles> {
    let mut data = (!values.is_empty()).then(|| Data::new(values))?;
    Some(Percentiles { p50: data.percentile(50), p95: data.percentile(95), p99: data.percentile(99) })
}

/// Spearman's correlation. `None` for fewer than three pairs, or when one side never varies.
pub fn rank_correlation(xs: Vec<f64>, ys: Vec<f64>) -> Option<f64> {
    if xs.len() < 3 {
        return None;
    }
    let [xs, ys] = [xs, ys].map(|values| Data::new(values).ranks(RankTieBreaker::Average));
    let spread = xs.iter().std_dev() * ys.iter().std_dev();
    (spread > 0.0).then(|| (xs.iter().covariance(ys.iter()) / spread).clamp(-1.0, 1.0))
}
