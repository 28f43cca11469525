//! Finds the move that broke a script. It is the last move whose player could have avoided the error, so that nobody
//! can set a trap.

use std::time::Duration;

use crate::random::Rng;
use crate::rules::script::{ScriptError, time_spent};
use crate::rules::{Move, Position, Rules, Side, SideSet, Step, Viewer};

/// The most earlier moves that are tried.
const MAX_MOVES_TRIED: usize = 1000;

/// How many moves of a side are tried, if they are free text or the side has left.
const SAMPLE_MOVES: u64 = 8;

/// A program that hangs takes seconds for each try.
const MAX_TIME: Duration = Duration::from_secs(60);

/// The move that broke a script.
pub struct Blame {
    pub side: Side,
    pub(super) text: String,
}

pub(super) struct BlameSearch<'a> {
    rules: &'a Rules,
    /// Where the step failed.
    position: &'a Position,
    /// By [`time_spent`].
    time_limit: Duration,
}

/// The search cannot tell whether a player had a way out, and so must not go on to blame an earlier one.
struct Undecided;

impl<'a> BlameSearch<'a> {
    pub fn new(rules: &'a Rules, position: &'a Position) -> Self {
        Self { rules, position, time_limit: time_spent() + MAX_TIME }
    }

    pub fn run(&self, step: &Step, opening_plies: u32) -> Option<Blame> {
        if step.leavers.is_empty() {
            return self.within(step).ok()?.or_else(|| self.earlier(opening_plies));
        }
        // Nobody can foresee a departure, so a move is blamed only if it fails without that too.
        for trial in 0..SAMPLE_MOVES {
            if self.succeeds(self.position.after(&self.without_leavers(step, trial)?)).ok()? {
                return None;
            }
        }
        self.within(step).ok()?
    }

    /// The step as it would be had nobody left. A leaver that owed a move makes another in each `trial`.
    fn without_leavers(&self, step: &Step, trial: u64) -> Option<Step> {
        let mut moves = Vec::new();
        for side in self.position.movers().iter() {
            let text = match step.move_of(side) {
                Some(text) => text.into(),
                None => match self.position.legal_moves(side).get(trial as usize) {
                    Some(listed) => listed.as_str().into(),
                    None => self.position.random_move(side, &mut Rng::new(trial, 0)).ok()??.into(),
                },
            };
            moves.push((side, text));
        }
        Some(Step { moves, leavers: SideSet::EMPTY })
    }

    /// The sides take turns at trying another move, so that one side's many moves cannot use up the time.
    fn within(&self, step: &Step) -> Result<Option<Blame>, Undecided> {
        let mut untried: Vec<_> = step.moves.iter().map(|(side, text)| self.other_moves(*side, text)).collect();
        while untried.iter().any(|others| !others.is_empty()) {
            for (index, (side, text)) in step.moves.iter().enumerate() {
                let Some(other) = untried[index].pop() else { continue };
                let mut changed = step.clone();
                changed.moves[index].1 = other.into();
                if self.succeeds(self.position.after(&changed))? {
                    return Ok(Some(Blame { side: *side, text: text.to_string() }));
                }
            }
        }
        Ok(None)
    }

    /// Shuffled, since moves that are spelt alike tend to fail alike.
    fn other_moves(&self, side: Side, played: &str) -> Vec<String> {
        let mut moves = self.position.legal_moves(side);
        if moves.is_empty() {
            let suggest = |seed| self.position.random_move(side, &mut Rng::new(seed, 0)).ok().flatten();
            moves.extend((0..SAMPLE_MOVES).map_while(suggest));
        }
        moves.retain(|other| other != played);
        Rng::new(0, 0).shuffle(&mut moves);
        moves
    }

    /// Goes back a ply at a time, looking for another move that ends the game or gets past the failed ply.
    fn earlier(&self, opening_plies: u32) -> Option<Blame> {
        let kind = self.position.terms().kind;
        if kind.is_simultaneous || kind.has_free_text || !self.position.left().is_empty() {
            return None;
        }
        let failed_ply = self.position.ply();
        let mut moves_left = MAX_MOVES_TRIED;
        for ply in (opening_plies..failed_ply).rev().take_while(|_| self.has_time()) {
            let played = self.position.at(ply + 1).last_move(Viewer::Replay(None))?;
            let position = self.position.at(ply).replay(self.rules).ok()?;
            let is_unplayed = |other: &Move| position.notation(*other) != played.text;
            let others = position.moves().into_iter().filter(is_unplayed);
            let mut to_try: Vec<_> = others.map(|other| (position.clone(), other)).collect();
            while let Some((mut position, next)) = to_try.pop() {
                moves_left = moves_left.checked_sub(1)?;
                if !self.succeeds(position.play(next)).ok()? {
                    continue;
                }
                if position.ply() > failed_ply || position.ending().is_some() {
                    return Some(Blame { side: played.side, text: played.text });
                }
                to_try.extend(position.moves().into_iter().map(|reply| (position.clone(), reply)));
            }
        }
        None
    }

    fn succeeds<T>(&self, tried: Result<T, ScriptError>) -> Result<bool, Undecided> {
        match tried {
            Ok(_) => Ok(true),
            Err(error) if error.is_before_the_move() || !self.has_time() => Err(Undecided),
            Err(_) => Ok(false),
        }
    }

    fn has_time(&self) -> bool {
        time_spent() < self.time_limit
    }
}
