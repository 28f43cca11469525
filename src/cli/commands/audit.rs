//! `referee audit`: plays a 3x3 bot against every line that an opponent could choose.

use std::fmt::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::arena::{GameRequest, Limits, Player};
use crate::audit::{Audit, AuditFindings, AuditLine, AuditTally};
use crate::bots::{self, Protocol};
use crate::cli::args::players::{self, PlayerArgs};
use crate::cli::args::sandbox::SandboxArgs;
use crate::cli::signals::Signals;
use crate::cli::ui::console::{self, Console};
use crate::cli::ui::{descriptions, drawing};
use crate::cli::{Error, Result};
use crate::config::seating::TimeKeys;
use crate::config::set_flag::PlayerSettings;
use crate::config::values;
use crate::game::TimeControl;
use crate::node::Node;
use crate::rules::solve::losing_move;
use crate::rules::{Compiled, Move, Side};
use crate::text::printable;
use crate::wire::{encode, to_json};

/// The exit status when a line was lost or forfeited.
const FAILED_STATUS: u8 = 3;

type TallyField = fn(&AuditTally) -> u32;

/// The label, JSON key and source of each figure.
const COUNTS: [(&str, &str, TallyField); 6] = [
    ("Lines played", "played", |tally| tally.played),
    ("Won", "won", |tally| tally.won),
    ("Drawn", "drawn", |tally| tally.drawn),
    ("Lost", "lost", |tally| tally.lost),
    ("Forfeited", "forfeited", |tally| tally.forfeited),
    ("Wins missed", "winsMissed", |tally| tally.wins_missed),
];

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if no line was lost or forfeited; 3 if one was; 1 if the audit could not run; 2 for bad usage."
)]
pub struct Args {
    /// random, minimax, or a command in quotes
    player: String,
    /// What the command speaks: json or cs4341 [default: cs4341]
    #[arg(long, value_name = "NAME")]
    protocol: Option<Protocol>,
    /// The limit on each move [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = values::positive_duration)]
    timeout: Option<Duration>,
    /// Games at a time [default: the number of cores, and at least 2]
    #[arg(long, value_name = "N", value_parser = values::at_least_one())]
    concurrency: Option<usize>,
    /// Fixes a built-in bot's choices
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    players: PlayerArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result {
    let concurrency = args.concurrency.unwrap_or(bots::cores().max(2)).min(bots::raise_limits());
    let (name, bot) = args.bot()?;
    let audit = Audit {
        template: GameRequest {
            time_control: args.timeout.map(TimeControl::per_move).unwrap_or_default(),
            seed: args.seed,
            ..GameRequest::default()
        },
        bot,
        concurrency,
    };

    let mut signals = Signals::catch()?;
    let node = Node::for_command(Limits { max_processes: concurrency, ..Limits::DEFAULT }, None)?;
    console::show_warnings();
    let bar = console::progress_bar(0);
    let progress = |played, known| {
        bar.set_length(known);
        bar.set_position(played);
    };
    let findings = tokio::select! {
        findings = audit.run(&node.arena, progress) => findings.map_err(Error::from),
        () = signals.next() => Err(Error::failed("interrupted; the audit is incomplete")),
    };
    bar.finish_and_clear();
    node.arena.shutdown.run().await;

    let findings = findings?;
    let rules = &Compiled::default();
    if let Some(cause) = &findings.run_error {
        return Err(Error::failed(cause));
    }
    let report =
        if args.json { to_json(&as_json(&name, rules, &findings))? + "\n" } else { as_text(&name, rules, &findings) };
    let printed = Console::Stdout.print(report).await;
    if !has_passed(&findings) {
        return Err(Error::Status(FAILED_STATUS));
    }
    Ok(printed?)
}

impl Args {
    fn bot(&self) -> Result<(String, Player)> {
        if self.players.settings.iter().any(|setting| setting.player > Some(0)) {
            return Err(Error::usage("an audit has one player, so --set takes no b.KEY"));
        }
        let settings = PlayerSettings::new(0, &[&self.player], self.protocol, &self.players.settings);
        let seating = settings.seating().map_err(Error::usage)?;
        let mut entry = settings.entry().map_err(Error::usage)?;
        players::confine([(settings.word(), &mut entry)], &self.sandbox.settings(), &[])?;
        let time_control = seating.time_control(TimeKeys { timeout: self.timeout, ..TimeKeys::default() });
        let name = seating.name.unwrap_or_else(|| settings.word().into());
        let player = Player { time_control, ..Player::driven_by(&name, entry.to_bot()) };
        Ok((name, player))
    }
}

fn has_passed(findings: &AuditFindings) -> bool {
    findings.total(|tally| tally.lost + tally.forfeited) == 0
}

fn as_text(player: &str, rules: &Compiled, findings: &AuditFindings) -> String {
    let draw = |moves: &[Move]| drawing::board(&encode::board(rules.position_after(moves).board()));
    let listed = |moves: &[Move]| rules.notations(moves).join(" ");
    let position = |moves: &[Move]| {
        if moves.is_empty() { "on the empty board".into() } else { format!("after {}", listed(moves)) }
    };

    let mut text = format!("Audit of {}\n\n{:<14}{:>6}{:>6}{:>7}\n", printable(player), "", "as X", "as O", "total");
    for (label, _, count) in COUNTS {
        let x = count(&findings.tallies.x);
        let o = count(&findings.tallies.o);
        let _ = writeln!(text, "{label:<14}{x:>6}{o:>6}{:>7}", x + o);
    }

    if let Some(line) = &findings.shortest_loss {
        let _ = writeln!(text, "\nThe shortest loss, as {}: {}\n{}", line.side, listed(&line.moves), draw(&line.moves));
        if let Some(blunder) = losing_move(rules, &line.moves) {
            let _ = write!(
                text,
                "{} The board before it:\n{}",
                descriptions::describe_blunder(&blunder),
                draw(&line.moves[..blunder.ply])
            );
        }
    }
    if let Some(line) = &findings.shortest_forfeit {
        let _ = writeln!(
            text,
            "\nThe shortest forfeit, as {}, {}:\n{}",
            line.side,
            position(&line.moves),
            draw(&line.moves)
        );
        text += &descriptions::last_lines_of_stderr(player, line.side, &line.finish.stderr[line.side].text);
        let _ = writeln!(text, "{}", line.finish.outcome.message);
    }
    if let Some(inconsistency) = &findings.inconsistency {
        let [first, second] =
            inconsistency.answers.map(|answer| answer.map_or("a forfeit".into(), |played| rules.notation(played)));
        let _ = writeln!(
            text,
            "\nIt answered one position in two ways ({first} and {second}, {}), so this audit is a sample and not a proof.",
            position(&inconsistency.moves)
        );
    }

    if has_passed(findings) {
        text += "\nPassed: no line was lost or forfeited.\n";
    } else {
        text += "\nFailed: a line was lost or forfeited.\n";
    }
    text
}

fn as_json(player: &str, rules: &Compiled, findings: &AuditFindings) -> Value {
    let rows = |moves: &[Move]| rules.position_after(moves).board().rows;
    let line = |line: &AuditLine| {
        let blunder = losing_move(rules, &line.moves).map(|blunder| {
            json!({
                "ply": blunder.ply,
                "move": blunder.played,
                "boardBefore": rows(&line.moves[..blunder.ply]),
                "holdingMoves": blunder.holding,
            })
        });
        json!({
            "side": line.side.to_string(),
            "moves": rules.notations(&line.moves),
            "board": rows(&line.moves),
            "losingMove": blunder,
            "detail": line.finish.outcome.detail,
            "message": line.finish.outcome.message,
            "stderrTail": line.finish.stderr[line.side].text,
        })
    };
    let two_answers = findings.inconsistency.as_ref().map(|inconsistency| {
        let answers = inconsistency.answers.map(|answer| answer.map(|played| rules.notation(played)));
        json!({ "moves": rules.notations(&inconsistency.moves), "answers": answers })
    });
    let of_side = |side: Side| Value::from_iter(COUNTS.map(|(_, key, count)| (key, count(&findings.tallies[side]))));
    let mut report = json!({
        "player": player,
        "passed": has_passed(findings),
        "consistent": two_answers.is_none(),
        "twoAnswers": two_answers,
        "asX": of_side(Side::X),
        "asO": of_side(Side::O),
        "shortestLoss": findings.shortest_loss.as_ref().map(line),
        "shortestForfeit": findings.shortest_forfeit.as_ref().map(line),
    });
    for (_, key, count) in COUNTS {
        report[key] = findings.total(count).into();
    }
    report
}
