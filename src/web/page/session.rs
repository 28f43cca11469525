//! Who the page's user is, and what they may do.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use serde_json::json;

use crate::auth::Caller;
use crate::web::WebState;
use crate::web::api::CallerExtension;
use crate::web::replies::{self, WebResult};
use crate::wire::{encode, json_line};

pub async fn get(
    State(state): State<Arc<WebState>>,
    Extension(caller): CallerExtension,
    headers: HeaderMap,
) -> WebResult {
    // A reverse proxy serves gRPC at the page's own address, as `examples/nginx.conf` does.
    let is_direct = !headers.contains_key("x-forwarded-for");
    let grpc_port = state.settings.grpc_port.filter(|_| is_direct);
    let session = json!({
        "hasKeys": !matches!(caller, Caller::Anyone { .. }),
        "role": caller.role().map(ToString::to_string),
        "team": caller.team(),
        "mayRead": caller.may_read().is_ok(),
        "mayStartGames": caller.may_schedule().is_ok() && !state.settings.is_read_only,
        "grpc": grpc_port.map(|port| json!({ "port": port, "hasTls": state.settings.tls.is_some() })),
        "time": encode::timestamp(state.node.arena.clock.command_time().wall),
    });
    replies::json(&state.node, json_line(&session))
}
