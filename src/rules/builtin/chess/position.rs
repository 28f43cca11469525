//! A chess position, with as much of its history as decides a repetition.

use std::sync::{Arc, LazyLock};

use cozy_chess::{BitBoard, Board as ChessBoard, Color, Piece};

use super::material::can_mate;
use super::{USUAL_START, coordinates, evaluation, fen, san, side_of};
use crate::rules::drawing::{self, Drawing};
use crate::rules::{Board, CompiledPosition, Ending, Move, MoveError, Side, Verdict};

static DRAWING: LazyLock<Arc<Drawing>> = LazyLock::new(|| {
    let piece = |(mark, glyph): (char, char)| drawing::Piece {
        mark,
        side: Some(if mark.is_ascii_uppercase() { Side::X } else { Side::O }),
        shape: String::new(),
        glyph: glyph.into(),
        colour: String::new(),
    };
    let pieces = "KQRBNPkqrbnp".chars().zip("♔♕♖♗♘♙♚♛♜♝♞♟".chars()).map(piece).collect();
    Arc::new(Drawing { style: "checkered".into(), pieces, ..Drawing::default() })
});

/// A position in chess. Beyond [`CompiledPosition`], it reads and writes FEN, and writes SAN.
#[derive(Clone)]
pub struct ChessPosition {
    board: ChessBoard,
    /// The earlier positions that could still come again, oldest first.
    repeatable: Vec<Placement>,
    ending: Option<ChessEnding>,
}

/// Where the pieces other than pawns stand. It is exact, unlike a hash, so no two placements can be confused.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Placement([BitBoard; 4]);

impl Placement {
    fn of(board: &ChessBoard) -> Self {
        let queens = board.pieces(Piece::Queen);
        let kings = board.pieces(Piece::King);
        Self([
            board.colors(Color::White),
            board.pieces(Piece::Rook) | queens,
            board.pieces(Piece::Bishop) | queens | kings,
            board.pieces(Piece::Knight) | kings,
        ])
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ChessEnding {
    Checkmate,
    InsufficientMaterial,
    Stalemate,
    FiftyMoves,
    Repetition,
}

impl ChessEnding {
    fn detail(self) -> &'static str {
        match self {
            Self::Checkmate => "checkmate",
            Self::InsufficientMaterial => "insufficient_material",
            Self::Stalemate => "stalemate",
            Self::FiftyMoves => "fifty_moves",
            Self::Repetition => "repetition",
        }
    }

    fn why(self) -> &'static str {
        match self {
            Self::Checkmate => "checkmate",
            Self::InsufficientMaterial => "neither side has the material to mate",
            Self::Stalemate => "stalemate",
            Self::FiftyMoves => "fifty moves with no capture or pawn move",
            Self::Repetition => "threefold repetition",
        }
    }
}

impl Default for ChessPosition {
    /// The usual start.
    fn default() -> Self {
        Self { board: USUAL_START.clone(), repeatable: Vec::new(), ending: None }
    }
}

impl ChessPosition {
    /// The error completes the sentence `the position "..." ...`.
    pub fn from_fen(text: &str) -> Result<Self, String> {
        let mut position = Self { board: fen::read(text)?, repeatable: Vec::new(), ending: None };
        position.ending = position.find_ending();
        Ok(position)
    }

    /// In canonical form. `None` for the usual start.
    pub fn fen_unless_usual(&self) -> Option<String> {
        (self.board != *USUAL_START).then(|| fen::write(&self.board))
    }

    /// Counts from 1, and grows after each of Black's moves.
    pub fn move_number(&self) -> u16 {
        self.board.fullmove_number()
    }

    /// `legal` must have come from this position.
    pub fn san(&self, legal: Move) -> String {
        san::write(&self.board, coordinates::decode(legal))
    }

    fn find_ending(&self) -> Option<ChessEnding> {
        let has_move = self.board.generate_moves(|_| true);
        if !has_move && !self.board.checkers().is_empty() {
            Some(ChessEnding::Checkmate)
        } else if !can_mate(&self.board, Color::White) && !can_mate(&self.board, Color::Black) {
            Some(ChessEnding::InsufficientMaterial)
        } else if !has_move {
            Some(ChessEnding::Stalemate)
        } else if self.board.halfmove_clock() >= 100 {
            Some(ChessEnding::FiftyMoves)
        } else if self.is_third_occurrence() {
            Some(ChessEnding::Repetition)
        } else {
            None
        }
    }

    fn is_third_occurrence(&self) -> bool {
        let placement = Placement::of(&self.board);
        let with_same_mover = self.repeatable.iter().rev().skip(1).step_by(2);
        with_same_mover.filter(|&&earlier| earlier == placement).count() >= 2
    }

    fn for_each_move(&self, mut visit: impl FnMut(Move, cozy_chess::Move)) {
        if self.ending.is_some() {
            return;
        }
        self.board.generate_moves(|moves| {
            for legal in moves {
                visit(coordinates::encode(&self.board, legal), legal);
            }
            false
        });
    }
}

impl CompiledPosition for ChessPosition {
    fn to_move(&self) -> Side {
        side_of(self.board.side_to_move())
    }

    fn ending(&self) -> Option<Ending> {
        Some(if self.ending? == ChessEnding::Checkmate { Ending::Win(!self.to_move()) } else { Ending::Draw })
    }

    fn verdict(&self) -> Option<Verdict> {
        let reason = self.ending?;
        Some(Verdict {
            ending: self.ending()?,
            points: None,
            detail: reason.detail().into(),
            why: reason.why().into(),
            line: Vec::new(),
        })
    }

    fn can_win(&self, side: Side) -> bool {
        can_mate(&self.board, if side == Side::X { Color::White } else { Color::Black })
    }

    fn legal_moves(&self, moves: &mut Vec<Move>) {
        moves.clear();
        moves.reserve(48);
        self.for_each_move(|code, _| moves.push(code));
    }

    fn promising_moves(&self, moves: &mut Vec<(Move, i32)>) {
        moves.clear();
        self.for_each_move(|code, legal| moves.push((code, evaluation::priority(&self.board, legal))));
    }

    fn evaluation(&self) -> i32 {
        evaluation::evaluate(&self.board)
    }

    fn parse(&self, text: &str) -> Result<Move, MoveError> {
        coordinates::parse(&self.board, text.trim()).map(|legal| coordinates::encode(&self.board, legal))
    }

    fn parse_written(&self, text: &str) -> Result<Move, MoveError> {
        san::parse(&self.board, text.trim()).map(|legal| coordinates::encode(&self.board, legal))
    }

    fn play(&mut self, legal: Move) {
        let mover = self.board.side_to_move();
        let placement = Placement::of(&self.board);
        let rights_before = *self.board.castle_rights(mover);
        let had_en_passant = coordinates::legal_en_passant(&self.board).is_some();
        self.board.play_unchecked(coordinates::decode(legal));

        // No position comes again after a capture or a pawn move, or once a right to castle or to capture has gone.
        if self.board.halfmove_clock() == 0 || had_en_passant || *self.board.castle_rights(mover) != rights_before {
            self.repeatable.clear();
        } else {
            self.repeatable.push(placement);
        }
        self.ending = self.find_ending();
    }

    fn board(&self) -> Board {
        let letters = fen::letters(&self.board);
        let board =
            Board::draw(8, 8, |point| letters[usize::from(point.row * 8 + point.column)].unwrap_or(Board::EMPTY));
        Board { drawing: Some(DRAWING.clone()), ..board }
    }

    fn duplicate(&self) -> Box<dyn CompiledPosition> {
        Box::new(self.clone())
    }
}
