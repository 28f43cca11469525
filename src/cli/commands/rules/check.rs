//! `referee rules check`: plays a script or a rules program at random, and reports its errors and its cost.

use std::path::Path;
use std::sync::Arc;

use crate::bots::CommandLine;
use crate::cli::ui::console::Console;
use crate::cli::ui::drawing;
use crate::cli::{Error, Result};
use crate::config::openings;
use crate::rules::script::check::{self, SamplePosition, SampleTurn, ScriptCheckFailure, ScriptCheckStats};
use crate::rules::script::{PointRange, Script, Scripted, file, perft};
use crate::rules::{Board, Catalogue, Deal, Opening, Position, Rules, Side, is_built_in};
use crate::text::{self, printable};
use crate::wire::encode;

#[derive(clap::Args)]
pub struct Args {
    /// The script's path, or a game's name; with parameters after a colon, only those are tried
    #[arg(value_name = "FILE", required_unless_present = "rules_command")]
    spec: Option<String>,
    /// Check a rules program, such as "python3 nim.py"; FILE may then give its parameters, such as heaps=4
    #[arg(long, value_name = "COMMAND")]
    rules_command: Option<CommandLine>,
    /// Random games for each set of parameters
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    games: u32,
    /// Fixes the games
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Try only this many players [default: each number that the game takes]
    #[arg(long, value_name = "N")]
    players: Option<usize>,
    /// Also count the sequences of 1 to N moves, under the draws of --seed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    perft: Option<u16>,
    /// The moves that --perft starts after, such as "d3,c5"
    #[arg(long, value_name = "MOVES", requires = "perft")]
    opening: Option<String>,
}

pub async fn run(args: &Args, catalogue: &Catalogue) -> Result {
    let spec = args.spec.as_deref().unwrap_or_default();
    let (script, settings) = match &args.rules_command {
        Some(command) => load_program(command, spec)?,
        None => load(spec, catalogue)?,
    };
    let variants = check::variants(&script, settings).map_err(Error::usage)?;
    for (index, rules) in variants.iter().enumerate() {
        for (order, side_count) in side_counts(rules, args.players, index == 0)?.into_iter().enumerate() {
            let title = title(rules, side_count);
            let findings = check::play_at_random(rules, side_count, args.games, args.seed);
            let findings = findings.map_err(|failure| explain(&title, failure))?;
            let sample = match &findings.sample {
                Some(sample) if index == 0 && order == 0 => show(sample),
                _ => String::new(),
            };
            Console::Stdout.print(sample + &describe(&title, side_count, args.games, &findings)).await?;
        }
    }
    if let Some(depth) = args.perft
        && let Some(rules) = variants.first()
    {
        Console::Stdout.print(count_sequences(args, rules, depth.into())?).await?;
    }
    for warning in script.warnings() {
        Console::Stdout.print(format!("Warning: {warning}\n")).await?;
    }
    if file::split(spec).is_some() && is_built_in(&script.name()) {
        let note = format!("{} is also a built-in game, so rename the file to play your own.\n", script.name());
        Console::Stderr.print(note).await?;
    }
    Ok(Console::Stdout.print(format!("{} is OK.\n", script.file)).await?)
}

/// Returns the script that `spec` names, and the parameters after its colon.
fn load<'a>(spec: &'a str, catalogue: &Catalogue) -> Result<(Arc<Script>, &'a str)> {
    if let Some((path, settings)) = file::split(spec) {
        return Ok((file::read(path).map_err(Error::failed)?, settings));
    }
    let (name, settings) = spec.split_once(':').unwrap_or((spec, ""));
    let refuse = |error| Error::Usage(format!("{error}; a script's path must end in .luau"));
    let (script, _) = catalogue.script(&name.to_lowercase()).map_err(refuse)?;
    Ok((script.clone(), settings))
}

fn load_program<'a>(command: &CommandLine, spec: &'a str) -> Result<(Arc<Script>, &'a str)> {
    let rules = Catalogue::look_up_program(command.for_rules(Path::new("")), Some(spec)).map_err(Error::failed)?;
    let script = rules.script().ok_or_else(|| Error::Failed(format!("{rules} is no program")))?;
    let settings = spec.rsplit(':').next().filter(|settings| settings.contains('='));
    Ok((script.clone(), settings.unwrap_or_default()))
}

/// Every number of players is tried under the first parameters, and only the extremes under the others.
fn side_counts(rules: &Arc<Scripted>, wanted: Option<usize>, tries_all: bool) -> Result<Vec<usize>> {
    if let Some(wanted) = wanted {
        let checked = Rules::Scripted(rules.clone()).check_side_count(wanted);
        return checked.map(|()| vec![wanted]).map_err(|why| Error::Usage(format!("--players: {why}")));
    }
    let kind = rules.script.kind();
    let all = kind.min_sides..=kind.max_sides;
    Ok(all.filter(|&count| tries_all || count == kind.min_sides || count == kind.max_sides).map(Into::into).collect())
}

fn title(rules: &Scripted, side_count: usize) -> String {
    let kind = rules.script.kind();
    if kind.min_sides == kind.max_sides { rules.spec.clone() } else { format!("{} for {side_count}", rules.spec) }
}

fn count_sequences(args: &Args, scripted: &Arc<Scripted>, depth: usize) -> Result<String> {
    let rules = Rules::Scripted(scripted.clone());
    if rules.kind().has_free_text {
        return Err(Error::Usage(format!("--perft counts listed moves, and {rules} lists none")));
    }
    let side_count = args.players.unwrap_or(rules.kind().usual_side_count());
    let start = Position::deal(&rules, side_count, Deal::new(args.seed, 0)).map_err(Error::failed)?;
    let opening = openings::split(&rules, args.opening.as_deref().unwrap_or_default());
    let opening = opening.map_err(|why| Error::Usage(format!("--opening: {why}")))?.moves;
    let start = Opening::play_from(start, &opening).map_err(|error| Error::Usage(format!("--opening: {error}")))?;

    let title = title(scripted, side_count);
    let counts = perft::count_sequences(&start, depth).map_err(|failure| explain(&title, failure))?;
    let lines: String = (1..).zip(counts).map(|(length, count)| format!("  perft {length}: {count}\n")).collect();
    let after = if opening.is_empty() { String::new() } else { format!(" after {}", printable(&opening.join(", "))) };
    Ok(format!("Sequences of moves in {title}{after}:\n{lines}"))
}

fn explain(title: &str, ScriptCheckFailure { error, moves }: ScriptCheckFailure) -> Error {
    let place = if moves.is_empty() { "at the start".into() } else { format!("after the moves {}", moves.join(", ")) };
    Error::Failed(format!("{error}\n  in {title}, {place}"))
}

fn show(SamplePosition { moves, board, announced, turn }: &SamplePosition) -> String {
    let mut text = format!("After {}:\n", moves.join(", "));
    if let Some(announced) = announced {
        let told: Vec<_> = announced.iter().map(|text| text::quoted(text)).collect();
        text += &format!("The public is told {}, and sees:\n", told.join(", "));
    }
    text += &draw(board);
    text + &turn.as_ref().map_or("The game is over\n".into(), show_turn) + "\n"
}

fn show_turn(SampleTurn { side, board, legal, observation }: &SampleTurn) -> String {
    const MOVES_SHOWN: usize = 40;
    const OBSERVATION_BYTES_SHOWN: usize = 1000;
    let mut text = String::new();
    if let Some(board) = board {
        text += &format!("{side} sees:\n{}", draw(board));
    }
    if let Some(observation) = observation {
        text += &format!("{side} observes {}\n", printable(text::cut(observation, OBSERVATION_BYTES_SHOWN)));
    }
    let Some(legal) = legal else { return text + "The move is free text\n" };
    let more = if legal.len() > MOVES_SHOWN { ", ..." } else { "" };
    text + &format!("Legal moves ({}): {}{more}\n", legal.len(), legal[..legal.len().min(MOVES_SHOWN)].join(", "))
}

fn draw(board: &Board) -> String {
    drawing::board(&encode::board(board.clone()))
}

fn describe(title: &str, side_count: usize, games: u32, findings: &ScriptCheckStats) -> String {
    let ScriptCheckStats { wins, draws, cut_short, plies, time, slowest_move, largest_state_bytes, .. } = findings;
    let mut warnings = String::new();
    if games > 1 && *cut_short == games {
        warnings += "  Warning: no game ended before max_plies, which counts passes too.\n";
    } else if games > 1 && side_count > 1 && wins.contains(&games) {
        warnings += "  Warning: one side won every game; is that meant?\n";
    }
    if let Some(PointRange { min, max }) = findings.guessed_point_range {
        warnings += &format!(
            "  A forfeit gets {} points and a win by forfeit {}, as guessed from random games. `point_range` sets them.\n",
            text::points(min),
            text::points(max)
        );
    }
    let wins: String = Side::first(side_count).map(|side| format!("{side} won {}, ", wins[side.index()])).collect();
    let cut_short = if *cut_short > 0 { format!(" ({cut_short} by max_plies)") } else { String::new() };
    let state = match largest_state_bytes {
        0 => String::new(),
        bytes => format!(" The largest state has {bytes} bytes."),
    };
    format!(
        "{title}: {games} games of {:.1} moves on average, each played twice. {wins}{draws} drawn{cut_short}.\n  \
         A move costs {} µs, and the slowest took {} µs.{state}\n{warnings}",
        f64::from(*plies) / f64::from(games),
        (*time / (plies + games)).as_micros(),
        slowest_move.as_micros(),
    )
}
