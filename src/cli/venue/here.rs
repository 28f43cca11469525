//! A game on an arena of this process's own.

use std::sync::Arc;
use std::time::Duration;

use super::{Console, Error, Result, Signals, Venue, follow, unless_interrupted};
use crate::arena::{Arena, GameRequest, Limits, Secret, Submission, Update, Watch};
use crate::bots;
use crate::cli::args::visual::Visual;
use crate::rules::{BySide, Side};
use crate::tournament::Director;
use crate::wire::{encode, pb};

struct Here {
    arena: Arc<Arena>,
    watch: Watch,
    seat_tokens: BySide<Option<String>>,
}

/// Whatever happens, the game's bots are gone when this returns.
pub async fn play_here(
    request: GameRequest,
    visual: &mut Visual,
    console: Console,
    tell: impl FnMut(&pb::GameEvent) -> String,
) -> Result<pb::Game> {
    let mut signals = Signals::catch()?;
    bots::raise_limits();
    crate::cli::ui::console::show_warnings();
    let arena = Arena::start(
        Limits { idle_timeout: Duration::MAX, keep_finished: Duration::MAX, ..Limits::DEFAULT },
        Secret::draw()?,
    );
    let created = arena.create(request).await?;
    let setup = created.record.setup;
    visual.show(&arena, Director::new(arena.clone()), &format!("/games/{}", setup.id), Some(setup.id)).await?;
    let mut venue =
        Here { watch: arena.watch(setup.id, 0, None).await?, arena: arena.clone(), seat_tokens: created.seat_tokens };
    let followed = unless_interrupted(&mut signals, follow(&mut venue, &setup.rules, console, tell)).await;
    arena.shut_down().await;
    followed?;
    Ok(encode::game(&arena.get(setup.id).await?, true))
}

impl Venue for Here {
    async fn next_event(&mut self) -> Result<Option<pb::GameEvent>> {
        let Some(Update::Event(event)) = self.watch.next().await else { return Ok(None) };
        match self.watch.state().outcome().and_then(|outcome| outcome.obstacle.as_deref()) {
            Some(cause) => Err(Error::failed(cause)),
            None => Ok(Some(encode::event(&event, self.watch.state(), true))),
        }
    }

    fn is_person(&self, side: Side) -> bool {
        self.seat_tokens[side].is_some()
    }

    async fn act(&mut self, side: Side, ply: u32, text: Option<String>) -> Result {
        let (arena, game) = (&self.arena, self.watch.state().setup.id);
        let seat_token = self.seat_tokens[side].as_deref().unwrap_or_default();
        // Either call can fail only because the game is over, which the next event tells.
        match text {
            Some(text) => drop(
                arena.submit(Submission { game, seat_token, text: &text, ply: Some(ply) }, arena.clock().stamp()).await,
            ),
            None => drop(arena.resign(game, seat_token).await),
        }
        Ok(())
    }
}
