//! `referee ladder`: shows and moderates a server's ladders.

use std::path::PathBuf;

use crate::cli::args::remote;
use crate::cli::game_rows::time_cell;
use crate::cli::ui::console::Console;
use crate::cli::ui::ladder_figures::{LadderFigures, describe_ladder_game};
use crate::cli::ui::{json, table};
use crate::cli::{Result, report};
use crate::client::{Client, first_call};
use crate::text::{printable, quoted};
use crate::wire::{pb, to_json};

#[derive(clap::Args)]
#[command(
    after_help = "Bots are ranked by SCORE, which is RATING less twice its DEVIATION. On a ladder that ranks by \
    points, it is MEAN less an allowance for luck, and MARGIN is half the mean's 95% interval."
)]
pub struct Args {
    /// The ladder whose ratings to show [default: list the ladders]
    name: Option<String>,
    #[command(flatten)]
    action: LadderActionArgs,
    /// Print each ladder as one line of proto3 JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: remote::ServerArgs,
}

/// All but `--report` need an organizer's key.
#[derive(clap::Args)]
#[group(multiple = false, requires = "name")]
struct LadderActionArgs {
    /// Take this bot's rank away, and let its games count for nobody
    #[arg(long, value_name = "BOT")]
    disqualify: Option<String>,
    /// Undo --disqualify
    #[arg(long, value_name = "BOT")]
    reinstate: Option<String>,
    /// Let the game with this id count for nobody; it cannot be undone
    #[arg(long, value_name = "GAME")]
    void: Option<String>,
    /// Make no new pairings; those in play are finished
    #[arg(long)]
    pause: bool,
    /// Undo --pause
    #[arg(long)]
    resume: bool,
    /// Write the standings, all games and a page for each bot in this folder
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result {
    let client = args.server.connect().await?;
    let Some(name) = args.name else {
        let text = list(&client, args.json).await?;
        return Ok(Console::Stdout.print(text).await?);
    };
    if let Some(done) = args.action.apply(&client, &name).await? {
        Console::Stderr.print(done).await?;
    }

    let request = pb::GetLadderRequest { name };
    let ladder = first_call(|| async { client.ladders().get_ladder(request.clone()).await }).await?.ladder;
    let ladder = ladder.unwrap_or_default();
    if let Some(dir) = &args.action.report {
        let summary = report::ladder::write(&client, &ladder, dir).await?;
        Console::Stderr.print(summary).await?;
    }
    let text = if args.json { to_json(&ladder)? + "\n" } else { standings(ladder) };
    Ok(Console::Stdout.print(text).await?)
}

impl LadderActionArgs {
    /// Makes the change that the flags ask for, if any, and returns a line that says so.
    async fn apply(&self, client: &Client, name: &str) -> Result<Option<String>> {
        let mut ladders = client.ladders();
        let ladder = name.to_owned();
        let done = if let Some(bot) = &self.disqualify {
            ladders.disqualify_bot(pb::DisqualifyBotRequest { ladder, bot: bot.clone() }).await?;
            format!("{} is disqualified, and its games count for nobody.\n", quoted(bot))
        } else if let Some(bot) = &self.reinstate {
            ladders.reinstate_bot(pb::ReinstateBotRequest { ladder, bot: bot.clone() }).await?;
            format!("{} is reinstated, with all of its games.\n", quoted(bot))
        } else if let Some(game) = &self.void {
            ladders.void_ladder_game(pb::VoidLadderGameRequest { ladder, game_id: game.clone() }).await?;
            format!("The game {} counts for nobody.\n", printable(game))
        } else if self.pause {
            ladders.pause_ladder(pb::PauseLadderRequest { ladder }).await?;
            "The ladder is paused, and finishes the pairings in play.\n".into()
        } else if self.resume {
            ladders.resume_ladder(pb::ResumeLadderRequest { ladder }).await?;
            "The ladder makes pairings again.\n".into()
        } else {
            return Ok(None);
        };
        Ok(Some(done))
    }
}

async fn list(client: &Client, as_json: bool) -> Result<String> {
    let ladders = client.ladders().list_ladders(pb::ListLaddersRequest {}).await?.into_inner().ladders;
    if as_json {
        return json::lines(&ladders);
    }
    if ladders.is_empty() {
        return Ok("This server has no ladders.\n".into());
    }
    Ok(table::render(["NAME", "RULES", "GAMES", "PRESENT"], ladders.into_iter().map(ladder_row)))
}

fn ladder_row(ladder: pb::Ladder) -> [String; 4] {
    [ladder.name, ladder.rules, ladder.games_played.to_string(), ladder.bots_present.to_string()]
}

fn standings(ladder: pb::Ladder) -> String {
    let mut title = format!("{}: {}", ladder.name, describe_ladder_game(&ladder));
    if ladder.end_time.is_some() {
        title += &format!("; {} {}", if ladder.has_ended { "ended" } else { "ends" }, time_cell(ladder.end_time));
    }
    if ladder.is_paused {
        title += "; paused";
    }
    title += &format!("; games rated: {}; pairings in play: {}", ladder.games_played, ladder.pairings_in_play);
    let notices: String = ladder.notices.iter().map(|notice| format!("Note: {}.\n", printable(notice))).collect();
    let scoring = ladder.scoring();
    let [estimate, doubt] = if scoring == pb::Scoring::Points { ["MEAN", "MARGIN"] } else { ["RATING", "DEVIATION"] };
    let headings = ["RANK", "BOT", "SCORE", estimate, doubt, "WON", "DRAWN", "LOST", "STATE"];
    let rows = ladder.standings.into_iter().map(|bot| standing_row(bot, scoring));
    format!("{}\n{notices}{}", printable(&title), table::render(headings, rows))
}

fn standing_row(bot: pb::LadderStanding, scoring: pb::Scoring) -> [String; 9] {
    let LadderFigures { rank, score, estimate, doubt } = LadderFigures::of(&bot, scoring);
    let [rank, score, estimate, doubt] =
        [rank, score, estimate, doubt].map(|figure| if figure.is_empty() { "-".into() } else { figure });
    let [wins, draws, losses] = [bot.wins, bot.draws, bot.losses].map(|count| count.to_string());
    let state = if bot.is_disqualified {
        "disqualified"
    } else if bot.is_present {
        "present"
    } else {
        "away"
    };
    let state = if bot.is_provisional { format!("{state}, provisional") } else { state.into() };
    [rank, bot.bot, score, estimate, doubt, wins, draws, losses, state]
}
