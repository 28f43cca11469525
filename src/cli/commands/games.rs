//! `referee games`.

use std::collections::BTreeMap;

use crate::cli::args::remote;
use crate::cli::ui::console::Console;
use crate::cli::ui::table;
use crate::cli::{Error, Result};
use crate::text::quoted;
use crate::wire::{pb, to_json};

#[derive(clap::Args)]
pub struct Args {
    /// Only games in this state
    #[arg(long)]
    state: Option<State>,
    /// Only games that this bot plays
    #[arg(long, value_name = "NAME")]
    bot: Option<String>,
    /// Only games under these rules; name:* matches any parameters
    #[arg(long, value_name = "SPEC")]
    rules: Option<String>,
    /// Only games with this label; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    /// The most games to list
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print each game as one line of proto3 JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: remote::Server,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum State {
    Waiting,
    Running,
    Finished,
}

fn label(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("it must be KEY=VALUE")
}

pub async fn run(args: Args) -> Result {
    let mut labels = BTreeMap::new();
    for (key, value) in args.labels {
        if labels.insert(key.clone(), value).is_some() {
            return Err(Error::Usage(format!(
                "the label {} is given twice; a game has one value for it",
                quoted(&key)
            )));
        }
    }
    let mut client = args.server.connect().await?;
    let state = match args.state {
        None => pb::GameState::Unspecified,
        Some(State::Waiting) => pb::GameState::Waiting,
        Some(State::Running) => pb::GameState::Running,
        Some(State::Finished) => pb::GameState::Finished,
    };
    let filter = pb::GameFilter { bot: args.bot.unwrap_or_default(), rules: args.rules.unwrap_or_default(), labels };
    let mut request = pb::ListGamesRequest {
        filter: Some(filter),
        state: state.into(),
        page_size: args.limit,
        page_token: String::new(),
    };
    let mut rows = Vec::new();
    loop {
        let page = client.list_games(request.clone()).await?.into_inner();
        if args.json {
            let lines = page.games.iter().map(|game| Ok(to_json(game)? + "\n")).collect::<Result<String>>()?;
            Console::Stdout.print(lines).await?;
        } else {
            rows.extend(page.games.iter().map(row));
        }
        request.page_size = request.page_size.saturating_sub(page.games.len().try_into().unwrap_or(u32::MAX));
        request.page_token = page.next_page_token;
        if request.page_size == 0 || request.page_token.is_empty() {
            break;
        }
    }
    if !args.json {
        Console::Stdout.print(table::render(["ID", "RULES", "X", "O", "STATE"], rows.into_iter())).await?;
        if !request.page_token.is_empty() {
            Console::Stderr.print("There are more games; raise --limit to see them.\n".into()).await?;
        }
    }
    Ok(())
}

fn row(game: &pb::Game) -> [String; 5] {
    let name = |side| {
        let seat = [&game.player1, &game.player2].into_iter().flatten().find(|seat| seat.side() == side);
        seat.map(|seat| seat.name.clone()).unwrap_or_default()
    };
    let state = match (&game.outcome, &game.current_turn) {
        (Some(outcome), _) => outcome.message.clone(),
        (None, Some(turn)) => format!("running, at move {}", u64::from(turn.ply) + 1),
        (None, None) => "waiting".into(),
    };
    [game.id.clone(), game.rules.clone(), name(pb::Side::X), name(pb::Side::O), state]
}
