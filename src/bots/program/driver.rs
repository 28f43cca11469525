//! Plays a seat with a local program.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tracing::Instrument;

use super::process::SpawnError;
use super::session::{Answer, Session};
use super::spec::Program;
use crate::arena::{Bot, BotKind, Pool, Seat, Terms};
use crate::bots::protocol::Brief;
use crate::game::obstacle::{CANNOT_START, NO_RESOURCES};
use crate::game::{EndReason, Failure, Outcome};
use crate::rules::Rules;
use crate::text::{self, quoted};

/// How long a program whose protocol has a handshake may take over it, beside its `startup`.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

impl Program {
    pub fn cannot_start(&self, why: &str) -> Failure {
        Failure::new(CANNOT_START, format!("could not be started ({}: {why})", quoted(&self.command.program)))
    }

    async fn play_game(&self, mut seat: Seat) {
        let setup = seat.setup();
        let brief = Brief {
            rules: setup.rules.clone(),
            side: seat.side(),
            time_control: setup.time_control,
            has_position: !setup.opening.is_empty() || seat.resume_grace().is_some(),
        };
        let (mut session, mut is_sound) = match self.prepare(&seat, &brief).await {
            Ok(prepared) => prepared,
            Err(SpawnError::Cancelled) => return,
            Err(SpawnError::Referee(error)) => {
                return seat.abort(NO_RESOURCES, &format!("the referee could not start a process: {error}"));
            }
            Err(SpawnError::Program(why)) => {
                seat.fail(self.cannot_start(&why));
                return seat.finished().await;
            }
        };
        session.process.meanwhile(seat.started()).await;
        session.begin();
        while session.process.meanwhile(seat.next_turn()).await {
            is_sound &= play_turn(&seat, &mut session).await;
        }
        let has_forfeited =
            |outcome: &Outcome| outcome.reason != EndReason::Rules && outcome.winner() == Some(!seat.side());
        let unwanted = match &self.idle {
            Some(idle) if is_sound && !seat.state().outcome().is_none_or(has_forfeited) => idle.keep(brief, session),
            _ => Some(session),
        };
        if let Some(session) = unwanted {
            session.end(&seat.state().moves).await;
        }
    }

    /// An idle engine or a new process, and whether it became ready.
    async fn prepare(&self, seat: &Seat, brief: &Brief) -> Result<(Session, bool), SpawnError> {
        let patience = HANDSHAKE_LIMIT.saturating_add(self.startup);
        if let Some(idle) = &self.idle
            && let Some(used) = idle.restart(brief, patience, seat.finished()).await
        {
            let session = self.session(used.process, self.dialogue(brief)?, brief, seat.notes());
            seat.ready();
            return Ok((session, true));
        }
        let mut session = self.launch(brief.clone(), seat.notes(), seat.finished()).instrument(seat.span()).await?;
        let shaken = tokio::select! {
            biased;
            shaken = session.handshake() => shaken,
            () = seat.clock().sleep(patience) => {
                Err(Failure::new("start_timeout", format!("did not answer START within {}", text::duration(patience))))
            }
            () = seat.finished() => return Ok((session, false)),
        };
        let is_ready = shaken.is_ok();
        shaken.map_or_else(|failure| seat.fail(failure), |()| seat.ready());
        Ok((session, is_ready))
    }
}

/// Whether the program's move was played.
async fn play_turn(seat: &Seat, session: &mut Session) -> bool {
    session.prompt(&seat.state().moves, seat.state().clocks[seat.side()]);
    seat.start_clock();
    let answer = tokio::select! {
        biased;
        answer = session.answer() => answer,
        () = seat.finished() => return false,
    };
    let stamp = seat.clock().stamp();
    session.process.collect_stderr();
    match answer {
        Answer::Move(text) => return seat.submit(&text, seat.state().ply(), stamp).is_ok(),
        Answer::BadMove(text, error) => seat.submit_bad(&text, error, stamp),
        Answer::Failed(failure) => seat.fail(failure),
        Answer::Silent(silence) => {
            seat.stop_clock();
            drop(stamp);
            seat.fail(session.process.diagnose(silence).await);
        }
    }
    false
}

impl Bot for Program {
    fn kind(&self) -> BotKind {
        BotKind::Process
    }

    fn terms(&self) -> Terms {
        Terms {
            startup: self.startup,
            takes_opening: self.protocol.takes_position(),
            takes_back: false,
            is_instant: false,
            pool: Some(Pool::Processes),
        }
    }

    fn check(&self, rules: &Rules) -> Result<(), String> {
        self.protocol.check(rules)
    }

    fn why_no_opening(&self) -> &'static str {
        "speaks the cs4341 protocol, which cannot give a bot a position such as an opening"
    }

    fn play(&self, seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(self.play_game(seat))
    }
}
