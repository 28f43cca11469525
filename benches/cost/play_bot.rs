//! A connected bot that plays itself, and answers each brief turn at once.

use std::time::Duration;

use referee::Client;
use referee::proto::play_request::Message;
use referee::proto::play_response::Update;
use referee::proto::{BotMove, CreateGameRequest, EndReason, Hello, Outcome, PlayRequest, Side};
use tokio::sync::mpsc;

use crate::engine;
use crate::games::{self, IN_FLIGHT, MOVES};

const NAME: &str = "bot";

/// A game, and the outcome that its moves must have.
pub struct Script {
    rules: &'static str,
    pub moves: Vec<String>,
    check: fn(&Outcome),
}

impl Script {
    pub fn tictactoe() -> Self {
        Self { rules: "", moves: MOVES.map(Into::into).into(), check: games::assert_drawn }
    }

    /// The game that two of the instant engines play.
    pub fn gomoku() -> Self {
        let point = |ply| format!("{}{}", char::from(b'a' + (ply % engine::SIZE) as u8), ply / engine::SIZE + 1);
        let check = |outcome: &Outcome| assert_eq!((outcome.winner(), &*outcome.detail), (Side::X, "line"));
        Self { rules: "gomoku", moves: (0..engine::MOVES_A_GAME).map(point).collect(), check }
    }
}

/// Creates and plays `count` games. Each ends as the script says, or is lost on time; this returns how many were.
pub async fn play(mut client: Client, script: &Script, count: usize, move_timeout: Duration) -> usize {
    // Bounded by the games in flight, each of which has one turn open.
    let (requests, mut queued) = mpsc::unbounded_channel();
    let send = |message| requests.send(PlayRequest { message: Some(message) }).unwrap();
    send(Message::Hello(Hello {
        name: NAME.into(),
        secret: "secret".into(),
        capacity: 2 * IN_FLIGHT as u32,
        brief_turns: true,
        ..Default::default()
    }));
    let outgoing = futures_util::stream::poll_fn(move |context| queued.poll_recv(context));
    let mut updates = client.play(outgoing).await.unwrap().into_inner();
    let start_game = || {
        let mut client = client.clone();
        let request = CreateGameRequest { rules: script.rules.into(), ..games::request(NAME, move_timeout) };
        tokio::spawn(async move { games::create(&mut client, request).await });
    };
    (0..IN_FLIGHT).for_each(|_| start_game());

    let (mut finished, mut losses) = (0, 0);
    while finished < count {
        match updates.message().await.unwrap().unwrap().update {
            Some(Update::Turn(turn)) => {
                let r#move = script.moves[turn.ply as usize].clone();
                send(Message::Move(BotMove { game_id: turn.game_id, ply: turn.ply, r#move, ..Default::default() }));
            }
            Some(Update::GameOver(over)) if over.seat.as_ref().unwrap().side() == Side::X => {
                let outcome = over.outcome.unwrap();
                match outcome.reason() {
                    EndReason::Timeout => losses += 1,
                    _ => (script.check)(&outcome),
                }
                finished += 1;
                if finished + IN_FLIGHT <= count {
                    start_game();
                }
            }
            _ => {}
        }
    }
    losses
}
