//! The games that no neighbour may hurt, and beside them some whose moves come too late.

use std::cell::{RefCell, RefMut};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use oorandom::Rand32;
use referee::proto::Status;
use referee::{Client, refusal_reason};
use tokio::time::sleep;

use super::scene::Scene;
use crate::games::{self, Game, MOVES};
use crate::report::{millis, quantile};

const GAMES: u32 = 100;
const MOVE_TIMEOUT: Duration = Duration::from_millis(200);

/// The mean. It varies by a quarter either way, or players that were once held up together would stay in step.
const THINKING: Duration = Duration::from_millis(80);

const LATE_GAMES: u32 = 10;
/// Far enough past the limit that a hiccup of the machine's, which the clock leaves out, does not excuse it.
const LATE_THINKING: Duration = Duration::from_millis(400);

/// A call with no answer in this long counts as refused.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a neighbour may add to the 99th percentile, in milliseconds. More is pointed out, but is
/// no fault, since a noisy machine can do it too.
const TOLERATED_DELAY: f64 = 10.0;

#[derive(Default)]
struct Tally {
    /// In milliseconds.
    answer_times: Vec<f64>,
    refusals: Vec<Status>,
    lost_on_time: usize,
    late_moves: usize,
    late_moves_counted: usize,
}

struct Players<'a> {
    scene: &'a Scene<'a>,
    client: Client,
    dice: RefCell<Rand32>,
    alone: RefCell<Tally>,
    beside: RefCell<Tally>,
}

/// From the end of the load's set-up to the end of the load.
pub async fn play(scene: &Scene<'_>) {
    if scene.is_over.run_until_cancelled(scene.is_set_up.cancelled()).await.is_none() {
        return;
    }
    let (alone, beside) = Default::default();
    let players = Players { scene, client: scene.server.client().await, dice: Rand32::new(1).into(), alone, beside };
    tokio::join!(
        join_all((0..GAMES).map(|rank| players.move_in_time(rank))),
        join_all((0..LATE_GAMES).map(|rank| players.move_late(rank)))
    );
    let alone = players.alone.into_inner().report(scene, "alone");
    let beside = players.beside.into_inner().report(scene, "beside the load");
    if let Some(added) = beside.zip(alone).map(|(beside, alone)| beside - alone) {
        let warning =
            if added > TOLERATED_DELAY { format!(", which is OVER {TOLERATED_DELAY} ms") } else { String::new() };
        scene.note(format!("the load adds {added:.1} ms to the 99th percentile{warning}"));
    }
}

impl Players<'_> {
    async fn move_in_time(&self, rank: u32) {
        // Spread out, so that every moment meets some move, and the games do not all end together.
        sleep(THINKING * rank / GAMES).await;
        let mut opening = rank as usize % MOVES.len();
        while !self.scene.is_over.is_cancelled() {
            match self.create(std::mem::take(&mut opening)).await {
                Some(game) => self.play_out(game).await,
                None => sleep(THINKING).await,
            }
        }
    }

    async fn play_out(&self, mut game: Game) {
        while !game.is_over() && !self.scene.is_over.is_cancelled() {
            let thinking = THINKING.mul_f32(0.75 + self.dice.borrow_mut().rand_float() / 2.0);
            sleep(thinking).await;
            let sent = Instant::now();
            let answer = patiently(game.play_move(&mut self.client.clone())).await;
            let mut tally = self.tally();
            tally.answer_times.push(millis(sent.elapsed()));
            match answer {
                Ok(()) => {}
                Err(status) if is_game_over(&status) => return tally.lost_on_time += 1,
                Err(status) => return tally.refusals.push(status),
            }
        }
    }

    async fn move_late(&self, rank: u32) {
        sleep(LATE_THINKING * rank / LATE_GAMES).await;
        while !self.scene.is_over.is_cancelled() {
            let game = self.create(0).await;
            sleep(LATE_THINKING).await;
            let Some(mut game) = game else { continue };
            let answer = patiently(game.play_move(&mut self.client.clone())).await;
            let mut tally = self.tally();
            tally.late_moves += 1;
            match answer {
                Ok(()) => tally.late_moves_counted += 1,
                Err(status) if is_game_over(&status) => {}
                Err(status) => tally.refusals.push(status),
            }
        }
    }

    /// Asks only once, since any refusal is a fault here.
    async fn create(&self, opening: usize) -> Option<Game> {
        match patiently(self.client.clone().create_game(games::request_at_ply(opening, "", MOVE_TIMEOUT))).await {
            Ok(created) => Some(Game::created(created.into_inner(), opening)),
            Err(status) => {
                self.tally().refusals.push(status);
                None
            }
        }
    }

    fn tally(&self) -> RefMut<'_, Tally> {
        if self.scene.has_begun() { self.beside.borrow_mut() } else { self.alone.borrow_mut() }
    }
}

async fn patiently<T>(call: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
    tokio::time::timeout(PATIENCE, call).await.unwrap_or_else(|_| Err(Status::deadline_exceeded("no answer came")))
}

fn is_game_over(status: &Status) -> bool {
    refusal_reason(status).as_deref() == Some("GAME_OVER")
}

impl Tally {
    /// Returns the 99th percentile of the answers' times, if there were any.
    fn report(self, scene: &Scene, when: &str) -> Option<f64> {
        let Self { answer_times, refusals, lost_on_time, late_moves, late_moves_counted } = self;
        if let Some(first) = refusals.first() {
            scene.fault(format!("{when}, {} of the players' calls were refused: {}", refusals.len(), first.message()));
        }
        if lost_on_time > 0 {
            scene.fault(format!("{when}, {lost_on_time} games were lost on time"));
        }
        if late_moves_counted > 0 {
            scene.fault(format!("{when}, {late_moves_counted} late moves counted"));
        }
        if answer_times.is_empty() {
            scene.fault(format!("{when}, no move was made"));
            return None;
        }
        let [most, all] = [0.99, 1.0].map(|share| quantile(answer_times.iter().copied(), share));
        scene.note(format!(
            "games {when}: 99% of {} moves answered within {most:.1} ms, all within {all:.0} ms; {} calls refused, \
             {lost_on_time} games lost on time, {late_moves_counted} of {late_moves} late moves counted",
            answer_times.len(),
            refusals.len()
        ));
        Some(most)
    }
}
