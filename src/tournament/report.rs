//! A tournament as its messages show it.

use super::plan::{Format, Plan};
use super::progress::{GameResult, Progress};
use super::record::{EndState, Header};
use super::schedule;
use super::standings::{CrossTable, Place};
use crate::game::{Micros, TournamentId, WallTime};
use crate::rules::Side;
use crate::stats;
use crate::wire::{encode, pb};

impl From<&Format> for pb::TournamentFormat {
    fn from(format: &Format) -> Self {
        match format {
            Format::Groups => Self::Groups,
            Format::RoundRobin => Self::RoundRobin,
            Format::Gauntlet | Format::Match { .. } => Self::Gauntlet,
        }
    }
}

/// Without standings and rounds.
pub(super) fn summary(id: TournamentId, header: &Header, is_running: bool, games_played: u32) -> pb::Tournament {
    let plan = &header.plan;
    let (state, message) = match header.end.as_ref().map(|end| &end.state) {
        None if is_running => (pb::TournamentState::Running, ""),
        None => (pb::TournamentState::Paused, ""),
        Some(EndState::Finished) => (pb::TournamentState::Finished, ""),
        Some(EndState::Cancelled) => (pb::TournamentState::Cancelled, ""),
        Some(EndState::Failed(why)) => (pb::TournamentState::Failed, why.as_str()),
    };
    pb::Tournament {
        id: id.to_string(),
        name: plan.name.clone(),
        state: state.into(),
        message: message.into(),
        format: pb::TournamentFormat::from(&plan.format).into(),
        rules: plan.rules.spec().into(),
        time_control: Some(encode::time_control(plan.time_control)),
        games_per_pair: plan.games_per_pair,
        games_played,
        games_total: schedule::length(plan) as u32,
        create_time: Some(encode::timestamp(WallTime(Micros(header.created_us)))),
        seed: header.end.as_ref().map(|_| plan.seed),
        standings: Vec::new(),
        rounds: Vec::new(),
    }
}

/// Fitting ratings takes a while, so call this off the runtime's threads.
pub(super) fn in_full(summary: pb::Tournament, progress: &Progress) -> pb::Tournament {
    let plan = &progress.plan;
    let ratings = match plan.format {
        Format::Groups => Vec::new(),
        _ => stats::ratings(
            plan.agents.len(),
            &progress.stages.iter().flat_map(|stage| &stage.tables).flat_map(meetings).collect::<Vec<_>>(),
        ),
    };
    let rounds = progress.stages.iter().enumerate().map(|(index, stage)| {
        let groups =
            stage.round.groups.iter().zip(&stage.tables).enumerate().map(|(group, (drawn, table))| pb::Group {
                name: drawn.name.clone(),
                standings: standings(plan, progress.ranking(index, group), &[]),
                meetings: meetings(table).map(|met| meeting(plan, met)).collect(),
            });
        pb::Round { name: stage.round.name.clone(), groups: groups.collect() }
    });
    pb::Tournament { standings: standings(plan, progress.standings(), &ratings), rounds: rounds.collect(), ..summary }
}

fn meetings(table: &CrossTable) -> impl Iterator<Item = stats::Meeting> {
    table.0.iter().filter(|((agent, opponent), _)| agent < opponent).map(|(&(agent, opponent), score)| stats::Meeting {
        players: [agent, opponent],
        wins: score.wins.into(),
        draws: score.draws.into(),
        losses: score.losses.into(),
    })
}

fn meeting(plan: &Plan, met: stats::Meeting) -> pb::Meeting {
    let [agent, opponent] = met.players.map(|agent| plan.agents[agent].name.clone());
    pb::Meeting { agent, opponent, wins: met.wins as u32, draws: met.draws as u32, losses: met.losses as u32 }
}

fn standings(plan: &Plan, places: Vec<Place>, ratings: &[Option<stats::Rating>]) -> Vec<pb::Standing> {
    let standing = |(rank, Place { agent, score, is_by_lot })| {
        let rating = ratings.get(agent).copied().flatten();
        pb::Standing {
            rank,
            agent: plan.agents[agent].name.clone(),
            played: score.played,
            wins: score.wins,
            draws: score.draws,
            losses: score.losses,
            forfeits: score.forfeits,
            points: score.points(),
            by_lot: is_by_lot,
            elo: rating.map(|rating| rating.elo),
            elo_margin: rating.map(|rating| rating.margin),
        }
    };
    (1..).zip(places).map(standing).collect()
}

pub(super) fn game(progress: &Progress, result: &GameResult) -> Option<pb::TournamentGame> {
    let fixture = progress.fixture(result.number)?;
    let round = &progress.stages[fixture.stage].round;
    let [player1, player2] = fixture.pairing.agents.map(|agent| progress.plan.agents[agent].name.clone());
    Some(pb::TournamentGame {
        game_id: result.id.to_string(),
        round: round.name.clone(),
        group: round.groups[fixture.group].name.clone(),
        game_number: fixture.game + 1,
        player1,
        player2,
        outcome: Some(encode::outcome(&result.outcome, Side::X)),
    })
}
