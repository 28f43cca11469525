//! Who is looking at a game. Whatever gives out a board or a move takes one of these.

use super::Side;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Viewer {
    /// Anyone who holds no seat, organizers included.
    Public,
    /// Whoever holds this seat: its token, its stream or its process.
    Seat(Side),
    /// Sees every move, and this side's view or else the public one. Only for a game that has ended.
    Replay(Option<Side>),
}

impl Viewer {
    /// The side whose view is shown.
    pub fn side(self) -> Option<Side> {
        match self {
            Self::Public => None,
            Self::Seat(side) => Some(side),
            Self::Replay(side) => side,
        }
    }

    /// Whether the viewer may see the secret moves of `side`, and what was said to it.
    pub fn sees_secrets_of(self, side: Side) -> bool {
        match self {
            Self::Public => false,
            Self::Seat(held) => held == side,
            Self::Replay(_) => true,
        }
    }

    /// The same viewer, for a game that has ended.
    pub fn in_replay(self) -> Self {
        Self::Replay(self.side())
    }
}

impl From<Option<Side>> for Viewer {
    fn from(seat: Option<Side>) -> Self {
        seat.map_or(Self::Public, Self::Seat)
    }
}

/// A move as one viewer may see it. Its text is empty if it is hidden, or if its side left instead of moving.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenMove {
    pub side: Side,
    pub text: String,
}
