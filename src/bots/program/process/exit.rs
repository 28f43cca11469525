//! What an exit status says.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::Signal;

use crate::game::Failure;

/// How a program's output came to end: with this status, or while it still ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Departure(pub(super) Option<ExitStatus>);

impl Departure {
    /// Whether it died of a signal that asks it to stop, or passed one on as a shell does.
    pub fn was_asked(self) -> bool {
        let number = self.0.and_then(|status| status.signal().or(status.code().map(|code| code - 128)));
        matches!(number.and_then(Signal::from_named_raw), Some(Signal::TERM | Signal::INT | Signal::HUP))
    }

    /// Shells and `env` exit so when they cannot run a command.
    pub fn is_a_launchers_failure(self) -> bool {
        matches!(self.0.and_then(|status| status.code()), Some(126 | 127))
    }
}

pub fn describe_exit(status: ExitStatus, is_sandboxed: bool) -> Failure {
    // Bubblewrap passes a signal on as a shell does.
    let passed_on = status.code().filter(|code| is_sandboxed && (129..=192).contains(code)).map(|code| code - 128);
    let Some(number) = status.signal().or(passed_on) else {
        let detail = if status.success() { "exited" } else { "crashed" };
        return Failure::new(
            detail,
            format!("exited with status {} instead of answering", status.code().unwrap_or(-1)),
        );
    };
    let name = match Signal::from_named_raw(number) {
        Some(Signal::ABORT) => " (SIGABRT)",
        Some(Signal::BUS) => " (SIGBUS)",
        Some(Signal::FPE) => " (SIGFPE)",
        Some(Signal::ILL) => " (SIGILL)",
        Some(Signal::KILL) => " (SIGKILL)",
        Some(Signal::SEGV) => " (SIGSEGV)",
        Some(Signal::TERM) => " (SIGTERM)",
        _ => "",
    };
    Failure::new("crashed", format!("was killed by signal {number}{name}"))
}
