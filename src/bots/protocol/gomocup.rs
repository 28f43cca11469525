//! The Gomocup (pbrain) protocol of gomoku engines: the manager's end, and an engine's.

use std::fmt::{self, Write as _};
use std::io::{self, BufRead, Write};
use std::time::Duration;

use super::{Brief, Dialogue, Manners, Reading};
use crate::game::Failure;
use crate::rules::{Fault, Mnk, Move, MoveError, Point, Position, Rules, Side};
use crate::text::quoted;

/// The largest number in the protocol, which stands for "no limit".
const NO_LIMIT: u128 = i32::MAX as u128;

/// A line's first word in capitals, and the rest.
fn split_keyword(line: &str) -> (String, &str) {
    let line = line.trim();
    let (keyword, rest) = line.split_at(line.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(line.len()));
    (keyword.to_ascii_uppercase(), rest.trim())
}

fn numbers<const COUNT: usize>(text: &str) -> Option<[i64; COUNT]> {
    let (mut numbers, mut pieces) = ([0; COUNT], text.split(','));
    for number in &mut numbers {
        *number = pieces.next()?.trim().parse().ok()?;
    }
    pieces.next().is_none().then_some(numbers)
}

/// `y` counts from the top.
fn to_point(shape: Mnk, [x, y]: [i64; 2]) -> Option<Point> {
    let column = u8::try_from(x).ok().filter(|&column| column < shape.width)?;
    let row = (shape.height - 1).checked_sub(u8::try_from(y).ok()?)?;
    Some(Point { column, row })
}

fn to_coordinates(shape: Mnk, played: Move) -> impl fmt::Display {
    let point = Mnk::point_of(played);
    fmt::from_fn(move |f| write!(f, "{},{}", point.column, shape.height - 1 - point.row))
}

pub(super) struct Manager {
    brief: Brief,
    shape: Mnk,
    has_moved: bool,
    stones: Vec<Point>,
    /// 0 for no limit.
    max_memory: u64,
}

impl Manager {
    pub fn new(brief: Brief) -> Result<Self, String> {
        match brief.rules.as_mnk().filter(|shape| shape.k == 5) {
            Some(shape) => Ok(Self { brief, shape, has_moved: false, stones: Vec::new(), max_memory: 0 }),
            None => Err(format!(
                "speaks the gomocup protocol, which cannot describe {}; use gomoku, or mnk with k=5",
                brief.rules
            )),
        }
    }

    fn whole_board(&self, moves: &[Move]) -> String {
        let mut text = String::from("BOARD\r\n");
        for (ply, &played) in (0..).zip(moves) {
            let owner = if Side::at_ply(ply) == self.brief.side { 1 } else { 2 };
            let _ = write!(text, "{},{owner}\r\n", to_coordinates(self.shape, played));
        }
        text + "DONE\r\n"
    }

    fn read_move(&self, line: String) -> Reading {
        let Some(coordinates) = numbers(&line) else {
            return Reading::BadMove(line, MoveError { fault: Fault::Malformed, why: "which is not x,y".into() });
        };
        let Some(point) = to_point(self.shape, coordinates) else {
            let why = format!("which is off the board (0,0 to {},{})", self.shape.width - 1, self.shape.height - 1);
            return Reading::BadMove(line, MoveError { fault: Fault::Illegal, why });
        };
        if self.stones.contains(&point) {
            return Reading::BadMove(
                line,
                MoveError { fault: Fault::Illegal, why: format!("which is {point}, and is taken") },
            );
        }
        Reading::Move(point.name())
    }
}

/// Never 0, which would mean "at once" for a turn and "no limit" for a match.
fn milliseconds(span: Duration) -> u128 {
    span.as_millis().clamp(1, NO_LIMIT)
}

impl Dialogue for Manager {
    fn manners(&self) -> Manners {
        Manners {
            is_chatter: Some(|line| matches!(split_keyword(line).0.as_str(), "MESSAGE" | "DEBUG")),
            linger: Duration::from_secs(1),
            advice_on_malformed: "start any other line with MESSAGE or DEBUG, or write it to stderr",
        }
    }

    fn handshake(&mut self) -> Option<String> {
        let Mnk { width, height, .. } = self.shape;
        Some(if width == height { format!("START {width}\r\n") } else { format!("RECTSTART {width},{height}\r\n") })
    }

    fn restart(&mut self) -> Option<String> {
        self.has_moved = false;
        Some("RESTART\r\n".into())
    }

    fn limit_memory(&mut self, bytes: u64) {
        self.max_memory = bytes;
    }

    fn begin(&mut self) -> String {
        let control = self.brief.time_control;
        let turn = control.move_timeout.or(control.initial).map_or(NO_LIMIT, milliseconds);
        let (game, rule) = (control.initial.map_or(0, milliseconds), u8::from(self.shape.exact));
        let memory = self.max_memory;
        format!(
            "INFO timeout_turn {turn}\r\nINFO timeout_match {game}\r\nINFO max_memory {memory}\r\nINFO rule {rule}\r\n"
        )
    }

    fn prompt(&mut self, moves: &[Move], clock: Option<Duration>) -> String {
        self.stones.extend(moves.iter().skip(self.stones.len()).copied().map(Mnk::point_of));
        let is_first = !std::mem::replace(&mut self.has_moved, true);
        let time_left = clock.map_or(NO_LIMIT, milliseconds);
        let request = fmt::from_fn(|f| match moves.last() {
            None => f.write_str("BEGIN\r\n"),
            Some(_) if is_first && self.brief.has_position => f.write_str(&self.whole_board(moves)),
            Some(&last) => write!(f, "TURN {}\r\n", to_coordinates(self.shape, last)),
        });
        format!("INFO time_left {time_left}\r\n{request}")
    }

    fn interpret(&mut self, line: String) -> Reading {
        let (keyword, rest) = split_keyword(&line);
        match (keyword.as_str(), numbers(rest)) {
            ("OK", _) if !self.has_moved => Reading::Ready,
            // A banner may well start with "Error log".
            ("ERROR" | "UNKNOWN", _) if self.has_moved || line.starts_with(&keyword) => {
                Reading::Failed(Failure::new("engine_error", format!("answered {}", quoted(&line))))
            }
            ("SUGGEST", Some([x, y])) => Reading::Reply(format!("PLAY {x},{y}\r\n")),
            _ => self.read_move(line),
        }
    }

    fn end(&mut self, _: &[Move]) -> String {
        "END\r\n".into()
    }
}

/// What an engine is given to choose a move by.
pub struct Problem<'a> {
    pub rules: &'a Rules,
    pub position: &'a dyn Position,
    pub time_for_move: Option<Duration>,
    pub time_for_game: Option<Duration>,
}

#[derive(Default)]
struct Engine {
    size: Option<[i64; 2]>,
    is_exact: bool,
    time_for_move: Option<Duration>,
    time_for_game: Option<Duration>,
    own: Vec<[i64; 2]>,
    opposing: Vec<[i64; 2]>,
    is_reading_board: bool,
}

/// The engine's end: answers a manager until `END`, with the moves that `choose` gives.
pub fn play_as_engine(
    input: impl BufRead,
    mut output: impl Write,
    mut choose: impl FnMut(Problem<'_>) -> Option<Move>,
) -> io::Result<()> {
    let mut engine = Engine::default();
    // A manager may name a folder in any encoding.
    for line in input.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        let (keyword, rest) = split_keyword(&line);
        let answer = match (keyword.as_str(), rest) {
            ("END", _) => break,
            ("", "") => continue,
            _ => engine.obey(&keyword, rest, &mut choose),
        };
        if let Some(answer) = answer.unwrap_or_else(|problem| Some(format!("ERROR {problem}"))) {
            writeln!(output, "{answer}")?;
            output.flush()?;
        }
    }
    Ok(())
}

impl Engine {
    fn obey(
        &mut self,
        keyword: &str,
        rest: &str,
        choose: impl FnOnce(Problem<'_>) -> Option<Move>,
    ) -> Result<Option<String>, String> {
        let unreadable = || format!("cannot read {}", quoted(rest));
        match keyword {
            "START" => return self.start(numbers(rest).map(|[size]| [size, size])),
            "RECTSTART" => return self.start(numbers(rest)),
            "RESTART" => return self.start(self.size),
            "ABOUT" => return Ok(Some(format!("name=\"referee\", version=\"{}\"", env!("CARGO_PKG_VERSION")))),
            "INFO" => self.take_note(rest),
            "BOARD" => (self.own, self.opposing, self.is_reading_board) = (Vec::new(), Vec::new(), true),
            "" if self.is_reading_board => {
                let [x, y, owner] = numbers(rest).ok_or_else(unreadable)?;
                if owner == 1 { &mut self.own } else { &mut self.opposing }.push([x, y]);
            }
            "TURN" => {
                self.opposing.push(numbers(rest).ok_or_else(unreadable)?);
                return self.make_move(choose).map(Some);
            }
            "BEGIN" | "DONE" => return self.make_move(choose).map(Some),
            _ => return Ok(Some("UNKNOWN command".into())),
        }
        Ok(None)
    }

    fn start(&mut self, size: Option<[i64; 2]>) -> Result<Option<String>, String> {
        (self.size, self.own, self.opposing) = (size, Vec::new(), Vec::new());
        self.rules().map(|_| Some("OK".into()))
    }

    fn take_note(&mut self, info: &str) {
        let Some((key, Ok(value))) = info.split_once(' ').map(|(key, value)| (key, value.trim().parse::<u64>())) else {
            return;
        };
        match key.to_ascii_lowercase().as_str() {
            "timeout_turn" => self.time_for_move = Some(Duration::from_millis(value)),
            "time_left" => self.time_for_game = Some(Duration::from_millis(value)),
            "rule" => self.is_exact = value & 1 == 1,
            _ => {}
        }
    }

    fn rules(&self) -> Result<Rules, String> {
        let spec = match self.size.ok_or("no board size has been given")? {
            [width, height] if width == height => format!("gomoku:size={width},exact={}", self.is_exact),
            _ if self.is_exact => return Err("exactly five is played only on a square board".into()),
            [width, height] => format!("mnk:width={width},height={height},k=5"),
        };
        spec.parse::<Rules>().map_err(|error| error.to_string())
    }

    fn make_move(&mut self, choose: impl FnOnce(Problem<'_>) -> Option<Move>) -> Result<String, String> {
        self.is_reading_board = false;
        let rules = self.rules()?;
        let shape = rules.as_mnk().ok_or("these rules have no grid")?;
        let in_order: Vec<_> = match self.opposing.len().checked_sub(self.own.len()) {
            Some(0) => self.own.iter().zip(&self.opposing).flat_map(<[_; 2]>::from).collect(),
            Some(1) => {
                self.opposing.iter().zip(&self.own).flat_map(<[_; 2]>::from).chain(self.opposing.last()).collect()
            }
            _ => return Err("the sides have not taken turns".into()),
        };
        let mut position = rules.start();
        for &[x, y] in in_order {
            let legal = to_point(shape, [x, y]).and_then(|point| position.parse(&point.to_string()).ok());
            position.play(
                legal.filter(|_| position.ending().is_none()).ok_or_else(|| format!("{x},{y} cannot be played"))?,
            );
        }
        let (time_for_move, time_for_game) = (self.time_for_move, self.time_for_game);
        let chosen = choose(Problem { rules: &rules, position: &*position, time_for_move, time_for_game })
            .ok_or("the game is over")?;
        let answer = to_coordinates(shape, chosen).to_string();
        self.own.extend(numbers(&answer));
        Ok(answer)
    }
}
