//! Plays a tournament's games on an arena.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio_util::sync::CancellationToken;

use super::Tournament;
use super::plan::Draw;
use super::progress::{Fixture, GameResult, Progress};
use crate::arena::{Arena, Bot, BotKind, GameRequest, Player, Pool, Seat, Terms, check_fit};
use crate::error::Error;
use crate::game::obstacle::CANNOT_START;
use crate::game::{Failure, Slot};

/// How far play may run ahead of the earliest unfinished game.
const WINDOW: u32 = 4096;

/// How often a game that the referee aborts is tried.
const ATTEMPTS: usize = 3;

/// Why a tournament stopped short of its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// [`Tournament::stop`] was called.
    Asked,
    ShuttingDown,
    Failed(String),
}

/// Both bots of a game can have a core, as they need if they think in the opponent's time.
pub fn default_concurrency() -> usize {
    (crate::bots::cores() / 2).max(1)
}

/// Plays what is left of `tournament`. `players` are its agents, in order. No game of it is
/// unfinished when this returns, unless the arena is shutting down.
pub async fn run(
    arena: &Arc<Arena>,
    tournament: &Tournament,
    players: &[Player],
    concurrency: usize,
) -> Result<(), Stop> {
    let enough = tournament.stop.child_token();
    let (mut playing, mut next, mut trouble) = (FuturesUnordered::new(), 0, None);
    loop {
        {
            let progress = tournament.progress.borrow();
            if progress.is_over() {
                enough.cancel();
            }
            next = next.max(progress.settled);
            while !enough.is_cancelled()
                && trouble.is_none()
                && playing.len() < concurrency
                && let Some(fixture) = progress.fixture(next).filter(|_| next - progress.settled < WINDOW)
            {
                if !progress.has_result(next) {
                    let slot = Slot { tournament: tournament.id, number: next };
                    playing.push(play(arena, request(arena, &progress, slot, fixture, players), &enough));
                }
                next += 1;
            }
        }
        match playing.next().await {
            Some(Ok(result)) => tournament.add(result),
            Some(Err(stop)) => {
                // An arena that is shutting down gives the games in play its own grace.
                if stop != Stop::ShuttingDown {
                    enough.cancel();
                }
                trouble.get_or_insert(stop);
            }
            None if tournament.progress.borrow().is_over() => return Ok(()),
            None => return Err(trouble.unwrap_or(Stop::Asked)),
        }
    }
}

fn request(arena: &Arena, progress: &Progress, slot: Slot, fixture: Fixture, players: &[Player]) -> GameRequest {
    let (plan, round) = (&progress.plan, &progress.stages[fixture.stage].round);
    let labels = [
        ("tournament", slot.tournament.to_string()),
        ("round", round.name.clone()),
        ("group", round.groups[fixture.group].name.clone()),
    ];
    let agents = fixture.pairing.agents.map(|agent| (format!("agent:{}", plan.agents[agent].name), String::new()));
    let mut request = GameRequest {
        slot: Some(slot),
        rules: plan.rules.clone(),
        time_control: plan.time_control,
        opening: plan.opening(fixture.pairing.opening),
        seed: Some(plan.rng(Draw::Game, slot.number).next_seed()),
        labels: labels.map(|(key, value)| (key.into(), value)).into_iter().chain(agents).collect(),
        ..GameRequest::default()
    };
    request.players = fixture.pairing.agents.map(|agent| {
        let player = Player { name: plan.agents[agent].name.clone(), ..players[agent].clone() };
        let bot = player.driver.clone().or_else(|| arena.roster.get(player.bot.as_deref()?).ok());
        match bot.map_or(Err("is no longer one of the server's bots".into()), |bot| check_fit(&*bot, &request)) {
            Ok(()) => player,
            Err(why) => Player { driver: Some(Arc::new(Unfit(why))), ..player },
        }
    });
    request
}

async fn play(arena: &Arc<Arena>, request: GameRequest, enough: &CancellationToken) -> Result<GameResult, Stop> {
    let failed =
        |error: Error| if error == Error::ShuttingDown { Stop::ShuttingDown } else { Stop::Failed(error.to_string()) };
    let mut last_abort = String::new();
    for _ in 0..ATTEMPTS {
        let game = loop {
            match arena.open(request.clone()) {
                Err(error)
                    if let Some(pause) = error.retry_after()
                        && error != Error::ShuttingDown
                        && !enough.is_cancelled() =>
                {
                    tokio::time::sleep(pause).await;
                }
                Err(_) if enough.is_cancelled() => return Err(Stop::Asked),
                opened => break opened.map_err(failed)?,
            }
        };
        if enough.run_until_cancelled(game.finished()).await.is_none() {
            let _ = game.abort("tournament", "its tournament was stopped").await;
        }
        let record = game.finished().await.map_err(failed)?;
        match GameResult::of(&record) {
            Some(result) => return Ok(result),
            None if enough.is_cancelled() => return Err(Stop::Asked),
            None => last_abort = record.outcome().map(|outcome| outcome.message.clone()).unwrap_or_default(),
        }
    }
    Err(Stop::Failed(format!("a game was tried {ATTEMPTS} times, and {last_abort}")))
}

/// Stands in for a bot that is missing or has changed, and forfeits. The text ends "the bot ...".
pub struct Unfit(pub String);

impl Bot for Unfit {
    fn kind(&self) -> BotKind {
        BotKind::BuiltIn
    }

    fn terms(&self) -> Terms {
        // With a pool it fails before the game starts, so two such bots give no winner.
        Terms { takes_opening: true, pool: Some(Pool::Processes), ..Terms::default() }
    }

    fn play(&self, seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            seat.fail(Failure::new(CANNOT_START, self.0.clone()));
            seat.finished().await;
        })
    }
}
