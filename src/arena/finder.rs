//! Finds games wherever they are: in the arena or, once they have ended, in its store.

use std::sync::Arc;

use super::table::Table;
use super::{Arena, GameHandle, GameRequest};
use crate::error::Error;
use crate::game::{Game, GameId, Receipt};
use crate::store::StoreHandle;

#[derive(Clone)]
pub struct Finder {
    arena: Arc<Arena>,
    store: Option<StoreHandle>,
}

impl Finder {
    pub fn new(arena: Arc<Arena>, store: Option<StoreHandle>) -> Self {
        Self { arena, store }
    }

    /// A finished game that has left memory gets a table of its own, which no command can change.
    pub async fn game(&self, id: GameId) -> Result<GameHandle, Error> {
        if let Some(game) = self.arena.game(id) {
            return Ok(game);
        }
        let stored = match &self.store {
            Some(store) => store.call(move |store| store.load(id)).await?,
            None => None,
        };
        let record = stored.filter(|record| record.outcome().is_some());
        let record = record.ok_or_else(|| Error::GameNotFound(id.to_string()))?;
        let events = record.events.len();
        Ok(GameHandle::new(&self.arena, Table::new(Game::restore(record, self.arena.limits.idle_timeout), events)))
    }

    /// Like [`Arena::open`], but also finds a game that has left memory since a copy of the request made it.
    pub async fn open_once(&self, request: GameRequest) -> Result<GameHandle, Error> {
        if let (Some(store), Some(Receipt { request_id, .. })) = (&self.store, request.receipt)
            && { self.arena.games.lock().made_by(request.receipt)?.is_none() }
            && let Some(id) = store.call(move |store| store.find_by_request_id(request_id)).await?
        {
            let game = self.game(id).await?;
            return if game.setup().receipt == request.receipt { Ok(game) } else { Err(Error::RequestIdReused) };
        }
        self.arena.open(request)
    }
}
