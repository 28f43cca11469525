//! The json protocol: one line of JSON for each turn, and one line back with the move.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CurrentTurn, Dialogue, GameInfo, Handshake, ParsedLine, ProtocolSpec, Reuse, TurnDetails};
use crate::rules::{Opening, OpeningLine, Position, Rules, SeenMove, Side};
use crate::text::quoted;
use crate::wire::{decode, pb};

pub(super) static SPEC: ProtocolSpec = ProtocolSpec {
    name: "json",
    is_usual_for: |_, _| true,
    usual_rules: &[],
    carries_all_kinds: true,
    takes_position: true,
    handshake: Handshake::Never,
    reuse: Reuse::IfAsked,
    keys: &[],
    reports_scores: false,
    handshake_hint: None,
    dialogue: |game_info| Ok(Box::new(JsonDialogue { game_info, moves_sent: 0 })),
};

/// The line that asks for a move. `docs/reference/bots.md` promises that each key is always there.
#[derive(Serialize)]
struct TurnLine<'a> {
    game_id: &'a str,
    rules: &'a str,
    ply: u32,
    side: Side,
    sides: &'a [Side],
    time_left_ms: Option<u128>,
    clock_ms: Option<u128>,
    increment_ms: Option<u128>,
    /// Null if the move is free text.
    legal_moves: Option<&'a [String]>,
    start_position: Option<&'a str>,
    new_moves: Vec<NewMove>,
    board: JsonBoard<'a>,
    observation: Value,
}

#[derive(Serialize, Deserialize)]
struct NewMove {
    side: Side,
    #[serde(rename = "move")]
    text: String,
}

#[derive(Serialize)]
struct JsonBoard<'a> {
    rows: &'a [String],
    labels: BTreeMap<&'a str, &'a str>,
    lines: Vec<(&'a str, &'a str)>,
    scores: Option<BTreeMap<Side, i32>>,
    in_hand: Option<BTreeMap<Side, u32>>,
    style: Option<&'a str>,
    pieces: BTreeMap<&'a str, JsonPiece<'a>>,
    regions: Vec<JsonRegion<'a>>,
    panels: Vec<JsonPanel<'a>>,
    text: Option<&'a str>,
    columns: Option<&'a str>,
}

#[derive(Serialize)]
struct JsonPiece<'a> {
    side: Option<Side>,
    shape: Option<&'a str>,
    glyph: Option<&'a str>,
}

#[derive(Serialize)]
struct JsonRegion<'a> {
    points: &'a [String],
    side: Option<Side>,
}

#[derive(Serialize)]
struct JsonPanel<'a> {
    title: &'a str,
    side: Option<Side>,
    texts: &'a [String],
    cards: &'a [String],
    dice: &'a [u32],
}

impl<'a> JsonBoard<'a> {
    fn of(board: &'a pb::Board, sides: &[Side]) -> Self {
        let drawing = board.drawing.as_deref();
        let scores = |scores: &pb::Scores| {
            sides.iter().copied().zip([scores.x, scores.o].into_iter().chain(scores.more.iter().copied())).collect()
        };
        let piece = |piece: &'a pb::Piece| {
            let side = decode::given_side(piece.side);
            (&*piece.mark, JsonPiece { side, shape: decode::given(&piece.shape), glyph: decode::given(&piece.glyph) })
        };
        let region =
            |region: &'a pb::Region| JsonRegion { points: &region.points, side: decode::given_side(region.side) };
        let panel = |pb::Panel { title, side, texts, cards, dice }: &'a pb::Panel| JsonPanel {
            title,
            side: decode::given_side(*side),
            texts,
            cards,
            dice,
        };
        Self {
            rows: &board.rows,
            labels: board.labels.iter().filter_map(|label| label.split_once('=')).collect(),
            lines: board.lines.iter().filter_map(|line| line.split_once(' ')).collect(),
            scores: board.scores.as_ref().map(scores),
            in_hand: board.x_in_hand.zip(board.o_in_hand).map(|(x, o)| [(Side::X, x), (Side::O, o)].into()),
            style: drawing.and_then(|drawing| decode::given(&drawing.style)),
            pieces: drawing.iter().flat_map(|drawing| &drawing.pieces).map(piece).collect(),
            regions: drawing.iter().flat_map(|drawing| &drawing.regions).map(region).collect(),
            panels: drawing.iter().flat_map(|drawing| &drawing.panels).map(panel).collect(),
            text: drawing.and_then(|drawing| decode::given(&drawing.text)),
            columns: drawing.and_then(|drawing| decode::given(&drawing.columns)),
        }
    }
}

/// The referee's end of the protocol.
struct JsonDialogue {
    game_info: GameInfo,
    /// How many of the game's moves the bot has been sent.
    moves_sent: usize,
}

impl Dialogue for JsonDialogue {
    fn prompt(&mut self, turn: &dyn CurrentTurn) -> String {
        let TurnDetails { game_id, time_left, ply, legal_moves, new_moves, board, observation } =
            turn.details(self.moves_sent);
        self.moves_sent += new_moves.len();
        let game_info = &self.game_info;
        let sides = &Side::ALL[..game_info.side_count.min(Side::MAX)];
        let control = game_info.time_control;
        let clock = turn.game_time_left();
        // A first move also has the program's `startup`, which it needs for loading and must not spend on thinking.
        let time_to_think = [time_left, control.limit_for_move(clock)].into_iter().flatten().min();
        let line = TurnLine {
            game_id: &game_id,
            rules: game_info.rules.spec(),
            ply,
            side: game_info.side,
            sides,
            time_left_ms: time_to_think.map(|time| time.as_millis()),
            clock_ms: clock.map(|time| time.as_millis()),
            increment_ms: control.initial.is_some().then_some(control.increment.as_millis()),
            legal_moves: (!legal_moves.is_empty()).then_some(&legal_moves),
            start_position: game_info.start_position.as_deref(),
            new_moves: new_moves.into_iter().map(|SeenMove { side, text }| NewMove { side, text }).collect(),
            board: JsonBoard::of(&board, sides),
            observation: decode::given(&observation)
                .and_then(|json| serde_json::from_str(json).ok())
                .unwrap_or_default(),
        };
        // This fails only for a map whose keys are not text.
        serde_json::to_string(&line).unwrap_or_default() + "\n"
    }

    fn interpret(&mut self, line: String) -> ParsedLine {
        ParsedLine::Move(line)
    }
}

/// The keys of a [`TurnLine`] that a built-in bot needs.
#[derive(Deserialize)]
pub struct ReceivedTurn {
    pub rules: String,
    ply: usize,
    time_left_ms: Option<u64>,
    clock_ms: Option<u64>,
    /// `None` if the move is free text.
    pub legal_moves: Option<Vec<String>>,
    start_position: Option<String>,
    new_moves: Vec<NewMove>,
}

impl ReceivedTurn {
    /// The time for this move, and for the game.
    pub fn times(&self) -> [Option<Duration>; 2] {
        [self.time_left_ms, self.clock_ms].map(|time| time.map(Duration::from_millis))
    }

    /// The position of a classic game. `latest` is what this returned for the process's last turn.
    pub fn position(
        &self,
        latest: Option<Position>,
        rules: impl FnOnce() -> Result<Rules, String>,
    ) -> Result<Position, String> {
        // A process's first turn of a game has all the moves.
        let mut position = match latest {
            Some(position) if self.new_moves.len() < self.ply => position,
            _ => {
                let start = OpeningLine { start_position: self.start_position.clone(), moves: Vec::new() };
                Opening::play(&rules()?, &start).map_err(|error| error.to_string())?
            }
        };
        for NewMove { text, .. } in &self.new_moves {
            let played = position.parse(text).map_err(|error| format!("read {}, {}", quoted(text), error.why))?;
            position.play(played).map_err(|error| error.to_string())?;
        }
        Ok(position)
    }
}

/// The bot's end: answers each turn on `input` with the move that `choose` gives, in any number of games.
pub fn play_as_bot(
    input: impl BufRead,
    mut output: impl Write,
    mut choose: impl FnMut(&ReceivedTurn) -> Result<String, String>,
) -> io::Result<()> {
    for line in input.lines() {
        let line = line?;
        let turn: ReceivedTurn = serde_json::from_str(&line)
            .map_err(|error| io::Error::other(format!("read {}, which is no turn in JSON: {error}", quoted(&line))))?;
        writeln!(output, "{}", choose(&turn).map_err(io::Error::other)?)?;
        output.flush()?;
    }
    Ok(())
}
