//! Scores one answer of a comparison. As a run of its own it is durable, and its cost stands apart.

use serde_json::json;

use super::shared::{Brief, Judgement, quote};
use crate::domain::{JUDGE_LOOP, Judging, RunError};
use crate::engine::{Answer, Context, Loop};

pub struct Judge;

impl Loop for Judge {
    const NAME: &'static str = JUDGE_LOOP;
    const DESCRIPTION: &'static str = "Scores an answer from 1 to 10, without knowing who wrote it.";
    const LISTED: bool = false;

    type Options = Judging;

    async fn run(&self, ctx: &mut Context, judging: Judging) -> Result<Answer, RunError> {
        let mut duty = Judgement::DUTY.to_owned();
        if let Some(rubric) = &judging.rubric {
            duty += &format!("\n\nScore by this rubric:\n{}", quote("rubric", rubric));
        }
        let mut brief = Brief::new(ctx, &duty);
        if let Some(reference) = &judging.reference {
            let section = quote("reference", reference);
            brief = brief.and(&format!("This is a correct answer; other words will do as well:\n{section}"));
        }
        let brief = brief.and_answer(&judging.answer, &judging.tool_results);
        let Judgement { reason, score } = Judgement::ask(ctx, brief, None).await?;
        let verdict = json!({ "reason": reason, "score": score.round() as u8 }).to_string();
        ctx.step("answer", &verdict);
        Ok(Answer::approved(verdict))
    }
}
