//! `referee bots`: lists a server's bots.

use crate::cli::Result;
use crate::cli::args::remote;
use crate::cli::ui::console::Console;
use crate::cli::ui::{json, table};
use crate::wire::pb;

#[derive(clap::Args)]
pub struct Args {
    /// Print each bot as one line of proto3 JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: remote::ServerArgs,
}

pub async fn run(args: Args) -> Result {
    let mut client = args.server.connect().await?;
    let bots = client.list_bots(pb::ListBotsRequest {}).await?.into_inner().bots;
    let text = if args.json {
        json::lines(&bots)?
    } else {
        table::render(["NAME", "KIND", "STATE", "RULES"], bots.into_iter().map(row))
    };
    Ok(Console::Stdout.print(text).await?)
}

fn row(bot: pb::BotInfo) -> [String; 4] {
    let kind = bot.kind().as_str_name().trim_start_matches("BOT_KIND_").to_lowercase().replace('_', "-");
    let is_connected_bot = bot.kind() == pb::BotKind::Connected;
    let mut state = if !bot.available {
        "away".into()
    } else if is_connected_bot {
        format!("{} of {} seats taken", bot.seats_held, bot.capacity)
    } else {
        "available".into()
    };
    for ladder in &bot.ladders {
        state += &format!(", on the ladder {ladder}");
    }
    if is_connected_bot && bot.accepts_challenges {
        state += ", accepts challenges";
    }
    let rules = if bot.all_kinds && bot.rules.is_empty() { "games of every kind".into() } else { bot.rules.join(" ") };
    [bot.name, kind, state, rules]
}
