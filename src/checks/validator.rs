//! The `url` check: the caller's own validator, called like a tool.

use serde_json::{Value, json};
use url::Url;

use super::{Finding, MAX_MESSAGE_BYTES, Rule, Test};
use crate::domain::json::shorten;
use crate::domain::{Check, ErrorCode, RunError, Tool, ToolResponse};
use crate::tools::{Invocation, ToolCaller};

pub(super) struct Validator(Tool);

pub(super) fn url(check: &Check) -> Result<Rule, String> {
    let url = check.value.as_str().and_then(|url| Url::parse(url).ok());
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or("must be an http(s) URL")?;
    let tool = Tool { name: "check".to_owned(), url: Some(url), read_only: true, ..Tool::default() };
    Ok(Rule {
        instruction: check.message.clone(),
        test: Test::Remote(Box::new(Validator(tool))),
        length: None,
    })
}

impl Validator {
    pub fn url(&self) -> Option<&Url> {
        self.0.url.as_ref()
    }

    pub async fn ask(&self, answer: &str, caller: &ToolCaller, call_id: &str) -> Result<Finding, RunError> {
        let arguments = json!({ "answer": answer });
        let invocation = Invocation { call_id, arguments: &arguments, approved: false };
        let verdict = match caller.call_http(&self.0, invocation).await {
            ToolResponse::Output(output) => read_verdict(&output),
            ToolResponse::Error(cause) | ToolResponse::NotTaken(cause) | ToolResponse::Unknown(cause) => {
                Err(cause)
            }
            ToolResponse::ApprovalRequired(_) => Err("it asked for an approval".to_owned()),
        };
        verdict.map_err(|cause| {
            RunError::new(ErrorCode::ToolUnavailable, format!("A `url` check gave no verdict: {cause}"))
        })
    }
}

fn read_verdict(output: &Value) -> Result<Finding, String> {
    let passed = output.as_bool().or_else(|| output["passed"].as_bool());
    let passed = passed.ok_or(r#"its `output` must be true, false or {"passed": …, "detail": "…"}"#)?;
    let unexplained =
        if passed { "the validator passed the answer" } else { "the validator refused the answer" };
    Ok((passed, shorten(output["detail"].as_str().unwrap_or(unexplained), MAX_MESSAGE_BYTES).into_owned()))
}
