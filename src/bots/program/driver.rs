//! Implements `Bot` for a local program: starts it, plays its turns, and ends it or keeps it for another game.

use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use tracing::Instrument;

use super::core_guard::CoreGuard;
use super::hints::FailureKind;
use super::late_moves::LateMoves;
use super::launch::{LaunchContext, launch};
use super::process::{ProgramExit, SpawnError, StopUrgency, TracedSeat};
use super::session::{ProgramAnswer, ProgramSession};
use super::spec::Program;
use crate::arena::{Bot, BotKind, BotTerms, CoreLease, Pool, Seat};
use crate::bots::protocol::{CurrentTurn, GameInfo, TurnDetails};
use crate::game::run_error::{CANNOT_START, NO_RESOURCES};
use crate::game::{EndReason, Outcome, PlayerFailure, SentMove, Tick};
use crate::rules::{Rules, Side, Transcript, Viewer};
use crate::text::quoted;
use crate::wire::encode;

/// An opponent with this long for its move loses little to a program that runs on for some milliseconds.
const AMPLE_TIME: Duration = Duration::from_millis(500);

/// Plays one seat of one game with a program.
struct ProgramDriver<'p> {
    program: &'p Program,
}

impl ProgramDriver<'_> {
    async fn play_game(self, mut seat: Seat) {
        let setup = seat.setup();
        let game_info = GameInfo {
            rules: setup.rules.clone(),
            kind: setup.kind(),
            side_count: setup.terms().side_count,
            side: seat.side(),
            time_control: *setup.time_control_of(seat.side()),
            has_position: !setup.opening.is_empty() || seat.resume_grace().is_some(),
            start_position: setup.opening.start_position().map(Into::into),
        };
        let (mut session, is_ready) = match self.prepare(&seat, &game_info).await {
            Ok(prepared) => prepared,
            Err(SpawnError::Cancelled) => return,
            Err(SpawnError::Referee(error)) => {
                return seat.abort(NO_RESOURCES, &format!("the referee could not start a process: {error}"));
            }
            Err(SpawnError::Program(why)) if self.program.must_start => return self.abort_game(&seat, &why),
            Err(SpawnError::Program(why)) => {
                seat.fail(self.program.cannot_start(&why));
                return seat.finished().await;
            }
        };

        let violation = session.monitored.clone().violation();
        let is_reusable = tokio::select! {
            // A program that exceeds a limit is killed, which must not be taken for a crash.
            biased;
            failure = violation => {
                session.process.collect_stderr();
                seat.fail(failure);
                while seat.next_turn().await {}
                false
            }
            were_all_answers_taken = self.play_turns(&mut seat, &mut session) => is_ready && were_all_answers_taken,
        };

        let has_failed =
            |outcome: &Outcome| outcome.forfeit_of(seat.side()).is_some_and(|why| why != EndReason::Resigned);
        // A process that lived on could remember a deal, and meet it again from another side.
        let is_reusable = is_reusable && !game_info.kind.has_chance;
        let session_to_end = match &self.program.idle {
            Some(idle) if is_reusable && seat.state().outcome().is_some_and(|outcome| !has_failed(outcome)) => {
                idle.keep(game_info, seat.core_lease().and_then(CoreLease::cores).cloned(), session)
            }
            _ => Some(session),
        };
        if let Some(session) = session_to_end {
            self.end_session(&seat, session).await;
        }
    }

    /// Holds the cores while the program ends, since it may think until it is killed and would slow another game's
    /// turn, or a turn of the game that it has left.
    async fn end_session(&self, seat: &Seat, session: ProgramSession) {
        let core_lease =
            self.core_lease_if_paused(seat).filter(|core_lease| core_lease.may_be_crowded() || seat.has_left());
        session.pause(StopUrgency::AtOnce);
        let _core_guard = CoreGuard::acquire(core_lease, &self.program.cpu_behaviour, session.monitored.clone()).await;
        session.end(&seat.state().position).await;
    }

    fn core_lease_if_paused<'a>(&self, seat: &'a Seat) -> Option<&'a CoreLease> {
        if self.program.sandbox.pauses() { seat.core_lease() } else { None }
    }

    /// Waits until the program may work. `None` if the game ends first.
    async fn acquire_cores<'a>(&'a self, seat: &'a Seat, session: &mut ProgramSession) -> Option<CoreGuard<'a>> {
        let core_lease = self.core_lease_if_paused(seat);
        let acquire = CoreGuard::acquire(core_lease, &self.program.cpu_behaviour, session.monitored.clone());
        tokio::select! {
            biased;
            core_guard = session.process.drain_while(acquire) => Some(core_guard),
            () = seat.finished() => None,
        }
    }

    /// Restarts an idle engine, or else starts a new process. Also returns whether the program became ready.
    async fn prepare(&self, seat: &Seat, game_info: &GameInfo) -> Result<(ProgramSession, bool), SpawnError> {
        let time_limit = self.program.startup_limit();
        let traced_seat = TracedSeat { side: seat.side(), game: seat.setup().slot.map(|slot| slot.number) };
        let cores = seat.core_lease().and_then(CoreLease::cores);
        let _turn_to_start = tokio::select! {
            biased;
            turn = OptionFuture::from(self.core_lease_if_paused(seat).map(CoreLease::turn_to_start)) => turn,
            () = seat.finished() => return Err(SpawnError::Cancelled),
        };

        if let Some(idle) = &self.program.idle
            && let Some(mut session) = idle.wake(game_info, cores).await
        {
            let Some(core_guard) = self.acquire_cores(seat, &mut session).await else { return Ok((session, false)) };
            if let Some(mut session) = idle.restart(session, time_limit, seat.finished()).await {
                self.pause_before_first_turn(seat, &mut session, core_guard).await;
                session.reuse_for(self.program.dialogue(game_info).map_err(SpawnError::Program)?, &seat.notes());
                self.program.attach_logs(&mut session.process, traced_seat, seat.notes());
                seat.ready();
                return Ok((session, true));
            }
        }

        let context = LaunchContext { game_info, traced_seat, notes: seat.notes(), cores };
        let mut session = launch(self.program, context, seat.finished()).instrument(seat.span()).await?;
        session.pause(urgency(seat));
        let Some(core_guard) = self.acquire_cores(seat, &mut session).await else { return Ok((session, false)) };
        let handshake = tokio::select! {
            biased;
            // `play_game` reports the violation.
            _ = session.monitored.clone().violation() => return Ok((session, false)),
            handshake = session.handshake(self.program.startup) => handshake,
            () = seat.clock().sleep(time_limit) => Err(session.handshake_timeout(time_limit, FailureKind::OutOfTime)),
            () = seat.finished() => return Ok((session, false)),
        };
        self.pause_before_first_turn(seat, &mut session, core_guard).await;

        let is_ready = handshake.is_ok();
        match handshake {
            Ok(()) => seat.ready(),
            Err(failure) => self.fail(seat, &session, failure).await,
        }
        Ok((session, is_ready))
    }

    /// Begins the pause before the program's first turn.
    async fn pause_before_first_turn(&self, seat: &Seat, session: &mut ProgramSession, core_guard: CoreGuard<'_>) {
        session.pause(urgency(seat));
        if self.program.cpu_behaviour.runs_off_turn.is_set() {
            session.process.drain_while(core_guard.hold_until_idle()).await;
        }
    }

    /// Returns whether the game took all of the program's answers.
    async fn play_turns(&self, seat: &mut Seat, session: &mut ProgramSession) -> bool {
        session.process.drain_while(seat.started()).await;
        session.begin();

        let behaviour = &self.program.cpu_behaviour;
        let mut were_all_answers_taken = true;
        let mut was_running_after_move = false;
        while session.process.drain_while(seat.next_turn()).await {
            match session.monitored.time_stopped() {
                // Boxed, since few turns need it.
                Some(time) if !session.has_moved() => Box::pin(self.make_up_startup_time(seat, session, time)).await,
                Some(_) if was_running_after_move => behaviour.runs_off_turn.set(),
                _ => {}
            }

            let Some(mut core_guard) = self.acquire_cores(seat, session).await else { return false };
            were_all_answers_taken &= core_guard.during_turn(seat, self.play_turn(seat, session)).await;

            was_running_after_move = session.monitored.time_stopped().is_none();
            // Observing costs more than an instant move does, so a program that goes to sleep is observed only once.
            if behaviour.runs_off_turn.is_set() || !behaviour.has_been_observed.is_set() {
                session.process.drain_while(core_guard.hold_until_idle()).await;
            }
        }
        were_all_answers_taken
    }

    /// Without pausing, a program could have started up while it waited for its first turn. So before its clock starts,
    /// it may run for as long as it was stopped.
    async fn make_up_startup_time(&self, seat: &Seat, session: &mut ProgramSession, time_stopped: Duration) {
        let limits = opponents(seat).filter_map(|side| seat.setup().time_control_of(side).move_timeout);
        let opponents_limit = limits.max().unwrap_or_default();
        let head_start = time_stopped.min(self.program.startup_limit().max(opponents_limit));
        let Some(core_guard) = self.acquire_cores(seat, session).await else { return };
        tokio::select! {
            biased;
            () = session.finish_starting() => {}
            () = seat.clock().sleep(head_start) => {}
            () = seat.finished() => {}
        }
        self.pause_before_first_turn(seat, session, core_guard).await;
    }

    /// Returns whether the program's move was played, or it resigned.
    async fn play_turn(&self, seat: &Seat, session: &mut ProgramSession) -> bool {
        session.prompt(seat, seat.ply());
        let limit = seat.start_clock();
        session.monitored.begin_turn(limit);
        let late_timer = self.late_move_timer(seat, limit);

        let answer = tokio::select! {
            biased;
            answer = session.answer() => Some(answer),
            () = seat.finished() => None,
        };
        let Some(answer) = answer else {
            // The game has ended. If the program lost on time, its move is awaited a little longer.
            if let Some(late_timer) = late_timer
                && seat.clock().tick() > late_timer.due
                && let Ok(ProgramAnswer::Move(..)) = tokio::time::timeout(late_timer.grace, session.answer()).await
            {
                late_timer.record(seat.clock().tick());
            }
            return false;
        };

        let stamp = seat.clock().stamp();
        // A program that has stopped answering is left to run, so that its exit can be seen.
        if !matches!(answer, ProgramAnswer::NoLine(_)) {
            session.pause_if_has_moved(urgency(seat));
        }
        session.process.collect_stderr();

        match answer {
            ProgramAnswer::Move(text, evaluation) => {
                if seat.submit(SentMove { text: &text, evaluation }, seat.ply(), stamp).is_ok() {
                    return true;
                }
                if let Some(late_timer) = late_timer {
                    late_timer.record(seat.clock().tick());
                }
            }
            ProgramAnswer::BadMove(text, error) => seat.submit_bad(&text, error, stamp),
            ProgramAnswer::Resignation => {
                seat.resign();
                return true;
            }
            ProgramAnswer::Failure(failure) => seat.fail(failure),
            ProgramAnswer::NoLine(error) => {
                seat.stop_clock();
                drop(stamp);
                let failure = session.diagnose(error).await;
                self.fail(seat, session, failure).await;
            }
        }
        false
    }

    /// `None` unless late moves are counted and the turn has a limit.
    fn late_move_timer(&self, seat: &Seat, limit: Option<Duration>) -> Option<LateMoveTimer<'_>> {
        let late_moves = self.program.late_moves.as_deref()?;
        let limit = limit?;
        let due = seat.clock().tick() + limit + seat.setup().time_control_of(seat.side()).margin;
        Some(LateMoveTimer { late_moves, due, grace: LateMoves::grace(limit) })
    }

    /// Reports the failure, unless the program never ran or was ended by the referee's own shutdown.
    async fn fail(&self, seat: &Seat, session: &ProgramSession, failure: PlayerFailure) {
        let Some(exit) = session.process.exit else { return seat.fail(failure) };
        if self.program.must_start
            && !session.has_moved()
            && let Some(why) = self.why_it_never_ran(exit, session)
        {
            return self.abort_game(seat, &why);
        }
        if self.program.exit_classifier.is_programs_fault(exit, session.has_moved(), seat).await {
            seat.fail(failure);
        } else {
            seat.leave_to_shutdown();
            seat.finished().await;
        }
    }

    /// An interpreter or a wrapper can start although the bot behind it cannot.
    fn why_it_never_ran(&self, exit: ProgramExit, session: &ProgramSession) -> Option<String> {
        if let Some(why) = self.program.why_missing() {
            return Some(why);
        }
        if !exit.is_launcher_failure() {
            return None;
        }

        let mut why = String::from("it exited as a shell does that cannot run a command");
        let stderr = session.process.notes().stderr_tail();
        if let Some(last_line) = stderr.lines().last() {
            why += &format!(", and said {}", quoted(last_line));
        }
        Some(self.program.diagnosis().append_mistake(why))
    }

    fn abort_game(&self, seat: &Seat, why: &str) {
        seat.abort(CANNOT_START, &format!("{} {}", seat.setup().who(seat.side()), self.program.cannot_start(why).why));
    }
}

impl CurrentTurn for Seat {
    fn moves(&self) -> &dyn Transcript {
        &self.state().position
    }

    fn game_time_left(&self) -> Option<Duration> {
        self.state().clocks[self.side()]
    }

    fn opponents_time_left(&self) -> Option<Duration> {
        self.state().clocks[self.setup().opponent_of(self.side())?]
    }

    fn details(&self, known: usize) -> TurnDetails {
        let position = &self.state().position;
        let viewer = Viewer::Seat(self.side());
        TurnDetails {
            game_id: self.setup().id.to_string(),
            time_left: self.time_left(),
            ply: self.ply(),
            legal_moves: position.legal_moves(self.side()),
            new_moves: position.moves_since(known, viewer),
            board: encode::board(position.board(viewer)),
            observation: position.observation(self.side()).unwrap_or_default().into(),
        }
    }
}

fn opponents(seat: &Seat) -> impl Iterator<Item = Side> {
    seat.setup().sides().filter(|&side| side != seat.side())
}

fn urgency(seat: &Seat) -> StopUrgency {
    let limit_of = |side| seat.setup().time_control_of(side).limit_for_move(seat.state().clocks[side]);
    if opponents(seat).filter_map(limit_of).all(|limit| limit >= AMPLE_TIME) {
        StopUrgency::Soon
    } else {
        StopUrgency::AtOnce
    }
}

/// Counts a turn's move if it comes just after the deadline.
struct LateMoveTimer<'a> {
    late_moves: &'a LateMoves,
    due: Tick,
    grace: Duration,
}

impl LateMoveTimer<'_> {
    fn record(&self, read_at: Tick) {
        if read_at > self.due && read_at <= self.due + self.grace {
            self.late_moves.add(read_at.since(self.due));
        }
    }
}

impl Bot for Program {
    fn kind(&self) -> BotKind {
        BotKind::Process
    }

    fn terms(&self) -> BotTerms {
        BotTerms {
            startup: self.startup,
            takes_opening: self.classic_protocol().takes_position,
            takes_back: false,
            is_instant: false,
            pool: Some(Pool::Processes),
        }
    }

    fn check(&self, rules: &Rules) -> Result<(), String> {
        self.check_protocol(rules, rules.kind())
    }

    fn takes_opening(&self, rules: &Rules) -> bool {
        let protocol = self.protocol_for(rules, rules.kind());
        // If the protocol cannot carry the game at all, `check` gives the better reason.
        protocol.takes_position || !protocol.carries(rules.kind())
    }

    fn why_no_opening(&self) -> &'static str {
        "speaks the cs4341 protocol, which cannot give a bot a position such as an opening; the json protocol can"
    }

    fn play(&self, seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(ProgramDriver { program: self }.play_game(seat))
    }
}
