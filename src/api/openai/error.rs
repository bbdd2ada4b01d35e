//! Problems, in OpenAI's error shape and with its status codes.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::api::Problem;
use crate::domain::{ErrorCode, RunError};

/// Leaves a response that is no problem as it is.
pub fn reshape_error(mut response: Response) -> Response {
    let Some(problem) = response.extensions_mut().remove::<Problem>() else {
        return response;
    };
    let (status, body) = translate(problem);
    let mut headers = std::mem::take(response.headers_mut());
    headers.remove(header::CONTENT_TYPE);
    headers.remove(header::CONTENT_LENGTH);
    (StatusCode::from_u16(status).unwrap_or(response.status()), headers, Json(body)).into_response()
}

pub fn translate(Problem { status, code, detail, path, .. }: Problem) -> (u16, Value) {
    let path = path
        .as_deref()
        .map(|path| if path == "task" { "messages" } else { path.trim_start_matches("agent.") });
    let (status, code, param) = match (status, code.as_str()) {
        (_, "unknown_loop" | "unknown_agent" | "unknown_model" | "unknown_provider") => {
            (404, "model_not_found", Some("model"))
        }
        (_, "context_length") => (400, "context_length_exceeded", Some("messages")),
        (401, _) => (401, "invalid_api_key", None),
        (422, code) => (400, code, path),
        (status, code) => (status, code, path),
    };
    let kind = match status {
        401 => "authentication_error",
        403 => "permission_error",
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    (status, json!({"error": {"message": detail, "type": kind, "param": param, "code": code}}))
}

pub fn of_failed_run(failure: &RunError) -> Problem {
    use ErrorCode::*;
    let status = match failure.code {
        ContextLength | ProviderRejected | Refused | LimitReached | FakeExhausted => StatusCode::BAD_REQUEST,
        WaitExpired => StatusCode::CONFLICT,
        ProviderQuota | SpendCapReached => StatusCode::TOO_MANY_REQUESTS,
        TimedOut => StatusCode::GATEWAY_TIMEOUT,
        ScriptFailed | ReplayMismatch | Crashed | Internal => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_GATEWAY,
    };
    Problem::new(status, &failure.code.to_string(), &failure.message)
}
