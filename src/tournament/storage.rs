//! Reads and writes tournaments in a store. All reading happens off the clock's thread, a little at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::agent_changes::Revision;
use super::plan::Plan;
use super::progress::TournamentProgress;
use super::report;
use super::result::GameResult;
use super::state::Tournament;
use super::stored_header::TournamentHeader;
use crate::error::Error;
use crate::game::{TournamentId, WallTime};
use crate::random::fresh_seed;
use crate::store::{self, Store, StoreHandle, TournamentSelector};
use crate::wire::pb;

const GAMES_PER_READ: usize = 500;
const MAX_SUMMARIES: usize = 4096;

pub(super) struct TournamentStorage {
    store: StoreHandle,
    /// A cache for ended tournaments, which never change. It keeps the newest, since lists start with them.
    summaries: Mutex<BTreeMap<TournamentId, pb::Tournament>>,
}

/// What a list needs to know about a tournament that is not in memory.
pub(super) struct StoredSummary {
    pub summary: pb::Tournament,
    pub awaits_a_server: bool,
}

/// A page of the games that count.
pub(super) struct CountedGamesPage {
    pub results: Vec<GameResult>,
    /// How many games in this range are damaged, and so left out.
    pub lost: usize,
    /// The number of the first game of the next page.
    pub next: Option<u32>,
}

impl TournamentStorage {
    pub fn new(store: StoreHandle) -> Self {
        Self { store, summaries: Mutex::default() }
    }

    pub async fn find(&self, which: TournamentSelector) -> Result<Vec<TournamentId>, Error> {
        let find = move |store: &dyn Store| store.find_tournaments(which);
        match which {
            TournamentSelector::RequestId(_) => self.store.look_up(find).await,
            TournamentSelector::Page { .. } | TournamentSelector::Unfinished => self.store.read(find).await,
        }
    }

    pub async fn save(&self, id: TournamentId, header: TournamentHeader, now: WallTime) -> Result<(), Error> {
        self.store.write(move |store| store.save_tournament(&header.to_saved(id, now)?)).await
    }

    /// Applies `revision` in one transaction. The tournament is then no longer over.
    pub async fn revise(&self, id: TournamentId, revision: Revision, now: WallTime) -> Result<(), Error> {
        let mut header = self.header(id).await?;
        let revise = move |store: &dyn Store| {
            let slots = revision.carry_over(header.plan, &store.tournament_games(id, 0, u32::MAX as usize)?);
            header.plan = revision.plan;
            header.end = None;
            // Teams may have read the earlier deals in their reports. A game of one must keep them, to rank all alike.
            if header.plan.rules.kind().has_chance && header.plan.players_per_game > 1 {
                header.deal_secret = Some(fresh_seed());
            }
            header.program_hashes = Some(revision.program_hashes.into());
            store.refill_tournament(&header.to_saved(id, now)?, &slots)
        };
        self.store.write(revise).await
    }

    pub async fn header(&self, id: TournamentId) -> Result<TournamentHeader, Error> {
        self.with_header(id, |_, header| Ok(header)).await
    }

    /// The newest local tournament, and its plan.
    pub async fn latest_local(&self) -> Result<Option<(TournamentId, Arc<Plan>)>, Error> {
        let mut before = None;
        while let Some(id) = self.find(TournamentSelector::Page { before, count: 1 }).await?.pop() {
            let header = self.header(id).await?;
            if header.concurrency.is_none() {
                return Ok(Some((id, header.plan)));
            }
            before = Some(id);
        }
        Ok(None)
    }

    /// Reads none of the tournament's games.
    pub async fn summary(&self, id: TournamentId) -> Result<StoredSummary, Error> {
        if let Some(summary) = self.summaries.lock().get(&id) {
            return Ok(StoredSummary { summary: summary.clone(), awaits_a_server: false });
        }
        let list = move |store: &dyn Store, header: TournamentHeader| {
            let games_played = match &header.end {
                Some(end) => end.games_played,
                None => store.count_tournament_games(id)?,
            };
            let summary = report::summary(id, &header, false, games_played);
            Ok((header.end.is_some(), StoredSummary { summary, awaits_a_server: header.awaits_a_server() }))
        };
        let (has_ended, stored) = self.with_header(id, list).await?;
        if has_ended {
            let mut summaries = self.summaries.lock();
            summaries.insert(id, stored.summary.clone());
            if summaries.len() > MAX_SUMMARIES {
                summaries.pop_first();
            }
        }
        Ok(stored)
    }

    /// Rebuilds a tournament from its games. A damaged game is played again if the tournament `is_played_here`, and is
    /// otherwise left out.
    pub async fn restore(
        &self,
        id: TournamentId,
        header: TournamentHeader,
        is_played_here: bool,
    ) -> Result<Tournament, Error> {
        // Drawing tables is slow, and so is the first look at a script's kind.
        let is_slow = header.plan.rules.script().is_some();
        let new = move || {
            if is_played_here {
                // Loads the script on this thread, so that the clock's thread finds its kind ready.
                header.plan.rules.kind();
            }
            Tournament::new(id, header, is_played_here)
        };
        let mut tournament = if is_slow { self.store.read(|_| Ok(new())).await? } else { new() };
        tournament.is_restored = true;

        let mut from = Some(0);
        let mut lost = 0;
        while let Some(number) = from {
            let page = self.results(id, number, GAMES_PER_READ).await?;
            from = page.next;
            lost += page.lost;
            // This job needs nothing from the store but its thread.
            let add_page = move |_: &dyn Store| {
                let is_added = add_results(tournament.progress.get_mut(), page.results);
                Ok(is_added.then_some(tournament))
            };
            tournament = match self.store.read(add_page).await? {
                Some(tournament) => tournament,
                None => return Err(self.set_aside(id, "a later round rests on a game that is damaged")),
            };
        }

        if lost > 0 && !is_played_here {
            if tournament.progress.get_mut().match_stats.is_some() {
                return Err(self.set_aside(id, "a match counts its games in order, and one is damaged"));
            }
            tournament.games_lost = lost;
        }
        Ok(tournament)
    }

    pub async fn results(&self, id: TournamentId, from: u32, count: usize) -> Result<CountedGamesPage, Error> {
        let mut page = CountedGamesPage { results: Vec::new(), lost: 0, next: Some(from) };
        while let Some(from) = page.next
            && page.results.len() < count
        {
            let wanted = count - page.results.len();
            let mut slots = self.store.read(move |store| store.tournament_games(id, from, wanted + 1)).await?;
            page.next = slots.get(wanted).map(|&(number, _)| number);
            slots.truncate(wanted);
            let loaded = self.store.load_as(slots.iter().map(|&(_, game)| game).collect(), GameResult::of).await?;

            // After a revision, a game's number may differ from the number that it was played under.
            let numbers: BTreeMap<_, _> = slots.iter().map(|&(number, game)| (game, number)).collect();
            let renumbered = |result: GameResult| Some(GameResult { number: *numbers.get(&result.id)?, ..result });
            let results: Vec<_> = loaded.into_iter().flatten().filter_map(renumbered).collect();
            page.lost += slots.len() - results.len();
            page.results.extend(results);
        }
        Ok(page)
    }

    async fn with_header<T: Send + 'static>(
        &self,
        id: TournamentId,
        then: impl FnOnce(&dyn Store, TournamentHeader) -> Result<T, store::Error> + Send + 'static,
    ) -> Result<T, Error> {
        let read = move |store: &dyn Store| match store.load_tournament(id)? {
            Some(saved) => then(store, TournamentHeader::from_saved(&saved)?).map(Some),
            None => Ok(None),
        };
        match self.store.read(move |store| Ok(read(store))).await? {
            Ok(Some(found)) => Ok(found),
            Ok(None) => Err(Error::TournamentNotFound(id.to_string())),
            Err(store::Error::Damaged(why)) => Err(self.set_aside(id, &why)),
            Err(error) => Err(error.into()),
        }
    }

    fn set_aside(&self, id: TournamentId, why: &str) -> Error {
        let damage = store::Error::Damaged(format!("tournament {id}: {why}"));
        self.store.log_damage_once("a tournament is not served", &damage);
        damage.into()
    }
}

/// Stops and returns `false` at a result whose round has not been drawn.
fn add_results(progress: &mut TournamentProgress, results: Vec<GameResult>) -> bool {
    for result in results {
        if progress.scoreboard.entry(result.number).is_none() {
            return false;
        }
        progress.add(result);
    }
    true
}
