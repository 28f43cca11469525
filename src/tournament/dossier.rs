//! A command line's tournament as a store has it now, read without a referee.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::Plan;
use super::record::Header;
use super::report::Meetings;
use super::result::{GameResult, Thinking};
use super::state::Tournament;
use crate::game::{EndReason, GameId};
use crate::rules::Side;
use crate::store::{Error, Reader};
use crate::wire::pb;

pub struct Dossier {
    pub plan: Arc<Plan>,
    pub tournament: pb::Tournament,
    /// By name.
    pub agents: BTreeMap<String, AgentFile>,
}

#[derive(Default)]
pub struct AgentFile {
    /// Those that count, in order, each with the agent's side and the round's name.
    pub games: Vec<(GameId, Side, String)>,
    /// By the outcome's detail.
    pub forfeits: BTreeMap<String, u32>,
    pub thinking: Thinking,
}

impl Dossier {
    /// Of the newest, if there is one. Blocks.
    pub fn read(reader: &Reader) -> Result<Option<Self>, Error> {
        let mut before = None;
        while let Some((saved, slots)) = reader.tournament(before)? {
            let header = Header::from_saved(&saved)?;
            if header.concurrency.is_none() {
                return Self::of(Tournament::new(saved.id, header, false), &slots, reader).map(Some);
            }
            before = Some(saved.id);
        }
        Ok(None)
    }

    fn of(tournament: Tournament, slots: &[(u32, GameId)], reader: &Reader) -> Result<Self, Error> {
        let plan = tournament.plan();
        let mut agents: BTreeMap<_, _> =
            plan.agents.iter().map(|agent| (agent.name.clone(), AgentFile::default())).collect();
        for &(number, id) in slots {
            let missing = || Error::Damaged(format!("game {id} of the tournament is missing"));
            let record = reader.game(id)?.ok_or_else(missing)?;
            let result = GameResult { number, ..GameResult::of(&record).ok_or_else(missing)? };
            for side in Side::BOTH {
                let file = agents.get_mut(&record.setup.entrants[side].name).ok_or_else(missing)?;
                file.games.push((id, side, record.setup.labels.get("round").cloned().unwrap_or_default()));
                file.thinking.add(result.thinking[side]);
                if result.outcome.winner() == Some(!side) && result.outcome.reason != EndReason::Rules {
                    *file.forfeits.entry(result.outcome.detail.to_string()).or_default() += 1;
                }
            }
            tournament.add(result);
        }
        Ok(Self { plan, tournament: tournament.report(Meetings::All)(), agents })
    }
}
