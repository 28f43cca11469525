//! The games that are compiled in.

pub mod chess;
pub mod go;
pub mod gomoku;
pub mod laskermorris;
pub mod mnk;
pub mod tictactoe;

use super::family::GameFamily;

pub static FAMILIES: &[&GameFamily] =
    &[&tictactoe::FAMILY, &mnk::FAMILY, &gomoku::FAMILY, &laskermorris::FAMILY, &chess::FAMILY, &go::FAMILY];

pub fn family(name: &str) -> Option<&'static GameFamily> {
    FAMILIES.iter().copied().find(|family| family.name == name)
}
