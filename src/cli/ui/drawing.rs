//! Boards in the terminal.

use std::fmt::Write;

use anstyle::{Ansi256Color, AnsiColor, Style};

use crate::rules::Point;
use crate::wire::pb;

const BLUE: Style = AnsiColor::BrightBlue.on_default().bold();
const ORANGE: Style = Ansi256Color(208).on_default().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn mark(mark: char) -> String {
    let style = match mark {
        'X' => BLUE,
        'O' => ORANGE,
        '-' | '|' => DIM,
        '.' | ' ' => Style::new(),
        // A server chose this character, so it is not trusted with the terminal.
        _ => return "?".into(),
    };
    format!("{style}{mark}{style:#}")
}

/// The board with its coordinates, the `lines` along its rows and columns, and any stones in hand.
pub fn board(board: &pb::Board, lines: &[(Point, Point)]) -> String {
    // A board with lines is spread out, to make room for them.
    let (across, up) = if lines.is_empty() { (2, 1) } else { (4, 2) };
    let (width, height) = (board.rows.first().map_or(0, String::len), board.rows.len());
    let character = |x: usize, y: usize| {
        let row = board.rows.get(height - 1 - y / up).filter(|_| x.is_multiple_of(across) && y.is_multiple_of(up));
        let point = row.and_then(|row| row.chars().nth(x / across)).filter(|&mark| mark != ' ');
        let spans = |from: u8, to: u8, scale, at| {
            (usize::from(from.min(to)) * scale..=usize::from(from.max(to)) * scale).contains(&at)
        };
        let line = lines.iter().find(|(a, b)| spans(a.column, b.column, across, x) && spans(a.row, b.row, up, y));
        point.or(line.map(|(a, b)| if a.row == b.row { '-' } else { '|' })).unwrap_or(' ')
    };
    let mut drawn = String::new();
    for y in (0..(height * up + 1).saturating_sub(up)).rev() {
        let number = if y.is_multiple_of(up) { (y / up + 1).to_string() } else { String::new() };
        let marks: String = (0..(width * across + 1).saturating_sub(across)).map(|x| mark(character(x, y))).collect();
        let _ = writeln!(drawn, "{DIM}{number:>3}{DIM:#}  {marks}");
    }
    let letters: Vec<_> = ('a'..='z').take(width).map(String::from).collect();
    let _ = writeln!(drawn, "     {DIM}{}{DIM:#}", letters.join(&" ".repeat(across - 1)));
    if let (Some(x), Some(o)) = (board.x_in_hand, board.o_in_hand) {
        let _ = writeln!(drawn, "     In hand: {} {x}, {} {o}", mark('X'), mark('O'));
    }
    drawn
}
