//! Ladders of games with chance, points, and other than two players.

use std::collections::BTreeSet;

use referee::proto::{CreateTournamentRequest, EndReason, Hello, Ladder, LadderGame, Scoring};

use super::{ONE_PAIRING, new_team, next_turn, records, resign_next, workdir_with};
use crate::support::*;

/// For one player, who scores what a die shows.
const ONE_ROLL: &str = r#"
local game = { api = 1, description = "Roll once.", max_plies = 2, sides = 1, chance = true }
function game.start() return {} end
function game.moves() return { "roll" } end
function game.play(state) state.die = math.random(6) end
function game.point_range() return { min = 0, max = 6 } end
function game.result(state)
	if state.die then return { points = { X = state.die }, detail = "rolled", why = "the die is cast" } end
	return nil
end
function game.view(state) return { panels = { { title = "Die", dice = { state.die } } } } end
return game
"#;

/// A config file with two spawned bots, `north` and `south`, that play at random.
fn config_for(rules: &str, lines: &str) -> String {
    let bots = ["north", "south"].map(|name| format!("[bots.{name}]\ncommand = {:?}\n", referee_bot("random")));
    contest_config(&format!("{lines}\n{}", bots.concat())).replace("'tictactoe'", &format!("'{rules}'"))
}

fn workdir_for(rules: &str, lines: &str) -> Workdir {
    let workdir = workdir_with("");
    workdir.write(CONFIG, config_for(rules, lines));
    workdir.write("rules/roll.luau", ONE_ROLL);
    workdir
}

fn any_kind(name: &str) -> Hello {
    Hello { all_kinds: true, ..on_the_ladder(name) }
}

fn bots_in(game: &LadderGame) -> Vec<&str> {
    [&game.x_bot, &game.o_bot].into_iter().chain(&game.more_bots).map(String::as_str).collect()
}

fn assert_means_follow_from(ladder: &Ladder, games: &[LadderGame]) {
    for standing in &ladder.standings {
        let mut points = Vec::new();
        for game in games.iter().filter(|game| !game.is_void) {
            let Some(seat) = bots_in(game).iter().position(|&bot| bot == standing.bot) else { continue };
            points.push(game.outcome.as_ref().unwrap().places[seat].points.unwrap());
        }
        let mean = points.iter().sum::<f64>() / points.len() as f64;
        assert!((standing.mean_points.unwrap() - mean).abs() < 1e-9, "{standing:?}, {points:?}");
    }
}

#[tokio::test]
async fn a_table_of_three_rotates_with_fresh_deals_and_is_ranked_by_mean_points() {
    let lines = format!("{ONE_PAIRING}\nplayers_per_game = 3\nbots = ['random', 'north', 'south']");
    let workdir = workdir_for("leduc", &lines);
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let ladder = ladder_when(&organizer, "three games", |it| it.games_played == 3 && it.pairings_in_play == 0).await;
    assert_eq!(ladder.scoring(), Scoring::Points);
    assert_eq!(ladder.players_per_game, 3);
    assert!(ladder.standings.is_sorted_by(|a, b| a.mean_points() >= b.mean_points() - 1e-9), "{ladder:?}");
    let games = ladder_games(&organizer, 0).await;
    assert_means_follow_from(&ladder, &games);
    for seat in 0..3 {
        assert_eq!(BTreeSet::from_iter(games.iter().map(|game| bots_in(game)[seat])).len(), 3);
    }
    let seeds = BTreeSet::from_iter(list_games(&organizer).await.unwrap().iter().map(|game| game.seed.unwrap()));
    assert_eq!(seeds.len(), 3);

    let report = workdir.arg("report");
    let shown = run_as(ORGANIZER_KEY, &server, &["ladder", LADDER, "--report", &report]).success().stdout;
    assert!(shown.contains("leduc, 3 players a game") && shown.contains("MEAN"), "{shown}");
    assert!(workdir.read("report/standings.csv").replace('"', "").contains("score,mean_points,mean_points_margin"));
    assert!(workdir.read("report/index.html").contains("Mean points"));
    let results = workdir.read("report/results.csv").replace('"', "");
    assert!(results.contains("counts,a,a_version,x_rank,x_points,x_forfeit,o_rank"), "{results}");
    assert_eq!(BTreeSet::from_iter(results.lines().map(|line| line.split(',').count())).len(), 1, "{results}");

    run_as(ORGANIZER_KEY, &server, &["ladder", LADDER, "--void", &games[0].game_id]).success();
    assert_means_follow_from(&ladder_after(&organizer, 3).await, &ladder_games(&organizer, 0).await);
    let request = CreateTournamentRequest { ladder: LADDER.into(), rules: String::new(), ..round_robin(&[]) };
    let created = organizer.tournaments().create_tournament(request).await.unwrap().into_inner().tournament.unwrap();
    assert_eq!(created.players_per_game, 3);
    assert_eq!(created.scoring(), Scoring::Points);
}

#[tokio::test]
async fn a_table_outlasts_a_crash_and_a_bot_that_gives_up_gets_the_lowest_points() {
    let workdir = workdir_for("leduc", &format!("{ONE_PAIRING}\nplayers_per_game = 3\nbots = ['random', 'north']"));
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let waiting = ladder_when(&organizer, "its two bots", |ladder| ladder.bots_present == 2).await;
    assert_eq!(waiting.notices, ["a game needs 3 bots, and the ladder has 2 present"]);
    let key = add_team(&organizer, "alice").await;
    let team = client_with_key(&server, &key).await;
    refused(PlayStream::try_open(&team, on_the_ladder("alice")).await, "INVALID_FIELD").assert_says("all_kinds");
    let mut alice = PlayStream::try_open(&team, any_kind("alice")).await.unwrap();
    let mut sides = BTreeSet::from([resign_next(&mut alice).await.side, resign_next(&mut alice).await.side]);
    let interrupted = next_turn(&mut alice).await;

    drop(server);
    let (server, organizer) = workdir.serve_contest(&[]).await;
    run_as(ORGANIZER_KEY, &server, &["ladder", LADDER, "--pause"]).success();
    let mut alice = PlayStream::try_open(&client_with_key(&server, &key).await, any_kind("alice")).await.unwrap();
    assert_eq!(resign_next(&mut alice).await.side, interrupted.side);
    sides.insert(interrupted.side);
    assert_eq!(sides.len(), 3);

    let ladder = ladder_when(&organizer, "the pairing's end", |ladder| ladder.pairings_in_play == 0).await;
    assert_eq!(ladder.games_played, 3);
    assert_eq!(records(&ladder)[2], ("alice", [0, 0, 3]));
    assert_eq!(ladder.standings[2].mean_points, Some(-13.0));
    for game in ladder_games(&organizer, 0).await {
        let seat = bots_in(&game).iter().position(|&bot| bot == "alice").unwrap();
        assert_eq!(game.outcome.unwrap().places[seat].forfeit(), EndReason::Resigned);
    }
}

#[tokio::test]
async fn a_table_to_which_nobody_comes_gives_each_the_lowest_points() {
    let workdir = workdir_for("leduc", &format!("{ONE_PAIRING}\nplayers_per_game = 3"));
    let (server, organizer) = workdir.serve_contest(&["--bot-join-timeout", "50ms"]).await;
    let mut sleepers = Vec::new();
    for name in ["alice", "bob", "carol"] {
        let never_ready = Hello { keeps_state: true, ..any_kind(name) };
        sleepers.push(PlayStream::try_open(&new_team(&server, &organizer, name).await, never_ready).await.unwrap());
    }
    let ladder = ladder_when(&organizer, "three games", |it| it.games_played == 3 && it.pairings_in_play == 0).await;
    assert!(ladder.standings.iter().all(|bot| bot.losses == 3 && bot.mean_points == Some(-13.0)), "{ladder:?}");
}

#[tokio::test]
async fn a_game_of_one_is_a_pairing_of_one_game() {
    let workdir = workdir_for("roll", &format!("{ONE_PAIRING}\nbots = ['random', 'north']"));
    let (server, organizer) = workdir.serve_contest(&["--rules-dir", "rules"]).await;
    let mut alice =
        PlayStream::try_open(&new_team(&server, &organizer, "alice").await, any_kind("alice")).await.unwrap();
    resign_next(&mut alice).await;
    let ladder = ladder_when(&organizer, "three games", |it| it.games_played == 3 && it.pairings_in_play == 0).await;
    assert_eq!(ladder.players_per_game, 1);
    assert_eq!(records(&ladder)[2], ("alice", [0, 0, 1]));
    assert_means_follow_from(&ladder, &ladder_games(&organizer, 0).await);
    run_as(ORGANIZER_KEY, &server, &["ladder", LADDER, "--report", &workdir.arg("report")]).success();
}

#[tokio::test]
async fn sighup_changes_the_scoring_but_not_the_number_of_players() {
    let lines = format!("{ONE_PAIRING}\nbots = ['random', 'north']");
    let workdir = workdir_for("pig:target=5", &lines);
    let (server, organizer) = workdir.serve_contest(&[]).await;
    assert_eq!(ladder_after(&organizer, 2).await.scoring(), Scoring::Points);
    workdir.write(CONFIG, config_for("pig:target=5", &format!("{lines}\nplayers_per_game = 3")));
    send_sighup(&server, "has games for 2, so its `players_per_game` cannot become 3").await;
    workdir.write(CONFIG, config_for("pig:target=5", &format!("{lines}\nscoring = 'wins'")));
    send_sighup(&server, "have been reloaded").await;
    assert_eq!(ladder_after(&organizer, 2).await.scoring(), Scoring::Wins);
    assert!(run_as(ORGANIZER_KEY, &server, &["ladder", LADDER]).success().stdout.contains("RATING"));
}

#[test]
fn settings_that_do_not_suit_the_game_are_refused() {
    for (rules, line, problem) in [
        ("tictactoe", "players_per_game = 3", "players_per_game: tictactoe is for 2 players, not 3"),
        ("pig", "players_per_game = 9", "from 1 to 8"),
        ("othello", "scoring = 'points'", "scoring: othello gives no points"),
        ("pig", "scoring = 'elo'", "must be \"points\" or \"wins\""),
        ("roll", "scoring = 'wins'", "a game of one has no opponent"),
        ("pig", "random_opening = 2", "pig has chance, so it takes no openings"),
        ("leduc", "bots = ['minimax']", "cannot search leduc"),
        ("battleship", "openings = ['a1']", "battleship has hidden information"),
    ] {
        let workdir = workdir_for(rules, line);
        let flags = ["--config", CONFIG, "--rules-dir", "rules"];
        let run = CommandOutput::of(&mut workdir.serve_command(STORE, &flags), "");
        assert_ne!(run.status, Some(0), "{line}: {run:?}");
        assert!(run.stderr.contains(problem), "{line}: {run:?}");
    }
}
