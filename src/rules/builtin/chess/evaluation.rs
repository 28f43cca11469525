//! A rough value of a position, for the built-in search.

use cozy_chess::{
    Board as ChessBoard, Color, Move as BoardMove, Piece, Square, get_bishop_moves, get_king_moves, get_knight_moves,
    get_pawn_attacks, get_rook_moves,
};

/// In centipawns, for the side to move. Its best capture counts, so that a search may stop in the middle of an exchange.
pub fn evaluate(board: &ChessBoard) -> i32 {
    let colour = board.side_to_move();
    worth_of_side(board, colour) - worth_of_side(board, !colour) + best_capture(board)
}

/// Puts captures and promotions first in a search. It is too small to change the value of a line.
pub fn priority(board: &ChessBoard, legal: BoardMove) -> i32 {
    let captured = board.piece_on(legal.to).filter(|_| board.colors(!board.side_to_move()).has(legal.to));
    (captured.map_or(0, worth) + legal.promotion.map_or(0, worth)) / 100
}

fn worth(piece: Piece) -> i32 {
    [100, 300, 320, 500, 900, 0][piece as usize]
}

fn worth_of_side(board: &ChessBoard, colour: Color) -> i32 {
    let is_endgame = board.colors(Color::White).len().min(board.colors(Color::Black).len()) <= 4;
    let mut total = 0;
    for piece in Piece::ALL {
        for square in board.colored_pieces(colour, piece) {
            total += worth(piece);
            total += match piece {
                Piece::Pawn => 3 * square.rank().relative_to(colour) as i32,
                Piece::Knight | Piece::Bishop => 4 * centrality(square),
                Piece::King if is_endgame => 8 * centrality(square),
                _ => 0,
            };
        }
    }
    // Mating a bare king takes the help of one's own.
    if board.colors(!colour).len() == 1 {
        total -= 6 * distance(board.king(colour), board.king(!colour));
    }
    total
}

/// From 0 in a corner to 6 in the centre.
fn centrality(square: Square) -> i32 {
    let from_edge = |index: i32| index.min(7 - index);
    from_edge(square.file() as i32) + from_edge(square.rank() as i32)
}

fn distance(from: Square, to: Square) -> i32 {
    (from.file() as i32 - to.file() as i32).abs() + (from.rank() as i32 - to.rank() as i32).abs()
}

/// The most that one capture wins, if a defended piece costs the capturer.
fn best_capture(board: &ChessBoard) -> i32 {
    let opponent = !board.side_to_move();
    let mut best = 0;
    board.generate_moves(|moves| {
        for target in moves.to & board.colors(opponent) {
            let cost = if is_defended(board, target, opponent) { worth(moves.piece) } else { 0 };
            best = best.max(board.piece_on(target).map_or(0, worth) - cost);
        }
        false
    });
    best
}

fn is_defended(board: &ChessBoard, square: Square, colour: Color) -> bool {
    let queens = board.pieces(Piece::Queen);
    let attackers = (get_pawn_attacks(square, !colour) & board.pieces(Piece::Pawn))
        | (get_knight_moves(square) & board.pieces(Piece::Knight))
        | (get_bishop_moves(square, board.occupied()) & (board.pieces(Piece::Bishop) | queens))
        | (get_rook_moves(square, board.occupied()) & (board.pieces(Piece::Rook) | queens))
        | (get_king_moves(square) & board.pieces(Piece::King));
    !attackers.is_disjoint(board.colors(colour))
}
