//! Runs one game for people to watch or to play in, locally or on a server.

mod local;
mod people;
mod remote;
mod remote_seat;

use std::pin::pin;

pub use local::play_locally;
pub use remote::play_on_server;

use self::people::{OpenTurns, People, PeopleSeats};
use super::signals::Signals;
use super::ui::console::Console;
use super::ui::keyboard::Keyboard;
use super::{Error, Result};
use crate::rules::{Ply, Position, Rules};
use crate::wire::pb::game_event::Kind;
use crate::wire::{decode, pb};

/// A game's events, as [`People::shown_seat`] or else the public may see them.
trait ShownEvents {
    /// `None` after the last event. Cancel-safe.
    async fn next_event(&mut self) -> Result<Option<pb::GameEvent>>;
}

/// Prints each event as `format_event` formats it, and asks people for their moves.
async fn follow(
    events: &mut impl ShownEvents,
    seats: &mut impl PeopleSeats,
    people: People,
    rules: &Rules,
    console: Console,
    mut format_event: impl FnMut(&pb::GameEvent) -> String,
) -> Result {
    let mut keyboard = Keyboard::new(console);
    let mut position = rules.compiled().map(Position::from);
    let mut turns = OpenTurns::new(people.sides);
    let mut take_in = |event: pb::GameEvent, turns: &mut OpenTurns, position: &mut Option<Position>| {
        match &event.kind {
            // The prompt has explained it.
            Some(Kind::MoveRejected(rejected)) if people.sides.contains(decode::side(rejected.side)) => {
                return Ok(String::new());
            }
            Some(kind) => {
                turns.apply(kind);
                track(position, kind)?;
            }
            None => {}
        }
        Ok::<_, Error>(format_event(&event))
    };

    loop {
        let Some((side, ply)) = turns.first() else {
            let Some(event) = events.next_event().await? else { return Ok(()) };
            console.print(take_in(event, &mut turns, &mut position)?).await?;
            continue;
        };

        // The game goes on while the person thinks: others may move, or the time may run out. That is printed after
        // the turn, so that it does not break into what is being typed.
        let mut held_back = String::from("\n");
        {
            let mut turn = pin!(people.take_turn(seats, &mut keyboard, rules, (side, ply), position.clone()));
            while turns.is_open(side) {
                tokio::select! {
                    biased;
                    event = events.next_event() => {
                        let Some(event) = event? else { return Ok(()) };
                        held_back += &take_in(event, &mut turns, &mut position)?;
                    }
                    taken = &mut turn => {
                        taken?;
                        turns.close(side);
                    }
                }
            }
        }
        console.print(held_back).await?;
    }
}

/// Keeps a compiled game's position up to date, since it can say why a move is illegal.
fn track(position: &mut Option<Position>, event: &Kind) -> Result {
    let Some(position) = position else { return Ok(()) };
    match event {
        Kind::GameCreated(pb::GameCreated { game: Some(game) }) => {
            if let Position::Compiled { rules, .. } = position
                && let Some(start) = decode::given(&game.start_position)
            {
                let refuse = |why| Error::Failed(format!("the server's start position {why}"));
                *position = Position::from(&rules.starting_from(start).map_err(refuse)?);
            }
        }
        Kind::MovePlayed(pb::MovePlayed { r#move: Some(played), .. }) => {
            let Ok(legal) = position.parse(&played.notation) else {
                return Err(Error::failed("the server played a move that these rules do not allow"));
            };
            position.apply(&Ply::Compiled(legal));
        }
        _ => {}
    }
    Ok(())
}

async fn unless_interrupted(signals: &mut Signals, job: impl Future<Output = Result>) -> Result {
    tokio::select! {
        done = job => done,
        () = signals.next() => Err(Error::failed("interrupted; the game has no result")),
    }
}
