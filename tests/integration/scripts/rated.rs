//! Who is blamed when a move breaks the script in a rated game, on a ladder or in a server's tournament.

use referee::proto::play_response::Update;
use referee::proto::{CreateTournamentRequest, EndReason, Hello, Outcome, Side, TournamentState};

use super::programs::program_with_step;
use super::{countdown, serve, workdir_with};
use crate::support::*;

/// Plays the move `always` whenever it is legal, until `games` games are over. Returns each outcome, and whether this
/// bot won.
async fn play(stream: &mut PlayStream, always: &str, games: usize) -> Vec<(Outcome, bool)> {
    let mut outcomes = Vec::new();
    while outcomes.len() < games {
        match stream.next().await.unwrap() {
            Update::Turn(turn) => {
                let preferred = turn.legal_moves.iter().find(|text| *text == always);
                stream.answer(&turn, preferred.unwrap_or(&turn.legal_moves[0]));
            }
            Update::GameOver(over) => {
                let outcome = over.outcome.unwrap();
                let has_won = outcome.winner() != Side::Unspecified && outcome.winner == over.seat.unwrap().side;
                outcomes.push((outcome, has_won));
            }
            _ => {}
        }
    }
    outcomes
}

#[track_caller]
fn assert_replayed_and_then_lost(outcomes: &[(Outcome, bool)], replays: usize) {
    for (number, (outcome, has_won)) in outcomes.iter().enumerate() {
        let reason = if number < replays { EndReason::Aborted } else { EndReason::PlayerFailed };
        assert_eq!(outcome.reason(), reason, "{outcome:?}");
        assert_eq!(outcome.detail, "rules_error", "{outcome:?}");
        assert!(!*has_won, "{outcome:?}");
        assert!(number < replays || outcome.message.contains("played 2, which broke"), "{outcome:?}");
    }
}

#[tokio::test]
async fn on_a_ladder_only_the_first_game_that_a_bot_breaks_is_replayed_even_after_a_crash() {
    let workdir = workdir_with(&[("bad", &countdown("error('no two')"))]);
    workdir.write(CONFIG, "[ladders.main]\nrules = 'bad'\ntimeout = '10m'\npause = '1h'");
    for replays in [1, 0] {
        let server = workdir.serve(&["--rules-dir", ".", "--config", CONFIG]);
        let mut cheat = PlayStream::open(&server, Hello { ladders: vec![LADDER.into()], ..hello("cheat") }).await;
        let mut honest = PlayStream::open(&server, Hello { ladders: vec![LADDER.into()], ..hello("honest") }).await;
        let (outcomes, _) = tokio::join!(play(&mut cheat, "2", 2 + replays), play(&mut honest, "1", 2 + replays));
        assert_replayed_and_then_lost(&outcomes, replays);
        let ladder = ladder_after(&server.client().await, 4 - 2 * replays as u64).await;
        assert_eq!(ladder.standings[0].bot, "honest");
        assert_eq!(u64::from(ladder.standings[0].wins), ladder.games_played);
        assert!(ladder.notices[0].starts_with("\"cheat\" broke the rules' script"), "{ladder:?}");
        await_log(&server, "bad.luau:7: no two");
    }
}

/// Plays a tournament of two games, in which the first fault is replayed and the later ones lose.
async fn assert_the_cheat_loses_a_tournament(script: &str) {
    let workdir = workdir_with(&[("bad", script)]);
    assert_the_cheat_loses_on(serve(&workdir)).await;
}

async fn assert_the_cheat_loses_on(server: Server) {
    let mut cheat = PlayStream::open(&server, hello("cheat")).await;
    let mut honest = PlayStream::open(&server, hello("honest")).await;
    let id =
        start_tournament(&server, CreateTournamentRequest { rules: "bad".into(), ..round_robin(&["cheat", "honest"]) })
            .await;
    let (outcomes, _) = tokio::join!(play(&mut cheat, "2", 3), play(&mut honest, "1", 3));
    assert_replayed_and_then_lost(&outcomes, 1);
    let ended = watch_to_end(&server, &id).await;
    assert_eq!(ended.state(), TournamentState::Finished);
    assert_eq!(ended.standings[0].agent, "honest1");
    assert_eq!(ended.standings[0].wins, 2);
    assert!(ended.notices[0].starts_with("\"cheat0\" broke the rules' script"), "{ended:?}");
}

#[tokio::test]
async fn in_a_tournament_only_the_first_game_that_a_bot_breaks_is_replayed() {
    assert_the_cheat_loses_a_tournament(&countdown("error('no two')")).await;
}

#[tokio::test]
async fn a_move_that_leaves_the_opponent_only_faulty_moves_is_to_blame() {
    let trap =
        countdown("state.is_trapped = true").replace("move) if move", "move) assert(not state.is_trapped); if move");
    assert_the_cheat_loses_a_tournament(&trap).await;
}

#[tokio::test]
async fn a_move_in_between_that_cannot_avoid_the_fault_is_not_to_blame() {
    for victims_moves in [r#"{ "1" }"#, r#"{ "1", "3" }"#] {
        let trap = countdown("state.trap = 1")
            .replace("left = 5", "left = 20, trap = 0")
            .replace("max_plies = 9", "max_plies = 20")
            .replace(
                "return if state.left > 1",
                &format!("return if state.trap == 1 then {victims_moves} elseif state.left > 1"),
            )
            .replace("move) if move", "move) assert(state.trap < 2); state.trap *= 2; if move");
        assert_the_cheat_loses_a_tournament(&trap).await;
    }
}

#[tokio::test]
async fn a_fault_that_nobody_could_avoid_costs_no_game_and_stops_the_tournament() {
    let script = countdown("").replace("left = 5", "left = 9, ply = 0");
    let script = script.replace("move) if move", "move) state.ply += 1; assert(state.ply < 4, 'too long'); if move");
    let workdir = workdir_with(&[("bad", &script)]);
    let server = serve(&workdir);
    let request = CreateTournamentRequest { rules: "bad".into(), ..round_robin(&["random", "random"]) };
    let ended = watch_to_end(&server, &start_tournament(&server, request).await).await;
    assert_eq!(ended.state(), TournamentState::Failed);
    assert_eq!(ended.games_played, 0);
    assert!(ended.message.contains("too long"), "{ended:?}");
}

/// Each side moves once. The moves `2` and `3` kill the program, and `view` is what it shows after X's move.
fn serve_fragile_program(view: &str) -> (Server, Workdir) {
    let workdir = program_with_step(&format!(
        r#"case $line in
          *':"2"'* | *':"3"'*) exit 1 ;;
          *'"X":'*) reply '"moves":{{"O":["1","2","3"]}},"view":{{"text":"'{view}'"}}' ;;
          *) reply '"result":{{"winner":"draw"}},"view":{{"text":""}}' ;;
        esac"#
    ));
    workdir.write(CONFIG, "[rules.bad]\ncommand = 'sh rules.sh'");
    (workdir.serve(&["--config", CONFIG]), workdir)
}

#[tokio::test]
async fn a_bot_that_crashes_a_rules_program_loses() {
    let (server, _workdir) = serve_fragile_program("same");
    assert_the_cheat_loses_on(server).await;
}

#[tokio::test]
async fn nobody_is_blamed_if_a_program_cannot_play_the_game_again() {
    let (server, _workdir) = serve_fragile_program("$$");
    let mut cheat = PlayStream::open(&server, hello("cheat")).await;
    let mut honest = PlayStream::open(&server, hello("honest")).await;
    let request = CreateTournamentRequest { rules: "bad".into(), concurrency: 1, ..round_robin(&["honest", "cheat"]) };
    start_tournament(&server, request).await;
    let (_, outcomes) = tokio::join!(play(&mut cheat, "2", 3), play(&mut honest, "1", 3));
    let has_forfeited = |(outcome, has_won): &(Outcome, bool)| outcome.reason() != EndReason::Aborted && !has_won;
    assert!(!outcomes.iter().any(has_forfeited), "{outcomes:?}");
    assert!(outcomes.iter().any(|(outcome, _)| outcome.message.contains("failed at O's move 2")), "{outcomes:?}");
}

#[tokio::test]
async fn a_reload_keeps_a_working_program_in_place_of_a_broken_one() {
    let (server, workdir) = serve_fragile_program("same");
    workdir.write(CONFIG, "[rules.bad]\ncommand = 'false'");
    send_sighup(&server, "the old ones are kept: bad (program): it ended").await;
    assert_the_cheat_loses_on(server).await;
}
