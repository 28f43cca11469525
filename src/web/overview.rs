//! The home page's data. All pages with the same filter share one task that makes it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use async_stream::try_stream;
use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use crate::arena::Query;
use crate::auth::StreamPermit;
use crate::compute::Changes;
use crate::error::{Error, Limit};
use crate::game::{Filter, Phase};
use crate::node::{Node, Replies, until_next_snapshot};
use crate::wire::{encode, json_line};

const LIVE_GAMES_SHOWN: usize = 24;
const RESULTS_SHOWN: usize = 15;
const TOURNAMENTS_SHOWN: usize = 8;

/// Each has a task, and holds its latest line.
const MAX_FILTERS: usize = 1024;

type ByFilter = Mutex<HashMap<Filter, Weak<Overview>>>;

pub struct Overviews {
    node: Arc<Node>,
    is_read_only: bool,
    by_filter: Arc<ByFilter>,
}

/// Lasts for as long as any page follows it.
struct Overview {
    filter: Filter,
    latest: Arc<Latest>,
    by_filter: Arc<ByFilter>,
    _maker: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Latest {
    line: Mutex<Option<Result<Bytes, Error>>>,
    changes: Changes,
}

impl Overviews {
    pub fn new(node: Arc<Node>, is_read_only: bool) -> Self {
        Self { node, is_read_only, by_filter: Arc::default() }
    }

    /// Lines of JSON. A slow page skips those that it has missed.
    pub fn follow(&self, filter: Filter, permit: StreamPermit) -> Result<Replies<Bytes>, Error> {
        let overview = self.overview(filter)?;
        Ok(Box::pin(try_stream! {
            let _permit = permit;
            loop {
                let (change, line) = (overview.latest.changes.next(), overview.latest.line.lock().clone());
                if let Some(line) = line {
                    yield line?;
                }
                change.await;
            }
        }))
    }

    fn overview(&self, filter: Filter) -> Result<Arc<Overview>, Error> {
        let mut by_filter = self.by_filter.lock();
        if let Some(overview) = by_filter.get(&filter).and_then(Weak::upgrade) {
            return Ok(overview);
        }
        Limit::Streams.check("different filters on open home pages", by_filter.len() + 1, MAX_FILTERS)?;
        let latest = Arc::<Latest>::default();
        let maker = tokio::spawn(keep_making(self.node.clone(), self.is_read_only, filter.clone(), latest.clone()));
        let _maker = AbortOnDropHandle::new(maker);
        let overview = Arc::new(Overview { filter: filter.clone(), latest, by_filter: self.by_filter.clone(), _maker });
        by_filter.insert(filter, Arc::downgrade(&overview));
        Ok(overview)
    }
}

impl Drop for Overview {
    fn drop(&mut self) {
        self.by_filter.lock().remove(&self.filter);
    }
}

async fn keep_making(node: Arc<Node>, is_read_only: bool, filter: Filter, latest: Arc<Latest>) {
    loop {
        let activity = node.arena.activity.next();
        let line = make(&node, is_read_only, &filter).await;
        *latest.line.lock() = Some(line);
        latest.changes.announce();
        until_next_snapshot(activity).await;
    }
}

async fn make(node: &Arc<Node>, is_read_only: bool, filter: &Filter) -> Result<Bytes, Error> {
    let query = |phase, page_size| Query { filter: filter.clone(), phase: Some(phase), before: None, page_size };
    let live = node.page_of_games(&query(Phase::Running, LIVE_GAMES_SHOWN), |page| page).await?;
    let results = node.page_of_games(&query(Phase::Finished, RESULTS_SHOWN), |page| page).await?;
    let tournaments = node.director.list(None, TOURNAMENTS_SHOWN).await?.tournaments;
    let (arena, unfinished) = (node.arena.clone(), node.arena.unfinished());
    let encode = move || {
        Ok(json_line(&json!({
            "isReadOnly": is_read_only,
            "unfinished": unfinished,
            "live": live,
            "results": results,
            "bots": encode::bots(&arena.roster),
            "tournaments": tournaments,
        })))
    };
    node.readers.heavy.run(encode).await
}

#[cfg(test)]
mod tests {
    use futures_util::StreamExt;

    use super::*;
    use crate::arena::{GameRequest, Limits};

    #[tokio::test(start_paused = true)]
    async fn pages_share_each_overview_and_none_is_made_once_they_have_gone() {
        let node = Node::for_command(Limits::DEFAULT, None).unwrap();
        let overviews = Overviews::new(node.clone(), false);
        let open = |_| overviews.follow(Filter::default(), node.streams.take().unwrap()).unwrap();
        let mut pages: Vec<_> = (0..30).map(open).collect();
        for unfinished in 0..3 {
            for page in &mut pages {
                let overview: serde_json::Value = serde_json::from_slice(&page.next().await.unwrap().unwrap()).unwrap();
                assert_eq!(overview["unfinished"], unfinished);
            }
            assert_eq!(node.readers.heavy.jobs_started(), unfinished + 1);
            node.arena.open(GameRequest::default()).unwrap();
        }
        drop(pages);
        tokio::time::sleep(std::time::Duration::from_secs(30)).await;
        assert_eq!((node.readers.heavy.jobs_started(), overviews.by_filter.lock().len()), (3, 0));
    }
}
