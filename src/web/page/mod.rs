//! What only the dashboard's own script asks for. These routes change with it.

mod game;
mod overview;
mod protocols;
mod record;
mod results;
mod session;
mod tournaments;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

pub use overview::Overviews;

use super::WebState;

pub fn routes() -> Router<Arc<WebState>> {
    Router::new()
        .route("/session", get(session::get))
        .route("/overview", get(overview::follow))
        .route("/results", get(results::get))
        .route("/look", get(game::look))
        .route("/protocols", get(protocols::list))
        .route("/hints/{id}", get(game::hints))
        .route("/record/{id}", get(record::get))
        .route("/tournaments", get(tournaments::list))
        .route("/tournaments/{id}", get(tournaments::follow))
        .route("/tournaments/{id}/status", get(tournaments::status))
        .route("/matches/{id}", get(tournaments::follow_match))
}
