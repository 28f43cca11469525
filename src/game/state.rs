//! A game's state, as a fold over its events.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::{AcceptedMove, Departure, EndReason, Event, EventKind, Finish, Micros, Outcome, Setup, WallTime};
use crate::rules::{Board, BySide, Ply, Position, Side, SideSet, Viewer};

#[cfg(test)]
thread_local! {
    /// For tests that bound the work done on one thread.
    pub static EVENTS_APPLIED: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// What follows from a game's setup and its events so far.
#[derive(Clone)]
pub struct State {
    pub setup: Arc<Setup>,
    pub position: Position,
    /// Each side's whole-game time after its last move.
    pub clocks: BySide<Option<Duration>>,
    /// The turns that have yet to be answered, in the order of their sides.
    pub turns: SmallVec<[Turn; 1]>,
    /// Boxed, since few games have any.
    sealed_and_left: Option<Box<SealedAndLeft>>,
    pub finish: Option<Arc<Finish>>,
    /// The number of events applied.
    pub sequence: u64,
}

/// A turn in progress.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub side: Side,
    pub announced: WallTime,
    /// Time beyond the time control, which is not charged to the clock.
    pub extra: Micros,
}

#[derive(Clone, Default)]
struct SealedAndLeft {
    sealed: Vec<Arc<AcceptedMove>>,
    departures: Vec<Arc<Departure>>,
}

impl State {
    /// The state before the first event.
    pub fn new(setup: Arc<Setup>) -> Self {
        Self {
            position: setup.opening.start(),
            clocks: setup.sides().map(|side| setup.time_control_of(side).initial).collect(),
            turns: SmallVec::new(),
            sealed_and_left: None,
            finish: None,
            sequence: 0,
            setup,
        }
    }

    pub fn after(setup: &Arc<Setup>, events: &[Event]) -> Self {
        let mut state = Self::new(setup.clone());
        for event in events {
            state.apply(event);
        }
        state
    }

    pub fn apply(&mut self, event: &Event) {
        #[cfg(test)]
        EVENTS_APPLIED.set(EVENTS_APPLIED.get() + 1);
        self.sequence += 1;
        match event.kind {
            EventKind::Created | EventKind::MoveRejected(_) => {}
            EventKind::OpeningMove(ref played) => self.position.apply(played),
            EventKind::TurnStarted { side, extra } => {
                self.take_turn(side);
                let index = self.turns.partition_point(|turn| turn.side < side);
                self.turns.insert(index, Turn { side, announced: event.time, extra });
            }
            EventKind::MoveSealed(ref sealed) => {
                self.end_turn(sealed.side, sealed.think_time);
                self.sealed_and_left.get_or_insert_default().sealed.push(sealed.clone());
            }
            EventKind::MovePlayed { ref played, think_time, .. } => self.play(played, think_time),
            EventKind::SideLeft(ref departure) => {
                self.take_turn(departure.side);
                self.sealed_and_left.get_or_insert_default().departures.push(departure.clone());
            }
            EventKind::Finished(ref finish) => {
                self.turns.clear();
                self.finish = Some(finish.clone());
            }
        }
    }

    fn play(&mut self, played: &Ply, think_time: Micros) {
        let side = self.position.to_move();
        self.end_turn(side, think_time);
        if let Some(SealedAndLeft { sealed, .. }) = self.sealed_and_left.as_deref_mut() {
            sealed.retain(|sealed| sealed.side != side);
        }
        self.position.apply(played);
    }

    /// Charges the side's clock, unless its turn has ended already.
    fn end_turn(&mut self, side: Side, think_time: Micros) {
        let Some(turn) = self.take_turn(side) else { return };
        if let Some(clock) = &mut self.clocks[side] {
            let charge = Duration::from(think_time).saturating_sub(turn.extra.into());
            *clock = clock.saturating_sub(charge).saturating_add(self.setup.time_control_of(side).increment);
        }
    }

    fn take_turn(&mut self, side: Side) -> Option<Turn> {
        let index = self.turns.iter().position(|turn| turn.side == side)?;
        Some(self.turns.remove(index))
    }

    pub fn ply(&self) -> u32 {
        self.position.ply()
    }

    /// Whether any side has had a turn.
    pub fn has_started(&self) -> bool {
        !self.turns.is_empty() || !self.sealed().is_empty() || self.ply() as usize > self.setup.opening.len()
    }

    pub fn turn_of(&self, side: Side) -> Option<&Turn> {
        self.turns.iter().find(|turn| turn.side == side)
    }

    /// Whether several sides move at once in the current step.
    pub fn is_simultaneous_step(&self) -> bool {
        self.position.movers().len() > 1
    }

    /// The moves that wait for other sides' moves, in the order in which they came. Each is its side's secret.
    pub fn sealed(&self) -> &[Arc<AcceptedMove>] {
        self.sealed_and_left.as_ref().map_or(&[], |both| &both.sealed)
    }

    pub fn sealed_move_of(&self, side: Side) -> Option<&Arc<AcceptedMove>> {
        self.sealed().iter().find(|sealed| sealed.side == side)
    }

    /// The forfeits that did not end the game at once, in order.
    pub fn departures(&self) -> &[Arc<Departure>] {
        self.sealed_and_left.as_ref().map_or(&[], |both| &both.departures)
    }

    pub fn departure_of(&self, side: Side) -> Option<&Arc<Departure>> {
        self.departures().iter().find(|departure| departure.side == side)
    }

    /// The sides of [`Self::departures`].
    pub fn left(&self) -> SideSet {
        self.departures().iter().map(|departure| departure.side).collect()
    }

    /// Whether the game can be played on once `sides` have left too.
    pub(super) fn can_go_on_without(&self, sides: SideSet) -> bool {
        let gone = self.left() | sides;
        let terms = self.setup.terms();
        gone.is_empty() || (terms.kind.survives_forfeits && terms.side_count - gone.len() >= 2)
    }

    /// Whether `text` is the move that `side` has played or sealed for `ply`.
    pub(super) fn has_accepted(&self, side: Side, ply: u32, text: &str) -> bool {
        let position = &self.position;
        let is_sealed = self
            .sealed_move_of(side)
            .is_some_and(|sealed| position.ply_of(side) == ply && position.is_spelling_of(text, &sealed.text));
        is_sealed || position.has_played(side, ply, text)
    }

    /// The side's view after its move for `ply`, and the game's end if that move ended the game. `None` if no such
    /// move has been accepted.
    pub(super) fn after_move(&self, side: Side, ply: u32) -> Option<(Board, Option<Arc<Finish>>)> {
        let position = &self.position;
        let viewer = Viewer::Seat(side);
        if !position.has_move_at(ply) {
            let is_sealed = self.sealed_move_of(side).is_some() && position.ply_of(side) == ply;
            return is_sealed.then(|| (position.board(viewer), None));
        }
        let end_by_rules = self.finish.clone().filter(|finish| finish.outcome.reason == EndReason::Rules);
        if ply + 1 == position.ply() {
            return Some((position.board(viewer), end_by_rules));
        }
        let after = position.after_step_with(ply);
        Some((after.board(viewer), end_by_rules.filter(|_| after.ply() == position.ply())))
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.finish.as_ref().map(|finish| &finish.outcome)
    }

    /// The total time that the side's current turn may take, without the margin. `None` if it has no limit, or no turn.
    pub fn turn_limit(&self, side: Side) -> Option<Duration> {
        let extra = self.turn_of(side)?.extra;
        let limit = self.setup.time_control_of(side).limit_for_move(self.clocks[side])?;
        Some(limit.saturating_add(extra.into()))
    }
}
