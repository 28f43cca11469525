//! Counts the sequences of moves from a position, for `referee rules check --perft`.

use super::check::ScriptCheckFailure;
use crate::rules::{Position, Step, Viewer};

/// How many sequences of 1, 2, ... `depth` moves there are from here, under this position's deal. A pass is a move,
/// and so is each of the moves that are made at once.
pub fn count_sequences(from: &Position, depth: usize) -> Result<Vec<u64>, ScriptCheckFailure> {
    let mut counts = vec![0; depth];
    // An explicit stack, because a game may be thousands of moves deep. Each item has the next step's moves so far.
    let mut unvisited = vec![(from.clone(), Step::default())];
    while let Some((mut position, mut step)) = unvisited.pop() {
        if step.moves.len() == position.movers().len() {
            if let Err(error) = position.play_step(&step) {
                let mut moves = position.history(Viewer::Replay(None));
                moves.extend(step.moves.into_iter().map(|(_, text)| text.into()));
                return Err(ScriptCheckFailure { error, moves });
            }
            step = Step::default();
        }
        let Some(side) = position.movers().iter().nth(step.moves.len()) else { continue };
        let moves = position.legal_moves(side);
        let height = (position.ply_of(side) - from.ply()) as usize;
        if let Some(count) = counts.get_mut(height) {
            *count += moves.len() as u64;
        }
        if height + 1 < depth {
            for text in moves {
                let mut longer = step.clone();
                longer.moves.push((side, text.into()));
                unvisited.push((position.clone(), longer));
            }
        }
    }
    Ok(counts)
}
