//! Input and output in the terminal.

pub mod console;
pub mod descriptions;
pub mod drawing;
pub mod events;
pub mod json;
pub mod keyboard;
pub mod ladder_figures;
pub mod places;
pub mod private_screen;
pub mod progress;
pub mod table;
pub mod trace;
