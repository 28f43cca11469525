//! Builds the API's messages about a tournament.

use super::plan::{Plan, Scoring, TournamentFormat};
use super::points::LowestPoints;
use super::result::GameResult;
use super::schedule;
use super::scoreboard::Scoreboard;
use super::standings::{AgentScore, Criterion, CrossTable, RankedAgent};
use super::stored_header::{TournamentEndState, TournamentHeader};
use crate::game::{GameId, Micros, TournamentId, WallTime};
use crate::runner::notices;
use crate::stats;
use crate::wire::{encode, pb};

impl From<&TournamentFormat> for pb::TournamentFormat {
    fn from(format: &TournamentFormat) -> Self {
        match format {
            TournamentFormat::Groups => Self::Groups,
            TournamentFormat::RoundRobin => Self::RoundRobin,
            TournamentFormat::Gauntlet | TournamentFormat::Match { .. } => Self::Gauntlet,
        }
    }
}

impl From<Scoring> for pb::Scoring {
    fn from(scoring: Scoring) -> Self {
        match scoring {
            Scoring::Wins => Self::Wins,
            Scoring::Points => Self::Points,
        }
    }
}

impl From<Criterion> for pb::Criterion {
    fn from(criterion: Criterion) -> Self {
        match criterion {
            Criterion::RoundReached => Self::RoundReached,
            Criterion::PlaceInGroup => Self::PlaceInGroup,
            Criterion::MeanPoints => Self::MeanPoints,
            Criterion::Points => Self::Points,
            Criterion::PointsAmongEquals => Self::PointsAmongEquals,
            Criterion::Wins => Self::Wins,
            Criterion::Forfeits => Self::Forfeits,
            Criterion::EarlierPoints => Self::EarlierPoints,
            Criterion::Lot => Self::Lot,
        }
    }
}

/// Without standings and rounds.
pub(super) fn summary(
    id: TournamentId,
    header: &TournamentHeader,
    is_running: bool,
    games_played: u32,
) -> pb::Tournament {
    let plan = &header.plan;
    let (state, message) = match header.end.as_ref().map(|end| &end.state) {
        None if is_running => (pb::TournamentState::Running, ""),
        None => (pb::TournamentState::Paused, ""),
        Some(TournamentEndState::Finished) => (pb::TournamentState::Finished, ""),
        Some(TournamentEndState::Cancelled) => (pb::TournamentState::Cancelled, ""),
        Some(TournamentEndState::Failed(why)) => (pb::TournamentState::Failed, why.as_str()),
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
        players_per_game: plan.players_per_game as u32,
        scoring: pb::Scoring::from(plan.scoring).into(),
        games_played,
        games_total: schedule::total_games(plan) as u32,
        create_time: Some(encode::timestamp(WallTime(Micros(header.created_us)))),
        seed: header.end.as_ref().map(|_| plan.seed),
        standings: Vec::new(),
        rounds: Vec::new(),
        warning: String::new(),
        usage: Vec::new(),
        notices: header
            .script_faults
            .iter()
            .map(|(agent, &game)| notices::broken_script(agent, GameId(game)))
            .collect(),
    }
}

/// How much of the cross-tables a report has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrossTableDetail {
    All,
    /// Only the groups that are small enough for a person to read.
    SmallGroups,
    None,
}

const MAX_SMALL_GROUP: usize = 64;

pub(super) type AgentRatings = Vec<Option<stats::EloRating>>;

impl CrossTableDetail {
    pub fn unless_omitted(omit_meetings: bool) -> Self {
        if omit_meetings { Self::None } else { Self::All }
    }

    fn includes_group_of(self, agents: usize) -> bool {
        self == Self::All || (self == Self::SmallGroups && agents <= MAX_SMALL_GROUP)
    }
}

/// Takes time proportional to the cube of the number of agents.
pub(super) fn fit_ratings(scoreboard: &Scoreboard) -> AgentRatings {
    if scoreboard.plan.format == TournamentFormat::Groups {
        return Vec::new();
    }
    let met: Vec<_> = scoreboard
        .stages
        .iter()
        .flat_map(|stage| &stage.tables)
        .flat_map(CrossTable::meetings)
        .map(|met| rating_input(&scoreboard.plan, met))
        .collect();
    stats::ratings(scoreboard.plan.agents.len(), &met)
}

/// Adds the standings, the rounds and the usage to `summary`.
pub(super) fn in_full(
    mut summary: pb::Tournament,
    scoreboard: &Scoreboard,
    ratings: &AgentRatings,
    shown: CrossTableDetail,
) -> pb::Tournament {
    let plan = &scoreboard.plan;
    let mut rounds = Vec::new();
    for (index, stage) in scoreboard.stages.iter().enumerate() {
        let mut groups = Vec::new();
        for (group, (drawn, table)) in stage.round.groups.iter().zip(&stage.tables).enumerate() {
            let meetings = if shown.includes_group_of(drawn.members.len()) {
                table.meetings().map(|met| meeting(plan, met)).collect()
            } else {
                Vec::new()
            };
            let standings = standings(plan, scoreboard.ranking(index, group), stage.lowest, &[]);
            groups.push(pb::Group { name: drawn.name.clone(), standings, meetings });
        }
        rounds.push(pb::Round { name: stage.round.name.clone(), groups });
    }
    let usage = plan.agents.iter().enumerate().filter_map(|(index, agent)| {
        Some(pb::AgentUsage { agent: agent.name.clone(), usage: Some(scoreboard.usage_totals.of(index)?.into()) })
    });
    // A match has a warning of its own.
    if !plan.is_match() {
        summary.notices.extend(notices::repeats_under(
            &plan.rules,
            scoreboard.repeats.into(),
            scoreboard.played.into(),
        ));
        summary.notices.extend(notices::cut_short(scoreboard.cut_short));
        summary.notices.extend(notices::walkovers(scoreboard.walkovers));
    }
    pb::Tournament {
        standings: standings(plan, scoreboard.standings(), scoreboard.lowest(), ratings),
        rounds,
        warning: scoreboard.usage_totals.warning().unwrap_or_default(),
        usage: usage.collect(),
        ..summary
    }
}

/// A game is shared out among a player's opponents in it, so that it narrows the margins no more than a game of two.
fn rating_input(plan: &Plan, (players, score): ([usize; 2], AgentScore)) -> stats::Meeting {
    let [wins, draws, losses] = [score.wins, score.draws, score.losses - score.both_lost].map(f64::from);
    let distinct_share = 1.0 - f64::from(score.repeats) / (wins + draws + losses).max(1.0);
    let opponents = (plan.players_per_game - 1) as f64;
    stats::Meeting { players, wins, draws, losses }.with_distinct_share(distinct_share.max(0.0) / opponents)
}

fn meeting(plan: &Plan, (players, score): ([usize; 2], AgentScore)) -> pb::Meeting {
    let [agent, opponent] = players.map(|agent| plan.agents[agent].name.clone());
    pb::Meeting {
        agent,
        opponent,
        wins: score.wins,
        draws: score.draws,
        losses: score.losses - score.both_lost,
        both_lost: score.both_lost,
    }
}

fn standings(
    plan: &Plan,
    places: Vec<RankedAgent>,
    lowest: LowestPoints,
    ratings: &[Option<stats::EloRating>],
) -> Vec<pb::Standing> {
    let standing = |(rank, RankedAgent { agent, score, points, behind_on })| {
        // Repeats add no evidence.
        let widening = (f64::from(score.played) / f64::from((score.played - score.repeats).max(1))).sqrt();
        let rating = ratings.get(agent).copied().flatten();
        pb::Standing {
            rank,
            agent: plan.agents[agent].name.clone(),
            played: score.played,
            wins: score.wins,
            draws: score.draws,
            losses: score.losses,
            forfeits: score.forfeits,
            repeats: score.repeats,
            points: score.points(),
            mean_points: points.sum.mean(lowest),
            mean_points_margin: points.samples.moments(lowest).margin().map(|margin| margin * widening),
            by_lot: behind_on == Some(Criterion::Lot),
            behind_on: behind_on.map_or(0, |criterion| pb::Criterion::from(criterion).into()),
            elo: rating.map(|rating| rating.elo),
            elo_margin: rating.map(|rating| rating.margin),
        }
    };
    (1..).zip(places).map(standing).collect()
}

pub(super) fn game(scoreboard: &Scoreboard, result: &GameResult) -> Option<pb::TournamentGame> {
    let entry = scoreboard.entry_of(result)?;
    let round = &scoreboard.stages[entry.stage].round;
    let mut names = entry.pairing.agents.iter().map(|&agent| scoreboard.plan.agents[agent].name.clone());
    Some(pb::TournamentGame {
        game_id: result.id.to_string(),
        round: round.name.clone(),
        group: round.groups[entry.group].name.clone(),
        game_number: entry.game + 1,
        player1: names.next().unwrap_or_default(),
        player2: names.next().unwrap_or_default(),
        more_players: names.collect(),
        outcome: Some(encode::outcome_by_side(&result.outcome)),
    })
}
