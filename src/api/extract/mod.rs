//! Extractors whose refusals are problems that name the cause.

mod body;

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::Problem;
use crate::domain::Invalid;
use crate::service::Caller;
pub use body::{Body, RawBody, discard};

const LONGEST_WAIT: f64 = 600.0;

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
