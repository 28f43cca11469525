//! What a program does with its turns, from glances at it. There is no I/O here.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::game::Activity;

const LONGEST_INTERVAL: Duration = Duration::from_millis(50);

/// After a longer gap, it was the referee that stalled.
const LONGEST_GAP: Duration = Duration::from_secs(1);

pub struct Glance {
    pub at: Instant,
    pub cpu: Duration,
    /// By thread.
    pub core_waits: HashMap<Pid, Duration>,
    pub runnable: HashSet<Pid>,
}

/// One game's.
#[derive(Default)]
pub struct Turns {
    open: Option<Open>,
    latest: Spent,
    /// The last before that of which anything is known.
    earlier: Option<Activity>,
    earlier_core_wait: Duration,
}

struct Open {
    began: Instant,
    interval: Duration,
    glance: Option<Glance>,
}

#[derive(Clone, Copy, Default)]
struct Spent {
    watched: Duration,
    /// The part of that in which some thread was ready to run.
    wanted: Duration,
    /// The part of that in which it is known to have run or waited. Children that come and go may leave no trace.
    accounted: Duration,
    cpu: Duration,
    /// How long it has been asleep without a break.
    last_sleep: Duration,
}

impl Turns {
    pub fn begin(&mut self, now: Instant, limit: Option<Duration>) {
        let ended = std::mem::take(&mut self.latest);
        let interval = limit.map_or(LONGEST_INTERVAL, |limit| LONGEST_INTERVAL.min(limit / 5));
        // The last turn on a clock may be too short to look at, and then the ones that used it up tell more.
        self.earlier = ended.activity().or(self.earlier);
        self.earlier_core_wait += ended.core_wait();
        self.open = Some(Open { began: now, interval, glance: None });
    }

    pub fn end(&mut self) {
        self.open = None;
    }

    pub fn wants_glance(&self, now: Instant) -> bool {
        let due = |open: &Open| open.glance.as_ref().map_or(open.began, |glance| glance.at) + open.interval;
        self.open.as_ref().is_some_and(|open| now >= due(open))
    }

    pub fn add(&mut self, glance: Glance) {
        let Some(open) = self.open.as_mut().filter(|open| glance.at >= open.began) else { return };
        if let Some(before) = open.glance.as_ref().filter(|before| glance.at - before.at <= LONGEST_GAP) {
            self.latest.add(before, &glance);
        }
        open.glance = Some(glance);
    }

    pub fn activity(&self) -> Option<Activity> {
        self.latest.activity().or(self.earlier)
    }

    pub fn core_wait(&self) -> Duration {
        self.earlier_core_wait + self.latest.core_wait()
    }
}

impl Spent {
    fn add(&mut self, before: &Glance, after: &Glance) {
        let (span, cpu) = (after.at - before.at, after.cpu.saturating_sub(before.cpu));
        let wait_of = |(thread, wait): (_, &Duration)| {
            wait.saturating_sub(before.core_waits.get(thread).copied().unwrap_or_default())
        };
        // The kernel counts a wait only once it is over.
        let accounted = if before.runnable.is_disjoint(&after.runnable) {
            span.min(cpu + after.core_waits.iter().map(wait_of).sum::<Duration>())
        } else {
            span
        };
        let wanted = if before.runnable.is_empty() || after.runnable.is_empty() { accounted } else { span };
        self.accounted += accounted;
        self.watched += span;
        self.wanted += wanted;
        self.cpu += cpu;
        self.last_sleep = if wanted < span / 10 { self.last_sleep + span } else { Duration::ZERO };
    }

    /// Its threads' waits for each other are its own doing, so this is only what it lacked of one whole core.
    fn core_wait(&self) -> Duration {
        self.accounted.saturating_sub(self.cpu)
    }

    fn activity(&self) -> Option<Activity> {
        if self.watched.is_zero() {
            None
        } else if self.wanted < self.watched / 2 || self.last_sleep >= self.watched / 5 {
            Some(Activity::Asleep)
        } else if self.core_wait() >= self.watched / 3 {
            Some(Activity::WaitingForCore)
        } else {
            Some(Activity::Computing)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    /// Each step is 50 ms: what it gets of the CPU, what its waits come to, and whether it is then runnable.
    fn play(turns: &mut Turns, phases: &[(usize, (u64, u64, bool))]) {
        let (mut at, mut cpu, mut wait) = (Instant::now(), Duration::ZERO, Duration::ZERO);
        turns.begin(at, Some(ms(1000)));
        for (ran, waited, is_runnable) in phases.iter().flat_map(|&(count, step)| std::iter::repeat_n(step, count)) {
            (at, cpu, wait) = (at + ms(50), cpu + ms(ran), wait + ms(waited));
            turns.add(Glance {
                at,
                cpu,
                core_waits: [(Pid::INIT, wait)].into(),
                runnable: is_runnable.then_some(Pid::INIT).into_iter().collect(),
            });
        }
        turns.end();
    }

    #[test]
    fn each_way_to_spend_a_turn_is_told_apart() {
        let (spin, sleep) = ((50, 0, true), (0, 0, false));
        for (phases, activity, core_wait) in [
            (&[(21, spin)][..], Activity::Computing, 0),
            (&[(21, (50, 350, true))], Activity::Computing, 0),
            (&[(21, (40, 10, true))], Activity::Computing, 200),
            (&[(5, sleep), (16, spin)], Activity::Computing, 0),
            (&[(21, (10, 40, true))], Activity::WaitingForCore, 800),
            (&[(21, (0, 0, true))], Activity::WaitingForCore, 1000),
            (&[(21, (5, 40, false))], Activity::WaitingForCore, 800),
            (&[(21, sleep)], Activity::Asleep, 0),
            (&[(21, (8, 0, false))], Activity::Asleep, 0),
            (&[(15, spin), (6, sleep)], Activity::Asleep, 0),
        ] {
            let mut turns = Turns::default();
            play(&mut turns, phases);
            assert_eq!((turns.activity(), turns.core_wait()), (Some(activity), ms(core_wait)), "{phases:?}");
        }
    }

    #[test]
    fn children_that_leave_no_trace_of_their_time_are_not_taken_to_have_waited() {
        let (mut turns, start) = (Turns::default(), Instant::now());
        turns.begin(start, None);
        for child in 1..20 {
            let (at, runnable) = (start + ms(50) * child, Pid::from_raw(child as i32).into_iter().collect());
            turns.add(Glance { at, cpu: Duration::ZERO, core_waits: HashMap::new(), runnable });
        }
        assert_eq!((turns.activity(), turns.core_wait()), (Some(Activity::Computing), Duration::ZERO));
    }

    #[test]
    fn a_turn_too_short_to_look_at_goes_by_the_one_before() {
        let mut turns = Turns::default();
        play(&mut turns, &[]);
        assert_eq!(turns.activity(), None);
        play(&mut turns, &[(11, (0, 0, true))]);
        play(&mut turns, &[]);
        assert_eq!((turns.activity(), turns.core_wait()), (Some(Activity::WaitingForCore), ms(500)));
    }

    #[test]
    fn a_turn_is_looked_at_only_once_it_is_well_on() {
        for (limit, first_look) in [(None, 50), (Some(ms(5000)), 50), (Some(ms(100)), 20)] {
            let (mut turns, start) = (Turns::default(), Instant::now());
            turns.begin(start, limit);
            assert!(!turns.wants_glance(start + ms(first_look - 1)) && turns.wants_glance(start + ms(first_look)));
            turns.end();
            assert!(!turns.wants_glance(start + ms(9000)));
        }
    }
}
