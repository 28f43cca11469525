//! `referee watch`: follows a game on a server or in a store.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::auth::StderrAccess;
use crate::cli::Result;
use crate::cli::args::remote;
use crate::cli::store_file::ReadOnlyStoreFile;
use crate::cli::ui::console::Console;
use crate::cli::ui::events::EventFormatter;
use crate::client::{GameFollower, first_call};
use crate::game::State;
use crate::rules::Viewer;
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
    #[command(flatten)]
    server: remote::ServerArgs,
}

pub async fn run(args: Args) -> Result {
    if let Some(path) = &args.store {
        return follow_in_store(path, &args.game_id).await;
    }
    let client = args.server.connect().await?;
    // This fails at once on a wrong address, which the follower would take for an outage and keep retrying.
    let request = pb::GetGameRequest { game_id: args.game_id.clone(), ..Default::default() };
    first_call(|| async { client.clone().get_game(request.clone()).await }).await?;
    let mut follower = GameFollower::new(&client, &args.game_id, "");
    let mut formatter = EventFormatter::default();
    while let Some(update) = follower.next().await? {
        if let Update::Event(event) = update {
            Console::Stdout.print(formatter.format(&event)).await?;
        }
    }
    Ok(())
}

async fn follow_in_store(path: &Path, game_id: &str) -> Result {
    let id = decode::game_id(game_id)?;
    let store_file = ReadOnlyStoreFile::open(path)?;
    let mut state = State::new(store_file.game(id)?.setup);
    let mut formatter = EventFormatter::default();
    loop {
        for event in store_file.game(id)?.events.iter().skip(state.sequence as usize) {
            state.apply(event);
            Console::Stdout
                .print(formatter.format(&encode::event(event, &state, Viewer::Public, &StderrAccess::All)))
                .await?;
        }
        if state.finish.is_some() {
            return Ok(());
        }
        tokio::time::sleep(STORE_POLL_INTERVAL).await;
    }
}
