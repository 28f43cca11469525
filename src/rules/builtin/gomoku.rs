//! Gomoku: five in a row, with no opening rules and no forbidden moves.

use super::mnk::{MAX_SIDE, Mnk};
use crate::rules::family::{GameFamily, WOOD, black, white};
use crate::rules::parameter::Parameter;
use crate::rules::{Look, Side};

pub static FAMILY: GameFamily = GameFamily {
    name: "gomoku",
    look: Look {
        title: "Gomoku",
        side_styles: &[black(Side::X), white(Side::O)],
        board_style: "lines",
        board_colour: WOOD,
    },
    description: "Five in a row, column or diagonal win.",
    example_spec: "gomoku:size=15,exact=true",
    example_move: "h8",
    parameters: &[
        Parameter::up_to(MAX_SIDE, "size", "The number of rows and of columns; at least 5.", Some(15)),
        Parameter::flag("exact", "Whether a line of six or more fails to win."),
    ],
    build: |values| Mnk { width: values[0] as u8, height: values[0] as u8, k: 5, exact: values[1] != 0 }.checked(),
};
