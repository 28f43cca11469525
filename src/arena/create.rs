//! From a request to a game in the map.

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use super::seating::host::{self, Bots};
use super::table::{Live, Table};
use super::{Arena, Bot, GameHandle, Limits, Pool, Role};
use crate::error::{Error, Limit};
use crate::game::{
    self, Attendance, Entrant, Game, GameId, Labels, Receipt, Record, Setup, Slot, Tick, TimeControl, WallTime,
};
use crate::random::{Rng, fresh_seed};
use crate::rules::{BySide, Rules, Side};
use crate::text::{self, quoted};

/// How long creation waits for a bot to start up, so that its remote opponent can move at once.
const START_UP_WAIT: Duration = Duration::from_millis(250);

/// The stream of a game's seed that assigns the sides.
const ASSIGNMENT_STREAM: u64 = 0;

#[derive(Clone, Default)]
pub struct GameRequest {
    pub retry_key: Option<RetryKey>,
    pub rules: Rules,
    pub players: [Player; 2],
    pub random_assignment: bool,
    pub time_control: TimeControl,
    pub join_timeout: Option<Duration>,
    pub illegal_moves_allowed: u32,
    pub opening: Vec<String>,
    pub seed: Option<u64>,
    pub labels: Labels,
    /// Only a tournament sets it.
    pub slot: Option<Slot>,
}

/// A caller's id for a request, and the request's own bytes.
#[derive(Clone, Debug)]
pub struct RetryKey {
    /// With the caller's identity in it, so that callers cannot meet on an id.
    pub scoped_id: Vec<u8>,
    pub request: Vec<u8>,
}

#[derive(Clone, Default)]
pub struct Player {
    /// Empty for the default.
    pub name: String,
    /// `None` for a remote player.
    pub bot: Option<String>,
    /// Plays in place of the arena's bot of that name. No request can give one.
    pub driver: Option<Arc<dyn Bot>>,
    /// Frees a person from the time control.
    pub untimed: bool,
}

impl Player {
    pub fn driven_by(name: &str, driver: Arc<dyn Bot>) -> Self {
        Self { bot: Some(name.into()), driver: Some(driver), ..Self::default() }
    }
}

pub struct Created {
    pub record: Record,
    /// `None` for a bot's seat.
    pub seat_tokens: BySide<Option<String>>,
    pub organizer_token: String,
}

impl Arena {
    /// Puts a game in the map, or finds the one that a copy of the request made. It may not be in the store yet.
    pub async fn open(self: &Arc<Self>, request: GameRequest) -> Result<GameHandle<'_>, Error> {
        let receipt = request.retry_key.as_ref().map(|key| self.receipt(key));
        let table = match self.made_by(receipt).await? {
            Some(table) => table,
            None => self.open_table(request, receipt)?,
        };
        Ok(GameHandle { arena: self, table })
    }

    pub fn receipt(&self, key: &RetryKey) -> Receipt {
        self.secret.receipt(&key.scoped_id, &key.request)
    }

    pub async fn create(self: &Arc<Self>, request: GameRequest) -> Result<Created, Error> {
        let table = self.open(request).await?.table;
        self.commit(&table, |_| Ok(())).await?;
        let setup = &table.setup;
        let is_starting_up = |game: &Game| game.is_waiting() && host::nobody_is_absent(game);
        if Side::BOTH.into_iter().any(|side| setup.is_remote(side)) && table.read(|live| is_starting_up(&live.game)) {
            let started = table.wait_for(|live| (live.is_settled() && !is_starting_up(&live.game)).then_some(()));
            let _ = tokio::time::timeout(START_UP_WAIT, started).await;
        }
        Ok(Created {
            record: table.read(Live::record),
            seat_tokens: BySide::from_fn(|side| {
                setup.is_remote(side).then(|| self.secret.token(setup.id, Role::Seat(side)))
            }),
            organizer_token: self.secret.token(setup.id, Role::Organizer),
        })
    }

    /// The game that an earlier copy of this request made.
    async fn made_by(&self, receipt: Option<Receipt>) -> Result<Option<Arc<Table>>, Error> {
        let in_memory = self.games.lock().made_by(receipt)?;
        let (None, Some(Receipt { request_id, .. })) = (&in_memory, receipt) else { return Ok(in_memory) };
        let Some(id) = self.with_store(move |store| store.find_by_request_id(request_id)).await? else {
            return Ok(None);
        };
        let table = self.table(id).await?;
        if table.setup.receipt == receipt { Ok(Some(table)) } else { Err(Error::RequestIdReused) }
    }

    fn open_table(self: &Arc<Self>, request: GameRequest, receipt: Option<Receipt>) -> Result<Arc<Table>, Error> {
        request.check_sizes(&self.limits)?;
        let now = self.clock.now();
        let (setup, bots) = self.set_up(request, receipt, now.wall)?;
        self.check_store()?;
        self.overload.lock().check()?;
        let attendance = attendance(&setup, &bots, now.tick);
        let table = Table::new(Game::new(Arc::new(setup), attendance, self.limits.idle_timeout, now), 0);
        {
            let mut games = self.games.lock();
            if let Some(twin) = games.made_by(receipt)? {
                return Ok(twin);
            }
            if games.is_closed {
                return Err(Error::ShuttingDown);
            }
            Limit::Games.check("unfinished games", games.unfinished() + 1, self.limits.max_games)?;
            games.insert(table.clone());
        }
        self.launch(&table, bots);
        Ok(table)
    }

    /// Sets a game going that has just been put in the map.
    pub(super) fn launch(self: &Arc<Self>, table: &Arc<Table>, bots: Bots) {
        self.update(table, |_| ());
        if bots.iter().any(Option::is_some) {
            self.hosts.spawn(host::run(self.clone(), table.clone(), bots));
        }
    }

    fn set_up(
        &self,
        request: GameRequest,
        receipt: Option<Receipt>,
        created: WallTime,
    ) -> Result<(Setup, Bots), Error> {
        let opening = game::check_opening(&request.rules, &request.opening)
            .map_err(|problem| Error::invalid("opening", problem))?;
        let [(first, first_bot), (second, second_bot)] = [self.enter(&request, 0)?, self.enter(&request, 1)?];
        let seed = request.seed.unwrap_or_else(fresh_seed);
        let is_swapped = request.random_assignment && Rng::new(seed, ASSIGNMENT_STREAM).coin();
        let player1_side = if is_swapped { Side::O } else { Side::X };
        let bots = BySide::starting_with(player1_side, [first_bot, second_bot]);
        self.check_capacity(&bots)?;
        let setup = Setup {
            id: GameId(Uuid::now_v7()),
            rules: request.rules,
            entrants: BySide::starting_with(player1_side, [first, second]),
            player1_side,
            time_control: request.time_control,
            join_timeout: request.join_timeout,
            illegal_moves_allowed: request.illegal_moves_allowed,
            opening,
            seed,
            labels: request.labels,
            created,
            receipt,
            slot: request.slot,
        };
        Ok((setup, bots))
    }

    fn enter(&self, request: &GameRequest, index: usize) -> Result<(Entrant, Option<Arc<dyn Bot>>), Error> {
        let (player, field) = (&request.players[index], ["player1", "player2"][index]);
        let name = if player.name.is_empty() { player.bot.as_deref().unwrap_or(field) } else { &player.name };
        let remote = Entrant { name: name.into(), takes_back: true, untimed: player.untimed, ..Entrant::default() };
        let Some(bot_name) = &player.bot else { return Ok((remote, None)) };
        let bot = player.driver.clone().map_or_else(|| self.bot(bot_name), Ok)?;
        let terms = bot.terms();
        check_fit(&*bot, request)
            .map_err(|why| Error::invalid(format!("{field}.bot"), format!("{} {why}", quoted(bot_name))))?;
        Ok((
            Entrant { bot: Some(bot_name.clone()), startup: terms.startup, takes_back: terms.takes_back, ..remote },
            Some(bot),
        ))
    }

    /// Refuses a game that would wait for its places for ever.
    fn check_capacity(&self, bots: &Bots) -> Result<(), Error> {
        if let BySide { x: Some(pool @ Pool::Bot(name)), o: Some(other) } = &host::pools(bots)
            && pool == other
            && self.places.capacity(pool) == 1
        {
            return Err(Error::invalid(
                "player2.bot",
                format!("{} takes one seat at a time, so it cannot play itself", quoted(name)),
            ));
        }
        let processes = bots.iter().flatten().filter(|bot| bot.terms().pool == Some(Pool::Processes)).count();
        Limit::Processes.check("processes for this game", processes, self.limits.max_processes)
    }
}

/// Who a new game waits for. The time to join counts from `since`.
pub(super) fn attendance(setup: &Setup, bots: &Bots, since: Tick) -> BySide<Attendance> {
    BySide::from_fn(|side| match (&bots[side], setup.join_timeout) {
        (Some(bot), _) if bot.terms().pool.is_some() => Attendance::Preparing,
        (None, Some(patience)) => Attendance::Absent { since, patience },
        _ => Attendance::Ready,
    })
}

/// Says why a bot cannot play such a game, as the rest of the sentence "the bot ...".
pub fn check_fit(bot: &dyn Bot, request: &GameRequest) -> Result<(), String> {
    if !request.opening.is_empty() && !bot.terms().takes_opening {
        return Err(bot.why_no_opening().into());
    }
    bot.check(&request.rules)
}

impl GameRequest {
    pub fn check_sizes(&self, limits: &Limits) -> Result<(), Error> {
        for player in &self.players {
            Limit::NameBytes.check("bytes in a player's name", player.name.len(), limits.max_name_bytes)?;
        }
        limits.check_labels(&self.labels)?;
        Limit::Opening.check("moves in the opening", self.opening.len(), limits.max_opening)?;
        let allowance = self.illegal_moves_allowed as usize;
        Limit::IllegalMoves.check("illegal_moves_allowed", allowance, limits.max_illegal_moves)?;
        let TimeControl { move_timeout, initial, increment, margin } = self.time_control;
        let spans = [
            ("time_control.move_timeout", move_timeout),
            ("time_control.initial", initial),
            ("time_control.increment", Some(increment)),
            ("time_control.margin", Some(margin)),
            ("join_timeout", self.join_timeout),
        ];
        match spans.into_iter().find(|&(_, span)| span > Some(limits.max_duration)) {
            None => Ok(()),
            Some((field, _)) => Err(Limit::Duration
                .reached(format!("{field} is over the limit of {}", text::duration(limits.max_duration)))),
        }
    }
}
