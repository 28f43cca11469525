//! The score and depth that come with a move.

use referee::proto::evaluation::Score;
use referee::proto::game_event::Kind;
use referee::proto::{CreateGameRequest, Evaluation, GameEvent, SubmitMoveRequest};

use super::*;

fn centipawns(value: i32, depth: u32) -> Option<Evaluation> {
    Some(Evaluation { score: Some(Score::Centipawns(value)), depth: Some(depth) })
}

fn evaluations(game: &Game) -> Vec<Option<Evaluation>> {
    game.moves.iter().map(|played| played.evaluation).collect()
}

fn evaluations_in(events: Vec<GameEvent>) -> Vec<Option<Evaluation>> {
    let of_move = |event: GameEvent| match event.kind {
        Some(Kind::MovePlayed(played)) => Some(played.r#move?.evaluation),
        _ => None,
    };
    events.into_iter().filter_map(of_move).collect()
}

#[tokio::test]
async fn each_move_has_the_last_score_of_the_best_line_wherever_the_engine_runs() {
    let engines = MockEngines::new();
    let engine = engines.uci("log", -30, FOOLS_MATE);
    let expected = [None, centipawns(30, 3), centipawns(-30, 4), centipawns(30, 5)];
    let flags = ["--timeout", "60", "--opening", "f2f3"];
    assert_eq!(evaluations(&play_under("chess", [&engine, &engine], &flags)), expected);

    let server = Server::start(&[]);
    let _connected = ConnectProcess::start(&server.url, "mock", &["--rules", "chess"], &engine);
    await_streams(&server, "mock", 1).await;
    let game = play_under("chess", [&engine, "mock"], &[&flags[..], &["--server", &server.url]].concat());
    assert_eq!(evaluations(&game), expected);
}

#[tokio::test]
async fn nobody_sees_a_score_until_the_game_has_ended_and_a_crash_loses_none() {
    for (rules, text) in [("chess", "e2e4"), ("othello", "d3"), ("tron", "up")] {
        let workdir = Workdir::new();
        let server = workdir.serve(&[]);
        let request = CreateGameRequest { rules: rules.into(), seed: Some(2), ..timed(unlimited()) };
        let mut game = TestGame::create(&server, request).await;
        let sent = Evaluation { score: Some(Score::Mate(-100_000)), depth: Some(7) };
        let submit = async |game: &TestGame, token: &str, evaluation| {
            let request = SubmitMoveRequest {
                game_id: game.id.clone(),
                seat_token: token.into(),
                r#move: text.into(),
                ply: None,
                evaluation,
            };
            game.client.clone().submit_move(request).await.unwrap();
        };
        submit(&game, &game.x, Some(sent)).await;

        let server = workdir.crash(server, &[]);
        game.switch_to(&server).await;
        if rules == "tron" {
            submit(&game, &game.o, None).await;
        }
        let opponents_stream = game.join(&game.o).await;
        assert_eq!(evaluations(&game.get().await)[0], None);
        let export = || workdir.run(&["export", "--store", STORE]).success().stdout;
        assert!(!export().contains("evaluation"));

        game.stop().await;
        assert_eq!(evaluations_in(opponents_stream.events().await)[0], None);
        let kept = Some(Evaluation { score: Some(Score::Mate(-32767)), ..sent });
        assert_eq!(evaluations(&game.get().await)[0], kept);
        assert_eq!(evaluations_in(game.events().await)[0], kept);
        assert!(export().contains(r#""evaluation":{"#));
    }
}
