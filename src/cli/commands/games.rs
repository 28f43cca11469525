//! `referee games`: lists a server's or a store's games.

use std::io::Write;
use std::path::PathBuf;

use crate::cli::Result;
use crate::cli::args::database::DatabaseArgs;
use crate::cli::args::filter::GameFilterArgs;
use crate::cli::args::remote;
use crate::cli::game_reader::StoredGameReader;
use crate::cli::game_rows::seats_by_side;
use crate::cli::ui::console::Console;
use crate::cli::ui::table;
use crate::store::GameCursor;
use crate::wire::{decode, encode, pb, to_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: GameFilterArgs,
    /// The most games to list
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print each game as one line of proto3 JSON
    #[arg(long)]
    json: bool,
    /// Read this store in place of a server; a tournament may be running on it
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    server: remote::ServerArgs,
}

/// Formats the games. JSON is printed game by game, but a table must wait until its columns' widths are known.
struct GameListOutput {
    is_json: bool,
    rows: Vec<[String; 6]>,
}

impl GameListOutput {
    /// Returns what to print now.
    fn add(&mut self, game: &pb::Game) -> Result<String> {
        if self.is_json {
            return Ok(to_json(game)? + "\n");
        }
        self.rows.push(row(game));
        Ok(String::new())
    }

    /// The column for further players is left out if no game has any.
    fn into_table(self) -> String {
        if self.rows.iter().any(|[.., others, _]| !others.is_empty()) {
            return table::render(["ID", "RULES", "X", "O", "OTHERS", "STATE"], self.rows.into_iter());
        }
        let rows = self.rows.into_iter().map(|[id, rules, x, o, _, state]| [id, rules, x, o, state]);
        table::render(["ID", "RULES", "X", "O", "STATE"], rows)
    }
}

pub async fn run(args: Args) -> Result {
    let mut output = GameListOutput { is_json: args.json, rows: Vec::new() };
    // An explicit server wins over a database that is only in the environment, where it may be for other commands.
    let is_for_server =
        args.store.is_none() && args.database.is_from_environment() && args.server.url != remote::DEFAULT_URL;
    let reader = if is_for_server { None } else { StoredGameReader::open(args.store.as_deref(), &args.database)? };
    let has_more = match reader {
        Some(reader) => from_store(&args, &reader, &mut output),
        None => from_server(&args, &mut output).await,
    };
    if !args.json && (has_more.is_ok() || !output.rows.is_empty()) {
        Console::Stdout.print(output.into_table()).await?;
    }
    if has_more? && !args.json {
        Console::Stderr.print("There are more games; raise --limit to see them.\n".into()).await?;
    }
    Ok(())
}

/// Returns whether there are more games than the limit.
fn from_store(args: &Args, reader: &StoredGameReader, output: &mut GameListOutput) -> Result<bool> {
    let (filter, phase) = args.filter.for_store(reader)?;
    reader.each_game(GameCursor::newest_first(filter, phase), args.limit.into(), |record| {
        let text = output.add(&encode::listed_game(record))?;
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    })
}

/// Returns whether there are more games than the limit.
async fn from_server(args: &Args, output: &mut GameListOutput) -> Result<bool> {
    let mut request = pb::ListGamesRequest { page_size: args.limit, ..args.filter.to_request()? };
    let mut client = args.server.connect().await?;
    loop {
        let page = client.list_games(request.clone()).await?.into_inner();
        let text = page.games.iter().map(|game| output.add(game)).collect::<Result<String>>()?;
        Console::Stdout.print(text).await?;
        request.page_size = request.page_size.saturating_sub(page.games.len().try_into().unwrap_or(u32::MAX));
        request.page_token = page.next_page_token;
        if request.page_size == 0 || request.page_token.is_empty() {
            return Ok(!request.page_token.is_empty());
        }
    }
}

fn row(game: &pb::Game) -> [String; 6] {
    let [x, o] = decode::seats_of_x_and_o(game).map(|seat| seat.name);
    let others = seats_by_side(game).into_iter().skip(2);
    let others: Vec<_> = others.map(|seat| format!("{} ({})", seat.name, decode::side(seat.side))).collect();
    let state = match (&game.outcome, &game.current_turn) {
        (Some(outcome), _) => describe_result(outcome),
        (None, Some(turn)) => format!("running, at move {}", u64::from(turn.ply) + 1),
        (None, None) if game.state() == pb::GameState::Running => "running".into(),
        (None, None) => "waiting".into(),
    };
    [game.id.clone(), game.rules.clone(), x, o, others.join(", "), state]
}

/// The message has the winners and any points, but not the order of the rest.
fn describe_result(outcome: &pb::Outcome) -> String {
    if outcome.places.len() <= 2 {
        return outcome.message.clone();
    }
    let ranks = outcome.places.iter().map(|place| format!("{} {}", decode::side(place.side), place.rank));
    format!("{} (places: {})", outcome.message, ranks.collect::<Vec<_>>().join(", "))
}
