//! The moves that are on the board before a scheduled game starts.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::OpeningList;
use crate::compute::ThreadPool;
use crate::random::Rng;
use crate::rules::script::ScriptError;
use crate::rules::{Deal, Opening, OpeningError, OpeningLine, Position, Rules};

/// How many times a random opening is drawn, if each one ends the game.
const ATTEMPTS: usize = 100;

/// A longer random opening can take many tries, so it is drawn on another thread.
const SHORT_OPENING_PLIES: u32 = 8;

static OPENING_THREAD: LazyLock<ThreadPool> = LazyLock::new(|| ThreadPool::unbounded("openings", 1));

/// Where a schedule's openings come from. This is also its stored form, in a tournament's plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Openings {
    #[default]
    None,
    List(OpeningList),
    RandomPlies(u32),
}

impl Openings {
    /// Why scheduled games under these rules take no openings, if they take none.
    pub fn why_refused(rules: &Rules) -> Option<String> {
        let kind = rules.kind();
        let why = if kind.has_chance {
            "has chance, so it takes no openings; the deals already vary the games"
        } else if kind.is_hidden {
            "has hidden information, so it takes no openings; one that is played twice would give its secrets away"
        } else {
            return None;
        };
        Some(format!("{} {why}", rules.name()))
    }

    /// A stand-in that asks as much of a server and a bot as any of the openings does. It cannot be played.
    pub fn sample(&self) -> OpeningLine {
        let (start_position, plies) = match self {
            Self::None => (None, 0),
            Self::List(list) => (list.first_position().map(Into::into), list.most_moves()),
            Self::RandomPlies(plies) => (None, *plies as usize),
        };
        OpeningLine { start_position, moves: vec![String::new(); plies] }
    }

    /// The opening with this `index`; a list wraps around after its last. `rng` gives the generator for an index.
    /// May run a script.
    pub fn get(
        &self,
        rules: &Rules,
        side_count: usize,
        index: u32,
        rng: impl Fn(u32) -> Rng,
    ) -> Result<OpeningLine, ScriptError> {
        let opening = match self {
            Self::None => None,
            Self::List(list) => list.get(index as usize % list.len().max(1)),
            Self::RandomPlies(plies) => match random_opening(rules, side_count, *plies, rng(index))? {
                // Opening 0 has been checked to exist, so it is the fallback.
                None => random_opening(rules, side_count, *plies, rng(0))?,
                drawn => drawn,
            },
        };
        Ok(opening.unwrap_or_default())
    }

    /// The threads on which to call [`Self::get`]. `None` if it is quick enough for the clock's thread.
    pub fn threads<'a>(&self, rules: &'a Rules) -> Option<&'a ThreadPool> {
        match (self, rules.script()) {
            (Self::RandomPlies(_), Some(script)) => Some(&script.search_pool),
            (Self::RandomPlies(plies), None) if *plies > SHORT_OPENING_PLIES => Some(&OPENING_THREAD),
            _ => None,
        }
    }

    /// Each problem comes with an index in the list, if it is about one opening. `rng` is as for [`Self::get`].
    /// The rules must take `side_count` sides. May run a script.
    pub fn problems(&self, rules: &Rules, side_count: usize, rng: impl Fn(u32) -> Rng) -> Vec<(Option<usize>, String)> {
        if *self != Self::None
            && let Some(why) = Self::why_refused(rules)
        {
            return vec![(None, why)];
        }
        let mut problems = Vec::new();
        match self {
            Self::None => {}
            Self::List(list) if list.is_empty() => problems.push((None, "there is no opening in it".into())),
            // The server that has these rules checks the openings.
            _ if matches!(rules, Rules::Unknown(_)) => {}
            Self::List(list) if list.is_checked => {}
            Self::List(list) => {
                for (index, line) in list.iter().enumerate() {
                    let Err(error) = play_listed(rules, side_count, &line) else { continue };
                    problems.push((Some(index), error.to_string()));
                    // The script might run until its time limit on each of the others too.
                    if matches!(error, OpeningError::Script(_)) {
                        break;
                    }
                }
            }
            Self::RandomPlies(plies) => match random_opening(rules, side_count, *plies, rng(0)) {
                Ok(Some(_)) => {}
                Ok(None) => {
                    let why = format!("random games of {rules} end too soon for an opening of {plies} moves");
                    problems.push((None, why));
                }
                Err(error) => problems.push((None, error.to_string())),
            },
        }
        problems
    }
}

fn play_listed(rules: &Rules, side_count: usize, line: &OpeningLine) -> Result<Position, OpeningError> {
    match line.start_position {
        Some(_) => Opening::play(rules, line),
        None => Opening::play_from(Position::deal(rules, side_count, Deal::FIXED)?, &line.moves),
    }
}

/// A step of simultaneous moves is never split, so the opening may have a few more than `plies`.
fn random_opening(
    rules: &Rules,
    side_count: usize,
    plies: u32,
    mut rng: Rng,
) -> Result<Option<OpeningLine>, ScriptError> {
    for _ in 0..ATTEMPTS {
        let mut position = Position::deal(rules, side_count, Deal::FIXED)?;
        while position.ply() < plies
            && let Some(step) = position.random_step(&mut rng)?
        {
            position.play_step(&step)?;
        }
        if position.ending().is_none() {
            return Ok(Some(Opening::from(&position).to_line()));
        }
    }
    Ok(None)
}
