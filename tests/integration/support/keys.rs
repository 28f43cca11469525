//! The API keys that tests use, and a server that accepts them.

use std::process::Command;

use referee::Client;

use super::{Server, referee};

pub const ORGANIZER_KEY: &str = "organizer-key-for-tests";
pub const OTHER_ORGANIZER_KEY: &str = "other-organizer-key-for-tests";
pub const SERVICE_KEY: &str = "service-key-for-tests";
pub const SPECTATOR_KEY: &str = "spectator-key-for-tests";
/// May connect as alice and as bob.
pub const BOT_KEY: &str = "connected-bot-key-for-tests";
/// The key of the team carol.
pub const TEAM_KEY: &str = "team-key-for-tests";
/// A key that no server knows.
pub const WRONG_KEY: &str = "unknown-key-for-tests";

/// `referee serve` with the keys above.
pub fn serve_with_keys(args: &[&str]) -> Command {
    let keys = format!(
        "organizer:{ORGANIZER_KEY},organizer:{OTHER_ORGANIZER_KEY},service:{SERVICE_KEY},spectator:{SPECTATOR_KEY},bot=alice+bob:{BOT_KEY},team=carol:{TEAM_KEY}"
    );
    let mut command = referee(&["serve", "--no-web"]);
    command.args(args).env("REFEREE_LISTEN", "127.0.0.1:0").env("REFEREE_API_KEYS", keys);
    command
}

pub fn keyed_server(args: &[&str]) -> Server {
    Server::spawn(&mut serve_with_keys(args))
}

pub async fn client_with_key(server: &Server, key: &str) -> Client {
    Client::builder(&server.url).api_key(key).connect().await.unwrap()
}
