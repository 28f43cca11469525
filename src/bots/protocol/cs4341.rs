//! The line protocol of the CS4341 Game Referee: a colour, then one move a line each way.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use super::{CurrentTurn, Dialogue, GameInfo, Handshake, ParsedLine, ProtocolSpec, Reuse};
use crate::rules::{Move, Position, Rules, Side, Transcript};
use crate::text::quoted;

pub(super) static SPEC: ProtocolSpec = ProtocolSpec {
    name: "cs4341",
    is_usual_for: |_, _| true,
    usual_rules: &[],
    carries_all_kinds: false,
    takes_position: false,
    handshake: Handshake::Never,
    reuse: Reuse::Never,
    keys: &[],
    reports_scores: false,
    handshake_hint: None,
    dialogue: |game_info| Ok(Box::new(Cs4341Dialogue { game_info, has_sent_colour: false, moves_known: 0 })),
};

const END: &str = "END";

/// How late the original referee lets a move be under these rules.
pub fn usual_margin(rules: &Rules) -> Duration {
    if rules.spec() == "laskermorris" { Duration::from_millis(500) } else { Duration::ZERO }
}

/// The referee's end of the protocol.
struct Cs4341Dialogue {
    game_info: GameInfo,
    has_sent_colour: bool,
    /// How many of the game's moves the bot knows of.
    moves_known: usize,
}

impl Cs4341Dialogue {
    /// The line with the bot's colour, or nothing if it has been sent.
    fn unsent_colour(&mut self) -> String {
        if self.has_sent_colour {
            return String::new();
        }
        self.has_sent_colour = true;
        format!("{}\n", self.game_info.side.colour())
    }

    /// A line for each of the opponent's moves that has not been sent.
    fn unsent_moves(&mut self, moves: &dyn Transcript) -> String {
        let movers = Side::BOTH.into_iter().cycle().skip(self.moves_known % 2);
        let new_moves = moves.since(self.moves_known);
        self.moves_known += new_moves.len();
        let opposing = movers.zip(new_moves).filter(|&(mover, _)| mover != self.game_info.side);
        opposing.map(|(_, text)| text + "\n").collect()
    }
}

impl Dialogue for Cs4341Dialogue {
    fn begin(&mut self) -> String {
        // Blue's colour is also its first prompt.
        if self.game_info.side == Side::X { String::new() } else { self.unsent_colour() }
    }

    fn prompt(&mut self, turn: &dyn CurrentTurn) -> String {
        self.unsent_colour() + &self.unsent_moves(turn.moves())
    }

    fn interpret(&mut self, line: String) -> ParsedLine {
        ParsedLine::Move(line)
    }

    fn end(&mut self, moves: &dyn Transcript) -> String {
        let unsent_moves = self.unsent_moves(moves);
        // Some tic-tac-toe bots would take this line for a move.
        if self.game_info.rules.spec() == "laskermorris" { format!("{unsent_moves}{END}\n") } else { unsent_moves }
    }
}

/// The bot's end: plays one game on `input` and `output`, with the moves that `choose` gives.
pub fn play_as_bot(
    rules: &Rules,
    input: impl BufRead,
    mut output: impl Write,
    mut choose: impl FnMut(&Position) -> Option<Move>,
) -> io::Result<()> {
    let unexpected =
        |line: &str, why: &str| io::Error::new(io::ErrorKind::InvalidData, format!("read {}, {why}", quoted(line)));
    let mut lines = input.lines().filter(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    let Some(colour) = lines.next().transpose()? else { return Ok(()) };
    let side = Side::BOTH.into_iter().find(|side| side.colour().eq_ignore_ascii_case(colour.trim()));
    let side = side.ok_or_else(|| unexpected(&colour, "but the first line must be blue or orange"))?;

    let mut position = Position::start(rules).map_err(io::Error::other)?;
    while position.ending().is_none() {
        let played = if position.to_move() == side {
            let Some(chosen) = choose(&position) else { break };
            writeln!(output, "{}", position.notation(chosen))?;
            output.flush()?;
            chosen
        } else {
            let Some(line) = lines.next().transpose()? else { break };
            if line.starts_with(END) && position.parse(&line).is_err() {
                break;
            }
            position
                .parse(&line)
                .map_err(|error| unexpected(&line, &format!("{}, under the rules {rules}", error.why)))?
        };
        position.play(played).map_err(io::Error::other)?;
    }
    Ok(())
}
