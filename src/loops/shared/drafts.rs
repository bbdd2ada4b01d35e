use super::Verdict;
use crate::checks::Checks;
use crate::domain::RunError;

/// The drafts of a run, and how each fared.
#[derive(Default)]
pub struct Drafts(Vec<Draft>);

pub struct Draft {
    pub text: String,
    pub verdict: Verdict,
    /// How far its length is from what the checks allow.
    length_gap: f64,
}

impl Draft {
    /// Checks come first: no score makes up for a failed one.
    pub fn merit(&self) -> impl PartialOrd + use<> {
        (std::cmp::Reverse(self.verdict.failed_checks), self.verdict.score, -self.length_gap)
    }
}

impl Drafts {
    /// Keeps a draft even when its review failed, as one that may have to be settled for.
    pub fn add(
        &mut self,
        text: String,
        review: Result<Verdict, RunError>,
        checks: &Checks,
    ) -> Result<&Draft, RunError> {
        let verdict = review.as_ref().cloned().unwrap_or_default();
        self.0.push(Draft { length_gap: checks.length_gap(&text), text, verdict });
        review.map(|_| &self.0[self.0.len() - 1])
    }

    pub fn all(&self) -> &[Draft] {
        &self.0
    }

    /// Of equals the latest, which has had the most feedback.
    pub fn best(&self) -> Option<&Draft> {
        self.0.iter().reduce(|best, draft| if draft.merit() >= best.merit() { draft } else { best })
    }
}
