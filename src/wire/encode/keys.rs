//! Builds the messages that describe API keys.

use super::timestamp;
use crate::auth::{KeyLimits, KeyTerms, Role};
use crate::game::WallTime;
use crate::wire::pb;

/// `issued` is `None` for a configured key.
pub fn key_info(terms: KeyTerms, issued: Option<WallTime>) -> pb::KeyInfo {
    let KeyTerms { name, role, limits: KeyLimits { max_games, max_streams, max_calls } } = terms;
    let (role, bots) = match role {
        Role::Organizer => (pb::Role::Organizer, Vec::new()),
        Role::Service => (pb::Role::Service, Vec::new()),
        Role::Spectator => (pb::Role::Spectator, Vec::new()),
        Role::Bot(bots) => (pb::Role::Bot, bots),
        Role::Team => (pb::Role::Team, Vec::new()),
    };
    pb::KeyInfo {
        name,
        role: role.into(),
        bots,
        limits: Some(pb::KeyLimits { max_games, max_streams, max_calls }),
        is_configured: issued.is_none(),
        issue_time: issued.map(timestamp),
    }
}
