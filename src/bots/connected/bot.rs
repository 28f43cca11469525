//! One connected bot, which plays each of its seats over one of its streams.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::hello::{BotCapabilities, SeatClaim, StreamOptions};
use super::liveness::Liveness;
use super::outbound::OutboundHalf;
use super::seat_router::{BotStreamId, RouteKey, SeatRouter};
use crate::arena::{
    Arena, Bot, BotConnections, BotKind, BotTerms, Pool, SEAT_NEEDED, Seat, SeatHandle, UNRESUMABLE, WatchUpdate,
};
use crate::compute::WhenWoken;
use crate::error::Error;
use crate::game::run_error::CANNOT_START;
use crate::game::{Advice, EndReason, Entrant, EventKind, GameId, PlayerFailure, Refusal};
use crate::rules::{Rules, Side};
use crate::wire::pb::play_response::Update as Message;
use crate::wire::{encode, pb};

const STREAM_BROKE: Advice = Advice::on_timeout("its stream broke during the game");

/// A bot's name and its streams. Its seats outlive any one stream.
pub(super) struct ConnectedBot {
    pub name: Arc<str>,
    router: Mutex<SeatRouter>,
}

impl ConnectedBot {
    pub fn new(name: &str, capabilities: BotCapabilities) -> Self {
        Self { name: name.into(), router: Mutex::new(SeatRouter::new(capabilities)) }
    }

    /// Adds a stream, and gives it each `resume` seat that no other stream holds. The stream is told to drop the seats
    /// of games that have not started. Returns the remaining seats.
    pub fn attach(
        &self,
        arena: &Arc<Arena>,
        capabilities: BotCapabilities,
        options: StreamOptions,
        outbound: OutboundHalf,
        liveness: Arc<Liveness>,
        mut resume: Vec<SeatClaim>,
    ) -> Result<(BotStreamId, Vec<SeatClaim>), Error> {
        // During shutdown, the stream would be told that it has lost the seats that the next server will resume.
        if arena.shutdown.has_begun() {
            return Err(Error::ShuttingDown);
        }

        let mut router = self.router.lock();
        router.check_same_capabilities(&capabilities, &options)?;
        if let Some(earlier_id) = router.earlier_stream_of(&options)
            && let Some(earlier) = router.remove_stream(earlier_id)
        {
            earlier.outbound.close(Error::StreamReplaced);
        }
        router.capabilities = capabilities;
        let id = router.add_stream(options, outbound.clone(), liveness);

        resume.retain(|&(game, side)| match router.find(game, side) {
            Ok(key) if router.holder(key).is_none() => {
                router.bind(key, id);
                false
            }
            _ => true,
        });

        // A waiting game's seat may be offered again once the capacity is published, so its `GameOver` goes first.
        let waiting: Vec<_> = resume.extract_if(.., |&mut (game, _)| self.has_waiting_game(arena, game)).collect();
        outbound.make_room_for(waiting.len());
        for (game, side) in waiting {
            outbound.send(Message::GameOver(pb::GameOver {
                seat: Some(encode::seat_id(game, side)),
                ..Default::default()
            }));
        }
        self.publish_capacity(arena, &router);
        Ok((id, resume))
    }

    fn has_waiting_game(&self, arena: &Arc<Arena>, game: GameId) -> bool {
        let is_own = |entrant: &Entrant| entrant.bot.as_deref() == Some(&self.name);
        arena.game(game).is_some_and(|game| game.is_in_lobby() && game.setup().entrants.iter().any(is_own))
    }

    pub fn check_same_capabilities(
        &self,
        capabilities: &BotCapabilities,
        options: &StreamOptions,
    ) -> Result<(), Error> {
        self.router.lock().check_same_capabilities(capabilities, options)
    }

    pub fn detach(&self, arena: &Arena, id: BotStreamId) {
        let mut router = self.router.lock();
        if router.remove_stream(id).is_some() {
            self.publish_capacity(arena, &router);
        }
    }

    pub fn start_draining(&self, id: BotStreamId) {
        self.router.lock().deactivate(id);
    }

    /// Limits a draining stream to its current games and the bot's open pairings on `ladders`. Returns whether the
    /// stream has nothing left to play.
    pub fn drain(&self, arena: &Arena, id: BotStreamId, ladders: &[String]) -> bool {
        let mut router = self.router.lock();
        let earlier_capacity = router.capacity;
        // A game that was admitted just now has yet to take its seat, so the stream must already have been idle.
        let was_idle = router.is_idle(id);
        router.keep_room_for_pairings(id, ladders);
        if router.capacity != earlier_capacity {
            self.publish_capacity(arena, &router);
        }
        let is_drained = was_idle && router.is_idle(id);
        let challenges = router.seats_in_others_challenges(id, &self.name);
        drop(router);

        // A rival chooses how long its challenge lasts, and must not be able to delay the bot's update.
        for seat in challenges {
            seat.abort(SEAT_NEEDED, "the challenged bot is stopping");
        }
        is_drained
    }

    /// Tells the arena that the bot's streams have changed.
    fn publish_capacity(&self, arena: &Arena, router: &SeatRouter) {
        arena.queue.set_capacity(&Pool::Bot(self.name.clone()), router.capacity);
        arena.activity.announce();
    }

    /// Whether the stream `id` holds that seat.
    pub fn is_held_by(&self, id: BotStreamId, (game, side): SeatClaim) -> bool {
        let router = self.router.lock();
        router.find(game, side).is_ok_and(|key| router.latest_holder(key) == Some(id))
    }

    pub fn seat(&self, game: GameId, side: Option<Side>) -> Result<SeatHandle, Error> {
        let mut router = self.router.lock();
        let key = match side {
            Some(side) => (game, side),
            None => router.find(game, None)?,
        };
        router.route(key).map(|route| route.seat.clone()).ok_or(Error::NoSuchSeat)
    }

    /// The seat that a move at `ply` is for. If the bot does not hold that one, any of its seats in the game.
    pub fn seat_for_move(&self, game: GameId, ply: u32) -> Result<SeatHandle, Error> {
        if let Some(asked) = self.router.lock().seat_asked_for(game, ply) {
            return Ok(asked);
        }
        let first_held = self.router.lock().first_seat_in(game).ok_or(Error::NoSuchSeat)?;
        match first_held.side_at(ply) {
            Some(mover) if mover != first_held.side() => self.seat(game, Some(mover)).or(Ok(first_held)),
            _ => Ok(first_held),
        }
    }

    async fn play_game(&self, mut seat: Seat) {
        let key = route_key(&seat);
        self.router.lock().add_seat(key, seat.clone());
        self.assign_stream(&seat);

        let next_stream_change = || WhenWoken::new(Box::pin(self.router.lock().next_stream_change(key)));
        let mut stream_change = next_stream_change();
        let handle = seat.clone();
        let mut has_grace_passed = false;
        let mut grace = pin!(resume_grace_passed(&handle));
        loop {
            let update = tokio::select! {
                biased;
                update = seat.next_turn_or_rejection() => update,
                () = &mut grace, if !has_grace_passed => {
                    has_grace_passed = true;
                    self.end_if_unclaimed(&seat);
                    continue;
                }
                stream_broke = &mut stream_change => {
                    if stream_broke {
                        seat.notes().set_advice(STREAM_BROKE);
                    }
                    self.assign_stream(&seat);
                    stream_change = next_stream_change();
                    if has_grace_passed {
                        self.end_if_unclaimed(&seat);
                    }
                    continue;
                }
            };
            match update {
                None => break,
                Some(WatchUpdate::Turn(_)) => self.send_turn(&seat),
                Some(WatchUpdate::Event(event)) => {
                    if let EventKind::MoveRejected(rejection) = event.kind
                        && rejection.side == seat.side()
                    {
                        let error = Refusal::BadMove(rejection).into();
                        self.send(key, |_| {
                            Message::Rejection(encode::rejection(key.0.to_string(), seat.ply(), &error))
                        });
                    }
                }
            }
        }

        if seat.state().finish.is_some() {
            self.send(key, |options| Message::GameOver(encode::game_over(seat.state(), seat.side(), options.is_brief)));
        }
        let mut router = self.router.lock();
        if has_missed_a_deadline(&seat) {
            router.record_missed_deadline(key);
        }
        router.remove_seat(key);
    }

    /// Ends a resumed game if the bot has reconnected after a restart without claiming it. The bot loses a rated game,
    /// since it could otherwise claim only the games that it is winning. Any other game is aborted.
    fn end_if_unclaimed(&self, seat: &SeatHandle) {
        let key = route_key(seat);
        let mut router = self.router.lock();
        // A stream that has only just connected may be able to take the seat.
        router.stream_for(key, false);
        if router.stream_count() == 0 || router.latest_holder(key).is_some() {
            return;
        }
        drop(router);
        if seat.setup().is_rated() {
            seat.fail(PlayerFailure::new(
                "abandoned",
                "came back after the referee's restart, and did not claim the game",
            ));
        } else {
            let who = seat.setup().who(seat.side());
            seat.abort(UNRESUMABLE, &format!("the referee was restarted, and {who} came back without the game"));
        }
    }

    /// Finds a stream for the seat, and sends that stream what it needs to start or continue the game.
    fn assign_stream(&self, seat: &Seat) {
        let key = route_key(seat);
        let is_starting = seat.is_starting();
        let mut keeps_state = None;
        if let Some((_, stream)) = self.router.lock().stream_for(key, is_starting) {
            keeps_state = Some(stream.options.keeps_state);
            if let Some(version) = &stream.options.version {
                seat.notes().set_version(version.clone());
            }
        }

        if !is_starting {
            // A stream that has been sent any turn of this game has had the current one, and must not answer it twice.
            if seat.owes_move() && !self.router.lock().route(key).is_some_and(|route| route.has_sent_turn) {
                self.send_turn(seat);
            }
            return;
        }

        let Some(keeps_state) = keeps_state else {
            // Even if the seat was ready: the game must not start against a bot that is known to be disconnected.
            seat.expect_back();
            return;
        };
        if let Err(why) = self.check_can_play(seat) {
            seat.fail(PlayerFailure::new(CANNOT_START, why));
        } else if keeps_state {
            seat.expect_soon();
            self.send(key, |_| Message::GameStarting(encode::game_starting(seat.setup(), seat.side())));
        } else {
            seat.ready();
        }
    }

    /// A later hello may have narrowed the bot's capabilities while the game waited.
    fn check_can_play(&self, seat: &Seat) -> Result<(), String> {
        if !seat.setup().opening.is_empty() && !self.terms().takes_opening {
            return Err(self.why_no_opening().into());
        }
        self.check(&seat.setup().rules)
    }

    fn send_turn(&self, seat: &Seat) {
        let time_left = seat.start_clock_once_sent();
        let key = route_key(seat);
        let state = seat.state();
        let mut router = self.router.lock();
        if let Some((route, stream)) = router.stream_for(key, false) {
            let mut turn = encode::turn(state, seat.side(), time_left, stream.options.is_brief);
            if !route.has_sent_turn && stream.options.is_brief && state.ply() > 1 {
                encode::add_history(&mut turn, state, seat.side());
            }
            route.has_sent_turn = true;
            route.asked_ply = Some(turn.ply);
            stream.outbound.send(Message::Turn(turn));
        } else {
            if let Some(route) = router.route(key) {
                route.has_sent_turn = false;
            }
            drop(router);
            seat.notes().set_advice(STREAM_BROKE);
        }
    }

    /// Does nothing if no stream holds the seat.
    fn send(&self, key: RouteKey, message: impl FnOnce(&StreamOptions) -> Message) {
        if let Some((_, stream)) = self.router.lock().stream_for(key, false) {
            stream.outbound.send(message(&stream.options));
        }
    }
}

fn route_key(seat: &SeatHandle) -> RouteKey {
    (seat.setup().id, seat.side())
}

/// Challenges do not count: the challenger chooses the time control, and could otherwise keep a rival off the ladder.
fn has_missed_a_deadline(seat: &Seat) -> bool {
    let Some(finish) = &seat.state().finish else { return false };
    let outcome = &finish.outcome;
    let was_late_in_a_draw = outcome.is_drawn_on_time() && seat.state().position.to_move() == seat.side();
    // A game has no places if nobody came.
    let reason = if outcome.places.is_none() || was_late_in_a_draw {
        Some(outcome.reason)
    } else {
        outcome.forfeit_of(seat.side())
    };
    matches!(reason, Some(EndReason::Timeout | EndReason::NoShow)) && seat.setup().challenger().is_none()
}

/// Never returns for a game that was not resumed.
async fn resume_grace_passed(seat: &SeatHandle) {
    match seat.resume_grace() {
        Some(grace) => seat.clock().sleep(grace).await,
        None => std::future::pending().await,
    }
}

impl Bot for ConnectedBot {
    fn kind(&self) -> BotKind {
        let router = self.router.lock();
        BotKind::Connected(BotConnections {
            streams: router.stream_count(),
            capacity: router.capacity,
            seats_held: router.seat_count(),
            rules: router.capabilities.rules.iter().map(ToString::to_string).collect(),
            all_kinds: router.capabilities.all_kinds,
            ladders: router.ladders.keys().cloned().collect(),
        })
    }

    fn terms(&self) -> BotTerms {
        let BotCapabilities { takes_opening, takes_back, .. } = self.router.lock().capabilities;
        BotTerms { takes_opening, takes_back, pool: Some(Pool::Bot(self.name.clone())), ..BotTerms::default() }
    }

    fn is_connected(&self) -> bool {
        true
    }

    fn accepts_challenges(&self) -> bool {
        self.router.lock().open_to_challenges > 0
    }

    fn has_joined(&self, ladder: &str) -> bool {
        self.router.lock().has_responsive_stream_on(ladder)
    }

    fn is_responsive(&self) -> bool {
        self.router.lock().has_responsive_stream()
    }

    fn check(&self, rules: &Rules) -> Result<(), String> {
        let capabilities = &self.router.lock().capabilities;
        if capabilities.plays(rules) {
            return Ok(());
        }
        if capabilities.rules.is_empty() {
            let why = rules.kind().why_not_classic().unwrap_or_default();
            let advice = "its hello must name those rules or set all_kinds, as `referee connect --protocol json` does";
            return Err(format!("plays only classic games, and {rules} {why}; {advice}"));
        }
        let supported: Vec<_> = capabilities.rules.iter().map(ToString::to_string).collect();
        Err(format!("does not play {rules}, only {}", supported.join(" and ")))
    }

    fn play(&self, seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(self.play_game(seat))
    }
}
