//! `referee watch`.

use super::Result;
use super::console::Console;
use super::narrator::Narrator;
use crate::wire::pb::watch_game_response::Update;
use crate::wire::{Client, pb};

#[derive(clap::Args)]
pub struct Args {
    /// The game's id, from CreateGame
    game_id: String,
    /// The referee's address
    #[arg(long, env = "REFEREE_SERVER", value_name = "URL", default_value = "http://127.0.0.1:50051")]
    server: String,
}

pub async fn run(args: Args) -> Result {
    let mut client = Client::connect(&args.server).await?;
    let request = pb::WatchGameRequest { game_id: args.game_id, ..Default::default() };
    let mut updates = client.watch_game(request).await?.into_inner();
    let mut narrator = Narrator::default();
    while let Some(response) = updates.message().await? {
        if let Some(Update::Event(event)) = response.update {
            Console::Stdout.print(narrator.tell(&event)).await?;
        }
    }
    Ok(())
}
