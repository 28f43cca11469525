//! The home page's data. All pages with the same filter share one task that makes it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use async_stream::try_stream;
use axum::Extension;
use axum::extract::State;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{results, tournaments};
use crate::arena::GameQuery;
use crate::auth::StreamPermit;
use crate::compute::Changes;
use crate::error::{Error, Limit};
use crate::game::{Filter, Phase};
use crate::node::{GameDetail, Node, Replies, until_next_snapshot};
use crate::web::WebState;
use crate::web::api::{CallerExtension, QueryParameters};
use crate::web::replies::{self, WebResult};
use crate::wire::{decode, encode, json_line, pb};

const LIVE_GAMES_SHOWN: usize = 24;
/// This many of those are kept for waiting games, however many are running.
const WAITING_GAMES_SHOWN: usize = 4;
const TOURNAMENTS_SHOWN: usize = 8;

/// A slow search for results is not repeated for this many times as long as it took.
const REST_FACTOR: u32 = 10;

/// Each filter has a task, and holds its latest line.
const MAX_FILTERS: usize = 1024;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct OverviewKey {
    filter: Filter,
    /// Nodes' addresses are not for teams or the public.
    has_nodes: bool,
}

type ByFilter = Mutex<HashMap<OverviewKey, Weak<Overview>>>;

pub struct Overviews {
    node: Arc<Node>,
    by_filter: Arc<ByFilter>,
}

/// Lasts for as long as any page follows it.
struct Overview {
    key: OverviewKey,
    latest: Arc<LatestOverview>,
    by_filter: Arc<ByFilter>,
    _maker: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct LatestOverview {
    line: Mutex<Option<Result<Bytes, Error>>>,
    changes: Changes,
}

pub async fn follow(
    State(state): State<Arc<WebState>>,
    parameters: QueryParameters,
    Extension(caller): CallerExtension,
) -> WebResult {
    caller.may_read()?;
    let key =
        OverviewKey { filter: results::filter(&state.node, parameters.0)?, has_nodes: caller.may_inspect().is_ok() };
    let lines = state.overviews.follow(key, state.node.streams.take(caller.account())?)?;
    replies::shared_events(state.node.clone(), &caller, lines.map_ok(|line| (None::<u64>, line)).boxed())
}

impl Overviews {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, by_filter: Arc::default() }
    }

    /// Lines of JSON. A slow page skips those that it has missed.
    fn follow(&self, key: OverviewKey, permit: StreamPermit) -> Result<Replies<Bytes>, Error> {
        let overview = self.overview(key)?;
        Ok(Box::pin(try_stream! {
            let _permit = permit;
            loop {
                let change = overview.latest.changes.next();
                let line = overview.latest.line.lock().clone();
                if let Some(line) = line {
                    yield line?;
                }
                change.await;
            }
        }))
    }

    fn overview(&self, key: OverviewKey) -> Result<Arc<Overview>, Error> {
        let mut by_filter = self.by_filter.lock();
        if let Some(overview) = by_filter.get(&key).and_then(Weak::upgrade) {
            return Ok(overview);
        }
        Limit::Streams.check("different filters on open home pages", by_filter.len() + 1, MAX_FILTERS)?;
        let latest = Arc::<LatestOverview>::default();
        let maker = tokio::spawn(keep_making(self.node.clone(), key.clone(), latest.clone()));
        let _maker = AbortOnDropHandle::new(maker);
        let overview = Arc::new(Overview { key: key.clone(), latest, by_filter: self.by_filter.clone(), _maker });
        by_filter.insert(key, Arc::downgrade(&overview));
        Ok(overview)
    }
}

impl Drop for Overview {
    fn drop(&mut self) {
        self.by_filter.lock().remove(&self.key);
    }
}

async fn keep_making(node: Arc<Node>, key: OverviewKey, latest: Arc<LatestOverview>) {
    let mut results = Ok(Value::Null);
    let mut results_due = Instant::now();
    loop {
        let activity = node.arena.activity.next();
        let start = Instant::now();
        let is_due = start >= results_due;
        if is_due {
            results = results::page(&node, key.filter.clone(), results::ANY_TIME, 1).await;
            results_due = Instant::now() + start.elapsed() * REST_FACTOR;
        }
        let line = async { make(&node, &key, results.clone()?).await }.await;
        *latest.line.lock() = Some(line);
        latest.changes.announce();
        let change = async {
            tokio::select! {
                () = activity => {}
                () = tokio::time::sleep_until(results_due), if !is_due => {}
            }
        };
        until_next_snapshot(change).await;
    }
}

async fn make(
    node: &Arc<Node>,
    OverviewKey { filter, has_nodes }: &OverviewKey,
    results: Value,
) -> Result<Bytes, Error> {
    let query = |phase, page_size| GameQuery { filter: filter.clone(), phase: Some(phase), before: None, page_size };
    let mut games =
        node.game_lists.page(&query(Phase::Running, LIVE_GAMES_SHOWN), GameDetail::Brief, |page| page.games).await?;
    let room = WAITING_GAMES_SHOWN.max(LIVE_GAMES_SHOWN - games.len());
    let waiting = node.game_lists.page(&query(Phase::Waiting, room), GameDetail::Brief, |page| page.games).await?;
    games.truncate(LIVE_GAMES_SHOWN - waiting.len());
    let with_awaited = |game: pb::Game| {
        let handle = decode::game_id(&game.id).ok().and_then(|id| node.arena.game(id));
        (game, handle.map(|handle| handle.awaited()).unwrap_or_default())
    };
    let live: Vec<_> = games.into_iter().chain(waiting).map(with_awaited).collect();
    let tournaments = tournaments::page(node, None, TOURNAMENTS_SHOWN).await?;
    let nodes = if *has_nodes { node.topology.nodes() } else { Vec::new() };
    let unfinished = node.arena.games.unfinished() + node.topology.unfinished_elsewhere();
    let roster = node.arena.roster.clone();
    let encode = move || {
        Ok(json_line(&json!({
            "unfinished": unfinished,
            "live": Vec::from_iter(live.into_iter().map(|(game, awaited)| json!({ "game": game, "awaited": awaited }))),
            "results": results,
            "bots": encode::bots(&roster),
            "tournaments": tournaments,
            "nodes": nodes,
        })))
    };
    node.executor.heavy.run(encode).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arena::{GameRequest, Limits};

    #[tokio::test(start_paused = true)]
    async fn pages_share_each_overview_and_none_is_made_once_they_have_gone() {
        let node = Node::for_command(Limits::DEFAULT, None).unwrap();
        let overviews = Overviews::new(node.clone());
        let open = |_| overviews.follow(OverviewKey::default(), node.streams.take(None).unwrap()).unwrap();
        let mut pages: Vec<_> = (0..30).map(open).collect();
        for unfinished in 0..3 {
            for page in &mut pages {
                let overview: serde_json::Value = serde_json::from_slice(&page.next().await.unwrap().unwrap()).unwrap();
                assert_eq!(overview["unfinished"], unfinished);
            }
            assert_eq!(node.executor.heavy.jobs_started(), unfinished + 1);
            node.arena.open_now(GameRequest::default()).unwrap();
        }
        drop(pages);
        tokio::time::sleep(std::time::Duration::from_secs(30)).await;
        assert_eq!(node.executor.heavy.jobs_started(), 3);
        assert!(overviews.by_filter.lock().is_empty());
    }
}
