//! What sets a game apart from one in which two sides take turns on an open board.

use serde::{Deserialize, Serialize};

/// This is also its stored form, so add to it only with `#[serde(default)]`, and rename nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GameKind {
    pub min_sides: u8,
    pub max_sides: u8,
    pub has_chance: bool,
    pub is_hidden: bool,
    /// The rules say who moves next, so a side may move twice in a row.
    pub has_own_order: bool,
    /// Several sides were seen to move at once in a sample game. Any game with its own order may do so.
    pub is_simultaneous: bool,
    /// Moves are checked by the rules, and not listed.
    pub has_free_text: bool,
    pub gives_points: bool,
    /// The others can play on after a side has forfeited.
    pub survives_forfeits: bool,
}

impl GameKind {
    /// The kind of every compiled game.
    pub const CLASSIC: Self = Self {
        min_sides: 2,
        max_sides: 2,
        has_chance: false,
        is_hidden: false,
        has_own_order: false,
        is_simultaneous: false,
        has_free_text: false,
        gives_points: false,
        survives_forfeits: false,
    };

    /// Whether two sides take turns, and the moves so far tell a bot all about the position. Points make no
    /// difference to that.
    pub fn is_classic(self) -> bool {
        self.why_not_classic().is_none()
    }

    /// The rest of the sentence "the game ...".
    pub fn why_not_classic(self) -> Option<&'static str> {
        if self.is_hidden {
            Some("has hidden information")
        } else if self.is_simultaneous {
            Some("has simultaneous moves")
        } else if self.has_chance {
            Some("has chance")
        } else if self.has_free_text {
            Some("does not list its moves")
        } else if self.min_sides != 2 || self.max_sides != 2 {
            Some("is not just for two players")
        } else if self.has_own_order {
            Some("has its own order of turns")
        } else {
            None
        }
    }

    pub fn takes(self, side_count: usize) -> bool {
        (usize::from(self.min_sides)..=usize::from(self.max_sides)).contains(&side_count)
    }

    /// Two, or as near to two as the game allows.
    pub fn usual_side_count(self) -> usize {
        self.min_sides.max(2).min(self.max_sides).into()
    }

    /// Such as "2 to 6 players".
    pub fn describe_players(self) -> String {
        match [self.min_sides, self.max_sides] {
            [1, 1] => "1 player".into(),
            [min, max] if min == max => format!("{min} players"),
            [min, max] => format!("{min} to {max} players"),
        }
    }
}
