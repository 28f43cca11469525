//! Moves in UCI notation, such as `e2e4` and `e7e8q`, and their 16-bit codes.
//!
//! The move generator writes castling as the king taking its own rook. A code and its text have the king's real square.

use cozy_chess::{
    BitBoard, Board as ChessBoard, File, Move as BoardMove, Piece, Rank, Square, get_between_rays, get_bishop_rays,
    get_king_moves, get_knight_moves, get_pawn_attacks, get_pawn_quiets, get_rook_rays,
};

use super::{colour_name, piece_name};
use crate::rules::{Move, MoveError};

/// A code has 6 bits for each square, 3 for the promotion, and this one.
const CASTLING_BIT: u16 = 1 << 15;

/// `legal` must be a move on `board`.
pub fn encode(board: &ChessBoard, legal: BoardMove) -> Move {
    let from = legal.from as u16;
    if is_castling(board, legal) {
        let file = if legal.to.file() == File::H { File::G } else { File::C };
        return Move(from | (Square::new(file, legal.to.rank()) as u16) << 6 | CASTLING_BIT);
    }
    Move(from | (legal.to as u16) << 6 | legal.promotion.map_or(0, |piece| piece as u16) << 12)
}

pub fn decode(code: Move) -> BoardMove {
    let mut decoded = as_written(code);
    if code.0 & CASTLING_BIT != 0 {
        let file = if decoded.to.file() == File::G { File::H } else { File::A };
        decoded.to = Square::new(file, decoded.to.rank());
    }
    decoded
}

fn as_written(Move(code): Move) -> BoardMove {
    let square = |bits: u16| Square::ALL[usize::from(bits & 63)];
    let promotion = Piece::try_index(usize::from(code >> 12 & 7)).filter(|&piece| piece != Piece::Pawn);
    BoardMove { from: square(code), to: square(code >> 6), promotion }
}

pub fn is_castling(board: &ChessBoard, legal: BoardMove) -> bool {
    board.colors(board.side_to_move()).has(legal.to)
}

pub fn text(code: Move) -> String {
    let written = as_written(code);
    let mut text = String::with_capacity(5);
    push_square(&mut text, written.from);
    push_square(&mut text, written.to);
    text.extend(written.promotion.map(char::from));
    text
}

pub fn push_square(text: &mut String, square: Square) {
    text.push(square.file().into());
    text.push(square.rank().into());
}

pub fn file(letter: u8) -> Option<File> {
    File::try_index(letter.wrapping_sub(b'a').into())
}

pub fn rank(digit: u8) -> Option<Rank> {
    Rank::try_index(digit.wrapping_sub(b'1').into())
}

/// The letter may be in either case.
pub fn square(letter: u8, digit: u8) -> Option<Square> {
    Some(Square::new(file(letter.to_ascii_lowercase())?, rank(digit)?))
}

/// The letter may be in either case.
pub fn piece(letter: u8) -> Option<Piece> {
    char::from(letter.to_ascii_lowercase()).try_into().ok()
}

/// Checks a move in UCI notation. Castling may also be the king taking its rook, `O-O` or `0-0`.
pub fn parse(board: &ChessBoard, text: &str) -> Result<BoardMove, MoveError> {
    let Some(written) = read(text.as_bytes()) else {
        let Some(rook_file) = named_castling(text.as_bytes()) else {
            return Err(MoveError::malformed("which is not a move in UCI notation, such as e2e4 or e7e8q"));
        };
        return castle(board, rook_file);
    };
    match written_castling(board, written) {
        Some(rook_file) => castle(board, rook_file),
        None => check(board, written),
    }
}

/// Checks any move but castling.
pub fn check(board: &ChessBoard, tried: BoardMove) -> Result<BoardMove, MoveError> {
    if board.is_legal(tried) && !is_castling(board, tried) {
        return Ok(tried);
    }
    Err(MoveError::illegal(why_illegal(board, tried)))
}

fn read(text: &[u8]) -> Option<BoardMove> {
    let (&[from_file, from_rank, to_file, to_rank], rest) = text.split_first_chunk()?;
    let promotion = match *rest {
        [] => None,
        [letter] => Some(piece(letter)?),
        _ => return None,
    };
    Some(BoardMove { from: square(from_file, from_rank)?, to: square(to_file, to_rank)?, promotion })
}

/// The rook's file, if `text` is `O-O` or `O-O-O`.
pub fn named_castling(text: &[u8]) -> Option<File> {
    match text {
        [b'O' | b'o' | b'0', b'-', b'O' | b'o' | b'0'] => Some(File::H),
        [b'O' | b'o' | b'0', b'-', b'O' | b'o' | b'0', b'-', b'O' | b'o' | b'0'] => Some(File::A),
        _ => None,
    }
}

/// The rook's file, if `written` takes the king from its first square to where it castles, or to a corner with its rook.
pub fn written_castling(board: &ChessBoard, written: BoardMove) -> Option<File> {
    let colour = board.side_to_move();
    let home = Square::new(File::E, Rank::First.relative_to(colour));
    if written.from != home || written.to.rank() != home.rank() || board.king(colour) != home {
        return None;
    }
    match written.to.file() {
        _ if written.promotion.is_some() => None,
        File::G => Some(File::H),
        File::C => Some(File::A),
        corner @ (File::A | File::H) if board.colored_pieces(colour, Piece::Rook).has(written.to) => Some(corner),
        _ => None,
    }
}

pub fn castle(board: &ChessBoard, rook_file: File) -> Result<BoardMove, MoveError> {
    let colour = board.side_to_move();
    let rights = board.castle_rights(colour);
    let rook = Square::new(rook_file, Rank::First.relative_to(colour));
    let castling = BoardMove { from: board.king(colour), to: rook, promotion: None };
    let why = if ![rights.short, rights.long].contains(&Some(rook_file)) {
        "but the right to castle on that side has been lost"
    } else if board.is_legal(castling) {
        return Ok(castling);
    } else if !(get_between_rays(castling.from, rook) & board.occupied()).is_empty() {
        "but a piece stands between the king and the rook"
    } else if board.checkers().is_empty() {
        "but the king cannot castle through check, or into it"
    } else {
        "but the king cannot castle out of check"
    };
    Err(MoveError::illegal(why))
}

fn why_illegal(board: &ChessBoard, BoardMove { from, to, promotion }: BoardMove) -> String {
    let colour = board.side_to_move();
    let Some(piece) = board.piece_on(from) else { return format!("but there is no piece on {from}") };
    let name = piece_name(piece);
    if !board.colors(colour).has(from) {
        return format!("but the {name} on {from} is {}", colour_name(!colour));
    }
    if !reach(board, piece, from).has(to) {
        return format!("but the {name} on {from} cannot move to {to}");
    }
    if let Some(blocker) = (get_between_rays(from, to) & board.occupied()).next_square() {
        return format!("but the piece on {blocker} is in the way");
    }
    if board.colors(colour).has(to) {
        return format!("but a {} piece is on {to}", colour_name(colour));
    }
    let must_promote = piece == Piece::Pawn && to.rank() == Rank::Eighth.relative_to(colour);
    match promotion {
        None if must_promote => format!("but a promotion needs a piece, as in {from}{to}q"),
        Some(_) if !must_promote => "but only a pawn that reaches the last rank is promoted".into(),
        Some(Piece::Pawn | Piece::King) => "but a pawn is promoted to a queen, rook, bishop or knight".into(),
        _ => "which leaves the king in check".into(),
    }
}

/// Where a piece of the side to move could go, if check did not matter and nothing blocked a queen, rook or bishop.
pub fn reach(board: &ChessBoard, piece: Piece, from: Square) -> BitBoard {
    let colour = board.side_to_move();
    match piece {
        Piece::Pawn => {
            let en_passant = en_passant_square(board).map_or(BitBoard::EMPTY, Square::bitboard);
            let captures = get_pawn_attacks(from, colour) & (board.colors(!colour) | en_passant);
            captures | get_pawn_quiets(from, colour, board.occupied())
        }
        Piece::Knight => get_knight_moves(from),
        Piece::Bishop => get_bishop_rays(from),
        Piece::Rook => get_rook_rays(from),
        Piece::Queen => get_bishop_rays(from) | get_rook_rays(from),
        Piece::King => get_king_moves(from),
    }
}

/// The square that a pawn has just passed, whether or not it can be captured there.
fn en_passant_square(board: &ChessBoard) -> Option<Square> {
    Some(Square::new(board.en_passant()?, Rank::Sixth.relative_to(board.side_to_move())))
}

/// The square on which a capture en passant is legal.
pub fn legal_en_passant(board: &ChessBoard) -> Option<Square> {
    let to = en_passant_square(board)?;
    let colour = board.side_to_move();
    let pawns = get_pawn_attacks(to, !colour) & board.colored_pieces(colour, Piece::Pawn);
    pawns.iter().any(|from| board.is_legal(BoardMove { from, to, promotion: None })).then_some(to)
}
