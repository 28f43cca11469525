//! Puts a game in the map and starts it, from a request or from the store.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use uuid::Uuid;

use super::handle::GameHandle;
use super::limits::Limits;
use super::live_game::LiveGame;
use super::request::{GameRequest, player_field};
use super::seating::bot_runner::BotRunner;
use super::seating::roster::Roster;
use super::time::overload::Overload;
use super::updater::GameUpdater;
use super::{opening, players};
use crate::error::Error;
use crate::game::{Game, GameId, Phase, Record, Setup, WallTime};
use crate::random::{Rng, fresh_seed};
use crate::rules::script::ScriptError;
use crate::rules::{BySide, Deal, Opening, OpeningError, Position};
use crate::store::WriterId;

/// The detail of a game that was aborted since it could not go on after a restart.
pub const UNRESUMABLE: &str = "unresumable";

/// The stream of a game's seed that assigns the sides.
const ASSIGNMENT_STREAM: u64 = 0;

pub struct GameCreator {
    pub(super) limits: Arc<Limits>,
    pub(super) updater: Arc<GameUpdater>,
    pub(super) roster: Arc<Roster>,
    pub(super) bot_runner: Arc<BotRunner>,
    pub(super) overload: Arc<Mutex<Overload>>,
}

/// A request whose opening has been played.
pub(super) struct PreparedRequest {
    request: GameRequest,
    seed: u64,
    /// The outer error refuses the request, unless it proves to be a retry: that gets its game whatever has changed.
    /// The inner one is a script's. Its game is created all the same, and aborted.
    start: Result<Result<Position, ScriptError>, Error>,
}

impl GameCreator {
    /// Does the part of creation that may have to wait for a script.
    pub(super) async fn prepare(&self, request: GameRequest) -> PreparedRequest {
        let seed = request.seed.unwrap_or_else(fresh_seed);
        PreparedRequest { start: self.play_opening(&request, seed).await, request, seed }
    }

    /// Creates the game, or finds the one in memory that a copy of the request made.
    pub(super) fn create(&self, prepared: PreparedRequest) -> Result<GameHandle, Error> {
        let PreparedRequest { request, seed, start } = prepared;
        let updater = &self.updater;
        if let Some(key) = request.idempotency_key
            && let Some(existing) = updater.games.find_by_request(key)?
        {
            return Ok(GameHandle::new(updater, existing));
        }

        let start = start?;
        let now = updater.clock.command_time();
        let opening = match &start {
            Ok(position) => Opening::from(position),
            Err(_) => Opening::blank(request.players.len(), request.rules.kind()),
        };
        let key_limit = request.key_limit;
        let away_for = request.away_for;
        let shares = request.shares.clone();
        let (setup, bots) = self.set_up(request, seed, opening, now.wall)?;
        let payer = if setup.challenger().is_some() { shares } else { None };

        players::check_challenge(&setup, &bots)?;
        updater.games.check_key_limit(&setup, key_limit)?;
        if let Some(payer) = &payer {
            payer.disk.check()?;
        }
        updater.commits.check_store()?;
        self.overload.lock().check()?;
        if players::are_instant(&bots) {
            self.bot_runner.instant_games.check(self.limits.max_lag)?;
        }

        let attendance = players::attendance(&setup, &bots, updater.clock.tick());
        let mut game = Game::new(Arc::new(setup), attendance, self.limits.idle_timeout, now);
        game.set_first_position(start, now);
        let live_game = LiveGame::new(game, 0);
        live_game.lock().payer = payer;
        updater.games.insert_new(live_game.clone())?;
        self.start(&live_game, bots, away_for);
        Ok(GameHandle::new(updater, live_game))
    }

    /// Goes on with an unfinished game from the store, or aborts it if it cannot go on. Add the bots first.
    pub fn resume(&self, record: Record) {
        let clock = &self.updater.clock;
        let now = clock.command_time();
        let grace = self.limits.resume_grace;
        let stored = record.events.len();
        let phase = Phase::after(&record.events);
        let has_started = phase != Phase::Waiting;

        let mut game = Game::restore(record, self.limits.idle_timeout);
        let bots = players::bots_to_resume(&self.roster, game.setup(), has_started, game.state().left());
        match &bots {
            Ok(_) if has_started => game.restart_turns(grace, now),
            Ok(bots) => game.reopen_lobby(players::attendance(game.setup(), bots, clock.tick() + grace), now),
            Err(why) => {
                let _ = game.abort(UNRESUMABLE, &format!("the referee was restarted, and {why}"), now);
            }
        }
        let bots = bots.unwrap_or_else(|_| game.setup().entrants.map(|_| None));
        let live_game = LiveGame::new(game, stored);
        self.updater.games.insert_restored(&live_game, phase);
        self.start(&live_game, bots, Duration::ZERO);
    }

    async fn play_opening(&self, request: &GameRequest, seed: u64) -> Result<Result<Position, ScriptError>, Error> {
        request.check_side_count()?;
        request.check_sizes(&self.limits)?;
        let played = match (request.rules.script(), &request.opening.start_position) {
            (_, Some(text)) => {
                let start = Opening::set_up(&request.rules, text);
                let start = start.map_err(|error| Error::invalid("start_position", error.to_string()))?;
                Opening::play_from(start, &request.opening.moves)
            }
            (None, None) => Opening::play(&request.rules, &request.opening),
            (Some(script), None) => {
                // A request with a bad player must not take the script's time.
                players::resolve(&self.roster, request)?;
                let deal = request.deal.unwrap_or_else(|| Deal::new(seed, 0));
                Box::pin(opening::play_scripted(script, request, deal, self.limits.max_jobs)).await?
            }
        };
        match played {
            Ok(position) => Ok(Ok(position)),
            Err(OpeningError::Script(error)) => Ok(Err(error)),
            Err(OpeningError::BadMove(problem)) => Err(Error::invalid("opening", problem)),
        }
    }

    fn set_up(
        &self,
        request: GameRequest,
        seed: u64,
        opening: Opening,
        created: WallTime,
    ) -> Result<(Setup, players::Bots), Error> {
        let mut by_side = players::resolve(&self.roster, &request)?;
        if request.random_assignment {
            assign_at_random(&mut by_side, seed);
        }
        let bots: BySide<_> = by_side.iter_mut().map(|player| player.bot.take()).collect();
        // A tournament was checked at its start. If its bot has shrunk since, the game ends as a no-show.
        if request.slot.is_none() {
            let bot_field = |seat: usize| player_field(by_side[seat].entrant.player_index.into()) + ".bot";
            players::check_capacity(&self.bot_runner.queue, &self.limits, &players::pools(&bots), bot_field)?;
        }
        let setup = Setup {
            id: self.new_game_id(),
            rules: request.rules,
            entrants: by_side.into_iter().map(|player| player.entrant).collect(),
            time_control: request.time_control,
            join_timeout: request.join_timeout,
            illegal_moves_allowed: request.illegal_moves_allowed,
            opening,
            adjudication: request.adjudication.boxed(),
            seed,
            labels: request.labels,
            created,
            idempotency_key: request.idempotency_key,
            slot: request.slot,
            origin: request.origin,
        };
        Ok((setup, bots))
    }

    /// In a cluster, a game's id ends in the last 16 bits of its node's.
    fn new_game_id(&self) -> GameId {
        let id = Uuid::now_v7();
        let Some(cluster_clock) = &self.updater.cluster_clock else { return GameId(id) };
        let node_bits = u128::from(cluster_clock.node.0 as u16);
        GameId(Uuid::from_u128(id.as_u128() & !0xffff | node_bits))
    }

    /// Starts a game that has just been put in the map.
    fn start(&self, live_game: &Arc<LiveGame>, bots: players::Bots, away_for: Duration) {
        let is_connected = |&side: &_| bots[side].as_ref().is_some_and(|bot| bot.is_connected());
        live_game.set_connected_bots(bots.sides().filter(is_connected).collect());
        // An empty command commits the game's first events, and sets its alarm.
        self.updater.update(live_game, |_| ());
        if bots.iter().any(Option::is_some) {
            self.bot_runner.spawn(live_game.clone(), bots, away_for);
        }
    }
}

fn assign_at_random<T>(players: &mut [T], seed: u64) {
    let mut rng = Rng::new(seed, ASSIGNMENT_STREAM);
    if players.len() != 2 {
        rng.shuffle(players);
    } else if rng.coin() {
        // A shuffle would swap on the other side of the coin, and so change what each seed means.
        players.reverse();
    }
}

/// Whether `node` probably created the game. This guess saves most calls a look-up in the database.
pub fn was_made_by(game: GameId, node: WriterId) -> bool {
    game.0.as_u128() as u16 == node.0 as u16
}
