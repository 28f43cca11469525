//! Checks what the rules' `view` returns, and converts it to Rust types.

use std::sync::Arc;

use super::values::{self, Result, RulesValue, fields, list, mismatch, one_of, optional, refuse};
use super::view::ScriptView;
use crate::rules::drawing::{Drawing, Panel, Piece, Region, SHAPES, STYLES};
use crate::rules::{Board, BySide, Point, Side};
use crate::text::{is_unprintable, quoted};

const MAX_COLUMNS: usize = 26;
const MAX_ROWS: usize = 99;
const MAX_LINES: usize = 4096;
const MAX_LABEL_BYTES: usize = 16;
const MAX_REGIONS: usize = 128;
const MAX_PANELS: usize = 32;
const MAX_PANEL_ITEMS: usize = 128;
const MAX_PANEL_TEXT_BYTES: usize = 128;
const MAX_TEXT_BYTES: usize = 16 * 1024;

pub fn view(view: impl RulesValue, side_count: usize) -> Result<ScriptView> {
    let keys = ["rows", "labels", "lines", "scores", "style", "pieces", "regions", "panels", "text"];
    let [rows, labels, lines, scores, style, pieces, regions, panels, text] =
        fields("what `view` returns", view, keys)?;
    let pieces = optional(pieces, |pieces| self::pieces(pieces, side_count))?.unwrap_or_default();
    let has_no_board = rows.is_nil() && !(panels.is_nil() && text.is_nil() && scores.is_nil());
    let rows = if has_no_board { Vec::new() } else { self::rows(rows, &pieces, side_count)? };
    let size = ViewSize { width: rows.first().map_or(0, String::len), height: rows.len() };

    let region = |region| size.region(region, side_count);
    let panel = |panel| self::panel(panel, side_count);
    let drawing = Drawing {
        columns: String::new(),
        style: optional(style, |style| one_of("the view's `style`", &style, &STYLES))?.unwrap_or_default(),
        pieces,
        regions: optional(regions, |all| list("the view's `regions`", all, MAX_REGIONS, region))?.unwrap_or_default(),
        panels: optional(panels, |all| list("the view's `panels`", all, MAX_PANELS, panel))?.unwrap_or_default(),
        text: optional(text, lines_of_text)?.unwrap_or_default(),
    };
    let lines = optional(lines, |lines| list("the view's `lines`", lines, MAX_LINES, |pair| size.line(pair)))?;
    Ok(ScriptView {
        rows: rows.iter().flat_map(|row| [row, "\n"]).collect(),
        labels: optional(labels, |labels| size.labels(labels))?.unwrap_or_default().into(),
        lines: lines.map(Into::into).unwrap_or_default(),
        scores: optional(scores, |scores| self::scores(scores, side_count))?.map(Box::new),
        drawing: (drawing != Drawing::default()).then(|| Arc::new(drawing)),
    })
}

fn rows(value: impl RulesValue, pieces: &[Piece], side_count: usize) -> Result<Vec<String>> {
    let is_known = |mark: char| {
        matches!(mark, Board::EMPTY | ' ')
            || Side::first(side_count.max(2)).any(|side| side.mark() == mark)
            || pieces.iter().any(|piece| piece.mark == mark)
    };
    let rows = list("the view's `rows`", value, MAX_ROWS, |value| {
        let row = values::text("a row of the view", &value, MAX_COLUMNS)?;
        if !row.chars().all(is_known) {
            let sides: String = Side::first(side_count.max(2)).map(|side| format!("{side}, ")).collect();
            let wanted = format!("made of {sides}. and spaces (use `pieces` for other marks, and `labels` for text)");
            return mismatch("a row of the view", &wanted, &value);
        }
        Ok(row)
    })?;
    if let Some(other) = rows.iter().find(|row| row.len() != rows[0].len()) {
        let first = quoted(&rows[0]);
        let other = quoted(other);
        return refuse(format_args!("the view's rows {first} and {other} differ in length; fill them up with spaces"));
    }
    Ok(rows)
}

fn scores(table: impl RulesValue, side_count: usize) -> Result<BySide<i32>> {
    values::by_side("the view's `scores`", table, side_count, |side, score| match values::as_whole(&score) {
        Some(score) => Ok(score),
        None => mismatch(&format!("{side}'s score in the view"), "a whole number", &score),
    })
}

/// Reads the pieces, sorted by mark. A piece of a side that this game lacks is left out, so that one table can serve
/// any number of players.
fn pieces(table: impl RulesValue, side_count: usize) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    values::table("the view's `pieces`", table)?.for_each_entry(|key, piece| {
        let mark = match key.as_text().as_deref().map(str::as_bytes) {
            Some(&[mark]) if mark.is_ascii_graphic() && mark != b'.' => char::from(mark),
            _ => return mismatch("a key of the view's `pieces`", "one ASCII character other than .", &key),
        };
        let [side, shape, glyph, colour] = fields("a piece of the view", piece, ["side", "shape", "glyph", "colour"])?;
        let side = optional(side, |side| values::side("a piece's `side`", &side, Side::MAX))?;
        let shape = optional(shape, |shape| one_of("a piece's `shape`", &shape, &SHAPES))?;
        let glyph = optional(glyph, |glyph| values::text("a piece's `glyph`", &glyph, MAX_LABEL_BYTES))?;
        let colour = optional(colour, |colour| values::colour("a piece's `colour`", &colour))?;
        if side.is_none_or(|side| side.index() < side_count) {
            pieces.push(Piece {
                mark,
                side,
                shape: shape.unwrap_or_default(),
                glyph: glyph.unwrap_or_default(),
                colour: colour.unwrap_or_default(),
            });
        }
        Ok(())
    })?;
    pieces.sort_unstable();
    Ok(pieces)
}

fn panel<V: RulesValue>(table: V, side_count: usize) -> Result<Panel> {
    let [title, side, texts, cards, dice] =
        fields("a panel of the view", table, ["title", "side", "texts", "cards", "dice"])?;
    let short_texts = |what: &str, all: V, max_bytes| {
        let read = |item| values::text_or_whole(&format!("each of {what}"), &item, max_bytes);
        optional(all, |all| list(what, all, MAX_PANEL_ITEMS, read)).map(Option::unwrap_or_default)
    };
    let die = |face| match values::as_count(&face) {
        Some(face) => Ok(face as u32),
        None => mismatch("each of a panel's `dice`", "a whole number, or 0 for a die that is covered", &face),
    };
    let title = optional(title, |title| values::text("a panel's `title`", &title, MAX_PANEL_TEXT_BYTES))?;
    Ok(Panel {
        title: title.unwrap_or_default(),
        side: optional(side, |side| values::side("a panel's `side`", &side, side_count))?,
        texts: short_texts("a panel's `texts`", texts, MAX_PANEL_TEXT_BYTES)?,
        cards: short_texts("a panel's `cards`", cards, MAX_LABEL_BYTES)?,
        dice: optional(dice, |dice| list("a panel's `dice`", dice, MAX_PANEL_ITEMS, die))?.unwrap_or_default(),
    })
}

fn lines_of_text(value: impl RulesValue) -> Result<String> {
    match value.as_text() {
        Some(text) if text.len() <= MAX_TEXT_BYTES && !text.contains(|c| c != '\n' && is_unprintable(c)) => {
            Ok(text.to_owned())
        }
        _ => mismatch("the view's `text`", &format!("up to {MAX_TEXT_BYTES} bytes of printable lines"), &value),
    }
}

#[derive(Clone, Copy)]
struct ViewSize {
    width: usize,
    height: usize,
}

impl ViewSize {
    fn point(self, what: &str, value: &impl RulesValue) -> Result<Point> {
        let point = values::point(what, value)?;
        if usize::from(point.column) >= self.width || usize::from(point.row) >= self.height {
            return mismatch(what, &format!("within its rows, which are {}×{}", self.width, self.height), value);
        }
        Ok(point)
    }

    fn line(self, pair: impl RulesValue) -> Result<(Point, Point)> {
        match list("a line of the view", pair, 2, |end| self.point("the end of a line in the view", &end))?[..] {
            [from, to] => Ok((from, to)),
            _ => refuse("a line of the view must be a pair of points, such as { \"a1\", \"b2\" }"),
        }
    }

    fn region(self, table: impl RulesValue, side_count: usize) -> Result<Region> {
        let [points, side] = fields("a region of the view", table, ["points", "side"])?;
        let point = |point| Ok(self.point("a point of a region", &point)?.name());
        Ok(Region {
            points: list("a region's `points`", points, MAX_COLUMNS * MAX_ROWS, point)?,
            side: optional(side, |side| values::side("a region's `side`", &side, side_count))?,
        })
    }

    /// Reads the labels, sorted by point. A label may be a string or a whole number.
    fn labels(self, table: impl RulesValue) -> Result<Vec<(Point, Box<str>)>> {
        let mut labels = Vec::new();
        values::table("the view's `labels`", table)?.for_each_entry(|point, label| {
            let text = values::text_or_whole("a label in the view", &label, MAX_LABEL_BYTES)?;
            labels.push((self.point("a label's key in the view", &point)?, text.into()));
            Ok(())
        })?;
        labels.sort_unstable();
        labels.dedup_by_key(|(point, _)| *point);
        Ok(labels)
    }
}
