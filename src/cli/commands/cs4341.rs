//! `referee tictactoe` and `referee laskermorris`: `play`, with the CS4341 Game Referee's flags,
//! defaults and last line.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::time::Duration;

use crate::arena::GameRequest;
use crate::bots::{self, LineDirection, Protocol};
use crate::cli::args::pause::PauseArgs;
use crate::cli::args::visual::DEFAULT_PORT;
use crate::cli::dashboard::LocalDashboard;
use crate::cli::ui::console::Console;
use crate::cli::ui::events::EventFormatter;
use crate::cli::ui::keyboard::Keyboard;
use crate::cli::ui::trace::Trace;
use crate::cli::{Error, Result, single_game};
use crate::config::values;
use crate::game::TimeControl;
use crate::rules::Rules;
use crate::wire::{decode, pb};

const LOG_FILE: &str = "log.txt";

/// The CS4341 Game Referee's flags of two letters after one dash, which clap cannot express.
const SHORT_FLAGS: [(&str, &str); 6] = [
    ("-p1", "--player1"),
    ("-p2", "--player2"),
    ("-nv", "--no-visual"),
    ("-nr", "--no-random-assignment"),
    ("-nl", "--no-log"),
    ("-nd", "--no-debug"),
];

/// The CS4341 Game Referee's defaults and output for one of its games.
pub struct Cs4341Profile {
    name: &'static str,
    is_random_by_default: bool,
    plays_itself_by_default: bool,
    prints_winner_in_capitals: bool,
}

pub const TICTACTOE: Cs4341Profile = Cs4341Profile {
    name: "tictactoe",
    is_random_by_default: false,
    plays_itself_by_default: true,
    prints_winner_in_capitals: true,
};

pub const LASKER_MORRIS: Cs4341Profile = Cs4341Profile {
    name: "laskermorris",
    is_random_by_default: true,
    plays_itself_by_default: false,
    prints_winner_in_capitals: false,
};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// The first player's command (also -p1); prompted for if missing
    #[arg(short = 'p', long, visible_alias = "player", value_name = "COMMAND")]
    player1: Option<String>,
    /// The second player's command (also -p2); if missing, tic-tac-toe uses the first's and Lasker Morris prompts
    #[arg(long, value_name = "COMMAND")]
    player2: Option<String>,
    /// Show the game in a browser, and go on serving it until Ctrl-C; the default
    #[arg(short, long, overrides_with = "no_visual")]
    visual: bool,
    /// No browser view (also -nv)
    #[arg(long)]
    no_visual: bool,
    /// Draw who plays blue; the default in Lasker Morris
    #[arg(short, long, overrides_with = "no_random_assignment")]
    random_assignment: bool,
    /// The first player is blue (also -nr); the default in tic-tac-toe
    #[arg(long)]
    no_random_assignment: bool,
    /// The limit on each move, start-up included; Lasker Morris allows half a second more
    #[arg(short, long, value_name = "SECONDS", default_value = "5", value_parser = values::positive_duration)]
    timeout: Duration,
    /// Append every line exchanged to log.txt
    #[arg(short, long, overrides_with = "no_log")]
    log: bool,
    /// Write no log.txt (also -nl); the default
    #[arg(long)]
    no_log: bool,
    /// Print the board after each move
    #[arg(short, long, overrides_with = "no_debug")]
    debug: bool,
    /// Print no boards (also -nd); the default
    #[arg(long)]
    no_debug: bool,
    /// The port of the browser view, on loopback; 0 picks a free one
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    #[command(flatten)]
    pause: PauseArgs,
}

/// Rewrites [`SHORT_FLAGS`] in a command line of these two commands, and leaves any other command line alone.
pub fn expand_short_flags(words: Vec<OsString>) -> Vec<OsString> {
    if !words.get(1).is_some_and(|command| command == TICTACTOE.name || command == LASKER_MORRIS.name) {
        return words;
    }
    words.into_iter().map(|word| word.to_str().and_then(long_form).unwrap_or(word)).collect()
}

/// `None` unless `word` is one of [`SHORT_FLAGS`], with or without `=VALUE`.
fn long_form(word: &str) -> Option<OsString> {
    let (flag, value) = word.split_at(word.find('=').unwrap_or(word.len()));
    let (_, long) = SHORT_FLAGS.iter().find(|(short, _)| *short == flag)?;
    Some(format!("{long}{value}").into())
}

pub async fn run(profile: &Cs4341Profile, args: Args) -> Result {
    let mut keyboard = Keyboard::new(Console::Stdout);
    let first = command_or_prompt(args.player1, 1, &mut keyboard).await?;
    let second = match args.player2 {
        None if profile.plays_itself_by_default => first.clone(),
        given => command_or_prompt(given, 2, &mut keyboard).await?,
    };
    let mut dashboard = LocalDashboard::bind(!args.no_visual, args.port).await?;
    dashboard.is_cs4341 = true;

    let log = if args.log { Some(open_log()?) } else { None };
    let [first, second] = [first, second].map(|word| {
        let player = bots::player_from(&word, |program| {
            program.protocol = Some(Protocol::CS4341);
            program.startup = Duration::ZERO;
            program.sandbox.pause = args.pause.choice();
            program.tracer = log.as_ref().map(|log| log.tracer(""));
        });
        player.map_err(Error::Usage)
    });
    let rules: Rules = profile.name.parse().map_err(Error::failed)?;
    let margin = bots::cs4341::usual_margin(&rules);
    let request = GameRequest {
        rules,
        players: vec![first?, second?],
        random_assignment: args.random_assignment || (profile.is_random_by_default && !args.no_random_assignment),
        time_control: TimeControl { margin, ..TimeControl::per_move(args.timeout) },
        ..GameRequest::default()
    };

    let mut formatter = if args.debug { EventFormatter::default() } else { EventFormatter::without_moves() };
    let game =
        single_game::play_locally(request, &mut dashboard, Console::Stdout, |event| formatter.format(event)).await;
    if let Some(log) = log {
        log.finish(LOG_FILE).await;
    }
    let outcome = game?.outcome.unwrap_or_default();
    dashboard.print_and_keep_serving(profile.last_line(&outcome)?).await
}

async fn command_or_prompt(command: Option<String>, number: u8, keyboard: &mut Keyboard) -> Result<String> {
    if let Some(command) = command {
        return Ok(command);
    }
    while let Some(answer) = keyboard.ask(&format!("Player {number}'s command: ")).await? {
        if !answer.is_empty() {
            return Ok(answer);
        }
    }
    Err(Error::Usage(format!("player {number} is missing; give its command with --player{number}")))
}

fn open_log() -> Result<Trace> {
    let file = OpenOptions::new().create(true).append(true).open(LOG_FILE);
    let file = file.map_err(|error| Error::Failed(format!("cannot open {LOG_FILE}: {error}")))?;
    Ok(Trace::new(file, |line| {
        let time = chrono::DateTime::<chrono::Local>::from(line.time).format("%Y-%m-%d %H:%M:%S%.6f");
        let action = if line.direction == LineDirection::ToBot { "WRITE" } else { "READ" };
        format!("[{time}] {action}: {}\n", line.text)
    })?)
}

impl Cs4341Profile {
    fn last_line(&self, outcome: &pb::Outcome) -> Result<String> {
        if outcome.draw {
            return Ok("Game over! Draw!\n".into());
        }
        if outcome.winning_player == 0 {
            return Err(Error::failed(&outcome.message));
        }
        let colour = decode::side(outcome.winner).colour();
        let winner = if self.prints_winner_in_capitals { colour.to_uppercase() } else { colour.into() };
        Ok(format!("Game over! Winner: {winner}\n"))
    }
}
