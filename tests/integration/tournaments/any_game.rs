//! Tournaments of games with chance or points, or that are not for two.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use referee::proto::{CreateTournamentRequest, Hello, Scoring, Tournament, TournamentFormat, TournamentState};
use rustix::process::Signal;

use super::teams;
use crate::support::*;

/// A game of one. Its points are a roll of a large die, plus the move.
pub const SOLO: &str = "return {
    api = 1, description = 'A roll', max_plies = 1, sides = 1, chance = true,
    start = function() return { roll = 10 * math.random(1000000) } end,
    moves = function() return { '0', '1' } end,
    play = function(state, _, move) state.points = state.roll + tonumber(move) end,
    result = function(state) return state.points and { points = { X = state.points } } end,
    view = function() return { text = 'a die' } end,
}";

/// A game with no chance and no points, in which three each pick a number and the first wins.
pub const TRIO: &str = "return {
    api = 1, description = 'Three picks', max_plies = 3, sides = 3,
    start = function() return { picks = 0 } end,
    moves = function() return { '0', '1' } end,
    play = function(state) state.picks += 1 end,
    result = function(state) return if state.picks == 3 then { winner = 'X' } else nil end,
    view = function() return { text = 'picks' } end,
}";

/// A `json` bot that always makes this move.
pub fn always(text: &str) -> String {
    sh(&format!("while read -r turn; do echo {text}; done"))
}

fn standing<'a>(tournament: &'a Tournament, agent: &str) -> &'a referee::proto::Standing {
    tournament.standings.iter().find(|standing| standing.agent == agent).unwrap()
}

#[test]
fn tables_of_three_are_even_ranked_by_mean_points_and_repeated_by_the_seed() {
    let cup = format!("game = 'leduc'\nplayers_per_game = 3\nseed = 5\n{}", teams(7, "random"));
    let workdir = Workdir::with_cup(&cup);
    let tournament = workdir.play_cup(&["--report", "out"]);
    assert_eq!(tournament.format(), TournamentFormat::RoundRobin);
    assert_eq!((tournament.scoring(), tournament.games_played), (Scoring::Points, 21));
    assert!(tournament.standings.is_sorted_by(|above, below| above.mean_points >= below.mean_points));
    assert!(tournament.standings.iter().all(|own| own.played == 9 && own.wins + own.draws + own.losses == 18));
    assert!(tournament.standings.iter().all(|own| own.mean_points_margin.is_some() && own.elo.is_some()));
    assert!(tournament.rounds[0].groups[0].meetings.iter().all(|met| met.wins + met.draws + met.losses == 3));

    let csv = workdir.csv();
    assert_eq!(csv[0][8..], ["Player 3", "Rank 1", "Points 1", "Rank 2", "Points 2", "Rank 3", "Points 3"]);
    let points_of_team1 = csv[1..].iter().flat_map(|row| {
        let seats = [(3, 10), (4, 12), (8, 14)].into_iter().filter(|&(name, _)| row[name] == "team1");
        seats.map(|(_, points)| row[points].parse::<f64>().unwrap())
    });
    assert!((points_of_team1.sum::<f64>() / 9.0 - standing(&tournament, "team1").mean_points()).abs() < 1e-9);

    assert!(workdir.read("out/standings.csv").contains(r#""mean_points","mean_points_margin""#));
    for page in ["out/index.html", "out/team7/index.html"] {
        assert!(workdir.read(page).contains("Mean points (95%)"));
    }
    let text = workdir.run_cup(&[]).success().stdout;
    assert!(text.contains("MEAN POINTS (95%)") && text.contains("Winner: team"), "{text}");
    assert_eq!(Workdir::with_cup(&cup).play_cup(&[]).standings, tournament.standings);
}

#[test]
fn games_that_are_played_again_get_new_deals() {
    let workdir = Workdir::with_cup(&format!(
        "game = './roll.luau'\nformat = 'round-robin'\nseed = 1\n{}",
        teams(2, &always("0"))
    ));
    let for_two = SOLO.replace("sides = 1", "sides = 2").replace("X = state.points", "X = state.points, O = 0");
    // Two rolls, so that equal totals are all but impossible.
    workdir.write("roll.luau", for_two.replace("10 * math", "1000000 * math.random(1000000) + math"));
    let mean = |flags: &[&str]| standing(&workdir.play_cup(flags), "team1").mean_points();
    let first = mean(&[]);
    assert_eq!(mean(&[]), first);
    assert_ne!(mean(&["--replay", "team1"]), first);
}

#[test]
fn each_table_has_a_deal_of_its_own_for_all_its_games() {
    let workdir =
        Workdir::with_cup(&format!("game = 'leduc'\nplayers_per_game = 3\nseed = 1\n{}", teams(5, &always("call"))));
    let tournament = workdir.play_cup(&[]);
    assert!(tournament.standings.iter().all(|own| own.mean_points == Some(0.0) && own.wins > 0));
    let places: Vec<_> = workdir.csv()[1..].iter().map(|row| row[9..].to_vec()).collect();
    assert!(places.chunks(3).all(|table| table[0] == table[1] && table[1] == table[2]));
    assert!(BTreeSet::from_iter(&places).len() > 2);
}

#[test]
fn games_of_two_keep_the_groups_format_under_either_scoring() {
    for (key, scoring) in [("", Scoring::Points), ("scoring = 'wins'", Scoring::Wins)] {
        let tournament = Workdir::with_cup(&format!("game = 'leduc'\n{key}\n{}", teams(6, "random"))).play_cup(&[]);
        assert_eq!((tournament.format(), tournament.scoring()), (TournamentFormat::Groups, scoring));
        assert_eq!(tournament.standings[0].mean_points.is_some(), scoring == Scoring::Points);
    }
}

#[test]
fn a_game_of_one_gives_all_the_same_deals_and_so_a_late_agent_too() {
    let cup =
        format!("rules = './solo.luau'\ngames_per_pair = 4\n[agents]\nlow = {:?}\nbroken = 'false'\n", always("0"));
    let workdir = Workdir::with_cup(&cup);
    workdir.write("solo.luau", SOLO);
    assert_eq!(workdir.play_cup(&[]).games_played, 8);
    workdir.write("cup.toml", format!("{cup}high = {:?}", always("1")));
    let tournament = workdir.play_cup(&[]);
    assert_eq!(super::ranking(&tournament), ["high", "low", "broken"]);
    assert_eq!(tournament.standings[0].mean_points() - tournament.standings[1].mean_points(), 1.0);
    assert_eq!(tournament.standings[2].forfeits, 4);
}

#[test]
fn a_broken_agent_forfeits_while_its_table_plays_on_and_can_be_replayed() {
    let cup = format!("game = 'leduc'\nplayers_per_game = 3\n{}fourth = 'sh bot.sh'\n", teams(3, &always("call")));
    let workdir = Workdir::with_cup(&cup);
    workdir.write("bot.sh", "read -r turn; echo oops >&2; exit 1");
    let check = workdir.run_cup(&["--check"]).success().stdout;
    assert!(check.contains("FAILS  fourth (crashed)") && check.contains("| oops"), "{check}");
    assert!(check.contains("3 of the 4 agents passed"), "{check}");

    let tournament = workdir.play_cup(&[]);
    let last = &tournament.standings[3];
    assert_eq!((&*last.agent, last.forfeits, last.losses, last.mean_points), ("fourth", 9, 18, Some(-13.0)));

    workdir.write("bot.sh", always("call"));
    assert!(workdir.play_cup(&["--replay", "fourth"]).standings.iter().all(|own| own.forfeits == 0));
    let stored_games = || workdir.run(&["export", "--store", "tournament_results.db"]).success().stdout.lines().count();
    assert_eq!(stored_games(), 12 + 9);

    workdir.write("cup.toml", format!("{cup}late = 'random'"));
    assert!(workdir.run_cup(&[]).success().stderr.contains("the tables are drawn again"));
    assert_eq!(stored_games(), 12 + 9 + 18);
    assert!(workdir.play_cup(&[]).standings.iter().all(|own| own.played == 18));
}

#[test]
fn rules_for_three_need_no_settings_and_take_random_openings() {
    let workdir = Workdir::with_cup(&format!("rules = './trio.luau'\nrandom_opening = 2\n{}", teams(4, "random")));
    workdir.write("trio.luau", TRIO);
    let tournament = workdir.play_cup(&[]);
    assert_eq!((tournament.scoring(), tournament.players_per_game), (Scoring::Wins, 3));
    assert!(tournament.standings.iter().all(|own| [own.wins, own.draws, own.losses] == [6, 6, 6]));
}

#[test]
fn what_cannot_be_played_is_refused_before_any_game() {
    for (keys, message) in [
        ("game = 'tictactoe'\nscoring = 'points'", "gives no points"),
        ("game = 'pig'\nscoring = 'elo'", "must be points or wins"),
        ("game = 'tictactoe'\nplayers_per_game = 3", "is for 2 players, not 3"),
        ("game = 'pig'\nplayers_per_game = 0", "from 1 to 8"),
        ("game = 'pig'\nplayers_per_game = 5", "need at least 5 agents"),
        ("game = 'pig'\nplayers_per_game = 3\nformat = 'groups'", "use round-robin"),
        ("game = 'pig'\nplayers_per_game = 3\nformat = 'gauntlet'", "use round-robin"),
        ("game = 'pig'\nrandom_opening = 2", "the deals already vary the games"),
        ("game = 'pig'\nopenings = ['roll']", "the deals already vary the games"),
        ("game = 'battleship'\nrandom_opening = 2", "takes no openings"),
    ] {
        let workdir = Workdir::with_cup(&format!("{keys}\n{}", teams(4, "random")));
        workdir.run_cup(&[]).assert_fails(1, message);
        assert_eq!(workdir.file_names(), ["cup.toml"]);
    }
}

fn under(rules: &str, players_per_game: u32, bots: &[&str]) -> CreateTournamentRequest {
    CreateTournamentRequest { rules: rules.into(), players_per_game, format: 0, ..round_robin(bots) }
}

async fn seeds(server: &Server, request: CreateTournamentRequest) -> Vec<Option<u64>> {
    let id = start_tournament(server, request).await;
    assert_eq!(watch_to_end(server, &id).await.state(), TournamentState::Finished);
    let mut seeds = Vec::new();
    for game in tournament_games(server, &id).await {
        assert_eq!(game.more_players.len(), 1);
        seeds.push(server.game(&game.game_id).await.seed);
    }
    seeds
}

#[tokio::test]
async fn a_servers_seed_fixes_no_draw_of_a_game_that_is_not_classic() {
    let server = Server::start(&[]);
    let request = under("leduc", 3, &["random"; 3]);
    let both = [seeds(&server, request.clone()).await, seeds(&server, request).await].concat();
    assert_eq!(BTreeSet::from_iter(both).len(), 6);

    let by_points = CreateTournamentRequest { scoring: Scoring::Points.into(), ..round_robin(&["random"; 2]) };
    for (request, message) in [(by_points, "gives no points"), (under("pig", 99, &["random"; 2]), "not 99")] {
        assert!(create_tournament(&server, request).await.unwrap_err().message().contains(message));
    }
}

/// Each agent's rolls in a tournament of [`SOLO`].
async fn rolls(server: &Server, id: &str) -> Vec<Vec<u64>> {
    assert_eq!(watch_to_end(server, id).await.state(), TournamentState::Finished);
    let mut rolls = BTreeMap::<_, Vec<_>>::new();
    for game in tournament_games(server, id).await {
        rolls.entry(game.player1).or_default().push(game.outcome.unwrap().places[0].points() as u64 / 10);
    }
    rolls.into_values().collect()
}

#[tokio::test]
async fn on_a_server_only_bots_that_cannot_remember_share_deals_and_they_do_across_a_restart() {
    let workdir = Workdir::with_file("rules/solo.luau", SOLO);
    let gated = format!("gated={}", sh("read -r turn; [ -e gate ] && echo >> waiting && exec sleep 600; echo 0"));
    let start = || workdir.serve(&["--rules-dir", "rules", "--bot", &gated, "--shutdown-grace", "0"]);
    workdir.write("gate", "");
    let mut server = start();
    let request = CreateTournamentRequest { concurrency: 1, ..under("solo", 0, &["random", "gated"]) };
    let id = start_tournament(&server, request.clone()).await;
    workdir.lines("waiting", 1).await;
    signal(server.process_id(), Signal::TERM);
    server.exit_status();
    std::fs::remove_file(workdir.path("gate")).unwrap();

    let server = start();
    let shared = rolls(&server, &id).await;
    assert_eq!(shared[0], shared[1]);
    assert_ne!(rolls(&server, &start_tournament(&server, request).await).await, shared);

    let _bot = PlayBot::start(&server.url, Hello { all_kinds: true, ..hello("remote") });
    await_streams(&server, "remote", 1).await;
    let id = start_tournament(&server, under("solo", 0, &["random", "gated", "remote"])).await;
    let own = rolls(&server, &id).await;
    assert!(own[0] != own[1] && own[1] != own[2] && own[0] != own[2], "{own:?}");
}

#[tokio::test]
async fn an_absent_bot_forfeits_at_its_tables_after_one_wait_and_a_waiting_tournament_can_be_cancelled() {
    let server = Server::start(&["--bot-join-timeout", "1h"]);
    drop(PlayStream::open(&server, Hello { all_kinds: true, ..hello("away") }).await);
    await_streams(&server, "away", 0).await;
    let request = under("leduc", 3, &["away", "random", "random", "random"]);

    let impatient = CreateTournamentRequest { join_timeout: Some(Duration::from_millis(50).into()), ..request.clone() };
    let tournament = watch_to_end(&server, &start_tournament(&server, impatient).await).await;
    assert_eq!((tournament.state(), tournament.games_played), (TournamentState::Finished, 12));
    assert!(tournament.standings.iter().map(|own| own.forfeits).eq([0, 0, 0, 9]));

    let patient = CreateTournamentRequest { join_timeout: Some(LONG_LIMIT.into()), ..request };
    let created = create_tournament(&server, patient).await.unwrap();
    let id = created.tournament.unwrap().id;
    wait_until("the table that is present", async || get_tournament(&server, &id).await.unwrap().games_played == 3)
        .await;
    run(&["tournaments", "--server", &server.url, "--cancel", &id, "--token", &created.organizer_token]).success();
    assert_eq!(watch_to_end(&server, &id).await.state(), TournamentState::Cancelled);
}

#[test]
fn a_file_for_a_server_leaves_the_defaults_of_its_rules_to_that_server() {
    let workdir = Workdir::with_cup(&format!("rules = 'trio'\n{}", teams(3, "random")));
    workdir.write("rules/trio.luau", TRIO);
    let server = workdir.serve(&["--rules-dir", "rules"]);
    let tournament = workdir.play_cup(&["--server", &server.url, "--report", "out"]);
    assert_eq!((tournament.players_per_game, tournament.games_played), (3, 3));
    assert_eq!(workdir.csv()[0][8], "Player 3");
}
