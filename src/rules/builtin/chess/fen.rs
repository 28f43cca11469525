//! Reads and writes positions in Forsyth-Edwards Notation.
//!
//! The move generator's own reader names no cause, and accepts positions on which it later panics, such as kings that
//! touch. Each error here completes the sentence `the position "..." ...`.

use std::fmt::Write;

use cozy_chess::{
    BitBoard, Board as ChessBoard, BoardBuilder, BoardBuilderError, Color, File, Piece, Rank, Square, get_king_moves,
    get_line_rays,
};

use super::colour_name;
use super::coordinates::{self, legal_en_passant};
use crate::text::quoted;

/// Each letter of the castling field, with its side and its rook's file.
const CASTLING_RIGHTS: [(char, Color, File); 4] = [
    ('K', Color::White, File::H),
    ('Q', Color::White, File::A),
    ('k', Color::Black, File::H),
    ('q', Color::Black, File::A),
];

pub fn read(text: &str) -> Result<ChessBoard, String> {
    let fields: Vec<_> = text.split_whitespace().take(7).collect();
    let [placement, side, castling, en_passant, halfmoves, move_number] = match fields[..] {
        [placement, side, castling, en_passant] => [placement, side, castling, en_passant, "0", "1"],
        _ => fields.try_into().map_err(|_| "is not FEN, which has 4 or 6 fields")?,
    };

    let mut builder = BoardBuilder::empty();
    let armies = place_pieces(&mut builder, placement)?;
    for colour in Color::ALL {
        check_army(&armies[colour as usize], colour)?;
    }
    builder.side_to_move = match side {
        "w" | "W" => Color::White,
        "b" | "B" => Color::Black,
        _ => return Err(format!("has {} as the side to move, which must be w or b", quoted(side))),
    };
    give_castling_rights(&mut builder, castling)?;
    builder.en_passant = match *en_passant.as_bytes() {
        [b'-'] => None,
        [letter, digit] if let Some(square) = coordinates::square(letter, digit) => Some(square),
        _ => return Err(format!("has {} as its en-passant square, which must be a square or -", quoted(en_passant))),
    };
    builder.halfmove_clock = match halfmoves.parse() {
        Ok(count @ 0..=100) => count,
        _ => return Err(format!("has {} as its halfmove clock, which must be from 0 to 100", quoted(halfmoves))),
    };
    builder.fullmove_number = match move_number.parse::<u16>() {
        Ok(number) => number.max(1),
        Err(_) => return Err(format!("has {} as its move number, which must be from 1 to 65535", quoted(move_number))),
    };

    let board = builder.build().map_err(|error| match error {
        BoardBuilderError::InvalidEnPassant => {
            format!("has the en-passant square {en_passant}, but the last move cannot have been a pawn's past it")
        }
        // All else that the builder refuses has been checked.
        _ => format!("has the {} king in check on the other side's turn", colour_name(!builder.side_to_move)),
    })?;
    check_kings(&board)?;
    Ok(board)
}

/// The squares of one side's pieces, for each kind of piece.
type Army = [BitBoard; Piece::NUM];

fn place_pieces(builder: &mut BoardBuilder, placement: &str) -> Result<[Army; Color::NUM], String> {
    let rank_count = placement.bytes().filter(|&byte| byte == b'/').count() + 1;
    if rank_count != Rank::NUM {
        return Err(format!("has {rank_count} ranks, not 8"));
    }
    let mut armies = [[BitBoard::EMPTY; Piece::NUM]; Color::NUM];
    for (rank, row) in Rank::ALL.into_iter().rev().zip(placement.split('/')) {
        let mut square_count = 0;
        for letter in row.chars() {
            if let Some(gap @ 1..) = letter.to_digit(10) {
                square_count += gap as usize;
                continue;
            }
            let Ok(piece) = Piece::try_from(letter.to_ascii_lowercase()) else {
                return Err(format!("has {} on rank {rank}, which is not a piece", quoted(&letter.to_string())));
            };
            let colour = if letter.is_ascii_uppercase() { Color::White } else { Color::Black };
            if let Some(file) = File::try_index(square_count) {
                let square = Square::new(file, rank);
                *builder.square_mut(square) = Some((piece, colour));
                armies[colour as usize][piece as usize] |= square.bitboard();
            }
            square_count += 1;
        }
        if square_count != File::NUM {
            return Err(format!("has {square_count} squares on rank {rank}, not 8"));
        }
    }
    Ok(armies)
}

fn check_army(army: &Army, colour: Color) -> Result<(), String> {
    let name = colour_name(colour);
    let [pawns, knights, bishops, rooks, queens, kings] = army.map(BitBoard::len);
    match kings {
        0 => return Err(format!("has no {name} king")),
        1 => {}
        _ => return Err(format!("has {kings} {name} kings")),
    }
    let end_ranks = Rank::First.bitboard() | Rank::Eighth.bitboard();
    if let Some(square) = (army[Piece::Pawn as usize] & end_ranks).next_square() {
        return Err(format!("has a {name} pawn on {square}, where no pawn can stand"));
    }
    if pawns > 8 {
        return Err(format!("has {pawns} {name} pawns"));
    }
    let promoted =
        knights.saturating_sub(2) + bishops.saturating_sub(2) + rooks.saturating_sub(2) + queens.saturating_sub(1);
    if pawns + promoted > 8 {
        return Err(format!("has more {name} pieces than promotions could give"));
    }
    Ok(())
}

fn give_castling_rights(builder: &mut BoardBuilder, field: &str) -> Result<(), String> {
    if field == "-" {
        return Ok(());
    }
    for letter in field.chars() {
        let Some((_, colour, file)) = CASTLING_RIGHTS.into_iter().find(|&(known, ..)| known == letter) else {
            return Err(match letter {
                'a'..='h' | 'A'..='H' => format!("has the castling rights {} of Chess960, not of chess", quoted(field)),
                _ => format!("has {} as its castling rights, which must be - or some of KQkq", quoted(field)),
            });
        };
        let rank = Rank::First.relative_to(colour);
        let king = Square::new(File::E, rank);
        let rook = Square::new(file, rank);
        if builder.square(king) != Some((Piece::King, colour)) || builder.square(rook) != Some((Piece::Rook, colour)) {
            return Err(format!(
                "has the castling right {letter}, which needs the {} king on {king} and a rook on {rook}; \
                 Chess960 is not supported",
                colour_name(colour)
            ));
        }
        let rights = builder.castle_rights_mut(colour);
        let right = if file == File::H { &mut rights.short } else { &mut rights.long };
        *right = Some(file);
    }
    Ok(())
}

fn check_kings(board: &ChessBoard) -> Result<(), String> {
    let colour = board.side_to_move();
    let king = board.king(colour);
    if get_king_moves(king).has(board.king(!colour)) {
        return Err("has the kings next to each other".into());
    }
    // One check of two is a discovered check, by a piece that moves along a line. The other comes from another line.
    let checkers = board.checkers();
    let sliders = checkers - board.pieces(Piece::Pawn) - board.pieces(Piece::Knight);
    let is_possible = match checkers.len() {
        0 | 1 => true,
        2 => sliders.iter().any(|slider| !checkers.is_subset(get_line_rays(king, slider))),
        _ => false,
    };
    if !is_possible {
        return Err(format!("has checks on the {} king that no one move can give", colour_name(colour)));
    }
    Ok(())
}

/// The letter of the piece on each square, with White's in upper case.
pub fn letters(board: &ChessBoard) -> [Option<char>; Square::NUM] {
    let mut letters = [None; Square::NUM];
    for piece in Piece::ALL {
        let letter = char::from(piece);
        for square in board.pieces(piece) {
            let is_white = board.colors(Color::White).has(square);
            letters[square as usize] = Some(if is_white { letter.to_ascii_uppercase() } else { letter });
        }
    }
    letters
}

/// All six fields. The en-passant square is given only if the capture is legal.
pub fn write(board: &ChessBoard) -> String {
    let mut text = String::with_capacity(96);
    for row in letters(board).rchunks(File::NUM) {
        if !text.is_empty() {
            text.push('/');
        }
        for run in row.chunk_by(|first, second| first.is_none() && second.is_none()) {
            text.push(run[0].unwrap_or((b'0' + run.len() as u8).into()));
        }
    }
    text += if board.side_to_move() == Color::White { " w " } else { " b " };
    for (letter, colour, file) in CASTLING_RIGHTS {
        let rights = board.castle_rights(colour);
        if [rights.short, rights.long].contains(&Some(file)) {
            text.push(letter);
        }
    }
    text += if text.ends_with(' ') { "- " } else { " " };
    match legal_en_passant(board) {
        Some(square) => coordinates::push_square(&mut text, square),
        None => text.push('-'),
    }
    let _ = write!(text, " {} {}", board.halfmove_clock(), board.fullmove_number());
    text
}
