//! What is fixed for one game when it starts.

use std::sync::{Arc, LazyLock};

use crate::rules::{Deal, GameKind, Side, SideSet};

#[derive(Clone, Debug, PartialEq)]
pub struct GameTerms {
    pub side_count: usize,
    pub kind: GameKind,
    pub deal: Deal,
    /// `None` for a game that gives no points.
    pub point_range: Option<PointRange>,
}

/// The points of a side that forfeits, and of a side that wins by a forfeit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PointRange {
    pub min: f64,
    pub max: f64,
}

impl GameTerms {
    pub const CLASSIC: Self = Self { side_count: 2, kind: GameKind::CLASSIC, deal: Deal::FIXED, point_range: None };

    /// All classic games share one copy, which keeps an idle game small.
    pub fn shared(self) -> Arc<Self> {
        static CLASSIC: LazyLock<Arc<GameTerms>> = LazyLock::new(|| Arc::new(GameTerms::CLASSIC));
        if self == Self::CLASSIC { CLASSIC.clone() } else { Arc::new(self) }
    }

    pub fn sides(&self) -> SideSet {
        Side::first(self.side_count).collect()
    }
}
