//! Pages, JSON and server-sent events, over the same calls as gRPC.

mod api;
mod assets;
mod game_state;
mod guard;
mod page_data;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::game::GameId;
use crate::grpc::Referee;

pub struct Site {
    pub referee: Arc<Referee>,
    /// The names that it may be reached by, beside `localhost` and IP addresses.
    pub hosts: Vec<String>,
    /// It only shows what a command is playing.
    pub is_read_only: bool,
    /// The game that `/game-state` describes.
    pub cs4341_game: Option<GameId>,
}

/// Serves until the handle is dropped.
pub fn serve(listener: TcpListener, site: Site) -> AbortOnDropHandle<std::io::Result<()>> {
    let site = Arc::new(site);
    let router = Router::new()
        .route("/", get(assets::page))
        .route("/games/{id}", get(assets::page))
        .route("/tournaments/{id}", get(assets::page))
        .route("/assets/{name}", get(assets::file))
        .route("/api/{method}", post(api::call))
        .route("/api/games/events", get(api::all_games))
        .route("/api/games/{id}/events", get(api::game))
        .route("/api/tournaments/{id}/events", get(api::tournament))
        .route("/metrics", get(api::metrics))
        .route("/game-state", get(game_state::get))
        .route("/page/overview", get(page_data::overview))
        .route("/page/lines", get(page_data::lines))
        .route("/page/hints/{id}", get(page_data::hints))
        .layer(axum::middleware::from_fn_with_state(site.clone(), guard::check))
        .with_state(site);
    let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
    AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()))
}
