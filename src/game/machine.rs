//! The state machine of one game, and the commands that change it.
//!
//! A game advances in steps. Each side that the rules name gets a turn and a stopwatch of its own. Once all have moved
//! or left, the rules play the step and name the next sides.

use std::sync::Arc;
use std::time::Duration;

use super::lobby::{Lobby, LobbyFailure};
use super::movers::{Mover, Movers, UncheckedMove};
use super::rejections::{Rejections, Ruling};
use super::script_task::{PendingScript, ScriptResult, ScriptTask, ScriptWork};
use super::{
    AcceptedMove, Attendance, Blame, Departure, DepartureTime, EndReason, Event, EventKind, Finish, Micros, Notes, Now,
    Outcome, PlayerFailure, RULES_ERROR, Record, Refusal, SentMove, Setup, State, Tick, timeout,
};
use crate::rules::script::ScriptError;
use crate::rules::{Board, BySide, MoveError, ParsedMove, Ply, Position, Side, SideSet};
use crate::text;

/// The room that a log has at first, and once the game is under way.
const IDLE_LOG_EVENTS: usize = 4;
const SHORT_GAME_EVENTS: usize = 20;

/// One game: its event log, the state that follows from the log, and the clocks of the current turns.
pub struct Game {
    state: State,
    log: Vec<Event>,
    /// Present until the first turn.
    lobby: Option<Box<Lobby>>,
    /// Present while the game waits for its script's next position.
    pending: Option<Box<PendingScript>>,
    movers: Movers,
    /// The sides that have moved since play started or resumed. The others get extra time for their turn.
    has_moved: SideSet,
    /// The extra time for reconnecting after a resume, which is added to the side's start-up time.
    resume_grace: Micros,
    /// How long a turn with no limit may last before the game is aborted.
    idle_limit: Micros,
    rejections: Rejections,
    notes: BySide<Option<Notes>>,
}

impl Game {
    pub fn new(setup: Arc<Setup>, attendance: BySide<Attendance>, idle_limit: Duration, now: Now) -> Self {
        let mut game = Self::restore(Record { setup: setup.clone(), events: Vec::new() }, idle_limit);
        game.record(EventKind::Created, now);
        for played in setup.opening.plies() {
            game.record(EventKind::OpeningMove(played), now);
        }
        game.reopen_lobby(attendance, now);
        game
    }

    /// The game that `record` describes, with no clock running. If it is unfinished, continue with
    /// [`Self::restart_turns`] or, if it had not started, [`Self::reopen_lobby`].
    pub fn restore(record: Record, idle_limit: Duration) -> Self {
        let mut game = Self {
            notes: record.setup.entrants.map(|_| None),
            state: State::new(record.setup),
            log: Vec::with_capacity(record.events.len()),
            lobby: None,
            pending: None,
            movers: Movers::default(),
            has_moved: SideSet::EMPTY,
            resume_grace: Micros(0),
            idle_limit: idle_limit.into(),
            rejections: Rejections::default(),
        };
        for event in record.events {
            game.apply(event);
        }
        if game.state.position.needs_replay() && !game.is_finished() {
            game.pending = Some(PendingScript::new(None));
        }
        game
    }

    pub fn reopen_lobby(&mut self, mut attendance: BySide<Attendance>, now: Now) {
        for side in self.state.left().iter() {
            attendance[side] = Attendance::Left;
        }
        self.lobby = Some(Box::new(Lobby::new(attendance)));
        self.check_lobby(now);
    }

    /// Restarts the turns that are open. Each side's next turn gets `grace`, since all must reconnect.
    pub fn restart_turns(&mut self, grace: Duration, now: Now) {
        self.has_moved = SideSet::EMPTY;
        self.resume_grace = grace.into();
        self.start_step(now);
    }

    /// Counts the time to join from `now`.
    pub fn restart_join_clock(&mut self, now: Tick) {
        if let Some(lobby) = &mut self.lobby {
            lobby.restart_clock(now);
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn setup(&self) -> &Arc<Setup> {
        &self.state.setup
    }

    pub fn log(&self) -> &[Event] {
        &self.log
    }

    pub fn is_finished(&self) -> bool {
        self.state.finish.is_some()
    }

    /// Whether the game has finished, or `side` has left it.
    pub fn is_over_for(&self, side: Side) -> bool {
        self.is_finished() || self.state.departure_of(side).is_some()
    }

    pub fn is_in_lobby(&self) -> bool {
        self.lobby.is_some()
    }

    pub fn notes(&mut self, side: Side) -> Notes {
        self.notes[side].get_or_insert_default().clone()
    }

    /// `None` once the game has started or ended.
    pub fn attendance(&self, side: Side) -> Option<&Attendance> {
        self.lobby.as_ref().map(|lobby| &lobby.seats[side])
    }

    /// The sides that the game is being played without: those that have left, and no-shows that it can spare.
    pub fn absentees(&self) -> SideSet {
        let no_shows = self.lobby.as_ref().map_or(SideSet::EMPTY, |lobby| lobby.no_shows());
        if self.state.can_go_on_without(no_shows) { self.state.left() | no_shows } else { self.state.left() }
    }

    /// Updates a seat, which may start or end the game. Does nothing once the game has started.
    pub fn set_attendance(&mut self, side: Side, attendance: Attendance, now: Now) {
        self.check_lobby(now);
        if let Some(lobby) = &mut self.lobby {
            lobby.set(side, attendance, now.tick);
            self.check_lobby(now);
        }
    }

    /// Uses up `time` of the seat's time to join.
    pub fn add_time_away(&mut self, side: Side, time: Duration) {
        if let Some(lobby) = &mut self.lobby {
            lobby.add_time_away(side, time);
        }
    }

    /// Starts the side's clock, if it is the side's turn and the clock is not already running.
    pub fn start_clock(&mut self, side: Side, now: Tick) {
        if self.is_turn_of(side)
            && let Some(mover) = self.movers.get_mut(side)
        {
            mover.stopwatch.start(now);
        }
    }

    /// Stops the side's clock, until the next [`Self::start_clock`].
    pub fn stop_clock(&mut self, side: Side, now: Tick) {
        if let Some(mover) = self.movers.get_mut(side) {
            mover.stopwatch.stop(now);
        }
    }

    /// Stops the clock of each side whose prompt is not among the first `committed` events, except from its second
    /// rejected move in a turn. A player could otherwise gain time with each.
    pub fn stop_clocks_for_commit(&mut self, committed: usize, now: Tick) {
        for mover in self.movers.iter_mut().filter(|mover| mover.asked_at as usize > committed) {
            if !self.rejections.are_repeated(mover.side, self.state.position.ply_of(mover.side)) {
                mover.stopwatch.stop(now);
            }
        }
    }

    pub fn is_clock_running(&self, side: Side) -> bool {
        self.movers.get(side).is_some_and(|mover| mover.stopwatch.is_running())
    }

    /// The sides that have yet to move in this step.
    pub fn awaited_movers(&self) -> SideSet {
        self.movers.sides()
    }

    pub fn is_turn_of(&self, side: Side) -> bool {
        self.asked_at(side).is_some()
    }

    /// The sequence of the event that asked `side` for the move that it may now make. `None` if it may make none.
    pub fn asked_at(&self, side: Side) -> Option<u64> {
        let mover = self.movers.get(side)?;
        (self.pending.is_none() && mover.unchecked.is_none()).then_some(mover.asked_at.into())
    }

    /// The time left for the side's turn, without the margin. `None` if it has no limit, or no turn.
    pub fn time_left(&self, side: Side, now: Tick) -> Option<Duration> {
        Some(self.state.turn_limit(side)?.saturating_sub(self.movers.get(side)?.stopwatch.elapsed(now)))
    }

    /// The last moment at which every side is still in time. Call [`Self::expire`] once it has passed.
    pub fn deadline(&self) -> Option<Tick> {
        match &self.lobby {
            Some(lobby) => lobby.deadline(),
            None => self.movers.iter().filter_map(|mover| self.deadline_of(mover)).min(),
        }
    }

    fn deadline_of(&self, mover: &Mover) -> Option<Tick> {
        if !mover.stopwatch.is_running() {
            return None;
        }
        let limit = match self.state.turn_limit(mover.side) {
            Some(limit) => limit.saturating_add(self.setup().time_control_of(mover.side).margin),
            None => self.idle_limit.into(),
        };
        mover.stopwatch.reaches(limit)
    }

    /// Leaves outages uncharged, in the lobby and for the turns of `sides`. `excused_since` gives the outage time since
    /// the start of a turn or an absence. Outages are known only up to `horizon`, so no later deadline is enforced yet.
    pub fn excuse_outages(&mut self, sides: SideSet, excused_since: impl Fn(Tick) -> Duration, horizon: Tick) {
        if let Some(lobby) = &mut self.lobby {
            return lobby.excuse_outages(excused_since, horizon);
        }
        for Mover { stopwatch, .. } in self.movers.iter_mut().filter(|mover| sides.contains(mover.side)) {
            if let Some(began) = stopwatch.began {
                stopwatch.excused = excused_since(began).into();
                stopwatch.horizon = Some(horizon);
            }
        }
    }

    /// Whether the side's deadline has passed, but may still be extended for an outage. Submit no move of its meanwhile.
    pub fn is_timeout_deferred(&self, side: Side, now: Tick) -> bool {
        let Some(mover) = self.movers.get(side) else { return false };
        let Some(horizon) = mover.stopwatch.horizon else { return false };
        self.deadline_of(mover).is_some_and(|deadline| horizon <= deadline && deadline < now)
    }

    /// Rules on each deadline that has passed.
    pub fn expire(&mut self, now: Now) {
        self.check_lobby(now);
        for side in self.movers.sides().iter() {
            self.expire_turn_of(side, now);
        }
    }

    fn expire_turn_of(&mut self, side: Side, now: Now) {
        let deadline = self.movers.get(side).and_then(|mover| self.deadline_of(mover));
        if deadline.is_none_or(|deadline| now.tick <= deadline) || self.is_timeout_deferred(side, now.tick) {
            return;
        }
        match self.state.turn_limit(side) {
            Some(limit) => {
                let notes = self.notes[side].as_ref();
                let (reason, failure) =
                    timeout::explain(&self.state, side, limit, notes, self.has_moved.contains(side));
                if reason == EndReason::Timeout && !self.state.position.can_win(!side) {
                    self.finish(Outcome::drawn_on_time(self.setup(), side, &failure), now);
                } else {
                    self.forfeit(side, reason, failure.detail, &failure.why, now);
                }
            }
            None => {
                let why = format!("nobody moved for {}", text::duration(self.idle_limit.into()));
                let _ = self.abort("idle", &why, now);
            }
        }
    }

    /// Like [`Self::play_move`], but idempotent: a retry gets the same result as the first attempt.
    pub fn submit<'a>(
        &mut self,
        side: Side,
        sent: impl Into<SentMove<'a>>,
        ply: Option<u32>,
        stamp: Now,
    ) -> Result<u32, Refusal> {
        let sent = sent.into();
        if let Some(ply) = ply
            && let Some(earlier) = self.earlier_result(side, sent.text, ply)
        {
            return earlier;
        }
        self.play_move(side, sent, ply, stamp)
    }

    /// Takes a move that was read at `stamp`, and returns its ply. Under a script the move is played later, and free
    /// text may yet be rejected: see [`Self::apply_script_result`].
    pub fn play_move(&mut self, side: Side, sent: SentMove<'_>, ply: Option<u32>, stamp: Now) -> Result<u32, Refusal> {
        let SentMove { text, evaluation } = sent;
        let current = self.check_turn(side, ply, stamp)?;
        let parsed = self.state.position.parse_for(side, text);
        let parsed = parsed.map_err(|error| self.reject(side, text, error, stamp))?;
        let Some(mover) = self.movers.get_mut(side) else { return Ok(current) };
        let think_time = mover.stopwatch.elapsed(stamp.tick).into();
        match parsed {
            ParsedMove::Compiled(legal) => {
                self.has_moved.insert(side);
                self.record(EventKind::MovePlayed { played: Ply::Compiled(legal), think_time, evaluation }, stamp);
                self.continue_after_step(stamp);
            }
            ParsedMove::Listed(text) => {
                self.accept(Arc::new(AcceptedMove { side, text, think_time, evaluation }), stamp)
            }
            ParsedMove::Unchecked(text) => {
                let accepted = Arc::new(AcceptedMove { side, text, think_time, evaluation });
                mover.stopwatch.stop(stamp.tick);
                mover.unchecked = Some(Box::new(UncheckedMove { accepted, arrived: stamp.tick, is_task_taken: false }));
            }
        }
        Ok(current)
    }

    /// Rejects `text`, which the bot's protocol has already found to be an invalid move.
    pub fn submit_bad(&mut self, side: Side, text: &str, error: MoveError, stamp: Now) {
        if self.check_turn(side, None, stamp).is_ok() {
            self.reject(side, text, error, stamp);
        }
    }

    /// What became of the move that `side` sent for `ply`: the side's view after it, and the game's end if the move
    /// ended the game. Ask once the side [awaits no script](Self::is_awaiting_script).
    pub fn result_of(&self, side: Side, ply: u32) -> Result<(Board, Option<Arc<Finish>>), Refusal> {
        self.state.after_move(side, ply).ok_or_else(|| self.why_not_to_move(side))
    }

    /// The first rejection of a move of `side` after the first `known` events.
    pub fn rejection_after(&self, side: Side, known: usize) -> Option<Refusal> {
        self.log.iter().skip(known).find_map(|event| match &event.kind {
            EventKind::MoveRejected(rejection) if rejection.side == side => Some(Refusal::BadMove(rejection.clone())),
            _ => None,
        })
    }

    /// Whether the game is waiting for its script's next position, or for its check of the side's move. That side
    /// cannot move meanwhile, and its clock does not run.
    pub fn is_awaiting_script(&self, side: Side) -> bool {
        self.pending.is_some() || self.movers.get(side).is_some_and(|mover| mover.unchecked.is_some())
    }

    /// Script work that the game is waiting for. Each task is returned only once.
    pub fn take_script_task(&mut self) -> Option<ScriptTask> {
        let work = match &mut self.pending {
            Some(pending) => pending.take_work(&self.state)?,
            None => ScriptWork::Check(self.movers.take_move_to_check()?),
        };
        Some(ScriptTask { rules: self.setup().rules.clone(), position: self.state.position.clone(), work })
    }

    /// Gives a new game the position after its opening, so that the opening need not be replayed.
    pub fn set_first_position(&mut self, position: Result<Position, ScriptError>, now: Now) {
        match position {
            _ if self.pending.is_none() => {}
            Ok(position) => self.apply_position(position, now),
            Err(error) => {
                let _ = self.abort(RULES_ERROR, &format!("the rules failed: {error}"), now);
            }
        }
    }

    /// Applies what the script has made of `task`. Does nothing if the game no longer waits for that.
    pub fn apply_script_result(&mut self, task: &ScriptTask, result: Result<ScriptResult, ScriptError>, now: Now) {
        if !self.is_awaiting(task) {
            return;
        }
        match (result, &task.work) {
            (Ok(ScriptResult::Position(position)), _) => self.apply_position(position, now),
            (Ok(ScriptResult::Checked(judgement)), ScriptWork::Check(sent)) => self.apply_check(sent, judgement, now),
            (Ok(ScriptResult::Checked(_)), _) => {}
            (Err(error), _) => {
                let _ = self.abort(RULES_ERROR, &format!("the rules failed{}: {error}", task.place()), now);
            }
        }
    }

    /// Called instead of [`Self::apply_script_result`], for an error that must not undo the game. The game ends by its
    /// forfeits, which now include that of the side to `blame`, if there is one.
    pub fn end_for_rules_error(&mut self, task: &ScriptTask, blame: Option<Blame>, error: &ScriptError, now: Now) {
        if !self.is_awaiting(task) {
            return;
        }
        let Some(blame) = blame.filter(|blame| !self.is_over_for(blame.side)) else {
            return self.finish_by_departures(Some(&format!("the rules failed{}: {error}", task.place())), now);
        };
        let played = text::printable(text::cut(&blame.text, 256));
        let again = if self.state.departures().is_empty() { ", and not for the first time" } else { "" };
        let action = format!("played {played}, which broke the rules' script{again}: {error}");
        let departure = self.departure(blame.side, EndReason::PlayerFailed, RULES_ERROR, &action);
        self.finish(Outcome::by_forfeits(self.setup(), &self.departures(), &departure), now);
    }

    /// Like [`Self::resign`], but if a step is waiting for the script, the resignation takes effect after that step.
    pub fn resign_or_defer(&mut self, side: Side, now: Now) {
        if !self.defer_forfeit(side, EndReason::Resigned, &PlayerFailure::new("resigned", "resigned")) {
            let _ = self.resign(side, now);
        }
    }

    /// Returns the game's end, or `None` if the others go on. A retry changes nothing.
    pub fn resign(&mut self, side: Side, now: Now) -> Result<Option<Arc<Finish>>, Refusal> {
        self.expire_turn_of(side, now);
        if !self.is_over_for(side) {
            self.forfeit(side, EndReason::Resigned, "resigned", "resigned", now);
        }
        let earlier_reason = self.state.departure_of(side).map(|departure| departure.reason);
        match earlier_reason.or_else(|| self.state.outcome()?.forfeit_of(side)) {
            Some(EndReason::Resigned) => Ok(self.state.finish.clone()),
            _ => Err(self.why_not_to_move(side)),
        }
    }

    /// Ends the game with no result. `why` may be untrusted text.
    pub fn abort(&mut self, detail: &'static str, why: &str, now: Now) -> Result<Arc<Finish>, Refusal> {
        match &self.state.finish {
            Some(finish) if finish.outcome.reason == EndReason::Aborted => Ok(finish.clone()),
            Some(finish) => Err(Refusal::GameOver(finish.clone())),
            None => Ok(self.finish(Outcome::aborted(detail, why), now)),
        }
    }

    /// Forfeits the game for a bot that cannot go on.
    pub fn fail(&mut self, side: Side, failure: PlayerFailure, now: Now) {
        if self.lobby.is_some() {
            self.set_attendance(side, Attendance::Failed(failure), now);
        } else if !self.defer_forfeit(side, EndReason::PlayerFailed, &failure) {
            self.forfeit(side, EndReason::PlayerFailed, failure.detail, &failure.why, now);
        }
    }

    /// If a step is waiting for the script, keeps the forfeit until that step is applied, and returns true.
    fn defer_forfeit(&mut self, side: Side, reason: EndReason, failure: &PlayerFailure) -> bool {
        let Some(pending) = self.pending.as_mut().filter(|pending| pending.moves.is_some()) else { return false };
        if pending.forfeits.iter().all(|(other, ..)| *other != side) {
            pending.forfeits.push((side, reason, failure.clone()));
        }
        true
    }

    /// Returns the ply of the side's move, if it may move now.
    fn check_turn(&mut self, side: Side, ply: Option<u32>, stamp: Now) -> Result<u32, Refusal> {
        // Only the mover's own stamp proves that the mover is late, since a timely move may still be on its way.
        self.expire_turn_of(side, stamp);
        if self.is_over_for(side) || self.is_in_lobby() {
            return Err(self.why_not_to_move(side));
        }
        let position = &self.state.position;
        let current = match &self.pending {
            Some(pending) if pending.moves.is_some() => position.ply() + position.movers().len() as u32,
            _ if position.movers().contains(side) => position.ply_of(side),
            _ => position.ply(),
        };
        if let Some(given) = ply
            && given != current
        {
            return Err(Refusal::PlyMismatch { given, current });
        }
        if self.is_turn_of(side) { Ok(current) } else { Err(self.why_not_to_move(side)) }
    }

    fn why_not_to_move(&self, side: Side) -> Refusal {
        if let Some(finish) = &self.state.finish {
            Refusal::GameOver(finish.clone())
        } else if let Some(departure) = self.state.departure_of(side) {
            Refusal::HasLeft(departure.clone())
        } else if self.is_in_lobby() {
            Refusal::NotStarted
        } else {
            Refusal::NotYourTurn { to_move: self.movers.sides() - side.into(), seat: side }
        }
    }

    /// The result of the first attempt, if this submission is a retry.
    fn earlier_result(&self, side: Side, text: &str, ply: u32) -> Option<Result<u32, Refusal>> {
        if self.state.has_accepted(side, ply, text) {
            return Some(Ok(ply));
        }
        let rejection = self.rejections.of_same_move(&self.state.position, side, text, ply)?;
        Some(Err(Refusal::BadMove(rejection.clone())))
    }

    fn accept(&mut self, accepted: Arc<AcceptedMove>, now: Now) {
        self.has_moved.insert(accepted.side);
        self.movers.remove(accepted.side);
        if self.state.is_simultaneous_step() {
            self.record(EventKind::MoveSealed(accepted), now);
            self.end_step_if_complete(now);
        } else {
            self.pending = Some(PendingScript::new(Some(vec![accepted])));
        }
    }

    /// Records a rejected move, which is a forfeit unless `side` has a takeback left. `sent` arrived at `now`.
    fn reject(&mut self, side: Side, sent: &str, error: MoveError, now: Now) -> Refusal {
        let advice = self.notes[side].as_ref().map(Notes::advice).unwrap_or_default();
        let Ruling { rejection, forfeit } = self.rejections.rule_on(self.setup(), side, sent, error, advice);
        self.record(EventKind::MoveRejected(rejection.clone()), now);
        if let Some((detail, action)) = forfeit {
            self.forfeit(side, EndReason::IllegalMove, detail, &action, now);
        } else if let Some(mover) = self.movers.get_mut(side) {
            mover.asked_at = self.log.len() as u32;
            if self.rejections.are_repeated(side, self.state.position.ply_of(side)) {
                mover.stopwatch.start(now.tick);
            }
        }
        Refusal::BadMove(rejection)
    }

    fn is_awaiting(&self, task: &ScriptTask) -> bool {
        let ScriptWork::Check(sent) = &task.work else { return self.pending.is_some() };
        let unchecked = self.movers.get(sent.side).and_then(|mover| mover.unchecked.as_ref());
        unchecked.is_some_and(|unchecked| Arc::ptr_eq(&unchecked.accepted, sent))
    }

    fn apply_check(&mut self, sent: &Arc<AcceptedMove>, judgement: Result<(), MoveError>, now: Now) {
        let Some(unchecked) = self.movers.get_mut(sent.side).and_then(|mover| mover.unchecked.take()) else { return };
        match judgement {
            Ok(()) => self.accept(unchecked.accepted, now),
            Err(error) => {
                self.reject(sent.side, &sent.text, error, Now { tick: unchecked.arrived, ..now });
            }
        }
    }

    /// Takes in the position after a replay, or after the pending step.
    fn apply_position(&mut self, position: Position, now: Now) {
        let Some(pending) = self.pending.take() else { return };
        let Some(moves) = pending.moves else {
            self.state.position.copy_script_state_from(&position);
            return self.end_step_if_complete(now);
        };
        let movers = self.state.position.movers();
        for (side, played) in movers.iter().zip(position.plies_since(self.state.ply() as usize)) {
            let accepted = moves.iter().find(|accepted| accepted.side == side);
            let think_time = accepted.map(|accepted| accepted.think_time).unwrap_or_default();
            let evaluation = accepted.map(|accepted| accepted.evaluation).unwrap_or_default();
            self.record(EventKind::MovePlayed { played, think_time, evaluation }, now);
        }
        self.state.position = position;
        self.continue_after_step(now);
        for (side, reason, failure) in pending.forfeits {
            self.forfeit(side, reason, failure.detail, &failure.why, now);
        }
    }

    fn continue_after_step(&mut self, now: Now) {
        let position = &self.state.position;
        let adjudicate = || self.setup().adjudication.as_ref()?.verdict(&self.log, position);
        match position.verdict().or_else(adjudicate) {
            Some(verdict) => {
                self.finish(Outcome::by_rules(self.setup(), verdict, &self.departures()), now);
            }
            None => self.start_step(now),
        }
    }

    /// Gives a turn to each side that has yet to move.
    fn start_step(&mut self, now: Now) {
        self.movers.clear();
        for side in (self.state.position.movers() - self.state.left()).iter() {
            if self.state.sealed_move_of(side).is_some() {
                continue;
            }
            let extra = if self.has_moved.contains(side) {
                Duration::ZERO
            } else {
                self.setup().entrants[side].startup.saturating_add(self.resume_grace.into())
            };
            self.record(EventKind::TurnStarted { side, extra: extra.into() }, now);
            self.movers.add(side, self.log.len() as u32);
        }
        self.end_step_if_complete(now);
    }

    /// Once every side of the step has sealed a move or left, has the script play the step.
    fn end_step_if_complete(&mut self, now: Now) {
        if !self.movers.is_empty() || self.is_in_lobby() || self.is_finished() {
            return;
        }
        if !self.state.can_go_on_without(SideSet::EMPTY) {
            self.finish_by_departures(None, now);
        } else if self.pending.is_none() {
            let mut moves = self.state.sealed().to_vec();
            moves.sort_by_key(|sealed| sealed.side);
            self.pending = Some(PendingScript::new(Some(moves)));
        }
    }

    /// Starts or ends the game, if the lobby has come to a decision.
    fn check_lobby(&mut self, now: Now) {
        let state = &self.state;
        let is_decided = |lobby: &mut Box<Lobby>| lobby.is_decided(|sides| state.can_go_on_without(sides), now.tick);
        let Some(lobby) = self.lobby.take_if(is_decided) else { return };
        let before_the_start = |LobbyFailure { side, reason, failure }| Departure {
            when: DepartureTime::default(),
            ..self.departure(side, reason, failure.detail, &failure.why)
        };
        let failures: Vec<_> = lobby.failures().map(before_the_start).collect();
        let failed: SideSet = failures.iter().map(|failure| failure.side).collect();

        let outcome = match &failures[..] {
            [first, others @ ..] if failed == self.setup().terms().sides() => Outcome::no_result(first, others),
            [others @ .., last] if !self.state.can_go_on_without(failed) => {
                let earlier: Vec<_> = self.departures().into_iter().chain(others).collect();
                Outcome::by_forfeits(self.setup(), &earlier, last)
            }
            _ => {
                for departure in failures {
                    self.record(EventKind::SideLeft(Arc::new(departure)), now);
                }
                return self.start_step(now);
            }
        };
        self.finish(outcome, now);
    }

    /// Takes `side` out of the game, which ends unless the others can go on. `action` continues "alice (X) ...".
    fn forfeit(&mut self, side: Side, reason: EndReason, detail: &'static str, action: &str, now: Now) {
        if self.is_over_for(side) {
            return;
        }
        let departure = self.departure(side, reason, detail, action);
        self.movers.remove(side);

        // Those who move at once with the side finish their turns, since they may forfeit too. A resignation that
        // leaves only one side need not wait for that.
        let stayers = self.setup().terms().sides() - self.state.left() - side.into();
        let concedes = reason == EndReason::Resigned && stayers.len() < 2;
        let waits_for_others = self.state.is_simultaneous_step() && !self.movers.is_empty() && !concedes;
        if !waits_for_others && !self.state.can_go_on_without(side.into()) {
            self.finish(Outcome::by_forfeits(self.setup(), &self.departures(), &departure), now);
            return;
        }

        self.record(EventKind::SideLeft(Arc::new(departure)), now);
        match &mut self.lobby {
            Some(lobby) => {
                lobby.set(side, Attendance::Left, now.tick);
                self.check_lobby(now);
            }
            None => self.end_step_if_complete(now),
        }
    }

    fn departure(&self, side: Side, reason: EndReason, detail: &'static str, action: &str) -> Departure {
        let ply = self.state.ply();
        let when = if self.is_in_lobby() {
            DepartureTime::default()
        } else if self.state.is_simultaneous_step() {
            DepartureTime { ply, order: 1 }
        } else {
            DepartureTime { ply, order: 1 + self.state.departures().len() as u8 }
        };
        Departure { side, reason, detail: detail.into(), cause: format!("{} {action}", self.setup().who(side)), when }
    }

    fn departures(&self) -> Vec<&Departure> {
        self.state.departures().iter().map(|departure| &**departure).collect()
    }

    /// Ends a game that some side has left. `note` may be untrusted text.
    fn finish_by_departures(&mut self, note: Option<&str>, now: Now) {
        let departures = self.departures();
        let Some((last, earlier)) = departures.split_last() else { return };
        let mut outcome = Outcome::by_forfeits(self.setup(), earlier, last);
        if let Some(note) = note {
            outcome.message += &format!("; then {}", text::printable(note));
        }
        self.finish(outcome, now);
    }

    fn finish(&mut self, outcome: Outcome, now: Now) -> Arc<Finish> {
        let no_notes = self.notes.map(|_| None);
        let notes = std::mem::replace(&mut self.notes, no_notes);
        let finish = Arc::new(Finish {
            outcome,
            stderr: notes.map(|notes| notes.as_ref().map(Notes::stderr).unwrap_or_default()),
            versions: notes.map(|notes| notes.as_ref()?.version()),
            usage: notes.map(|notes| notes.as_ref()?.usage().map(Box::new)),
        });
        self.lobby = None;
        self.pending = None;
        self.movers.clear();
        self.record(EventKind::Finished(finish.clone()), now);
        finish
    }

    fn record(&mut self, kind: EventKind, now: Now) {
        self.apply(Event { time: now.wall, kind });
    }

    fn apply(&mut self, event: Event) {
        if let EventKind::MoveRejected(rejection) = &event.kind {
            self.rejections.add(rejection.clone(), self.state.position.ply_of(rejection.side), event.stored_bytes());
        }
        self.state.apply(&event);
        if self.log.len() == IDLE_LOG_EVENTS {
            // Saves a short game two reallocations.
            self.log.reserve_exact(SHORT_GAME_EVENTS - IDLE_LOG_EVENTS);
        }
        self.log.push(event);
    }
}
