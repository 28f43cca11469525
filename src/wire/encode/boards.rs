//! Builds the message for one view of a position.

use super::side;
use crate::rules::drawing::{Drawing, Panel, Piece, Region};
use crate::rules::{Board, BySide};
use crate::wire::pb;

pub fn board(board: Board) -> pb::Board {
    pb::Board {
        rows: board.rows,
        x_in_hand: board.hands.map(|hands| hands.x),
        o_in_hand: board.hands.map(|hands| hands.o),
        labels: board.labels.into_iter().map(|(point, text)| point.name() + "=" + &text).collect(),
        lines: board.lines.into_iter().map(|(from, to)| from.name() + " " + &to.name()).collect(),
        scores: board.scores.map(scores),
        drawing: board.drawing.map(|shared| Box::new(drawing(Drawing::clone(&shared)))),
    }
}

fn scores(scores: BySide<i32>) -> pb::Scores {
    let mut scores = scores.into_iter();
    pb::Scores { x: scores.next().unwrap_or(0), o: scores.next().unwrap_or(0), more: scores.collect() }
}

fn drawing(Drawing { style, pieces, regions, panels, text, columns }: Drawing) -> pb::Drawing {
    pb::Drawing {
        style,
        pieces: pieces.into_iter().map(piece).collect(),
        regions: regions.into_iter().map(region).collect(),
        panels: panels.into_iter().map(panel).collect(),
        text,
        columns,
    }
}

fn piece(Piece { mark, side: owner, shape, glyph, colour }: Piece) -> pb::Piece {
    pb::Piece { mark: mark.into(), side: owner.map_or(0, side), shape, glyph, colour }
}

fn region(region: Region) -> pb::Region {
    pb::Region { points: region.points, side: region.side.map_or(0, side) }
}

fn panel(Panel { title, side: owner, texts, cards, dice }: Panel) -> pb::Panel {
    pb::Panel { title, side: owner.map_or(0, side), texts, cards, dice }
}
