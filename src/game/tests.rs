//! Tests of the state machine, on a virtual clock.

use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::rules::{BySide, Opening, Position, Rules, Side};
use Side::{O, X};

const IDLE_LIMIT: Duration = Duration::from_secs(60);

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn at(millis: u64) -> Now {
    Now { tick: Tick::default() + ms(millis), wall: WallTime::default() + ms(millis) }
}

fn just_after(millis: u64) -> Now {
    Now { tick: at(millis).tick + Tick::STEP, ..at(millis) }
}

fn setup(time_control: TimeControl) -> Setup {
    let entrant = |name: &str| Entrant { name: name.into(), takes_back: true, ..Entrant::default() };
    Setup {
        id: GameId(uuid::Uuid::nil()),
        rules: Rules::default(),
        entrants: [entrant("alice"), Entrant { player_index: 1, ..entrant("bob") }].into(),
        time_control,
        join_timeout: None,
        illegal_moves_allowed: 0,
        adjudication: None,
        opening: Opening::from(&Position::start(&Rules::default()).unwrap()),
        seed: 0,
        labels: Labels::new(),
        created: WallTime::default(),
        idempotency_key: None,
        slot: None,
        origin: None,
    }
}

fn one_second() -> Setup {
    setup(TimeControl::per_move(ms(1000)))
}

fn waiting(setup: Setup, x: Attendance, o: Attendance) -> Game {
    Game::new(Arc::new(setup), [x, o].into(), IDLE_LIMIT, at(0))
}

fn start(setup: Setup) -> Game {
    let mut game = waiting(setup, Attendance::Ready, Attendance::Ready);
    game.start_clock(game.state().position.to_move(), at(0).tick);
    game
}

fn play(game: &mut Game, text: &str, millis: u64) {
    let side = game.state().position.to_move();
    game.submit(side, text, None, at(millis)).unwrap();
    game.start_clock(!side, at(millis).tick);
}

fn verdict(game: &Game) -> (Option<Side>, EndReason, &str) {
    let outcome = game.state().outcome().unwrap();
    (outcome.winner(), outcome.reason, &outcome.detail)
}

fn absent() -> Attendance {
    Attendance::Absent { kind: Absence::Away, since: at(0).tick, timeout: ms(500) }
}

#[test]
fn a_move_at_its_deadline_counts() {
    let mut game = start(one_second());
    game.expire(at(1000));
    assert_eq!(game.submit(X, "b2", None, at(1000)), Ok(0));
}

#[test]
fn a_late_move_loses_before_the_timer_fires() {
    let mut game = start(one_second());
    assert!(matches!(game.submit(X, "b2", None, just_after(1000)), Err(Refusal::GameOver(_))));
    assert_eq!(verdict(&game), (Some(O), EndReason::Timeout, "move_timeout"));
    assert_eq!(game.state().ply(), 0);
}

#[test]
fn a_late_message_from_the_opponent_does_not_time_out_a_timely_move() {
    let mut game = start(one_second());
    assert_eq!(game.submit(O, "a1", None, at(1001)), Err(Refusal::NotYourTurn { to_move: X.into(), seat: O }));
    assert_eq!(game.submit(X, "b2", None, at(999)), Ok(0));
}

#[test]
fn no_clock_runs_until_the_mover_starts_it() {
    let mut game = waiting(one_second(), Attendance::Ready, Attendance::Ready);
    game.start_clock(O, at(0).tick);
    assert_eq!(game.deadline(), None);
    game.start_clock(X, at(5000).tick);
    game.start_clock(X, at(5500).tick);
    assert_eq!(game.deadline(), Some(at(6000).tick));
}

#[test]
fn the_margin_counts_but_is_not_announced() {
    let mut game = start(setup(TimeControl { margin: ms(500), ..TimeControl::per_move(ms(1000)) }));
    assert_eq!(game.time_left(X, at(400).tick), Some(ms(600)));
    play(&mut game, "b2", 1500);
    game.expire(just_after(3000));
    assert_eq!(verdict(&game).0, Some(X));
}

#[test]
fn a_fischer_clock_is_charged_and_topped_up() {
    let control = TimeControl { initial: Some(ms(1500)), increment: ms(100), ..TimeControl::per_move(ms(1000)) };
    let mut game = start(setup(control));
    play(&mut game, "b2", 900);
    play(&mut game, "a1", 1000);
    assert_eq!(game.state().clocks, [Some(ms(700)), Some(ms(1500))].into());
    assert_eq!(game.deadline(), Some(at(1700).tick));
    game.expire(just_after(1700));
    assert_eq!(verdict(&game), (Some(O), EndReason::Timeout, "clock"));
}

#[test]
fn start_up_time_is_free_and_given_once() {
    let mut setup = setup(TimeControl { initial: Some(ms(1000)), ..TimeControl::UNLIMITED });
    setup.entrants[O].startup = ms(2000);
    let mut game = start(setup);
    play(&mut game, "b2", 0);
    assert_eq!(game.deadline(), Some(at(3000).tick));
    play(&mut game, "a1", 2300);
    play(&mut game, "a2", 2300);
    assert_eq!(game.deadline(), Some(at(3000).tick));
}

#[test]
fn an_unlimited_game_is_aborted_when_idle() {
    let mut game = start(setup(TimeControl::UNLIMITED));
    play(&mut game, "b2", 59_000);
    assert_eq!(game.time_left(O, at(59_000).tick), None);
    game.expire(just_after(119_000));
    assert_eq!(verdict(&game), (None, EndReason::Aborted, "idle"));
}

#[test]
fn a_rejected_move_does_not_restart_the_clock_and_its_retry_is_not_counted_twice() {
    let mut game = start(Setup { illegal_moves_allowed: 1, ..one_second() });
    let first = game.submit(X, "z9", Some(0), at(600));
    game.start_clock(X, at(600).tick);
    assert_eq!(game.deadline(), Some(at(1000).tick));
    assert_eq!(game.submit(X, " Z9", Some(0), at(700)), first);
    assert!(!game.is_finished());
    let fatal = game.submit(X, "z9", None, at(800));
    assert!(fatal.as_ref().unwrap_err().to_string().ends_with("this loses the game"));
    assert_eq!(verdict(&game), (Some(O), EndReason::IllegalMove, "illegal"));
    assert_eq!(game.submit(X, "z9", Some(0), at(900)), fatal);
}

#[test]
fn a_legal_move_is_never_taken_for_a_retry_of_overlong_text() {
    let mut game = start(Setup { illegal_moves_allowed: 1, ..one_second() });
    let overlong = format!("b2{}x", " ".repeat(300));
    let first = game.submit(X, &overlong, Some(0), at(0));
    assert_eq!(game.submit(X, &overlong, Some(0), at(0)), first);
    assert_eq!(game.submit(X, "b2", Some(0), at(0)), Ok(0));
}

#[test]
fn a_retried_move_gets_its_first_answer_even_after_the_end() {
    let mut game = start(one_second());
    for text in ["a1", "b1", "a2", "b2", "a3"] {
        play(&mut game, text, 0);
    }
    let events = game.log().len();
    assert_eq!(game.submit(X, "A2 ", Some(2), at(9000)), Ok(2));
    assert_eq!(game.result_of(X, 2).unwrap().0.rows, ["...", "X..", "XO."]);
    assert_eq!(game.result_of(X, 2).unwrap().1, None);
    assert_eq!(game.result_of(X, 4).unwrap().1.unwrap().outcome.winner(), Some(X));
    assert!(matches!(game.submit(O, "a2", Some(2), at(9000)), Err(Refusal::GameOver(_))));
    assert_eq!(game.log().len(), events);
}

#[test]
fn the_ply_is_checked_before_the_turn_and_the_move() {
    let mut game = start(one_second());
    assert_eq!(
        game.submit(O, "junk", Some(u32::MAX), at(0)),
        Err(Refusal::PlyMismatch { given: u32::MAX, current: 0 })
    );
    assert_eq!(game.submit(O, "junk", Some(0), at(0)), Err(Refusal::NotYourTurn { to_move: X.into(), seat: O }));
}

#[test]
fn whoever_does_not_join_forfeits() {
    let mut game = waiting(one_second(), absent(), absent());
    game.set_attendance(O, Attendance::Ready, at(500));
    assert_eq!(game.submit(X, "b2", None, at(500)), Err(Refusal::NotStarted));
    game.set_attendance(X, Attendance::Ready, just_after(500));
    assert_eq!(verdict(&game), (Some(O), EndReason::NoShow, "join_timeout"));

    let mut game = waiting(one_second(), absent(), absent());
    game.expire(just_after(500));
    assert_eq!(verdict(&game), (None, EndReason::NoShow, "join_timeout"));
}

#[test]
fn two_bots_that_cannot_start_give_no_winner() {
    let mut game = waiting(one_second(), Attendance::Preparing, Attendance::Preparing);
    assert_eq!(game.deadline(), None);
    for side in Side::BOTH {
        game.fail(side, PlayerFailure::new("cannot_start", "could not be started"), at(0));
    }
    assert_eq!(verdict(&game), (None, EndReason::PlayerFailed, "cannot_start"));
}

#[test]
fn resigning_and_aborting_are_safe_to_retry_and_change_no_other_result() {
    let mut game = start(one_second());
    let resigned = game.resign(O, at(0));
    assert_eq!(game.resign(O, at(1)), resigned);
    assert!(game.resign(X, at(1)).is_err());
    assert!(game.abort("organizer", "", at(1)).is_err());
    assert_eq!(verdict(&game), (Some(X), EndReason::Resigned, "resigned"));

    let mut game = start(one_second());
    let aborted = game.abort("organizer", "rain", at(0));
    assert_eq!(game.abort("organizer", "snow", at(1)), aborted);
    assert_eq!(aborted.unwrap().outcome.message, "aborted: rain");
}

#[test]
fn an_opening_must_be_legal_and_leave_a_move() {
    let check = |moves: &str| {
        let played = Opening::play(&Rules::default(), &moves.split(' ').map(String::from).collect::<Vec<_>>().into());
        played.map(|position| Opening::from(&position)).map_err(|error| error.to_string())
    };
    assert_eq!(check("b2 b2").unwrap_err(), "move 2 of the opening is \"b2\", which is taken");
    assert!(check("a1 b1 a2 b2 a3").unwrap_err().contains("ends the game"));
    let game = start(Setup { opening: check("b2").unwrap(), ..one_second() });
    assert!(game.is_turn_of(O));
}

#[test]
fn only_the_end_of_stderr_is_kept() {
    let notes = Notes::default();
    notes.append_stderr(&[0xff; 5000]);
    notes.append_stderr(b"last words");
    let tail = notes.stderr_tail();
    assert!(tail.ends_with(r"\xfflast words"));
    assert_eq!(tail.len(), 4096);
}

#[test]
fn a_stopped_clock_keeps_what_was_used() {
    let mut game = start(one_second());
    game.stop_clock(X, at(400).tick);
    assert_eq!(game.deadline(), None);
    game.start_clock(X, at(5000).tick);
    assert_eq!(game.deadline(), Some(at(5600).tick));
}

#[test]
fn a_restored_game_keeps_its_rejected_moves_and_gives_each_side_the_grace_once() {
    let mut game = start(Setup { illegal_moves_allowed: 1, ..one_second() });
    let rejected = game.submit(X, "z9", Some(0), at(900));
    let mut game = Game::restore(Record { setup: game.setup().clone(), events: game.log().into() }, IDLE_LIMIT);
    game.restart_turns(ms(3000), at(0));
    assert_eq!(game.submit(X, "z9", Some(0), at(0)), rejected);
    for (text, limit) in [("a1", 4000), ("b1", 4000), ("a2", 1000), ("b2", 1000)] {
        assert_eq!(game.time_left(game.state().position.to_move(), at(0).tick), Some(ms(limit)));
        play(&mut game, text, 0);
    }
    assert!(game.submit(X, "z9", Some(4), at(0)).is_err());
    assert!(game.is_finished());
}

#[test]
fn a_short_absence_at_the_opponents_deadline_does_not_cost_the_win() {
    let mut game = waiting(
        one_second(),
        absent(),
        Attendance::Absent { kind: Absence::Away, since: at(400).tick, timeout: ms(500) },
    );
    game.expire(just_after(500));
    game.set_attendance(X, Attendance::Ready, at(550));
    game.set_attendance(O, Attendance::Preparing, at(600));
    assert_eq!(verdict(&game), (Some(O), EndReason::NoShow, "join_timeout"));
}

/// Connect Four, in which X is to move and `a` wins.
fn scripted() -> Game {
    let rules: Rules = "connect4".parse().unwrap();
    let position = Opening::play(&rules, &["a", "b", "a", "b", "a", "b"].map(String::from).to_vec().into()).unwrap();
    let setup = Setup { rules, opening: Opening::from(&position), ..one_second() };
    let mut game = Game::new(Arc::new(setup), BySide::from_fn(2, |_| Attendance::Ready), Duration::MAX, at(0));
    game.set_first_position(Ok(position), at(0));
    game.start_clock(Side::X, at(0).tick);
    game
}

fn run_script(game: &mut Game, now: Now) {
    let task = game.take_script_task().unwrap();
    game.apply_script_result(&task, task.run(), now);
}

#[test]
fn nobody_is_charged_while_a_script_runs_and_nobody_can_move() {
    let mut game = scripted();
    assert_eq!(game.play_move(Side::X, "C".into(), None, at(900)), Ok(6));
    game.expire(at(60_000));
    assert_eq!(game.deadline(), None);
    assert_eq!(game.state().ply(), 6);
    assert_eq!(
        game.play_move(Side::X, "a".into(), Some(6), at(950)),
        Err(Refusal::PlyMismatch { given: 6, current: 7 })
    );
    assert!(matches!(game.play_move(Side::O, "b".into(), None, at(950)), Err(Refusal::NotYourTurn { .. })));
    run_script(&mut game, at(60_000));
    let played = &game.log()[game.log().len() - 2].kind;
    assert!(matches!(played, EventKind::MovePlayed { think_time: Micros(900_000), .. }), "{played:?}");
    game.start_clock(Side::O, at(60_000).tick);
    assert_eq!(game.deadline(), Some(at(61_000).tick));
    assert_eq!(game.submit(Side::X, " c", Some(6), at(60_001)), Ok(6));
}

#[test]
fn a_loss_that_comes_while_a_script_runs_counts_only_if_the_move_does_not_end_the_game() {
    for (text, winner, reason) in [("a", Side::X, EndReason::Rules), ("c", Side::O, EndReason::PlayerFailed)] {
        let mut game = scripted();
        game.play_move(Side::X, text.into(), None, at(1)).unwrap();
        game.fail(Side::X, PlayerFailure::new("exited", "exited"), at(2));
        game.resign_or_defer(Side::O, at(3));
        run_script(&mut game, at(4));
        let outcome = game.state().outcome().unwrap();
        assert_eq!(game.state().ply(), 7);
        assert_eq!(outcome.winner(), Some(winner));
        assert_eq!(outcome.reason, reason);
    }
}

#[test]
fn a_scripts_result_changes_nothing_in_a_game_that_was_aborted_meanwhile() {
    let mut game = scripted();
    game.play_move(Side::X, "a".into(), None, at(1)).unwrap();
    let task = game.take_script_task().unwrap();
    let finish = game.abort("organizer", "enough", at(2)).unwrap();
    game.apply_script_result(&task, task.run(), at(3));
    assert_eq!(game.state().ply(), 6);
    assert_eq!(game.state().finish, Some(finish));
}
