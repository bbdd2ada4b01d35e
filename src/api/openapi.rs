//! The OpenAPI document, made from the handlers, and the page that shows it.

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::header;
use axum::routing::get;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::Problem;
use crate::service::Service;

#[derive(OpenApi)]
#[openapi(
    info(title = "agent-loops", license(name = "MIT", identifier = "MIT")),
    components(schemas(Problem)),
    security(("apiKey" = []), ()),
)]
struct Base;

/// The API's description as YAML. `openapi.yaml` is a copy, which a test keeps current.
pub fn document() -> &'static str {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
        let mut api = Base::openapi();
        api.merge(super::routes().into_openapi());
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        api.components.get_or_insert_default().add_security_scheme("apiKey", bearer);

        let problem = Content::new(Some(Ref::from_schema_name("Problem")));
        let failure = ResponseBuilder::new()
            .description("An error.")
            .content("application/problem+json", problem)
            .build();
        for path in api.paths.paths.values_mut() {
            for operation in
                [&mut path.get, &mut path.put, &mut path.post, &mut path.delete].into_iter().flatten()
            {
                operation
                    .responses
                    .responses
                    .entry("default".into())
                    .or_insert_with(|| failure.clone().into());
            }
        }
        api.to_yaml().expect("the document has string keys")
    });
    &DOCUMENT
}

pub fn routes() -> Router<Arc<Service>> {
    // The page would otherwise send the document's address to a public validator.
    let page = SwaggerUi::new("/docs").config(Config::from("/openapi.yaml").validator_url("none"));
    let yaml = || async { ([(header::CONTENT_TYPE, "application/yaml")], document()) };
    Router::new().route("/openapi.yaml", get(yaml)).merge(page)
}
