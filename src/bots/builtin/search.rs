//! Alpha-beta search, for classic games.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::expectimax;
use super::search_node::{ScriptNode, SearchNode};
use crate::random::Rng;
use crate::rules::{Ending, Move, Position};

/// Above any sum of gains. A win scores this, less the plies that it takes.
const WIN: i32 = 1_000_000_000;

/// Deep enough to take a win in one and to block the opponent's.
const SAFE_DEPTH: i32 = 2;
const MAX_DEPTH: i32 = 32;

/// However slow a script is, no search of it keeps its thread for longer.
const MAX_SCRIPT_TIME: Duration = Duration::from_secs(1);

/// Searches by iterative deepening, and calls `found` with the best move at each depth.
///
/// Under compiled rules, the first move reported is perfect on a solvable board, and on any other board misses no win
/// or block in one. `should_stop` is called only after that first move. A script may be too slow for that depth, or may
/// fail, and then the search reports the best move that it has.
pub fn search(position: &Position, rng: &mut Rng, should_stop: &dyn Fn() -> bool, mut found: impl FnMut(Move)) {
    match position {
        Position::Compiled { rules, position, .. } => {
            let first_depth = if rules.is_solvable() { MAX_DEPTH } else { SAFE_DEPTH };
            let mut search = AlphaBeta { positions: 0, should_stop, may_stop: false };
            search.deepen(&position.duplicate(), first_depth, rng, |best, _| found(best));
        }
        Position::Scripted { script_position, .. } => {
            let Some(root) = script_position.clone().map(ScriptNode::new) else { return };
            let began = Instant::now();
            let should_stop = &|| should_stop() || began.elapsed() > MAX_SCRIPT_TIME;
            if !position.terms().kind.is_classic() {
                return expectimax::search(position, rng, should_stop, found);
            }
            let mut search = AlphaBeta { positions: 0, should_stop, may_stop: true };

            // A random or shallow move is reported only if the search ends before it reaches a safe depth.
            let mut fallback = rng.pick(&position.moves()).copied();
            search.deepen(&root, 1, rng, |best, depth| {
                if depth >= SAFE_DEPTH {
                    fallback = None;
                    found(best);
                } else {
                    fallback = Some(best);
                }
            });
            if let Some(fallback) = fallback {
                found(fallback);
            }
        }
    }
}

struct AlphaBeta<'a> {
    /// How many positions have been counted towards the limit.
    positions: u32,
    should_stop: &'a dyn Fn() -> bool,
    may_stop: bool,
}

/// The state of the search at one node. Scores are those of the side to move.
#[derive(Clone, Copy)]
struct SearchFrame {
    plies_from_root: i32,
    depth_left: i32,
    /// The sum of the gains that led here.
    balance: i32,
    alpha: i32,
    beta: i32,
}

impl SearchFrame {
    fn root(depth: i32) -> Self {
        Self { plies_from_root: 0, depth_left: depth, balance: 0, alpha: -WIN, beta: WIN }
    }

    fn after(self, gain: i32) -> Self {
        Self {
            plies_from_root: self.plies_from_root + 1,
            depth_left: self.depth_left - 1,
            balance: -(self.balance + gain),
            alpha: -self.beta,
            beta: -self.alpha,
        }
    }
}

impl AlphaBeta<'_> {
    /// Gives `found` the best move at each depth, and that depth.
    fn deepen(&mut self, root: &impl SearchNode, first_depth: i32, rng: &mut Rng, mut found: impl FnMut(Move, i32)) {
        let mut candidates = root.candidates();
        rng.shuffle(&mut candidates);
        if let [(only, _)] = candidates[..] {
            return found(only, MAX_DEPTH);
        }
        for depth in first_depth..=MAX_DEPTH {
            let Some((best, score)) = self.best_of(root, &candidates, SearchFrame::root(depth)) else { return };
            // The best move so far goes first: it prunes most, and it stays the choice on a tie.
            candidates[..=best].rotate_right(1);
            found(candidates[0].0, depth);
            if score.abs() >= WIN - MAX_DEPTH {
                return;
            }
            self.may_stop = true;
        }
    }

    /// The index and score of the best candidate, or `None` if the search was stopped.
    fn best_of(
        &mut self,
        position: &impl SearchNode,
        candidates: &[(Move, i32)],
        mut frame: SearchFrame,
    ) -> Option<(usize, i32)> {
        let mut best = None;
        for (index, &(candidate, gain)) in candidates.iter().enumerate() {
            let score = -self.score(&position.after(candidate)?, frame.after(gain))?;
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

    fn score<T: SearchNode>(&mut self, position: &T, frame: SearchFrame) -> Option<i32> {
        let ending = position.ending();
        if T::IS_EXPENSIVE || (ending.is_none() && frame.depth_left > 0) {
            self.positions += 1;
            if self.may_stop && (self.positions > T::MAX_POSITIONS || (self.should_stop)()) {
                return None;
            }
        }
        match ending {
            Some(Ending::Win(side)) if side == position.to_move() => return Some(WIN - frame.plies_from_root),
            Some(Ending::Win(_)) => return Some(frame.plies_from_root - WIN),
            Some(Ending::Draw) => return Some(0),
            None if frame.depth_left == 0 => return Some(frame.balance + position.evaluation()),
            None => {}
        }
        let mut candidates = position.candidates();
        candidates.sort_by_key(|&(_, gain)| Reverse(gain));
        self.best_of(position, &candidates, frame).map(|(_, score)| score)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Viewer;
    use crate::rules::{Opening, Rules, Side};

    /// The choice of a search that is given no time at all.
    fn choice_with_no_time(position: &Position, rng: &mut Rng) -> Move {
        let mut best = None;
        search(position, rng, &|| true, |found| best = Some(found));
        best.unwrap()
    }

    fn after(position: &Position, legal: Move) -> Position {
        let mut next = position.clone();
        next.play(legal).unwrap();
        next
    }

    fn count_lines(position: &Position, bot: Side, rng: &mut Rng) -> u32 {
        assert_ne!(position.ending(), Some(Ending::Win(!bot)), "{:?}", position.board(Viewer::Public));
        if position.ending().is_some() {
            return 1;
        }
        let moves = if position.to_move() == bot { vec![choice_with_no_time(position, rng)] } else { position.moves() };
        moves.into_iter().map(|played| count_lines(&after(position, played), bot, rng)).sum()
    }

    /// The searches stop at a count of positions instead of a time, far short of what a game's clock allows.
    fn wins_against_random(spec: &str) -> usize {
        let wins = |&seed: &u64| {
            let bot = Side::BOTH[seed as usize % 2];
            let mut rng = Rng::new(seed, 0);
            let mut position = Position::start(&spec.parse().unwrap()).unwrap();
            while let Some(&(mut chosen)) = rng.pick(&position.moves()) {
                if position.to_move() == bot {
                    let positions = std::cell::Cell::new(0);
                    search(&position, &mut rng, &|| positions.replace(positions.get() + 1) > 120, |found| {
                        chosen = found
                    });
                }
                position.play(chosen).unwrap();
            }
            position.ending() == Some(Ending::Win(bot))
        };
        (0..10).filter(wins).count()
    }

    #[test]
    fn minimax_wins_nine_games_in_ten_against_random_in_each_shipped_script() {
        for spec in ["othello", "connect4", "ultimate", "kalah"] {
            let wins = wins_against_random(spec);
            assert!(wins >= 9, "{spec}: {wins}");
        }
    }

    #[test]
    fn minimax_is_unbeaten_on_every_three_by_three_line_as_both_sides() {
        let rules = Rules::default();
        for seed in 0..4 {
            for bot in Side::BOTH {
                assert!(count_lines(&Position::start(&rules).unwrap(), bot, &mut Rng::new(seed, 0)) > 50);
            }
        }
    }

    #[test]
    fn minimax_beats_random_at_chess_and_go() {
        for spec in ["chess", "go:size=7"] {
            let wins = wins_against_random(spec);
            assert!(wins >= 9, "{spec}: {wins}");
        }
    }

    #[test]
    fn minimax_takes_a_mate_in_one_or_a_free_piece() {
        for (fen, expected) in [
            ("6k1/5ppp/8/8/8/7n/6P1/R3K3 w - -", "a1a8"),
            ("rnb1kbnr/pppp1ppp/8/4p3/4P2q/5N2/PPPP1PPP/RNBQKB1R w KQkq -", "f3h4"),
            ("4k3/8/2p5/3r4/n7/8/8/3QK3 w - -", "d1a4"),
        ] {
            let position = Opening::set_up(&"chess".parse().unwrap(), fen).unwrap();
            let mut best = None;
            search(&position, &mut Rng::new(1, 0), &|| false, |found| best = Some(found));
            assert_eq!(position.notation(best.unwrap()), expected);
            assert_eq!(position.notation(choice_with_no_time(&position, &mut Rng::new(1, 0))), expected);
        }
    }

    #[test]
    fn minimax_ends_a_game_of_go_by_passing() {
        let mut rng = Rng::new(1, 0);
        let mut position = Position::start(&"go:size=9".parse().unwrap()).unwrap();
        while position.ending().is_none() {
            position.play(choice_with_no_time(&position, &mut rng)).unwrap();
        }
        assert_eq!(position.verdict().unwrap().detail, "area");
        assert!((60..400).contains(&position.ply()), "{}", position.ply());
    }

    fn can_win_at_once(position: &Position) -> bool {
        position
            .moves()
            .into_iter()
            .any(|played| after(position, played).ending() == Some(Ending::Win(position.to_move())))
    }

    #[test]
    fn minimax_never_misses_a_win_or_a_block_in_one() {
        let mut rng = Rng::new(7, 0);
        for spec in ["tictactoe:size=4", "mnk:width=7,height=5,k=3", "gomoku:size=7,exact=true", "laskermorris"] {
            let rules: Rules = spec.parse().unwrap();
            let mut wins = 0;
            let mut blocks = 0;
            for _ in 0..12 {
                let mut position = Position::start(&rules).unwrap();
                while let Some(&random) = rng.pick(&position.moves()) {
                    let side = position.to_move();
                    let chosen = after(&position, choice_with_no_time(&position, &mut rng));
                    let is_safe = |played| !can_win_at_once(&after(&position, played));
                    if can_win_at_once(&position) {
                        assert_eq!(chosen.ending(), Some(Ending::Win(side)), "{:?}", position.board(Viewer::Public));
                        wins += 1;
                    } else if can_win_at_once(&chosen) {
                        assert!(!position.moves().into_iter().any(is_safe), "{:?}", position.board(Viewer::Public));
                    } else if !is_safe(random) {
                        blocks += 1;
                    }
                    position.play(random).unwrap();
                }
            }
            assert!(wins > 0, "{spec} tried no win");
            assert!(blocks > 0, "{spec} tried no block");
        }
    }
}
