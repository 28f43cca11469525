//! Built-in, spawned and endpoint bots through a crash.

use referee::proto::{
    ChooseMoveRequest, ChooseMoveResponse, CreateGameRequest, EndReason, PlayerService, PlayerServiceServer, Status,
};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response};

use super::{OPENER, UNRESUMABLE, gomocup_engine};
use crate::support::*;

#[tokio::test]
async fn a_built_in_bot_plays_on_after_a_crash() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let mut game = create_game_against(&server, "minimax").await;
    game.join(&game.o).await.turn().await;

    let server = workdir.crash(server, &[]);
    game.switch_to(&server).await;
    let mut o = game.join(&game.o).await;
    let turn = o.turn().await;
    game.submit(&game.o, &turn.legal_moves[0], Some(1)).await.unwrap();
    while o.turn().await.ply < 3 {}
    assert_eq!(notations(&game.get().await)[..2], [&turn.last_move, &turn.legal_moves[0]]);
}

#[tokio::test]
async fn a_running_cs4341_game_is_aborted_with_no_loser_and_a_waiting_one_starts() {
    let workdir = Workdir::new();
    let server = workdir.serve(&OPENER);
    let mut running = create_game_against(&server, "opener").await;
    running.join(&running.o).await.turn().await;
    let mut waiting = create_game_between(&server, ["opener", ""], with_join_timeout(LONG_LIMIT)).await;
    let process_id = process_id_in(&workdir.path("pid"));

    let server = workdir.crash(server, &OPENER);
    running.switch_to(&server).await;
    let outcome = running.outcome().await;
    assert_eq!(outcome_summary(&outcome), UNRESUMABLE);
    assert!(!outcome.draw);
    assert_eq!(outcome.winning_player, 0);
    assert!(outcome.message.contains("cannot be given a position"), "{}", outcome.message);
    assert_eq!(notations(&running.get().await), ["b2"]);
    wait_until("the first server's bot to end", async || !is_running(process_id)).await;

    waiting.switch_to(&server).await;
    assert_eq!(waiting.join(&waiting.o).await.turn().await.last_move, "b2");
}

#[tokio::test]
async fn a_gomocup_engine_is_started_again_and_given_the_board() {
    let workdir = Workdir::new();
    let server = workdir.serve(&gomocup_engine(&workdir, "7,7"));
    let mut game = create_game_between(&server, ["engine", ""], with_rules("gomoku")).await;
    game.join(&game.o).await.turn().await;

    drop(server);
    let server = workdir.serve(&gomocup_engine(&workdir, "0,0"));
    game.switch_to(&server).await;
    game.submit(&game.o, "a1", Some(1)).await.unwrap();
    assert_eq!(game.join(&game.o).await.turn().await.history, ["h8", "a1", "a15"]);
    let mut heard = workdir.lines_until("heard", "DONE").await;
    heard.retain(|line| !line.starts_with("INFO"));
    assert_eq!(heard, ["START 15", "BOARD", "7,7,1", "0,14,2", "DONE"]);
}

#[tokio::test]
async fn a_game_whose_bot_is_no_longer_configured_is_aborted() {
    let workdir = Workdir::new();
    let server = workdir.serve(&gomocup_engine(&workdir, "7,7"));
    let running = create_game_between(&server, ["engine", ""], with_rules("gomoku")).await;
    running.join(&running.o).await.turn().await;
    let request = CreateGameRequest { rules: "gomoku".into(), ..with_join_timeout(LONG_LIMIT) };
    let waiting = create_game_between(&server, ["engine", ""], request).await;

    let server = workdir.crash(server, &[]);
    for mut game in [running, waiting] {
        game.switch_to(&server).await;
        let outcome = game.outcome().await;
        assert_eq!(outcome_summary(&outcome), UNRESUMABLE);
        assert!(outcome.message.contains("no longer has the bot engine"), "{}", outcome.message);
    }
}

/// An endpoint that plays [`X_WINS`]. While its channel is open, it reports a call for ply 2 there and never answers
/// it.
struct StallingEndpoint(mpsc::Sender<u32>);

#[tonic::async_trait]
impl PlayerService for StallingEndpoint {
    async fn choose_move(&self, request: Request<ChooseMoveRequest>) -> Result<Response<ChooseMoveResponse>, Status> {
        let turn = request.into_inner().turn.unwrap();
        assert_eq!(turn.history, X_WINS[..turn.ply as usize]);
        if turn.ply == 2 && self.0.send(turn.ply).await.is_ok() {
            std::future::pending::<()>().await;
        }
        Ok(Response::new(ChooseMoveResponse {
            r#move: X_WINS[turn.ply as usize].into(),
            resign: false,
            ..Default::default()
        }))
    }
}

#[tokio::test]
async fn an_endpoint_is_called_again_for_the_interrupted_turn() {
    let workdir = Workdir::new();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!("[bots.carol]\naddress = 'http://{}'\n", listener.local_addr().unwrap());
    std::fs::write(workdir.path("bots.toml"), config).unwrap();
    let (sender, mut stalled) = mpsc::channel(1);
    let service = PlayerServiceServer::new(StallingEndpoint(sender));
    tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, TcpIncoming::from(listener)));

    let server = workdir.serve(&["--config", "bots.toml"]);
    let mut game = create_game_between(&server, ["carol", "carol"], basic_request()).await;
    tokio::time::timeout(WAIT_TIMEOUT, stalled.recv()).await.expect("no call came");
    drop(stalled);

    let server = workdir.crash(server, &["--config", "bots.toml"]);
    game.switch_to(&server).await;
    assert_eq!(game.outcome().await.reason(), EndReason::Rules);
    assert_eq!(game.spectate().await.rest().await[4..8], ["played a2", "started 2", "started 2", "played b2"]);
}
