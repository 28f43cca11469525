//! A connected bot that plays itself, and answers each brief turn at once.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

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

pub struct TimeLoss {
    pub game_id: String,
    /// The bot's own record of its last answer in that game: the ply, and when it was given.
    pub last_answer: Option<(u32, SystemTime)>,
}

/// Creates and plays `count` games. Each ends as the script says, or is among those returned.
pub async fn play(mut client: Client, script: &Script, count: usize, move_timeout: Duration) -> Vec<TimeLoss> {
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

    let (mut finished, mut answers, mut losses) = (0, HashMap::new(), Vec::new());
    while finished < count {
        match updates.message().await.unwrap().unwrap().update {
            Some(Update::Turn(turn)) => {
                answers.insert(turn.game_id.clone(), (turn.ply, SystemTime::now()));
                let r#move = script.moves[turn.ply as usize].clone();
                send(Message::Move(BotMove { game_id: turn.game_id, ply: turn.ply, r#move, ..Default::default() }));
            }
            Some(Update::GameOver(over)) if over.seat.as_ref().unwrap().side() == Side::X => {
                let (game_id, outcome) = (over.seat.unwrap().game_id, over.outcome.unwrap());
                let last_answer = answers.remove(&game_id);
                match outcome.reason() {
                    EndReason::Timeout => losses.push(TimeLoss { game_id, last_answer }),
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
