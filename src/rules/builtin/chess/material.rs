//! Whether a side has the pieces to give mate.

use cozy_chess::{BitBoard, Board as ChessBoard, Color, Piece};

/// Whether the pieces on the board allow a mate by `colour`, with the opponent's help. Where they stand is ignored,
/// except for the colour of each bishop's square.
pub fn can_mate(board: &ChessBoard, colour: Color) -> bool {
    let own = board.colors(colour) - board.pieces(Piece::King);
    let knights = board.pieces(Piece::Knight);
    let bishops = board.pieces(Piece::Bishop);
    if own.is_empty() {
        return false;
    }
    if !(own - knights - bishops).is_empty() {
        return true;
    }
    if own.is_disjoint(knights) {
        // Bishops of one colour need a piece that can take an escape square of the other colour, and cannot interpose.
        let has_both_colours =
            !bishops.is_disjoint(BitBoard::DARK_SQUARES) && !bishops.is_disjoint(BitBoard::LIGHT_SQUARES);
        return has_both_colours || !(knights | board.pieces(Piece::Pawn)).is_empty();
    }
    // A lone knight needs a piece that hems the king in. A queen there could always capture the knight.
    let blockers = board.colors(!colour) - board.pieces(Piece::King) - board.pieces(Piece::Queen);
    own.len() > 1 || !blockers.is_empty()
}
