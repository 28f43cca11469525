//! A bot that is a local program, started afresh for each game.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::process::Command;

use super::process::{CommandLine, Process, Silence, SpawnError, Tracer};
use super::protocol::{Brief, Dialogue, Protocol};
use crate::arena::{Bot, Pool, Seat, Terms};
use crate::game::Failure;
use crate::rules::Rules;
use crate::text::quoted;

/// The outcome's detail for a command that could not be run.
pub const CANNOT_START: &str = "cannot_start";

/// The message of such an outcome without its verdict, for callers to whom it is an error.
pub fn start_failure(message: &str) -> &str {
    [" wins: ", "no result: "]
        .iter()
        .find_map(|verdict| message.split_once(verdict))
        .map_or(message, |(_, cause)| cause)
}

/// The environment variables that tell a program about its game.
pub mod variables {
    pub const RULES: &str = "REFEREE_RULES";
    pub const MOVE_TIMEOUT_MS: &str = "REFEREE_MOVE_TIMEOUT_MS";
    pub const CLOCK_MS: &str = "REFEREE_CLOCK_MS";
    pub const INCREMENT_MS: &str = "REFEREE_INCREMENT_MS";
}

#[derive(Clone)]
pub struct Program {
    pub command: CommandLine,
    pub dir: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub protocol: Protocol,
    /// Extra time on its first move.
    pub startup: Duration,
    pub tracer: Option<Tracer>,
}

impl Program {
    pub fn new(command: CommandLine) -> Self {
        Self {
            command,
            dir: None,
            env: BTreeMap::new(),
            protocol: Protocol::Cs4341,
            startup: Duration::from_secs(1),
            tracer: None,
        }
    }

    fn to_command(&self, brief: &Brief) -> Command {
        let mut command = Command::new(&self.command.program);
        command.args(&self.command.arguments).envs(&self.env).env(variables::RULES, brief.rules.spec());
        let control = brief.time_control;
        let spans = [
            (variables::MOVE_TIMEOUT_MS, control.move_timeout),
            (variables::CLOCK_MS, control.initial),
            (variables::INCREMENT_MS, control.initial.and(Some(control.increment))),
        ];
        for (name, span) in spans {
            match span {
                Some(span) => command.env(name, span.as_millis().to_string()),
                None => command.env_remove(name),
            };
        }
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        command
    }

    async fn play_game(&self, mut seat: Seat) {
        let setup = seat.setup();
        let brief = Brief { rules: setup.rules.clone(), side: seat.side(), time_control: setup.time_control };
        let mut process = match Process::spawn(|| self.to_command(&brief), seat.finished()).await {
            Ok(process) => process,
            Err(SpawnError::Cancelled) => return,
            Err(SpawnError::Referee(error)) => {
                return seat.abort("resources", &format!("the referee could not start a process: {error}"));
            }
            Err(SpawnError::Program(why)) => {
                seat.fail(Failure::new(
                    CANNOT_START,
                    format!("could not be started ({}: {why})", quoted(&self.command.program)),
                ));
                return seat.finished().await;
            }
        };
        process.report_to(seat.notes(), self.tracer.clone().map(|tracer| (tracer, seat.side())));
        let mut dialogue = self.protocol.dialogue(brief);
        seat.ready();
        process.meanwhile(seat.started()).await;
        process.send(&dialogue.begin());
        while process.meanwhile(seat.next_turn()).await {
            play_turn(&seat, &mut process, &mut *dialogue).await;
        }
        process.send(&dialogue.end(&seat.state().moves));
        process.stop().await;
    }
}

async fn play_turn(seat: &Seat, process: &mut Process, dialogue: &mut dyn Dialogue) {
    let state = seat.state();
    process.send(&dialogue.prompt(&state.moves, seat.start_clock(), state.clocks[seat.side()]));
    let answer: Result<String, Silence> = tokio::select! {
        biased;
        answer = process.read_line() => answer,
        () = seat.finished() => return,
    };
    match answer {
        Ok(line) => {
            let stamp = seat.clock().stamp();
            process.collect_stderr();
            let _ = seat.submit(&line, stamp);
        }
        Err(silence) => {
            seat.stop_clock();
            seat.fail(process.diagnose(silence).await);
        }
    }
}

impl Bot for Program {
    fn terms(&self) -> Terms {
        Terms { startup: self.startup, takes_back: false, pool: Some(Pool::Processes) }
    }

    fn check(&self, rules: &Rules, has_opening: bool) -> Result<(), String> {
        self.protocol.check(rules, has_opening)
    }

    fn play(&self, seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(self.play_game(seat))
    }
}
