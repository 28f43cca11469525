//! Runs one game for a person to follow, or to play in: here, or on a server.

mod here;
mod there;

pub use here::play_here;
pub use there::play_there;

use super::signals::Signals;
use super::ui::console::Console;
use super::ui::human::Keyboard;
use super::{Error, Result};
use crate::rules::{Rules, Side};
use crate::wire::pb::game_event::Kind;
use crate::wire::{decode, pb};

/// Where a game is kept.
trait Venue {
    /// `None` after the last. Cancel-safe.
    async fn next_event(&mut self) -> Result<Option<pb::GameEvent>>;

    fn is_person(&self, side: Side) -> bool;

    /// Plays a person's move, or resigns for `None`. A move that comes too late is no error.
    async fn act(&mut self, side: Side, ply: u32, text: Option<String>) -> Result;
}

/// Prints what `tell` makes of each event, and asks people for their moves.
async fn follow(
    venue: &mut impl Venue,
    rules: &Rules,
    console: Console,
    mut tell: impl FnMut(&pb::GameEvent) -> String,
) -> Result {
    let (mut keyboard, mut position) = (Keyboard::new(console), rules.start());
    let mut next = venue.next_event().await?;
    while let Some(event) = next.take() {
        console.print(tell(&event)).await?;
        match event.kind {
            Some(Kind::MovePlayed(played)) => {
                let legal = position.parse(&played.r#move.unwrap_or_default().notation);
                position
                    .play(legal.map_err(|_| Error::failed("the server played a move that these rules do not allow"))?);
            }
            Some(Kind::TurnStarted(turn)) if venue.is_person(decode::side(turn.side)) => {
                tokio::select! {
                    biased;
                    event = venue.next_event() => next = event?,
                    text = keyboard.legal_move(rules, &*position) => venue.act(position.to_move(), turn.ply, text?).await?,
                }
                console.print("\n".into()).await?;
            }
            _ => {}
        }
        if next.is_none() {
            next = venue.next_event().await?;
        }
    }
    Ok(())
}

async fn unless_interrupted(signals: &mut Signals, job: impl Future<Output = Result>) -> Result {
    tokio::select! {
        done = job => done,
        () = signals.next() => Err(Error::failed("interrupted; the game has no result")),
    }
}
