//! Reads request bodies within limits on size, shape, time and the memory that all of them take together.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{BodyDataStream, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use bytes::Bytes;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout, timeout_at};

use crate::api::Problem;
use crate::domain::{Object, json, shape};
use crate::service::Service;

const MOST_BYTES: usize = 32 << 20;
/// A body must keep up this average, after a head start of `AGENT_LOOPS_CLIENT_TIMEOUT_SECONDS`.
const LEAST_BYTES_A_SECOND: f64 = 16_384.0;

/// Bytes for the large bodies that are arriving. Small ones never wait behind them.
static ROOM: Semaphore = Semaphore::const_new(4 * MOST_BYTES);
const SMALL_BYTES: usize = 128 << 10;
const WAIT_FOR_ROOM: Duration = Duration::from_secs(5);
const TIME_TO_DISCARD: Duration = Duration::from_secs(5);

/// The request's body, within the limits on size and time.
pub struct RawBody(pub Bytes);

impl FromRequest<Arc<Service>> for RawBody {
    type Rejection = Problem;

    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self, Problem> {
        let declared = request.body().size_hint().exact().map(|size| size as usize);
        if declared.is_some_and(|size| size > MOST_BYTES) {
            discard(request);
            return Err(too_large());
        }
        let mut chunks = request.into_body().into_data_stream();
        let read = read(&mut chunks, declared, service.config.client_timeout).await;
        read.map(Self).inspect_err(|_| drain(chunks))
    }
}

async fn read(
    chunks: &mut BodyDataStream,
    declared: Option<usize>,
    patience: Duration,
) -> Result<Bytes, Problem> {
    let (mut body, mut room, started) = (Vec::new(), None, Instant::now());
    loop {
        let earned = Duration::from_secs_f64(body.len() as f64 / LEAST_BYTES_A_SECOND);
        let deadline = (started + earned).min(Instant::now()) + patience;
        let chunk = match timeout_at(deadline, chunks.next()).await {
            Ok(Some(Ok(chunk))) => chunk,
            Ok(Some(Err(_))) => {
                return Err(Problem::new(StatusCode::BAD_REQUEST, "broken_body", "The body was cut off."));
            }
            Ok(None) => break,
            Err(_) => {
                let detail = "The body stopped arriving, or arrives too slowly.";
                return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "body_timeout", detail));
            }
        };
        let size = body.len() + chunk.len();
        if size > MOST_BYTES {
            return Err(too_large());
        }
        if declared == Some(chunk.len()) {
            return Ok(chunk);
        }
        if room.is_none() && declared.unwrap_or(size) > SMALL_BYTES {
            room = Some(reserve(declared.unwrap_or(MOST_BYTES)).await?);
            body.reserve_exact(declared.unwrap_or(size));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Bytes::from_owner(Held { body, _room: room }))
}

struct Held {
    body: Vec<u8>,
    _room: Option<SemaphorePermit<'static>>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

async fn reserve(bytes: usize) -> Result<SemaphorePermit<'static>, Problem> {
    let room = timeout(WAIT_FOR_ROOM, ROOM.acquire_many(bytes as u32)).await;
    room.ok().and_then(Result::ok).ok_or_else(|| {
        let detail = "Too many large bodies are arriving at once. Send this one again shortly.";
        Problem::new(StatusCode::TOO_MANY_REQUESTS, "too_many_uploads", detail).retry_after(WAIT_FOR_ROOM)
    })
}

fn too_large() -> Problem {
    let detail = format!("The body is over the limit of {} MiB.", MOST_BYTES >> 20);
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", detail)
}

/// Lets a client finish sending what is refused. Cut off, it would see a reset and not the reason.
pub fn discard(request: Request) {
    if !request.body().is_end_stream() && !request.headers().contains_key(header::EXPECT) {
        drain(request.into_body().into_data_stream());
    }
}

fn drain(mut chunks: BodyDataStream) {
    tokio::spawn(timeout(TIME_TO_DISCARD, async move { while let Some(Ok(_)) = chunks.next().await {} }));
}

/// A JSON body, whatever its `Content-Type`. No body at all is an empty object.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Service>> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self, Problem> {
        let RawBody(bytes) = RawBody::from_request(request, service).await?;
        shape::measure(&bytes)?;
        let value = if bytes.is_empty() { Ok(Object::new().into()) } else { serde_json::from_slice(&bytes) };
        let value = value.map_err(|error| {
            let detail = format!("The body is not valid JSON: {error}.");
            Problem::new(StatusCode::BAD_REQUEST, "invalid_json", detail)
        })?;
        Ok(Self(json::decode(value)?))
    }
}
