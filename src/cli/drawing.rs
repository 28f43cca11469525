//! Boards in the terminal.

use std::fmt::Write;

use anstyle::{Ansi256Color, AnsiColor, Style};

use crate::wire::pb;

const BLUE: Style = AnsiColor::BrightBlue.on_default().bold();
const ORANGE: Style = Ansi256Color(208).on_default().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn mark(mark: char) -> String {
    let style = match mark {
        'X' => BLUE,
        'O' => ORANGE,
        '.' | ' ' => Style::new(),
        // A server chose this character, so it is not trusted with the terminal.
        _ => return "?".into(),
    };
    format!("{style}{mark}{style:#}")
}

/// The board with its coordinates.
pub fn board(board: &pb::Board) -> String {
    let mut drawn = String::new();
    for (index, row) in board.rows.iter().enumerate() {
        let marks: Vec<_> = row.chars().map(mark).collect();
        let _ = writeln!(drawn, "{DIM}{:>3}{DIM:#}  {}", board.rows.len() - index, marks.join(" "));
    }
    let letters: Vec<_> = ('a'..='z').take(board.rows.first().map_or(0, String::len)).map(String::from).collect();
    let _ = writeln!(drawn, "     {DIM}{}{DIM:#}", letters.join(" "));
    drawn
}
