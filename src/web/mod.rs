//! Pages, JSON and server-sent events, over the calls of a node.

mod admission;
mod api;
mod assets;
mod cs4341_state;
mod forwarding;
mod https_only;
pub mod look;
mod origin_check;
mod page;
mod replies;
pub mod report_assets;

use std::pin::pin;
use std::sync::Arc;

use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};
use axum::{Extension, Router};
use futures_util::StreamExt;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use tower::Layer;
use tower_http::normalize_path::NormalizePath;

use self::https_only::NeedsTls;
use self::page::Overviews;
use crate::game::GameId;
use crate::node::listener::{self, Port};
use crate::node::{Inbound, Node, PageHandler, ServerCertificate};

#[derive(Default)]
pub struct WebSettings {
    pub tls: Option<ServerCertificate>,
    /// The names that it may be reached by, beside `localhost` and IP addresses.
    pub hosts: Vec<String>,
    /// Where bots connect. Unset if the command serves no gRPC.
    pub grpc_port: Option<u16>,
    /// The dashboard only shows what a command is playing.
    pub is_read_only: bool,
    /// The game that `/game-state` describes.
    pub cs4341_game: Option<GameId>,
}

/// What every handler gets.
struct WebState {
    node: Arc<Node>,
    settings: WebSettings,
    overviews: Overviews,
    /// The port is 80 or 443, which a browser that comes directly leaves out of `Host`.
    has_default_port: bool,
}

impl WebState {
    fn new(node: Arc<Node>, settings: WebSettings, has_default_port: bool) -> Arc<Self> {
        Arc::new(Self { overviews: Overviews::new(node.clone()), node, settings, has_default_port })
    }
}

/// Serves until the handle is dropped.
pub fn serve(listener: TcpListener, node: Arc<Node>, settings: WebSettings) -> AbortOnDropHandle<()> {
    let has_default_port = listener.local_addr().is_ok_and(|address| [80, 443].contains(&address.port()));
    let connections = listener::connections(listener, Port::Web, node.admission.clone(), settings.tls.clone());
    let node_admission = node.admission.clone();
    let has_tls = settings.tls.is_some();
    let state = WebState::new(node, settings, has_default_port);
    let files = Router::new()
        .route("/", get(assets::page))
        .route("/games", get(assets::page))
        .route("/games/{id}", get(assets::page))
        .route("/tournaments", get(assets::page))
        .route("/tournaments/{id}", get(assets::page))
        .route("/ladders", get(assets::page))
        .route("/ladders/{name}", get(assets::page))
        .route("/ladders/{name}/bots/{bot}", get(assets::page))
        .route("/bots/{name}", get(assets::page))
        .route("/keys", get(assets::page))
        .route("/assets/{*name}", get(assets::file))
        .route_layer(from_fn_with_state(state.clone(), admission::admit_keyless));
    let router = Router::new()
        .route("/api/games/events", get(api::all_games))
        .route("/api/games/{id}/events", get(api::game))
        .route("/api/results/events", get(api::results))
        .route("/api/tournaments/{id}/events", get(api::tournament))
        .route("/metrics", get(api::metrics))
        .route("/game-state", get(cs4341_state::get))
        .nest("/page", page::routes())
        .route_layer(from_fn_with_state(state.clone(), forwarding::forward))
        .route_layer(from_fn_with_state(state.clone(), admission::admit))
        .route("/api/{method}", post(api::call))
        .merge(files)
        .layer(from_fn_with_state(state.clone(), https_only::redirect))
        .layer(from_fn_with_state(state.clone(), origin_check::check))
        // It tells nothing, and a balancer may ask under any name.
        .route("/healthz", get(api::health).route_layer(from_fn_with_state(state.clone(), admission::admit_keyless)))
        .layer(from_fn_with_state(state.clone(), admission::count_refusals))
        .layer(from_fn(admission::trace_call))
        .with_state(state);
    let router = NormalizePath::trim_trailing_slash(router);
    // `axum::serve` would keep a connection that never finishes its request for ever.
    let accept = async move {
        let mut connections = pin!(connections);
        let mut open = JoinSet::new();
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(Inbound::TIMEOUT);
        while let Some(Ok(link)) = connections.next().await {
            while open.try_join_next().is_some() {}
            let needs_tls = NeedsTls(has_tls && listener::is_unprotected(&link, &node_admission));
            let service = Extension(link.connection.clone()).layer(Extension(needs_tls).layer(router.clone()));
            open.spawn(http.serve_connection(TokioIo::new(link), TowerToHyperService::new(service)));
        }
    };
    AbortOnDropHandle::new(tokio::spawn(accept))
}

/// For the requests that other nodes pass on.
pub fn pages(node: Arc<Node>) -> PageHandler {
    let state = WebState::new(node, WebSettings { is_read_only: true, ..WebSettings::default() }, false);
    let router =
        Router::new().nest("/page", page::routes()).route_layer(from_fn_with_state(state.clone(), admission::admit));
    forwarding::answer_with(router.with_state(state))
}
