//! The position from which a game is played.

use std::sync::Arc;

use super::script::{Frame, FrameViews, GameTerms, ScriptError};
use super::{Compiled, Deal, GameKind, Move, NO_POSITIONS, OpeningLine, Ply, Position, Rules, Side, Step, Viewer};
use crate::text::quoted;

/// The position that a game starts from, and the moves that are on the board before play starts, if any.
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
    /// Checks that the line is legal, and leaves a game to play.
    pub fn play(rules: &Rules, line: &OpeningLine) -> Result<Position, OpeningError> {
        let start = match &line.start_position {
            Some(text) => Self::set_up(rules, text)?,
            None => Position::start(rules)?,
        };
        Self::play_from(start, &line.moves)
    }

    /// The position that `text` describes, if it leaves a game to play. Runs no script.
    pub fn set_up(rules: &Rules, text: &str) -> Result<Position, OpeningError> {
        let refuse = |why: &str| OpeningError::BadMove(format!("the position {} {why}", quoted(text)));
        let rules = rules.compiled().ok_or_else(|| refuse(NO_POSITIONS))?;
        let position = Position::from(&rules.starting_from(text).map_err(|why| refuse(&why))?);
        match position.verdict() {
            Some(verdict) => Err(refuse(&format!("leaves no move to play: {}", verdict.why))),
            None => Ok(position),
        }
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
        if let (Position::Compiled { .. }, Some(text)) = (&position, texts.get(position.ply() as usize)) {
            let legal = position.parse_written(text).map_err(|error| refuse(position.ply(), &error.why))?;
            position.play(legal)?;
        } else {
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
        }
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

    /// `None` for the usual start.
    pub fn start_position(&self) -> Option<&str> {
        if let Self::Compiled(rules, _) = self { rules.start_position() } else { None }
    }

    /// In canonical form, with all its secrets.
    pub fn to_line(&self) -> OpeningLine {
        OpeningLine {
            start_position: self.start_position().map(Into::into),
            moves: self.notations(Viewer::Replay(None)),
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

    /// Whether play begins at the usual start.
    pub fn is_empty(&self) -> bool {
        self.len() == 0 && self.start_position().is_none()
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
            && self.start_position() == other.start_position()
            && self.plies() == other.plies()
            && self.start().board(Viewer::Public) == other.start().board(Viewer::Public)
    }
}

impl std::fmt::Debug for Opening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.notations(Viewer::Public).fmt(f)
    }
}
