//! Seats agents at tables of three or more, so that all play equally often, and meet each other about equally often.
//! Stored games are known by their numbers, so the tables that it gives must never change.
//!
//! A small field plays every possible table. A larger one stands in a circle. A *pattern* is a set of places on that
//! circle, and it gives one table for each way of turning it. How often two agents meet then depends only on the
//! distance between them, so the patterns are chosen to have each distance equally often.

use super::lineup::Lineup;
use crate::random::Rng;

/// A field with no more possible tables than this plays them all.
const MAX_COMPLETE_TABLES: u64 = 21;

/// Bounds the work of choosing patterns. A schedule with more tables than this uses its patterns again.
const MAX_DISTINCT_TABLES: usize = 1 << 16;

/// The search moves this many places, or fewer in a circle so large that it would take over [`MAX_SEARCH_WORK`].
const MAX_SEARCH_STEPS: usize = 2000;
const MAX_SEARCH_WORK: usize = 1 << 22;

#[derive(Clone, Debug)]
pub(super) enum TableDesign {
    /// Every possible table.
    Complete(Vec<Lineup>),
    Circle {
        agents: usize,
        patterns: Vec<Lineup>,
    },
}

/// How many tables it takes for each pair to share about `meetings` of them.
pub(super) fn table_count(agents: usize, seats: usize, meetings: u32) -> u64 {
    if agents < seats {
        return 0;
    }
    match possible_tables(agents, seats) {
        Some(tables) => {
            let meetings_in_one_pass = tables * ordered_pairs(seats) / ordered_pairs(agents);
            tables * u64::from(meetings).div_ceil(meetings_in_one_pass)
        }
        None => pattern_count(agents, seats, meetings).saturating_mul(agents as u64),
    }
}

fn ordered_pairs(count: usize) -> u64 {
    count as u64 * (count as u64 - 1)
}

/// `None` if there are too many to play them all.
fn possible_tables(agents: usize, seats: usize) -> Option<u64> {
    let mut tables = 1;
    for chosen in 0..seats.min(agents - seats) as u64 {
        tables = tables * (agents as u64 - chosen) / (chosen + 1);
        if tables > MAX_COMPLETE_TABLES {
            return None;
        }
    }
    Some(tables)
}

fn pattern_count(agents: usize, seats: usize, meetings: u32) -> u64 {
    u64::from(meetings).saturating_mul(agents as u64 - 1).div_ceil(ordered_pairs(seats))
}

impl TableDesign {
    /// There must be at least as many `agents` as `seats`. May take some milliseconds.
    pub fn new(agents: usize, seats: usize, meetings: u32) -> Self {
        if possible_tables(agents, seats).is_some() {
            let sets = (0..1_u32 << agents).filter(|set| set.count_ones() as usize == seats);
            return Self::Complete(
                sets.map(|set| (0..agents).filter(|agent| set >> agent & 1 == 1).collect()).collect(),
            );
        }
        let count = pattern_count(agents, seats, meetings).min(MAX_DISTINCT_TABLES.div_ceil(agents) as u64);
        Self::Circle { agents, patterns: choose_patterns(agents, seats, count as usize) }
    }

    /// The table with this `index`, and the number of its pass. In each pass, all agents have equally many tables.
    pub fn table(&self, index: u32) -> (Lineup, u32) {
        let index = index as usize;
        match self {
            Self::Complete(tables) => (tables[index % tables.len()], (index / tables.len()) as u32),
            Self::Circle { agents, patterns } => {
                let pass = index / agents;
                (patterns[pass % patterns.len()].iter().map(|place| (place + index) % agents).collect(), pass as u32)
            }
        }
    }
}

/// Adds each place where it does least harm, and then moves places at random to wherever they do no more.
fn choose_patterns(agents: usize, seats: usize, count: usize) -> Vec<Lineup> {
    // The design is the same for every seed. The seed decides who stands where.
    let mut rng = Rng::new(0, 0);
    let mut meetings = MeetingsByDistance(vec![0; agents]);
    let mut patterns = vec![Vec::new(); count];
    for pattern in &mut patterns {
        for _ in 0..seats {
            meetings.add_best_place(pattern, &mut rng);
        }
    }
    for step in 0..MAX_SEARCH_STEPS.min(MAX_SEARCH_WORK / (agents * seats)) {
        let pattern = &mut patterns[step % count];
        if let Some(place) = rng.take(pattern) {
            meetings.change(pattern, place, -1);
            meetings.add_best_place(pattern, &mut rng);
        }
    }
    patterns.into_iter().map(Lineup::from_iter).collect()
}

/// How many tables an agent shares with the one that is each number of places further round the circle.
struct MeetingsByDistance(Vec<i64>);

impl MeetingsByDistance {
    fn add_best_place(&mut self, pattern: &mut Vec<usize>, rng: &mut Rng) {
        let mut least_harm = i64::MAX;
        let mut best = Vec::new();
        for place in (0..self.0.len()).filter(|place| !pattern.contains(place)) {
            let harm = self.change(pattern, place, 1);
            self.change(pattern, place, -1);
            if harm < least_harm {
                least_harm = harm;
                best.clear();
            }
            if harm == least_harm {
                best.push(place);
            }
        }
        if let Some(&place) = rng.pick(&best) {
            self.change(pattern, place, 1);
            pattern.push(place);
        }
    }

    /// Counts the meetings of `place` with `pattern` once more, or once less. Returns the growth in the sum of the
    /// counts' squares, which is least when they are even.
    fn change(&mut self, pattern: &[usize], place: usize, by: i64) -> i64 {
        let agents = self.0.len();
        let mut growth = 0;
        for &other in pattern {
            let distance = place.abs_diff(other);
            for distance in [distance, agents - distance] {
                growth += 2 * by * self.0[distance] + 1;
                self.0[distance] += by;
            }
        }
        growth
    }
}
