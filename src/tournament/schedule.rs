//! Who plays whom, worked out from a game's number. Stored games are known by those numbers, so
//! the order here must never change.
//!
//! A *table* is a set of agents that meet. It plays a *rotation*: one game with each of them as X.

use super::lineup::Lineup;
use super::plan::{Plan, RandomChoice, TournamentFormat};
use super::table_design::{self, TableDesign};
use crate::game::{Labels, TournamentId};
use crate::random::Rng;

const ORDINALS: [&str; 10] =
    ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth", "Ninth", "Tenth"];

const THIRD_PLACE: &str = "Third Place Match";

#[derive(Clone, Debug)]
pub(super) struct Round {
    pub name: String,
    pub is_last: bool,
    pub groups: Vec<RoundGroup>,
}

#[derive(Clone, Debug)]
pub(super) struct RoundGroup {
    pub name: String,
    /// Indices into the plan's agents.
    pub members: Vec<usize>,
    /// For games of three or more. It has indices into `members`.
    design: Option<TableDesign>,
}

/// One game of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct GamePairing {
    pub agents: Lineup,
    /// Which of its table's rotations it is in. That decides its opening.
    pub opening: u32,
    /// How many games of its rotation come before it.
    pub turn: u32,
    /// How many games its rotation has.
    pub rotation_games: u32,
}

impl GamePairing {
    /// Stands for the game's rotation in the round with the index `stage`. It goes by the agents' names, so that it stays
    /// the same when other agents come or go.
    pub fn table_key(&self, plan: &Plan, stage: usize) -> u64 {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&(stage as u64).to_le_bytes()).update(&self.opening.to_le_bytes());
        let mut agents = self.agents;
        sort_by_name(plan, &mut agents);
        for &agent in agents.iter() {
            hasher.update(blake3::hash(plan.agents[agent].name.as_bytes()).as_bytes());
        }
        let hash = hasher.finalize();
        u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

fn sort_by_name(plan: &Plan, agents: &mut [usize]) {
    agents.sort_by_key(|&agent| &plan.agents[agent].name);
}

/// How many tables each pair should share, in games of three or more.
fn tables_per_pair(plan: &Plan) -> u32 {
    plan.games_per_pair.div_ceil(plan.players_per_game as u32)
}

fn pairings(plan: &Plan, members: usize) -> u64 {
    let others = members.saturating_sub(1) as u64;
    if plan.format == TournamentFormat::Gauntlet { others } else { members as u64 * others / 2 }
}

pub(super) fn games_in_group(plan: &Plan, members: usize) -> u64 {
    match plan.players_per_game {
        1 if !plan.is_match() => (members as u64).saturating_mul(plan.games_per_pair.into()),
        1 | 2 => pairings(plan, members).saturating_mul(plan.games_per_pair.into()),
        seats => table_design::table_count(members, seats, tables_per_pair(plan)).saturating_mul(seats as u64),
    }
}

/// The sizes are as equal as possible, and as near to four.
fn group_sizes(agents: usize) -> Vec<usize> {
    let groups = ((agents + 2) / 4).max(1);
    (0..groups).map(|group| agents / groups + usize::from(group < agents % groups)).collect()
}

/// The number of games in the whole tournament, which no result changes.
pub fn total_games(plan: &Plan) -> u64 {
    if plan.format != TournamentFormat::Groups {
        return games_in_group(plan, plan.agents.len());
    }
    let given: Vec<_> = plan.groups.iter().map(|group| group.agents.len()).collect();
    let mut sizes = if given.is_empty() { group_sizes(plan.agents.len()) } else { given };
    let mut games = 0_u64;
    loop {
        for &size in &sizes {
            games = games.saturating_add(games_in_group(plan, size));
        }
        if let [size] = sizes[..] {
            // The final round has a championship, and a match for third place if there are enough agents.
            let finals = if size >= 4 { 2 } else { 1 };
            return games.saturating_add(games_in_group(plan, 2) * finals);
        }
        // The best two of each group advance.
        sizes = group_sizes(2 * sizes.len());
    }
}

pub(super) fn first_round(plan: &Plan) -> Round {
    let everyone: Vec<_> = (0..plan.agents.len()).collect();
    let name = match plan.format {
        TournamentFormat::Groups if plan.groups.is_empty() => return drawn_round(plan, 0, everyone),
        TournamentFormat::Groups => {
            let index_of = |name: &String| plan.agents.iter().position(|agent| agent.name == *name);
            let groups = plan
                .groups
                .iter()
                .map(|group| RoundGroup::new(group.name.clone(), group.agents.iter().filter_map(index_of).collect()));
            return Round { name: round_name(0), is_last: false, groups: groups.collect() };
        }
        TournamentFormat::RoundRobin => "Round Robin",
        TournamentFormat::Gauntlet => "Gauntlet",
        TournamentFormat::Match { .. } => "Match",
    };
    let mut all = RoundGroup::new("All".into(), everyone);
    if plan.players_per_game > 2 {
        sort_by_name(plan, &mut all.members);
        plan.rng(RandomChoice::Circle, 0).shuffle(&mut all.members);
        all.design = Some(TableDesign::new(all.members.len(), plan.players_per_game, tables_per_pair(plan)));
    }
    Round { name: name.into(), is_last: true, groups: vec![all] }
}

/// The round with this `index`. `rankings` has the agents of each group of the previous round, best first.
pub(super) fn next_round(plan: &Plan, index: usize, rankings: &[Vec<usize>]) -> Round {
    let [ranking] = rankings else {
        return drawn_round(plan, index, rankings.iter().flat_map(|ranking| ranking.iter().take(2).copied()).collect());
    };
    let finals = ["Championship", THIRD_PLACE].into_iter().zip(ranking.chunks_exact(2));
    let groups = finals.map(|(name, pair)| RoundGroup::new(name.into(), pair.into()));
    Round { name: "Final Round".into(), is_last: true, groups: groups.collect() }
}

fn drawn_round(plan: &Plan, index: usize, mut agents: Vec<usize>) -> Round {
    plan.rng(RandomChoice::Groups, index as u32).shuffle(&mut agents);
    let sizes = group_sizes(agents.len()).into_iter().enumerate();
    let groups =
        sizes.map(|(group, size)| RoundGroup::new(format!("Group {}", letters(group)), agents.drain(..size).collect()));
    Round { name: round_name(index), is_last: false, groups: groups.collect() }
}

fn round_name(index: usize) -> String {
    ORDINALS.get(index).map_or_else(|| format!("Round {}", index + 1), |ordinal| format!("{ordinal} Round"))
}

/// A to Z, then AA.
fn letters(index: usize) -> String {
    let prefix = (index / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{prefix}{}", char::from(b'A' + (index % 26) as u8))
}

impl RoundGroup {
    fn new(name: String, members: Vec<usize>) -> Self {
        Self { name, members, design: None }
    }

    /// `first_number` is the tournament's number for the group's first game.
    pub fn pairing(&self, plan: &Plan, first_number: u32, game: u32) -> GamePairing {
        match &self.design {
            Some(design) => self.game_of_many(plan, design, game),
            None if plan.players_per_game == 1 => self.game_of_one(game),
            None => self.game_of_two(plan, first_number, game),
        }
    }

    /// All agents play one deal before any plays the next.
    fn game_of_one(&self, game: u32) -> GamePairing {
        let count = self.members.len() as u32;
        let agents = Lineup::from_iter([self.members[(game % count) as usize]]);
        GamePairing { agents, opening: game / count, turn: 0, rotation_games: 1 }
    }

    fn game_of_many(&self, plan: &Plan, design: &TableDesign, game: u32) -> GamePairing {
        let seats = plan.players_per_game as u32;
        let (places, opening) = design.table(game / seats);
        let agents = places.iter().map(|&place| self.members[place]).collect();
        let mut pairing = GamePairing { agents, opening, turn: game % seats, rotation_games: seats };
        // A rotation keeps each agent's neighbours, so those are drawn for each table.
        sort_by_name(plan, &mut pairing.agents);
        Rng::new(plan.seed, pairing.table_key(plan, 0)).shuffle(&mut pairing.agents);
        pairing.agents.rotate_left(pairing.turn as usize);
        pairing
    }

    /// Each pairing plays two games before any plays a third, so that standings mean something early.
    fn game_of_two(&self, plan: &Plan, first_number: u32, game: u32) -> GamePairing {
        let count = pairings(plan, self.members.len()) as u32;
        let opening = game / (2 * count);
        let rest = game % (2 * count);
        let is_odd_game_out = 2 * opening + 1 == plan.games_per_pair;
        let (index, is_return) = if is_odd_game_out { (rest, false) } else { (rest / 2, rest % 2 == 1) };
        let places = match plan.format {
            TournamentFormat::Gauntlet => [0, index as usize + 1],
            _ => circle_pair(self.members.len(), index as usize),
        };
        let is_drawn_reversed = plan.random_assignment && plan.rng(RandomChoice::Sides, first_number + index).coin();
        let [x, o] = places.map(|place| self.members[place]);
        GamePairing {
            agents: Lineup::from_iter(if is_return == is_drawn_reversed { [x, o] } else { [o, x] }),
            opening,
            turn: is_return.into(),
            rotation_games: if is_odd_game_out { 1 } else { 2 },
        }
    }
}

/// The circle method: neighbours in the order seldom share an agent, so they can be played at
/// once, and each agent has X first about half the time.
fn circle_pair(agents: usize, index: usize) -> [usize; 2] {
    let on_circle = agents - 1 + agents % 2;
    let turn = index / (agents / 2);
    let distance = index % (agents / 2) + agents % 2;
    match distance {
        0 if turn.is_multiple_of(2) => [turn, on_circle],
        0 => [on_circle, turn],
        _ => [(turn + distance) % on_circle, (turn + on_circle - distance) % on_circle],
    }
}

/// No round has a longer name, nor does any generated group.
pub(super) const LONGEST_NAME: &str = THIRD_PLACE;

/// The labels by which a tournament's game can be found.
pub(super) fn labels(tournament: TournamentId, round: &str, group: &str, agents: &[&str]) -> Labels {
    let place = [("tournament", tournament.to_string()), ("round", round.into()), ("group", group.into())];
    let agents = agents.iter().map(|name| (format!("agent:{name}"), String::new()));
    place.map(|(key, value)| (key.into(), value)).into_iter().chain(agents).collect()
}
