//! The style sheet, the script and the icon, all inside the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::http::header;
use axum::routing::get;

use super::Routes;
use crate::compare::render::html;

pub struct Asset {
    /// It changes with the content, so that browsers may keep the file for good.
    pub url: String,
    path: String,
    content_type: &'static str,
    content: String,
}

pub static STYLE: LazyLock<Asset> = LazyLock::new(|| {
    Asset::new("dashboard.css", "text/css; charset=utf-8", &[html::STYLE, include_str!("dashboard.css")])
});
pub static SCRIPT: LazyLock<Asset> = LazyLock::new(|| {
    Asset::new("dashboard.js", "text/javascript; charset=utf-8", &[include_str!("dashboard.js")])
});
pub static ICON: LazyLock<Asset> =
    LazyLock::new(|| Asset::new("icon.svg", "image/svg+xml", &[include_str!("icon.svg")]));

impl Asset {
    fn new(name: &str, content_type: &'static str, parts: &[&str]) -> Self {
        let (path, mut hasher) = (format!("/ui/assets/{name}"), DefaultHasher::new());
        parts.hash(&mut hasher);
        Self { url: format!("{path}?v={:x}", hasher.finish()), path, content_type, content: parts.concat() }
    }
}

pub fn routes() -> Routes {
    [&*STYLE, &*SCRIPT, &*ICON].into_iter().fold(Routes::new(), |routes, asset| {
        let headers = [
            (header::CONTENT_TYPE, asset.content_type),
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        ];
        routes.route(&asset.path, get((headers, asset.content.as_str())))
    })
}
