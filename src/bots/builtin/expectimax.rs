//! Search for games with chance, an order of their own, or other than two sides. It assumes that all the other sides
//! play against the searcher, and averages a move that draws over a few deals of its own.

use crate::random::Rng;
use crate::rules::script::ScriptPosition;
use crate::rules::{Deal, Ending, Move, Position, Side, Step, Verdict};

/// Ends a search before the clock does, so that with time to spare one seed gives one game.
const MAX_POSITIONS: u32 = 3_000;
const MAX_DEPTH: u32 = 32;

/// How many deals a move that draws is averaged over: the first move, and each later one.
const DEALS_AT_ROOT: u64 = 24;
const DEALS_BELOW_ROOT: u64 = 4;

/// The value of a win, or of the most points. Any `worth` counts for less.
const WIN: f64 = 1e6;

/// Searches by iterative deepening, and calls `found` with the best move at each depth, or else with a random one.
pub fn search(position: &Position, rng: &mut Rng, should_stop: &dyn Fn() -> bool, mut found: impl FnMut(Move)) {
    let Some(root) = position.script_position() else { return };
    let side = position.to_move();
    let mut moves = position.moves();
    rng.shuffle(&mut moves);
    let most_points = position.terms().point_range.map_or(1.0, |range| range.max.abs().max(range.min.abs()));
    let mut search = Expectimax { side, seed: rng.next_seed(), most_points, positions: 0, should_stop };

    let mut fallback = moves.first().copied();
    for depth in (1..=MAX_DEPTH).take_while(|_| moves.len() > 1) {
        let value_of = |&legal: &Move| {
            let step = Step::single(side, &position.notation(legal));
            Some((legal, search.value_of_step(root, &step, depth, DEALS_AT_ROOT)?))
        };
        let Some(values) = moves.iter().map(value_of).collect::<Option<Vec<_>>>() else { break };
        if let Some((best, _)) = values.into_iter().max_by(|(_, first), (_, second)| first.total_cmp(second)) {
            fallback = None;
            found(best);
        }
    }
    if let Some(fallback) = fallback {
        found(fallback);
    }
}

struct Expectimax<'a> {
    /// All values are this side's.
    side: Side,
    /// Fixes the search's own deals.
    seed: u64,
    most_points: f64,
    positions: u32,
    should_stop: &'a dyn Fn() -> bool,
}

impl Expectimax<'_> {
    /// `None` if the search was stopped, or the rules failed.
    fn value_of_step(&mut self, from: &ScriptPosition, step: &Step, depth: u32, deals: u64) -> Option<f64> {
        let mut total = 0.0;
        for _ in 0..deals {
            self.positions += 1;
            if self.positions > MAX_POSITIONS || (self.should_stop)() {
                return None;
            }
            let (next, worth) = from.explore(step, Deal::new(self.seed, self.positions.into()), self.side).ok()?;
            let value = self.value_of(&next, worth, depth - 1)?;
            if next.progress.draws_taken == from.progress.draws_taken {
                return Some(value);
            }
            total += value;
        }
        Some(total / deals as f64)
    }

    fn value_of(&mut self, position: &ScriptPosition, worth: f64, depth: u32) -> Option<f64> {
        if let Some(verdict) = &position.verdict {
            // A result that comes sooner counts for a little more, so that a won game is finished.
            return Some(self.value_of_result(verdict) * (1.0 + f64::from(depth) / 1000.0));
        }
        let mover = position.movers.first()?;
        let listed = position.listed(mover).filter(|_| depth > 0 && position.movers.len() == 1);
        let Some(listed) = listed else { return Some(worth.clamp(-WIN / 2.0, WIN / 2.0)) };

        let better = if mover == self.side { f64::max } else { f64::min };
        let mut best = None;
        for text in listed.texts() {
            let value = self.value_of_step(position, &Step::single(mover, text), depth, DEALS_BELOW_ROOT)?;
            best = Some(best.map_or(value, |best| better(best, value)));
        }
        best
    }

    fn value_of_result(&self, verdict: &Verdict) -> f64 {
        match (&verdict.points, verdict.ending) {
            (Some(points), _) => WIN * points[self.side] / self.most_points.max(f64::EPSILON),
            (None, Ending::Win(winner)) if winner == self.side => WIN,
            (None, Ending::Win(_)) => -WIN,
            (None, Ending::Draw) => 0.0,
        }
    }
}
