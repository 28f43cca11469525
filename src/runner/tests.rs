//! Tests of how attempts end.

use super::*;
use crate::arena::Limits;
use crate::bots::{BuiltIn, Strategy};

async fn play<F: Future<Output = ()>>(
    runner: &Runner,
    attempt: u32,
    until_postponed: impl FnOnce(GameHandle) -> F,
) -> AttemptEnd {
    let players = ["a", "b"].map(|name| Player::driven_by(name, Arc::new(BuiltIn::new(Strategy::Random)))).into();
    let request =
        GameRequest { players, idempotency_key: Some(request_id(Uuid::nil(), &[], attempt)), ..Default::default() };
    let game =
        ScheduledGame { request, may_exist: true, script_faults: &Arc::default(), stop: &CancellationToken::new() };
    runner.play(game, until_postponed).await
}

fn runner() -> Runner {
    let arena = Arena::start(Limits::DEFAULT, None);
    Runner::new(arena.clone(), GameFinder::new(arena, None))
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_is_made_again_finds_its_game() {
    let runner = runner();
    let mut ids = Vec::new();
    for attempt in [0, 0, 1] {
        let AttemptEnd::Counts(record) = play(&runner, attempt, |_| std::future::pending()).await else { panic!() };
        ids.push(record.setup.id);
    }
    assert_eq!(ids[0], ids[1]);
    assert_ne!(ids[1], ids[2]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_ends_the_attempt_with_a_fault() {
    let end = play(&runner(), 0, |_| -> std::future::Pending<()> { panic!("a bug") }).await;
    assert!(matches!(end, AttemptEnd::Fault { why, .. } if why.contains("panic")));
}
