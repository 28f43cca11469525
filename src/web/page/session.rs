//! Who the page's user is, and what they may do.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use serde_json::json;

use crate::auth::Caller;
use crate::web::Site;
use crate::web::replies::{self, Answer};
use crate::wire::{encode, json_line};

pub async fn get(State(site): State<Arc<Site>>, headers: HeaderMap) -> Answer {
    let caller = site.caller(&headers)?;
    let session = json!({
        "hasKeys": !matches!(caller, Caller::Anyone),
        "role": if let Caller::Holder(_, role) = caller { Some(role.to_string()) } else { None },
        "mayRead": caller.may_read().is_ok(),
        "mayStartGames": caller.may_organize().is_ok() && !site.settings.is_read_only,
        "time": encode::timestamp(site.node.arena.clock.now().wall),
    });
    replies::json(&site.node, json_line(&session))
}
