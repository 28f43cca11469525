//! Lasker Morris: Nine Men's Morris with ten stones, in which placing and sliding may alternate.

use crate::rules::family::{GameFamily, side_style};
use crate::rules::{Board, CompiledPosition, Ending, Look, Move, MoveError, Point, Ruleset, Side, SidePair, Verdict};
use crate::text::quoted;

pub static FAMILY: GameFamily = GameFamily {
    name: "laskermorris",
    look: Look {
        title: "Lasker Morris",
        side_styles: &[side_style(Side::X, "Blue", "#1450b8"), side_style(Side::O, "Orange", "#ff8a1f")],
        board_style: "lines",
        board_colour: "#f0dcb0",
    },
    description: "Three in a line capture a stone. A side with fewer than three stones, or with no move, loses.",
    example_spec: "laskermorris",
    example_move: "h1 d1 r0",
    parameters: &[],
    build: |_| Ok(Box::new(LaskerMorris)),
};

const STONES: u32 = 10;
const QUIET_PLIES_TO_DRAW: u8 = 20;

/// The words of a move, by their code: the 24 points, the two hands, and "no capture".
const WORDS: [&str; 27] = [
    "a1", "d1", "g1", "b2", "d2", "f2", "c3", "d3", "e3", "a4", "b4", "c4", "e4", "f4", "g4", "c5", "d5", "e5", "b6",
    "d6", "f6", "a7", "d7", "g7", "h1", "h2", "r0",
];
const POINTS: u8 = 24;
const HANDS: SidePair<u8> = SidePair { x: 24, o: 25 };
const NO_CAPTURE: u8 = 26;

/// Two points are adjacent when they are neighbours in one of these.
#[rustfmt::skip]
const MILLS: [[u8; 3]; 16] = [
    [0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 10, 11], [12, 13, 14], [15, 16, 17], [18, 19, 20], [21, 22, 23],
    [0, 9, 21], [3, 10, 18], [6, 11, 15], [1, 4, 7], [16, 19, 22], [8, 12, 17], [5, 13, 20], [2, 14, 23],
];

/// A set of points, one bit each.
type PointSet = u32;

const ALL_POINTS: PointSet = (1 << POINTS) - 1;

/// The set that holds only this point. Empty for a word that is not a point.
fn bit(word: u8) -> PointSet {
    (1 << word) & ALL_POINTS
}

fn members(points: PointSet) -> impl Iterator<Item = u8> {
    (0..POINTS).filter(move |&point| points & bit(point) != 0)
}

fn mills() -> impl Iterator<Item = PointSet> {
    MILLS.iter().map(|&[a, b, c]| bit(a) | bit(b) | bit(c))
}

/// Every pair of adjacent points.
fn links() -> impl Iterator<Item = (u8, u8)> {
    MILLS.iter().flat_map(|&[a, b, c]| [(a, b), (b, c)])
}

fn neighbours(point: u8) -> PointSet {
    let touching = links().filter(|&(a, b)| a == point || b == point);
    let ends = touching.fold(0, |found, (a, b)| found | bit(a) | bit(b));
    ends & !bit(point)
}

/// The subset of `stones` that are in a complete mill.
fn in_mills(stones: PointSet) -> PointSet {
    mills().filter(|mill| stones & mill == *mill).fold(0, |found, mill| found | mill)
}

fn name(word: u8) -> &'static str {
    WORDS.get(usize::from(word)).unwrap_or(&"?")
}

fn code(text: &str) -> Option<u8> {
    (0..).zip(WORDS).find_map(|(code, word)| word.eq_ignore_ascii_case(text).then_some(code))
}

fn is_letter_and_digit(word: &str) -> bool {
    matches!(word.as_bytes(), [letter, digit] if letter.is_ascii_alphabetic() && digit.is_ascii_digit())
}

/// Packs a move's three words into five bits each.
fn encode(source: u8, target: u8, capture: u8) -> Move {
    Move(u16::from(source) << 10 | u16::from(target) << 5 | u16::from(capture))
}

fn decode(played: Move) -> [u8; 3] {
    [10, 5, 0].map(|shift| (played.0 >> shift & 31) as u8)
}

struct LaskerMorris;

impl Ruleset for LaskerMorris {
    fn start(&self) -> Box<dyn CompiledPosition> {
        Box::new(MorrisPosition {
            stones: SidePair::default(),
            hands: SidePair { x: STONES, o: STONES },
            to_move: Side::X,
            quiet_plies: 0,
        })
    }

    fn notation(&self, played: Move) -> String {
        decode(played).map(name).join(" ")
    }

    fn drawn_lines(&self) -> Vec<(Point, Point)> {
        links().filter_map(|(a, b)| Point::parse(name(a)).zip(Point::parse(name(b)))).collect()
    }
}

#[derive(Clone)]
struct MorrisPosition {
    stones: SidePair<PointSet>,
    hands: SidePair<u32>,
    to_move: Side,
    /// Plies since the last capture.
    quiet_plies: u8,
}

impl MorrisPosition {
    fn total(&self, side: Side) -> u32 {
        self.stones[side].count_ones() + self.hands[side]
    }

    fn empty(&self) -> PointSet {
        ALL_POINTS & !(self.stones.x | self.stones.o)
    }

    fn sources(&self) -> impl Iterator<Item = u8> {
        let hand = (self.hands[self.to_move] > 0).then_some(HANDS[self.to_move]);
        hand.into_iter().chain(members(self.stones[self.to_move]))
    }

    fn targets(&self, source: u8) -> PointSet {
        let goes_anywhere = source >= POINTS || self.total(self.to_move) == 3;
        if goes_anywhere { self.empty() } else { self.empty() & neighbours(source) }
    }

    fn own_stones_after(&self, source: u8, target: u8) -> PointSet {
        self.stones[self.to_move] & !bit(source) | bit(target)
    }

    fn completes_mill(&self, source: u8, target: u8) -> bool {
        in_mills(self.own_stones_after(source, target)) & bit(target) != 0
    }

    /// The opponent's stones outside mills, or all of its stones if each is in a mill.
    fn capturable(&self) -> PointSet {
        let opposing = self.stones[!self.to_move];
        let outside_mills = opposing & !in_mills(opposing);
        if outside_mills == 0 { opposing } else { outside_mills }
    }

    /// The ending and its `detail` code, or `None` while the game goes on.
    fn ending_with_detail(&self) -> Option<(Ending, &'static str)> {
        if self.quiet_plies >= QUIET_PLIES_TO_DRAW {
            Some((Ending::Draw, "no_capture"))
        } else if self.total(self.to_move) < 3 {
            Some((Ending::Win(!self.to_move), "too_few_stones"))
        } else if self.sources().all(|source| self.targets(source) == 0) {
            Some((Ending::Win(!self.to_move), "no_legal_move"))
        } else {
            None
        }
    }

    fn check_source(&self, text: &str) -> Result<u8, String> {
        let side = self.to_move;
        let hand = HANDS[side];
        match code(text).filter(|&word| word != NO_CAPTURE) {
            None => Err(format!("whose source {} is neither a point on the board nor a hand", quoted(text))),
            Some(word) if word == HANDS[!side] => {
                Err(format!("which takes from the other hand; {side}'s is {}", name(hand)))
            }
            Some(word) if word == hand && self.hands[side] == 0 => Err("but its hand is empty".into()),
            Some(word) if word != hand && self.stones[side] & bit(word) == 0 => {
                Err(format!("but it has no stone on {}", name(word)))
            }
            Some(word) => Ok(word),
        }
    }

    fn check_target(&self, source: u8, text: &str) -> Result<u8, String> {
        match code(text).filter(|&word| word < POINTS) {
            None => Err(format!("whose target {} is not a point on the board", quoted(text))),
            Some(point) if self.empty() & bit(point) == 0 => Err(format!("but {} is taken", name(point))),
            Some(point) if self.targets(source) & bit(point) == 0 => Err(format!(
                "but {} is not adjacent to {}, and only a side with three stones may fly",
                name(point),
                name(source)
            )),
            Some(point) => Ok(point),
        }
    }

    fn check_capture(&self, source: u8, target: u8, text: &str) -> Result<u8, String> {
        let completes_mill = self.completes_mill(source, target);
        match code(text).filter(|&word| word < POINTS || word == NO_CAPTURE) {
            None => Err(format!("whose capture {} is neither a point on the board nor r0", quoted(text))),
            Some(NO_CAPTURE) if completes_mill => Err("which completes a mill, and so must capture a stone".into()),
            Some(NO_CAPTURE) => Ok(NO_CAPTURE),
            Some(point) if self.stones[self.to_move] & bit(point) != 0 => {
                Err(format!("which captures its own stone on {}", name(point)))
            }
            Some(point) if self.empty() & bit(point) != 0 => {
                Err(format!("but there is no stone to capture on {}", name(point)))
            }
            Some(point) if self.capturable() & bit(point) == 0 => {
                Err(format!("but {} is in a mill, and other stones are not", name(point)))
            }
            Some(_) if !completes_mill => {
                Err("which captures without completing a mill; end such a move with r0".into())
            }
            Some(point) => Ok(point),
        }
    }

    /// Estimates a move's value: 10 for a capture, and 1 for each threat of a mill that it makes or removes.
    fn gain(&self, played: Move) -> i32 {
        let [source, target, capture] = decode(played);
        let balance = |own: PointSet, opposing: PointSet| {
            let is_open = |mill: PointSet, stones: PointSet, others: PointSet| {
                i32::from((mill & stones).count_ones() == 2 && mill & others == 0)
            };
            mills().map(|mill| is_open(mill, own, opposing) - is_open(mill, opposing, own)).sum::<i32>()
        };
        let own = self.stones[self.to_move];
        let opposing = self.stones[!self.to_move];
        let lines = balance(self.own_stones_after(source, target), opposing & !bit(capture)) - balance(own, opposing);
        10 * i32::from(capture != NO_CAPTURE) + lines
    }
}

impl CompiledPosition for MorrisPosition {
    fn to_move(&self) -> Side {
        self.to_move
    }

    fn ending(&self) -> Option<Ending> {
        self.ending_with_detail().map(|(ending, _)| ending)
    }

    fn verdict(&self) -> Option<Verdict> {
        let (ending, detail) = self.ending_with_detail()?;
        let why = match ending {
            Ending::Draw => format!("{QUIET_PLIES_TO_DRAW} moves in a row without a capture"),
            _ if self.total(self.to_move) < 3 => format!("{} has fewer than three stones", self.to_move),
            _ => format!("{} has no legal move", self.to_move),
        };
        Some(Verdict { ending, points: None, detail: detail.into(), why, line: Vec::new() })
    }

    fn legal_moves(&self, moves: &mut Vec<Move>) {
        moves.clear();
        if self.ending().is_some() {
            return;
        }
        for source in self.sources() {
            for target in members(self.targets(source)) {
                if self.completes_mill(source, target) {
                    moves.extend(members(self.capturable()).map(|capture| encode(source, target, capture)));
                } else {
                    moves.push(encode(source, target, NO_CAPTURE));
                }
            }
        }
    }

    fn promising_moves(&self, moves: &mut Vec<(Move, i32)>) {
        *moves = <dyn CompiledPosition>::moves(self).into_iter().map(|legal| (legal, self.gain(legal))).collect();
    }

    fn parse(&self, text: &str) -> Result<Move, MoveError> {
        let words: Vec<&str> = text.split_whitespace().take(4).collect();
        let [source, target, capture] = match words[..] {
            [source, target, capture] if words.iter().all(|word| is_letter_and_digit(word)) => {
                [source, target, capture]
            }
            _ => {
                let hand = name(HANDS[self.to_move]);
                return Err(MoveError::malformed(format!(
                    "which is not SOURCE TARGET CAPTURE, such as \"{hand} d1 r0\" or \"d1 d2 e3\""
                )));
            }
        };
        let source = self.check_source(source).map_err(MoveError::illegal)?;
        let target = self.check_target(source, target).map_err(MoveError::illegal)?;
        let capture = self.check_capture(source, target, capture).map_err(MoveError::illegal)?;
        Ok(encode(source, target, capture))
    }

    fn play(&mut self, legal: Move) {
        let [source, target, capture] = decode(legal);
        let side = self.to_move;
        self.stones[side] = self.own_stones_after(source, target);
        if source >= POINTS {
            self.hands[side] -= 1;
        }
        self.stones[!side] &= !bit(capture);
        self.quiet_plies = if capture == NO_CAPTURE { self.quiet_plies + 1 } else { 0 };
        self.to_move = !side;
    }

    fn board(&self) -> Board {
        let owner = |point| Side::BOTH.into_iter().find(|&side| self.stones[side] & bit(point) != 0);
        let mark = |point: Point| match code(&point.to_string()) {
            Some(point) => owner(point).map_or(Board::EMPTY, Side::mark),
            None => ' ',
        };
        Board { hands: Some(self.hands), ..Board::draw(7, 7, mark) }
    }

    fn duplicate(&self) -> Box<dyn CompiledPosition> {
        Box::new(self.clone())
    }
}

#[cfg(test)]
mod tests;
