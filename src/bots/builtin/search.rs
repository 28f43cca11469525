//! Alpha-beta search over any rules.

use std::cmp::Reverse;

use crate::random::Rng;
use crate::rules::{Ending, Move, Position, Rules};

/// Above any sum of gains. A win scores this, less the plies that it takes.
const WIN: i32 = 1_000_000_000;

/// Deep enough to take a win in one and to block the opponent's.
const SAFE_DEPTH: i32 = 2;
const MAX_DEPTH: i32 = 32;

/// Ends a search before the clock does, so that with time to spare one seed gives one game.
const MAX_POSITIONS: u32 = 4_000;

/// Searches ever deeper, and calls `found` with the best move at each depth. The first move that
/// it reports is perfect on a solvable board, and misses no win or block in one on any other;
/// `should_stop` is asked only after that.
pub fn search(
    rules: &Rules,
    position: &dyn Position,
    rng: &mut Rng,
    should_stop: &dyn Fn() -> bool,
    mut found: impl FnMut(Move),
) {
    let mut candidates = Vec::new();
    position.promising_moves(&mut candidates);
    rng.shuffle(&mut candidates);
    if let [(only, _)] = candidates[..] {
        return found(only);
    }
    let first_depth = if rules.is_solvable() { MAX_DEPTH } else { SAFE_DEPTH };
    let mut search = Search { positions: 0, should_stop: None };
    for depth in first_depth..=MAX_DEPTH {
        let Some((best, score)) = search.best_of(position, &candidates, Frame::root(depth)) else { return };
        // The best move so far goes first: it prunes most, and it stays the choice on a tie.
        candidates[..=best].rotate_right(1);
        found(candidates[0].0);
        if score.abs() >= WIN - MAX_DEPTH {
            return;
        }
        search.should_stop = Some(should_stop);
    }
}

struct Search<'a> {
    positions: u32,
    should_stop: Option<&'a dyn Fn() -> bool>,
}

/// Scores are those of the side to move.
#[derive(Clone, Copy)]
struct Frame {
    height: i32,
    depth_left: i32,
    /// The sum of the gains that led here.
    balance: i32,
    alpha: i32,
    beta: i32,
}

impl Frame {
    fn root(depth: i32) -> Self {
        Self { height: 0, depth_left: depth, balance: 0, alpha: -WIN, beta: WIN }
    }

    fn after(self, gain: i32) -> Self {
        Self {
            height: self.height + 1,
            depth_left: self.depth_left - 1,
            balance: -(self.balance + gain),
            alpha: -self.beta,
            beta: -self.alpha,
        }
    }
}

impl Search<'_> {
    /// The index and score of the best candidate, or `None` if the search was stopped.
    fn best_of(
        &mut self,
        position: &dyn Position,
        candidates: &[(Move, i32)],
        mut frame: Frame,
    ) -> Option<(usize, i32)> {
        let mut best = None;
        for (index, &(candidate, gain)) in candidates.iter().enumerate() {
            let score = -self.score(&*position.after(candidate), frame.after(gain))?;
            if best.is_none_or(|(_, best_score)| score > best_score) {
                best = Some((index, score));
            }
            frame.alpha = frame.alpha.max(score);
            if frame.alpha >= frame.beta {
                break;
            }
        }
        best
    }

    fn score(&mut self, position: &dyn Position, frame: Frame) -> Option<i32> {
        match position.ending() {
            Some(Ending::Win(side)) if side == position.to_move() => return Some(WIN - frame.height),
            Some(Ending::Win(_)) => return Some(frame.height - WIN),
            Some(Ending::Draw) => return Some(0),
            None if frame.depth_left == 0 => return Some(frame.balance),
            None => self.positions += 1,
        }
        if self.should_stop.is_some_and(|should_stop| self.positions > MAX_POSITIONS || should_stop()) {
            return None;
        }
        let mut candidates = Vec::new();
        position.promising_moves(&mut candidates);
        candidates.sort_by_key(|&(_, gain)| Reverse(gain));
        self.best_of(position, &candidates, frame).map(|(_, score)| score)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Side;

    /// The choice of a search that is given no time at all.
    fn hurried_choice(rules: &Rules, position: &dyn Position, rng: &mut Rng) -> Move {
        let mut best = None;
        search(rules, position, rng, &|| true, |found| best = Some(found));
        best.unwrap()
    }

    fn count_lines(rules: &Rules, position: &dyn Position, bot: Side, rng: &mut Rng) -> u32 {
        assert_ne!(position.ending(), Some(Ending::Win(!bot)), "{:?}", position.board());
        if position.ending().is_some() {
            return 1;
        }
        let moves =
            if position.to_move() == bot { vec![hurried_choice(rules, position, rng)] } else { position.moves() };
        moves.into_iter().map(|played| count_lines(rules, &*position.after(played), bot, rng)).sum()
    }

    #[test]
    fn it_is_unbeaten_on_every_three_by_three_line_as_both_sides() {
        let rules = Rules::default();
        for seed in 0..4 {
            for bot in Side::BOTH {
                assert!(count_lines(&rules, &*rules.start(), bot, &mut Rng::new(seed, 0)) > 50);
            }
        }
    }

    fn can_win_at_once(position: &dyn Position) -> bool {
        position
            .moves()
            .into_iter()
            .any(|played| position.after(played).ending() == Some(Ending::Win(position.to_move())))
    }

    #[test]
    fn it_never_misses_a_win_or_a_block_in_one() {
        let mut rng = Rng::new(7, 0);
        for spec in ["tictactoe:size=4", "mnk:width=7,height=5,k=3", "gomoku:size=7,exact=true", "laskermorris"] {
            let rules: Rules = spec.parse().unwrap();
            let (mut wins, mut blocks) = (0, 0);
            for _ in 0..12 {
                let mut position = rules.start();
                while let Some(&random) = rng.pick(&position.moves()) {
                    let side = position.to_move();
                    let chosen = position.after(hurried_choice(&rules, &*position, &mut rng));
                    let is_safe = |played| !can_win_at_once(&*position.after(played));
                    if can_win_at_once(&*position) {
                        assert_eq!(chosen.ending(), Some(Ending::Win(side)), "{:?}", position.board());
                        wins += 1;
                    } else if can_win_at_once(&*chosen) {
                        assert!(!position.moves().into_iter().any(is_safe), "{:?}", position.board());
                    } else if !is_safe(random) {
                        blocks += 1;
                    }
                    position.play(random);
                }
            }
            assert!(wins > 0 && blocks > 0, "{spec} tried {wins} wins and {blocks} blocks");
        }
    }
}
