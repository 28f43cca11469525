//! The tournaments in memory. Each is there once: nothing ever replaces one.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use futures_util::future::{BoxFuture, Shared};

use super::state::Tournament;
use crate::error::Error;
use crate::game::TournamentId;

/// Beyond this many, a damaged tournament is read again each time that it is asked for.
const MAX_SET_ASIDE: usize = 1024;

/// Gives a tournament, once it has been created or read.
pub(super) type Arrival = Shared<BoxFuture<'static, Result<Arc<Tournament>, Error>>>;

pub(super) enum Found {
    Now(Result<Arc<Tournament>, Error>),
    Soon(Arrival),
}

#[derive(Default)]
pub(super) struct Registry {
    /// The running ones, and as many of the others as the limit allows. Each with when it was last asked for.
    present: BTreeMap<TournamentId, (Arc<Tournament>, u64)>,
    arriving: BTreeMap<TournamentId, Arrival>,
    set_aside: BTreeMap<TournamentId, Error>,
    uses: u64,
}

impl Found {
    pub async fn wait(self) -> Result<Arc<Tournament>, Error> {
        match self {
            Self::Now(found) => found,
            Self::Soon(arrival) => arrival.await,
        }
    }
}

impl Registry {
    pub fn find(&mut self, id: TournamentId) -> Option<Found> {
        if let Some((tournament, last_use)) = self.present.get_mut(&id) {
            // Without a store, what is dropped is gone, so the oldest must go first whoever reads it.
            if tournament.results.is_none() {
                self.uses += 1;
                *last_use = self.uses;
            }
            return Some(Found::Now(Ok(tournament.clone())));
        }
        let damage = self.set_aside.get(&id).map(|damage| Found::Now(Err(damage.clone())));
        damage.or_else(|| self.arriving.get(&id).cloned().map(Found::Soon))
    }

    pub fn get(&self, id: TournamentId) -> Option<&Arc<Tournament>> {
        self.present.get(&id).map(|(tournament, _)| tournament)
    }

    /// Newest first.
    pub fn older_than(&self, id: Option<TournamentId>) -> impl Iterator<Item = &Arc<Tournament>> {
        let older = self.present.range((Bound::Unbounded, id.map_or(Bound::Unbounded, Bound::Excluded)));
        older.rev().map(|(_, (tournament, _))| tournament)
    }

    pub fn expect(&mut self, id: TournamentId, arrival: Arrival) {
        self.arriving.insert(id, arrival);
    }

    /// Returns one that has ended and had to go, if there are more than `limit`.
    pub fn arrive(
        &mut self,
        id: TournamentId,
        arrived: &Result<Arc<Tournament>, Error>,
        limit: usize,
    ) -> Option<Arc<Tournament>> {
        self.arriving.remove(&id);
        let tournament = match arrived {
            Ok(tournament) => tournament.clone(),
            Err(error) => {
                if matches!(error, Error::StoreDamaged(_)) && self.set_aside.len() < MAX_SET_ASIDE {
                    self.set_aside.insert(id, error.clone());
                }
                return None;
            }
        };
        let ended = self.present.values().filter(|(kept, _)| !kept.is_running());
        let stalest = ended.min_by_key(|(_, last_use)| last_use).map(|(kept, _)| kept.id);
        self.uses += 1;
        self.present.insert(id, (tournament, self.uses));
        let unwanted = stalest.filter(|_| self.present.len() > limit)?;
        self.present.remove(&unwanted).map(|(tournament, _)| tournament)
    }
}
