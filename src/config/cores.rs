//! Divides the machine's cores among games: as the key `cores` says, or else equally.

use super::toml_file::TomlItem;
use super::{Error, Result};
use crate::arena::{CoreSet, CoreShares, Sharing};
use crate::bots::{self, Program};
use crate::text::quoted;

pub const KEY: &str = "cores";

pub fn read(item: &TomlItem<'_>) -> Option<usize> {
    item.number(1..=1024)
}

/// Spawned bots, each with its name.
type NamedPrograms<'a> = [(&'a str, &'a Program)];

/// How many games between these programs can run at once. A bot that is not paused needs a core of its own.
pub fn games_that_fit(programs: &NamedPrograms<'_>, players_per_game: usize) -> usize {
    let cores_per_game = if programs.is_empty() {
        2
    } else if are_all_paused(programs) {
        1
    } else {
        players_per_game
    };
    (bots::cores() / cores_per_game).max(1)
}

/// Gives each game `size` cores to itself.
pub fn of_size(size: usize, programs: &NamedPrograms<'_>) -> Result<CoreShares> {
    if let Some((name, _)) = programs.iter().find(|(_, program)| !program.sandbox.pauses()) {
        let why = "a game's two bots share its cores, so `cores` pauses them";
        return Err(Error(format!("{why}, but {} has `pause = false`; remove one or the other", quoted(name))));
    }
    Ok(CoreShares { sets: bots::divide_cores(size).map_err(Error)?, sharing: Sharing::Exclusive })
}

/// Divides the cores among `concurrency` games that run at once.
pub fn among_games(concurrency: usize, programs: &NamedPrograms<'_>) -> CoreShares {
    let sets = bots::equal_core_sets(concurrency);
    if programs.is_empty() {
        CoreShares::NONE
    } else if concurrency <= sets.len() {
        CoreShares { sets, sharing: Sharing::Exclusive }
    } else if are_all_paused(programs) {
        CoreShares { sets, sharing: Sharing::InTurns }
    } else {
        // Bots that ponder cannot take turns, and the system spreads them more evenly than fixed sets would.
        CoreShares::NONE
    }
}

fn are_all_paused(programs: &NamedPrograms<'_>) -> bool {
    programs.iter().all(|(_, program)| program.sandbox.pauses())
}

/// Divides a server's cores. No game gets exclusive cores, because a server cannot know how many games there will be,
/// and no game may wait for another game's slow remote player.
pub fn for_server(programs: &NamedPrograms<'_>) -> CoreShares {
    if programs.is_empty() {
        return CoreShares::NONE;
    }
    let mut sets = bots::equal_core_sets(games_that_fit(programs, 2));
    // Start at a set that depends on the process id, so that two quiet servers on one machine use different cores.
    let first = (std::process::id() as usize).checked_rem(sets.len()).unwrap_or(0);
    sets.rotate_left(first);
    CoreShares { sets, sharing: Sharing::RatedGamesInTurns }
}

/// Completes the sentence "each game ...". `None` if games are not pinned to cores.
pub fn describe(shares: &CoreShares) -> Option<String> {
    let size = match shares.sets.first()?.len() {
        1 => "1 core".to_owned(),
        count => format!("{count} cores"),
    };
    let mut sets: Vec<_> = shares.sets.iter().collect();
    sets.sort();
    let list = sets.into_iter().map(as_ranges).collect::<Vec<_>>().join(" | ");
    Some(match shares.sharing {
        Sharing::Exclusive => format!("has {size} to itself (CPU {list})"),
        _ => format!("has {size} for each move, in turn with any other game there (CPU {list})"),
    })
}

/// Formats cores as `taskset` does, such as `0-3,8`.
fn as_ranges(cores: &CoreSet) -> String {
    let mut ranges = Vec::new();
    for run in cores.chunk_by(|core, next| core + 1 == *next) {
        match run {
            [first, .., last] => ranges.push(format!("{first}-{last}")),
            _ => ranges.extend(run.iter().map(usize::to_string)),
        }
    }
    ranges.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_names_each_games_cores() {
        let shares = CoreShares { sets: vec![[4, 6, 7].into(), [0, 1, 2].into()], sharing: Sharing::Exclusive };
        assert_eq!(describe(&shares).unwrap(), "has 3 cores to itself (CPU 0-2 | 4,6-7)");
    }
}
