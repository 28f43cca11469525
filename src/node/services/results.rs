//! `WatchResults`. A reader is a cursor into the log of results, and holds only a few games at a time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::future::OptionFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::game_lists::GameListService;
use crate::arena::Arena;
use crate::auth::{Caller, StreamQuota, cost_of_bytes};
use crate::compute::{Cost, Throttle};
use crate::error::Error;
use crate::game::{Filter, GameId, Record};
use crate::node::result_source::{ResultEncoder, ResultSource};
use crate::node::rpc::{Reply, RpcRequest};
use crate::node::streams::{HEARTBEAT_INTERVAL, Replies};
use crate::rules::Viewer;
use crate::store::{ResultBatch, ResultCursor, ResultScan};
use crate::wire::pb::watch_results_response::Update;
use crate::wire::{Format, decode, encode, pb};

/// However many readers there are, they take no more of the queue for heavy work than this.
const MAX_READS_AT_ONCE: usize = 4;

const MAX_GAMES_PER_LOAD: usize = 32;

/// A reader holds this much of encoded games, and one game more.
const MAX_HELD_BYTES: usize = 64 * 1024;

/// A reader that has caught up lets results gather for this long, so that a busy server reads them in batches.
const BATCH_PAUSE: Duration = Duration::from_millis(20);

/// What a read that finds nothing costs its caller. Measured time would include the wait for other callers' work.
const READ_COST: Cost = 250;

/// What a scan costs the clock's thread.
const SCAN_COST: Cost = 32;

pub struct ResultService {
    pub(in crate::node) arena: Arc<Arena>,
    pub(in crate::node) source: Arc<dyn ResultSource>,
    pub(in crate::node) game_lists: Arc<GameListService>,
    pub(in crate::node) streams: Arc<StreamQuota>,
    pub(in crate::node) throttle: Throttle,
    pub(in crate::node) reads: Arc<Semaphore>,
}

/// What a reader asks for.
pub struct ResultSubscription {
    filter: Filter,
    after: Option<ResultCursor>,
    allows_gaps: bool,
}

impl ResultSubscription {
    pub fn new(filter: Filter, after_cursor: &str, allows_gaps: bool) -> Result<Self, Error> {
        Ok(Self { filter, after: decode::given(after_cursor).map(str::parse).transpose()?, allows_gaps })
    }
}

/// An encoded `WatchResultsResponse`, and its cursor.
type EncodedResult = (ResultCursor, Bytes);

impl ResultService {
    pub(in crate::node) fn read_permits() -> Arc<Semaphore> {
        Arc::new(Semaphore::new(MAX_READS_AT_ONCE))
    }

    pub async fn watch_results(
        self: &Arc<Self>,
        mut request: RpcRequest<'_, pb::WatchResultsRequest>,
    ) -> Result<Reply, Error> {
        let game_lists = self.game_lists.clone();
        let parse = move |message: pb::WatchResultsRequest| {
            let filter = game_lists.parse_filter(message.filter)?;
            ResultSubscription::new(filter, &message.after_cursor, message.allow_gaps)
        };
        let query = request.parse(parse).await?;
        let results = self.open(request.caller, query, request.format).await?;
        Ok(Reply::Messages(request.caller.until_access_ends(results).map_ok(|(_, message)| message).boxed()))
    }

    /// Any node can serve the stream, since all read the same log. A bad cursor is refused before the stream starts.
    pub async fn open(
        self: &Arc<Self>,
        caller: &Caller,
        ResultSubscription { filter, after, allows_gaps }: ResultSubscription,
        format: Format,
    ) -> Result<Replies<EncodedResult>, Error> {
        caller.may_read()?;
        let permit = self.streams.take(caller.account())?;
        let mut reader = ResultReader {
            service: self.clone(),
            caller: caller.clone(),
            filter: filter.into(),
            format,
            allows_gaps,
            span: tracing::Span::current(),
        };
        let arena = self.arena.clone();
        let mut budget = self.throttle.budget();

        // Always read before a scan, so that a game which ends during the scan is not waited for.
        let mut endings_seen = arena.games.endings.version();
        let mut batch = reader.scan(after).await?;
        Ok(Box::pin(try_stream! {
            let _permit = permit;
            let mut load_size = MAX_GAMES_PER_LOAD;
            let mut last_sent = Instant::now();
            let mut has_caught_up = false;
            let mut is_last_pass = false;
            loop {
                while !batch.games.is_empty() {
                    let waiting = batch.games.len();
                    let messages = reader.take_games(&mut batch, load_size).await?;
                    // A game that did not fit is loaded again, so large games are loaded a few at a time.
                    load_size = MAX_GAMES_PER_LOAD.min(2 * (waiting - batch.games.len()));
                    for message in messages {
                        budget.spend(4).await;
                        yield message;
                        last_sent = Instant::now();
                    }
                }

                if batch.has_more {
                    if last_sent.elapsed() >= HEARTBEAT_INTERVAL {
                        yield (batch.end, encode_response(format, batch.end, None));
                        last_sent = Instant::now();
                    }
                } else {
                    reader.allows_gaps = false;
                    if !has_caught_up || last_sent.elapsed() >= HEARTBEAT_INTERVAL {
                        let heartbeat = Update::Heartbeat(pb::Heartbeat::default());
                        yield (batch.end, encode_response(format, batch.end, Some(heartbeat)));
                        last_sent = Instant::now();
                        has_caught_up = true;
                    }
                    if is_last_pass {
                        break;
                    }
                    reader.until_more(endings_seen, batch.highest_number, last_sent + HEARTBEAT_INTERVAL).await;
                    budget.reset();
                }

                // A shutdown may have aborted games, and without a store this is the last chance to send those.
                is_last_pass = arena.shutdown.stopped().now_or_never().is_some();
                if is_last_pass && arena.commits.has_store {
                    break;
                }
                budget.spend(SCAN_COST).await;
                endings_seen = arena.games.endings.version();
                batch = reader.scan(Some(batch.end)).await?;
            }
            Err(Error::ShuttingDown)?;
        }))
    }
}

/// The steps of one stream.
struct ResultReader {
    service: Arc<ResultService>,
    caller: Caller,
    filter: Arc<Filter>,
    format: Format,
    /// Only until it has caught up.
    allows_gaps: bool,
    /// The call's.
    span: tracing::Span,
}

impl ResultReader {
    async fn scan(&self, after: Option<ResultCursor>) -> Result<ResultBatch, Error> {
        let source = self.service.source.clone();
        let filter = self.filter.clone();
        let from = after.map_or(0, |cursor| cursor.number);
        let per_row = 1 + filter.labels.len();
        let cost = move |scan: &ResultScan| READ_COST + scan.rows.len() * per_row;
        let scan = self.read(async move { source.scan(from, filter).await }, cost).await?;
        let batch = if self.allows_gaps { scan.after_any_gap(after) } else { scan.after(after) };
        if matches!(batch, Err(Error::CursorExpired)) {
            tracing::info!(parent: &self.span, "a reader of results has missed some, which have been deleted");
        }
        batch
    }

    /// Takes from one to `count` games off the front of the batch, and moves its start past them.
    async fn take_games(&self, batch: &mut ResultBatch, count: usize) -> Result<Vec<EncodedResult>, Error> {
        let wanted: Vec<_> = batch.games.iter().take(count).copied().collect();
        let ids = wanted.iter().map(|&(_, id)| id).collect();
        let encoder = self.encoder(wanted.clone());
        let source = self.service.source.clone();
        let cost = |games: &Vec<(_, Bytes)>| READ_COST + cost_of_bytes(games.iter().map(|(_, game)| game.len()).sum());
        let mut loaded = VecDeque::from(self.read(async move { source.load(ids, encoder).await }, cost).await?);
        if loaded.len() < wanted.len() {
            // A damaged game is left out, as in a list. One that has been deleted since the scan expires the cursor.
            self.scan(Some(batch.start)).await?;
        }

        let mut messages = Vec::new();
        let mut bytes = 0;
        for (cursor, game) in wanted {
            batch.games.pop_front();
            batch.start = cursor;
            if let Some((_, message)) = loaded.pop_front_if(|(id, _)| *id == game) {
                bytes += message.len();
                messages.push((cursor, message));
            }
            if bytes >= MAX_HELD_BYTES {
                break;
            }
        }
        Ok(messages)
    }

    fn encoder(&self, games: Vec<(ResultCursor, GameId)>) -> ResultEncoder {
        let stderr = self.caller.stderr();
        let format = self.format;
        Arc::new(move |record: &Record| {
            let Some(&(cursor, _)) = games.iter().find(|(_, id)| *id == record.setup.id) else { return Bytes::new() };
            encode_response(format, cursor, Some(Update::Game(encode::game(record, Viewer::Public, &stderr))))
        })
    }

    /// Waits until a scan is worth making: there may be a new result, a heartbeat is due, or the server has stopped.
    async fn until_more(&self, endings_seen: u64, highest_number: i64, heartbeat_due: Instant) {
        let arena = &self.service.arena;
        sleep(BATCH_PAUSE).await;
        tokio::select! {
            () = arena.games.endings.since(endings_seen) => {}
            () = self.service.source.until_added_elsewhere(highest_number) => {}
            () = sleep_until(heartbeat_due) => {}
            () = arena.shutdown.stopped() => {}
        }
    }

    /// Waits for the caller's turn and share, and then for a turn among all readers.
    async fn read<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
        cost_of: impl FnOnce(&T) -> Cost + Send + 'static,
    ) -> Result<T, Error> {
        let shares = self.caller.shares().cloned();
        let reads = self.service.reads.clone();
        // A task of its own, so that a stream which is no longer polled cannot keep its turn.
        let task = tokio::spawn(async move {
            let _callers_turn = OptionFuture::from(shares.as_ref().map(|shares| shares.admit_result_read())).await;
            let _turn = reads.acquire().await;
            let read = work.await;
            if let Some(shares) = &shares {
                shares.results_time.charge(read.as_ref().map_or(READ_COST, cost_of));
            }
            read
        });
        AbortOnDropHandle::new(task).await.unwrap_or(Err(Error::ShuttingDown))
    }
}

fn encode_response(format: Format, cursor: ResultCursor, update: Option<Update>) -> Bytes {
    format.encode(&pb::WatchResultsResponse { cursor: cursor.to_string(), update })
}
