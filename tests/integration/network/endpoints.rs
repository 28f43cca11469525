//! Endpoint bots: gRPC servers that the referee calls for each move.

use std::time::Duration;

use referee::proto::{
    BotKind, ChooseMoveRequest, ChooseMoveResponse, Code, CreateGameRequest, EndReason, PlayerService,
    PlayerServiceServer, Side, Status, TimeControl, Turn,
};
use tokio::net::TcpSocket;
use tokio::sync::{mpsc, oneshot};
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response};

use crate::support::*;

/// A call that waits for the test to answer it.
struct Call {
    turn: Turn,
    deadline: Option<Duration>,
    traceparent: Option<String>,
    reply: oneshot::Sender<Result<ChooseMoveResponse, Status>>,
}

impl Call {
    fn play(self, text: &str) {
        self.reply.send(Ok(ChooseMoveResponse { r#move: text.into(), resign: false, ..Default::default() })).unwrap();
    }

    fn fail(self, code: Code) {
        self.reply.send(Err(Status::new(code, "no \x1b[1mluck"))).unwrap();
    }
}

struct Forwarder(mpsc::Sender<Call>);

#[tonic::async_trait]
impl PlayerService for Forwarder {
    async fn choose_move(&self, request: Request<ChooseMoveRequest>) -> Result<Response<ChooseMoveResponse>, Status> {
        let deadline = request.metadata().get("grpc-timeout").map(|header| parse_timeout(header.to_str().unwrap()));
        let traceparent = request.metadata().get("traceparent").map(|header| header.to_str().unwrap().into());
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send(Call { turn: request.into_inner().turn.unwrap(), deadline, traceparent, reply }).await;
        answer.await.unwrap_or(Err(Status::unavailable("the test has ended"))).map(Response::new)
    }
}

fn parse_timeout(header: &str) -> Duration {
    let (count, unit) = header.split_at(header.len() - 1);
    let unit = match unit {
        "n" => "ns",
        "u" => "us",
        "m" => "ms",
        "S" => "s",
        _ => panic!("unexpected unit in {header}"),
    };
    humantime::parse_duration(&format!("{count}{unit}")).unwrap()
}

/// A bound port that refuses connections until [`Self::serve`] is called.
struct Port {
    socket: TcpSocket,
    url: String,
}

struct Calls(mpsc::Receiver<Call>);

impl Port {
    fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self { url: format!("http://{}", socket.local_addr().unwrap()), socket }
    }

    fn serve(self) -> Calls {
        let (sender, calls) = mpsc::channel(16);
        let incoming = TcpIncoming::from(self.socket.listen(16).unwrap());
        let service = PlayerServiceServer::new(Forwarder(sender));
        tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, incoming));
        Calls(calls)
    }
}

impl Calls {
    async fn next(&mut self) -> Call {
        tokio::time::timeout(WAIT_TIMEOUT, self.0.recv()).await.expect("no call came").unwrap()
    }
}

/// Writes a config file with `settings` for the bot carol, and returns its path.
fn write_config(workdir: &Workdir, settings: &str) -> String {
    workdir.write("referee.toml", format!("[bots.carol]\n{settings}\n"))
}

fn server_calling(url: &str) -> Server {
    Server::start(&["--config", &write_config(&Workdir::new(), &format!("address = '{url}'"))])
}

fn server_and_calls() -> (Server, Calls) {
    let port = Port::new();
    (server_calling(&port.url), port.serve())
}

#[tokio::test]
async fn an_endpoint_is_called_with_each_turn() {
    let (server, mut calls) = server_and_calls();
    assert_eq!(bot_info(&server, "carol").await.unwrap().kind(), BotKind::Endpoint);
    let game = create_game_between(&server, ["carol", "carol"], with_opening(&X_WINS[..1])).await;
    for (ply, text) in X_WINS.iter().enumerate().skip(1) {
        let call = calls.next().await;
        assert_eq!(call.traceparent, None);
        assert_eq!(call.turn.game_id, game.id);
        assert_eq!(call.turn.ply as usize, ply);
        assert_eq!(call.turn.board, game.get().await.board);
        assert_eq!(call.turn.legal_moves.len(), 9 - ply);
        assert_eq!(call.turn.history, X_WINS[..ply]);
        call.play(text);
    }
    assert_eq!(outcome_summary(&game.outcome().await), (Side::X, EndReason::Rules, "line"));
}

#[tokio::test]
async fn the_deadline_is_the_time_left_with_the_margin() {
    let (server, mut calls) = server_and_calls();
    let cases = [
        (per_move(LONG_LIMIT), Some(LONG_LIMIT)),
        (TimeControl { margin: millis(7000), ..per_move(LONG_LIMIT) }, Some(LONG_LIMIT + Duration::from_secs(7))),
        (TimeControl { initial: Some((LONG_LIMIT / 2).into()), ..per_move(LONG_LIMIT) }, Some(LONG_LIMIT / 2)),
        (unlimited(), None),
    ];
    for (control, deadline) in cases {
        create_game_between(&server, ["carol", ""], timed(control)).await;
        let call = calls.next().await;
        assert_eq!(call.deadline, deadline);
        call.play("b2");
    }
}

#[tokio::test]
async fn unavailable_is_retried_with_the_time_that_is_then_left() {
    let (server, mut calls) = server_and_calls();
    let game = create_game_against(&server, "carol").await;
    let mut call = calls.next().await;
    for _ in 0..3 {
        let at_most = to_duration(call.turn.time_left) - SHORT_LIMIT;
        let_short_limit_pass(&server).await;
        call.fail(Code::Unavailable);
        call = calls.next().await;
        assert!(to_duration(call.turn.time_left) <= at_most);
        assert!(call.deadline.unwrap() <= at_most);
    }
    call.play("b2");
    assert_eq!(game.join(&game.o).await.turn().await.history, ["b2"]);
}

#[tokio::test]
async fn a_call_whose_connection_breaks_is_retried() {
    let port = Port::new();
    let proxy = Proxy::reliable(&port.url).await;
    let server = server_calling(&proxy.url);
    let mut calls = port.serve();
    let game = create_game_against(&server, "carol").await;
    let _unanswered = calls.next().await;
    proxy.cut();
    calls.next().await.play("b2");
    assert_eq!(game.join(&game.o).await.turn().await.history, ["b2"]);
}

#[tokio::test]
async fn a_call_that_a_proxy_fails_is_retried() {
    let failing = FailingProxy::start(&ProxyFailure::TEMPORARY).await;
    let proxy = Proxy::reliable(&failing.url).await;
    let server = server_calling(&proxy.url);
    let game = create_game_against(&server, "carol").await;
    failing.await_retries().await;

    let port = Port::new();
    proxy.forward_to(&port.url);
    let mut calls = port.serve();
    proxy.cut();
    calls.next().await.play("b2");
    assert_eq!(game.join(&game.o).await.turn().await.history, ["b2"]);
}

#[tokio::test]
async fn an_endpoint_that_is_down_loses_on_time_unless_it_starts_in_time() {
    let port = Port::new();
    let server = server_calling(&port.url);
    let long_game = create_game_against(&server, "carol").await;
    let short_game = create_game_between(&server, ["carol", ""], timed(per_move(Duration::from_secs(1)))).await;
    let outcome = short_game.outcome().await;
    assert_eq!(outcome_summary(&outcome), (Side::O, EndReason::Timeout, "move_timeout"));
    assert!(outcome.message.contains("its endpoint was unavailable"), "{}", outcome.message);
    assert!(short_game.get().await.player1.unwrap().stderr_tail.contains("refused"));

    port.serve().next().await.play("b2");
    assert_eq!(long_game.join(&long_game.o).await.turn().await.history, ["b2"]);
}

#[tokio::test]
async fn an_endpoint_that_does_not_answer_loses_on_time() {
    let (server, _calls) = server_and_calls();
    let outcome = create_game_between(&server, ["carol", ""], timed(per_move(SHORT_LIMIT))).await.outcome().await;
    assert_eq!(outcome_summary(&outcome), (Side::O, EndReason::Timeout, "move_timeout"));
    assert!(!outcome.message.contains("unavailable"), "{}", outcome.message);
}

#[tokio::test]
async fn an_error_other_than_unavailable_loses_only_that_game() {
    let (server, mut calls) = server_and_calls();
    let other = create_game_against(&server, "carol").await;
    let pending = calls.next().await;
    for code in [Code::Unknown, Code::Internal, Code::Unimplemented, Code::ResourceExhausted] {
        let game = create_game_against(&server, "carol").await;
        calls.next().await.fail(code);
        let outcome = game.outcome().await;
        assert_eq!(outcome_summary(&outcome), (Side::O, EndReason::PlayerFailed, "call_failed"));
        let says = |words: &str| outcome.message.contains(words);
        assert!(says(&format!("{code:?}")), "{}", outcome.message);
        assert!(says("luck"), "{}", outcome.message);
        assert!(!says("\x1b"), "{}", outcome.message);
    }
    let flooded = create_game_against(&server, "carol").await;
    calls.next().await.play(&"a".repeat(100_000));
    assert_eq!(flooded.outcome().await.reason(), EndReason::PlayerFailed);
    pending.play("b2");
    assert_eq!(other.join(&other.o).await.turn().await.history, ["b2"]);
}

#[tokio::test]
async fn an_endpoint_can_resign() {
    let (server, mut calls) = server_and_calls();
    let game = create_game_against(&server, "carol").await;
    calls
        .next()
        .await
        .reply
        .send(Ok(ChooseMoveResponse { r#move: "b2".into(), resign: true, ..Default::default() }))
        .unwrap();
    assert_eq!(outcome_summary(&game.outcome().await), (Side::O, EndReason::Resigned, "resigned"));
    assert!(notations(&game.get().await).is_empty());
}

#[tokio::test]
async fn an_endpoint_takes_back_as_many_moves_as_are_allowed() {
    let (server, mut calls) = server_and_calls();
    let game = create_game_between(
        &server,
        ["carol", ""],
        CreateGameRequest { illegal_moves_allowed: 1, ..with_opening(&[]) },
    )
    .await;
    calls.next().await.play("");
    calls.next().await.play("");
    let updates = game.spectate().await.rest().await;
    assert_eq!(updates, ["created", "started 0", "rejected ", "rejected ", "finished"]);
}

#[tokio::test]
async fn a_call_is_cancelled_when_its_game_ends() {
    let (server, mut calls) = server_and_calls();
    let game = create_game_against(&server, "carol").await;
    let mut call = calls.next().await;
    game.stop().await;
    tokio::time::timeout(WAIT_TIMEOUT, call.reply.closed()).await.expect("the call is still open");
}

#[test]
fn a_bad_endpoint_in_the_config_file_is_named_with_its_line() {
    let cases = [
        ("address = 'not a url'", ":2: bots.carol.address: it is not a URL"),
        ("address = 'ftp://127.0.0.1:1'", ":2: bots.carol.address: the URL must start with http:// or https://"),
        ("address = 6000", ":2: bots.carol.address"),
        ("adress = '127.0.0.1:1'", "the nearest is `address`"),
        ("address = '127.0.0.1:1'\ncommand = 'true'", ":3: bots.carol.command: is for a bot with a `command`"),
        ("address = 'https://127.0.0.1:1'\nca_cert = 'missing.pem'", ":3: bots.carol.ca_cert: cannot be read"),
    ];
    for (settings, problem) in cases {
        let workdir = Workdir::new();
        run(&["serve", "--listen", "127.0.0.1:0", "--config", &write_config(&workdir, settings)])
            .assert_fails(1, problem);
    }
}

#[tokio::test]
async fn the_traceparent_of_a_game_or_a_tournament_reaches_the_endpoint_even_after_a_crash() {
    let port = Port::new();
    let workdir = Workdir::new();
    let flags = ["--config", &write_config(&workdir, &format!("address = '{}'", port.url))];
    let server = workdir.serve(&flags);
    let game = create_traced_game(&server, TRACEPARENT, between(["carol", ""], basic_request())).await;
    let request = referee::proto::CreateTournamentRequest { concurrency: 1, ..round_robin(&["carol", "random"]) };
    let created = server.client().await.tournaments().create_tournament(with_traceparent(TRACEPARENT, request)).await;
    let tournament = created.unwrap().into_inner().tournament.unwrap();

    let server = workdir.crash(server, &flags);
    let mut calls = port.serve();
    for _ in 0..=tournament.games_total {
        let call = calls.next().await;
        assert_eq!(call.traceparent.as_deref(), Some(TRACEPARENT));
        call.fail(Code::Internal);
    }
    await_traced_line(&server, &game).await;
    await_traced_line(&server, "the tournament has ended").await;
}
