//! Decides which of a tournament's games is next, when some of its bots are away. It has no I/O and no clock.
//!
//! The tournament's concurrency is a number of *places*, and each open game takes one. A game with an absent agent is
//! *parked* in that agent's queue, where it takes no place. Once the agent has come or its wait has timed out, its
//! queue is emptied, one game in each step.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::lineup::Lineup;
use crate::arena::Pool;
use crate::game::Tick;
use crate::rules::SideSet;

/// How many times an agent's return cancels the wait for it. Playing a game to its end resets the count.
const MAX_RETURNS: u8 = 3;

/// How many times a game may be aborted and parked again, since each time leaves a record. This is more than
/// [`MAX_RETURNS`], so that the last wait has begun by then.
const MAX_POSTPONEMENTS: u8 = 5;

/// While an agent has fewer open games than this, its parked games go before new ones. More would only hold places
/// while they queued for its bot.
const CATCH_UP_GAMES: usize = 2;

/// Enough forfeits to share a commit, and few enough to end together without holding up moves.
const MAX_OPEN_FORFEITS: usize = 64;

#[derive(Default)]
pub(super) struct PendingGames {
    settings: PendingSettings,
    /// Each agent's name, and its pool if it is a connected bot.
    agents: Vec<(String, Option<Pool>)>,
    /// Each agent has one entry for each number of seats, from 1 to `players_per_game`, that a game may need of its bot.
    /// A game needs several if its agents share a bot.
    participants: Vec<Participant>,
    /// The participants whose queues are not empty, by readiness and then with the fewest open games first.
    queues: BTreeSet<(QueueReadiness, usize, ParticipantId)>,
    /// The absent participants that have parked games, in order of their waits.
    waits: BTreeSet<(AbsenceWait, ParticipantId)>,
    /// A playable game that is waiting for a free place.
    next: Option<PendingGame>,
    places_taken: usize,
    open_forfeits: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct PendingSettings {
    pub places: usize,
    pub players_per_game: usize,
    /// A game with an absent bot may be played out by the others, so it needs a place.
    pub outlasts_no_shows: bool,
    pub join_timeout: Option<Duration>,
    /// No wait ends before this.
    pub grace_ends: Tick,
}

type ParticipantId = usize;

/// An agent's presence and games, for one number of seats that its games need.
#[derive(Default)]
struct Participant {
    is_away: bool,
    queue: VecDeque<PendingGame>,
    /// How many of its games are parked, in its own queue or in its opponents'.
    parked: usize,
    open: usize,
    wait: AbsenceWait,
    returns: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum AbsenceWait {
    #[default]
    NotBegun,
    Until(Tick),
    Over,
}

/// What can be done with the games in a participant's queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum QueueReadiness {
    Play,
    Forfeit,
    Nothing,
}

/// A game that has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PendingGame {
    pub number: u32,
    /// By side.
    participants: Lineup,
    /// How many games have been created for it, and aborted.
    pub attempt: u32,
    postponements: u8,
}

/// Permission to open a game. Return it with [`PendingGames::finish`] or [`PendingGames::postpone`].
#[derive(Debug, PartialEq, Eq)]
pub(super) struct GamePermit {
    pub game: PendingGame,
    /// How long the game's absent bots were waited for, if that wait has timed out.
    pub no_show: Option<Duration>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum SchedulerStep {
    Open(GamePermit),
    /// A game has been parked, or a wait has timed out. Take another step.
    Continue,
    /// Wait until a bot comes or goes, a permit is returned, or this time has come.
    Sleep(Option<Tick>),
}

impl PendingGame {
    pub fn can_be_postponed(&self) -> bool {
        self.postponements < MAX_POSTPONEMENTS
    }
}

impl Participant {
    fn readiness(&self) -> QueueReadiness {
        match (self.is_away, self.wait) {
            (false, _) => QueueReadiness::Play,
            (true, AbsenceWait::Over) => QueueReadiness::Forfeit,
            (true, _) => QueueReadiness::Nothing,
        }
    }
}

impl PendingGames {
    /// All agents are present at first.
    pub fn new(agents: Vec<(String, Option<Pool>)>, settings: PendingSettings) -> Self {
        let participants = (0..settings.players_per_game * agents.len()).map(|_| Participant::default()).collect();
        Self { settings, agents, participants, ..Self::default() }
    }

    /// `schedule` gives the number and the agents of the next game that is due, if there is one yet.
    /// Input that arrived after `read_up_to` may still be unread, so no later deadline counts as passed.
    pub fn step(
        &mut self,
        now: Tick,
        read_up_to: Tick,
        schedule: impl FnOnce() -> Option<(u32, Lineup)>,
    ) -> SchedulerStep {
        // Every wait that has timed out is marked before any forfeit, so that no absent agent beats another.
        if let Some((deadline, id)) = self.next_deadline()
            && deadline <= read_up_to
        {
            self.change(id, |participant| participant.wait = AbsenceWait::Over);
            return SchedulerStep::Continue;
        }

        let has_room_for_no_show =
            if self.settings.outlasts_no_shows { self.has_place() } else { self.open_forfeits < MAX_OPEN_FORFEITS };
        if has_room_for_no_show && let Some(game) = self.unpark(QueueReadiness::Forfeit, usize::MAX) {
            return match self.no_show(&game) {
                None => self.park(game),
                no_show => SchedulerStep::Open(self.admit(game, no_show)),
            };
        }

        let candidate = self
            .next
            .take()
            .or_else(|| self.unpark(QueueReadiness::Play, CATCH_UP_GAMES))
            .or_else(|| schedule().map(|(number, agents)| self.game(number, agents)))
            .or_else(|| self.unpark(QueueReadiness::Play, usize::MAX));
        match (candidate, self.settings.join_timeout) {
            (Some(game), _) if !self.is_playable(&game) => return self.park(game),
            (Some(game), _) if self.has_place() => return SchedulerStep::Open(self.admit(game, None)),
            (Some(game), _) => self.next = Some(game),
            (None, Some(timeout)) if self.places_taken == 0 => self.begin_waits(now + timeout),
            (None, Some(_)) => {}
            // The tournament has no join timeout, so each game is opened, and waits on its own.
            (None, None) => {
                if self.has_place()
                    && let Some(game) = self.unpark(QueueReadiness::Nothing, usize::MAX)
                {
                    return SchedulerStep::Open(self.admit(game, None));
                }
            }
        }
        SchedulerStep::Sleep(self.next_deadline().map(|(deadline, _)| deadline))
    }

    /// Admits a game that an earlier server opened. The game takes a place even if none is free.
    pub fn readmit(&mut self, number: u32, agents: Lineup, attempt: u32) -> GamePermit {
        self.admit(PendingGame { attempt, ..self.game(number, agents) }, None)
    }

    /// Notes how many seats the agent's bot has now.
    pub fn set_capacity(&mut self, agent: usize, capacity: usize) {
        for needed in 1..=self.settings.players_per_game {
            self.change(self.participant(agent, needed), |participant| {
                let was_away = std::mem::replace(&mut participant.is_away, capacity < needed);
                if was_away
                    && !participant.is_away
                    && participant.wait != AbsenceWait::NotBegun
                    && participant.returns < MAX_RETURNS
                {
                    participant.wait = AbsenceWait::NotBegun;
                    participant.returns += 1;
                }
            });
        }
    }

    /// Records that the game has a result. The sides that it was `played_out_by` have shown that their bots really came.
    pub fn finish(&mut self, permit: &GamePermit, played_out_by: SideSet) {
        self.release(permit);
        for (_, id) in permit.game.participants.seats().filter(|&(side, _)| played_out_by.contains(side)) {
            self.change(id, |participant| {
                participant.wait = AbsenceWait::NotBegun;
                participant.returns = 0;
            });
        }
    }

    /// Parks an open game that has not started, if it should give up its place. If so, returns `true`, and the caller
    /// must abort the game.
    pub fn postpone(&mut self, permit: &GamePermit) -> bool {
        let game = permit.game;
        // If it stayed open, the game would be forfeited on its own, before the tournament's join timeout.
        let is_in_the_way = self.settings.join_timeout.is_some() || self.is_short_of_places();
        let is_postponed = is_in_the_way && !self.is_playable(&game);
        if is_postponed {
            self.release(permit);
            self.park(PendingGame { attempt: game.attempt + 1, postponements: game.postponements + 1, ..game });
        }
        is_postponed
    }

    pub fn is_short_of_places(&self) -> bool {
        !self.has_place() && self.next.is_some_and(|game| self.is_playable(&game))
    }

    /// The join timeout, if an agent of the game is absent and the wait for each absent one has timed out.
    fn no_show(&self, game: &PendingGame) -> Option<Duration> {
        let has = |readiness| game.participants.iter().any(|&id| self.participants[id].readiness() == readiness);
        let is_due = has(QueueReadiness::Forfeit) && !has(QueueReadiness::Nothing);
        if is_due { self.settings.join_timeout } else { None }
    }

    /// The absent agents that have parked games.
    pub fn awaited(&self) -> impl Iterator<Item = &str> {
        self.waits.iter().map(|&(_, id)| self.agents[self.agent_of(id)].0.as_str())
    }

    pub fn agents_of(&self, game: &PendingGame) -> Lineup {
        game.participants.iter().map(|&id| self.agent_of(id)).collect()
    }

    fn agent_of(&self, id: ParticipantId) -> usize {
        id / self.settings.players_per_game
    }

    fn participant(&self, agent: usize, seats_needed: usize) -> ParticipantId {
        agent * self.settings.players_per_game + seats_needed - 1
    }

    fn game(&self, number: u32, agents: Lineup) -> PendingGame {
        let seats_needed = |agent: usize| match &self.agents[agent].1 {
            None => 1,
            pool => agents.iter().filter(|&&other| self.agents[other].1 == *pool).count(),
        };
        let participants = agents.iter().map(|&agent| self.participant(agent, seats_needed(agent))).collect();
        PendingGame { number, participants, attempt: 0, postponements: 0 }
    }

    fn has_place(&self) -> bool {
        self.places_taken < self.settings.places
    }

    pub fn is_playable(&self, game: &PendingGame) -> bool {
        game.participants.iter().all(|&id| !self.participants[id].is_away)
    }

    fn admit(&mut self, game: PendingGame, no_show: Option<Duration>) -> GamePermit {
        let permit = GamePermit { game, no_show };
        *self.count_for(&permit) += 1;
        for &id in game.participants.iter() {
            self.change(id, |participant| participant.open += 1);
        }
        permit
    }

    fn release(&mut self, permit: &GamePermit) {
        *self.count_for(permit) -= 1;
        for &id in permit.game.participants.iter() {
            self.change(id, |participant| participant.open -= 1);
        }
    }

    fn count_for(&mut self, permit: &GamePermit) -> &mut usize {
        let ends_at_once = permit.no_show.is_some() && !self.settings.outlasts_no_shows;
        if ends_at_once { &mut self.open_forfeits } else { &mut self.places_taken }
    }

    /// Puts the game in the queue of the agent that will hold it up longest.
    fn park(&mut self, game: PendingGame) -> SchedulerStep {
        // Of equals, the first holds it.
        let holder = game.participants.iter().rev().copied().max_by_key(|&id| self.participants[id].readiness());
        let Some(holder) = holder else { return SchedulerStep::Continue };
        self.change(holder, |participant| participant.queue.push_back(game));
        for &id in game.participants.iter() {
            self.change(id, |participant| participant.parked += 1);
        }
        SchedulerStep::Continue
    }

    /// Takes a game from a queue that has this `readiness`, and whose participant has fewer than `open_limit` open
    /// games.
    fn unpark(&mut self, readiness: QueueReadiness, open_limit: usize) -> Option<PendingGame> {
        let &(_, _, holder) = self.queues.range((readiness, 0, 0)..(readiness, open_limit, 0)).next()?;
        let game = self.change(holder, |participant| participant.queue.pop_front())?;
        for &id in game.participants.iter() {
            self.change(id, |participant| participant.parked -= 1);
        }
        Some(game)
    }

    fn begin_waits(&mut self, deadline: Tick) {
        let wait = AbsenceWait::Until(deadline.max(self.settings.grace_ends));
        while let Some(&(AbsenceWait::NotBegun, id)) = self.waits.first() {
            self.change(id, |participant| participant.wait = wait);
        }
    }

    fn next_deadline(&self) -> Option<(Tick, ParticipantId)> {
        match self.waits.range((AbsenceWait::Until(Tick::default()), 0)..).next()? {
            &(AbsenceWait::Until(deadline), id) => Some((deadline, id)),
            _ => None,
        }
    }

    /// Every change to a participant goes through here, which keeps `queues` and `waits` up to date.
    fn change<T>(&mut self, id: ParticipantId, change: impl FnOnce(&mut Participant) -> T) -> T {
        let participant = &mut self.participants[id];
        self.queues.remove(&(participant.readiness(), participant.open, id));
        self.waits.remove(&(participant.wait, id));
        let changed = change(participant);
        if !participant.queue.is_empty() {
            self.queues.insert((participant.readiness(), participant.open, id));
        }
        if participant.is_away && participant.parked > 0 {
            self.waits.insert((participant.wait, id));
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of ten games with one absent agent are opened together, when there is one place.
    fn no_shows_opened(outlasts_no_shows: bool) -> usize {
        let join_timeout = Some(Duration::ZERO);
        let settings =
            PendingSettings { places: 1, players_per_game: 3, outlasts_no_shows, join_timeout, ..Default::default() };
        let mut games = PendingGames::new(vec![(String::new(), None); 3], settings);
        games.set_capacity(0, 0);
        let mut schedule = (0..10).map(|number| (number, (0..3).collect()));
        let steps = (0..100).map(|_| games.step(Tick::default(), Tick::default(), || schedule.next()));
        steps.filter(|step| matches!(step, SchedulerStep::Open(_))).count()
    }

    #[test]
    fn a_game_that_goes_on_without_its_absent_bot_takes_a_place() {
        assert_eq!([false, true].map(no_shows_opened), [10, 1]);
    }
}
