//! The handlers of the RPCs, grouped by what they are about. Except in [`watching`], each answers on this node.

mod bots;
mod finalists;
mod game_lists;
mod games;
mod keys;
mod ladders;
mod nodes;
mod page_limiter;
mod play_meter;
mod results;
mod teams;
mod tournaments;
pub mod watching;

pub use bots::BotService;
pub use game_lists::GameListService;
pub use games::GameService;
pub use keys::KeyService;
pub use ladders::LadderService;
pub use nodes::list_nodes;
pub use page_limiter::PageLimiter;
pub use play_meter::ORDINARY_MESSAGE_BYTES;
pub use results::{ResultService, ResultSubscription};
pub use teams::TeamBots;
pub use tournaments::TournamentService;

use prost::Message;

use crate::auth::Secret;
use crate::game::IdempotencyKey;
use crate::wire::decode;

/// `None` for a request with no id. `scope` keeps one API key's request ids apart from another's.
fn idempotency_key(
    secret: &Secret,
    scope: [u8; 32],
    request_id: &str,
    request: &impl Message,
) -> Option<IdempotencyKey> {
    let request_id = decode::given(request_id)?;
    Some(secret.idempotency_key(scope, request_id, &request.encode_to_vec()))
}
