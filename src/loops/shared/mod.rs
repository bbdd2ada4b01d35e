//! The parts that several loops are made of.

mod brief;
mod drafts;
mod judgement;
mod review;
mod writer;

use std::sync::Arc;

use serde_json::{Value, json};

use crate::domain::RunError;
use crate::domain::schema::Schema;
use crate::engine::{Answer, Context};
pub use brief::{Brief, quote, tool_results};
pub use drafts::{Draft, Drafts};
pub use judgement::Judgement;
pub use review::{Reviewer, Verdict};
pub use writer::{VARIED, Writer, bullets, task_with_checks};

/// A role's structured reply. The model is asked for all of `properties`, in their order; a reply is
/// usable if it has the `essential` ones, whatever it does about the rest.
pub fn reply_schema(properties: Value, essential: Value) -> Arc<Schema> {
    let names = |properties: &Value| -> Vec<String> {
        properties.as_object().into_iter().flat_map(|object| object.keys().cloned()).collect()
    };
    let asked = json!({
        "type": "object", "properties": properties, "required": names(&properties), "additionalProperties": false,
    });
    let accepted = json!({ "type": "object", "properties": essential, "required": names(&essential) });
    Arc::new(Schema::compile(accepted).expect("our schemas are valid").presented_as(asked))
}

/// Ends a loop with an answer that it does not approve.
pub fn give_up(ctx: &mut Context, draft: impl Into<String>, stop_reason: &str, why: &str) -> Answer {
    ctx.step("not_approved", why);
    Answer::unapproved(draft, stop_reason)
}

/// Settles for the best draft when no other can be had. An outage fails the run, which can be retried.
pub fn settle(ctx: &mut Context, drafts: &Drafts, error: RunError) -> Result<Answer, RunError> {
    match drafts.best() {
        Some(draft) if error.code.is_limit() || error.code.is_unusable_reply() => {
            Ok(give_up(ctx, &draft.text, &error.code.to_string(), &error.message))
        }
        _ => Err(error),
    }
}
