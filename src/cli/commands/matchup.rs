//! `referee match`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::bots::SandboxSettings;
use crate::cli::args::terms::Terms;
use crate::cli::args::visual::VisualArgs;
use crate::cli::series::Series;
use crate::cli::ui::console::Console;
use crate::cli::ui::table;
use crate::cli::{Error, Result};
use crate::config::entry::Entry;
use crate::config::{openings, sandbox, values};
use crate::random::fresh_seed;
use crate::stats::{Hypothesis, Sprt};
use crate::text::{self, printable, quoted};
use crate::tournament::{Agent, Duel, Format, Openings, Plan, Tournament};
use crate::wire::to_json;

const NAMES: [&str; 2] = ["A", "B"];

#[derive(clap::Args)]
pub struct Args {
    /// A, whose Elo is reported: random, minimax, or a command in quotes
    player1: String,
    /// B, its opponent
    player2: String,
    /// How many games to play, rounded up to whole pairs; with --sprt, the most
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=2_000_000_000))]
    games: u32,
    /// Stop once it is decided which of these two Elo differences is nearer the truth
    #[arg(long, value_name = "ELO0,ELO1", value_parser = sprt, allow_hyphen_values = true)]
    sprt: Option<Sprt>,
    #[command(flatten)]
    terms: Terms,
    /// A file with one opening a line; each pair of games takes the next
    #[arg(long, value_name = "FILE", conflicts_with = "random_opening")]
    openings: Option<PathBuf>,
    /// Start each pair of games with this many random moves
    #[arg(long, value_name = "PLIES", value_parser = clap::value_parser!(u32).range(..=1000))]
    random_opening: Option<u32>,
    /// Fixes the random openings and the built-in bots' choices
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Games at one time [default: half the number of cores]
    #[arg(long, value_name = "N", value_parser = values::at_least_one())]
    concurrency: Option<usize>,
    /// Run the commands under bubblewrap, with no network and no files but their own
    #[arg(long)]
    sandbox: bool,
    /// The limit on each process in the sandbox [default: 1GiB]
    #[arg(long, value_name = "SIZE", requires = "sandbox", value_parser = sandbox::memory)]
    memory: Option<u64>,
    /// Keep the games in this file, and go on from it if it has some
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    /// Start again, whatever the store has
    #[arg(long, requires = "store")]
    fresh: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    visual: VisualArgs,
}

fn sprt(text: &str) -> std::result::Result<Sprt, String> {
    let bounds = text.split_once(',').and_then(|(low, high)| low.trim().parse().ok().zip(high.trim().parse().ok()));
    bounds
        .ok_or_else(|| "it must be two numbers, such as 0,10".to_owned())
        .and_then(|(elo0, elo1)| Sprt::new(elo0, elo1))
}

pub async fn run(args: Args) -> Result {
    let words = [&*args.player1, &*args.player2];
    let mut entries = [args.entry(words[0])?, args.entry(words[1])?];
    let programs = words.into_iter().zip(&mut entries).filter_map(|(word, entry)| Some((word, entry.program_mut()?)));
    let settings = SandboxSettings { is_on: Some(args.sandbox), memory_bytes: args.memory, ..Default::default() };
    let private: Vec<_> = args.store.iter().chain(&args.openings).cloned().collect();
    sandbox::confine(programs, &settings, &private)?;
    let plan = args.plan(&entries)?;
    for (word, entry) in words.iter().zip(&entries) {
        entry.check(&plan).map_err(|why| Error::Usage(format!("{} {why}", quoted(word))))?;
        if let Some(file) = entry.missing_file() {
            return Err(Error::Failed(format!(
                "{} cannot be started, since there is no program or file {}; the built-in bots are random and minimax",
                quoted(word),
                quoted(file)
            )));
        }
    }
    let series = Series {
        plan,
        is_seed_given: args.seed.is_some(),
        entries: &entries,
        store: args.store.as_deref(),
        is_fresh: args.fresh,
        concurrency: args.concurrency,
    };
    let mut session = series.open(args.visual.bind().await?)?;
    let played = async {
        let interrupted = series.interrupted(&session).await?;
        series.play(&mut session, interrupted, |tournament| tournament.duel(status).unwrap_or_default()).await
    };
    let played = played.await;
    for program in entries.iter_mut().filter_map(Entry::program_mut) {
        program.retire_engines().await;
    }
    let report = async { report(words, &*played?, args.json).await }.await;
    session.close(report).await
}

async fn report(words: [&str; 2], tournament: &Tournament, is_json: bool) -> Result<String> {
    let (plan, duel) = (tournament.plan(), tournament.duel(Duel::clone).unwrap_or_default());
    if duel.is_repetitive() {
        let warning = format!(
            "warning: only {} of the {} games differ, so the interval means little; vary them with --openings or --random-opening\n",
            duel.games() - duel.repeats,
            duel.games()
        );
        Console::Stderr.print(warning).await?;
    }
    Ok(if is_json { to_json(&as_json(words, &plan, &duel))? + "\n" } else { as_text(words, &plan, &duel) })
}

impl Args {
    fn entry(&self, word: &str) -> Result<Entry> {
        let mut entry = Entry::parse(word).map_err(Error::Usage)?;
        if let Entry::Program(program) = &mut entry {
            program.protocol = self.terms.protocol.unwrap_or(program.protocol);
            program.reuse_engines();
        }
        Ok(entry)
    }

    fn plan(&self, entries: &[Entry; 2]) -> Result<Plan> {
        let plan = Plan {
            name: format!("{} against {}", text::cut(&self.player1, 100), text::cut(&self.player2, 100)),
            format: Format::Match { sprt: self.sprt.map(|sprt| [sprt.elo0, sprt.elo1]) },
            agents: NAMES
                .iter()
                .zip(entries)
                .map(|(&name, entry)| Agent { name: name.into(), bot: entry.describe() })
                .collect(),
            groups: Vec::new(),
            rules: self.terms.rules.clone(),
            time_control: self.terms.time_control()?,
            games_per_pair: self.games.next_multiple_of(2),
            openings: match (&self.openings, self.random_opening) {
                (Some(path), _) => Openings::List(openings::read(&self.terms.rules, path)?),
                (None, Some(plies @ 1..)) => Openings::RandomPlies(plies),
                (None, _) => Openings::None,
            },
            random_assignment: false,
            seed: self.seed.unwrap_or_else(fresh_seed),
        };
        plan.problems().into_iter().next().map_or(Ok(plan), |problem| Err(Error::Usage(problem.why)))
    }
}

fn status(duel: &Duel) -> String {
    let score = duel.contestants[0].score;
    let llr = duel.sprt.map(|sprt| format!(", LLR {:.2}", sprt.llr(&duel.pairs))).unwrap_or_default();
    format!("+{} ={} -{}{llr}", score.wins, score.draws, score.losses)
}

fn milliseconds(span: Duration) -> f64 {
    span.as_secs_f64() * 1e3
}

fn as_text(words: [&str; 2], plan: &Plan, duel: &Duel) -> String {
    let mut text = format!("A: {}\nB: {}\n", printable(words[0]), printable(words[1]));
    let _ = writeln!(
        text,
        "{} games of {}, {} of them distinct (seed {})\n",
        duel.games(),
        plan.rules,
        duel.games() - duel.repeats,
        plan.seed
    );
    let rows = NAMES.iter().zip(&duel.contestants).map(|(name, contestant)| {
        let (score, thinking) = (contestant.score, contestant.thinking);
        let causes: Vec<_> = contestant
            .losses_by_cause
            .iter()
            .map(|(cause, count)| format!("{count} {}", cause.replace('_', " ")))
            .collect();
        let [mean, longest] =
            [milliseconds(thinking.total) / thinking.moves.max(1) as f64, milliseconds(thinking.longest)]
                .map(|time| format!("{time:.1} ms"));
        [
            name.to_string(),
            score.wins.to_string(),
            score.draws.to_string(),
            score.losses.to_string(),
            mean,
            longest,
            causes.join(", "),
        ]
    });
    text += &table::render(["", "WINS", "DRAWS", "LOSSES", "MEAN MOVE", "LONGEST", "LOSSES BY CAUSE"], rows);
    let _ = writeln!(
        text,
        "\nPairs by A's score (0, ½, 1, 1½, 2): {}",
        duel.pairs.0.map(|count| count.to_string()).join(", ")
    );
    let _ = match duel.pairs.elo() {
        Some(elo) => writeln!(text, "Elo of A over B: {elo} (95%)"),
        None => writeln!(text, "Elo of A over B: unknown, since no pair of games had a result"),
    };
    if let Some(sprt) = duel.sprt {
        let (lower, upper) = Sprt::bounds();
        let decision = match duel.decision {
            Some(Hypothesis::H0) => format!("H0 accepted: the difference is nearer {} than {}", sprt.elo0, sprt.elo1),
            Some(Hypothesis::H1) => format!("H1 accepted: the difference is nearer {} than {}", sprt.elo1, sprt.elo0),
            None => "undecided; it needs more games".into(),
        };
        let _ = writeln!(
            text,
            "SPRT model: {}\nSPRT: LLR {:.2} ({lower:.2}, {upper:.2}); {decision}",
            Sprt::MODEL,
            sprt.llr(&duel.pairs)
        );
    }
    text
}

fn as_json(words: [&str; 2], plan: &Plan, duel: &Duel) -> Value {
    let player = |index: usize| {
        let contestant = &duel.contestants[index];
        let (score, thinking) = (contestant.score, contestant.thinking);
        json!({
            "player": words[index],
            "wins": score.wins,
            "draws": score.draws,
            "losses": score.losses,
            "lossesByCause": contestant.losses_by_cause,
            "moves": thinking.moves,
            "meanMoveMs": milliseconds(thinking.total) / thinking.moves.max(1) as f64,
            "longestMoveMs": milliseconds(thinking.longest),
        })
    };
    let sprt = duel.sprt.map(|sprt| {
        let (lower, upper) = Sprt::bounds();
        let decision = duel.decision.map(|accepted| if accepted == Hypothesis::H0 { "H0" } else { "H1" });
        json!({ "model": Sprt::MODEL, "elo0": sprt.elo0, "elo1": sprt.elo1, "llr": sprt.llr(&duel.pairs), "lower": lower, "upper": upper, "decision": decision })
    });
    json!({
        "rules": plan.rules.spec(),
        "seed": plan.seed.to_string(),
        "games": duel.games(),
        "distinctGames": duel.games() - duel.repeats,
        "player1": player(0),
        "player2": player(1),
        "pairs": duel.pairs.0,
        "elo": duel.pairs.elo().map(|elo| json!({ "value": elo.value, "low": elo.low, "high": elo.high })),
        "sprt": sprt,
    })
}
