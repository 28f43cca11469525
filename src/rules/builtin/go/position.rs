//! A Go position: whose turn it is, which moves are legal, and the score.

use std::cmp::{Ordering, Reverse};
use std::sync::{Arc, LazyLock};

use super::grid::{self, Grid, GridIndex, Intersection};
use super::history::GoHistory;
use super::{COLUMNS, Go, NINTH_COLUMN, PASS, suggestions, vertex};
use crate::rules::drawing::{Drawing, Piece};
use crate::rules::{Board, CompiledPosition, Ending, Move, MoveError, Point, Side, Verdict};

/// How many stones a search tries in each position.
const SEARCH_WIDTH: usize = 12;

/// By the size of the board.
static DRAWINGS: LazyLock<Vec<Arc<Drawing>>> = LazyLock::new(|| {
    let stone = |side: Side| Piece {
        mark: side.mark(),
        side: Some(side),
        shape: "disc".into(),
        glyph: String::new(),
        colour: String::new(),
    };
    let drawing = |size: usize| Drawing {
        style: "lines".into(),
        pieces: Side::BOTH.map(stone).into(),
        columns: COLUMNS[..size].into(),
        ..Drawing::default()
    };
    (0..=COLUMNS.len()).map(drawing).map(Arc::new).collect()
});

#[derive(Clone)]
pub struct GoPosition {
    rules: Go,
    grid: Grid,
    history: GoHistory,
    plies: u16,
    passes_in_a_row: u8,
}

/// Why a stone may not be put on a point.
enum Forbidden {
    Taken,
    Suicide,
    Repetition,
}

impl GoPosition {
    pub fn new(rules: Go) -> Self {
        Self { rules, grid: Grid::new(rules.size), history: GoHistory::default(), plies: 0, passes_in_a_row: 0 }
    }

    /// Black's area, less White's and the komi.
    pub fn margin(&self) -> f64 {
        let areas = self.grid.areas();
        f64::from(areas.x) - f64::from(areas.o) - self.rules.komi()
    }

    fn has_ended(&self) -> bool {
        self.passes_in_a_row >= 2 || self.plies >= self.rules.max_plies()
    }

    /// Returns how many stones the move captures.
    fn check(&self, index: GridIndex) -> Result<usize, Forbidden> {
        if self.grid.at(index) != Intersection::Empty {
            return Err(Forbidden::Taken);
        }
        let side = self.to_move();
        let captured = self.grid.captures(index, side);
        if captured.is_empty() && !self.grid.would_have_liberty(index, side) {
            return Err(Forbidden::Suicide);
        }
        if self.history.would_repeat(side, index, &captured) {
            return Err(Forbidden::Repetition);
        }
        Ok(captured.len())
    }

    fn read_vertex(&self, text: &str) -> Result<Point, MoveError> {
        let size = self.rules.size;
        let corner = || vertex(Point { column: size - 1, row: size - 1 });
        let Some(Point { column: letter, row }) = Point::parse(text) else {
            let why = format!("which is neither pass nor a column letter and a row number, from a1 to {}", corner());
            return Err(MoveError::malformed(why));
        };
        if letter == NINTH_COLUMN {
            return Err(MoveError::malformed("but Go has no column i: j comes after h"));
        }
        let column = letter - u8::from(letter > NINTH_COLUMN);
        if column >= size || row >= size {
            return Err(MoveError::illegal(format!("which is off the board (a1 to {})", corner())));
        }
        Ok(Point { column, row })
    }
}

impl CompiledPosition for GoPosition {
    fn to_move(&self) -> Side {
        Side::BOTH[usize::from(self.plies % 2)]
    }

    fn ending(&self) -> Option<Ending> {
        if !self.has_ended() {
            return None;
        }
        Some(match self.margin().partial_cmp(&0.0) {
            Some(Ordering::Greater) => Ending::Win(Side::X),
            Some(Ordering::Less) => Ending::Win(Side::O),
            _ => Ending::Draw,
        })
    }

    fn verdict(&self) -> Option<Verdict> {
        let ending = self.ending()?;
        let areas = self.grid.areas();
        let lead = match ending {
            Ending::Win(Side::X) => format!("Black leads by {}", self.margin()),
            Ending::Win(_) => format!("White leads by {}", -self.margin()),
            Ending::Draw => "the scores are equal".into(),
        };
        let score = format!("{lead} (Black's area {}, White's {}, komi {})", areas.x, areas.o, self.rules.komi());
        let (detail, why) = match self.passes_in_a_row {
            2.. => ("area", score),
            _ => ("move_limit", format!("at the limit of {} moves, {score}", self.plies)),
        };
        Some(Verdict { ending, points: None, detail: detail.into(), why, line: Vec::new() })
    }

    fn legal_moves(&self, moves: &mut Vec<Move>) {
        moves.clear();
        if !self.has_ended() {
            moves.extend(self.grid.indexes().filter(|&index| self.check(index).is_ok()).map(Move));
            moves.push(PASS);
        }
    }

    fn promising_moves(&self, moves: &mut Vec<(Move, i32)>) {
        moves.clear();
        if self.has_ended() {
            return;
        }
        for index in self.grid.indexes() {
            if let Ok(captures) = self.check(index)
                && let Some(gain) = suggestions::gain(&self.grid, index, self.to_move(), captures)
            {
                moves.push((Move(index), gain));
            }
        }
        // Moves with equal gains are taken from all over the board, and not from its first rows.
        let scattered = |index: u16| (index ^ self.plies).wrapping_mul(40_503);
        moves.sort_unstable_by_key(|&(Move(index), gain)| (Reverse(gain), scattered(index)));
        moves.truncate(SEARCH_WIDTH);
        moves.push((PASS, 0));
    }

    fn parse(&self, text: &str) -> Result<Move, MoveError> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("pass") {
            return Ok(PASS);
        }
        let index = grid::index_of(self.read_vertex(text)?);
        match self.check(index) {
            Ok(_) => Ok(Move(index)),
            Err(Forbidden::Taken) => Err(MoveError::illegal("which is taken")),
            Err(Forbidden::Suicide) => Err(MoveError::illegal("which is suicide: the stone would have no liberty")),
            Err(Forbidden::Repetition) => Err(MoveError::illegal("which repeats an earlier position (ko or superko)")),
        }
    }

    fn play(&mut self, legal: Move) {
        let side = self.to_move();
        self.plies += 1;
        if legal == PASS {
            self.passes_in_a_row += 1;
            return;
        }
        self.passes_in_a_row = 0;
        let captured = self.grid.captures(legal.0, side);
        for &stone in &captured {
            self.grid.set(stone, Intersection::Empty);
        }
        self.grid.set(legal.0, side.into());
        self.history.record(side, legal.0, &captured);
    }

    fn board(&self) -> Board {
        let size = self.rules.size;
        let board = Board::draw(size, size, |point| match self.grid.at(grid::index_of(point)) {
            Intersection::Black => 'X',
            Intersection::White => 'O',
            Intersection::Empty | Intersection::Wall => Board::EMPTY,
        });
        Board { drawing: DRAWINGS.get(usize::from(size)).cloned(), ..board }
    }

    fn duplicate(&self) -> Box<dyn CompiledPosition> {
        Box::new(self.clone())
    }
}
