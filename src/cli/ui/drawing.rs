//! Draws boards in the terminal.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::{Ansi256Color, AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::rules::{Point, Side};
use crate::text::{self, printable};
use crate::wire::{decode, pb};

/// The colours that [`Side::colour`] names.
const SIDE_STYLES: [Style; Side::MAX] = [
    AnsiColor::BrightBlue.on_default().bold(),
    Ansi256Color(208).on_default().bold(),
    AnsiColor::Green.on_default().bold(),
    Ansi256Color(135).on_default().bold(),
    AnsiColor::BrightRed.on_default().bold(),
    AnsiColor::Cyan.on_default().bold(),
    AnsiColor::Yellow.on_default().bold(),
    Ansi256Color(212).on_default().bold(),
];
pub const DIM: Style = Style::new().dimmed();

const MAX_LABEL_BYTES: usize = 16;

/// Lines up what is not on the grid with the grid's first column.
const INDENT: &str = "     ";

/// One of a board's characters, in its colour.
pub fn mark(mark: char) -> String {
    let style = match (Side::ALL.into_iter().find(|side| side.mark() == mark), mark) {
        (Some(side), _) => SIDE_STYLES[side.index()],
        (None, '-' | '|' | '/' | '\\') => DIM,
        (None, '.' | ' ') => Style::new(),
        // A server chose this character, so it is not trusted with the terminal.
        (None, _) => return "?".into(),
    };
    format!("{style}{mark}{style:#}")
}

/// The name of a side on the wire, in its colour.
pub fn side_mark(side: i32) -> String {
    mark(decode::side(side).mark())
}

/// Escapes `text`, and gives it the colour of `side` unless that is unspecified.
fn in_colour_of(side: i32, text: &str) -> String {
    let style = decode::given_side(side).map_or(Style::new(), |side| SIDE_STYLES[side.index()]);
    format!("{style}{}{style:#}", printable(text))
}

/// Draws a view: its grid, with coordinates, labels, its own lines and `extra_lines`, and then all that is not on it.
pub fn board(board: &pb::Board, extra_lines: &[(Point, Point)]) -> String {
    board_of_sides(board, extra_lines, Side::MAX)
}

/// Like [`board`], but leaves out the score that the wire gives O even in a game of one.
pub fn board_of_sides(board: &pb::Board, extra_lines: &[(Point, Point)], side_count: usize) -> String {
    let own_lines = board.lines.iter().filter_map(|line| {
        let (from, to) = line.split_once(' ')?;
        Some((Point::parse(from)?, Point::parse(to)?))
    });
    let lines: Vec<_> = own_lines.chain(extra_lines.iter().copied()).collect();
    let mut drawn = grid(&cells(board), board, &lines);
    if let (Some(x), Some(o)) = (board.x_in_hand, board.o_in_hand) {
        let _ = writeln!(drawn, "{INDENT}In hand: {} {x}, {} {o}", mark('X'), mark('O'));
    }
    if let Some(pb::Scores { x, o, more }) = &board.scores {
        let scores = Side::first(side_count).zip([x, o].into_iter().chain(more));
        let scores: Vec<_> = scores.map(|(side, score)| format!("{} {score}", mark(side.mark()))).collect();
        let _ = writeln!(drawn, "{INDENT}Score: {}", scores.join(", "));
    }
    if let Some(drawing) = &board.drawing {
        for line in drawing.panels.iter().map(panel).chain(drawing.text.lines().map(|line| printable(line).into())) {
            let _ = writeln!(drawn, "{INDENT}{line}");
        }
    }
    drawn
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

/// What is drawn at one point of the board.
#[derive(Clone, Default)]
struct DrawnCell {
    text: String,
    /// In the terminal's columns, which the styles in `text` do not take up.
    width: usize,
}

impl DrawnCell {
    fn of_mark(character: char) -> Self {
        Self { text: mark(character), width: 1 }
    }

    /// Its glyph if it has one, and otherwise its mark.
    fn of_piece(piece: &pb::Piece) -> Self {
        let shown = if piece.glyph.is_empty() { &piece.mark } else { &piece.glyph };
        let shown = printable(text::cut(shown, MAX_LABEL_BYTES));
        Self { text: in_colour_of(piece.side, &shown), width: shown.width() }
    }
}

/// By the board's column and row.
type DrawnCells = BTreeMap<(usize, usize), DrawnCell>;

/// A label follows the stone on its point, or replaces the dot of an empty point.
fn cells(board: &pb::Board) -> DrawnCells {
    let pieces = board.drawing.iter().flat_map(|drawing| &drawing.pieces);
    let pieces: BTreeMap<_, _> = pieces.filter_map(|piece| Some((piece.mark.chars().next()?, piece))).collect();
    let mut cells = DrawnCells::new();
    for (row, marks) in board.rows.iter().rev().enumerate() {
        for (column, character) in marks.chars().enumerate() {
            if character != ' ' {
                let cell = match pieces.get(&character) {
                    Some(piece) => DrawnCell::of_piece(piece),
                    None => DrawnCell::of_mark(character),
                };
                cells.insert((column, row), cell);
            }
        }
    }
    for (name, label) in board.labels.iter().filter_map(|label| label.split_once('=')) {
        let Some(point) = Point::parse(name) else { continue };
        if label.is_empty() {
            continue;
        }
        let label = printable(text::cut(label, MAX_LABEL_BYTES));
        let cell = cells.entry((point.column.into(), point.row.into())).or_default();
        if cell.text == "." {
            *cell = DrawnCell::default();
        }
        cell.text += &label;
        cell.width += label.width();
    }
    tint_regions(&mut cells, board);
    cells
}

/// Gives the empty points of a side's region that side's colour. A terminal has no room for outlines.
fn tint_regions(cells: &mut DrawnCells, board: &pb::Board) {
    for region in board.drawing.iter().flat_map(|drawing| &drawing.regions) {
        for point in region.points.iter().filter_map(|name| Point::parse(name)) {
            if let Some(cell) = cells.get_mut(&(point.column.into(), point.row.into()))
                && cell.text == "."
            {
                cell.text = in_colour_of(region.side, ".");
            }
        }
    }
}

/// Here `x` and `y` count the terminal's characters from the bottom left. Points are `x_step` and `y_step` apart.
fn grid(cells: &DrawnCells, board: &pb::Board, lines: &[(Point, Point)]) -> String {
    let columns = board.rows.first().map_or(0, String::len);
    let rows = board.rows.len();
    let widest = cells.values().map(|cell| cell.width).max().unwrap_or(1).max(1);
    // A board with lines is spread out, to make room for them.
    let x_step = if lines.is_empty() { widest + 1 } else { (widest + 3).next_multiple_of(2) };
    let y_step = if lines.is_empty() { 1 } else { 2 };
    let width = (columns * x_step + 1).saturating_sub(x_step);
    let height = (rows * y_step + 1).saturating_sub(y_step);
    let strokes = strokes(lines, x_step, y_step);

    let mut drawn = String::new();
    for y in (0..height).rev() {
        let is_board_row = y.is_multiple_of(y_step);
        let mut marks = String::new();
        let mut x = 0;
        while x < width {
            let is_point = is_board_row && x.is_multiple_of(x_step);
            let cell = match cells.get(&(x / x_step, y / y_step)) {
                Some(cell) if is_point => cell.clone(),
                _ => DrawnCell::of_mark(*strokes.get(&(x, y)).unwrap_or(&' ')),
            };
            marks += &cell.text;
            x += cell.width.max(1);
        }
        let number = if is_board_row { (y / y_step + 1).to_string() } else { String::new() };
        let _ = writeln!(drawn, "{DIM}{number:>3}{DIM:#}  {marks}");
    }

    if columns > 0 {
        let own_letters = board.drawing.as_ref().and_then(|drawing| decode::given(&drawing.columns));
        let letters = own_letters.unwrap_or("abcdefghijklmnopqrstuvwxyz").chars().take(columns);
        // A server chose these characters, so they are not trusted with the terminal.
        let letters: Vec<_> = letters.map(|c| if c.is_ascii_graphic() { c } else { '?' }).map(String::from).collect();
        let _ = writeln!(drawn, "{INDENT}{DIM}{}{DIM:#}", letters.join(&" ".repeat(x_step - 1)));
    }
    drawn
}

/// The characters that draw `lines`, by `x` and `y`. A line that runs along no row, column or diagonal is left out.
fn strokes(lines: &[(Point, Point)], x_step: usize, y_step: usize) -> BTreeMap<(usize, usize), char> {
    let column_and_row = |point: Point| (usize::from(point.column), usize::from(point.row));
    let mut strokes = BTreeMap::new();
    for &(from, to) in lines {
        let (left, start_row) = column_and_row(from.min(to));
        let (right, end_row) = column_and_row(from.max(to));
        if start_row == end_row {
            for x in left * x_step..=right * x_step {
                strokes.insert((x, start_row * y_step), '-');
            }
        } else if left == right {
            for y in start_row * y_step..=end_row * y_step {
                strokes.insert((left * x_step, y), '|');
            }
        } else if right - left == start_row.abs_diff(end_row) {
            let is_rising = end_row > start_row;
            for step in 0..=(right - left) * y_step {
                let x = left * x_step + step * x_step / y_step;
                let y = if is_rising { start_row * y_step + step } else { start_row * y_step - step };
                strokes.insert((x, y), if is_rising { '/' } else { '\\' });
            }
        }
    }
    strokes
}
