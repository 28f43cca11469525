//! Plays one seat of a game on a server, for a person or a local command.

use std::time::Duration;

use tokio::sync::{Notify, mpsc, watch};
use tonic::Status;

use crate::bots::game_relay::{Relay, RelayOrder, RelayReport};
use crate::bots::{GameInfo, Program};
use crate::cli::ui::console::Console;
use crate::cli::ui::descriptions::{is_forfeit_by, last_lines_of_stderr};
use crate::cli::{Error, Result};
use crate::client::{Client, GameFollower, with_retries};
use crate::game::{Notes, SentMove};
use crate::rules::Side;
use crate::text::quoted;
use crate::wire::pb::game_event::Kind;
use crate::wire::pb::watch_game_response::Update;
use crate::wire::{encode, pb, refusal_reason};

/// How long a command has to start up.
pub const JOIN_TIMEOUT: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub struct RemoteSeat {
    pub client: Client,
    pub game_id: String,
    pub side: Side,
    pub token: String,
    /// Whether the game goes on after an illegal move.
    pub has_takebacks: bool,
}

impl RemoteSeat {
    pub fn follower(&self) -> GameFollower {
        GameFollower::new(&self.client, &self.game_id, &self.token)
    }

    /// Plays `sent`, or resigns for `None`. Returns why the move was rejected, if it was. A refusal that the game's
    /// events will explain is no error.
    pub async fn act(&self, ply: u32, sent: Option<SentMove<'_>>) -> std::result::Result<Option<String>, Status> {
        let game_id = self.game_id.clone();
        let seat_token = self.token.clone();
        let done = match sent {
            Some(SentMove { text, evaluation }) => {
                let evaluation = encode::evaluation(evaluation);
                let request =
                    pb::SubmitMoveRequest { game_id, seat_token, r#move: text.into(), ply: Some(ply), evaluation };
                with_retries(|| async { self.client.clone().submit_move(request.clone()).await }).await.map(drop)
            }
            None => {
                let request = pb::ResignRequest { game_id, seat_token };
                with_retries(|| async { self.client.clone().resign(request.clone()).await }).await.map(drop)
            }
        };
        let Err(status) = done else { return Ok(None) };
        match refusal_reason(&status).as_deref() {
            Some("GAME_OVER") => Ok(None),
            Some("ILLEGAL_MOVE" | "MALFORMED_MOVE") => Ok(Some(status.message().into())),
            _ => Err(status),
        }
    }

    /// A command cannot take a move back, so it resigns if the game would let it.
    async fn play_for_command(&self, ply: u32, sent: SentMove<'_>) -> Result {
        if self.act(ply, Some(sent)).await?.is_some() && self.has_takebacks {
            self.act(ply, None).await?;
        }
        Ok(())
    }

    /// A remote seat cannot report a failure, so a command that fails in play resigns.
    pub async fn run_command(&self, program: &Program, game_info: GameInfo) -> Result {
        let (orders, received) = watch::channel(RelayOrder::Prepare);
        let is_ready = Notify::new();
        let notes = Notes::default();
        let side = self.side;
        let (errors, mut first_error) = mpsc::channel(1);
        let name = &program.command.program;

        let report = async |report| {
            let done = match report {
                RelayReport::Ready => return is_ready.notify_one(),
                RelayReport::Move { ply, text, evaluation, .. } => {
                    self.play_for_command(ply, SentMove { text: &text, evaluation }).await
                }
                RelayReport::Resignation => self.act(0, None).await.map(drop).map_err(Error::from),
                RelayReport::Failed(why) if matches!(*orders.borrow(), RelayOrder::Prepare) => Err(Error::Failed(
                    format!("{} is not one of the server's bots, and as a command it {why}", quoted(name)),
                )),
                RelayReport::Failed(why) => {
                    let stderr = last_lines_of_stderr(name, side, &notes.stderr_tail());
                    let _ = Console::Stderr.print(format!("{stderr}{} {why}, so it resigns.\n", quoted(name))).await;
                    self.act(0, None).await.map(drop).map_err(Error::from)
                }
            };
            if let Err(error) = done {
                let _ = errors.try_send(error);
            }
        };
        let relay = Relay { program, game_info, notes: notes.clone(), orders: received, report };

        let forward_turns = async {
            let is_late = tokio::time::timeout(JOIN_TIMEOUT, is_ready.notified()).await.is_err();
            if is_late {
                return Err(Error::Failed(format!("{} did not start up in time", quoted(name))));
            }
            let mut follower = self.follower();
            let mut history = Vec::new();
            while let Some(update) = follower.next().await? {
                match update {
                    Update::Turn(turn) => {
                        let _ = orders.send(turn.into());
                    }
                    Update::Event(pb::GameEvent { kind: Some(Kind::MovePlayed(played)), .. }) => {
                        history.extend(played.r#move.map(|played| played.notation))
                    }
                    Update::Event(pb::GameEvent { kind: Some(Kind::GameFinished(finished)), .. })
                        if has_forfeited(&finished, side) =>
                    {
                        Console::Stderr.print(last_lines_of_stderr(name, side, &notes.stderr_tail())).await?;
                    }
                    _ => {}
                }
            }
            orders.send_replace(RelayOrder::Finish { history });
            std::future::pending().await
        };

        tokio::select! {
            () = relay.run() => Ok(()),
            failed = forward_turns => failed,
            Some(error) = first_error.recv() => Err(error),
        }
    }
}

fn has_forfeited(finished: &pb::GameFinished, side: Side) -> bool {
    finished.outcome.as_ref().is_some_and(|outcome| is_forfeit_by(outcome, encode::side(side)))
}
