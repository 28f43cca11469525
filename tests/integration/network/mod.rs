//! Bots on other machines: `Play` streams, endpoints and `referee connect`.

mod capacity;
mod chaos;
mod connect;
pub mod connector;
mod endpoints;
mod hello;
pub mod play_bot;
pub mod play_stream;
mod playing;
pub mod proxy;
mod reconnecting;

use referee::proto::{BotInfo, CreateGameRequest, ListBotsRequest};

use crate::service::fixture::{BRIEF, TestGame, bot, per_move, poll_until, timed, unhurried};
use crate::support::Server;

/// Creates `request` with these bots as X and O; an empty name is a remote player.
pub async fn seat(server: &Server, bots: [&str; 2], request: CreateGameRequest) -> TestGame {
    TestGame::create(server, between(bots, request)).await
}

/// The bot is X, a remote player is O, and both have ample time.
pub async fn challenge(server: &Server, name: &str) -> TestGame {
    seat(server, [name, ""], unhurried()).await
}

pub fn between([x, o]: [&str; 2], request: CreateGameRequest) -> CreateGameRequest {
    CreateGameRequest { player1: bot(x), player2: bot(o), ..request }
}

pub async fn bot_info(server: &Server, name: &str) -> Option<BotInfo> {
    let bots = server.client().await.list_bots(ListBotsRequest {}).await.unwrap().into_inner().bots;
    bots.into_iter().find(|info| info.name == name)
}

/// Lets at least [`BRIEF`] pass on the server's own clock.
pub async fn let_a_brief_limit_pass(server: &Server) {
    TestGame::create(server, timed(per_move(2 * BRIEF))).await.outcome().await;
}

/// Waits until the server counts this many streams under a name.
pub async fn await_streams(server: &Server, name: &str, count: u32) -> BotInfo {
    let look = async || bot_info(server, name).await.filter(|info| info.streams == count);
    poll_until(&format!("{name} to have {count} streams"), look).await
}
