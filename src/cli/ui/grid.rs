//! Draws the points of a board in the terminal, with their coordinates.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::palette::{Palette, parse_colour, usual_style};
use crate::rules::{Point, Side};
use crate::text::{self, printable};
use crate::wire::{decode, pb};

pub const DIM: Style = Style::new().dimmed();

/// Lines up what is not on the grid with the grid's first column.
pub const INDENT: &str = "     ";

const MAX_LABEL_BYTES: usize = 16;
const HOLLOW_FIGURES: [&str; 6] = ["♔", "♕", "♖", "♗", "♘", "♙"];
const SOLID_FIGURES: [&str; 6] = ["♚", "♛", "♜", "♝", "♞", "♟"];

/// What is drawn at one point.
#[derive(Clone, Default, PartialEq)]
struct DrawnCell {
    piece: String,
    style: Style,
    label: String,
}

impl DrawnCell {
    fn new(piece: impl Into<String>, style: Style) -> Self {
        Self { piece: piece.into(), style, label: String::new() }
    }

    fn width(&self) -> usize {
        self.piece.width() + self.label.width()
    }
}

/// A column and a row, counted from the bottom left.
type CellIndex = (usize, usize);
type DrawnCells = BTreeMap<CellIndex, DrawnCell>;

/// One view's rows, and how to draw them.
#[derive(Clone, Copy)]
pub struct TerminalGrid<'a> {
    pub board: &'a pb::Board,
    pub style: &'a str,
    pub lines: &'a [(Point, Point)],
    /// With this, the board has a background, and pieces are shapes in place of letters.
    pub palette: Option<&'a Palette>,
}

impl<'a> TerminalGrid<'a> {
    /// Underlines what has changed since `before`.
    pub fn draw(self, before: Option<&'a pb::Board>) -> String {
        let cells = self.cells();
        let earlier = before.map(|board| Self { board, ..self }.cells());
        let widest = cells.values().map(DrawnCell::width).max().unwrap_or(1).max(1);
        let layout = self.layout(widest);
        let strokes = layout.strokes(self.lines);
        let width = layout.columns.last().map_or(0, |&last| last + if self.palette.is_some() { widest } else { 1 });

        let mut drawn = String::new();
        for y in (0..layout.rows.last().map_or(0, |last| last + 1)).rev() {
            let row = layout.rows.binary_search(&y).ok();
            let number = row.map(|row| (row + 1).to_string()).unwrap_or_default();
            let _ = write!(drawn, "{DIM}{number:>3}{DIM:#} ");
            let mut ground = self.ground(row.map(|row| (0, row)));
            let _ = write!(drawn, "{ground} {ground:#}");
            let mut x = 0;
            while x < width {
                let index = layout.columns.binary_search(&x).ok().zip(row);
                if index.is_some() {
                    ground = self.ground(index);
                }
                let Some((index, cell)) = index.and_then(|index| cells.get_key_value(&index)) else {
                    let style = if self.palette.is_some() { ground } else { DIM };
                    let _ = match strokes.get(&(x, y)) {
                        Some(stroke) => write!(drawn, "{style}{stroke}{style:#}"),
                        None => write!(drawn, "{ground} {ground:#}"),
                    };
                    x += 1;
                    continue;
                };
                let is_new = earlier.as_ref().is_some_and(|earlier| earlier.get(index) != Some(cell));
                let plain = if is_new { ground.underline() } else { ground };
                let style =
                    plain.fg_color(cell.style.get_fg_color().or(plain.get_fg_color())) | cell.style.get_effects();
                let _ = write!(drawn, "{style}{}{style:#}", cell.piece);
                if !cell.label.is_empty() {
                    let _ = write!(drawn, "{plain}{}{plain:#}", cell.label);
                }
                x += cell.width().max(1);
            }
            if self.palette.is_some() {
                let _ = write!(drawn, "{ground} {ground:#}");
            }
            drawn.push('\n');
        }
        drawn + &self.column_letters(&layout)
    }

    fn ground(self, index: Option<CellIndex>) -> Style {
        let Some(palette) = self.palette else { return Style::new() };
        let is_dark = self.style == "checkered" && index.is_some_and(|(column, row)| (column + row).is_multiple_of(2));
        palette.ink().on(palette.background(is_dark))
    }

    fn column_letters(self, layout: &GridLayout) -> String {
        let own_letters = self.board.drawing.as_ref().and_then(|drawing| decode::given(&drawing.columns));
        let mut letters = String::new();
        for (letter, &x) in own_letters.unwrap_or("abcdefghijklmnopqrstuvwxyz").chars().zip(&layout.columns) {
            let x = x + usize::from(self.style == "pits");
            // A server chose this character, so it is not trusted with the terminal.
            letters = format!("{letters:x$}{}", if letter.is_ascii_graphic() { letter } else { '?' });
        }
        if letters.is_empty() { letters } else { format!("{INDENT}{DIM}{letters}{DIM:#}\n") }
    }

    fn side_style(self, side: Option<Side>) -> Style {
        let Some(side) = side else { return Style::new() };
        self.palette.and_then(|palette| palette.side(side)).map_or(usual_style(side), |colour| colour.on_default())
    }

    /// A mark that the view does not define.
    fn plain_cell(self, mark: char) -> DrawnCell {
        let side = Side::ALL.into_iter().find(|side| side.mark() == mark);
        let text = match (side, self.palette) {
            (Some(_), Some(palette)) if palette.has_plain_discs() => "●",
            (Some(side), _) => side.name(),
            // A server chose this character, so it is not trusted with the terminal.
            (None, _) if mark != '.' => "?",
            (None, None) => ".",
            (None, Some(_)) if self.style == "holes" => "○",
            (None, Some(_)) if self.style == "lines" => "+",
            (None, Some(_)) => " ",
        };
        let is_seen = text != " " || self.style == "checkered";
        DrawnCell::new(if is_seen { text } else { "·" }, self.side_style(side))
    }

    /// Its glyph if it has one, or else its shape, or else its mark.
    fn piece_cell(self, piece: &pb::Piece) -> DrawnCell {
        let figure = HOLLOW_FIGURES.iter().position(|&hollow| hollow == piece.glyph);
        let text = match (self.palette, figure, piece.glyph.as_str(), piece.shape.as_str()) {
            (Some(_), Some(figure), ..) => SOLID_FIGURES[figure],
            (Some(_), _, "", "disc") => "●",
            (Some(_), _, "", "square") => "■",
            (Some(_), _, "", "dot") => "○",
            (_, _, "", _) => &piece.mark,
            (_, _, glyph, _) => glyph,
        };
        let own_style = parse_colour(&piece.colour).map(|colour| colour.on_default());
        let style = own_style.unwrap_or_else(|| self.side_style(decode::given_side(piece.side)));
        DrawnCell::new(printable(text::cut(text, MAX_LABEL_BYTES)), style)
    }

    fn cells(self) -> DrawnCells {
        let pieces = self.board.drawing.iter().flat_map(|drawing| &drawing.pieces);
        let pieces: BTreeMap<_, _> = pieces.filter_map(|piece| Some((piece.mark.chars().next()?, piece))).collect();
        let mut cells = DrawnCells::new();
        let mut empty = BTreeSet::new();
        for (row, marks) in self.board.rows.iter().rev().enumerate() {
            for (column, mark) in marks.chars().enumerate().filter(|&(_, mark)| mark != ' ') {
                let cell = pieces.get(&mark).map_or_else(|| self.plain_cell(mark), |piece| self.piece_cell(piece));
                cells.insert((column, row), cell);
                if mark == '.' {
                    empty.insert((column, row));
                }
            }
        }
        self.tint_regions(&mut cells, &empty);
        self.add_labels(&mut cells, &empty);
        cells
    }

    /// Gives the empty points of a side's region its colour. In a region that is outlined too, they get its letter.
    fn tint_regions(self, cells: &mut DrawnCells, empty: &BTreeSet<CellIndex>) {
        for region in self.regions() {
            let Some(side) = decode::given_side(region.side) else { continue };
            let is_taken = self.outlined().any(|outlined| outlined.points == region.points);
            for index in indices(region).filter(|index| empty.contains(index)) {
                let text = if is_taken { side.name().to_lowercase() } else { ".".into() };
                cells.insert(index, DrawnCell::new(text, self.side_style(Some(side))));
            }
        }
    }

    /// A label follows the stone on its point, or replaces an empty point. A pit is `( 4)`, and a store `[12]`.
    fn add_labels(self, cells: &mut DrawnCells, empty: &BTreeSet<CellIndex>) {
        for (name, label) in self.board.labels.iter().filter_map(|label| label.split_once('=')) {
            let Some(index) = index_of(name).filter(|_| !label.is_empty()) else { continue };
            let label = printable(text::cut(label, MAX_LABEL_BYTES));
            let label = match (self.style, cells.contains_key(&index)) {
                ("pits", true) => format!("({label:>2})"),
                ("pits", false) => format!("[{label:>2}]"),
                _ => label.into(),
            };
            let cell = cells.entry(index).or_default();
            if empty.contains(&index) {
                cell.piece.clear();
            }
            cell.label += &label;
        }
    }

    fn regions(self) -> impl Iterator<Item = &'a pb::Region> {
        self.board.drawing.iter().flat_map(|drawing| &drawing.regions)
    }

    fn outlined(self) -> impl Iterator<Item = &'a pb::Region> {
        self.regions().filter(|region| decode::given_side(region.side).is_none())
    }

    /// A terminal has room only for the outlines that cross the whole board.
    fn layout(self, widest: usize) -> GridLayout {
        let column_count = self.board.rows.first().map_or(0, String::len);
        let row_count = self.board.rows.len();
        if !self.lines.is_empty() {
            // It is spread out, to make room for them.
            let x_step = (widest + 3).next_multiple_of(2);
            return GridLayout {
                columns: (0..column_count).map(|column| column * x_step).collect(),
                rows: (0..row_count).map(|row| 2 * row).collect(),
                ..GridLayout::default()
            };
        }

        let numbered = self.outlined().enumerate();
        let region_at: BTreeMap<_, _> =
            numbered.flat_map(|(number, region)| indices(region).map(move |index| (index, number))).collect();
        let differ = |one, other| region_at.get(&one) != region_at.get(&other);
        let mut layout = GridLayout::default();
        let mut x = 0;
        for column in 0..column_count {
            if column > 0 && (0..row_count).all(|row| differ((column - 1, row), (column, row))) {
                layout.upright_walls.push(x);
                x += 2;
            }
            layout.columns.push(x);
            x += widest + 1;
        }
        let mut y = 0;
        for row in 0..row_count {
            if row > 0 && column_count > 0 && (0..column_count).all(|column| differ((column, row - 1), (column, row))) {
                layout.level_walls.push(y);
                y += 1;
            }
            layout.rows.push(y);
            y += 1;
        }
        layout
    }
}

fn index_of(name: &str) -> Option<CellIndex> {
    Point::parse(name).map(|point| (point.column.into(), point.row.into()))
}

fn indices(region: &pb::Region) -> impl Iterator<Item = CellIndex> {
    region.points.iter().filter_map(|name| index_of(name))
}

/// Where things are drawn. Here `x` and `y` count the terminal's characters from the bottom left.
#[derive(Default)]
struct GridLayout {
    /// The `x` of each.
    columns: Vec<usize>,
    /// The `y` of each.
    rows: Vec<usize>,
    upright_walls: Vec<usize>,
    level_walls: Vec<usize>,
}

impl GridLayout {
    fn place_of(&self, point: Point) -> Option<(usize, usize)> {
        Some((*self.columns.get(usize::from(point.column))?, *self.rows.get(usize::from(point.row))?))
    }

    /// The characters that draw the walls and `lines`. A line that runs along no row, column or diagonal is left out.
    fn strokes(&self, lines: &[(Point, Point)]) -> BTreeMap<(usize, usize), char> {
        let mut strokes = BTreeMap::new();
        for &x in &self.upright_walls {
            strokes.extend(self.rows.iter().map(|&y| ((x, y), '|')));
        }
        for &y in &self.level_walls {
            let stroke = |x| ((x, y), if self.upright_walls.contains(&x) { '+' } else { '-' });
            strokes.extend((0..=self.columns.last().copied().unwrap_or(0)).map(stroke));
        }
        for &(from, to) in lines {
            let Some((left, start)) = self.place_of(from.min(to)) else { continue };
            let Some((right, end)) = self.place_of(from.max(to)) else { continue };
            if start == end {
                strokes.extend((left..=right).map(|x| ((x, start), '-')));
            } else if left == right {
                strokes.extend((start..=end).map(|y| ((left, y), '|')));
            } else if from.column.abs_diff(to.column) == from.row.abs_diff(to.row) {
                let rise = start.abs_diff(end);
                for step in 0..=rise {
                    let x = left + step * (right - left) / rise;
                    let (y, stroke) = if end > start { (start + step, '/') } else { (start - step, '\\') };
                    strokes.insert((x, y), stroke);
                }
            }
        }
        strokes
    }
}
