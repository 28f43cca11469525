//! Input and output in the terminal.

pub mod console;
pub mod descriptions;
pub mod drawing;
pub mod events;
mod grid;
pub mod json;
pub mod keyboard;
pub mod ladder_figures;
mod palette;
pub mod places;
pub mod private_screen;
pub mod progress;
pub mod table;
pub mod trace;
