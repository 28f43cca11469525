//! A game's moves so far, and the position that they lead to, under rules of any kind.

use std::sync::Arc;

use super::move_list::normalize_spaces;
use super::script::{Frame, GameTerms, ScriptError, ScriptPosition};
use super::solve::{self, Blunder};
use super::{
    Board, Compiled, CompiledPosition, Deal, Ending, Move, MoveError, MoveList, ParsedMove, Rules, SeenMove, Side,
    SideSet, Step, Verdict, Viewer,
};
use crate::random::Rng;

/// A move that has been played, as a game's log holds it. Applying a ply never runs a script.
#[derive(Clone, Debug, PartialEq)]
pub enum Ply {
    Compiled(Move),
    Scripted(Arc<Frame>),
}

impl Ply {
    /// Appends the move to `bytes`. Under the same rules, only games with the same moves give the same bytes.
    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Compiled(played) => bytes.extend(played.0.to_le_bytes()),
            Self::Scripted(frame) => bytes.extend(frame.true_text().bytes().chain([b'\n'])),
        }
    }
}

/// A position, with the moves that led to it.
///
/// The methods that can fail with a [`ScriptError`] run a script, and so may block. Those that take or return a
/// [`Move`] are for a position in which one side moves, from a list.
pub enum Position {
    Compiled {
        rules: Compiled,
        position: Box<dyn CompiledPosition>,
        moves: Vec<Move>,
    },
    Scripted {
        frame: Arc<Frame>,
        /// `None` if the plies came from a log. No move is legal until [`Self::replay`] has restored this.
        script_position: Option<Arc<ScriptPosition>>,
    },
}

/// The moves of a classic game, as texts.
pub trait Transcript {
    /// The moves after the first `known`.
    fn since(&self, known: usize) -> Vec<String>;
}

impl Transcript for Vec<String> {
    fn since(&self, known: usize) -> Vec<String> {
        self.get(known..).unwrap_or_default().into()
    }
}

impl Transcript for Position {
    fn since(&self, known: usize) -> Vec<String> {
        self.texts_since(known, Viewer::Public)
    }
}

impl Clone for Position {
    fn clone(&self) -> Self {
        match self {
            Self::Compiled { rules, position, moves } => {
                Self::Compiled { rules: rules.clone(), position: position.duplicate(), moves: moves.clone() }
            }
            Self::Scripted { frame, script_position } => {
                Self::Scripted { frame: frame.clone(), script_position: script_position.clone() }
            }
        }
    }
}

impl From<(Arc<Frame>, ScriptPosition)> for Position {
    fn from((frame, script_position): (Arc<Frame>, ScriptPosition)) -> Self {
        Self::Scripted { frame, script_position: Some(Arc::new(script_position)) }
    }
}

impl From<&Compiled> for Position {
    fn from(rules: &Compiled) -> Self {
        Self::Compiled { rules: rules.clone(), position: rules.start(), moves: Vec::new() }
    }
}

impl Position {
    /// The start of a game with the usual number of sides, and draws that anyone can predict.
    pub fn start(rules: &Rules) -> Result<Self, ScriptError> {
        Self::deal(rules, rules.kind().usual_side_count(), Deal::FIXED)
    }

    /// The start of a game. The rules must take this many sides.
    pub fn deal(rules: &Rules, side_count: usize, deal: Deal) -> Result<Self, ScriptError> {
        match rules {
            Rules::Compiled(rules) => Ok(rules.into()),
            Rules::Scripted(rules) => rules.start(side_count, deal).map(Self::from),
            Rules::Unknown(spec) => Err(ScriptError::missing(spec)),
        }
    }

    /// `legal` must have come from this position.
    pub fn play(&mut self, legal: Move) -> Result<(), ScriptError> {
        if let Self::Compiled { .. } = self {
            self.apply(&Ply::Compiled(legal));
            return Ok(());
        }
        self.play_step(&Step::single(self.to_move(), &self.notation(legal)))
    }

    /// Each move of `step` must be legal in this position.
    pub fn play_step(&mut self, step: &Step) -> Result<(), ScriptError> {
        match self {
            Self::Compiled { position, .. } => {
                if let Some(legal) = step.move_of(position.to_move()).and_then(|text| position.parse(text).ok()) {
                    self.apply(&Ply::Compiled(legal));
                }
            }
            Self::Scripted { frame, script_position: Some(script_position) } => {
                *self = script_position.play(frame, step)?.into()
            }
            Self::Scripted { script_position: None, .. } => return Err(ScriptError::missing("this game")),
        }
        Ok(())
    }

    /// Like [`Self::play_step`], on a copy.
    pub fn after(&self, step: &Step) -> Result<Self, ScriptError> {
        let mut position = self.clone();
        position.play_step(step)?;
        Ok(position)
    }

    /// Runs the script through the moves again, so that a game that was read from a log can continue.
    pub fn replay(&self, rules: &Rules) -> Result<Self, ScriptError> {
        match (self, rules) {
            (Self::Compiled { .. }, _) => Ok(self.clone()),
            (Self::Scripted { frame, .. }, Rules::Scripted(rules)) => Ok((frame.clone(), rules.replay(frame)?).into()),
            (Self::Scripted { .. }, _) => Err(ScriptError::missing(rules.spec())),
        }
    }

    pub fn needs_replay(&self) -> bool {
        matches!(self, Self::Scripted { script_position: None, .. })
    }

    /// Copies the script's state from `other` if that is at the same position, so that the moves need not be replayed.
    pub fn copy_script_state_from(&mut self, other: &Self) {
        if let Self::Scripted { frame, script_position } = self
            && let Self::Scripted { frame: other_frame, script_position: other_script_position } = other
            && Arc::ptr_eq(frame, other_frame)
        {
            script_position.clone_from(other_script_position);
        }
    }

    /// `ply` must have been played from this position.
    pub fn apply(&mut self, ply: &Ply) {
        match (self, ply) {
            (Self::Compiled { position, moves, .. }, &Ply::Compiled(played)) => {
                position.play(played);
                if moves.is_empty() {
                    // Saves a short game two reallocations.
                    moves.reserve(16);
                }
                moves.push(played);
            }
            (position, Ply::Scripted(frame)) => {
                *position = Self::Scripted { frame: frame.clone(), script_position: None }
            }
            (Self::Scripted { .. }, Ply::Compiled(_)) => {}
        }
    }

    pub fn terms(&self) -> &GameTerms {
        match self {
            Self::Compiled { .. } => &GameTerms::CLASSIC,
            Self::Scripted { frame, .. } => &frame.terms,
        }
    }

    /// The position before the first move, as text. `None` for the usual one.
    pub fn start_position(&self) -> Option<&str> {
        if let Self::Compiled { rules, .. } = self { rules.start_position() } else { None }
    }

    /// False if no series of legal moves could win for `side`, as far as the rules say.
    pub fn can_win(&self, side: Side) -> bool {
        if let Self::Compiled { position, .. } = self { position.can_win(side) } else { true }
    }

    /// How many moves have been played.
    pub fn ply(&self) -> u32 {
        match self {
            Self::Compiled { moves, .. } => moves.len() as u32,
            Self::Scripted { frame, .. } => frame.ply(),
        }
    }

    /// Like [`Self::ply`], with the moves that led to a start position.
    pub fn ply_in_whole_game(&self) -> u32 {
        if let Self::Compiled { rules, .. } = self { rules.plies_before_start() + self.ply() } else { self.ply() }
    }

    /// The sides that move in the next step.
    pub fn movers(&self) -> SideSet {
        match self {
            Self::Compiled { rules, moves, .. } => rules.mover_at(moves.len()).into(),
            Self::Scripted { frame, .. } => frame.next,
        }
    }

    /// The first of [`Self::movers`].
    pub fn to_move(&self) -> Side {
        self.movers().first().unwrap_or(Side::X)
    }

    /// The ply of the move that `side` makes in the next step. Sides that move at once get consecutive plies.
    pub fn ply_of(&self, side: Side) -> u32 {
        self.ply() + self.movers().count_before(side) as u32
    }

    /// The side whose move is, or is about to be, at `ply`.
    pub fn side_at(&self, ply: u32) -> Option<Side> {
        match self {
            _ if ply >= self.ply() => self.movers().iter().nth((ply - self.ply()) as usize),
            Self::Compiled { rules, .. } => Some(rules.mover_at(ply as usize)),
            Self::Scripted { frame, .. } => Some(frame.at(ply + 1).mover),
        }
    }

    /// The sides that the rules have been told have left.
    pub fn left(&self) -> SideSet {
        match self {
            Self::Compiled { .. } => SideSet::EMPTY,
            Self::Scripted { frame, .. } => frame.left,
        }
    }

    /// The plies after the first `known`.
    pub fn plies_since(&self, known: usize) -> Vec<Ply> {
        match self {
            Self::Compiled { moves, .. } => moves.iter().skip(known).copied().map(Ply::Compiled).collect(),
            Self::Scripted { frame, .. } => frame.since(known).into_iter().cloned().map(Ply::Scripted).collect(),
        }
    }

    pub fn last_move(&self, viewer: Viewer) -> Option<SeenMove> {
        match self {
            Self::Compiled { rules, moves, .. } => {
                let text = rules.notation(*moves.last()?);
                Some(SeenMove { side: rules.mover_at(moves.len() - 1), text })
            }
            Self::Scripted { frame, .. } => (frame.ply() > 0).then(|| frame.seen_move(viewer)),
        }
    }

    pub fn history(&self, viewer: Viewer) -> Vec<String> {
        self.texts_since(0, viewer)
    }

    fn texts_since(&self, known: usize, viewer: Viewer) -> Vec<String> {
        match self {
            Self::Compiled { rules, moves, .. } => rules.notations(moves.get(known..).unwrap_or_default()),
            Self::Scripted { frame, .. } => frame.since(known).iter().map(|frame| frame.text(viewer).into()).collect(),
        }
    }

    /// The moves after the first `known`.
    pub fn moves_since(&self, known: usize, viewer: Viewer) -> Vec<SeenMove> {
        match self {
            Self::Compiled { rules, .. } => {
                let numbered = (known..).zip(self.texts_since(known, viewer));
                numbered.map(|(ply, text)| SeenMove { side: rules.mover_at(ply), text }).collect()
            }
            Self::Scripted { frame, .. } => frame.since(known).iter().map(|frame| frame.seen_move(viewer)).collect(),
        }
    }

    /// The ply at which the latest step began in which `side` moved, or 0 if it has not moved.
    pub fn start_of_last_step_of(&self, side: Side) -> u32 {
        match self {
            Self::Compiled { rules, .. } => {
                (0..self.ply()).rfind(|&ply| rules.mover_at(ply as usize) == side).unwrap_or_default()
            }
            Self::Scripted { frame, .. } => frame.start_of_last_step_of(side),
        }
    }

    /// The position after the first `ply` moves.
    pub fn at(&self, ply: u32) -> Self {
        if ply >= self.ply() {
            return self.clone();
        }
        match self {
            Self::Compiled { rules, moves, .. } => {
                let moves = moves[..ply as usize].to_vec();
                Self::Compiled { rules: rules.clone(), position: rules.position_after(&moves), moves }
            }
            Self::Scripted { frame, .. } => Self::Scripted { frame: frame.at(ply).clone(), script_position: None },
        }
    }

    /// The position after the step that has the move at `ply`, or this position if that step is still to come.
    pub fn after_step_with(&self, ply: u32) -> Self {
        match self {
            Self::Compiled { .. } => self.at(ply.saturating_add(1)),
            Self::Scripted { frame, .. } => self.at(frame.end_of_step_with(ply)),
        }
    }

    /// False for a ply that is still to come, or whose side left instead of moving.
    pub fn has_move_at(&self, ply: u32) -> bool {
        match self {
            _ if ply >= self.ply() => false,
            Self::Compiled { .. } => true,
            Self::Scripted { frame, .. } => !frame.at(ply + 1).true_text().is_empty(),
        }
    }

    /// Whether `text` is a way to write the move that `side` played at `ply`.
    pub fn has_played(&self, side: Side, ply: u32, text: &str) -> bool {
        if ply >= self.ply() || self.side_at(ply) != Some(side) {
            return false;
        }
        match self {
            Self::Compiled { moves, .. } => self.at(ply).parse(text) == Ok(moves[ply as usize]),
            Self::Scripted { frame, .. } => self.is_spelling_of(text, frame.at(ply + 1).true_text()),
        }
    }

    /// Whether a player's `text` is a way to write the `canonical` move of a script.
    pub fn is_spelling_of(&self, text: &str, canonical: &str) -> bool {
        if canonical.is_empty() {
            false
        } else if self.terms().kind.has_free_text {
            canonical == text.trim()
        } else {
            canonical.eq_ignore_ascii_case(&normalize_spaces(text))
        }
    }

    pub fn board(&self, viewer: Viewer) -> Board {
        match self {
            Self::Compiled { position, .. } => position.board(),
            Self::Scripted { frame, .. } => frame.view(viewer).board(),
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        match self {
            Self::Compiled { position, .. } => position.ending(),
            Self::Scripted { .. } => self.script_position()?.ending(),
        }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::Compiled { position, .. } => position.verdict(),
            Self::Scripted { .. } => self.script_position()?.verdict.as_deref().cloned(),
        }
    }

    /// The legal moves of the side [to move](Self::to_move). Empty once the game has ended.
    pub fn moves(&self) -> Vec<Move> {
        match self {
            Self::Compiled { position, .. } => position.moves(),
            Self::Scripted { .. } => self.listed(self.to_move()).into_iter().flat_map(MoveList::moves).collect(),
        }
    }

    /// The canonical text of one of [`Self::moves`].
    pub fn notation(&self, legal: Move) -> String {
        match self {
            Self::Compiled { rules, .. } => rules.notation(legal),
            Self::Scripted { .. } => self.listed(self.to_move()).map_or("", |list| list.text(legal)).into(),
        }
    }

    /// Empty if `side` is not to move, or if its move is free text. In a hidden game these are the side's secret.
    pub fn legal_moves(&self, side: Side) -> Vec<String> {
        match self {
            Self::Compiled { rules, position, .. } if side == self.to_move() => rules.notations(&position.moves()),
            _ => self.listed(side).into_iter().flat_map(MoveList::texts).map(Into::into).collect(),
        }
    }

    /// What the script tells a side that is to move, as JSON. In a hidden game this is the side's secret.
    pub fn observation(&self, side: Side) -> Option<&str> {
        self.script_position()?.options_of(side)?.observation.as_deref()
    }

    /// Checks the text of the side [to move](Self::to_move), ignoring letter case and outer white space.
    pub fn parse(&self, text: &str) -> Result<Move, MoveError> {
        match self {
            Self::Compiled { position, .. } => position.parse(text),
            Self::Scripted { .. } => self.listed(self.to_move()).ok_or_else(MoveError::not_legal_here)?.find(text),
        }
    }

    /// Like [`Self::parse`], but also reads the notations that only people and books use, such as SAN.
    pub fn parse_written(&self, text: &str) -> Result<Move, MoveError> {
        if let Self::Compiled { position, .. } = self { position.parse_written(text) } else { self.parse(text) }
    }

    /// Checks the text of any of the [movers](Self::movers), as far as that needs no script.
    pub fn parse_for(&self, side: Side, text: &str) -> Result<ParsedMove, MoveError> {
        match self {
            Self::Compiled { position, .. } => position.parse(text).map(ParsedMove::Compiled),
            Self::Scripted { .. } => self.script_position().ok_or_else(MoveError::not_legal_here)?.parse(side, text),
        }
    }

    /// Checks the text of any of the [movers](Self::movers) in full, and returns the move in canonical form.
    pub fn judge(&self, side: Side, text: &str) -> Result<Result<Box<str>, MoveError>, ScriptError> {
        Ok(match self.parse_for(side, text) {
            Ok(ParsedMove::Compiled(legal)) => Ok(self.notation(legal).into()),
            Ok(ParsedMove::Listed(text)) => Ok(text),
            Ok(ParsedMove::Unchecked(text)) => {
                let script_position = self.script_position().ok_or_else(|| ScriptError::missing("this game"))?;
                script_position.check(side, &text)?.map(|()| text)
            }
            Err(error) => Err(error),
        })
    }

    /// A random move for one of the [movers](Self::movers). Runs the script only if the move is free text.
    pub fn random_move(&self, side: Side, rng: &mut Rng) -> Result<Option<String>, ScriptError> {
        match self.script_position() {
            Some(script_position) => script_position.random_move(side, rng),
            None => Ok(rng.pick(&self.moves()).map(|&legal| self.notation(legal))),
        }
    }

    /// A random move for each of the [movers](Self::movers). `None` once the game has ended.
    pub fn random_step(&self, rng: &mut Rng) -> Result<Option<Step>, ScriptError> {
        let mut step = Step::default();
        for side in self.movers().iter() {
            let Some(text) = self.random_move(side, rng)? else { return Ok(None) };
            step.moves.push((side, text.into()));
        }
        Ok((!step.moves.is_empty()).then_some(step))
    }

    /// The moves played in a compiled game. Empty for a scripted game.
    pub fn compiled_moves(&self) -> &[Move] {
        if let Self::Compiled { moves, .. } = self { moves } else { &[] }
    }

    /// The loser's last mistake, if the game has finished and is small enough to solve.
    pub fn losing_move(&self) -> Option<Blunder> {
        if let Self::Compiled { rules, moves, .. } = self { solve::losing_move(rules, moves) } else { None }
    }

    pub fn script_position(&self) -> Option<&Arc<ScriptPosition>> {
        if let Self::Scripted { script_position, .. } = self { script_position.as_ref() } else { None }
    }

    fn listed(&self, side: Side) -> Option<&MoveList> {
        self.script_position()?.listed(side)
    }
}
