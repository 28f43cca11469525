//! A connected bot's streams, and which of them holds each of its seats.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use tokio_util::task::AbortOnDropHandle;

use super::hello::{BotCapabilities, InstanceHash, StreamOptions};
use super::liveness::Liveness;
use super::outbound::OutboundHalf;
use crate::arena::SeatHandle;
use crate::compute::Changes;
use crate::error::Error;
use crate::game::GameId;
use crate::rules::Side;

pub(super) type RouteKey = (GameId, Side);
pub(super) type BotStreamId = u64;

/// How busy a stream is. The least busy stream sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct StreamLoad {
    is_full: bool,
    seats_held: usize,
    id: BotStreamId,
}

/// Bounds the search for a stream that has asked for a seat's kind of game. By default no team has more streams.
const MAX_STREAMS_COMPARED: usize = 64;

/// Routes each of a connected bot's seats to one of its streams.
pub(super) struct SeatRouter {
    pub capabilities: BotCapabilities,
    /// The sum of the streams' capacities.
    pub capacity: usize,
    /// The open streams that are not draining.
    active_streams: usize,
    /// How many active streams accept challenges.
    pub open_to_challenges: usize,
    /// How many active streams have joined each ladder.
    pub ladders: BTreeMap<String, usize>,
    streams: HashMap<BotStreamId, BotStream>,
    by_instance: HashMap<InstanceHash, BotStreamId>,
    /// The streams in order of load, indexed by whether they keep state.
    by_load: [BTreeSet<StreamLoad>; 2],
    /// The active streams that have ever missed a deadline. Only these can be unresponsive.
    late_streams: BTreeSet<BotStreamId>,
    routes: HashMap<RouteKey, SeatRoute>,
    last_stream_id: BotStreamId,
    /// Changes when a stream is added, to wake the seats that have no stream.
    new_streams: Changes,
}

/// An open stream.
pub(super) struct BotStream {
    pub options: StreamOptions,
    pub outbound: OutboundHalf,
    liveness: Arc<Liveness>,
    /// Only for a stream that answers heartbeats.
    _watchdog: Option<AbortOnDropHandle<()>>,
    seats_held: usize,
    /// The stream's part of the bot's capacity. A draining stream has one seat for each pairing that it must finish.
    capacity: usize,
    is_draining: bool,
    /// Changes when the stream is removed, to wake the seats that it holds.
    closed: Changes,
}

/// A seat, and the stream that holds it.
pub(super) struct SeatRoute {
    pub seat: SeatHandle,
    /// The latest stream to hold the seat, which may have ended. `None` if none has since this server started.
    stream: Option<BotStreamId>,
    /// That stream keeps state, so another stream gets the seat only by asking to resume it.
    is_reserved: bool,
    /// That stream has been sent a turn of this game, and so knows the earlier moves.
    pub has_sent_turn: bool,
    /// The ply of the seat's latest turn.
    pub asked_ply: Option<u32>,
}

impl BotStream {
    fn load(&self, id: BotStreamId) -> StreamLoad {
        StreamLoad { is_full: self.seats_held >= self.options.capacity, seats_held: self.seats_held, id }
    }
}

impl SeatRouter {
    pub fn new(capabilities: BotCapabilities) -> Self {
        Self {
            capabilities,
            capacity: 0,
            active_streams: 0,
            open_to_challenges: 0,
            ladders: BTreeMap::new(),
            streams: HashMap::default(),
            by_instance: HashMap::default(),
            by_load: Default::default(),
            late_streams: BTreeSet::new(),
            routes: HashMap::default(),
            last_stream_id: 0,
            new_streams: Changes::default(),
        }
    }

    pub fn stream_count(&self) -> usize {
        self.streams.len()
    }

    pub fn seat_count(&self) -> usize {
        self.routes.len()
    }

    pub fn route(&mut self, key: RouteKey) -> Option<&mut SeatRoute> {
        self.routes.get_mut(&key)
    }

    /// The stream that the same program opened earlier.
    pub fn earlier_stream_of(&self, options: &StreamOptions) -> Option<BotStreamId> {
        self.by_instance.get(&options.instance?).copied()
    }

    /// A new stream may change the capabilities only if it will be the bot's only stream.
    pub fn check_same_capabilities(
        &self,
        capabilities: &BotCapabilities,
        options: &StreamOptions,
    ) -> Result<(), Error> {
        let replaced_streams = usize::from(self.earlier_stream_of(options).is_some());
        if self.capabilities == *capabilities || self.streams.len() == replaced_streams {
            return Ok(());
        }
        let problem =
            "rules, all_kinds, takes_opening and takes_back must be the same as on this name's other open streams";
        Err(Error::invalid("hello", problem))
    }

    pub fn add_stream(
        &mut self,
        options: StreamOptions,
        outbound: OutboundHalf,
        liveness: Arc<Liveness>,
    ) -> BotStreamId {
        self.last_stream_id += 1;
        let id = self.last_stream_id;
        let watchdog = options
            .answers_heartbeats
            .then(|| AbortOnDropHandle::new(tokio::spawn(liveness.clone().close_when_silent(outbound.clone()))));
        let stream = BotStream {
            capacity: options.capacity,
            options,
            outbound,
            liveness,
            _watchdog: watchdog,
            seats_held: 0,
            is_draining: false,
            closed: Changes::default(),
        };

        self.capacity += stream.capacity;
        self.active_streams += 1;
        self.open_to_challenges += usize::from(stream.options.accepts_challenges);
        for ladder in &stream.options.ladders {
            *self.ladders.entry(ladder.clone()).or_default() += 1;
        }
        if let Some(instance) = stream.options.instance {
            self.by_instance.insert(instance, id);
        }
        self.by_load[usize::from(stream.options.keeps_state)].insert(stream.load(id));
        self.streams.insert(id, stream);
        self.new_streams.announce();
        id
    }

    pub fn remove_stream(&mut self, id: BotStreamId) -> Option<BotStream> {
        self.deactivate(id);
        let stream = self.streams.remove(&id)?;
        self.capacity -= stream.capacity;
        if let Some(instance) = &stream.options.instance {
            self.by_instance.remove(instance);
        }
        self.by_load[usize::from(stream.options.keeps_state)].remove(&stream.load(id));
        stream.closed.announce();
        Some(stream)
    }

    /// Marks the stream as draining: it is no longer paired on ladders, and accepts no challenges.
    pub fn deactivate(&mut self, id: BotStreamId) {
        let Some(stream) = self.streams.get_mut(&id).filter(|stream| !stream.is_draining) else { return };
        stream.is_draining = true;
        self.active_streams -= 1;
        if stream.options.accepts_challenges {
            stream.options.accepts_challenges = false;
            self.open_to_challenges -= 1;
        }
        self.ladders.retain(|ladder, streams| {
            *streams -= usize::from(stream.options.ladders.contains(ladder));
            *streams > 0
        });
        self.late_streams.remove(&id);
    }

    /// Cuts a draining stream's capacity to the number of pairings on `ladders` that no other stream would finish.
    pub fn keep_room_for_pairings(&mut self, id: BotStreamId, ladders: &[String]) {
        let Some(stream) = self.streams.get_mut(&id) else { return };
        let needs_this_stream = |ladder: &&String| {
            !self.ladders.contains_key(*ladder)
                && (stream.options.ladders.contains(*ladder) || self.active_streams == 0)
        };
        let capacity = ladders.iter().filter(needs_this_stream).count().min(stream.options.capacity);
        self.capacity = self.capacity + capacity - stream.capacity;
        stream.capacity = capacity;
    }

    /// Whether the stream holds no seat, and has no capacity for one.
    pub fn is_idle(&self, id: BotStreamId) -> bool {
        self.streams.get(&id).is_some_and(|stream| stream.capacity == 0 && stream.seats_held == 0)
    }

    /// The seats that the stream holds in other teams' challenges.
    pub fn seats_in_others_challenges(&self, id: BotStreamId, bot: &str) -> Vec<SeatHandle> {
        let is_challenged = |seat: &&SeatHandle| seat.setup().challenger().is_some_and(|team| team != bot);
        let held = self.routes.values().filter(|route| route.stream == Some(id)).map(|route| &route.seat);
        held.filter(is_challenged).cloned().collect()
    }

    /// Call it when the stream that holds this seat has lost on time, or as a no-show.
    pub fn record_missed_deadline(&mut self, key: RouteKey) {
        let Some(id) = self.latest_holder(key) else { return };
        if let Some(stream) = self.streams.get(&id)
            && !stream.is_draining
        {
            stream.liveness.record_missed_deadline(&stream.outbound);
            self.late_streams.insert(id);
        }
    }

    pub fn has_responsive_stream(&self) -> bool {
        self.active_streams > self.unresponsive_streams().count()
    }

    pub fn has_responsive_stream_on(&self, ladder: &str) -> bool {
        let Some(&joined) = self.ladders.get(ladder) else { return false };
        joined > self.unresponsive_streams().filter(|stream| stream.options.ladders.contains(ladder)).count()
    }

    fn unresponsive_streams(&self) -> impl Iterator<Item = &BotStream> {
        self.late_streams
            .iter()
            .filter_map(|id| self.streams.get(id))
            .filter(|stream| stream.liveness.is_unresponsive())
    }

    pub fn add_seat(&mut self, key: RouteKey, seat: SeatHandle) {
        self.routes
            .insert(key, SeatRoute { seat, stream: None, is_reserved: false, has_sent_turn: false, asked_ply: None });
    }

    pub fn remove_seat(&mut self, key: RouteKey) {
        if let Some(id) = self.routes.remove(&key).and_then(|route| route.stream) {
            self.update_seat_count(id, |held| held - 1);
        }
    }

    /// The bot's seat in `game`. `side` is needed only if the bot holds several seats.
    pub fn find(&self, game: GameId, side: Option<Side>) -> Result<RouteKey, Error> {
        let mut held = Side::ALL
            .into_iter()
            .filter(|&held| side.is_none_or(|side| side == held) && self.routes.contains_key(&(game, held)));
        match (held.next(), held.next()) {
            (Some(side), None) => Ok((game, side)),
            (None, _) => Err(Error::NoSuchSeat),
            _ => Err(Error::invalid("side", "must be given in a game against itself")),
        }
    }

    pub fn first_seat_in(&self, game: GameId) -> Option<SeatHandle> {
        Some(self.routes_in(game).next()?.seat.clone())
    }

    /// The seat whose latest turn is at `ply`.
    pub fn seat_asked_for(&self, game: GameId, ply: u32) -> Option<SeatHandle> {
        Some(self.routes_in(game).find(|route| route.asked_ply == Some(ply))?.seat.clone())
    }

    fn routes_in(&self, game: GameId) -> impl Iterator<Item = &SeatRoute> {
        Side::ALL.into_iter().filter_map(move |side| self.routes.get(&(game, side)))
    }

    /// The open stream that holds a seat.
    pub fn holder(&self, key: RouteKey) -> Option<&BotStream> {
        self.streams.get(&self.routes.get(&key)?.stream?)
    }

    /// The latest stream to hold the seat, which may have ended. `None` if none has since this server started.
    pub fn latest_holder(&self, key: RouteKey) -> Option<BotStreamId> {
        self.routes.get(&key)?.stream
    }

    /// Resolves to true when the seat's stream ends. If the seat has no stream, resolves to false when one is added.
    pub fn next_stream_change(&self, key: RouteKey) -> impl Future<Output = bool> + use<> {
        let holder = self.holder(key);
        let was_held = holder.is_some();
        let change = match holder {
            Some(stream) => stream.closed.next(),
            None => self.new_streams.next(),
        };
        async move {
            change.await;
            was_held
        }
    }

    /// The stream that holds a seat, which is chosen now if there is none. A seat that `is_new` can go to any stream.
    /// A seat in mid-game goes only to a stream that keeps no state, even a full one, since the clock is running.
    pub fn stream_for(&mut self, key: RouteKey, is_new: bool) -> Option<(&mut SeatRoute, &BotStream)> {
        if self.holder(key).is_none() && (is_new || !self.routes.get(&key)?.is_reserved) {
            let id = self.choose_stream(&self.routes.get(&key)?.seat, is_new)?;
            self.bind(key, id);
        }
        let route = self.routes.get_mut(&key)?;
        let stream = self.streams.get(&route.stream?)?;
        Some((route, stream))
    }

    /// Prefers a stream that has asked for such a seat, then one that is not draining, then one that is responsive,
    /// and then the least busy.
    fn choose_stream(&self, seat: &SeatHandle, may_keep_state: bool) -> Option<BotStreamId> {
        let kinds = if may_keep_state { &self.by_load[..] } else { &self.by_load[..1] };
        let mut best = None;
        for loads in kinds {
            for &load in loads.iter().take(MAX_STREAMS_COMPARED) {
                let Some(stream) = self.streams.get(&load.id) else { continue };
                let drawbacks = (!stream.options.asks_for(seat), stream.is_draining, stream.liveness.is_unresponsive());
                if best.is_none_or(|best| (drawbacks, load) < best) {
                    best = Some((drawbacks, load));
                }
                if drawbacks == (false, false, false) {
                    break;
                }
            }
        }
        best.map(|(_, load)| load.id)
    }

    /// Gives the seat to a stream. No open stream may be holding the seat.
    pub fn bind(&mut self, key: RouteKey, id: BotStreamId) {
        let Some(route) = self.routes.get_mut(&key) else { return };
        let Some(stream) = self.streams.get(&id) else { return };
        route.stream = Some(id);
        route.is_reserved = stream.options.keeps_state;
        route.has_sent_turn = false;
        stream.outbound.make_room_for(stream.seats_held + 1);
        self.update_seat_count(id, |held| held + 1);
    }

    fn update_seat_count(&mut self, id: BotStreamId, update: impl FnOnce(usize) -> usize) {
        let Some(stream) = self.streams.get_mut(&id) else { return };
        let by_load = &mut self.by_load[usize::from(stream.options.keeps_state)];
        by_load.remove(&stream.load(id));
        stream.seats_held = update(stream.seats_held);
        by_load.insert(stream.load(id));
    }
}
