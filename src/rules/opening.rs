//! The position from which a game is played.

use std::sync::Arc;

use super::script::{Frame, FrameViews, GameTerms, ScriptError};
use super::{Compiled, Deal, GameKind, Move, Ply, Position, Rules, Side, Step, Viewer};
use crate::text::quoted;

/// The moves that are on the board before play starts, if any.
///
/// Only the functions whose names start with `play` run a script.
#[derive(Clone)]
pub enum Opening {
    Compiled(Compiled, Box<[Move]>),
    /// The frame after the opening's last move.
    Scripted(Arc<Frame>),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpeningError {
    #[error("{0}")]
    BadMove(String),
    #[error(transparent)]
    Script(#[from] ScriptError),
}

impl Opening {
    /// Checks that `texts` are legal moves from [`Position::start`], and leave a game to play.
    pub fn play(rules: &Rules, texts: &[String]) -> Result<Position, OpeningError> {
        Self::play_from(Position::start(rules)?, texts)
    }

    /// Like [`Self::play`], from a `position` that has no moves yet.
    pub fn play_from(mut position: Position, texts: &[String]) -> Result<Position, OpeningError> {
        while (position.ply() as usize) < texts.len() {
            Self::play_step(&mut position, texts)?;
        }
        Ok(position)
    }

    /// Checks and plays the next step of an opening whose moves are `texts`.
    pub fn play_step(position: &mut Position, texts: &[String]) -> Result<(), OpeningError> {
        let refuse = |ply: u32, why: &str| {
            let text = texts.get(ply as usize).map_or("", String::as_str);
            OpeningError::BadMove(format!("move {} of the opening is {}, {why}", ply + 1, quoted(text)))
        };
        let mut step = Step::default();
        for side in position.movers().iter() {
            let ply = position.ply_of(side);
            let Some(text) = texts.get(ply as usize) else {
                let why = format!("but {} move at once, so the opening needs a move for each", position.movers());
                return Err(refuse(ply.saturating_sub(1), &why));
            };
            step.moves.push((side, position.judge(side, text)?.map_err(|error| refuse(ply, &error.why))?));
        }
        position.play_step(&step)?;
        if position.ending().is_some() {
            return Err(refuse(position.ply() - 1, "which ends the game; an opening must leave a move to play"));
        }
        Ok(())
    }

    /// An empty opening, for a game whose script failed before it showed a board.
    pub fn blank(side_count: usize, kind: GameKind) -> Self {
        let terms = GameTerms { side_count, kind, deal: Deal::FIXED, point_range: None };
        Self::Scripted(Frame::first(terms.shared(), Side::X.into(), FrameViews::default()))
    }

    pub fn terms(&self) -> &GameTerms {
        match self {
            Self::Compiled(..) => &GameTerms::CLASSIC,
            Self::Scripted(frame) => &frame.terms,
        }
    }

    /// The position before any move, including the opening's own.
    pub fn start(&self) -> Position {
        match self {
            Self::Compiled(rules, _) => rules.into(),
            Self::Scripted(frame) => Position::Scripted { frame: frame.at(0).clone(), script_position: None },
        }
    }

    pub fn plies(&self) -> Vec<Ply> {
        match self {
            Self::Compiled(_, moves) => moves.iter().copied().map(Ply::Compiled).collect(),
            Self::Scripted(frame) => frame.since(0).into_iter().cloned().map(Ply::Scripted).collect(),
        }
    }

    pub fn notations(&self, viewer: Viewer) -> Vec<String> {
        self.plies().iter().map(|ply| self.notation(ply, viewer)).collect()
    }

    /// The text of any move in a game that has this opening.
    pub fn notation(&self, ply: &Ply, viewer: Viewer) -> String {
        match (self, ply) {
            (_, Ply::Scripted(frame)) => frame.text(viewer).into(),
            (Self::Compiled(rules, _), &Ply::Compiled(played)) => rules.notation(played),
            (Self::Scripted(_), Ply::Compiled(_)) => String::new(),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Compiled(_, moves) => moves.len(),
            Self::Scripted(frame) => frame.ply() as usize,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl From<&Position> for Opening {
    fn from(position: &Position) -> Self {
        match position {
            Position::Compiled { rules, moves, .. } => Self::Compiled(rules.clone(), moves[..].into()),
            Position::Scripted { frame, .. } => Self::Scripted(frame.clone()),
        }
    }
}

impl PartialEq for Opening {
    fn eq(&self, other: &Self) -> bool {
        self.terms() == other.terms()
            && self.plies() == other.plies()
            && self.start().board(Viewer::Public) == other.start().board(Viewer::Public)
    }
}

impl std::fmt::Debug for Opening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.notations(Viewer::Public).fmt(f)
    }
}
