//! Tools with a `url`.

use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::resend::{Miss, until_answered};
use super::validate::header_map;
use super::{Invocation, MAX_REPLY_BYTES, ToolCaller, timeout};
use crate::domain::{Object, Tool, ToolResponse, is_default, json, output_text};
use crate::outbound::{Reply, SignedPost};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CallBody<'a> {
    run_id: Uuid,
    call_id: &'a str,
    name: &'a str,
    arguments: &'a Value,
    metadata: &'a Object,
    #[serde(skip_serializing_if = "is_default")]
    approved: bool,
}

impl ToolCaller {
    pub async fn call_http(&self, tool: &Tool, call: Invocation<'_>) -> ToolResponse {
        let Some(url) = &tool.url else { return ToolResponse::Error("the tool has no URL".into()) };
        let id = self.idempotency_key(call);
        let body = json::to_string(&CallBody {
            run_id: self.run_id,
            call_id: call.call_id,
            name: &tool.name,
            arguments: call.arguments,
            metadata: &self.metadata,
            approved: call.approved,
        });
        until_answered(tool, &tool.headers, || async {
            let post = SignedPost {
                url,
                headers: header_map(&tool.headers).map_err(|invalid| Miss::Refused(invalid.detail))?,
                id: &id,
                body: &body,
                secret: &self.secret,
                timeout: timeout(tool.timeout_seconds),
                max_reply_bytes: MAX_REPLY_BYTES,
            };
            let reply = self.outbound.post(post).await?;
            if reply.status.is_success() { Ok(read_answer(reply.text)) } else { Err(miss(tool, &reply)) }
        })
        .await
    }
}

/// A 2xx reply in none of the agreed forms still means that the tool ran, so all of it is the output.
fn read_answer(text: String) -> ToolResponse {
    let mut answer = match serde_json::from_str(&text) {
        Ok(Value::Object(answer)) => answer,
        Ok(other) => return ToolResponse::Output(other),
        Err(_) if text.is_empty() => return ToolResponse::Output(Value::Null),
        Err(_) => return ToolResponse::Output(text.into()),
    };
    let set = |name| answer.get(name).filter(|value| !is_blank(value));
    let asks_without_reason =
        answer.len() == 1 && answer.get("approvalRequired").is_some_and(Value::is_string);
    if set("approvalRequired").is_some() || asks_without_reason {
        return ToolResponse::ApprovalRequired(
            answer["approvalRequired"].as_str().unwrap_or_default().into(),
        );
    }
    match (set("error"), set("output")) {
        (Some(error), None) => ToolResponse::Error(output_text(error)),
        // It did part of its work, and a failed call could be made again.
        (Some(_), Some(_)) => ToolResponse::Output(answer.into()),
        (None, _) => ToolResponse::Output(answer.remove("output").unwrap_or(Value::Object(answer))),
    }
}

/// What Go, PHP and their like write for a field that was not set.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(is_set) => !is_set,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}

fn miss(tool: &Tool, reply: &Reply) -> Miss {
    let cause = match reply.text.trim() {
        _ if reply.status.is_redirection() => format!("HTTP {}; redirects are not followed", reply.status),
        "" => format!("HTTP {}", reply.status),
        text => format!("HTTP {}: {text}", reply.status),
    };
    match reply.status.as_u16() {
        408 | 429 => Miss::Busy(cause),
        // What an app says while the first request under this key is still being worked on.
        409 if tool.idempotent => Miss::Uncertain(cause),
        // An app can fail, or send the client on to a results page, after it has acted.
        302 | 303 | 500.. => Miss::Uncertain(cause),
        _ => Miss::Refused(cause),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_2xx_reply_is_read_by_its_form() {
        use ToolResponse::{ApprovalRequired, Error, Output};
        for (text, expected) in [
            (r#"{"output": {"tags": [], "filter": {}}}"#, Output(json!({"tags": [], "filter": {}}))),
            (r#"{"output": 1, "error": null, "approvalRequired": false}"#, Output(json!(1))),
            (r#"{"output": 1, "error": ""}"#, Output(json!(1))),
            (r#"{"output": null, "error": "No such order."}"#, Error("No such order.".into())),
            (r#"{"error": {"code": 7}}"#, Error(r#"{"code":7}"#.into())),
            (r#"{"approvalRequired": "Over $100."}"#, ApprovalRequired("Over $100.".into())),
            (r#"{"approvalRequired": true}"#, ApprovalRequired(String::new())),
            (r#"{"approvalRequired": ""}"#, ApprovalRequired(String::new())),
            (r#"{"output": 1, "error": [], "approvalRequired": ""}"#, Output(json!(1))),
            (r#"{"error": 0, "id": 7}"#, Output(json!({"error": 0, "id": 7}))),
            (r#"{"output": "", "error": "No.", "approvalRequired": ""}"#, Error("No.".into())),
            (r#"{"output": 1, "error": "No mail."}"#, Output(json!({"output": 1, "error": "No mail."}))),
            (r#"{"status": "shipped"}"#, Output(json!({"status": "shipped"}))),
            ("Shipped.", Output(json!("Shipped."))),
            ("", Output(Value::Null)),
        ] {
            assert_eq!(read_answer(text.into()), expected, "{text}");
        }
    }
}
