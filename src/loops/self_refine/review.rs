//! The reviewer that scores a draft rule by rule.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::rules::Rules;
use crate::domain::schema::Schema;
use crate::domain::{Role, RunError};
use crate::engine::{Context, Prompt};
use crate::loops::shared::{Reviewer, Verdict, reply_schema};

const TEMPERATURE: f64 = 0.2;

const DUTY: &str = "You are a strict reviewer of an assistant's answer. Reply in JSON: ";
const EACH_RULE: &str = "`rules`, with an entry for each rule below: its number as `rule`, a `reason` of a few \
                         words, and whether it is `passed`; then ";
const THE_REST: &str = "brief `reasoning`; `feedback`, a list of the changes needed; and last a `score` from 0 \
                        to 100. Give 90 or more only when nothing needs changing, and under 70 when the \
                        answer is wrong or breaks a rule.";

static WITH_RULES: LazyLock<Arc<Schema>> = LazyLock::new(|| schema(true));
static WITHOUT_RULES: LazyLock<Arc<Schema>> = LazyLock::new(|| schema(false));

fn schema(with_rules: bool) -> Arc<Schema> {
    let mut properties = json!({
        "rules": { "type": "array", "items": {
            "type": "object",
            "properties": {
                "rule": { "type": "integer" }, "reason": { "type": "string" }, "passed": { "type": "boolean" },
            },
            "required": ["rule", "reason", "passed"],
            "additionalProperties": false,
        }},
        "reasoning": { "type": "string" },
        "feedback": { "type": "array", "items": { "type": "string" } },
        "score": { "type": "integer", "minimum": 0, "maximum": 100 },
    });
    if let Some(properties) = properties.as_object_mut().filter(|_| !with_rules) {
        properties.shift_remove("rules");
    }
    reply_schema(properties, json!({ "score": { "type": "number", "minimum": 0, "maximum": 100 } }))
}

pub struct Scorer<'a> {
    reviewer: &'a Reviewer,
    rules: &'a Rules,
    min_score: u32,
    /// By draft, and by how many tool results there were to support it.
    known: HashMap<(String, usize), Verdict>,
}

impl<'a> Scorer<'a> {
    pub fn new(reviewer: &'a Reviewer, rules: &'a Rules, min_score: u32) -> Self {
        Self { reviewer, rules, min_score, known: HashMap::new() }
    }

    /// A draft that has been scored before is not paid for again.
    pub async fn score(&mut self, ctx: &mut Context, draft: &str) -> Result<Verdict, RunError> {
        let key = (draft.trim().to_owned(), ctx.tool_results().len());
        if let Some(verdict) = self.known.get(&key) {
            return Ok(verdict.clone().announce(ctx));
        }
        let (duty, schema) = match self.rules.listing() {
            Some(rules) => (format!("{DUTY}{EACH_RULE}{THE_REST}\n\nRules:\n{rules}"), &WITH_RULES),
            None => (format!("{DUTY}{THE_REST}"), &WITHOUT_RULES),
        };
        let prompt =
            |brief| Prompt::new(Role::Reviewer, brief).schema(Arc::clone(schema)).temperature(TEMPERATURE);
        let verdict = self.reviewer.assess(ctx, draft, &duty, prompt, |review| self.read(review)).await?;
        if verdict.score.is_some() {
            self.known.insert(key, verdict.clone());
        }
        Ok(verdict)
    }

    fn read(&self, review: &Value) -> Verdict {
        let mut verdict = Verdict::with_feedback(&review["feedback"]);
        for finding in review["rules"].as_array().into_iter().flatten().filter(|rule| rule["passed"] == false)
        {
            let Some(rule) = self.rules.find(&finding["rule"]) else { continue };
            if !verdict.broken_rules.contains(&rule) {
                verdict.broken_rules.push(rule);
            }
        }
        if verdict.feedback.is_empty() {
            verdict.feedback = Verdict::with_feedback(&review["reasoning"]).feedback;
        }
        verdict.score = review["score"].as_f64().map(|score| score as u32);
        verdict.approved = verdict.score >= Some(self.min_score);
        verdict
    }
}
