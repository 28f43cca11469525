//! Writes a game in the formats that other programs read.

mod checked_game;
pub mod pgn;
pub mod sgf;
