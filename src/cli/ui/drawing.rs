//! Draws views in the terminal.

use std::fmt::Write;

use anstyle::Style;

pub use super::grid::DIM;
use super::grid::{INDENT, TerminalGrid};
use super::palette::{Palette, shows_colours, usual_style};
use crate::rules::{Point, Rules, Side};
use crate::text::printable;
use crate::wire::{decode, pb};

/// A side's name, in its colour.
pub fn mark(side: Side) -> String {
    let style = usual_style(side);
    format!("{style}{side}{style:#}")
}

/// The name of a side on the wire, in its colour.
pub fn side_mark(side: i32) -> String {
    mark(decode::side(side))
}

/// Escapes `text`, and gives it the colour of `side` unless that is unspecified.
fn in_colour_of(side: i32, text: &str) -> String {
    let style = decode::given_side(side).map_or(Style::new(), usual_style);
    format!("{style}{}{style:#}", printable(text))
}

/// Draws the views of one game.
#[derive(Default)]
pub struct ViewPrinter {
    /// The wire gives O a score even in a game of one.
    side_count: usize,
    lines: Vec<(Point, Point)>,
    style: String,
    palette: Option<Palette>,
}

impl ViewPrinter {
    pub fn new(rules: &Rules, side_count: usize) -> Self {
        let look = rules.look();
        let palette = Palette::of(look).filter(|_| shows_colours());
        Self { side_count, lines: rules.drawn_lines(), style: look.board_style.into(), palette }
    }

    /// The grid, and then all that is not on it. What has changed since `before` is underlined.
    pub fn draw(&self, board: &pb::Board, before: Option<&pb::Board>) -> String {
        let own_lines = board.lines.iter().filter_map(|line| {
            let (from, to) = line.split_once(' ')?;
            Some((Point::parse(from)?, Point::parse(to)?))
        });
        let lines: Vec<_> = own_lines.chain(self.lines.iter().copied()).collect();
        let style = board.drawing.as_ref().and_then(|drawing| decode::given(&drawing.style)).unwrap_or(&self.style);
        let mut drawn = TerminalGrid { board, style, lines: &lines, palette: self.palette.as_ref() }.draw(before);
        if let (Some(x), Some(o)) = (board.x_in_hand, board.o_in_hand) {
            let _ = writeln!(drawn, "{INDENT}In hand: {} {x}, {} {o}", mark(Side::X), mark(Side::O));
        }
        if let Some(pb::Scores { x, o, more }) = &board.scores {
            let scores = Side::first(self.side_count).zip([x, o].into_iter().chain(more));
            let scores: Vec<_> = scores.map(|(side, score)| format!("{} {score}", mark(side))).collect();
            let _ = writeln!(drawn, "{INDENT}Score: {}", scores.join(", "));
        }
        if let Some(drawing) = &board.drawing {
            let text = drawing.text.lines().map(|line| printable(line).into());
            for line in drawing.panels.iter().map(panel).chain(text) {
                let _ = writeln!(drawn, "{INDENT}{line}");
            }
        }
        drawn
    }
}

/// Draws a view in letters, as its rows have it.
pub fn board(board: &pb::Board) -> String {
    ViewPrinter { side_count: Side::MAX, ..ViewPrinter::default() }.draw(board, None)
}

/// One line, such as `Table: [K♠] [?], (5) (2), pot 4`, with cards in square brackets and dice in round ones.
fn panel(panel: &pb::Panel) -> String {
    let cards: Vec<_> = panel.cards.iter().map(|card| format!("[{}]", printable(card))).collect();
    let die = |&face: &u32| if face == 0 { "(?)".into() } else { format!("({face})") };
    let dice: Vec<_> = panel.dice.iter().map(die).collect();
    let mut items = vec![cards.join(" "), dice.join(" ")];
    items.extend(panel.texts.iter().map(|text| printable(text).into()));
    items.retain(|item| !item.is_empty());
    let items = if items.is_empty() { "-".into() } else { items.join(", ") };

    // The side is named, since colour may be off.
    let owner = decode::given_side(panel.side).map_or("", Side::name);
    let title = match panel.title.as_str() {
        "" if owner.is_empty() => return items,
        "" => owner.into(),
        title if owner.is_empty() || title == owner => title.into(),
        title => format!("{title} ({owner})"),
    };
    format!("{}: {items}", in_colour_of(panel.side, &title))
}
