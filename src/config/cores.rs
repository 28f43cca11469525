//! `cores`: how many each game has to itself.

use super::toml_file::Item;
use super::{Error, Result};
use crate::arena::CoreSet;
use crate::bots::{self, Program};
use crate::text::quoted;

pub const KEY: &str = "cores";

pub fn read(item: &Item<'_>) -> Option<usize> {
    item.number(1..=1024)
}

/// The sets that games among these named programs can have. There are none if `cores` is not given.
pub fn divide<'a>(
    cores: Option<usize>,
    programs: impl IntoIterator<Item = (&'a str, &'a Program)>,
) -> Result<Vec<CoreSet>> {
    let Some(size) = cores else { return Ok(Vec::new()) };
    if let Some((name, _)) = programs.into_iter().find(|(_, program)| program.sandbox.pause == Some(false)) {
        let why = "a game's two bots share its cores, so `cores` pauses them";
        return Err(Error(format!("{why}, but {} has `pause = false`; remove one or the other", quoted(name))));
    }
    bots::divide_cores(size).map_err(Error)
}
