//! The bodies of the streaming calls.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use async_stream::stream;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use tokio::time::{Instant, Sleep};
use tokio_util::sync::CancellationToken;

use crate::arena::{Arena, FeedReader, FeedUpdate, Watch, WatchUpdate};
use crate::auth::{Caller, StderrAccess, StreamPermit};
use crate::bots::connected::OutboundReceiver;
use crate::compute::{Throttle, WhenWoken, WorkBudget};
use crate::error::Error;
use crate::rules::Viewer;
use crate::wire::pb::{self, play_response, watch_game_response, watch_games_response};
use crate::wire::{Format, PlayReply, encode};

pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(10);

/// The least time between two messages of a stream that sends whole snapshots.
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(250);

/// A watcher that is further behind than this is replaying its game, and takes turns with other readers.
const LIVE_BACKLOG: usize = 32;

pub type Replies<T> = BoxStream<'static, Result<T, Error>>;

/// One timer for all of a stream's waits, since resetting it costs far less than making one for each.
struct HeartbeatTimer {
    timer: WhenWoken<Pin<Box<Sleep>>>,
    /// Clear this on sending a message.
    is_running: bool,
}

impl HeartbeatTimer {
    fn new() -> Self {
        Self { timer: WhenWoken::new(Box::pin(tokio::time::sleep(HEARTBEAT_INTERVAL))), is_running: false }
    }

    /// Call this when there is nothing to send. Ready once a heartbeat is due.
    fn poll_due(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if !std::mem::replace(&mut self.is_running, true) {
            self.timer.future.as_mut().reset(Instant::now() + HEARTBEAT_INTERVAL);
        }
        Pin::new(&mut self.timer).poll(context)
    }

    /// `None` if a heartbeat is due before `next` is ready.
    async fn or_heartbeat<T>(&mut self, next: impl Future<Output = T>) -> Option<T> {
        self.is_running = false;
        let mut next = pin!(next);
        poll_fn(|context| match next.as_mut().poll(context) {
            Poll::Ready(next) => Poll::Ready(Some(next)),
            Poll::Pending => self.poll_due(context).map(|()| None),
        })
        .await
    }
}

/// Waits for `change`, or until a heartbeat is due, but not for less than the interval between snapshots.
pub async fn until_next_snapshot(change: impl Future) {
    let _ = tokio::join!(tokio::time::timeout(HEARTBEAT_INTERVAL, change), tokio::time::sleep(SNAPSHOT_INTERVAL));
}

/// The items of `replies` up to its first error, and then what `end` makes of how it ended.
pub fn to_the_end<T>(
    mut replies: impl Stream<Item = Result<T, Error>> + Unpin,
    end: impl FnOnce(Result<(), Error>) -> T,
) -> impl Stream<Item = T> {
    stream! {
        let ending = loop {
            match replies.try_next().await {
                Ok(Some(reply)) => yield reply,
                ending => break ending.map(drop),
            }
        };
        drop(replies);
        yield end(ending);
    }
}

/// Ends `replies` with an `error` once `end` is cancelled.
pub(super) fn fail_when_cancelled<T: Send + 'static>(
    replies: impl Stream<Item = Result<T, Error>> + Send + 'static,
    end: CancellationToken,
    error: fn() -> Error,
) -> Replies<T> {
    let replies = replies.take_until(end.clone().cancelled_owned());
    let last = futures_util::stream::once(async move { end.is_cancelled().then(|| Err(error())) });
    replies.chain(last.filter_map(std::future::ready)).boxed()
}

/// Keeps `permit` for as long as the stream.
pub(super) fn holding<T: 'static>(replies: Replies<T>, permit: StreamPermit) -> Replies<T> {
    Box::pin(replies.inspect(move |_| {
        let _held = &permit;
    }))
}

/// The caller of a stream of events.
pub(super) struct Subscriber {
    stderr: StderrAccess,
    format: Format,
    budget: WorkBudget,
    _permit: StreamPermit,
}

impl Subscriber {
    pub fn new(caller: &Caller, format: Format, throttle: &Throttle, permit: StreamPermit) -> Self {
        Self { stderr: caller.stderr(), format, budget: throttle.budget(), _permit: permit }
    }

    async fn pay_for(&mut self, bytes: usize) {
        self.budget.spend(1 + self.format.cost_of(bytes)).await;
    }
}

pub(super) fn of_game(mut watch: Watch, viewer: Viewer, mut subscriber: Subscriber) -> Replies<pb::WatchGameResponse> {
    use watch_game_response::Update as Kind;
    Box::pin(stream! {
        let mut heartbeat_timer = HeartbeatTimer::new();
        loop {
            let update = match heartbeat_timer.or_heartbeat(watch.next()).await {
                Some(Some(WatchUpdate::Event(event))) => {
                    Kind::Event(encode::event(&event, watch.state(), viewer, &subscriber.stderr))
                }
                Some(Some(WatchUpdate::Turn(side))) => {
                    Kind::Turn(encode::turn(watch.state(), side, watch.time_left(), false))
                }
                Some(None) => break,
                None => Kind::Heartbeat(pb::Heartbeat { last_sequence: watch.state().sequence }),
            };
            let length = if watch.backlog() > LIVE_BACKLOG { update.encoded_len() } else { 0 };
            yield Ok(pb::WatchGameResponse { update: Some(update) });
            if length > 0 {
                subscriber.pay_for(length).await;
            }
        }
        if watch.state().finish.is_none() {
            yield Err(Error::ShuttingDown);
        }
    })
}

pub(super) fn of_all_games(
    arena: Arc<Arena>,
    mut feed: FeedReader,
    mut subscriber: Subscriber,
) -> Replies<pb::WatchGamesResponse> {
    use watch_games_response::Update as Kind;
    let heartbeat = || Kind::Heartbeat(pb::Heartbeat::default());
    Box::pin(stream! {
        let mut heartbeat_timer = HeartbeatTimer::new();
        let mut update = heartbeat();
        loop {
            let length = update.encoded_len();
            yield Ok(pb::WatchGamesResponse { update: Some(update) });
            subscriber.pay_for(length).await;
            update = match heartbeat_timer.or_heartbeat(next_of_feed(&arena, &mut feed, &mut subscriber.budget)).await {
                Some(Some(FeedUpdate::Event(entry))) => {
                    Kind::Event(encode::event(&entry.event, &entry.state, Viewer::Public, &subscriber.stderr))
                }
                Some(Some(_)) => Kind::FellBehind(pb::FellBehind {}),
                Some(None) => break,
                None => heartbeat(),
            };
        }
        yield Err(Error::ShuttingDown);
    })
}

/// Never [`FeedUpdate::Other`]. `None` once the arena has stopped, and all its events have been read. Cancel-safe.
async fn next_of_feed(arena: &Arena, feed: &mut FeedReader, budget: &mut WorkBudget) -> Option<FeedUpdate> {
    const SKIPS_PER_MICROSECOND: usize = 16;
    let mut has_stopped = false;
    loop {
        budget.spend(1).await;
        let mut next = feed.try_next();
        for _ in 1..SKIPS_PER_MICROSECOND {
            if !matches!(next, Some(FeedUpdate::Other)) {
                break;
            }
            next = feed.try_next();
        }
        match next {
            Some(FeedUpdate::Other) => {}
            None if !has_stopped => {
                budget.reset();
                tokio::select! {
                    biased;
                    () = arena.activity.next() => {}
                    () = arena.shutdown.stopped() => has_stopped = true,
                }
            }
            update => return update,
        }
    }
}

pub(super) fn to_bot(mut outbox: OutboundReceiver, permit: StreamPermit) -> Replies<PlayReply> {
    let mut permit = Some(permit);
    let mut heartbeat_timer = HeartbeatTimer::new();
    Box::pin(futures_util::stream::poll_fn(move |context| {
        let reply = match outbox.poll_next(context) {
            // The error is given once, and then the stream ends.
            Poll::Ready(None) if permit.take().is_some() => return Poll::Ready(outbox.error().map(Err)),
            Poll::Ready(None) => return Poll::Ready(None),
            Poll::Ready(Some(reply)) => reply,
            Poll::Pending => {
                ready!(heartbeat_timer.poll_due(context));
                play_response::Update::Heartbeat(pb::Heartbeat::default()).into()
            }
        };
        heartbeat_timer.is_running = false;
        Poll::Ready(Some(Ok(reply)))
    }))
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;
    use crate::arena::{GameRequest, Limits};
    use crate::game::TimeControl;
    use crate::node::Node;
    use crate::rules::Side;

    #[tokio::test(start_paused = true)]
    async fn a_watcher_gets_a_heartbeat_ten_seconds_after_its_last_message() {
        let node = Node::for_command(Limits::DEFAULT, None).unwrap();
        let game =
            node.arena.open_now(GameRequest { time_control: TimeControl::UNLIMITED, ..Default::default() }).unwrap();
        let request =
            pb::WatchGameRequest { game_id: game.setup().id.to_string(), after_sequence: 2, ..Default::default() };
        let replies = node.router.watch_game(&Caller::anyone(), request, Format::Grpc).await.unwrap();
        let start = Instant::now();
        let read = replies.take(5).map(|reply| match reply.unwrap().update {
            Some(watch_game_response::Update::Heartbeat(beat)) => (start.elapsed().as_secs(), Some(beat.last_sequence)),
            _ => (start.elapsed().as_secs(), None),
        });
        let play = async {
            tokio::time::sleep(Duration::from_secs(16)).await;
            game.submit(Side::X, "b2", None, node.arena.clock.stamp()).await.unwrap();
        };
        let (read, ()) = tokio::join!(read.collect::<Vec<_>>(), play);
        assert_eq!(read, [(10, Some(2)), (16, None), (16, None), (26, Some(4)), (36, Some(4))]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_connected_bot_gets_a_heartbeat_every_ten_seconds() {
        let node = Node::for_command(Limits::DEFAULT, None).unwrap();
        let hello = pb::Hello { name: "alice".into(), secret: "hers".into(), ..Default::default() };
        let first = pb::PlayRequest { message: Some(pb::play_request::Message::Hello(hello)) };
        let requests =
            futures_util::stream::iter([Ok(first.encode_to_vec().into())]).chain(futures_util::stream::pending());
        let replies = node.router.play(&Caller::anyone(), requests.boxed()).await.unwrap();
        let start = Instant::now();
        let read = replies.take(3).map(|reply| {
            (start.elapsed().as_secs(), matches!(reply.unwrap().decoded(), Some(play_response::Update::Heartbeat(_))))
        });
        assert_eq!(read.collect::<Vec<_>>().await, [(0, false), (10, true), (20, true)]);
    }
}
