//! Chess. X is White. Draws that a player could claim end the game by themselves.

mod coordinates;
mod evaluation;
mod fen;
mod material;
mod position;
mod san;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use cozy_chess::{Board as ChessBoard, Color};

pub use self::position::ChessPosition;
use crate::rules::family::{GameFamily, RulesetResult, black, white};
use crate::rules::{CompiledPosition, Look, Move, Ruleset, Side};

pub static FAMILY: GameFamily = GameFamily {
    name: "chess",
    look: Look {
        title: "Chess",
        side_styles: &[white(Side::X), black(Side::O)],
        board_style: "checkered",
        board_colour: "#efd9b4",
    },
    description: "Checkmate wins. X is White, and moves are in UCI notation.",
    example_spec: "chess",
    example_move: "e2e4",
    parameters: &[],
    build: |_| Ok(Box::new(Chess { start: ChessPosition::default() })),
};

static USUAL_START: LazyLock<ChessBoard> = LazyLock::new(ChessBoard::default);

struct Chess {
    start: ChessPosition,
}

impl Ruleset for Chess {
    fn start(&self) -> Box<dyn CompiledPosition> {
        self.start.duplicate()
    }

    fn notation(&self, played: Move) -> String {
        coordinates::text(played)
    }

    fn first_mover(&self) -> Side {
        self.start.to_move()
    }

    fn plies_before_start(&self) -> u32 {
        2 * u32::from(self.start.move_number().saturating_sub(1)) + u32::from(self.first_mover() == Side::O)
    }

    fn starting_from(&self, position: &str) -> RulesetResult {
        Ok(Box::new(Self { start: ChessPosition::from_fen(position)? }))
    }

    fn start_position(&self) -> Option<String> {
        self.start.fen_unless_usual()
    }
}

fn side_of(colour: Color) -> Side {
    match colour {
        Color::White => Side::X,
        Color::Black => Side::O,
    }
}

fn colour_name(colour: Color) -> &'static str {
    match colour {
        Color::White => "white",
        Color::Black => "black",
    }
}

fn piece_name(piece: cozy_chess::Piece) -> &'static str {
    ["pawn", "knight", "bishop", "rook", "queen", "king"][piece as usize]
}
