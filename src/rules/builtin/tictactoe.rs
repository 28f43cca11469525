//! Tic-tac-toe on N×N. The only lines of N are the rows, the columns and the main diagonals.

use super::mnk::{MAX_SIDE, Mnk};
use crate::rules::family::GameFamily;
use crate::rules::parameter::Parameter;
use crate::rules::{Look, Ruleset};

pub static FAMILY: GameFamily = GameFamily {
    name: "tictactoe",
    look: Look { title: "Tic-tac-toe", side_styles: &[], board_style: "grid", board_colour: "" },
    description: "A whole row, column or main diagonal wins.",
    example_spec: "tictactoe:size=4",
    example_move: "b2",
    parameters: &[Parameter::up_to(MAX_SIDE, "size", "The number of rows and of columns.", Some(3))],
    build: |values| square(values[0] as u8).checked(),
};

pub fn classic() -> Box<dyn Ruleset> {
    Box::new(square(3))
}

fn square(size: u8) -> Mnk {
    Mnk { width: size, height: size, k: size, exact: false }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use crate::rules::{Compiled, CompiledPosition, Ending, Side};

    #[derive(Default)]
    struct GameTreeCounts {
        positions: HashSet<Vec<String>>,
        /// X's wins, O's wins, and draws.
        games: [u64; 3],
        /// The probability of each outcome under random play, in units of 1/9!, which keeps every value whole.
        chances: [u64; 3],
    }

    impl GameTreeCounts {
        fn visit(&mut self, position: &dyn CompiledPosition, chance: u64) {
            self.positions.insert(position.board().rows);
            let outcome = match position.ending() {
                Some(Ending::Win(Side::X)) => 0,
                Some(Ending::Win(_)) => 1,
                Some(Ending::Draw) => 2,
                None => {
                    let moves = position.moves();
                    for &legal in &moves {
                        self.visit(&*position.after(legal), chance / moves.len() as u64);
                    }
                    return;
                }
            };
            self.games[outcome] += 1;
            self.chances[outcome] += chance;
        }
    }

    #[test]
    fn three_by_three_has_the_known_counts_and_chances() {
        let whole = 362_880;
        let mut counts = GameTreeCounts::default();
        counts.visit(&*Compiled::default().start(), whole);
        assert_eq!(counts.positions.len(), 5_478);
        assert_eq!(counts.games, [131_184, 77_904, 46_080]);
        assert_eq!(counts.games.iter().sum::<u64>(), 255_168);
        assert_eq!(counts.chances, [whole * 737 / 1260, whole * 121 / 420, whole * 8 / 63]);
    }
}
