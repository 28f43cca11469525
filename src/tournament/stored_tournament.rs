//! Reads a local tournament straight from a store, without a running referee.

use super::report::CrossTableDetail;
use super::result::GameResult;
use super::state::Tournament;
use super::stored_header::TournamentHeader;
use crate::game::GameId;
use crate::store::{Error, SqliteReader};
use crate::wire::pb;

pub struct StoredTournament {
    pub tournament: pb::Tournament,
    /// The games that count, in order, each with its agents' names.
    pub games: Vec<(GameId, Vec<String>)>,
}

impl StoredTournament {
    /// Reads the newest local tournament, if there is one. Blocks.
    pub fn read(reader: &SqliteReader) -> Result<Option<Self>, Error> {
        let mut before = None;
        while let Some((saved, slots)) = reader.tournament(before)? {
            let header = TournamentHeader::from_saved(&saved)?;
            if header.concurrency.is_none() {
                return Self::of(Tournament::new(saved.id, header, false), &slots, reader).map(Some);
            }
            before = Some(saved.id);
        }
        Ok(None)
    }

    fn of(tournament: Tournament, slots: &[(u32, GameId)], reader: &SqliteReader) -> Result<Self, Error> {
        let mut games = Vec::new();
        for &(number, id) in slots {
            let missing = || Error::Damaged(format!("game {id} of the tournament is missing"));
            let record = reader.game(id)?.ok_or_else(missing)?;
            let result = GameResult { number, ..GameResult::of(&record).ok_or_else(missing)? };
            games.push((id, record.setup.entrants.iter().map(|agent| agent.name.clone()).collect()));
            tournament.add(result);
        }
        Ok(Self { tournament: tournament.report(CrossTableDetail::All)(), games })
    }
}
