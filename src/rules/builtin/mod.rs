//! The games that are compiled in.

pub mod gomoku;
pub mod laskermorris;
pub mod mnk;
pub mod tictactoe;
