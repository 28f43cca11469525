//! The task that gets a game's bots their places, and runs them.

use std::sync::Arc;

use super::places::Place;
use super::table::Table;
use super::{Arena, Bot, Seat, Watch};
use crate::game::{Attendance, Game, State};
use crate::rules::{BySide, Side};

pub(super) type Bots = BySide<Option<Arc<dyn Bot>>>;

pub(super) async fn run(arena: Arc<Arena>, table: Arc<Table>, bots: Bots) {
    let pools = BySide::from_fn(|side| bots[side].as_ref().and_then(|bot| bot.terms().pool));
    let admission = async {
        // A place is not held, nor a process started, for an opponent who may never come.
        table.wait_until(nobody_is_absent).await;
        arena.places.take(pools).await
    };
    let places = tokio::select! {
        biased;
        () = table.wait_until(Game::is_finished) => return,
        places = admission => places,
    };
    let play = async |side: Side, _place: Option<Place<'_>>| {
        if let Some(bot) = &bots[side] {
            let watch = Watch::new(arena.clone(), table.clone(), State::new(table.setup.clone()), Some(side));
            bot.play(Seat::new(watch, side)).await;
        }
    };
    tokio::join!(biased; play(Side::X, places.x), play(Side::O, places.o));
}

pub(super) fn nobody_is_absent(game: &Game) -> bool {
    !Side::BOTH.into_iter().any(|side| matches!(game.attendance(side), Some(Attendance::Absent { .. })))
}
