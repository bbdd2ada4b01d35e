//! The pages under `/ui`: rendered here, over the same service as the API.

mod agents;
mod assets;
mod gate;
mod input;
mod jobs;
mod loops;
mod page;
mod parts;
mod playground;
mod runs;
mod session;
mod webhooks;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Redirect;
use axum::routing::{any, get};
use tower_http::timeout::RequestBodyTimeoutLayer;

use crate::service::Service;
use page::Page;

const HOME: &str = "/ui/runs";

type State = axum::extract::State<Arc<Service>>;
type Routes = Router<Arc<Service>>;
/// Whom the request acts for.
type Viewer = axum::Extension<crate::service::Caller>;
type Reply<T = Page> = Result<T, Page>;

pub fn router(service: &Arc<Service>) -> Routes {
    let pages = Routes::new()
        .merge(runs::routes())
        .merge(jobs::routes())
        .merge(playground::routes())
        .merge(webhooks::routes())
        .merge(session::routes())
        .route("/ui/agents", get(agents::list))
        .route("/ui/loops", get(loops::list))
        .route("/ui/{*rest}", any(async || Page::error(StatusCode::NOT_FOUND, "There is no such page.")))
        .route_layer(from_fn_with_state(service.clone(), gate::admit))
        .route_layer(RequestBodyTimeoutLayer::new(service.config.client_timeout));
    let to_home = |routes: Routes, path| routes.route(path, get(Redirect::to(HOME)));
    ["/", "/ui", "/ui/"]
        .into_iter()
        .fold(pages.merge(assets::routes()), to_home)
        .route_layer(map_response(gate::confine))
}
