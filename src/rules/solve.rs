//! Perfect play, for rules that are [solvable](super::Ruleset::is_solvable).

use super::{Compiled, CompiledPosition, Ending, Move, Side};

/// A move that lost a game which perfect play would have drawn or won.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blunder {
    pub ply: usize,
    pub side: Side,
    pub played: String,
    /// The moves that would not have lost.
    pub holding: Vec<String>,
}

/// Whether `side` wins from here, whatever its opponent does.
pub fn can_force_win(position: &dyn CompiledPosition, side: Side) -> bool {
    if let Some(ending) = position.ending() {
        return ending == Ending::Win(side);
    }
    let mut candidates = Vec::new();
    position.promising_moves(&mut candidates);
    let mut wins = candidates.into_iter().map(|(candidate, _)| can_force_win(&*position.after(candidate), side));
    if position.to_move() == side { wins.any(|wins| wins) } else { wins.all(|wins| wins) }
}

/// The loser's last move at which another move would have avoided the loss. `moves` are a finished game.
pub fn losing_move(rules: &Compiled, moves: &[Move]) -> Option<Blunder> {
    if !rules.is_solvable() {
        return None;
    }
    let Ending::Win(winner) = rules.position_after(moves).ending()? else { return None };

    for ply in (0..moves.len()).rev() {
        let position = rules.position_after(&moves[..ply]);
        if position.to_move() == winner {
            continue;
        }
        let mut holding = position.moves();
        holding.retain(|&legal| !can_force_win(&*position.after(legal), winner));
        if !holding.is_empty() {
            return Some(Blunder {
                ply,
                side: !winner,
                played: rules.notation(moves[ply]),
                holding: rules.notations(&holding),
            });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blunder_in(game: &str) -> Option<(usize, String)> {
        let rules = Compiled::default();
        let mut moves = Vec::new();
        for text in game.split(' ') {
            moves.push(rules.position_after(&moves).parse(text).unwrap());
        }
        losing_move(&rules, &moves).map(|found| (found.ply, found.holding.join(" ")))
    }

    #[test]
    fn only_the_centre_holds_against_a_corner() {
        assert_eq!(blunder_in("a1 b1 b2 c3 a3 a2 c1"), Some((1, "b2".into())));
    }

    #[test]
    fn a_mistake_that_went_unpunished_is_not_the_losing_move() {
        assert_eq!(blunder_in("a1 b1 c1 a2 b2 a3 c3").map(|found| found.0), Some(3));
    }

    #[test]
    fn a_draw_has_no_losing_move() {
        assert_eq!(blunder_in("b2 a1 a2 c2 b1 b3 a3 c1 c3"), None);
    }
}
