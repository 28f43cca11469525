//! Guesses at the worth of a Go move, for the built-in search.

use super::grid::{Grid, GridIndex, Intersection, neighbours};
use crate::rules::Side;

/// What a legal move that captures `captures` stones gains. `None` if it only fills one of the side's own eyes.
pub fn gain(grid: &Grid, index: GridIndex, side: Side, captures: usize) -> Option<i32> {
    let around = neighbours(index);
    let count = |wanted: Intersection| around.iter().filter(|&&next| grid.at(next) == wanted).count() as i32;
    let touches_chain = |owner: Side, other_liberties: u32| {
        let has_them = |stone| grid.liberties(stone, owner, index, other_liberties + 1) == other_liberties;
        around.into_iter().any(|next| grid.at(next) == owner.into() && has_them(next))
    };

    let is_rescue = touches_chain(side, 0);
    let empty = count(Intersection::Empty);
    let rivals = count((!side).into());
    if empty == 0 && rivals == 0 && !is_rescue {
        return None;
    }
    let mut gain = 1 + 30 * captures as i32 + 2 * empty + 3 * rivals.min(1) - 2 * count(side.into());
    if empty < 2 && captures == 0 && grid.liberties(index, side, index, 2) < 2 {
        gain -= 30;
    } else if is_rescue {
        gain += 20;
    } else if touches_chain(!side, 1) {
        gain += 8;
    }
    Some(gain)
}
