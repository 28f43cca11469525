//! Bounded loads on one connection. Each returns the number of operations that it made.

use std::time::Duration;

use referee::Client;
use referee::proto::{
    self, CreateGameRequest, CreateGameResponse, PlayRequest, SubmitMoveRequest, play_request, play_response,
    watch_game_response,
};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::server::Server;

/// A draw, so that every game has nine moves.
const MOVES: [&str; 9] = ["b2", "a1", "a2", "c2", "b1", "b3", "a3", "c1", "c3"];
const GAMES: usize = 4096;
const IN_FLIGHT: usize = 256;

/// Runs `job` `count` times, on `tasks` tasks.
async fn repeat<F: Future<Output = ()> + Send>(
    count: usize,
    tasks: usize,
    job: impl Fn() -> F + Clone + Send + 'static,
) {
    assert!(count.is_multiple_of(tasks));
    let mut running = JoinSet::new();
    for job in std::iter::repeat_n(job, tasks) {
        running.spawn(async move {
            for _ in 0..count / tasks {
                job().await;
            }
        });
    }
    running.join_all().await;
}

async fn create(client: &mut Client, bot: &str) -> CreateGameResponse {
    let player = Some(proto::Player { bot: bot.into(), ..Default::default() });
    let time_control =
        Some(proto::TimeControl { move_timeout: Some(Duration::from_mins(10).into()), ..Default::default() });
    client
        .create_game(CreateGameRequest { player1: player.clone(), player2: player, time_control, ..Default::default() })
        .await
        .unwrap()
        .into_inner()
}

async fn submit(client: &mut Client, game_id: &str, seat_token: &str, ply: usize) {
    let request = SubmitMoveRequest {
        game_id: game_id.into(),
        seat_token: seat_token.into(),
        r#move: MOVES[ply].into(),
        ply: Some(ply as u32),
    };
    let outcome = client.submit_move(request).await.unwrap().into_inner().outcome;
    assert_eq!(outcome.map(|outcome| outcome.draw), (ply + 1 == MOVES.len()).then_some(true));
}

pub async fn echo(server: &Server) -> usize {
    let client = tonic::client::Grpc::new(
        tonic::transport::Channel::from_shared(server.url.clone()).unwrap().connect().await.unwrap(),
    );
    let call = move || {
        let mut client = client.clone();
        async move {
            // About the size of a game's id and a token.
            let text = "x".repeat(100);
            let request =
                proto::ChooseMoveRequest { turn: Some(proto::Turn { last_move: text.clone(), ..Default::default() }) };
            let path = "/referee.v1.PlayerService/ChooseMove".parse().unwrap();
            client.ready().await.unwrap();
            let answer: tonic::Response<proto::ChooseMoveResponse> =
                client.unary(tonic::Request::new(request), path, tonic_prost::ProstCodec::default()).await.unwrap();
            assert_eq!(answer.into_inner().r#move, text);
        }
    };
    repeat(10 * GAMES, IN_FLIGHT, call).await;
    10 * GAMES
}

pub async fn unary(server: &Server, in_flight: usize) -> usize {
    let client = Client::connect(&server.url).await.unwrap();
    let play = move || {
        let mut client = client.clone();
        async move {
            let created = create(&mut client, "").await;
            let id = created.game.unwrap().id;
            for ply in 0..MOVES.len() {
                submit(&mut client, &id, [&created.player1_token, &created.player2_token][ply % 2], ply).await;
            }
        }
    };
    repeat(GAMES, in_flight, play).await;
    GAMES * (1 + MOVES.len())
}

pub async fn watched(server: &Server) -> usize {
    async fn take_seat(mut client: Client, game_id: &str, seat_token: &str) {
        let request =
            proto::WatchGameRequest { game_id: game_id.into(), seat_token: seat_token.into(), ..Default::default() };
        let (mut updates, mut events) = (client.watch_game(request).await.unwrap().into_inner(), 0);
        while let Some(response) = updates.message().await.unwrap() {
            match response.update {
                Some(watch_game_response::Update::Turn(turn)) => {
                    submit(&mut client, game_id, seat_token, turn.ply as usize).await
                }
                Some(watch_game_response::Update::Event(_)) => events += 1,
                _ => {}
            }
        }
        assert_eq!(events, 2 + 2 * MOVES.len());
    }
    let client = Client::connect(&server.url).await.unwrap();
    let play = move || {
        let mut client = client.clone();
        async move {
            let created = create(&mut client, "").await;
            let id = created.game.unwrap().id;
            tokio::join!(
                take_seat(client.clone(), &id, &created.player1_token),
                take_seat(client, &id, &created.player2_token)
            );
        }
    };
    repeat(GAMES, IN_FLIGHT, play).await;
    GAMES * MOVES.len()
}

pub async fn brief_turns(server: &Server) -> usize {
    let mut client = Client::connect(&server.url).await.unwrap();
    let (requests, mut queued) = mpsc::unbounded_channel();
    let send = |message| requests.send(PlayRequest { message: Some(message) }).unwrap();
    let hello = proto::Hello {
        name: "bot".into(),
        secret: "secret".into(),
        capacity: 2 * IN_FLIGHT as u32,
        brief_turns: true,
        ..Default::default()
    };
    send(play_request::Message::Hello(hello));
    let mut updates = client
        .play(futures_util::stream::poll_fn(move |context| queued.poll_recv(context)))
        .await
        .unwrap()
        .into_inner();
    let start_game = || {
        let mut client = client.clone();
        tokio::spawn(async move { create(&mut client, "bot").await });
    };
    (0..IN_FLIGHT).for_each(|_| start_game());
    let mut finished = 0;
    while finished < GAMES {
        match updates.message().await.unwrap().unwrap().update {
            Some(play_response::Update::Turn(turn)) => {
                let answer = proto::BotMove {
                    game_id: turn.game_id,
                    ply: turn.ply,
                    r#move: MOVES[turn.ply as usize].into(),
                    ..Default::default()
                };
                send(play_request::Message::Move(answer));
            }
            Some(play_response::Update::GameOver(over)) if over.seat.as_ref().unwrap().side() == proto::Side::X => {
                assert!(over.outcome.unwrap().draw);
                finished += 1;
                if finished + IN_FLIGHT <= GAMES {
                    start_game();
                }
            }
            _ => {}
        }
    }
    GAMES * MOVES.len()
}

pub async fn create_idle(server: &Server, games: usize) {
    let client = Client::connect(&server.url).await.unwrap();
    let start = move || {
        let mut client = client.clone();
        async move { assert_eq!(create(&mut client, "").await.game.unwrap().state(), proto::GameState::Running) }
    };
    repeat(games, 100, start).await;
}
