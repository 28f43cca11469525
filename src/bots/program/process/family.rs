//! The process groups of one program, and the signals that stop, continue and end them.
//!
//! SIGSTOP to a group also reaches a child that is being forked, so nothing escapes it but by leaving the group.
//! SIGCONT does not, so a child whose fork outlasts a whole pause is born stopped, and must be continued again.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::guardian::Lifeline;
use super::hold::Hold;

/// A shorter pause is over before the warden looks at it.
const BRIEF_PAUSE: Duration = Duration::from_millis(2);

/// After this many brief ones in a row, the signals cost more than the moves between them do.
const RAPID_STREAK: u32 = 8;

/// Enough for a process of several gigabytes.
const LONGEST_FORK: Duration = Duration::from_millis(50);

/// Shared with the warden. One lock orders the signals, so that no late SIGSTOP can follow a turn's SIGCONT.
pub struct Family(Mutex<Groups>);

struct Groups {
    /// The one that the program starts in. `None` once it is empty.
    main: Option<Pid>,
    /// All that end with the program, in that order.
    own: Vec<Pid>,
    /// Others that its processes were found in.
    strays: HashSet<Pid>,
    is_sandboxed: bool,
    lifeline: Lifeline,
    pause: Option<Pause>,
    has_been_paused: bool,
    brief_pauses: u32,
    /// When the last pause ended that a fork could have outlasted.
    short_pause_ended: Option<Instant>,
}

struct Pause {
    since: Instant,
    /// Its SIGSTOP is left to the warden, in case the pause ends first.
    is_deferred: bool,
    hold: Option<Hold>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    AtOnce,
    /// The opponent can spare the time until the warden's next visit.
    UnlessRapid,
}

impl Family {
    pub(super) fn new(main: Pid, own: Vec<Pid>, lifeline: Lifeline) -> Self {
        let mut groups = Groups {
            main: Some(main),
            own,
            strays: HashSet::new(),
            is_sandboxed: false,
            lifeline,
            pause: None,
            has_been_paused: false,
            brief_pauses: 0,
            short_pause_ended: None,
        };
        groups.tell_guardian();
        Self(Mutex::new(groups))
    }

    /// `init` is the sandbox's first process, which leads a session.
    pub(super) fn move_to_sandbox(&self, init: Pid) {
        let mut groups = self.0.lock();
        (groups.main, groups.is_sandboxed) = (Some(init), true);
        groups.own.insert(0, init);
        groups.tell_guardian();
    }

    pub fn main_group(&self) -> Option<Pid> {
        self.0.lock().main
    }

    pub fn pause(&self, urgency: Urgency) {
        let mut groups = self.0.lock();
        if groups.pause.is_none() && !groups.own.is_empty() {
            let is_deferred = urgency == Urgency::UnlessRapid && groups.brief_pauses >= RAPID_STREAK;
            groups.has_been_paused = true;
            groups.pause = Some(Pause { since: Instant::now(), is_deferred, hold: None });
            if !is_deferred {
                send(Signal::STOP, groups.to_pause());
            }
        }
    }

    pub fn resume(&self) {
        let mut groups = self.0.lock();
        let Some(pause) = groups.pause.take() else { return };
        groups.brief_pauses =
            if pause.since.elapsed() < BRIEF_PAUSE { RAPID_STREAK.min(groups.brief_pauses + 1) } else { 0 };
        if !pause.is_deferred {
            send(Signal::CONT, groups.to_pause());
            groups.short_pause_ended = (pause.since.elapsed() < LONGEST_FORK).then(Instant::now);
        }
    }

    /// Whether a child may just now have been born stopped, in a turn that is not brief.
    pub fn may_have_left_one_stopped(&self) -> bool {
        let groups = self.0.lock();
        let is_recent = |ended: Instant| (BRIEF_PAUSE..LONGEST_FORK).contains(&ended.elapsed());
        groups.pause.is_none() && groups.short_pause_ended.is_some_and(is_recent)
    }

    /// The start of the current pause, if that is no longer brief. It is deferred no more.
    pub fn enforce_pause(&self) -> Option<Instant> {
        let mut groups = self.0.lock();
        let pause = groups.pause.as_mut().filter(|pause| pause.since.elapsed() >= BRIEF_PAUSE)?;
        let since = pause.since;
        if std::mem::take(&mut pause.is_deferred) {
            send(Signal::STOP, groups.to_pause());
        }
        Some(since)
    }

    /// Has a group that is new stopped and continued with the rest, if the program is one that gets paused.
    /// Returns whether it was stopped just now.
    pub fn catch(&self, group: Pid) -> bool {
        let mut groups = self.0.lock();
        let has_room = groups.is_sandboxed || groups.own.len() + groups.strays.len() < Lifeline::MAX_GROUPS;
        let is_wanted = groups.has_been_paused && has_room && groups.main != Some(group);
        if !(is_wanted && groups.strays.insert(group)) {
            return false;
        }
        if !groups.is_sandboxed {
            groups.tell_guardian();
        }
        // A process that was leaving its group as that was stopped has missed the SIGCONT.
        send(if groups.is_stopped() { Signal::STOP } else { Signal::CONT }, [&group]);
        groups.is_stopped()
    }

    /// Stops or continues a known group once more, as the program now should be, if it is one that gets paused.
    pub fn remind(&self, group: Pid) {
        let groups = self.0.lock();
        if groups.has_been_paused && (groups.main == Some(group) || groups.strays.contains(&group)) {
            send(if groups.is_stopped() { Signal::STOP } else { Signal::CONT }, [&group]);
        }
    }

    /// Holds these threads for the rest of the pause. None may be a child of the referee's own.
    pub fn hold(&self, threads: Vec<Pid>) {
        if let Some(Pause { hold, .. }) = &mut self.0.lock().pause {
            *hold = hold.take().or_else(Hold::begin);
            hold.iter().for_each(|hold| hold.add(threads.clone()));
        }
    }

    /// The id of a group that is empty may be given to a stranger's.
    pub fn forget_empty_groups(&self) {
        let is_empty = |id: &Pid| test_kill_process_group(*id).is_err();
        let known: Vec<_> = {
            let groups = self.0.lock();
            groups.to_pause().copied().collect()
        };
        let empty: Vec<_> = known.into_iter().filter(is_empty).collect();
        if !empty.is_empty() {
            let mut groups = self.0.lock();
            empty.iter().for_each(|id| _ = groups.strays.remove(id));
            groups.own.retain(|id| !empty.contains(id));
            groups.main.take_if(|id| empty.contains(id));
            groups.tell_guardian();
        }
    }

    /// Call it once the program has been waited for: its id is then free, unless a group that it made lives on.
    pub(super) fn forget_program(&self) {
        let mut groups = self.0.lock();
        groups.own.retain(|&id| test_kill_process_group(id).is_ok());
        groups.tell_guardian();
    }

    pub(super) fn terminate(&self) {
        send(Signal::TERM, &self.0.lock().own);
    }

    /// No signal follows this one.
    pub fn kill(&self) {
        let mut groups = self.0.lock();
        send(Signal::KILL, groups.to_kill());
        (groups.main, groups.pause, groups.has_been_paused) = (None, None, false);
        groups.own.clear();
        groups.strays.clear();
    }
}

impl Groups {
    fn is_stopped(&self) -> bool {
        self.pause.as_ref().is_some_and(|pause| !pause.is_deferred)
    }

    fn to_pause(&self) -> impl Iterator<Item = &Pid> {
        self.main.iter().chain(&self.strays)
    }

    /// A sandbox's strays end with its first process.
    fn to_kill(&self) -> impl Iterator<Item = &Pid> {
        self.strays.iter().take_while(|_| !self.is_sandboxed).chain(&self.own)
    }

    fn tell_guardian(&mut self) {
        let ids: Vec<_> = self.to_kill().copied().collect();
        self.lifeline.tell(ids.into_iter());
    }
}

fn send<'a>(signal: Signal, groups: impl IntoIterator<Item = &'a Pid>) {
    for &group in groups {
        let _ = kill_process_group(group, signal);
    }
}
