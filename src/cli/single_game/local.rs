//! Plays a game in this process.

use std::time::Duration;

use super::people::{People, PeopleSeats, PersonTurn};
use super::{Console, Error, Result, ShownEvents, Signals, follow, unless_interrupted};
use crate::arena::{GameHandle, GameRequest, Limits, Watch, WatchUpdate};
use crate::auth::StderrAccess;
use crate::bots;
use crate::cli::dashboard::LocalDashboard;
use crate::cli::ui::keyboard::MoveChecker;
use crate::node::Node;
use crate::rules::{Side, Viewer};
use crate::wire::{encode, pb};

struct LocalEvents {
    watch: Watch,
    viewer: Viewer,
}

struct LocalSeats<'a> {
    node: &'a Node,
    game: &'a GameHandle,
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

    let people = People {
        sides: setup.sides().filter(|&side| setup.is_remote(side)).collect(),
        side_count: setup.sides().len(),
        kind: setup.kind(),
    };
    let mut events = LocalEvents { watch: game.watch(0, None)?, viewer: people.shown_seat().into() };
    let mut seats = LocalSeats { node: &node, game: &game };
    let following = follow(&mut events, &mut seats, people, &setup.rules, console, format_event);
    let followed = unless_interrupted(&mut signals, following).await;
    node.arena.shutdown.run().await;
    followed?;
    Ok(encode::game(&game.record(), Viewer::Public, &StderrAccess::All))
}

impl ShownEvents for LocalEvents {
    async fn next_event(&mut self) -> Result<Option<pb::GameEvent>> {
        let Some(WatchUpdate::Event(event)) = self.watch.next().await else { return Ok(None) };
        let state = self.watch.state();
        match state.outcome().and_then(|outcome| outcome.run_error.as_deref()) {
            Some(cause) => Err(Error::failed(cause)),
            None => Ok(Some(encode::event(&event, state, self.viewer, &StderrAccess::All))),
        }
    }
}

impl PeopleSeats for LocalSeats<'_> {
    async fn turn(&mut self, side: Side, _: u32) -> Result<Option<PersonTurn>> {
        let position = self.game.position().await;
        let board = encode::board(position.board(Viewer::Seat(side)));
        let checker = if position.terms().kind.has_free_text {
            MoveChecker::FreeText(Some(position))
        } else {
            MoveChecker::List(position.legal_moves(side).into_iter().collect())
        };
        Ok(Some(PersonTurn { board, checker }))
    }

    async fn act(&mut self, side: Side, ply: u32, text: Option<String>) -> Result<Option<String>> {
        // The move has been checked, so either call can fail only because the side is out of the game. The next event
        // will show that.
        match text {
            Some(text) => {
                let _ = self.game.submit(side, &text, Some(ply), self.node.arena.clock.stamp()).await;
            }
            None => {
                let _ = self.game.resign(side).await;
            }
        }
        Ok(None)
    }
}
