//! Standard algebraic notation, such as `Nf3` and `exd8=Q+`, which PGN uses.

use cozy_chess::{BitBoard, Board as ChessBoard, File, Move as BoardMove, Piece, Square, get_between_rays};

use super::coordinates::{self, is_castling};
use super::{colour_name, piece_name};
use crate::rules::MoveError;

/// What the text of a move says of it.
struct SanMove {
    /// `None` if the text gives only the square that the piece is on, as UCI notation does.
    piece: Option<Piece>,
    /// The squares that the piece may be on.
    from: BitBoard,
    to: Square,
    promotion: Option<Piece>,
}

/// Reads SAN as people write it, and UCI notation. Marks of captures, checks and quality are not checked.
pub fn parse(board: &ChessBoard, text: &str) -> Result<BoardMove, MoveError> {
    let bare = text.trim_end_matches(['+', '#', '!', '?']);
    let bare = bare.strip_suffix("e.p.").or(bare.strip_suffix("ep")).unwrap_or(bare).as_bytes();
    if let Some(rook_file) = coordinates::named_castling(bare) {
        return coordinates::castle(board, rook_file);
    }
    let Some(written) = read(bare) else {
        return Err(MoveError::malformed("which is not a move in SAN or UCI notation, such as Nf3 or g1f3"));
    };
    let found = find(board, &written);
    // `B1C3` is a knight's move in UCI notation, though it could be a bishop's in SAN.
    found.or_else(|error| coordinates::parse(board, text).map_err(|_| error))
}

fn read(text: &[u8]) -> Option<SanMove> {
    const MAX_BYTES: usize = 12;
    let is_decoration = |byte: &u8| b"xX:-=()".contains(byte);
    let letters: smallvec::SmallVec<[u8; MAX_BYTES]> =
        text.iter().copied().filter(|byte| !is_decoration(byte)).take(MAX_BYTES).collect();
    let (promotion, rest) = match letters.split_last()? {
        (&letter, rest) if letter.is_ascii_alphabetic() => (Some(coordinates::piece(letter)?), rest),
        _ => (None, &letters[..]),
    };
    let (rest, &[letter, digit]) = rest.split_last_chunk()?;
    let to = coordinates::square(letter, digit)?;
    let (piece, origin) = match rest.split_first() {
        // A lower-case b is the file.
        Some((&letter, origin)) if letter != b'b' && coordinates::piece(letter).is_some() => {
            (coordinates::piece(letter), origin)
        }
        _ => (None, rest),
    };
    let from = match *origin {
        [] if piece.unwrap_or(Piece::Pawn) == Piece::Pawn => to.file().bitboard(),
        [] => BitBoard::FULL,
        [digit @ b'1'..=b'8'] => coordinates::rank(digit)?.bitboard(),
        [letter] => coordinates::file(letter)?.bitboard(),
        [letter, digit] => coordinates::square(letter, digit)?.bitboard(),
        _ => return None,
    };
    let piece = if origin.len() == 2 { piece } else { piece.or(Some(Piece::Pawn)) };
    Some(SanMove { piece, from, to, promotion })
}

fn find(board: &ChessBoard, written: &SanMove) -> Result<BoardMove, MoveError> {
    let colour = board.side_to_move();
    let to = written.to;
    let move_from = |from| BoardMove { from, to, promotion: written.promotion };
    let origins = match written.piece {
        Some(piece) => written.from & board.colored_pieces(colour, piece),
        None => written.from,
    };
    let castling = origins.iter().find_map(|from| coordinates::written_castling(board, move_from(from)));
    if let Some(rook_file) = castling.filter(|_| written.from.len() == 1) {
        return coordinates::castle(board, rook_file);
    }

    let mut legal = origins.iter().map(move_from).filter(|&tried| board.is_legal(tried) && !is_castling(board, tried));
    match (legal.next(), legal.next()) {
        (Some(only), None) => Ok(only),
        (Some(first), Some(second)) => {
            Err(MoveError::illegal(format!("which could be the move from {} or from {}", first.from, second.from)))
        }
        (None, _) => {
            // If one piece could have been meant, the rules say what stops it.
            let could_go = |&from: &Square| {
                let is_clear = get_between_rays(from, to).is_disjoint(board.occupied());
                written.piece.is_none_or(|piece| is_clear && coordinates::reach(board, piece, from).has(to))
            };
            if let Some(from) = origins.iter().find(could_go) {
                return coordinates::check(board, move_from(from));
            }
            let name = written.piece.map_or("piece", piece_name);
            let there = if written.from == BitBoard::FULL || name == "pawn" { "" } else { " there" };
            Err(MoveError::illegal(format!("but no {} {name}{there} can move to {to}", colour_name(colour))))
        }
    }
}

/// `legal` must be a move on `board`.
pub fn write(board: &ChessBoard, legal: BoardMove) -> String {
    let mut text = String::with_capacity(7);
    if is_castling(board, legal) {
        text += if legal.to.file() == File::H { "O-O" } else { "O-O-O" };
    } else {
        write_plain_move(&mut text, board, legal);
    }
    let mut after = board.clone();
    after.play_unchecked(legal);
    if !after.checkers().is_empty() {
        text.push(if after.generate_moves(|_| true) { '+' } else { '#' });
    }
    text
}

fn write_plain_move(text: &mut String, board: &ChessBoard, legal: BoardMove) {
    let BoardMove { from, to, promotion } = legal;
    let letter = |piece: Piece| char::from(piece).to_ascii_uppercase();
    match board.piece_on(from) {
        Some(Piece::Pawn) | None if from.file() == to.file() => {}
        Some(Piece::Pawn) | None => text.extend([from.file().into(), 'x']),
        Some(piece) => {
            text.push(letter(piece));
            let others = board.colored_pieces(board.side_to_move(), piece) - from.bitboard();
            let rivals: BitBoard = others.iter().filter(|&from| board.is_legal(BoardMove { from, ..legal })).collect();
            let shares_file = !rivals.is_disjoint(from.file().bitboard());
            let shares_rank = !rivals.is_disjoint(from.rank().bitboard());
            if !rivals.is_empty() && (shares_rank || !shares_file) {
                text.push(from.file().into());
            }
            if shares_file {
                text.push(from.rank().into());
            }
            if board.occupied().has(to) {
                text.push('x');
            }
        }
    }
    coordinates::push_square(text, to);
    if let Some(piece) = promotion {
        text.extend(['=', letter(piece)]);
    }
}
