//! Ranks standings for display: agents that only a drawing of lots tells apart share a place.

use std::collections::{BTreeMap, BTreeSet};

use crate::text::{self, printable};
use crate::wire::pb;

/// What a course's file says of its agents. It is empty for any other tournament.
#[derive(Default)]
pub struct CourseInfo {
    /// Each agent's id on the learning platform, by the agent's name.
    pub ids: BTreeMap<String, String>,
    /// The staff's bots, which take no rank.
    pub reference_bots: BTreeSet<String>,
}

impl CourseInfo {
    pub fn id_of(&self, agent: &str) -> &str {
        self.ids.get(agent).map_or("", String::as_str)
    }
}

/// An agent's standing, with the rank that is shown for it.
#[derive(Clone, Copy)]
pub struct RankedStanding<'a> {
    pub standing: &'a pb::Standing,
    /// `None` for a reference bot.
    pub rank: Option<usize>,
    pub is_shared: bool,
}

pub fn places<'a>(standings: &'a [pb::Standing], course: &CourseInfo) -> Vec<RankedStanding<'a>> {
    let is_ranked = |standing: &pb::Standing| !course.reference_bots.contains(&standing.agent);
    let mut places = Vec::new();
    let mut ranked_above = 0;
    for tied in standings.chunk_by(|_, below| below.by_lot) {
        let ranked = tied.iter().filter(|standing| is_ranked(standing)).count();
        for standing in tied {
            let rank = is_ranked(standing).then_some(ranked_above + 1);
            places.push(RankedStanding { standing, rank, is_shared: rank.is_some() && ranked > 1 });
        }
        ranked_above += ranked;
    }
    places
}

impl RankedStanding<'_> {
    pub fn label(&self) -> String {
        match self.rank {
            Some(rank) if self.is_shared => format!("{rank}="),
            Some(rank) => rank.to_string(),
            None => "-".into(),
        }
    }
}

pub const TIE_LEGEND: &str = "= Level on every count.";

/// A server that does not say has games of two.
pub fn players_per_game(tournament: &pb::Tournament) -> usize {
    if tournament.players_per_game == 0 { 2 } else { tournament.players_per_game as usize }
}

/// Whether wins, draws and losses are worth showing.
pub fn has_wins(tournament: &pb::Tournament) -> bool {
    players_per_game(tournament) > 1 || tournament.scoring() != pb::Scoring::Points
}

/// Explains why the wins, draws and losses are more than the games, if they are.
pub fn table_legend(tournament: &pb::Tournament) -> Option<&'static str> {
    (players_per_game(tournament) > 2)
        .then_some("A game counts as a win, a draw or a loss against each opponent in it.")
}

/// What the agent is ranked by.
pub fn score(standing: &pb::Standing) -> String {
    standing.mean_points.map_or_else(|| standing.points.to_string(), text::points)
}

/// Like [`score`], with the 95% interval of a mean.
pub fn score_with_margin(tournament: &pb::Tournament, standing: &pb::Standing) -> String {
    match standing.mean_points_margin {
        Some(margin) => format!("{} ± {}", score(standing), text::points(margin)),
        None if standing.played == 0 && tournament.scoring() == pb::Scoring::Points => "-".into(),
        None => score(standing),
    }
}

/// A mean may be 0 or less, so under points it is enough to have played one game out.
fn has_scored(standing: &pb::Standing) -> bool {
    standing.points > 0
        || (standing.mean_points.is_some() && standing.losses > 0 && standing.forfeits < standing.played)
}

/// The line that names the winner of a finished tournament.
pub fn verdict(standings: &[pb::Standing], course: &CourseInfo) -> String {
    let mut top = places(standings, course);
    top.retain(|place| place.rank == Some(1) && has_scored(place.standing));
    let names: Vec<_> = top.iter().map(|place| printable(&place.standing.agent)).collect();
    match &names[..] {
        [] if standings.iter().any(has_scored) => "Winner: nobody, since no team has a point".into(),
        [] => "Winner: nobody, since no game had a result".into(),
        [winner] => format!("Winner: {winner}"),
        [others @ .., last] => format!("No single winner: {} and {last} are level on every count", others.join(", ")),
    }
}
