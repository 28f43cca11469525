//! The figures of a ladder's standings, for the terminal and for reports.

use crate::text;
use crate::wire::pb;

/// Each is empty for a bot that is disqualified, and the last three for one with no points on a ladder that ranks by
/// them.
#[derive(Default)]
pub struct LadderFigures {
    pub rank: String,
    pub score: String,
    /// The rating and its deviation, or the mean points and their margin.
    pub estimate: String,
    pub doubt: String,
}

impl LadderFigures {
    pub fn of(standing: &pb::LadderStanding, scoring: pb::Scoring) -> Self {
        if standing.is_disqualified {
            return Self::default();
        }
        let [score, estimate, doubt] = if scoring == pb::Scoring::Points {
            let figures = [standing.cautious_points, standing.mean_points, standing.mean_points_margin];
            figures.map(|figure| figure.map(text::points).unwrap_or_default())
        } else {
            [standing.cautious_rating, standing.rating, standing.deviation].map(|figure| format!("{figure:.0}"))
        };
        Self { rank: standing.rank.to_string(), score, estimate, doubt }
    }
}

/// Such as "leduc, 3 players a game". Two players go without saying.
pub fn describe_ladder_game(ladder: &pb::Ladder) -> String {
    match ladder.players_per_game {
        0 | 2 => ladder.rules.clone(),
        1 => format!("{}, 1 player a game", ladder.rules),
        count => format!("{}, {count} players a game", ladder.rules),
    }
}
