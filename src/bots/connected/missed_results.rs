//! Sends a new stream a `GameOver` for each seat that it asked to resume and cannot have, with the result if known.

use std::sync::Arc;

use super::bot::ConnectedBot;
use super::hello::SeatClaim;
use super::outbound::OutboundHalf;
use super::seat_router::BotStreamId;
use crate::arena::GameFinder;
use crate::game::{GameId, Record};
use crate::rules::Side;
use crate::wire::pb::play_response::Update as Message;
use crate::wire::{encode, pb};

/// Looks up the games that ended while a bot was disconnected, and sends their results.
pub(super) struct MissedResults {
    pub finder: GameFinder,
    pub outbound: OutboundHalf,
    pub bot: Arc<ConnectedBot>,
    pub stream_id: BotStreamId,
    pub is_brief: bool,
}

impl MissedResults {
    /// May wait for the store, so it runs in a task apart from the stream's games, whose clocks are running.
    pub async fn send_all(self, seats: Vec<SeatClaim>) {
        let send_all = async {
            for seat in seats {
                self.outbound.wait_for_room().await;
                self.send(seat).await;
                tokio::task::coop::consume_budget().await;
            }
        };
        tokio::select! {
            () = self.outbound.closed() => {}
            () = send_all => {}
        }
    }

    async fn send(&self, (game, side): SeatClaim) {
        let record = self.finished_game(game).await;
        let game_over = match record.and_then(|record| self.result(&record, side)) {
            Some(result) => result,
            // The stream that held the seat may have broken meanwhile, and left the seat to this stream.
            None if self.bot.is_held_by(self.stream_id, (game, side)) => return,
            None => pb::GameOver { seat: Some(encode::seat_id(game, side)), ..Default::default() },
        };
        self.outbound.send(Message::GameOver(game_over));
    }

    /// `None` if the game is unfinished or cannot be found. Retries temporary errors.
    async fn finished_game(&self, game: GameId) -> Option<Record> {
        loop {
            match self.finder.game(game).await {
                Ok(game) => return Some(game.record()).filter(|record| record.outcome().is_some()),
                Err(error) => tokio::time::sleep(error.retry_after()?).await,
            }
        }
    }

    /// `None` if the seat was not this bot's.
    fn result(&self, record: &Record, claimed_side: Option<Side>) -> Option<pb::GameOver> {
        let side = record.setup.sides().find(|&side| {
            claimed_side.is_none_or(|claimed| claimed == side)
                && record.setup.entrants[side].bot.as_deref() == Some(&self.bot.name)
        })?;
        Some(encode::game_over(&record.state(), side, self.is_brief))
    }
}
