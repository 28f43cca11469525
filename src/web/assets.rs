//! The dashboard's files, compiled in.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: &[(&str, &str, &str)] = &[
    ("style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("app.js", SCRIPT, include_str!("assets/app.js")),
    ("api.js", SCRIPT, include_str!("assets/api.js")),
    ("dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("board.js", SCRIPT, include_str!("assets/board.js")),
    ("home.js", SCRIPT, include_str!("assets/home.js")),
    ("game.js", SCRIPT, include_str!("assets/game.js")),
    ("tournament.js", SCRIPT, include_str!("assets/tournament.js")),
];

/// Every page is this one, whose script reads the address. It holds no user's text.
pub async fn page() -> Html<&'static str> {
    Html(include_str!("assets/index.html"))
}

pub async fn file(Path(name): Path<String>) -> Response {
    match FILES.iter().find(|file| file.0 == name) {
        Some(&(_, kind, contents)) => ([(header::CONTENT_TYPE, kind)], contents).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
