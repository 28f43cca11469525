//! `referee keys`: makes, lists, rotates and revokes a server's API keys.

use crate::cli::Result;
use crate::cli::args::remote;
use crate::cli::ui::console::Console;
use crate::cli::ui::{json, table};
use crate::text::quoted;
use crate::wire::{pb, to_json};

#[derive(clap::Args)]
#[command(after_help = "Each needs an organizer's key, and a server with --store or --database-url.")]
pub struct Args {
    #[command(subcommand)]
    action: KeyAction,
    /// Print proto3 JSON, one key a line
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    server: remote::ServerArgs,
}

#[derive(clap::Subcommand)]
enum KeyAction {
    /// Make a key, and print it; it is never shown again
    Add(NewKeyArgs),
    /// List the keys that work, without the keys themselves
    List,
    /// Print a new key for a holder, and end the old one; its bots, ratings and request ids stay
    Rotate { name: String },
    /// End a key, and its streams
    Revoke { name: String },
}

#[derive(clap::Args)]
struct NewKeyArgs {
    /// Whose it is; a team's bot plays under this name
    name: String,
    /// What it may do
    #[arg(long, ignore_case = true)]
    role: RoleArg,
    /// A name that a key with the bot role may connect as; may be repeated [default: the key's name]
    #[arg(long = "bot", value_name = "NAME")]
    bots: Vec<String>,
    /// Unfinished games that it has created [default: the server's for a team, else no limit]
    #[arg(long, value_name = "N")]
    max_games: Option<u32>,
    /// Its open streams, likewise
    #[arg(long, value_name = "N")]
    max_streams: Option<u32>,
    /// Its calls a second, likewise
    #[arg(long, value_name = "N")]
    max_calls: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoleArg {
    Team,
    Service,
    Spectator,
    Bot,
    /// Accepted only so that the server can refuse it, and say where organizers' keys come from.
    #[value(hide = true)]
    Organizer,
}

pub async fn run(args: Args) -> Result {
    let mut keys = args.server.connect().await?.keys();
    let text = match args.action {
        KeyAction::Add(new) => {
            let created = keys.create_key(new.into_request()).await?.into_inner();
            let line = if args.json { to_json(&created)? } else { created.key };
            line + "\n"
        }
        KeyAction::Rotate { name } => {
            let rotated = keys.rotate_key(pb::RotateKeyRequest { name }).await?.into_inner();
            let line = if args.json { to_json(&rotated)? } else { rotated.key };
            line + "\n"
        }
        KeyAction::Revoke { name } => {
            let message = format!("The key {} is revoked.", quoted(&name));
            let revoked = keys.revoke_key(pb::RevokeKeyRequest { name }).await?.into_inner();
            let line = if args.json { to_json(&revoked)? } else { message };
            line + "\n"
        }
        KeyAction::List => {
            let all = keys.list_keys(pb::ListKeysRequest {}).await?.into_inner().keys;
            if args.json {
                json::lines(&all)?
            } else {
                table::render(["NAME", "ROLE", "ISSUED", "LIMITS"], all.into_iter().map(row))
            }
        }
    };
    Ok(Console::Stdout.print(text).await?)
}

impl NewKeyArgs {
    fn into_request(self) -> pb::CreateKeyRequest {
        let Self { name, role, bots, max_games, max_streams, max_calls } = self;
        let role = match role {
            RoleArg::Team => pb::Role::Team,
            RoleArg::Service => pb::Role::Service,
            RoleArg::Spectator => pb::Role::Spectator,
            RoleArg::Bot => pb::Role::Bot,
            RoleArg::Organizer => pb::Role::Organizer,
        };
        let limits = Some(pb::KeyLimits { max_games, max_streams, max_calls });
        pb::CreateKeyRequest { name, role: role.into(), bots, limits }
    }
}

fn row(key: pb::KeyInfo) -> [String; 4] {
    let role = key.role().as_str_name().trim_start_matches("ROLE_").to_lowercase();
    let role = if key.bots.is_empty() { role } else { format!("{role} ({})", key.bots.join(", ")) };
    let issued = match key.issue_time.and_then(|time| chrono::DateTime::from_timestamp(time.seconds, 0)) {
        Some(time) => time.format("%F %R UTC").to_string(),
        None => "in the configuration".into(),
    };
    let pb::KeyLimits { max_games, max_streams, max_calls } = key.limits.unwrap_or_default();
    let limits = [(max_games, "games"), (max_streams, "streams"), (max_calls, "calls a second")];
    let limits: Vec<_> = limits.into_iter().filter_map(|(max, unit)| Some(format!("{} {unit}", max?))).collect();
    [key.name, role, issued, limits.join(", ")]
}
