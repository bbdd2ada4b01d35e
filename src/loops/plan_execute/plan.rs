//! Asking for a plan, and reading it.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::json;

use crate::domain::schema::Schema;
use crate::domain::{ErrorCode, Role, RunError, Step};
use crate::engine::{Context, Prompt};
use crate::loops::shared::{Brief, quote, reply_schema};

const DUTY: &str = "You plan a task for an assistant; do not do it. Use as few steps as it needs, and one for a \
                    simple task. Leave out writing the final answer, which follows by itself. Reply in JSON: \
                    `steps`, each with its instruction as `step` and, as `needs`, the numbers (from 1) of the \
                    earlier steps that must come first. A step sees only the results that it needs; steps \
                    that need none run at the same time.";

static PLAN: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let step = json!({
        "type": "object",
        "properties": { "step": { "type": "string" }, "needs": { "type": "array", "items": { "type": "integer" } } },
        "required": ["step", "needs"],
        "additionalProperties": false,
    });
    reply_schema(
        json!({ "steps": { "type": "array", "items": step } }),
        json!({ "steps": { "type": "array" } }),
    )
});

#[derive(Deserialize)]
struct WrittenPlan {
    steps: Vec<WrittenStep>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a step must be a text, or a `step` with its `needs`")]
enum WrittenStep {
    Text(String),
    WithNeeds { step: String, needs: Option<Vec<usize>> },
}

#[derive(Debug)]
pub struct PlannedStep {
    pub number: usize,
    pub text: String,
    /// Indexes of earlier steps, in order.
    pub needs: Vec<usize>,
}

pub async fn make(
    ctx: &mut Context,
    max_steps: usize,
    model: Option<String>,
) -> Result<Vec<PlannedStep>, RunError> {
    let mut duty = format!("{DUTY} Use at most {max_steps} steps.");
    let tools = ctx.tools().await?;
    if !tools.is_empty() {
        let tools: Vec<String> =
            tools.iter().map(|tool| format!("{}: {}", tool.name, tool.description)).collect();
        duty += &format!("\n\nThe assistant's tools:\n{}", quote("tools", &tools.join("\n")));
    }
    let prompt = Prompt::new(Role::Planner, Brief::new(ctx, &duty).into_messages());
    read(ctx.ask(prompt.schema(PLAN.clone()).model(model)).await?.parse()?, max_steps)
}

fn read(written: WrittenPlan, max_steps: usize) -> Result<Vec<PlannedStep>, RunError> {
    let broken = |fault: String| RunError::new(ErrorCode::InvalidOutput, fault);
    let mut plan: Vec<PlannedStep> = Vec::new();
    // Where each written step went, since blank ones are dropped.
    let mut places: Vec<Option<usize>> = Vec::new();
    for (step, written_number) in written.steps.into_iter().zip(1..) {
        let (text, needs) = match step {
            WrittenStep::Text(text) => (text, None),
            WrittenStep::WithNeeds { step, needs } => (step, needs),
        };
        if plan.len() == max_steps {
            break;
        }
        let place = Some(plan.len()).filter(|_| !text.trim().is_empty());
        places.push(place);
        let Some(place) = place else { continue };

        if let Some(later) = needs.iter().flatten().find(|need| **need > written_number) {
            return Err(broken(format!("Step {written_number} needs step {later}, which is not before it.")));
        }
        // A planner that names step 0, or the step itself, has lost count: every earlier step is safe.
        let needs = needs.filter(|needs| !needs.contains(&0) && !needs.contains(&written_number));
        let mut needs: Vec<usize> = match needs {
            Some(needs) => needs.into_iter().filter_map(|need| places[need - 1]).collect(),
            None => (0..place).collect(),
        };
        needs.sort_unstable();
        needs.dedup();
        plan.push(PlannedStep { number: place + 1, text: text.trim().to_owned(), needs });
    }
    if plan.is_empty() { Err(broken("It has no steps.".to_owned())) } else { Ok(plan) }
}

pub fn to_step(plan: &[PlannedStep]) -> Step {
    let line = |step: &PlannedStep| {
        let needs: Vec<String> = step.needs.iter().map(|index| (index + 1).to_string()).collect();
        match needs.len() {
            count if count == step.number - 1 => format!("{}. {}", step.number, step.text),
            0 => format!("{}. {} (independent)", step.number, step.text),
            _ => format!("{}. {} (after {})", step.number, step.text, needs.join(", ")),
        }
    };
    Step::new("plan", plan.iter().map(line).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn needs(steps: Value) -> Result<Vec<Vec<usize>>, RunError> {
        let plan = read(serde_json::from_value(json!({ "steps": steps })).unwrap(), 4)?;
        Ok(plan.into_iter().map(|step| step.needs).collect())
    }

    #[test]
    fn a_text_needs_every_earlier_step_and_a_blank_one_is_dropped() {
        let steps =
            json!(["a", " ", {"step": "b", "needs": []}, {"step": "c", "needs": [3, 2, 3]}, "d", "e"]);
        assert_eq!(needs(steps).unwrap(), [vec![], vec![], vec![1], vec![0, 1, 2]]);
    }

    #[test]
    fn a_miscounted_step_needs_every_earlier_one() {
        let steps =
            json!([{"step": "a", "needs": [1]}, {"step": "b", "needs": []}, {"step": "c", "needs": [0]}]);
        assert_eq!(needs(steps).unwrap(), [vec![], vec![], vec![0, 1]]);
    }

    #[test]
    fn a_plan_with_no_steps_or_a_cycle_is_broken() {
        assert!(needs(json!([""])).is_err());
        assert!(needs(json!([{"step": "a", "needs": [2]}, {"step": "b", "needs": [1]}])).is_err());
    }
}
