//! Gives a tournament's games to the runner, and counts their results.

use std::sync::Arc;

use async_stream::stream;
use futures_util::{Stream, StreamExt};
use tokio_util::sync::CancellationToken;

use super::draws::DrawSource;
use super::pending_games::GamePermit;
use super::plan::{Agent, Plan};
use super::result::GameResult;
use super::scheduler::{ScheduleCursor, TournamentScheduler};
use super::scoreboard::ScheduleEntry;
use super::{Tournament, schedule};
use crate::arena::{CoreShares, GameHandle, GameRequest, Player};
use crate::bots;
use crate::compute::Cost;
use crate::error::Error;
use crate::game::run_error::CANNOT_START;
use crate::game::{IdempotencyKey, Origin, Outcome, Record, Setup, Slot};
use crate::rules::OpeningLine;
use crate::runner::{AttemptEnd, MAX_FAULTS, Runner, ScheduledGame, request_id};

/// The cost of creating a game, not counting its opening moves.
const GAME_COST: Cost = 32;

/// Far more attempts than a game ever has, even over many restarts.
const MAX_ATTEMPTS: u32 = 1000;

/// Why a tournament stopped short of its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TournamentStop {
    /// [`Tournament::stop`] was cancelled.
    Requested,
    ShuttingDown,
    Failed(String),
    /// The rules' script failed, and would fail again.
    RulesFailed(String),
}

/// One game for each set of `cores`, or else for every two cores.
pub fn default_concurrency(cores: &CoreShares) -> usize {
    if cores.sets.is_empty() { (bots::cores() / 2).max(1) } else { cores.sets.len() }
}

/// Plays what is left of `tournament`. `players` are its agents, in order. None of its games is unfinished when this
/// returns, unless the arena is shutting down.
pub async fn run(
    runner: &Runner,
    tournament: &Tournament,
    players: &[Player],
    concurrency: usize,
) -> Result<(), TournamentStop> {
    let abort_games = tournament.stop.child_token();
    let no_more_starts = abort_games.child_token();
    let pools = players.iter().map(|player| runner.bot_of(player)?.terms().pool);
    let scheduler = TournamentScheduler::new(&runner.arena, tournament, pools, concurrency);
    let is_on_server = tournament.header.lock().concurrency.is_some();
    let draws = DrawSource::new(&tournament.header.lock(), runner, players);
    let run = TournamentRun {
        runner,
        tournament,
        plan: tournament.plan(),
        players,
        is_on_server,
        draws,
        scheduler,
        abort_games,
    };

    let resumed = run.resumed_games();
    let mut cursor = ScheduleCursor::default();
    cursor.resumed.extend(resumed.iter().map(|due| due.permit.game.number));
    let starts = run.starts(cursor).take_until(no_more_starts.cancelled());
    let games = futures_util::stream::iter(resumed).map(Ok).chain(starts);
    // The scheduler bounds how many games are open.
    let mut playing = games.map(|game| run.play(game)).buffer_unordered(usize::MAX).boxed();

    let mut first_stop = None;
    let play_all = async {
        while let Some(played) = playing.next().await {
            if let Err(stop) = played {
                if stop == TournamentStop::ShuttingDown {
                    // The arena gives the games in play a grace period, so they are not aborted here.
                    no_more_starts.cancel();
                } else {
                    run.abort_games.cancel();
                }
                first_stop.get_or_insert(stop);
            }
            if tournament.progress.lock().is_over() {
                run.abort_games.cancel();
            }
            tokio::task::coop::consume_budget().await;
        }
    };
    tokio::select! {
        biased;
        never = run.scheduler.follow_presence() => match never {},
        () = play_all => {}
    }
    if tournament.progress.lock().is_over() { Ok(()) } else { Err(first_stop.unwrap_or(TournamentStop::Requested)) }
}

/// What is shared by all the games of one call of [`run`].
struct TournamentRun<'a> {
    runner: &'a Runner,
    tournament: &'a Tournament,
    plan: Arc<Plan>,
    players: &'a [Player],
    /// The tournament is a server's, so its games survive a restart. A command plays its unfinished games again.
    is_on_server: bool,
    draws: DrawSource,
    scheduler: TournamentScheduler<'a>,
    /// Cancelling this aborts the games in play.
    abort_games: CancellationToken,
}

struct DueGame {
    permit: GamePermit,
    request: GameRequest,
}

impl TournamentRun<'_> {
    /// The games that were unfinished when an earlier server stopped.
    fn resumed_games(&self) -> Vec<DueGame> {
        if !(self.is_on_server && self.tournament.is_restored) {
            return Vec::new();
        }
        let resume = |setup: Arc<Setup>| {
            let number = setup.slot?.number;
            let attempt =
                (0..MAX_ATTEMPTS).find(|&attempt| self.request_id(number, attempt) == setup.idempotency_key)?;
            let entry = self.entry(number).ok()?;
            let permit = self.scheduler.readmit(number, attempt)?;
            Some(DueGame { permit, request: self.request(number, entry, setup.opening.to_line()) })
        };
        let unfinished = self.runner.arena.games.unfinished_games_of(self.tournament.id);
        unfinished.into_iter().filter_map(resume).collect()
    }

    /// The games that have no result, one at a time, as the scheduler admits them.
    fn starts(&self, mut cursor: ScheduleCursor) -> impl Stream<Item = Result<DueGame, TournamentStop>> + Send {
        stream! {
            let order = self.plan.opening_order();
            let mut latest_opening = None;
            loop {
                match self.scheduler.next(&mut cursor).await {
                    Ok(Some(permit)) => yield self.prepare(permit, order.as_deref(), &mut latest_opening).await,
                    Ok(None) => break,
                    Err(error) => {
                        yield Err(stop_for(error));
                        break;
                    }
                }
            }
        }
    }

    /// Builds the game's request. `order` is the order of the openings. `latest` caches the last opening used, with its
    /// index, since neighbouring games mostly share an opening.
    async fn prepare(
        &self,
        permit: GamePermit,
        order: Option<&[u32]>,
        latest: &mut Option<(u32, OpeningLine)>,
    ) -> Result<DueGame, TournamentStop> {
        let arena = &self.runner.arena;
        let number = permit.game.number;
        let entry = self.entry(number)?;
        let mut index = entry.pairing.opening;
        if let Some(order) = order {
            index = order[index as usize % order.len()];
        }
        let opening = match latest.take() {
            Some((cached, opening)) if cached == index => opening,
            _ => self.opening(index).await?,
        };
        arena.bulk_work.budget().spend(GAME_COST + opening.moves.len() / 2).await;
        *latest = Some((index, opening.clone()));

        let request = self.request(number, entry, opening);
        let is_instant = |player| self.runner.bot_of(player).is_some_and(|bot| bot.terms().is_instant);
        if request.players.iter().all(is_instant) {
            // Waits until there is room for an instant game, so that a tournament never builds a long queue ahead of
            // other callers' games.
            drop(arena.instant_games.acquire().await);
        }
        Ok(DueGame { permit, request })
    }

    fn entry(&self, number: u32) -> Result<ScheduleEntry, TournamentStop> {
        let entry = self.tournament.progress.lock().scoreboard.entry(number);
        entry.ok_or_else(|| TournamentStop::Failed("a game was due before its round was drawn".into()))
    }

    async fn opening(&self, index: u32) -> Result<OpeningLine, TournamentStop> {
        let plan = self.plan.clone();
        let opening = match self.plan.openings.threads(&self.plan.rules) {
            Some(threads) => threads.run(move || Ok(plan.opening(index))).await.map_err(stop_for)?,
            None => plan.opening(index),
        };
        opening.map_err(|error| TournamentStop::RulesFailed(format!("the rules failed in an opening: {error}")))
    }

    fn request(&self, number: u32, entry: ScheduleEntry, opening: OpeningLine) -> GameRequest {
        let plan = &self.plan;
        let tournament = self.tournament.id;
        let round = self.tournament.progress.lock().scoreboard.stages[entry.stage].round.clone();
        let names: Vec<_> = entry.pairing.agents.iter().map(|&agent| &*plan.agents[agent].name).collect();
        let player = |agent: usize| {
            let Agent { name, time_control, .. } = &plan.agents[agent];
            Player { name: name.clone(), time_control: time_control.map(|own| own.0), ..self.players[agent].clone() }
        };
        let players: Vec<_> = entry.pairing.agents.iter().copied().map(player).collect();
        let trace = self.tournament.header.lock().traceparent;
        GameRequest {
            slot: Some(Slot { tournament, number }),
            origin: Origin::boxed(None, trace),
            deal: self.draws.deal(plan, entry.stage, &entry.pairing, self.runner, &players),
            players,
            rules: plan.rules.clone(),
            time_control: plan.time_control,
            opening,
            adjudication: plan.adjudication,
            seed: self.draws.seed(plan, number),
            labels: schedule::labels(tournament, &round.name, &round.groups[entry.group].name, &names),
            ..GameRequest::default()
        }
    }

    fn request_id(&self, number: u32, attempt: u32) -> Option<IdempotencyKey> {
        self.is_on_server.then(|| request_id(self.tournament.id.0, &number.to_le_bytes(), attempt))
    }

    /// Counts the game's result, unless it is postponed.
    async fn play(&self, game: Result<DueGame, TournamentStop>) -> Result<(), TournamentStop> {
        let DueGame { mut permit, request } = game?;
        let mut faults = 0;
        loop {
            match self.attempt(&permit, request.clone()).await {
                AttemptEnd::Counts(record) => return self.count(&permit, &record),
                AttemptEnd::Postponed => return Ok(()),
                AttemptEnd::Stopped => return Err(TournamentStop::Requested),
                AttemptEnd::ShuttingDown => return Err(TournamentStop::ShuttingDown),
                AttemptEnd::Replay | AttemptEnd::FirstScriptFault { .. } => {}
                AttemptEnd::Fault { why, outcome } => {
                    faults += 1;
                    if !self.is_on_server
                        && let Some(stop) = outcome.and_then(stop_without_retry)
                    {
                        return Err(stop);
                    }
                    if faults == MAX_FAULTS {
                        return Err(TournamentStop::Failed(format!("a game was tried {MAX_FAULTS} times, and {why}")));
                    }
                }
            }
            if self.abort_games.is_cancelled() {
                return Err(TournamentStop::Requested);
            }
            permit.game.attempt += 1;
        }
    }

    async fn attempt(&self, permit: &GamePermit, mut request: GameRequest) -> AttemptEnd {
        request.idempotency_key = self.request_id(permit.game.number, permit.game.attempt);
        request.join_timeout = permit.no_show;
        request.away_for = permit.no_show.unwrap_or_default();
        let game = ScheduledGame {
            request,
            may_exist: self.tournament.is_restored,
            script_faults: &self.tournament.script_faults,
            stop: &self.abort_games,
        };
        let until_postponed = |game: GameHandle| async move {
            let _in_play = self.tournament.in_play.add(&game);
            self.scheduler.until_postponed(permit, &game).await;
        };
        self.runner.play(game, until_postponed).await
    }

    fn count(&self, permit: &GamePermit, record: &Record) -> Result<(), TournamentStop> {
        let result =
            GameResult::of(record).ok_or_else(|| TournamentStop::Failed("a game ended with no result".into()))?;
        let played_out_by = result.played_out_by();
        self.tournament.add(result);
        self.scheduler.finish(permit, played_out_by);
        Ok(())
    }
}

/// The user of a command can fix a bot or a script at once, so these faults stop the tournament with no retry.
fn stop_without_retry(outcome: Outcome) -> Option<TournamentStop> {
    if outcome.detail == CANNOT_START {
        return Some(TournamentStop::Failed(outcome.run_error.map_or(outcome.message, Into::into)));
    }
    if outcome.is_rules_error() {
        return Some(TournamentStop::RulesFailed(format!("a game was {}", outcome.message)));
    }
    None
}

fn stop_for(error: Error) -> TournamentStop {
    if error == Error::ShuttingDown { TournamentStop::ShuttingDown } else { TournamentStop::Failed(error.to_string()) }
}
