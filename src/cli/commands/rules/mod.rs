//! `referee rules`: lists the games, prints one's script, or checks a script.

mod check;

use std::path::PathBuf;

use crate::cli::args::remote;
use crate::cli::ui::console::Console;
use crate::cli::ui::table;
use crate::cli::{Error, Result, server_rules};
use crate::rules::{Catalogue, GameKind};
use crate::text::quoted;
use crate::wire::{encode, pb, to_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<RulesAction>,
    /// Take the scripts in this folder too, as `serve` would
    #[arg(long, env = "REFEREE_RULES_DIR", value_name = "DIR", global = true)]
    rules_dir: Option<PathBuf>,
    /// List this server's games
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    credentials: remote::CredentialArgs,
    /// Print the list as proto3 JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum RulesAction {
    /// Print a game's script, to start one of your own from
    Show {
        /// Such as othello
        name: String,
    },
    /// Play a script or a rules program at random, and report what is wrong with it and what a move costs
    Check(check::Args),
}

pub async fn run(args: Args) -> Result {
    let catalogue = match &args.rules_dir {
        Some(dir) => Catalogue::with_folder(dir).map_err(Error::failed)?,
        None => Catalogue::default(),
    };
    match &args.action {
        None => list(&args, &catalogue).await,
        Some(RulesAction::Check(check)) => check::run(check, &catalogue).await,
        Some(RulesAction::Show { name }) => {
            let (script, _) = catalogue.script(&name.trim().to_lowercase()).map_err(Error::usage)?;
            Ok(Console::Stdout.print(script.text.clone()).await?)
        }
    }
}

async fn list(args: &Args, catalogue: &Catalogue) -> Result {
    for (name, fault) in catalogue.load_errors() {
        Console::Stderr.print(format!("warning: {} is left out: {fault}\n", quoted(name))).await?;
    }
    let listed = match &args.server {
        None => pb::ListRulesResponse { rules: catalogue.summaries().map(encode::rules_info).collect() },
        Some(url) => {
            let mut client = args.credentials.builder(url)?.connect().await?;
            client.list_rules(pb::ListRulesRequest {}).await?.into_inner()
        }
    };
    let text = if args.json {
        to_json(&listed)? + "\n"
    } else {
        table::render(
            ["NAME", "PLAYERS", "KIND", "PARAMETERS", "MOVE", "DESCRIPTION"],
            listed.rules.into_iter().map(row),
        )
    };
    Ok(Console::Stdout.print(text).await?)
}

fn row(rules: pb::RulesInfo) -> [String; 6] {
    let setting = |parameter: &pb::RulesParameter| match &*parameter.default_value {
        "" => format!("{}=N", parameter.key),
        default => format!("{}={default}", parameter.key),
    };
    let parameters: Vec<_> = rules.parameters.iter().map(setting).collect();
    let kind = server_rules::kind_of(&rules);
    let GameKind { min_sides, max_sides, .. } = kind;
    let players = if min_sides == max_sides { min_sides.to_string() } else { format!("{min_sides}-{max_sides}") };
    [rules.name, players, describe_kind(kind), parameters.join(","), rules.example_move, rules.description]
}

fn describe_kind(kind: GameKind) -> String {
    let traits = [
        (kind.is_classic(), "classic"),
        (kind.has_chance, "chance"),
        (kind.is_hidden, "hidden"),
        (kind.is_simultaneous, "simultaneous"),
        (kind.has_free_text, "free-text"),
        (kind.gives_points, "points"),
    ];
    let words: Vec<_> = traits.into_iter().filter(|(applies, _)| *applies).map(|(_, word)| word).collect();
    if words.is_empty() { "turns".into() } else { words.join(",") }
}
