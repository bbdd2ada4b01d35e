//! Picking the answer that a judge scores highest.

use indexmap::IndexMap;

use super::{Picked, is_mishap};
use crate::domain::RunError;
use crate::engine::{Context, Reply};
use crate::loops::shared::{Brief, Judgement};

/// Each distinct answer is judged alone, so that its place among the others cannot sway the judge.
pub async fn pick(
    ctx: &mut Context,
    samples: Vec<&Reply>,
    model: Option<String>,
) -> Result<Picked, RunError> {
    let distinct: IndexMap<&str, &Reply> =
        samples.into_iter().map(|sample| (sample.text.trim(), sample)).collect();
    let samples: Vec<&Reply> = distinct.into_values().collect();
    let first = samples.first().map(|sample| sample.text.clone()).unwrap_or_default();
    if samples.len() == 1 {
        return Ok(Picked {
            text: first,
            reason: "There was one answer to choose.".to_owned(),
            shortfall: None,
        });
    }

    let judge = |mut branch: Context, index: usize| {
        let (sample, model) = (samples[index], model.clone());
        async move {
            let brief = Brief::new(&branch, Judgement::DUTY).and_answer(&sample.text, &sample.tool_results);
            Judgement::ask(&mut branch, brief, model).await
        }
    };
    let (mut best, mut failure) = (None::<(Judgement, usize)>, None);
    for (index, judged) in ctx.parallel(0..samples.len(), judge).await.into_iter().enumerate() {
        match judged {
            Ok(judged) if best.as_ref().is_none_or(|(best, _)| judged.score > best.score) => {
                best = Some((judged, index));
            }
            Ok(_) => {}
            Err(error) if is_mishap(&error) => failure = Some(error),
            Err(error) => return Err(error),
        }
    }
    match (best, failure) {
        (None, Some(error)) if error.code.is_provider_failure() => Err(error),
        (None, failure) => {
            let shortfall = failure.map(|error| error.code.to_string());
            Ok(Picked { text: first, reason: "No answer could be judged.".to_owned(), shortfall })
        }
        (Some((judged, index)), failure) => Ok(Picked {
            text: samples[index].text.clone(),
            reason: format!("Scored {} of 10. {}", judged.score, judged.reason),
            shortfall: failure.filter(|error| error.code.is_limit()).map(|error| error.code.to_string()),
        }),
    }
}
