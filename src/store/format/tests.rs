//! Property tests of simultaneous moves, on a virtual clock. A crash keeps only what the stored records hold.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::game::{Attendance, EndReason, Game, Now, PlayerFailure, Refusal, Tick};
use crate::rules::SideSet;

const LIMIT: Duration = Duration::from_millis(1000);
const STEPS: u32 = 3;

/// In each step all bid 1, 2 or 3 at once, and score the bid and a die. The flags come from the lines before it.
const BIDS: &str = r#"
    local game = { api = 1, max_plies = 99, sides = { min = 1, max = 8 }, chance = true, hidden = IS_HIDDEN }
    function game.start(_, sides) return { playing = sides, points = {}, step = 0 } end
    function game.turn(state) return state.playing end
    if IS_FREE_TEXT then
        function game.check(_, _, move) return if string.match(move, "^[123]$") then nil else "bid 1, 2 or 3" end
    else
        function game.moves() return { "1", "2", "3" } end
    end
    function game.play(state, side, move)
        state.points[side] = (state.points[side] or 0) + tonumber(move) + math.random(6)
    end
    function game.resolve(state) state.step += 1 end
    if CAN_LEAVE then
        function game.leave(state, side) table.remove(state.playing, table.find(state.playing, side)) end
    end
    function game.point_range() return { min = -1, max = 99 } end
    function game.result(state) return state.step == 3 and { points = state.points } end
    function game.view(state, side) return { text = `{state.step} {state.points[side or "X"]}` } end
    return game
"#;

#[derive(Clone, Copy, Debug)]
enum Command {
    /// A bid of 4 is illegal.
    Bid(usize, u8),
    Resign(usize),
    Fail(usize),
    Wait(Duration),
    /// Kills the referee, perhaps before the script has answered, and starts another.
    Crash,
    RunScript,
}

fn command() -> impl Strategy<Value = Command> {
    let seat = || 0..Side::MAX;
    prop_oneof![
        30 => (seat(), 1..=3_u8).prop_map(|(seat, bid)| Command::Bid(seat, bid)),
        3 => seat().prop_map(|seat| Command::Bid(seat, 4)),
        1 => seat().prop_map(Command::Resign),
        1 => seat().prop_map(Command::Fail),
        5 => (0..700_u64).prop_map(|millis| Command::Wait(Duration::from_millis(millis))),
        3 => Just(Command::Crash),
        20 => Just(Command::RunScript),
    ]
}

/// A game, with what its players have been told.
struct SimulatedGame {
    game: Game,
    source: ScriptSource,
    now: Now,
    /// The moves that have been acknowledged, by ply.
    acknowledged: BTreeMap<u32, (Side, String)>,
    /// How long each side that is to move has had its turn.
    thinking: BTreeMap<Side, Duration>,
    /// The number of events that have been read for `thinking` and `acknowledged`.
    events_read: usize,
    /// Each side that forfeited, with the first ply of the step in which it did.
    forfeits: BTreeMap<Side, u32>,
}

impl SimulatedGame {
    fn new(side_count: usize, [is_hidden, is_free_text, can_leave]: [bool; 3]) -> Self {
        let flags = format!("local IS_HIDDEN, IS_FREE_TEXT, CAN_LEAVE = {is_hidden}, {is_free_text}, {can_leave}");
        let source = ScriptSource::new("bids.luau".into(), flags + BIDS);
        let rules = Rules::Scripted(Scripted::stored(source.clone(), "bids".into()));
        let position = Position::deal(&rules, side_count, Deal::new(1, 0)).unwrap();
        let entrant = |side: Side| Entrant { player_index: side as u8, takes_back: true, ..Entrant::default() };
        let setup = Setup {
            id: GameId(uuid::Uuid::nil()),
            rules,
            entrants: BySide::from_fn(side_count, entrant),
            time_control: TimeControl::per_move(LIMIT),
            join_timeout: None,
            illegal_moves_allowed: 1,
            adjudication: None,
            opening: Opening::from(&position),
            seed: 0,
            labels: Labels::new(),
            created: WallTime::default(),
            idempotency_key: None,
            slot: None,
            origin: None,
        };
        let now = Now { tick: Tick::default(), wall: WallTime::default() };
        let mut game = Game::new(Arc::new(setup), BySide::from_fn(side_count, |_| Attendance::Ready), LIMIT, now);
        game.set_first_position(Ok(position), now);
        let mut simulated = Self {
            game,
            source,
            now,
            acknowledged: BTreeMap::new(),
            thinking: BTreeMap::new(),
            events_read: 0,
            forfeits: BTreeMap::new(),
        };
        simulated.catch_up();
        simulated
    }

    fn run(&mut self, command: Command) {
        let side_count = self.game.setup().terms().side_count;
        let side = |seat: usize| Side::ALL[seat % side_count];
        match command {
            Command::Bid(seat, bid) => self.bid(side(seat), &bid.to_string()),
            // A caller's resignation waits for the script, as its move does.
            Command::Resign(seat) if !self.game.is_awaiting_script(side(seat)) => {
                let first = self.game.resign(side(seat), self.now);
                assert_eq!(self.game.resign(side(seat), self.now), first);
            }
            Command::Resign(_) => {}
            Command::Fail(seat) => self.game.fail(side(seat), PlayerFailure::new("crashed", "crashed"), self.now),
            Command::Wait(time) => self.wait(time),
            Command::Crash => self.crash(),
            Command::RunScript => self.run_script(),
        }
        self.catch_up();
        self.check_retries();
    }

    fn bid(&mut self, side: Side, text: &str) {
        if self.game.is_awaiting_script(side) {
            return;
        }
        let was_its_turn = self.game.is_turn_of(side);
        let ply = self.game.state().position.ply_of(side);
        match self.game.play_move(side, text.into(), Some(ply), self.now) {
            Ok(_) | Err(Refusal::BadMove(_)) => assert!(was_its_turn),
            Err(_) => assert!(!was_its_turn),
        }
    }

    /// Exactly the sides that have thought for too long lose on time, whatever the others do.
    fn wait(&mut self, time: Duration) {
        self.now = Now { tick: self.now.tick + time, wall: self.now.wall + time };
        let mut late = SideSet::EMPTY;
        for (&side, thought) in self.thinking.iter_mut().filter(|(side, _)| self.game.is_turn_of(**side)) {
            *thought += time;
            if *thought > LIMIT {
                late.insert(side);
            }
        }
        let on_time = self.game.awaited_movers() - late;
        let before = self.timed_out();
        self.game.expire(self.now);
        assert_eq!(self.timed_out() - before, late);
        assert_eq!(self.game.awaited_movers(), on_time);
    }

    fn timed_out(&self) -> SideSet {
        self.game.setup().sides().filter(|&side| self.forfeit_of(side) == Some(EndReason::Timeout)).collect()
    }

    fn forfeit_of(&self, side: Side) -> Option<EndReason> {
        let state = self.game.state();
        state.departure_of(side).map(|departure| departure.reason).or_else(|| state.outcome()?.forfeit_of(side))
    }

    fn run_script(&mut self) {
        if let Some(task) = self.game.take_script_task() {
            self.game.apply_script_result(&task, task.run(), self.now);
        }
    }

    fn crash(&mut self) {
        let setup = self.game.setup().clone();
        let commit = Commit { setup: setup.clone(), offset: 0, events: self.game.log().into() };
        let record = decode(setup.id, [(0, encode(&commit).unwrap())], |_| Some(self.source.clone())).unwrap().unwrap();
        assert_eq!(record, Record { setup, events: self.game.log().into() });
        self.game = Game::restore(record, LIMIT);
        if !self.game.is_finished() {
            self.game.restart_turns(Duration::ZERO, self.now);
        }
    }

    /// Reads the new events as the players would, and starts their clocks as the arena would.
    fn catch_up(&mut self) {
        let mut state = State::after(self.game.setup(), &self.game.log()[..self.events_read]);
        for event in &self.game.log()[self.events_read..] {
            match &event.kind {
                EventKind::TurnStarted { side, .. } => {
                    assert!(state.sealed_move_of(*side).is_none() && !state.left().contains(*side));
                    self.thinking.insert(*side, Duration::ZERO);
                }
                EventKind::MoveSealed(sealed) => {
                    let ply = state.position.ply_of(sealed.side);
                    assert_eq!(self.acknowledged.insert(ply, (sealed.side, sealed.text.to_string())), None);
                }
                EventKind::SideLeft(departure) => assert_eq!(self.forfeits.insert(departure.side, state.ply()), None),
                EventKind::Finished(finish) => {
                    for side in state.setup.sides().filter(|&side| finish.outcome.forfeit_of(side).is_some()) {
                        self.forfeits.entry(side).or_insert(state.ply());
                    }
                }
                _ => {}
            }
            state.apply(event);
        }
        self.events_read = self.game.log().len();
        for side in self.game.awaited_movers().iter() {
            self.game.start_clock(side, self.now.tick);
        }
    }

    /// Each acknowledged move can be sent again, at any time and to no effect. No other move can take its place.
    fn check_retries(&mut self) {
        let events = self.game.log().len();
        for (&ply, (side, text)) in &self.acknowledged {
            assert_eq!(self.game.submit(*side, text, Some(ply), self.now), Ok(ply));
            assert!(self.game.result_of(*side, ply).is_ok());
            assert!(self.game.submit(*side, if text == "1" { "2" } else { "1" }, Some(ply), self.now).is_err());
        }
        assert_eq!(self.game.log().len(), events);
    }

    fn play_to_the_end(&mut self) {
        for seat in (0..Side::MAX).cycle().take(4 * Side::MAX * STEPS as usize) {
            self.run(Command::RunScript);
            self.run(Command::Bid(seat, 2));
        }
        self.run(Command::RunScript);
        self.run(Command::Crash);
    }

    fn check_outcome(&self) {
        let outcome = self.game.state().outcome().expect("the game did not end");
        let places = outcome.places.as_ref().expect(&outcome.message);
        let history = self.game.state().position.moves_since(0, SEES_ALL);
        for (&ply, (side, text)) in self.acknowledged.range(..history.len() as u32) {
            assert_eq!((history[ply as usize].side, &history[ply as usize].text), (*side, text));
        }

        for (side, place) in places.entries() {
            let Some(left_at) = self.forfeits.get(&side) else { continue };
            assert_eq!(place.points, Some(-1.0));
            assert!(place.rank > 1);
            for (other, others_place) in places.entries() {
                let expected = self.forfeits.get(&other).map_or(std::cmp::Ordering::Greater, |at| at.cmp(left_at));
                assert_eq!(place.rank.cmp(&others_place.rank), expected, "{side} and {other}: {}", outcome.message);
            }
        }

        let terms = self.game.setup().terms();
        let can_go_on = terms.kind.survives_forfeits && terms.side_count >= self.forfeits.len() + 2;
        assert_eq!(outcome.reason == EndReason::Rules, self.forfeits.is_empty() || can_go_on, "{}", outcome.message);
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn simultaneous_moves_survive_timeouts_retries_forfeits_and_crashes(
        side_count in prop::sample::select(vec![1, 2, 2, 3, 4, 8]),
        flags in any::<[bool; 3]>(),
        commands in prop::collection::vec(command(), 0..60),
    ) {
        let mut simulated = SimulatedGame::new(side_count, flags);
        for command in commands {
            simulated.run(command);
        }
        simulated.play_to_the_end();
        simulated.check_outcome();
    }
}
