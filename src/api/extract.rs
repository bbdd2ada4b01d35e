//! Extractors whose refusals are problems that name the cause.

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use bytes::Bytes;
use futures_util::StreamExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::Problem;
use crate::domain::{Invalid, Object, json};
use crate::service::Caller;

const MOST_BODY_BYTES: usize = 32 << 20;
/// How long a client may send nothing while its body is incomplete.
const BODY_IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: f64 = 600.0;

/// The request's body, within the limits on size and time.
pub struct RawBody(pub Bytes);

impl<S: Sync> FromRequest<S> for RawBody {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let too_large = || {
            let detail = format!("The body is over the limit of {} MiB.", MOST_BODY_BYTES >> 20);
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", detail)
        };
        let declared =
            request.headers().get(header::CONTENT_LENGTH).and_then(|size| size.to_str().ok()?.parse().ok());
        if declared.is_some_and(|size: usize| size > MOST_BODY_BYTES) {
            return Err(too_large());
        }
        let (mut chunks, mut body) = (request.into_body().into_data_stream(), Vec::new());
        let stalled =
            |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "body_timeout", "The body stopped arriving.");
        let broken = |_| Problem::new(StatusCode::BAD_REQUEST, "broken_body", "The body was cut off.");
        while let Some(chunk) =
            tokio::time::timeout(BODY_IDLE_TIMEOUT, chunks.next()).await.map_err(stalled)?
        {
            body.extend_from_slice(&chunk.map_err(broken)?);
            if body.len() > MOST_BODY_BYTES {
                return Err(too_large());
            }
        }
        Ok(Self(body.into()))
    }
}

/// A JSON body, whatever its `Content-Type`. No body at all is an empty object.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let RawBody(bytes) = RawBody::from_request(request, state).await?;
        let value = if bytes.is_empty() { Ok(Object::new().into()) } else { serde_json::from_slice(&bytes) };
        let value = value.map_err(|error| {
            Problem::new(
                StatusCode::BAD_REQUEST,
                "invalid_json",
                format!("The body is not valid JSON: {error}."),
            )
        })?;
        if json::is_too_deep(&value) {
            let detail = format!("The body nests deeper than the limit of {} levels.", json::MOST_DEPTH);
            return Err(Invalid::field("", detail).with_code("too_deep").into());
        }
        Ok(Self(json::decode(value)?))
    }
}

/// A path parameter. One that cannot be read names nothing, so it is 404.
pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        let nothing =
            |_| Problem::new(StatusCode::NOT_FOUND, "not_found", "The path holds no valid id or name.");
        Ok(Self(path.map_err(nothing)?.0))
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let invalid = |detail| Invalid::field("", detail).with_code("invalid_query");
        // Postgres takes no NUL in text, and no name has one.
        if parts.uri.query().is_some_and(|query| query.contains("%00")) {
            return Err(invalid("The query string holds a NUL character.".to_owned()).into());
        }
        let query =
            axum::extract::Query::try_from_uri(&parts.uri).map_err(|refusal| invalid(refusal.body_text()))?;
        Ok(Self(query.0))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Seconds, at most 600, to hold the reply until the work has ended or is `waiting`.
    #[param(minimum = 0)]
    wait: Option<f64>,
}

/// How long the caller wants the reply held: `?wait=SECONDS`.
pub struct Wait(pub Duration);

impl<S: Sync> FromRequestParts<S> for Wait {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Query(WaitQuery { wait }) = Query::from_request_parts(parts, state).await?;
        match wait.unwrap_or(0.0) {
            seconds if seconds >= 0.0 => Ok(Self(Duration::from_secs_f64(seconds.min(LONGEST_WAIT)))),
            _ => Err(Invalid::field("wait", "It must be a number of seconds, 0 or more.").into()),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Items in a page. Default 50, at most 500.
    #[param(minimum = 1)]
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

impl Paging {
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(50).clamp(1, 500)
    }

    pub fn cursor<T: std::str::FromStr>(&self) -> Result<Option<T>, Invalid> {
        let cursor = self.cursor.as_deref().filter(|cursor| !cursor.is_empty()).map(str::parse).transpose();
        cursor.map_err(|_| Invalid::field("cursor", "Pass the `nextCursor` of the page before."))
    }
}

/// The metadata filters of a list: `metadata.KEY=VALUE`, or `metadata[KEY]=VALUE` as PHP writes it.
pub struct MetadataFilter(pub Vec<(String, String)>);

impl<S: Sync> FromRequestParts<S> for MetadataFilter {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Query(pairs) = Query::<Vec<(String, String)>>::from_request_parts(parts, state).await?;
        let filter = |(name, value): (String, String)| {
            let key = name
                .strip_prefix("metadata.")
                .or_else(|| name.strip_prefix("metadata[")?.strip_suffix(']'))?;
            Some((key.to_owned(), value))
        };
        Ok(Self(pairs.into_iter().filter_map(filter).collect()))
    }
}

pub struct IdempotencyKey(pub Option<String>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let key = parts.headers.get("idempotency-key").map(|key| key.to_str().map(str::to_owned)).transpose();
        Ok(Self(key.map_err(|_| Invalid::field("Idempotency-Key", "The key must be ASCII."))?))
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts.extensions.get().copied().ok_or_else(super::guard::unauthorized)
    }
}
