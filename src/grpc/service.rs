//! `RefereeService`.

use std::sync::Arc;
use std::time::Duration;

use tonic::codegen::http::HeaderValue;
use tonic::codegen::http::header::AUTHORIZATION;
use tonic::{Request, Response, Status, Streaming};
use tracing::Instrument;

use super::streams::{self, Replies};
use crate::access::{Caller, Keys};
use crate::arena::{Arena, Submission};
use crate::bots::connected::{Hello, Proof, Switchboard};
use crate::error::Error;
use crate::rules::CATALOGUE;
use crate::tournament::Director;
use crate::wire::pb::referee_service_server::RefereeService;
use crate::wire::{decode, encode, pb};

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);

pub type Reply<T> = Result<Response<T>, Status>;

pub struct Referee {
    pub arena: Arc<Arena>,
    pub keys: Keys,
    pub switchboard: Switchboard,
    pub director: Arc<Director>,
}

impl Referee {
    pub fn open<T>(&self, request: Request<T>) -> Result<(Caller<'_>, T), Error> {
        let caller = self.keys.identify(request.metadata().as_ref().get(AUTHORIZATION).map(HeaderValue::as_bytes))?;
        Ok((caller, request.into_inner()))
    }
}

#[tonic::async_trait]
impl RefereeService for Referee {
    async fn create_game(&self, request: Request<pb::CreateGameRequest>) -> Reply<pb::CreateGameResponse> {
        let (caller, request) = self.open(request)?;
        caller.may_organize()?;
        Ok(encode::created(self.arena.create(decode::game_request(request, &caller.scope())?).await?).into())
    }

    async fn submit_move(&self, request: Request<pb::SubmitMoveRequest>) -> Reply<pb::SubmitMoveResponse> {
        let stamp = self.arena.clock().stamp();
        let (_, request) = self.open(request)?;
        let submission = Submission {
            game: decode::game_id(&request.game_id)?,
            seat_token: &request.seat_token,
            text: &request.r#move,
            ply: request.ply,
        };
        Ok(encode::played(self.arena.submit(submission, stamp).await?).into())
    }

    type WatchGameStream = Replies<pb::WatchGameResponse>;

    async fn watch_game(&self, request: Request<pb::WatchGameRequest>) -> Reply<Self::WatchGameStream> {
        let (caller, request) = self.open(request)?;
        let seat_token = decode::given(&request.seat_token);
        if seat_token.is_none() {
            caller.may_read()?;
        }
        let id = decode::game_id(&request.game_id)?;
        let permit = self.arena.open_stream()?;
        let watch = self.arena.watch(id, request.after_sequence, seat_token).await?;
        Ok(streams::of_game(watch, caller.sees_stderr(), permit).into())
    }

    async fn get_game(&self, request: Request<pb::GetGameRequest>) -> Reply<pb::GetGameResponse> {
        let (caller, request) = self.open(request)?;
        let seat_token = decode::given(&request.seat_token);
        if seat_token.is_none() {
            caller.may_read()?;
        }
        let record = self.arena.get(decode::game_id(&request.game_id)?).await?;
        seat_token.map(|token| self.arena.seat_of(record.setup.id, token)).transpose()?;
        Ok(pb::GetGameResponse { game: Some(encode::game(&record, caller.sees_stderr())) }.into())
    }

    async fn resign(&self, request: Request<pb::ResignRequest>) -> Reply<pb::ResignResponse> {
        let (_, request) = self.open(request)?;
        let end = self.arena.resign(decode::game_id(&request.game_id)?, &request.seat_token).await?;
        Ok(pb::ResignResponse { outcome: Some(encode::ended(&end)) }.into())
    }

    async fn abort_game(&self, request: Request<pb::AbortGameRequest>) -> Reply<pb::AbortGameResponse> {
        let (caller, request) = self.open(request)?;
        let token = caller.organizer_token(&request.organizer_token)?;
        let end = self.arena.abort(decode::game_id(&request.game_id)?, token, &request.message).await?;
        Ok(pb::AbortGameResponse { outcome: Some(encode::ended(&end)) }.into())
    }

    async fn list_rules(&self, request: Request<pb::ListRulesRequest>) -> Reply<pb::ListRulesResponse> {
        self.open(request)?.0.may_call()?;
        Ok(pb::ListRulesResponse { rules: CATALOGUE.iter().map(|family| encode::rules_info(family)).collect() }.into())
    }

    async fn list_games(&self, request: Request<pb::ListGamesRequest>) -> Reply<pb::ListGamesResponse> {
        let (caller, request) = self.open(request)?;
        caller.may_read()?;
        Ok(encode::page(&self.arena.list(&decode::query(request)?).await?).into())
    }

    async fn list_bots(&self, request: Request<pb::ListBotsRequest>) -> Reply<pb::ListBotsResponse> {
        self.open(request)?.0.may_read()?;
        Ok(pb::ListBotsResponse {
            bots: self.arena.bots().into_iter().map(|(name, bot)| encode::bot_info(name, &*bot)).collect(),
        }
        .into())
    }

    type WatchGamesStream = Replies<pb::WatchGamesResponse>;

    async fn watch_games(&self, request: Request<pb::WatchGamesRequest>) -> Reply<Self::WatchGamesStream> {
        let (caller, request) = self.open(request)?;
        caller.may_read()?;
        let permit = self.arena.open_stream()?;
        let filter = decode::filter(request.filter)?;
        self.arena.check_filter(&filter)?;
        let reader = self.arena.watch_all(filter);
        Ok(streams::of_all_games(self.arena.clone(), reader, caller.sees_stderr(), permit).into())
    }

    type PlayStream = Replies<pb::PlayResponse>;

    async fn play(&self, request: Request<Streaming<pb::PlayRequest>>) -> Reply<Self::PlayStream> {
        let (caller, mut requests) = self.open(request)?;
        caller.may_connect()?;
        let permit = self.arena.open_stream()?;
        let first = tokio::time::timeout(HELLO_TIMEOUT, requests.message()).await.unwrap_or(Ok(None))?;
        let Some(pb::play_request::Message::Hello(hello)) = first.and_then(|request| request.message) else {
            return Err(
                Error::invalid("hello", "must be the stream's first message, and come within ten seconds").into()
            );
        };
        caller.may_connect_as(&hello.name)?;
        let no_secret = || Error::invalid("hello.secret", "is needed, to keep the name from others");
        let proof = match caller {
            Caller::Holder(..) => Proof::Key(caller.scope()),
            _ => Proof::Secret(decode::given(&hello.secret).ok_or_else(no_secret)?),
        };
        let (line, outbox) = self.switchboard.connect(Hello::check(&hello, self.arena.limits())?, proof).await?;
        let span = tracing::info_span!("stream", bot = hello.name);
        span.in_scope(|| tracing::info!(capacity = hello.capacity.max(1), "the bot has connected"));
        tokio::spawn(streams::from_bot(self.arena.clone(), line, requests).instrument(span));
        Ok(streams::to_bot(outbox, permit).into())
    }
}
