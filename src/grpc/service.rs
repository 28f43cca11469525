//! `RefereeService`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tonic::{Request, Response, Status};

use crate::arena::{Arena, Submission, Update, Watch};
use crate::rules::CATALOGUE;
use crate::wire::pb::referee_service_server::RefereeService;
use crate::wire::pb::watch_game_response::Update as WireUpdate;
use crate::wire::{decode, encode, pb};

const HEARTBEAT: Duration = Duration::from_secs(10);

type Reply<T> = Result<Response<T>, Status>;

pub struct Referee {
    pub arena: Arc<Arena>,
}

#[tonic::async_trait]
impl RefereeService for Referee {
    async fn create_game(&self, request: Request<pb::CreateGameRequest>) -> Reply<pb::CreateGameResponse> {
        let created = self.arena.create(decode::game_request(request.into_inner())?).await?;
        Ok(encode::created(created).into())
    }

    async fn submit_move(&self, request: Request<pb::SubmitMoveRequest>) -> Reply<pb::SubmitMoveResponse> {
        let stamp = self.arena.clock().stamp();
        let request = request.into_inner();
        let submission = Submission {
            game: decode::game_id(&request.game_id)?,
            seat_token: &request.seat_token,
            text: &request.r#move,
            ply: request.ply,
        };
        Ok(encode::played(self.arena.submit(submission, stamp).await?).into())
    }

    type WatchGameStream = BoxStream<'static, Result<pb::WatchGameResponse, Status>>;

    async fn watch_game(&self, request: Request<pb::WatchGameRequest>) -> Reply<Self::WatchGameStream> {
        let request = request.into_inner();
        let id = decode::game_id(&request.game_id)?;
        let permit = self.arena.open_stream()?;
        let watch = self.arena.watch(id, request.after_sequence, decode::given(&request.seat_token)).await?;
        let updates = stream::unfold((watch, permit), |(mut watch, permit)| async {
            let update = next_update(&mut watch).await?;
            Some((Ok(pb::WatchGameResponse { update: Some(update) }), (watch, permit)))
        });
        Ok(updates.boxed().into())
    }

    async fn get_game(&self, request: Request<pb::GetGameRequest>) -> Reply<pb::GetGameResponse> {
        let record = self.arena.get(decode::game_id(&request.get_ref().game_id)?).await?;
        Ok(pb::GetGameResponse { game: Some(encode::game(&record)) }.into())
    }

    async fn resign(&self, request: Request<pb::ResignRequest>) -> Reply<pb::ResignResponse> {
        let request = request.into_inner();
        let end = self.arena.resign(decode::game_id(&request.game_id)?, &request.seat_token).await?;
        Ok(pb::ResignResponse { outcome: Some(encode::ended(&end)) }.into())
    }

    async fn abort_game(&self, request: Request<pb::AbortGameRequest>) -> Reply<pb::AbortGameResponse> {
        let request = request.into_inner();
        let end =
            self.arena.abort(decode::game_id(&request.game_id)?, &request.organizer_token, &request.message).await?;
        Ok(pb::AbortGameResponse { outcome: Some(encode::ended(&end)) }.into())
    }

    async fn list_rules(&self, _: Request<pb::ListRulesRequest>) -> Reply<pb::ListRulesResponse> {
        Ok(pb::ListRulesResponse { rules: CATALOGUE.iter().map(|family| encode::rules_info(family)).collect() }.into())
    }
}

async fn next_update(watch: &mut Watch) -> Option<WireUpdate> {
    Some(match tokio::time::timeout(HEARTBEAT, watch.next()).await {
        Ok(update) => match update? {
            Update::Event(event) => WireUpdate::Event(encode::event(&event, watch.state())),
            Update::Turn { time_left } => WireUpdate::Turn(encode::turn(watch.state(), time_left)),
        },
        Err(_) => WireUpdate::Heartbeat(pb::Heartbeat { last_sequence: watch.state().sequence }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arena::{GameRequest, Limits, Secret};
    use crate::game::TimeControl;

    #[tokio::test(start_paused = true)]
    async fn ten_seconds_of_silence_bring_a_heartbeat() {
        let arena = Arena::start(Limits::DEFAULT, Secret::draw().unwrap());
        let created =
            arena.create(GameRequest { time_control: TimeControl::UNLIMITED, ..GameRequest::default() }).await.unwrap();
        let mut watch = arena.watch(created.record.setup.id, 2, None).await.unwrap();
        let start = tokio::time::Instant::now();
        assert_eq!(next_update(&mut watch).await, Some(WireUpdate::Heartbeat(pb::Heartbeat { last_sequence: 2 })));
        assert_eq!(start.elapsed(), Duration::from_secs(10));
    }
}
