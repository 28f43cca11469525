//! The bodies of the streaming calls.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::OwnedSemaphorePermit as Permit;
use tokio::time::{Instant, Sleep};
use tonic::{Status, Streaming};

use super::size_limit;
use crate::arena::{Arena, Error, FeedReader, FeedUpdate, Update, Watch};
use crate::bots::connected::{Line, Outbox};
use crate::wire::pb::{play_response, watch_game_response, watch_games_response};
use crate::wire::{encode, pb};

pub const HEARTBEAT: Duration = Duration::from_secs(10);

pub type Replies<T> = BoxStream<'static, Result<T, Status>>;

/// One timer for all of a stream's waits, since moving it on costs far less than making one for each.
struct Silence(Pin<Box<Sleep>>);

impl Silence {
    fn new() -> Self {
        Self(Box::pin(tokio::time::sleep(HEARTBEAT)))
    }

    /// `None` if a heartbeat is due before `news` comes.
    async fn broken_by<T>(&mut self, news: impl Future<Output = T>) -> Option<T> {
        let (mut news, mut is_timed) = (pin!(news), false);
        poll_fn(|context| {
            if let Poll::Ready(news) = news.as_mut().poll(context) {
                return Poll::Ready(Some(news));
            }
            if !std::mem::replace(&mut is_timed, true) {
                self.0.as_mut().reset(Instant::now() + HEARTBEAT);
            }
            self.0.as_mut().poll(context).map(|()| None)
        })
        .await
    }
}

/// What `next` makes of `source`, up to and including its first error. The permit is held as long.
pub fn replies<S: Send + 'static, T: Send + 'static, F>(
    source: S,
    permit: Permit,
    next: impl Fn(S) -> F + Send + 'static,
) -> Replies<T>
where
    F: Future<Output = Option<Result<(T, S), Error>>> + Send + 'static,
{
    let step = move |state: Option<(S, Permit)>| {
        let pending = state.map(|(source, permit)| (next(source), permit));
        async {
            let (step, permit) = pending?;
            Some(match step.await? {
                Ok((reply, source)) => (Ok(reply), Some((source, permit))),
                Err(error) => (Err(error.into()), None),
            })
        }
    };
    stream::unfold(Some((source, permit)), step).boxed()
}

pub fn of_game(watch: Watch, sees_stderr: bool, permit: Permit) -> Replies<pb::WatchGameResponse> {
    use watch_game_response::Update as Reply;
    replies(Box::new((watch, Silence::new())), permit, move |mut source| async move {
        let (watch, silence) = &mut *source;
        let update = match silence.broken_by(watch.next()).await {
            Some(Some(Update::Event(event))) => Reply::Event(encode::event(&event, watch.state(), sees_stderr)),
            Some(Some(Update::Turn)) => Reply::Turn(encode::turn(watch.state(), watch.time_left(), false)),
            Some(None) => return watch.state().finish.is_none().then_some(Err(Error::ShuttingDown)),
            None => Reply::Heartbeat(pb::Heartbeat { last_sequence: watch.state().sequence }),
        };
        Some(Ok((pb::WatchGameResponse { update: Some(update) }, source)))
    })
}

pub fn of_all_games(
    arena: Arc<Arena>,
    reader: FeedReader,
    sees_stderr: bool,
    permit: Permit,
) -> Replies<pb::WatchGamesResponse> {
    use watch_games_response::Update as Reply;
    let heartbeat = || Reply::Heartbeat(pb::Heartbeat::default());
    let rest = replies((arena, reader), permit, move |(arena, mut reader)| async move {
        let update = loop {
            tokio::select! {
                biased;
                update = reader.next() => break match update? {
                    FeedUpdate::Event(event, state) => Reply::Event(encode::event(&event, &state, sees_stderr)),
                    FeedUpdate::FellBehind => Reply::FellBehind(pb::FellBehind {}),
                },
                () = tokio::time::sleep(HEARTBEAT) => break heartbeat(),
                () = arena.stopped() => {}
            }
            if reader.is_caught_up() {
                return Some(Err(Error::ShuttingDown));
            }
            tokio::task::yield_now().await;
        };
        Some(Ok((pb::WatchGamesResponse { update: Some(update) }, (arena, reader))))
    });
    stream::iter([Ok(pb::WatchGamesResponse { update: Some(heartbeat()) })]).chain(rest).boxed()
}

pub fn to_bot(outbox: Outbox, permit: Permit) -> Replies<pb::PlayResponse> {
    replies((outbox, Silence::new()), permit, |(mut outbox, mut silence)| async {
        let update = match silence.broken_by(outbox.next()).await {
            Some(Some(update)) => update,
            Some(None) => return outbox.error().map(Err),
            None => play_response::Update::Heartbeat(pb::Heartbeat::default()),
        };
        Some(Ok((pb::PlayResponse { update: Some(update) }, (outbox, silence))))
    })
}

/// Runs apart from the replies, so that moves are read and stamped even if the bot reads nothing.
pub async fn from_bot(arena: Arc<Arena>, line: Line, mut requests: Streaming<pb::PlayRequest>) {
    let read_all = async {
        while let Some(request) = requests.message().await? {
            line.receive(request.message, arena.clock().stamp());
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    };
    tokio::select! {
        biased;
        () = line.closed() => {}
        read = read_all => {
            if let Err::<(), Status>(status) = read {
                let unreadable = || Error::invalid("message", format!("cannot be read: {}", status.message()));
                line.hang_up(size_limit::refusal(&status, arena.limits().max_message_bytes).unwrap_or_else(unreadable));
            }
        }
    }
    tracing::info!("the bot's stream has ended");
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
        let watch = arena.watch(created.record.setup.id, 2, None).await.unwrap();
        let start = tokio::time::Instant::now();
        let update = of_game(watch, true, arena.open_stream().unwrap()).next().await.unwrap().unwrap().update;
        assert_eq!(update, Some(watch_game_response::Update::Heartbeat(pb::Heartbeat { last_sequence: 2 })));
        assert_eq!(start.elapsed(), Duration::from_secs(10));
    }
}
