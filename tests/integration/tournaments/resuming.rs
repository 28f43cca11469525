//! Going on from the store.

use std::process::Stdio;

use referee::proto::{GetTournamentRequest, ListTournamentGamesRequest, ListTournamentsRequest, TournamentState};
use rustix::process::Signal;

use super::{Folder, teams};
use crate::support::{Run, Server, eventually, referee_bot, sh, signal};

/// A bot whose play is fixed. It notes each start, and from the 60th on hangs while `gate` exists.
fn gated_bot(seed: u32) -> String {
    sh(&format!(
        "echo >> starts; [ -e gate ] && [ $(wc -l < starts) -ge 60 ] && : > waiting && exec sleep 600; exec {}",
        referee_bot(&format!("random --seed {seed}"))
    ))
}

fn cup() -> Folder {
    let agents: String = (1..=9).map(|team| format!("team{team} = {:?}\n", gated_bot(team))).collect();
    Folder::with(&format!("game = 'tictactoe'\nseed = 4\ntimeout = 600\nconcurrency = 3\n[agents]\n{agents}"))
}

fn interrupt(folder: &Folder, args: &[&str], sent: Signal) {
    folder.write("gate", "");
    let mut child = folder.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("a bot to reach the gate", || folder.path("waiting").exists().then_some(()));
    signal(child.id(), sent);
    assert_ne!(child.wait().unwrap().code(), Some(0));
    std::fs::remove_file(folder.path("gate")).unwrap();
}

fn stored_games(folder: &Folder, store: &str) -> usize {
    Run::of(&mut folder.command(&["export", "--store", store]), "").success().stdout.matches("END_REASON_RULES").count()
}

#[test]
fn a_tournament_killed_half_way_ends_as_one_that_was_not() {
    let whole = cup();
    let expected = whole.play(&[]);
    for sent in [Signal::KILL, Signal::INT] {
        let folder = cup();
        interrupt(&folder, &["tournament", "cup.toml"], sent);
        assert!((20..35).contains(&stored_games(&folder, "tournament_results.db")));
        let resumed = folder.play(&[]);
        assert_eq!(
            (&resumed.standings, &resumed.rounds, folder.csv()),
            (&expected.standings, &expected.rounds, whole.csv())
        );
        assert_eq!(stored_games(&folder, "tournament_results.db"), expected.games_total as usize);
    }
}

#[test]
fn a_match_with_a_store_goes_on_too() {
    let (folder, bots) = (Folder::with(""), [gated_bot(1), gated_bot(2)]);
    let args = ["match", &bots[0], &bots[1], "--games", "50", "--timeout", "600", "--store", "match.db", "--json"];
    interrupt(&folder, &args, Signal::KILL);
    let resumed = Run::of(&mut folder.command(&args), "").success();
    assert!(resumed.stdout.contains("\"games\":50") && resumed.stderr.contains("games already"), "{resumed:?}");
    assert_eq!(stored_games(&folder, "match.db"), 50);
    let longer = args.map(|word| if word == "50" { "60" } else { word });
    Run::of(&mut folder.command(&longer), "").assert_fails(1, "--games was 50, and is now 60");
}

#[test]
fn a_changed_file_is_explained_and_nothing_is_overwritten_without_fresh() {
    let folder = Folder::with(&format!("game = 'tictactoe'\n{}", teams(3, "random")));
    let (first, csv) = (folder.play(&[]), folder.csv());
    assert_eq!(folder.play(&[]), first);

    folder.write("cup.toml", &format!("game = 'tictactoe'\ntimeout = 9\n{}new = 'minimax'", teams(3, "random")));
    for change in ["the timeout was 5 s, and is now 9 s", "the agent \"new\" is new", "--fresh"] {
        folder.run(&[]).assert_fails(1, change);
    }
    folder.run(&["--store", "other.db"]).assert_fails(1, "tournament_results.csv already exists");
    assert_eq!(folder.csv(), csv);
    let fresh = folder.play(&["--fresh"]);
    assert_eq!((fresh.standings.len(), folder.play(&[]).id), (4, fresh.id));
}

#[tokio::test]
async fn a_server_opens_the_store_and_leaves_an_interrupted_tournament_to_its_command() {
    let folder = cup();
    interrupt(&folder, &["tournament", "cup.toml"], Signal::KILL);
    let server = Server::start(&["--store", folder.path("tournament_results.db").to_str().unwrap()]);
    let mut tournaments = server.client().await.tournaments();
    let listed = tournaments
        .list_tournaments(ListTournamentsRequest::default())
        .await
        .unwrap()
        .into_inner()
        .tournaments
        .remove(0);
    assert_eq!(listed.state(), TournamentState::Paused);
    let got = tournaments
        .get_tournament(GetTournamentRequest { tournament_id: listed.id.clone() })
        .await
        .unwrap()
        .into_inner()
        .tournament
        .unwrap();
    let request = ListTournamentGamesRequest { tournament_id: listed.id.clone(), ..Default::default() };
    let games = tournaments.list_tournament_games(request).await.unwrap().into_inner().games;
    assert!(games.len() >= 20 && [got.games_played, listed.games_played] == [games.len() as u32; 2]);
    assert_eq!(server.finished_game(&games[0].game_id).await.outcome, games[0].outcome);
    drop(server);
    assert_eq!(folder.play(&[]).id, listed.id);
}

#[test]
fn no_other_file_is_lost_to_the_csv() {
    let folder = Folder::with(&format!("game = 'tictactoe'\n{}", teams(2, "random")));
    folder.run(&["--csv", "./cup.toml", "--fresh"]).assert_fails(2, "own file");
    folder.run(&["--csv", "same", "--store", "./same", "--fresh"]).assert_fails(2, "different files");
    folder.play(&[]);
    let corrected = format!("{}\nby,hand,1,a,b,a,false,\n", folder.csv()[0].join(","));
    for (contents, problem) in [("precious", "already exists"), (&corrected, "differs from the stored results")] {
        folder.write("tournament_results.csv", contents);
        folder.run(&[]).assert_fails(1, problem);
        assert_eq!(std::fs::read_to_string(folder.path("tournament_results.csv")).unwrap(), contents);
    }
}

#[test]
fn a_missing_script_wins_nothing_and_its_coming_or_going_is_a_change() {
    let folder = Folder::with("game = 'tictactoe'\n[agents]\nscriptless = 'sh bot.sh'\ncrashes = 'false'");
    assert_eq!(folder.play(&[]).standings.iter().find(|place| place.agent == "scriptless").unwrap().wins, 0);
    folder.write("bot.sh", "");
    folder.run(&[]).assert_fails(1, "missing, and is now");
}

#[test]
fn a_tournament_stored_in_format_2_opens_whole() {
    let folder = Folder::with(include_str!("../../data/store/format-2.toml"));
    std::fs::write(folder.path("tournament_results.db"), include_bytes!("../../data/store/format-2.db")).unwrap();
    assert!(folder.run(&[]).success().stderr.contains("has 16 of the 16 games already"));
    let csv = std::fs::read_to_string(folder.path("tournament_results.csv")).unwrap();
    assert_eq!(
        (&*csv, stored_games(&folder, "tournament_results.db")),
        (include_str!("../../data/store/format-2.csv"), 16)
    );
}
