//! The Universal Chess Interface, and the Universal Game Interface, which is the same with a few other words.

use std::fmt::Write as _;
use std::time::Duration;

use super::{
    Awaited, BAD_OPTION, CurrentTurn, Dialogue, EngineOptions, GameInfo, Handshake, NewDialogue, NonMoveLine,
    ParsedLine, ProtocolQuirks, ProtocolSpec, Reuse,
};
use crate::game::{EngineScore, Evaluation, PlayerFailure};
use crate::rules::{PASS, Side, Transcript};
use crate::text::{self, quoted};

pub(super) static UCI: ProtocolSpec = ProtocolSpec {
    name: "uci",
    is_usual_for: |_, rules| rules.is_chess(),
    usual_rules: &["chess"],
    carries_all_kinds: false,
    takes_position: true,
    handshake: Handshake::OnceLoaded,
    reuse: Reuse::Always,
    keys: &["option", "nodes", "depth"],
    reports_scores: true,
    handshake_hint: Some("it may need an argument such as --uci; if it is no UCI engine, set `protocol`, as to json"),
    dialogue: |game_info| UciDialogue::boxed(&UCI_WORDS, game_info),
};

pub(super) static UGI: ProtocolSpec = ProtocolSpec {
    name: "ugi",
    is_usual_for: |_, _| false,
    usual_rules: &[],
    handshake_hint: Some("if it is no UGI engine, set `protocol`, as to json"),
    dialogue: |game_info| UciDialogue::boxed(&UGI_WORDS, game_info),
    ..UCI
};

/// Where the two protocols differ.
struct Vocabulary {
    greeting: &'static str,
    greeted: &'static str,
    new_game: &'static str,
    /// What `time` and `inc` begin with, for X and for O.
    sides: [&'static str; 2],
    /// One `go` may have a limit on the search as well as the time.
    combines_limits: bool,
}

static UCI_WORDS: Vocabulary =
    Vocabulary { greeting: "uci", greeted: "uciok", new_game: "ucinewgame", sides: ["w", "b"], combines_limits: true };

static UGI_WORDS: Vocabulary = Vocabulary {
    greeting: "ugi",
    greeted: "ugiok",
    new_game: "uginewgame",
    sides: ["p1", "p2"],
    combines_limits: false,
};

/// For a game with no limit at all, in which an engine would otherwise think for ever.
const UNLIMITED_MOVE_TIME: Duration = Duration::from_secs(1);

/// Bounds on the names that are kept for a message.
const MAX_LISTED_OPTIONS: usize = 200;
const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum UciStage {
    ListingOptions,
    GettingReady,
    Playing,
}

struct UciDialogue {
    words: &'static Vocabulary,
    game_info: GameInfo,
    options: EngineOptions,
    stage: UciStage,
    /// For each of the operator's options, its `setoption` line, once the engine has listed the option.
    setters: Vec<Option<String>>,
    listed_names: Vec<String>,
    /// The `position` line for the first `moves_known` moves.
    position: String,
    moves_known: usize,
    /// The squares of the kings that may yet castle, if the engine expects that to be written as king takes rook.
    unmoved_kings: Vec<&'static str>,
}

/// An option as an engine lists it.
struct ListedOption<'a> {
    name: String,
    kind: &'a str,
    /// The words after the kind.
    details: Vec<&'a str>,
}

impl<'a> ListedOption<'a> {
    /// `words` follow `option`.
    fn parse(mut words: impl Iterator<Item = &'a str>) -> Option<Self> {
        words.next().filter(|&word| word == "name")?;
        let name: Vec<_> = words.by_ref().take_while(|&word| word != "type").collect();
        Some(Self { name: name.join(" "), kind: words.next().unwrap_or_default(), details: words.collect() })
    }

    fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(&name.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// The line that sets the option. The error says what the value must be, since engines ignore a bad one silently.
    fn setter(&self, value: &str) -> Result<String, String> {
        let value = match self.kind {
            "button" if value.is_empty() || value.eq_ignore_ascii_case("true") => {
                return Ok(format!("setoption name {}\n", self.name));
            }
            "button" => return Err("empty or true".into()),
            "check" => one_of(value, vec!["true".into(), "false".into()])?,
            "combo" => one_of(value, self.choices())?,
            "spin" => self.in_range(value)?,
            _ => value.into(),
        };
        Ok(format!("setoption name {} value {value}\n", self.name))
    }

    fn choices(&self) -> Vec<String> {
        let choice = |words: &[&str]| words.split(|&word| word == "default").next().unwrap_or_default().join(" ");
        self.details.split(|&word| word == "var").skip(1).map(choice).collect()
    }

    fn in_range(&self, value: &str) -> Result<String, String> {
        let bound = |key| self.details.iter().skip_while(|&&word| word != key).nth(1)?.parse::<i128>().ok();
        let (Some(min), Some(max)) = (bound("min"), bound("max")) else { return Ok(value.into()) };
        match value.parse() {
            Ok(number) if (min..=max).contains(&number) => Ok(i128::to_string(&number)),
            _ => Err(format!("a whole number from {min} to {max}")),
        }
    }
}

/// The choice that `value` names, in the engine's spelling.
fn one_of(value: &str, choices: Vec<String>) -> Result<String, String> {
    match choices.iter().find(|choice| choice.eq_ignore_ascii_case(value)) {
        Some(choice) => Ok(choice.clone()),
        None if choices.is_empty() => Ok(value.into()),
        None => Err(format!("one of {}", text::printable(text::cut(&choices.join(", "), 400)))),
    }
}

fn classify_non_move(line: &str) -> Option<NonMoveLine> {
    let mut words = line.split_ascii_whitespace();
    match words.next() {
        Some("bestmove") => None,
        Some("info") if words.clone().next() == Some("string") => Some(NonMoveLine::Log),
        Some("info") => Some(NonMoveLine::Search(read_info(words))),
        _ => Some(NonMoveLine::Stray),
    }
}

/// What an `info` line says of the best move. A bound on the score is not its value.
fn read_info<'a>(mut words: impl Iterator<Item = &'a str>) -> Evaluation {
    let mut score = None;
    let mut depth = None;
    while let Some(word) = words.next() {
        let mut number = || words.next()?.parse::<i64>().ok();
        match word {
            "depth" => depth = number(),
            "cp" => score = number().map(EngineScore::centipawns),
            "mate" => score = number().map(EngineScore::mate),
            "multipv" if number().is_some_and(|rank| rank > 1) => return Evaluation::default(),
            "lowerbound" | "upperbound" => return Evaluation::default(),
            "string" => break,
            "pv" if score.is_some() && depth.is_some() => break,
            _ => {}
        }
    }
    Evaluation::new(score, depth)
}

/// Never 0, which some engines take for no limit.
fn milliseconds(span: Duration) -> u128 {
    span.as_millis().clamp(1, i32::MAX as u128)
}

impl UciDialogue {
    fn boxed(words: &'static Vocabulary, game_info: GameInfo) -> NewDialogue {
        if game_info.rules.example_move().contains(' ') {
            return Err(format!(
                "speaks {}, which cannot carry {} since its moves have spaces; use the json protocol",
                words.greeting, game_info.rules
            ));
        }
        let position = match &game_info.start_position {
            Some(fen) => format!("position fen {}", text::printable(fen)),
            None => "position startpos".into(),
        };
        Ok(Box::new(Self {
            words,
            game_info,
            options: EngineOptions::default(),
            stage: UciStage::Playing,
            setters: Vec::new(),
            listed_names: Vec::new(),
            position,
            moves_known: 0,
            unmoved_kings: Vec::new(),
        }))
    }

    fn note_option(&mut self, listed: &ListedOption<'_>) -> ParsedLine {
        if self.listed_names.len() < MAX_LISTED_OPTIONS {
            self.listed_names.push(text::cut(&listed.name, MAX_NAME_BYTES).into());
        }
        for ((name, value), setter) in self.options.options.iter().zip(&mut self.setters) {
            if !listed.is_named(name) {
                continue;
            }
            match listed.setter(value) {
                Ok(line) => *setter = Some(line),
                Err(allowed) => {
                    let why = format!("needs its option {} to be {allowed}, not {}", quoted(name), quoted(value));
                    return ParsedLine::Failure(PlayerFailure::new(BAD_OPTION, why));
                }
            }
        }
        ParsedLine::Noted
    }

    fn set_options(&mut self) -> ParsedLine {
        let mut lines = String::new();
        for ((name, _), setter) in self.options.options.iter().zip(&self.setters) {
            let Some(setter) = setter else {
                let names = self.listed_names.join(", ");
                let listed = if names.is_empty() { "none" } else { text::cut(&names, 1000) };
                let why = format!("has no option {}; it lists {}", quoted(name), text::printable(listed));
                return ParsedLine::Failure(PlayerFailure::new(BAD_OPTION, why));
            };
            lines += setter;
        }
        ParsedLine::Reply(lines + &self.new_game())
    }

    /// An engine may take long to clear its tables, so it must say that it is ready before its clock starts.
    fn new_game(&mut self) -> String {
        self.stage = UciStage::GettingReady;
        format!("{}\nisready\n", self.words.new_game)
    }

    fn in_engines_spelling(&mut self, played: String) -> String {
        let Some(king) = self.unmoved_kings.iter().position(|square| played.starts_with(square)) else { return played };
        self.unmoved_kings.remove(king);
        match played.as_str() {
            "e1g1" | "e8g8" => played.replace('g', "h"),
            "e1c1" | "e8c8" => played.replace('c', "a"),
            _ => played,
        }
    }

    fn write_go(&self, text: &mut String, turn: &dyn CurrentTurn) {
        let EngineOptions { nodes, depth, .. } = self.options;
        text.push_str("go");
        for (key, limit) in [("nodes", nodes), ("depth", depth)] {
            if let Some(limit) = limit {
                let _ = write!(text, " {key} {limit}");
            }
        }
        let has_search_limit = nodes.is_some() || depth.is_some();
        if has_search_limit && !self.words.combines_limits {
            return;
        }

        let clock = turn.game_time_left();
        if let Some(own) = clock {
            let opposing = turn.opponents_time_left().unwrap_or(own);
            let clocks = if self.game_info.side == Side::X { [own, opposing] } else { [opposing, own] };
            for (side, clock) in self.words.sides.iter().zip(clocks) {
                let _ = write!(text, " {side}time {}", milliseconds(clock));
            }
            for side in self.words.sides {
                let _ = write!(text, " {side}inc {}", self.game_info.time_control.increment.as_millis());
            }
        }
        let move_time = match (self.game_info.time_to_think(), clock) {
            // An engine may use all of its `movetime`, whatever is on its clock.
            (Some(time), Some(clock)) => time.min(clock / 2),
            (Some(time), None) => time,
            (None, None) if !has_search_limit => UNLIMITED_MOVE_TIME,
            (None, _) => return,
        };
        let _ = write!(text, " movetime {}", milliseconds(move_time));
    }

    fn read_move(&self, text: Option<&str>) -> ParsedLine {
        match text.unwrap_or_default() {
            word if word.eq_ignore_ascii_case("resign") => ParsedLine::Resignation,
            "0000" if !self.game_info.rules.is_chess() => ParsedLine::Move(PASS.into()),
            word => ParsedLine::Move(word.into()),
        }
    }
}

impl Dialogue for UciDialogue {
    fn quirks(&self) -> ProtocolQuirks {
        ProtocolQuirks { classify_non_move: Some(classify_non_move), ..ProtocolQuirks::default() }
    }

    fn configure(&mut self, options: &EngineOptions, _: Option<u64>) {
        self.options.clone_from(options);
        self.setters = vec![None; options.options.len()];

        let turns_on = |(name, value): &(String, String)| {
            name.eq_ignore_ascii_case("UCI_Chess960") && value.eq_ignore_ascii_case("true")
        };
        if self.game_info.rules.is_chess() && options.options.iter().any(turns_on) {
            let rights = self.game_info.start_position.as_deref().and_then(|fen| fen.split(' ').nth(2));
            let kings = [("e1", ['K', 'Q']), ("e8", ['k', 'q'])].into_iter();
            let may_castle = kings.filter(|(_, letters)| rights.is_none_or(|rights| rights.contains(letters)));
            self.unmoved_kings = may_castle.map(|(square, _)| square).collect();
        }
    }

    fn handshake(&mut self) -> Option<String> {
        self.stage = UciStage::ListingOptions;
        Some(format!("{}\n", self.words.greeting))
    }

    fn restart(&mut self) -> Option<String> {
        Some(self.new_game())
    }

    fn prompt(&mut self, turn: &dyn CurrentTurn) -> String {
        for played in turn.moves().since(self.moves_known) {
            self.position += if self.moves_known == 0 { " moves " } else { " " };
            let played = self.in_engines_spelling(played);
            self.position += &played;
            self.moves_known += 1;
        }
        let mut text = format!("{}\n", self.position);
        self.write_go(&mut text, turn);
        text + "\n"
    }

    fn awaited(&self) -> Option<Awaited<'_>> {
        Some(match self.stage {
            UciStage::ListingOptions => Awaited { request: self.words.greeting, answer: self.words.greeted },
            UciStage::GettingReady => Awaited { request: "isready", answer: "readyok" },
            UciStage::Playing => Awaited { request: "go", answer: "bestmove" },
        })
    }

    fn interpret(&mut self, line: String) -> ParsedLine {
        let mut words = line.split_ascii_whitespace();
        match (self.stage, words.next().unwrap_or_default()) {
            (UciStage::ListingOptions, "id") => ParsedLine::Noted,
            (UciStage::ListingOptions, "option") => match ListedOption::parse(words) {
                Some(listed) => self.note_option(&listed),
                None => ParsedLine::Nothing,
            },
            (UciStage::ListingOptions, word) if word == self.words.greeted => self.set_options(),
            (UciStage::GettingReady, "readyok") => {
                self.stage = UciStage::Playing;
                ParsedLine::Ready
            }
            (UciStage::Playing, "bestmove") => self.read_move(words.next()),
            _ => ParsedLine::Nothing,
        }
    }

    fn end(&mut self, _: &dyn Transcript) -> String {
        "quit\n".into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_info_line_gives_the_exact_score_of_the_best_move() {
        let centipawns = |value| Some(EngineScore::Centipawns(value));
        for (line, score, depth) in [
            ("depth 2 seldepth 9 multipv 1 score cp -46 nodes 66 pv d2d4", centipawns(-46), Some(2)),
            ("multipv 1 pv e2e4 score mate -3 depth 7", Some(EngineScore::Mate(-3)), Some(7)),
            ("score cp 99999 wdl 1000 0 0", centipawns(32767), None),
            ("depth 5 currmove e2e4 currmovenumber 1", None, Some(5)),
            ("depth 5 string score cp 3", None, Some(5)),
            ("depth 5 multipv 2 score cp 3", None, None),
            ("depth 5 score cp 3 lowerbound nodes 4", None, None),
            ("depth x score cp", None, None),
        ] {
            assert_eq!(read_info(line.split(' ')), Evaluation { score, depth }, "{line}");
        }
    }

    #[test]
    fn a_value_must_suit_the_option_that_the_engine_lists() {
        let set = |listed: &str, value| ListedOption::parse(listed.split(' ')).unwrap().setter(value);
        let level = "name Skill Level type spin default 20 min -5 max 20";
        assert_eq!(set(level, "-5").unwrap(), "setoption name Skill Level value -5\n");
        assert_eq!(set(level, "21").unwrap_err(), "a whole number from -5 to 20");
        let style = "name Style type combo default Solid var Solid var Very Risky";
        assert_eq!(set(style, "very risky").unwrap(), "setoption name Style value Very Risky\n");
        assert_eq!(set(style, "Very").unwrap_err(), "one of Solid, Very Risky");
        assert_eq!(set("name Ponder type check default false", "TRUE").unwrap(), "setoption name Ponder value true\n");
        assert_eq!(set("name Ponder type check default false", "1").unwrap_err(), "one of true, false");
        assert_eq!(set("name Clear Hash type button", "").unwrap(), "setoption name Clear Hash\n");
        assert_eq!(set("name Path type string default", "a b").unwrap(), "setoption name Path value a b\n");
    }
}
