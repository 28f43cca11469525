//! The calls on one game.

use prost::Message;

use super::Node;
use super::streams::{self, Replies};
use crate::arena::GameHandle;
use crate::auth::{Caller, Grant};
use crate::error::Error;
use crate::game::Receipt;
use crate::rules::{CATALOGUE, Side};
use crate::text;
use crate::wire::{decode, encode, pb};

/// How much of an organizer's reason for an abort is kept.
const MAX_ABORT_MESSAGE_BYTES: usize = 1024;

impl Node {
    pub async fn create_game(
        &self,
        caller: Caller<'_>,
        request: pb::CreateGameRequest,
    ) -> Result<pb::CreateGameResponse, Error> {
        caller.may_organize()?;
        let receipt = self.receipt(caller, &request.request_id, &request);
        let game = self.finder.open_once(decode::game_request(request, receipt)?).await?;
        game.established().await?;
        let setup = game.setup();
        let seat_token = |side| setup.is_remote(side).then(|| self.secret.token(Grant::Seat(setup.id, side)));
        Ok(pb::CreateGameResponse {
            game: Some(encode::game(&game.record(), true)),
            player1_token: seat_token(setup.player1_side).unwrap_or_default(),
            player2_token: seat_token(!setup.player1_side).unwrap_or_default(),
            organizer_token: self.secret.token(Grant::Organizer(setup.id)),
        })
    }

    pub(super) fn receipt(&self, caller: Caller<'_>, request_id: &str, request: &impl Message) -> Option<Receipt> {
        decode::given(request_id).map(|id| self.secret.receipt(caller.scope(), id, &request.encode_to_vec()))
    }

    pub async fn submit_move(
        &self,
        _: Caller<'_>,
        request: pb::SubmitMoveRequest,
    ) -> Result<pb::SubmitMoveResponse, Error> {
        let id = decode::game_id(&request.game_id)?;
        let (stamp, game) = match self.arena.game(id) {
            Some(game) => (self.arena.clock.stamp(), game),
            None => {
                // Boxed, so that the usual call does not carry this future.
                let game = Box::pin(self.finder.game(id)).await?;
                // A stamp holds the timer back, so it is not taken before a wait for the store.
                (self.arena.clock.stamp(), game)
            }
        };
        let side = self.secret.seat_of(id, &request.seat_token)?;
        Ok(encode::played(game.submit(side, &request.r#move, request.ply, stamp).await?))
    }

    pub async fn resign(&self, _: Caller<'_>, request: pb::ResignRequest) -> Result<pb::ResignResponse, Error> {
        let game = self.finder.game(decode::game_id(&request.game_id)?).await?;
        let side = self.secret.seat_of(game.setup().id, &request.seat_token)?;
        Ok(pb::ResignResponse { outcome: Some(encode::ended(&game.resign(side).await?)) })
    }

    pub async fn abort_game(
        &self,
        caller: Caller<'_>,
        request: pb::AbortGameRequest,
    ) -> Result<pb::AbortGameResponse, Error> {
        let token = caller.organizer_token(&request.organizer_token)?;
        let game = self.finder.game(decode::game_id(&request.game_id)?).await?;
        self.secret.check_organizer(Grant::Organizer(game.setup().id), token)?;
        if game.setup().slot.is_some() {
            return Err(Error::TournamentGame);
        }
        let why = decode::given(text::cut(&request.message, MAX_ABORT_MESSAGE_BYTES));
        let end = game.abort("organizer", why.unwrap_or("its organizer stopped it")).await?;
        Ok(pb::AbortGameResponse { outcome: Some(encode::ended(&end)) })
    }

    pub async fn get_game(
        &self,
        caller: Caller<'_>,
        request: pb::GetGameRequest,
    ) -> Result<pb::GetGameResponse, Error> {
        let (game, _) = self.readable_game(caller, &request.game_id, &request.seat_token).await?;
        Ok(pb::GetGameResponse { game: Some(encode::game(&game.record(), caller.sees_stderr())) })
    }

    pub async fn watch_game(
        &self,
        caller: Caller<'_>,
        request: pb::WatchGameRequest,
    ) -> Result<Replies<pb::WatchGameResponse>, Error> {
        let (game, seat) = self.readable_game(caller, &request.game_id, &request.seat_token).await?;
        let permit = self.streams.take()?;
        Ok(streams::of_game(game.watch(request.after_sequence, seat)?, caller.sees_stderr(), permit))
    }

    /// A seat's token stands in for a key. Also returns that seat.
    pub async fn readable_game(
        &self,
        caller: Caller<'_>,
        game_id: &str,
        seat_token: &str,
    ) -> Result<(GameHandle, Option<Side>), Error> {
        let seat_token = decode::given(seat_token);
        if seat_token.is_none() {
            caller.may_read()?;
        }
        let game = self.finder.game(decode::game_id(game_id)?).await?;
        let seat = seat_token.map(|token| self.secret.seat_of(game.setup().id, token)).transpose()?;
        Ok((game, seat))
    }

    pub async fn list_rules(
        &self,
        caller: Caller<'_>,
        _: pb::ListRulesRequest,
    ) -> Result<pb::ListRulesResponse, Error> {
        caller.may_call()?;
        Ok(pb::ListRulesResponse { rules: CATALOGUE.iter().map(|family| encode::rules_info(family)).collect() })
    }
}
