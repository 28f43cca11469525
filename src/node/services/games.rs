//! The calls on one game.

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use serde::Serialize;

use super::idempotency_key;
use super::teams::{self, TeamBots};
use crate::arena::{Arena, GameFinder, GameHandle, GameRequest};
use crate::auth::{Caller, Secret, StreamQuota, TokenGrant};
use crate::compute::Executor;
use crate::error::Error;
use crate::game::{BY_ORGANIZER, Record, SentMove, TraceParent};
use crate::node::catalogue::CurrentCatalogue;
use crate::node::rpc::RpcRequest;
use crate::node::streams::{self, Replies, Subscriber};
use crate::rules::{Rules, Side, Viewer};
use crate::text;
use crate::wire::{Format, decode, encode, pb, trace_context};

/// How much of an organizer's reason for an abort is kept.
const MAX_ABORT_MESSAGE_BYTES: usize = 1024;

/// What an event adds to a `Game`, on average.
const BYTES_PER_EVENT: usize = 12;

/// How many events a watcher that starts in the middle of a game can skip in a microsecond.
const EVENTS_PER_MICROSECOND: usize = 16;

/// A request up to this size is cheap to free on the clock's thread, so its limits are checked after the look-up
/// for a retry.
const ORDINARY_REQUEST_BYTES: usize = 32 * 1024;

pub struct GameService {
    pub(in crate::node) arena: Arc<Arena>,
    pub(in crate::node) finder: GameFinder,
    pub(in crate::node) catalogue: CurrentCatalogue,
    pub(in crate::node) secret: Secret,
    pub(in crate::node) teams: Arc<TeamBots>,
    pub(in crate::node) streams: Arc<StreamQuota>,
    pub(in crate::node) executor: Executor,
    /// For callers with a seat, whose clocks may be running. They take turns only with each other.
    pub(in crate::node) player_executor: Executor,
}

impl GameService {
    pub async fn create_game(
        self: &Arc<Self>,
        mut request: RpcRequest<'_, pb::CreateGameRequest>,
    ) -> Result<Bytes, Error> {
        let service = self.clone();
        let caller = request.caller.clone();
        let is_large = request.size() > ORDINARY_REQUEST_BYTES;
        let trace = trace_context::current();
        let game_request =
            request.parse(move |message| service.check_new_game(&caller, message, is_large, trace)).await?;
        self.teams.reserve(game_request.players.iter().filter_map(|player| player.bot.as_deref()).collect()).await?;
        let record = self.finder.open_once(game_request).await?;

        let setup = &record.setup;
        let token = |side| {
            if setup.is_remote(side) { self.secret.token(TokenGrant::Seat(setup.id, side)) } else { String::new() }
        };
        let mut response = {
            let mut tokens = setup.sides_by_player().map(token);
            pb::CreateGameResponse {
                player1_token: tokens.next().unwrap_or_default(),
                player2_token: tokens.next().unwrap_or_default(),
                more_tokens: tokens.collect(),
                ..Default::default()
            }
        };
        if request.caller.team().is_none() {
            response.organizer_token = self.secret.token(TokenGrant::Organizer(setup.id));
        }
        let with_game = |game| pb::CreateGameResponse { game: Some(game), ..response };
        encode_with_game(&self.player_executor, record, Viewer::Public, request.caller, request.format, with_game).await
    }

    pub async fn submit_move(&self, mut request: RpcRequest<'_, pb::SubmitMoveRequest>) -> Result<Bytes, Error> {
        let message = request.message().await?;
        let stamp = self.arena.clock.stamp();
        let id = decode::game_id(&message.game_id)?;
        let (stamp, game) = match self.arena.game(id) {
            Some(game) => (stamp, game),
            None => {
                // A stamp holds the timer back, so it must not be kept while the store is waited for.
                drop(stamp);
                let game = self.finder.game(id).await?;
                (self.arena.clock.stamp(), game)
            }
        };
        let side = self.secret.seat_of(id, &message.seat_token)?;
        let sent = SentMove { text: &message.r#move, evaluation: decode::evaluation(message.evaluation) };
        let played = game.submit(side, sent, message.ply, stamp).await?;
        request.reply(&encode::played(played))
    }

    pub async fn resign(&self, mut request: RpcRequest<'_, pb::ResignRequest>) -> Result<Bytes, Error> {
        let message = request.message().await?;
        let game = self.finder.game(decode::game_id(&message.game_id)?).await?;
        let side = self.secret.seat_of(game.setup().id, &message.seat_token)?;
        let end = game.resign(side).await?;
        request.reply(&pb::ResignResponse { outcome: end.as_ref().map(encode::ended) })
    }

    pub async fn abort_game(&self, mut request: RpcRequest<'_, pb::AbortGameRequest>) -> Result<Bytes, Error> {
        let message = request.message().await?;
        let token = request.caller.organizer_token(&message.organizer_token)?;
        let game = self.finder.game(decode::game_id(&message.game_id)?).await?;
        self.secret.check_organizer(TokenGrant::Organizer(game.setup().id), token)?;
        if game.setup().slot.is_some() {
            return Err(Error::TournamentGame);
        }
        let why = decode::given(text::cut(&message.message, MAX_ABORT_MESSAGE_BYTES));
        let end = game.abort(BY_ORGANIZER, why.unwrap_or("its organizer stopped it")).await?;
        request.reply(&pb::AbortGameResponse { outcome: Some(encode::ended(&end)) })
    }

    pub async fn get_game(&self, mut request: RpcRequest<'_, pb::GetGameRequest>) -> Result<Bytes, Error> {
        let message = request.message().await?;
        let (game, seat) = self.readable_game(request.caller, &message.game_id, &message.seat_token).await?;
        let viewer = viewer(&game, seat, message.view_as)?;
        let with_game = |game| pb::GetGameResponse { game: Some(game) };
        encode_with_game(self.executor_for(seat), game.record(), viewer, request.caller, request.format, with_game)
            .await
    }

    /// The rules that `spec` names now. A stored game may have others, which are then unknown.
    pub fn rules_named(&self, spec: &str) -> Rules {
        self.catalogue.get().look_up(spec).unwrap_or_else(|_| Rules::Unknown(spec.into()))
    }

    pub async fn list_rules(&self, mut request: RpcRequest<'_, pb::ListRulesRequest>) -> Result<Bytes, Error> {
        let pb::ListRulesRequest {} = request.message().await?;
        let rules = self.catalogue.get().summaries().map(encode::rules_info).collect();
        request.reply(&pb::ListRulesResponse { rules })
    }

    pub async fn watch_game(
        &self,
        caller: &Caller,
        request: pb::WatchGameRequest,
        format: Format,
    ) -> Result<Replies<pb::WatchGameResponse>, Error> {
        let (game, seat) = self.readable_game(caller, &request.game_id, &request.seat_token).await?;
        let viewer = viewer(&game, seat, request.view_as)?;
        let permit = self.streams.take(caller.account())?;
        let executor = self.executor_for(seat);
        let events_to_skip = game.events().min(request.after_sequence as usize);
        executor.wait_for_turn(events_to_skip / EVENTS_PER_MICROSECOND).await;
        let watch = game.watch(request.after_sequence, seat)?;
        Ok(streams::of_game(watch, viewer, Subscriber::new(caller, format, &executor.throttle, permit)))
    }

    /// The game, if the caller's role or `seat_token` allows reading it. Also returns that token's seat.
    pub async fn readable_game(
        &self,
        caller: &Caller,
        game_id: &str,
        seat_token: &str,
    ) -> Result<(GameHandle, Option<Side>), Error> {
        let seat_token = decode::given(seat_token);
        if seat_token.is_none() {
            caller.may_read()?;
        }
        let game = self.finder.game(decode::game_id(game_id)?).await?;
        let seat = match seat_token {
            Some(token) => Some(self.secret.seat_of(game.setup().id, token)?),
            None => None,
        };
        Ok((game, seat))
    }

    pub fn is_seat_token(&self, game_id: &str, token: &str) -> bool {
        decode::game_id(game_id).is_ok_and(|id| self.secret.seat_of(id, token).is_ok())
    }

    pub fn is_organizer_token(&self, game_id: &str, token: &str) -> bool {
        decode::game_id(game_id)
            .is_ok_and(|id| self.secret.check_organizer(TokenGrant::Organizer(id), Some(token)).is_ok())
    }

    fn check_new_game(
        &self,
        caller: &Caller,
        message: pb::CreateGameRequest,
        is_large: bool,
        trace: Option<TraceParent>,
    ) -> Result<GameRequest, Error> {
        let key = idempotency_key(&self.secret, caller.scope(), &message.request_id, &message);
        let mut request = decode::game_request(message, key, &self.catalogue.get())?;
        teams::apply_caller(&mut request, caller, trace)?;
        if is_large {
            request.check_sizes(&self.arena.limits)?;
        }
        Ok(request)
    }

    fn executor_for(&self, seat: Option<Side>) -> &Executor {
        if seat.is_some() { &self.player_executor } else { &self.executor }
    }
}

/// Whose view a caller gets, given the `seat` that it holds and the side that it asks for.
fn viewer(game: &GameHandle, seat: Option<Side>, view_as: i32) -> Result<Viewer, Error> {
    let asked = decode::given_side(view_as).filter(|&side| game.setup().terms().sides().contains(side));
    if asked.is_none() && view_as != 0 {
        return Err(Error::invalid("view_as", "is not one of this game's sides"));
    }
    if game.has_ended() {
        return Ok(Viewer::Replay(asked.or(seat)));
    }
    if asked.is_some() && asked != seat && game.setup().kind().is_hidden {
        return Err(Error::invalid("view_as", "needs that side's seat token until the game has ended"));
    }
    Ok(seat.into())
}

/// Encodes a reply that holds a whole game, off the clock's thread if the game is long.
async fn encode_with_game<R: Message + Serialize>(
    executor: &Executor,
    record: Record,
    viewer: Viewer,
    caller: &Caller,
    format: Format,
    with_game: impl FnOnce(pb::Game) -> R + Send + 'static,
) -> Result<Bytes, Error> {
    let stderr = caller.stderr();
    let cost = format.cost_of(BYTES_PER_EVENT * record.events.len());
    executor.run(cost, move || Ok(format.encode(&with_game(encode::game(&record, viewer, &stderr))))).await
}
