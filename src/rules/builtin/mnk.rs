//! K in a line on a rectangular board. Tic-tac-toe and gomoku are cases of it.

use std::cmp::Reverse;
use std::hint::select_unpredictable;

use crate::rules::family::{GameFamily, RulesetResult};
use crate::rules::parameter::Parameter;
use crate::rules::{Board, CompiledPosition, Ending, Look, Move, MoveError, Point, Ruleset, Side, Verdict};

/// One column for each letter.
pub const MAX_SIDE: u8 = 26;

pub static FAMILY: GameFamily = GameFamily {
    name: "mnk",
    look: Look { title: "K in a row", side_styles: &[], board_style: "grid", board_colour: "" },
    description: "K or more in a row, column or diagonal win.",
    example_spec: "mnk:width=7,height=6,k=4",
    example_move: "d3",
    parameters: &[
        required("width", "The number of columns."),
        required("height", "The number of rows."),
        required("k", "The length of a winning line; it must fit on the board."),
    ],
    build: |values| Mnk { width: values[0] as u8, height: values[1] as u8, k: values[2] as u8, exact: false }.checked(),
};

const fn required(key: &'static str, description: &'static str) -> Parameter {
    Parameter::up_to(MAX_SIDE, key, description, None)
}

/// One step, as columns to the right and rows up.
type MnkDirection = (i8, i8);

const DIRECTIONS: [MnkDirection; 4] = [(1, 0), (0, 1), (1, 1), (1, -1)];

/// How many moves a search tries in each position: all of them on 4×4.
const SEARCH_WIDTH: usize = 16;

/// The size of a board, and the length of a winning line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mnk {
    pub width: u8,
    pub height: u8,
    pub k: u8,
    /// A line longer than `k` does not win.
    pub exact: bool,
}

impl Mnk {
    /// Fails if no line of `k` fits on the board.
    pub(super) fn checked(self) -> RulesetResult {
        if self.k > self.width.max(self.height) {
            return Err(format!("no line of {} fits on a {}x{} board", self.k, self.width, self.height));
        }
        Ok(Box::new(self))
    }

    pub fn point_of(played: Move) -> Point {
        let [row, column] = played.0.to_be_bytes();
        Point { column, row }
    }

    fn area(self) -> u16 {
        u16::from(self.width) * u16::from(self.height)
    }

    fn contains(self, point: Point) -> bool {
        point.column < self.width && point.row < self.height
    }

    /// The distance from a cell to the cell above it. Each row starts with one wall cell.
    fn stride(self) -> usize {
        usize::from(self.width) + 1
    }

    fn index(self, point: Point) -> usize {
        (usize::from(point.row) + 1) * self.stride() + usize::from(point.column) + 1
    }

    fn points(self) -> impl Iterator<Item = Point> {
        (0..self.height).flat_map(move |row| (0..self.width).map(move |column| Point { column, row }))
    }

    /// The point `steps` along `direction` from `origin`, if that is on the board.
    fn step(self, origin: Point, (right, up): MnkDirection, steps: i8) -> Option<Point> {
        let column = origin.column.checked_add_signed(right * steps)?;
        let row = origin.row.checked_add_signed(up * steps)?;
        Some(Point { column, row }).filter(|&point| self.contains(point))
    }
}

fn encode(point: Point) -> Move {
    Move(u16::from_be_bytes([point.row, point.column]))
}

impl Ruleset for Mnk {
    fn start(&self) -> Box<dyn CompiledPosition> {
        let mut cells: Box<[_]> = vec![Cell::Wall; (usize::from(self.height) + 2) * self.stride() + 1].into();
        for row in 0..self.height {
            for column in 0..self.width {
                cells[self.index(Point { column, row })] = Cell::Empty;
            }
        }
        Box::new(MnkPosition { shape: *self, cells, plies: 0, winning_stone: None })
    }

    fn notation(&self, played: Move) -> String {
        Self::point_of(played).name()
    }

    fn is_solvable(&self) -> bool {
        self.area() <= 9
    }

    fn as_mnk(&self) -> Option<Mnk> {
        Some(*self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    X,
    O,
    Empty,
    Wall,
}

impl From<Side> for Cell {
    fn from(side: Side) -> Self {
        if side == Side::X { Self::X } else { Self::O }
    }
}

#[derive(Clone)]
struct MnkPosition {
    shape: Mnk,
    /// The board with a border of wall cells, so that a walk along a line needs no test for the edge.
    cells: Box<[Cell]>,
    plies: u16,
    winning_stone: Option<Point>,
}

impl MnkPosition {
    fn stone(&self, point: Point) -> Option<Side> {
        match self.cells[self.shape.index(point)] {
            Cell::X => Some(Side::X),
            Cell::O => Some(Side::O),
            Cell::Empty | Cell::Wall => None,
        }
    }

    fn empty_points(&self) -> impl Iterator<Item = Point> {
        self.shape.points().filter(|&point| self.cells[self.shape.index(point)] == Cell::Empty)
    }

    /// The direction of the line that a stone of `side` at `origin` completes.
    fn line_through(&self, origin: Point, side: Side) -> Option<MnkDirection> {
        let Mnk { k, exact, .. } = self.shape;
        let start = self.shape.index(origin);
        let own = Cell::from(side);
        // The exact rule looks one cell further, to detect a line that is too long.
        let reach = k - 1 + u8::from(exact);
        DIRECTIONS.into_iter().find(|&(right, up)| {
            let step = isize::from(right) + isize::from(up) * self.shape.stride().cast_signed();
            let [back, forth] = [-step, step].map(|step| self.run_length(start, step, own, reach));
            if exact { back + forth + 1 == k } else { back + forth + 1 >= k }
        })
    }

    /// How many stones like `own` follow the cell `start` without a break, up to `reach`.
    fn run_length(&self, start: usize, step: isize, own: Cell, reach: u8) -> u8 {
        let mut end = start;
        let mut length = 0;
        // At a gap, `end` stops advancing. Breaking out of the loop would be slower, as the branch is mispredicted.
        for _ in 0..reach {
            let next = end.wrapping_add_signed(step);
            let goes_on = self.cells[next] == own;
            end = select_unpredictable(goes_on, next, end);
            length += u8::from(goes_on);
        }
        length
    }

    /// Estimates the value of a stone at `origin`: what it adds to the open lines of the side to move, plus the
    /// value of the opponent's lines that it blocks.
    fn gain(&self, origin: Point) -> i32 {
        let k = self.shape.k.cast_signed();
        // Each stone multiplies a line's value by four. Only the last eight do, so that the value cannot overflow.
        let worth = |stones: i8| if stones == 0 { 0 } else { 1 << (2 * (stones - (k - 8).max(0)).max(0)) };
        let mut gain = 0;
        for direction in DIRECTIONS {
            // Slides a window of `k` cells across `origin`, and counts each side's stones in it.
            let mut own = 0;
            let mut opposing = 0;
            let mut length = 0;
            let stone_at = |steps| self.shape.step(origin, direction, steps).map(|point| self.stone(point));
            for steps in 1 - k..k {
                let Some(entering) = stone_at(steps) else { continue };
                let leaving = if length == k { stone_at(steps - k).flatten() } else { None };
                length = (length + 1).min(k);
                let change = |side| i8::from(entering == Some(side)) - i8::from(leaving == Some(side));
                own += change(self.to_move());
                opposing += change(!self.to_move());
                if length == k && opposing == 0 {
                    gain += worth(own + 1) - worth(own);
                } else if length == k && own == 0 {
                    gain += worth(opposing);
                }
            }
        }
        gain
    }
}

impl CompiledPosition for MnkPosition {
    fn to_move(&self) -> Side {
        if self.plies.is_multiple_of(2) { Side::X } else { Side::O }
    }

    fn ending(&self) -> Option<Ending> {
        match self.winning_stone {
            Some(_) => Some(Ending::Win(!self.to_move())),
            None => (self.plies == self.shape.area()).then_some(Ending::Draw),
        }
    }

    fn verdict(&self) -> Option<Verdict> {
        let ending = self.ending()?;
        let Some(origin) = self.winning_stone else {
            return Some(Verdict {
                points: None,
                ending,
                detail: "board_full".into(),
                why: "the board is full".into(),
                line: Vec::new(),
            });
        };

        let winner = !self.to_move();
        let direction = self.line_through(origin, winner)?;
        let own = |steps| self.shape.step(origin, direction, steps).filter(|&point| self.stone(point) == Some(winner));
        let first = (0..).map(|steps| -steps).take_while(|&steps| own(steps).is_some()).last()?;
        let line: Vec<_> = (first..).map_while(own).collect();
        let names: Vec<_> = line.iter().copied().map(Point::name).collect();
        Some(Verdict {
            points: None,
            ending,
            detail: "line".into(),
            why: format!("{} in a row ({})", line.len(), names.join(" ")),
            line,
        })
    }

    fn legal_moves(&self, moves: &mut Vec<Move>) {
        moves.clear();
        if self.ending().is_none() {
            moves.reserve(self.shape.area().into());
            // `for_each` runs the nested iterator as two plain loops, which `for` and `extend` do not.
            self.empty_points().for_each(|point| moves.push(encode(point)));
        }
    }

    fn promising_moves(&self, moves: &mut Vec<(Move, i32)>) {
        moves.clear();
        let rated = |point| (encode(point), self.gain(point));
        // An immediate win comes first, and then a block of the opponent's.
        for side in [self.to_move(), !self.to_move()] {
            moves.extend(self.empty_points().filter(|&point| self.line_through(point, side).is_some()).map(rated));
            if !moves.is_empty() {
                return;
            }
        }
        moves.extend(self.empty_points().map(rated));
        moves.sort_by_key(|&(_, gain)| Reverse(gain));
        moves.truncate(SEARCH_WIDTH);
    }

    fn parse(&self, text: &str) -> Result<Move, MoveError> {
        let corner = Point { column: self.shape.width - 1, row: self.shape.height - 1 };
        let point = Point::parse(text.trim()).ok_or_else(|| {
            MoveError::malformed(format!("which is not a column letter and a row number, from a1 to {corner}"))
        })?;
        if !self.shape.contains(point) {
            return Err(MoveError::illegal(format!("which is off the board (a1 to {corner})")));
        }
        match self.stone(point) {
            Some(_) => Err(MoveError::illegal("which is taken")),
            None => Ok(encode(point)),
        }
    }

    fn play(&mut self, legal: Move) {
        let point = Mnk::point_of(legal);
        let side = self.to_move();
        self.cells[self.shape.index(point)] = side.into();
        self.plies += 1;
        let has_enough_stones = self.plies.div_ceil(2) >= self.shape.k.into();
        if has_enough_stones && self.line_through(point, side).is_some() {
            self.winning_stone = Some(point);
        }
    }

    fn board(&self) -> Board {
        Board::draw(self.shape.width, self.shape.height, |point| self.stone(point).map_or(Board::EMPTY, Side::mark))
    }

    fn duplicate(&self) -> Box<dyn CompiledPosition> {
        Box::new(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::random::Rng;
    use crate::rules::{Compiled, MoveFault};

    fn after(spec: &str, moves: &str) -> Box<dyn CompiledPosition> {
        let mut position = spec.parse::<Compiled>().unwrap().start();
        for text in moves.split_whitespace() {
            assert_eq!(position.ending(), None);
            position.play(position.parse(text).unwrap());
        }
        position
    }

    /// Writes out every row, column and diagonal as text, and looks for a run in it.
    fn naive_ending(rows: &[String], shape: Mnk) -> Option<Ending> {
        let mut lines = std::collections::HashMap::<_, String>::new();
        for (y, row) in (0i32..).zip(rows) {
            for (x, mark) in (0i32..).zip(row.chars()) {
                for line in [('-', y), ('|', x), ('/', x + y), ('\\', x - y)] {
                    lines.entry(line).or_default().push(mark);
                }
            }
        }
        let k = usize::from(shape.k);
        let has_won = |side: &Side| {
            let mut runs = lines.values().flat_map(|line| line.split(|mark| mark != side.mark()));
            runs.any(|run| if shape.exact { run.len() == k } else { run.len() >= k })
        };
        let is_full = !rows.concat().contains('.');
        Side::BOTH.into_iter().find(has_won).map(Ending::Win).or(is_full.then_some(Ending::Draw))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

        #[test]
        fn endings_agree_with_a_naive_scan(width in 1..=26u8, height in 1..=9u8, k in 1..=6u8, exact: bool, tall: bool, seed: u64) {
            let shape = if tall { Mnk { width: height, height: width, k, exact } } else { Mnk { width, height, k, exact } };
            let mut position = shape.start();
            let mut rng = Rng::new(seed, 0);
            while let Some(&legal) = rng.pick(&position.moves()) {
                prop_assert_eq!(position.parse(&shape.notation(legal)), Ok(legal));
                position.play(legal);
                prop_assert_eq!(position.ending(), naive_ending(&position.board().rows, shape));
            }
            prop_assert!(position.verdict().is_some());
        }

        #[test]
        fn any_text_is_judged_without_a_panic(text in "\\PC{0,4}|[a-zA-Z][0-9]{1,3}") {
            let position = after("tictactoe:size=26", "");
            if let Ok(legal) = position.parse(&text) {
                prop_assert!(position.moves().contains(&legal));
            }
        }
    }

    #[test]
    fn a1_is_the_bottom_left() {
        assert_eq!(after("mnk:width=3,height=2,k=3", "a1 C2").board().rows, ["..O", "X.."]);
    }

    #[test]
    fn a_win_on_the_last_empty_point_is_a_win() {
        let verdict = after("tictactoe", "a1 b1 c1 a2 b2 a3 b3 c2 c3").verdict().unwrap();
        assert_eq!(verdict.ending, Ending::Win(Side::X));
        assert_eq!(verdict.why, "3 in a row (a1 b2 c3)");
    }

    #[test]
    fn six_in_a_row_wins_unless_the_rule_is_exact() {
        let overline = "a1 a3 b1 b3 c1 c3 e1 e5 f1 f5 d1";
        assert_eq!(after("gomoku", overline).verdict().unwrap().line.len(), 6);
        assert_eq!(after("gomoku:exact=true", overline).ending(), None);
    }

    #[test]
    fn malformed_text_is_told_apart_from_an_illegal_move() {
        let position = after("tictactoe", "b2");
        let fault = |text| position.parse(text).unwrap_err().fault;
        assert_eq!([fault("b2"), fault("d1"), fault("a4")], [MoveFault::Illegal; 3]);
        assert_eq!([fault(""), fault("2b"), fault("a1 a2")], [MoveFault::Malformed; 3]);
    }
}
