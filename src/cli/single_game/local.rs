//! Plays a game in this process.

use std::sync::Arc;
use std::time::Duration;

use super::{Console, Error, GameBackend, Result, Signals, follow, unless_interrupted};
use crate::arena::{GameHandle, GameRequest, Limits, Watch, WatchUpdate};
use crate::auth::StderrAccess;
use crate::bots;
use crate::cli::dashboard::LocalDashboard;
use crate::node::Node;
use crate::rules::Side;
use crate::rules::Viewer;
use crate::wire::{encode, pb};

struct LocalBackend {
    node: Arc<Node>,
    game: GameHandle,
    watch: Watch,
}

/// Whatever happens, the game's bots are gone when this returns.
pub async fn play_locally(
    request: GameRequest,
    dashboard: &mut LocalDashboard,
    console: Console,
    format_event: impl FnMut(&pb::GameEvent) -> String,
) -> Result<pb::Game> {
    let mut signals = Signals::catch()?;
    bots::raise_limits();
    crate::cli::ui::console::show_warnings();
    let limits = Limits { idle_timeout: Duration::MAX, keep_finished: Duration::MAX, ..Limits::DEFAULT };
    let node = Node::for_command(limits, None)?;

    let game = node.arena.open(request).await?;
    game.until_created().await?;
    let setup = game.setup().clone();
    dashboard.serve(&node, &format!("/games/{}", setup.id), Some(setup.id)).await?;

    let mut backend = LocalBackend { watch: game.watch(0, None)?, node, game };
    let followed = unless_interrupted(&mut signals, follow(&mut backend, &setup.rules, console, format_event)).await;
    backend.node.arena.shutdown.run().await;
    followed?;
    Ok(encode::game(&backend.game.record(), Viewer::Public, &StderrAccess::All))
}

impl GameBackend for LocalBackend {
    async fn next_event(&mut self) -> Result<Option<pb::GameEvent>> {
        let Some(WatchUpdate::Event(event)) = self.watch.next().await else { return Ok(None) };
        match self.watch.state().outcome().and_then(|outcome| outcome.run_error.as_deref()) {
            Some(cause) => Err(Error::failed(cause)),
            None => Ok(Some(encode::event(&event, self.watch.state(), Viewer::Public, &StderrAccess::All))),
        }
    }

    fn is_person(&self, side: Side) -> bool {
        self.game.setup().is_remote(side)
    }

    async fn legal_moves(&mut self, side: Side, _: u32) -> Result<Vec<String>> {
        Ok(self.game.position().await.legal_moves(side))
    }

    async fn act(&mut self, side: Side, ply: u32, text: Option<String>) -> Result {
        // Either call can fail only because the game is over, which the next event will show.
        match text {
            Some(text) => {
                let _ = self.game.submit(side, &text, Some(ply), self.node.arena.clock.stamp()).await;
            }
            None => {
                let _ = self.game.resign(side).await;
            }
        }
        Ok(())
    }
}
