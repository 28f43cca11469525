//! Helpers for contests: API keys that are created at run time, and a ladder named `main`.

use std::collections::{BTreeMap, BTreeSet};

use referee::Client;
use referee::proto::{
    CreateKeyRequest, EndReason, Game, GetLadderRequest, Hello, Ladder, LadderGame, LadderStanding,
    ListLadderGamesRequest, RevokeKeyRequest, Role, RotateKeyRequest, Side, Status, Tournament,
};

use super::{
    CommandOutput, ORGANIZER_KEY, Server, TestGame, Workdir, client_with_key, list_bots, list_games, poll_until,
    refused, run,
};

pub const LADDER: &str = "main";
pub const CONFIG: &str = "contest.toml";

/// The flags for a server that opens the fixture `format-5.db`.
pub const FORMAT_5_FLAGS: &[&str] = &["--config", CONFIG, "--resume-grace", "1ms", "--bot-join-timeout", "1ms"];

/// A config file with an organizer's key, and with `lines` in the ladder's table.
pub fn contest_config(lines: &str) -> String {
    format!(
        "[keys.host]\nkey = '{ORGANIZER_KEY}'\nrole = 'organizer'\n\n[ladders.main]\nrules = 'tictactoe'\n{lines}\n"
    )
}

impl Workdir {
    /// Starts a server with a store and the config file. Also returns a client with the organizer's key.
    pub async fn serve_contest(&self, flags: &[&str]) -> (Server, Client) {
        let server = self.serve(&[&["--config", CONFIG], flags].concat());
        let organizer = client_with_key(&server, ORGANIZER_KEY).await;
        (server, organizer)
    }
}

pub fn new_key(name: &str, role: Role) -> CreateKeyRequest {
    CreateKeyRequest { name: name.into(), role: role.into(), ..Default::default() }
}

/// Creates an API key, and returns its secret.
pub async fn add_key(organizer: &Client, request: CreateKeyRequest) -> Result<String, Status> {
    Ok(organizer.keys().create_key(request).await?.into_inner().key)
}

pub async fn add_team(organizer: &Client, name: &str) -> String {
    add_key(organizer, new_key(name, Role::Team)).await.unwrap()
}

pub async fn rotate(organizer: &Client, name: &str) -> Result<String, Status> {
    Ok(organizer.keys().rotate_key(RotateKeyRequest { name: name.into() }).await?.into_inner().key)
}

pub async fn revoke(organizer: &Client, name: &str) -> Result<(), Status> {
    organizer.keys().revoke_key(RevokeKeyRequest { name: name.into() }).await.map(drop)
}

pub fn on_the_ladder(name: &str) -> Hello {
    Hello { name: name.into(), ladders: vec![LADDER.into()], ..Default::default() }
}

/// Waits until the ladder meets `condition`.
pub async fn ladder_when(client: &Client, what: &str, condition: impl Fn(&Ladder) -> bool) -> Ladder {
    let check = async || {
        let reply = client.ladders().get_ladder(GetLadderRequest { name: LADDER.into() }).await;
        reply.ok()?.into_inner().ladder.filter(&condition)
    };
    poll_until(what, check).await
}

/// Waits until the ladder has rated at least `games` games.
pub async fn ladder_after(client: &Client, games: u64) -> Ladder {
    ladder_when(client, &format!("{games} rated games"), |ladder| ladder.games_played >= games).await
}

/// Reads every page of the ladder's games.
pub async fn ladder_games(client: &Client, page_size: u32) -> Vec<LadderGame> {
    let mut request = ListLadderGamesRequest { ladder: LADDER.into(), page_size, ..Default::default() };
    let mut games = Vec::new();
    loop {
        let page = client.ladders().list_ladder_games(request.clone()).await.unwrap().into_inner();
        games.extend(page.games);
        if page.next_page_token.is_empty() {
            return games;
        }
        request.page_token = page.next_page_token;
    }
}

/// Each bot's wins, draws and losses in these games.
fn records_in(games: &[LadderGame]) -> BTreeMap<&str, [u32; 3]> {
    let mut records = BTreeMap::<_, [u32; 3]>::new();
    for game in games {
        let outcome = game.outcome.as_ref().unwrap();
        for (bot, side) in [(&game.x_bot, Side::X), (&game.o_bot, Side::O)] {
            let [wins, draws, losses] = records.entry(bot.as_str()).or_default();
            if outcome.winner() == side {
                *wins += 1;
            } else if outcome.draw {
                *draws += 1;
            } else {
                *losses += 1;
            }
        }
    }
    records
}

/// The wins, draws and losses that the ladder shows for each bot that has played.
fn records_on(ladder: &Ladder) -> BTreeMap<&str, [u32; 3]> {
    let has_played = |bot: &&LadderStanding| bot.last_game_time.is_some();
    ladder.standings.iter().filter(has_played).map(|bot| (&*bot.bot, [bot.wins, bot.draws, bot.losses])).collect()
}

/// Checks a server that has opened the data of `format-5.db` with [`FORMAT_5_FLAGS`] and a paused ladder. Returns the
/// ladder and its games, once the pairing that was in play has ended.
pub async fn assert_has_format_5_contest(server: &Server) -> (Ladder, Vec<LadderGame>) {
    let fixture: serde_json::Value =
        serde_json::from_str(include_str!("../../data/store/format-5.contest.json")).unwrap();
    let with_key = async |name: &str| client_with_key(server, fixture["keys"][name].as_str().unwrap()).await;
    for invalid_key in ["alice before rotation", "bob"] {
        refused(list_bots(&with_key(invalid_key).await).await, "BAD_API_KEY");
    }
    let alice = with_key("alice").await;
    let before: Ladder = serde_json::from_value(fixture["ladder"].clone()).unwrap();

    // Poll as the organizer, since polling would exhaust a team's rate limit.
    let organizer = client_with_key(server, ORGANIZER_KEY).await;
    let ladder = ladder_when(&organizer, "the open pairing's end", |ladder| ladder.pairings_in_play == 0).await;
    let results = ladder_games(&organizer, 0).await;
    assert_eq!(ladder.games_played, before.games_played + 2);
    assert_eq!(records_in(&results[..before.games_played as usize]), records_on(&before));
    assert_eq!(records_in(&results), records_on(&ladder));
    assert!(list_games(&alice).await.unwrap().iter().any(|game| game.challenger == "alice"));
    (ladder, results)
}

/// Checks the ladder's results against `export`, the export of its whole store. The ladder must have no game in play.
#[track_caller]
pub fn assert_each_game_counts_once(ladder: &Ladder, results: &[LadderGame], export: &str) {
    let mut played = BTreeSet::new();
    for line in export.lines() {
        let game: Game = serde_json::from_str(line).unwrap();
        if game.ladder != LADDER {
            continue;
        }
        let x_bot = game.player1.unwrap().bot;
        let o_bot = game.player2.unwrap().bot;
        let outcome = game.outcome.unwrap();
        if outcome.reason() != EndReason::Aborted {
            played.insert((game.id, x_bot, o_bot, outcome.winner, outcome.draw));
        }
    }

    let mut rated = BTreeSet::new();
    for game in results.iter().cloned() {
        let outcome = game.outcome.unwrap();
        rated.insert((game.game_id, game.x_bot, game.o_bot, outcome.winner, outcome.draw));
    }
    assert_eq!(rated, played);
    assert_eq!(results.len(), played.len());
    assert!(results.iter().map(|game| game.number).eq(1..=ladder.games_played));

    // A pairing is two games with the sides swapped. This maps X to O for each pairing whose second game is to come.
    let mut first_games = BTreeMap::new();
    for game in results {
        if first_games.remove(&game.o_bot) != Some(&game.x_bot) {
            assert_eq!(first_games.insert(&game.x_bot, &game.o_bot), None, "a pairing has no return game");
        }
    }
    assert_eq!(first_games, BTreeMap::new());

    assert_eq!(records_in(results), records_on(ladder));
}

/// Runs a command against `server`, with this key.
pub fn run_as(key: &str, server: &Server, args: &[&str]) -> CommandOutput {
    run(&[args, &["--server", &server.url, "--api-key", key]].concat())
}

/// Writes the config file for a server that opens the data of `format-6.db`, and returns that server's flags.
pub fn set_up_format_6_contest(workdir: &Workdir) -> [&'static str; 4] {
    let script = workdir.sql().query_row("SELECT text FROM scripts", [], |row| row.get::<_, String>(0)).unwrap();
    workdir.write("bad.luau", script);
    workdir.write(CONFIG, "[ladders.main]\nrules = 'tictactoe'\n[ladders.faulty]\nrules = 'bad'");
    ["--config", CONFIG, "--rules-dir", "."]
}

/// Checks that a server that has opened the data of `format-6.db` shows the moderation that the fixture recorded.
pub async fn assert_has_format_6_contest(server: &Server) {
    let fixture: serde_json::Value =
        serde_json::from_str(include_str!("../../data/store/format-6.contest.json")).unwrap();
    let client = server.client().await;
    let ranks = |ladder: &Ladder| Vec::from_iter(ladder.standings.iter().map(|bot| (bot.rank, bot.bot.clone())));
    for before in serde_json::from_value::<Vec<Ladder>>(fixture["ladders"].clone()).unwrap() {
        let request = GetLadderRequest { name: before.name.clone() };
        let now = client.ladders().get_ladder(request).await.unwrap().into_inner().ladder.unwrap();
        assert_eq!(ranks(&now), ranks(&before));
        assert_eq!(records_on(&now), records_on(&before));
        assert!(now.is_paused);
        assert_eq!(now.notices.len(), before.notices.len());
    }
    let void: Vec<_> = ladder_games(&client, 0).await.into_iter().filter(|game| game.is_void).collect();
    assert_eq!(Vec::from_iter(void.iter().map(|game| game.x_version.clone() + &game.o_version)), ["v1"]);
    let tournament = super::get_tournament(server, fixture["tournament"]["id"].as_str().unwrap()).await.unwrap();
    assert_eq!(tournament.standings[1].forfeits, 2);
    assert_eq!(tournament.notices.len(), 1);
}

/// Writes the config for the ladder of `format-8.db`, and returns a server's flags for it.
pub fn set_up_format_8_contest(workdir: &Workdir) -> [&'static str; 2] {
    workdir.write(CONFIG, "[ladders.poker]\nrules = 'leduc'\nplayers_per_game = 3");
    ["--config", CONFIG]
}

/// Checks the standings on a server that has opened the data of `format-8.db`, and plays on in its running games.
pub async fn assert_has_format_8_contest(server: &Server) {
    let fixture: serde_json::Value =
        serde_json::from_str(include_str!("../../data/store/format-8.contest.json")).unwrap();
    let tournament = super::get_tournament(server, fixture["tournament"]["id"].as_str().unwrap()).await.unwrap();
    let tournament_before: Tournament = serde_json::from_value(fixture["tournament"].clone()).unwrap();
    assert_eq!(tournament.rounds, tournament_before.rounds);

    let request = GetLadderRequest { name: "poker".into() };
    let ladder = server.client().await.ladders().get_ladder(request).await.unwrap().into_inner().ladder.unwrap();
    let ladder_before: Ladder = serde_json::from_value(fixture["ladder"].clone()).unwrap();
    let means =
        |ladder: &Ladder| Vec::from_iter(ladder.standings.iter().map(|bot| format!("{:.6}", bot.mean_points())));
    assert_eq!(records_on(&ladder), records_on(&ladder_before));
    assert_eq!(means(&ladder), means(&ladder_before));

    // O has sealed its move, and A has resigned.
    let tron = TestGame::from_fixture(server, &fixture["tron"]).await;
    let board = tron.submit(&tron.x, "up", Some(0)).await.unwrap().board.unwrap();
    assert_eq!(board.rows[1..4], ["....O.", ".X..o.", ".x..a."]);

    // The shared card is still to be drawn.
    let leduc = TestGame::from_fixture(server, &fixture["leduc"]).await;
    leduc.submit(&leduc.o, "call", Some(1)).await.unwrap();
    leduc.submit(&leduc.x, "call", Some(2)).await.unwrap();
    let showdown = leduc.submit(&leduc.o, "call", Some(3)).await.unwrap();
    let panels = showdown.board.unwrap().drawing.unwrap().panels;
    assert_eq!(Vec::from_iter(panels.iter().map(|panel| panel.cards.concat())), ["Q♥", "K♥", "Q♠"]);
    assert_eq!(showdown.outcome.unwrap().winner(), Side::O);
}
