//! `referee simulate`: plays random tic-tac-toe, with no server and no clock.

use std::io::{self, BufWriter, Write};

use crate::cli::ui::console;
use crate::cli::{Error, Result};
use crate::random::{Rng, fresh_seed};
use crate::rules::{Compiled, CompiledPosition, Ending, Move, Side, SidePair};
use crate::text::is_unprintable;

/// How many games are played between updates of the progress bar.
const GAMES_PER_UPDATE: u64 = 256;

#[derive(clap::Args)]
pub struct Args {
    /// The number of rows and of columns, from 1 to 26
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=26))]
    size: u8,
    /// The mark of an empty point
    #[arg(long, value_name = "MARK", default_value = ".", value_parser = parse_marks::<1>)]
    blank: [char; 1],
    /// The two players' marks, the first mover's first
    #[arg(long, value_name = "MARKS", default_value = "XO", value_parser = parse_marks::<2>)]
    players: [char; 2],
    /// Fixes the games
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Play this many games, and print only the counts of wins and draws
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    games: Option<u64>,
}

fn parse_marks<const COUNT: usize>(text: &str) -> std::result::Result<[char; COUNT], String> {
    if !text.contains(is_unprintable)
        && let Ok(marks) = text.chars().collect::<Vec<_>>().try_into()
    {
        return Ok(marks);
    }
    Err(format!("it must be exactly {COUNT} printable character{}", if COUNT == 1 { "" } else { "s" }))
}

pub fn run(args: Args) -> Result {
    let [blank] = args.blank;
    let marks = SidePair { x: args.players[0], o: args.players[1] };
    if marks.x == marks.o || args.players.contains(&blank) {
        return Err(Error::usage("--players and --blank must give three different marks"));
    }
    let rules: Compiled = format!("tictactoe:size={}", args.size).parse().map_err(Error::usage)?;
    let rng = Rng::new(args.seed.unwrap_or_else(fresh_seed), 0);
    let mut simulation = Simulation { all_points: rules.start().moves(), empty_points: Vec::new(), rules, rng };
    let mut output = BufWriter::new(io::stdout().lock());
    match args.games {
        Some(games) => simulation.count(games, marks, &mut output)?,
        None => simulation.show(blank, marks, &mut output)?,
    }
    Ok(output.flush()?)
}

struct Simulation {
    rules: Compiled,
    rng: Rng,
    all_points: Vec<Move>,
    /// In tic-tac-toe these are the legal moves, so the board need not be searched for them.
    empty_points: Vec<Move>,
}

impl Simulation {
    fn start_game(&mut self) -> Box<dyn CompiledPosition> {
        self.empty_points.clone_from(&self.all_points);
        self.rules.start()
    }

    /// Plays a random move. Returns `false` if the game has already ended.
    fn play_move(&mut self, position: &mut dyn CompiledPosition) -> bool {
        if position.ending().is_some() {
            return false;
        }
        let Some(point) = self.rng.take(&mut self.empty_points) else { return false };
        position.play(point);
        true
    }

    fn show(&mut self, blank: char, marks: SidePair<char>, output: &mut impl Write) -> io::Result<()> {
        let restyle = |mark| Side::BOTH.into_iter().find(|side| side.mark() == mark).map_or(blank, |side| marks[side]);
        let mut position = self.start_game();
        while self.play_move(&mut *position) {
            for row in position.board().rows {
                let row: Vec<_> = row.chars().map(restyle).map(String::from).collect();
                writeln!(output, "{}", row.join(" "))?;
            }
            writeln!(output)?;
        }
        match position.ending() {
            Some(Ending::Win(side)) => writeln!(output, "{} is the winner!", marks[side]),
            _ => writeln!(output, "It's a draw!"),
        }
    }

    fn count(&mut self, games: u64, marks: SidePair<char>, output: &mut impl Write) -> io::Result<()> {
        let progress = console::progress_bar(games);
        let mut wins = SidePair::<u64>::default();
        for game in 1..=games {
            let mut position = self.start_game();
            while self.play_move(&mut *position) {}
            if let Some(Ending::Win(side)) = position.ending() {
                wins[side] += 1;
            }
            if game % GAMES_PER_UPDATE == 0 {
                progress.set_position(game);
            }
        }
        progress.finish_and_clear();

        let rows = [
            (format!("{} wins", marks.x), wins.x),
            (format!("{} wins", marks.o), wins.o),
            ("Draws".into(), games - wins.x - wins.o),
        ];
        for (label, count) in rows {
            writeln!(output, "{label}: {count} ({:.2}%)", 100.0 * count as f64 / games as f64)?;
        }
        Ok(())
    }
}
