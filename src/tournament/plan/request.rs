//! Converts a `CreateTournamentRequest` to a plan.

use super::{Agent, GroupDraw, Plan, Scoring, TournamentFormat};
use crate::error::Error;
use crate::game::Adjudication;
use crate::random::fresh_seed;
use crate::rules::{Catalogue, OpeningLine};
use crate::runner::Openings;
use crate::wire::{decode, pb};

pub(super) fn decode_plan(request: pb::CreateTournamentRequest, catalogue: &Catalogue) -> Result<Plan, Error> {
    let rules = decode::rules(&request.rules, catalogue)?;
    let players_per_game = match request.players_per_game {
        0 => rules.kind().usual_side_count(),
        given => given as usize,
    };
    let scoring = match pb::Scoring::try_from(request.scoring) {
        Ok(pb::Scoring::Unspecified) => Scoring::usual_for(&rules),
        Ok(pb::Scoring::Wins) => Scoring::Wins,
        Ok(pb::Scoring::Points) => Scoring::Points,
        Err(_) => return Err(Error::invalid("scoring", "is not a Scoring")),
    };
    let format = pb::TournamentFormat::try_from(request.format)
        .map_err(|_| Error::invalid("format", "is not a TournamentFormat"))?;
    let format = match format {
        pb::TournamentFormat::Unspecified => TournamentFormat::usual_for(players_per_game),
        pb::TournamentFormat::Groups => TournamentFormat::Groups,
        pb::TournamentFormat::RoundRobin => TournamentFormat::RoundRobin,
        pb::TournamentFormat::Gauntlet => TournamentFormat::Gauntlet,
    };
    let line = |pb::Opening { start_position, moves }| OpeningLine::new(start_position, moves);
    let openings = match (request.openings.is_empty(), request.random_opening_plies) {
        (true, 0) => Openings::None,
        (true, plies) => Openings::RandomPlies(plies),
        (false, 0) => Openings::List(request.openings.into_iter().map(line).collect()),
        (false, _) => {
            return Err(Error::invalid("random_opening_plies", "excludes openings; give one or the other"));
        }
    };
    let agent = |pb::Agent { name, bot }| Agent {
        name: if name.is_empty() { bot.clone() } else { name },
        bot,
        time_control: None,
    };

    Ok(Plan {
        name: request.name,
        format,
        agents: request.agents.into_iter().map(agent).collect(),
        groups: request.groups.into_iter().map(|pb::GroupDraw { name, agents }| GroupDraw { name, agents }).collect(),
        rules,
        time_control: decode::time_control(request.time_control.unwrap_or_default())?,
        shuffle_openings: false,
        games_per_pair: if request.games_per_pair == 0 { 2 } else { request.games_per_pair },
        openings,
        random_assignment: request.random_assignment,
        seed: request.seed.unwrap_or_else(fresh_seed),
        join_timeout: decode::positive("join_timeout", request.join_timeout)?,
        players_per_game,
        scoring,
        no_duplicate_deals: false,
        adjudication: Adjudication::default(),
    })
}
