//! Keeps the games that still count when the agents of a round-robin or a gauntlet change.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::plan::Plan;
use super::program_hashes::ProgramHashes;
use super::schedule;
use super::scoreboard::Scoreboard;
use crate::game::GameId;

/// A change to a stored local tournament.
pub struct Revision {
    pub plan: Arc<Plan>,
    /// The agents whose games must be played again.
    pub replayed: BTreeSet<String>,
    pub program_hashes: ProgramHashes,
}

/// What stays the same about a game when its number changes: its agents in order, and which of their rotations it is in.
fn identity(scoreboard: &Scoreboard, number: u32) -> Option<(Vec<&str>, u32)> {
    let plan = &scoreboard.plan;
    let pairing = scoreboard.entry(number)?.pairing;
    let mut names: Vec<_> = pairing.agents.iter().map(|&agent| plan.agents[agent].name.as_str()).collect();
    // A game with no return game has random sides, which the new plan may draw differently. So its sides are left out,
    // and it keeps those that it was played with.
    if pairing.rotation_games == 1 {
        names.sort_unstable();
    }
    Some((names, pairing.opening))
}

impl Revision {
    /// The games of `slots` that still count, under their new numbers.
    pub(super) fn carry_over(&self, earlier: Arc<Plan>, slots: &[(u32, GameId)]) -> Vec<(u32, GameId)> {
        let old = Scoreboard::new(earlier);
        let new = Scoreboard::new(self.plan.clone());

        let mut kept = HashMap::new();
        for &(number, game) in slots {
            if let Some((names, pair)) = identity(&old, number)
                && names.iter().all(|&name| !self.replayed.contains(name))
            {
                kept.insert((names, pair), game);
            }
        }

        let mut renumbered = Vec::new();
        for number in 0..schedule::total_games(&self.plan) as u32 {
            if let Some(identity) = identity(&new, number)
                && let Some(game) = kept.remove(&identity)
            {
                renumbered.push((number, game));
            }
        }
        renumbered
    }
}
