//! The calls on many games.

use std::cmp::Reverse;

use super::Node;
use super::streams::{self, Replies};
use crate::auth::Caller;
use crate::error::Error;
use crate::game::Phase;
use crate::wire::{decode, encode, pb};

impl Node {
    pub async fn list_games(
        &self,
        caller: Caller<'_>,
        request: pb::ListGamesRequest,
    ) -> Result<pb::ListGamesResponse, Error> {
        caller.may_read()?;
        let query = decode::query(request)?;
        self.arena.limits.check_filter(&query.filter)?;
        let wanted = query.page_size + 1;
        // Memory is read first, so that a game which ends meanwhile is found twice and not missed.
        let in_memory = self.arena.list(&query, wanted).await;
        let (filter, before) = (query.filter, query.before);
        let mut games = match (&self.store, query.phase) {
            (Some(store), None | Some(Phase::Finished)) => {
                // One at a time, so that searches leave the other turn at the store to look-ups.
                let _turn = self.searching.lock().await;
                store.call(move |store| store.list_finished(&filter, before, wanted)).await?
            }
            _ => Vec::new(),
        };
        games.extend(in_memory);
        games.sort_by_key(|record| Reverse(record.setup.id));
        games.dedup_by_key(|record| record.setup.id);
        let has_more = games.len() > query.page_size;
        games.truncate(query.page_size);
        Ok(pb::ListGamesResponse {
            next_page_token: games
                .last()
                .filter(|_| has_more)
                .map(|last| last.setup.id.to_string())
                .unwrap_or_default(),
            games: games.iter().map(encode::listed_game).collect(),
        })
    }

    pub async fn watch_games(
        &self,
        caller: Caller<'_>,
        request: pb::WatchGamesRequest,
    ) -> Result<Replies<pb::WatchGamesResponse>, Error> {
        caller.may_read()?;
        let permit = self.streams.take()?;
        let filter = decode::filter(request.filter)?;
        self.arena.limits.check_filter(&filter)?;
        Ok(streams::of_all_games(self.arena.clone(), self.arena.watch_all(filter), caller.sees_stderr(), permit))
    }
}
