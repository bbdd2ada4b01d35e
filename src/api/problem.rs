//! The one shape of every error (RFC 9457).

use std::time::Duration;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Invalid, json};
use crate::{service, store};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: Box<str>,
    pub title: Box<str>,
    pub status: u16,
    /// Stable, for programs.
    pub code: String,
    /// The cause and the remedy, for people.
    pub detail: String,
    /// The field at fault, such as `agent.tools[0].name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip)]
    pub retry_after_seconds: Option<u32>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        Self {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            code: code.into(),
            detail: detail.into(),
            path: None,
            retry_after_seconds: None,
        }
    }

    pub fn retry_after(self, pause: Duration) -> Self {
        Self { retry_after_seconds: Some((pause.as_secs_f64().ceil() as u32).max(1)), ..self }
    }

    pub fn unavailable() -> Self {
        let detail = "The database cannot be reached. Try again shortly, with the same Idempotency-Key.";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "database_unavailable", detail).retry_after(Duration::ZERO)
    }

    pub fn internal() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "The service failed; its log says why.")
    }
}

impl From<Invalid> for Problem {
    fn from(Invalid { code, path, detail }: Invalid) -> Self {
        let path = Some(json::shorten(&path, 300).into_owned()).filter(|path| !path.is_empty());
        let detail = match &path {
            Some(path) if !detail.contains(&format!("`{path}`")) => format!("{path}: {detail}"),
            _ => detail,
        };
        Self { path, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, detail) }
    }
}

impl From<service::Error> for Problem {
    fn from(error: service::Error) -> Self {
        use service::Error::{Conflict, Forbidden, Invalid, NotFound, Store, TooMany};
        match error {
            Invalid(invalid) => invalid.into(),
            NotFound(detail) => Self::new(StatusCode::NOT_FOUND, "not_found", detail),
            Conflict { code, detail } => Self::new(StatusCode::CONFLICT, code, detail),
            Forbidden => Self::new(StatusCode::FORBIDDEN, "forbidden", error.to_string()),
            TooMany { code, detail, retry_after } => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, code, detail).retry_after(retry_after)
            }
            Store(store::Error::Unavailable(_)) => Self::unavailable(),
            Store(error) => {
                tracing::error!(%error, "a request failed");
                Self::internal()
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let content_type = [(header::CONTENT_TYPE, HeaderValue::from_static("application/problem+json"))];
        let mut response = (status, content_type, json::to_string(&self)).into_response();
        if let Some(seconds) = self.retry_after_seconds {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        // For the log, and for a front that has an error shape of its own.
        response.extensions_mut().insert(self);
        response
    }
}
