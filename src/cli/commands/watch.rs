//! `referee watch`: follows a game on a server or in a store.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::auth::StderrAccess;
use crate::cli::args::remote;
use crate::cli::store_file::ReadOnlyStoreFile;
use crate::cli::ui::console::Console;
use crate::cli::ui::events::EventFormatter;
use crate::cli::{Error, Result};
use crate::client::{GameFollower, first_call};
use crate::game::State;
use crate::rules::{Side, SideSet, Viewer};
use crate::wire::pb::watch_game_response::Update;
use crate::wire::{decode, encode, pb};

const STORE_POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// The game's id, from CreateGame or `referee games`
    game_id: String,
    /// Read this store in place of a server; a tournament may be running on it
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    /// Show a hidden game that has ended as this side saw it, such as O
    #[arg(long, value_name = "SIDE", value_parser = parse_side)]
    view_as: Option<Side>,
    /// Show the view of the seat that has this token; that also joins the game
    #[arg(long, value_name = "TOKEN", conflicts_with_all = ["store", "view_as"])]
    seat_token: Option<String>,
    #[command(flatten)]
    server: remote::ServerArgs,
}

fn parse_side(text: &str) -> std::result::Result<Side, String> {
    Side::named(&text.to_uppercase()).ok_or_else(|| format!("the sides are {}", SideSet::from_iter(Side::ALL)))
}

pub async fn run(args: Args) -> Result {
    if let Some(path) = &args.store {
        return follow_in_store(path, &args.game_id, args.view_as).await;
    }
    let client = args.server.connect().await?;
    let game_id = args.game_id;
    let seat_token = args.seat_token.unwrap_or_default();
    // This fails at once on a wrong address, which the follower would take for an outage and keep retrying.
    let request = pb::GetGameRequest { game_id: game_id.clone(), seat_token: seat_token.clone(), ..Default::default() };
    let game = first_call(|| async { client.clone().get_game(request.clone()).await }).await?.game.unwrap_or_default();
    check_view(args.view_as, decode::seats(&game).count(), game.outcome.is_some())?;

    let view_as = args.view_as.map_or(0, encode::side);
    let request = pb::WatchGameRequest { game_id, after_sequence: 0, seat_token, view_as };
    let mut follower = GameFollower::with_request(&client, request);
    let mut formatter = EventFormatter::default();
    while let Some(update) = follower.next().await? {
        if let Update::Event(event) = update {
            Console::Stdout.print(formatter.format(&event)).await?;
        }
    }
    Ok(())
}

async fn follow_in_store(path: &Path, game_id: &str, view_as: Option<Side>) -> Result {
    let id = decode::game_id(game_id)?;
    let store_file = ReadOnlyStoreFile::open(path)?;
    let mut record = store_file.game(id)?;
    let has_ended = record.outcome().is_some();
    check_view(view_as, record.setup.sides().len(), has_ended)?;

    let viewer = if has_ended { Viewer::Replay(view_as) } else { Viewer::Public };
    let mut state = State::new(record.setup.clone());
    let mut formatter = EventFormatter::default();
    loop {
        for event in record.events.iter().skip(state.sequence as usize) {
            state.apply(event);
            Console::Stdout.print(formatter.format(&encode::event(event, &state, viewer, &StderrAccess::All))).await?;
        }
        if state.finish.is_some() {
            return Ok(());
        }
        tokio::time::sleep(STORE_POLL_INTERVAL).await;
        record = store_file.game(id)?;
    }
}

fn check_view(view_as: Option<Side>, side_count: usize, has_ended: bool) -> Result {
    let Some(side) = view_as else { return Ok(()) };
    let sides: SideSet = Side::first(side_count).collect();
    if !sides.contains(side) {
        return Err(Error::Usage(format!("--view-as {side}: this game has only {sides}")));
    }
    if !has_ended {
        return Err(Error::failed("--view-as is for a game that has ended; leave it out to follow the public view"));
    }
    Ok(())
}
