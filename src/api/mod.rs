//! The HTTP API: thin handlers over the service.

mod agents;
mod datasets;
mod events;
mod extract;
mod front;
mod guard;
mod health;
mod jobs;
mod loops;
mod metrics;
mod openai;
mod openapi;
mod problem;
mod rules;
mod runs;
mod webhooks;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;

use crate::config::ServeRole;
use crate::service::Service;
pub use extract::RawBody;
pub use guard::{SESSION_COOKIE, session_token};
pub use openapi::document;
pub use problem::Problem;

type State = axum::extract::State<Arc<Service>>;
type Routes = OpenApiRouter<Arc<Service>>;
type Reply<T> = Result<T, Problem>;

fn routes() -> Routes {
    Routes::new()
        .merge(runs::routes())
        .merge(events::routes())
        .merge(jobs::routes())
        .merge(datasets::routes())
        .merge(webhooks::routes())
        .merge(agents::routes())
        .merge(loops::routes())
        .merge(rules::routes())
        .merge(openai::routes())
        .merge(health::routes())
        .merge(metrics::routes())
}

/// The API and the dashboard's `pages`, behind one guard.
pub fn router(service: Arc<Service>, pages: Router<Arc<Service>>) -> Router {
    let routes: Router<Arc<Service>> = match service.config.role {
        ServeRole::Worker => health::routes().merge(metrics::routes()).into(),
        _ => Router::from(routes()).merge(openapi::routes()).merge(pages),
    };
    routes
        .fallback(|| async {
            Problem::new(StatusCode::NOT_FOUND, "not_found", "There is no such route; see /docs.")
        })
        .method_not_allowed_fallback(|| async {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "This route takes other methods; see /docs.",
            )
        })
        .layer(axum::middleware::from_fn_with_state(service.clone(), front::handle))
        .with_state(service)
}
