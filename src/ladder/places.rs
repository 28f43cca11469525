//! How each side did in a ladder's game, and the results between pairs that follow from it.

use serde::{Deserialize, Serialize};

use crate::game::Place;
use crate::rules::{BySide, Side};
use crate::wire::{encode, pb};

/// A win is first place alone, and a draw is a share of first place. This is also its stored form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GameScore {
    Win,
    Draw,
    Loss,
}

/// This is also its stored form, so add to it only with `#[serde(default)]`, and rename nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RatedPlace {
    pub rank: u8,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub points: Option<f64>,
    /// The number of the `pb::EndReason` for which the side forfeited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forfeit: Option<i32>,
}

/// The places in a game whose scores do not tell all: one with points, or with other than two sides. This is also
/// its stored form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RatedPlaces {
    pub sides: BySide<RatedPlace>,
    /// The rules gave points when the game was played, though this game may have ended with none.
    pub is_for_points: bool,
    /// In a game that `max_plies` cut short, the fewest points that the rules give.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_short_points: Option<f64>,
    /// In a game for points that forfeits ended at a table of three or more: what each side loses for having ended it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub walkover_penalties: Option<BySide<f64>>,
}

impl GameScore {
    /// From 0 for a loss to 1 for a win.
    pub fn value(self) -> f64 {
        match self {
            Self::Win => 1.0,
            Self::Draw => 0.5,
            Self::Loss => 0.0,
        }
    }
}

impl From<&Place> for RatedPlace {
    fn from(place: &Place) -> Self {
        let forfeit = place.forfeit.map(|reason| encode::end_reason(reason).into());
        Self { rank: place.rank, points: place.points, forfeit }
    }
}

impl RatedPlace {
    /// The result against one other side of the table. Two sides that both forfeit both lose.
    pub fn against(&self, other: &Self) -> GameScore {
        if self.rank > other.rank || (self.forfeit.is_some() && other.forfeit.is_some()) {
            GameScore::Loss
        } else if self.rank == other.rank {
            GameScore::Draw
        } else {
            GameScore::Win
        }
    }

    /// If the side lost, the number of the `pb::EndReason` for that.
    pub fn cause_of_loss(&self) -> i32 {
        self.forfeit.unwrap_or(pb::EndReason::Rules.into())
    }
}

impl RatedPlaces {
    pub fn scores(&self) -> BySide<GameScore> {
        let firsts = self.sides.iter().filter(|place| place.rank == 1).count();
        self.sides.map(|place| match (place.rank, firsts) {
            (1, 1) => GameScore::Win,
            (1, _) => GameScore::Draw,
            _ => GameScore::Loss,
        })
    }

    /// What each side's game adds to its mean. `lowest` is the lowest points that anyone has on the ladder.
    ///
    /// A forfeit counts as the lowest. So does a game that ends with no points, as at `max_plies`, since a bot that is
    /// behind could otherwise escape by stalling. Only a bot that has beaten others in it is spared. A walkover adds
    /// nothing for those who stayed, or a bot could resign to give its friend the most points.
    pub fn counted_points(&self, lowest: Option<f64>) -> BySide<Option<f64>> {
        let scores = self.scores();
        let penalties = self.walkover_penalties.as_ref();
        let count = |(side, place): (Side, &RatedPlace)| match place.points {
            _ if !self.is_for_points => None,
            _ if place.forfeit.is_some() => Some(lowest? - penalties.and_then(|all| all.get(side)).unwrap_or(&0.0)),
            _ if penalties.is_some() => None,
            None if scores[side] != GameScore::Win || self.sides.side_count() == 1 => lowest,
            points => points,
        };
        self.sides.entries().map(count).collect()
    }
}
