//! `referee watch`.

use crate::cli::Result;
use crate::cli::args::remote;
use crate::cli::ui::console::Console;
use crate::cli::ui::narrator::Narrator;
use crate::client::Follower;
use crate::wire::pb;
use crate::wire::pb::watch_game_response::Update;

#[derive(clap::Args)]
pub struct Args {
    /// The game's id, from CreateGame or `referee games`
    game_id: String,
    #[command(flatten)]
    server: remote::Server,
}

pub async fn run(args: Args) -> Result {
    let mut client = args.server.connect().await?;
    // The follower would take a first call that cannot work for an outage, and wait it out.
    client.get_game(pb::GetGameRequest { game_id: args.game_id.clone(), ..Default::default() }).await?;
    let mut follower = Follower::new(&client, &args.game_id, "");
    let mut narrator = Narrator::default();
    while let Some(update) = follower.next().await? {
        if let Update::Event(event) = update {
            Console::Stdout.print(narrator.tell(&event)).await?;
        }
    }
    Ok(())
}
