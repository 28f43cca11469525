//! The warden's visits to one program.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::census::{Census, Member, Root, Survey};
use super::procfs::{Stat, State};
use super::turns::Glance;
use super::ward::Ward;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);

/// How long one visit goes on after processes that fork into new groups.
const LONGEST_CHASE: Duration = Duration::from_millis(10);

/// A program that uses this much CPU in a pause, once it has been stopped again, wakes itself.
const RESTLESS_CPU: Duration = Duration::from_millis(2);

/// After a visit, a program waits this many times as long for the next. So none can keep the warden from the others.
const REST_FACTOR: u32 = 3;

/// How long the shared memory of a program that is not growing goes unmeasured, if no limit needs it.
const SHARING_INTERVAL: Duration = Duration::from_secs(1);

pub struct Round {
    ward: Weak<Ward>,
    rests_until: Instant,
    next_sample: Instant,
    latest: Census,
    /// The last two censuses were alike, so they missed no process.
    is_settled: bool,
    /// The pause that was last checked, and the CPU time at its first check.
    checked_pause: Option<(Instant, Duration)>,
    is_restless: bool,
    /// When sharing was last measured, and what was resident then.
    sharing: Option<(Instant, u64)>,
    has_sought_orphans: bool,
}

impl Round {
    pub fn new(ward: &Arc<Ward>) -> Self {
        let now = Instant::now();
        Self {
            ward: Arc::downgrade(ward),
            rests_until: now,
            next_sample: now,
            latest: Census::default(),
            is_settled: false,
            checked_pause: None,
            is_restless: false,
            sharing: None,
            has_sought_orphans: false,
        }
    }

    /// Returns whether the program is still there.
    pub fn visit(&mut self) -> bool {
        let Some(ward) = self.ward.upgrade() else { return false };
        let (pause, now) = (ward.family.enforce_pause(), Instant::now());
        if now < self.rests_until {
            return true;
        }
        let wants_glance = ward.turns.lock().wants_glance(now);
        let wants_sample = now >= self.next_sample;
        if wants_sample {
            // Less half a tick, so that the visits fall due on time.
            self.next_sample = now + SAMPLE_INTERVAL - super::TICK / 2;
        }
        let may_have_changed = || !self.is_settled || self.latest.has_run_since();
        let is_unstopped = pause.is_some() && self.latest.members.iter().any(Member::is_awake);
        let wants_check = wants_sample || pause.is_some() || ward.family.may_have_left_one_stopped();
        if wants_glance || is_unstopped || (wants_check && may_have_changed()) {
            self.count(&ward, wants_glance, pause.is_some());
            let cpu = ward.record(&self.latest);
            if wants_glance {
                ward.turns.lock().add(glance(&self.latest, cpu, now));
            }
            match pause {
                Some(since) => self.keep_stopped(&ward, since, cpu),
                None => self.remind(&ward, |member| member.stat.state == State::Stopped),
            }
            self.measure(&ward, now);
            self.rests_until = Instant::now() + (now.elapsed() * REST_FACTOR).min(SAMPLE_INTERVAL * 10);
        }
        true
    }

    /// Takes a census, and stops each new group of a paused program on the way.
    fn count(&mut self, ward: &Ward, times_waits: bool, is_paused: bool) {
        let (roots, give_up) = (ward.roots.lock().clone(), Instant::now() + LONGEST_CHASE);
        let survey = Survey { roots: &roots, init: ward.init, most_tasks: ward.caps.tasks_to_count(), times_waits };
        loop {
            let mut has_caught = false;
            let census = survey.take(|id, stat: &Stat| {
                // Outside a sandbox, a process may join a group that is not the program's.
                has_caught |= (ward.init.is_some() || stat.group == id) && ward.family.catch(stat.group);
            });
            let is_on_the_run = has_caught || (is_paused && !census.has_the_members_of(&self.latest));
            self.is_settled = census.has_the_members_of(&self.latest) && census.cpu() == self.latest.cpu();
            self.latest = census;
            if !is_on_the_run || Instant::now() >= give_up {
                break;
            }
            // Stopped, it would let those that have ended pile up, and each census would take longer than the last.
            if let Some(init) = self.latest.members.iter().find(|member| member.is_init && has_caught) {
                let _ = kill_process(init.id, Signal::CONT);
            }
        }
        ward.family.forget_empty_groups();
        if ward.init.is_none() {
            self.remember_members(ward, roots.first());
        }
    }

    fn remember_members(&mut self, ward: &Ward, first: Option<&Root>) {
        let mut roots: Vec<_> = self.latest.members.iter().map(Member::as_root).collect();
        // A launcher may leave the playing to its child, and be gone before that was ever seen.
        let is_there = |member: &Member| Some(&member.as_root()) == first && member.stat.state != State::Dead;
        if !self.has_sought_orphans && !self.latest.members.iter().any(is_there) {
            (self.has_sought_orphans, self.is_settled) = (true, false);
            roots.extend(ward.family.main_group().map(Root::all_in).unwrap_or_default());
        }
        *ward.roots.lock() = roots.into();
    }

    fn remind(&self, ward: &Ward, is_amiss: impl Fn(&Member) -> bool) {
        let amiss = self.latest.members.iter().filter(|member| is_amiss(member));
        let groups: HashSet<Pid> = amiss.map(|member| member.stat.group).collect();
        groups.into_iter().for_each(|group| ward.family.remind(group));
    }

    fn keep_stopped(&mut self, ward: &Ward, since: Instant, cpu: Duration) {
        self.remind(ward, Member::is_awake);
        self.checked_pause.take_if(|(checked, _)| *checked != since);
        let (_, cpu_at_first) = *self.checked_pause.get_or_insert((since, cpu));
        self.is_restless |= ward.init.is_some() && cpu > cpu_at_first + RESTLESS_CPU;
        if self.is_restless {
            let loose = self.latest.threads().filter(|thread| !matches!(thread.state, State::Traced | State::Dead));
            ward.family.hold(loose.map(|thread| thread.id).collect());
        }
    }

    fn measure(&mut self, ward: &Ward, now: Instant) {
        let (census, breach) = (&self.latest, ward.caps.breach(&self.latest));
        let at_most = census.memory_at_most().resident;
        let is_well_over = |other: u64| at_most > other + other / 32;
        let is_due = self.sharing.is_none_or(|(at, then)| now >= at + SHARING_INTERVAL || is_well_over(then));
        if is_well_over(ward.peak_memory_bytes()) && (is_due || breach.is_some()) {
            self.sharing = Some((now, at_most));
            ward.record_memory(census.measure_memory().resident);
        }
        breach.into_iter().for_each(|failure| ward.condemn(failure));
    }
}

fn glance(census: &Census, cpu: Duration, at: Instant) -> Glance {
    Glance {
        at,
        cpu,
        core_waits: census.threads().map(|thread| (thread.id, thread.core_wait)).collect(),
        runnable: census.threads().filter(|thread| thread.state == State::Runnable).map(|thread| thread.id).collect(),
    }
}
